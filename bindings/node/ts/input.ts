// What a user passes as traces or as a world, turned into the engine's sources.

import { fileURLToPath } from "node:url";
import { types } from "node:util";

import type { Contract } from "./contract.js";
import { InputError, UsageError } from "./errors.js";
import { bytesOf, encode, isBytes, withSurrogatesEscaped } from "./json.js";
import type { Blob } from "./native.js";

/** A `Run`, the path of a file or folder, a file's text or bytes, messages, calls, or a list of any of those. */
export type Traces = string | URL | Uint8Array | ArrayBuffer | readonly unknown[] | object;

/** Records by resource, the bytes of their JSON, or the path or URL of a file, a folder or a database. */
export type World = string | URL | Uint8Array | object;

export interface ReadOptions {
  /** What makes one run out of spans. The default is `conversation`. */
  readonly groupBy?: "conversation" | "trace" | "file" | undefined;
  /** Accepts this format alone, such as `openai-chat`. */
  readonly format?: string | undefined;
}

/** @internal */
export type Source = { path: string } | { name: string; blob: Blob };

/** @internal */
export interface Loaded {
  readonly sources: Source[];
  readonly options: ReadOptions;
  /** What its calls were read with. */
  readonly contract?: Contract | undefined;
}

/**
 * What each `Run` was read from. A check reads that again, since its calls alone lack the messages and the times.
 * @internal
 */
export const origins = new WeakMap<object, Loaded>();

type Stored = string | URL | Uint8Array | ArrayBuffer;

const MEMORY = "<memory>";
const RUN_KEYS = ["calls", "messages", "resourceSpans", "steps"];
const ITEM_KEYS = ["role", "type", "parts", "tool", "args", "arguments"];

/** @internal */
export function pathOf(path: string | URL): string {
  if (typeof path === "string") return path;
  if (!isUrl(path)) throw new UsageError("a path must be a string or a URL");
  return path.protocol === "file:" ? fileURLToPath(path.href) : path.href;
}

/** An environment such as jsdom has a `URL` class of its own. */
function isUrl(value: unknown): boolean {
  return Object.prototype.toString.call(value) === "[object URL]";
}

function isText(text: string): boolean {
  return /^\s*(?:$|\{\s*["}]|\[\s*[[\]{"])|\n/.test(text);
}

function isStored(value: unknown): value is Stored {
  return typeof value === "string" || isUrl(value) || isBytes(value) || origins.has(value as object);
}

/** Tells an item of a list of runs from a message or a call. */
function isWhole(item: unknown): boolean {
  if (Array.isArray(item) || isStored(item)) return true;
  return typeof item === "object" && item !== null && RUN_KEYS.some((key) => key in item);
}

/**
 * An iterator or a set as an array, in its own order.
 * @internal
 */
export function listed<T>(traces: T): T | unknown[] {
  const isIterable = typeof traces === "object" && traces !== null && Symbol.iterator in traces;
  if (!isIterable || Array.isArray(traces) || isStored(traces) || types.isMap(traces)) return traces;
  const items = [...(traces as Iterable<unknown>)];
  // It may have been read already, so this is no evidence of a run without calls.
  if (items.length === 0) throw new InputError("the input holds no run");
  return items;
}

/** Whether these are the JSON of single messages or calls, which must not be judged as a run each. */
function areLines(items: unknown[]): items is (string | Uint8Array)[] {
  if (items.length < 2 || !items.every((item) => typeof item === "string" || types.isUint8Array(item))) return false;
  try {
    const first = JSON.parse(textOf(items[0] as string)) as object;
    return !isWhole(first) && ITEM_KEYS.some((key) => key in first);
  } catch {
    return false;
  }
}

function textOf(line: string | Uint8Array): string {
  return typeof line === "string" ? line.replace(/^\ufeff/, "") : new TextDecoder().decode(line);
}

/** The runs and the sources that a value holds. */
function partsOf(traces: unknown): unknown[] {
  if (!Array.isArray(traces) || !traces.some(isWhole)) return [traces];
  if (areLines(traces)) return [traces.map(textOf).join("\n")];
  if (traces.every(isWhole)) return traces;
  throw new InputError("the list holds whole runs beside other things; give runs alone, or the items of one run");
}

/** @internal */
export function load(traces: unknown, options: ReadOptions): Loaded & { runs: Loaded[] } {
  const sources: Source[] = [];
  const runs: Loaded[] = [];
  let lines: string[] = [];
  const flush = (): void => {
    if (lines.length > 0) sources.push({ name: MEMORY, blob: lines.join("\n") });
    lines = [];
  };
  for (const item of partsOf(listed(traces))) {
    if (!isStored(item)) {
      lines.push(lineOf(item));
      continue;
    }
    flush();
    const origin = origins.get(item as object);
    if (origin) runs.push(origin);
    sources.push(...(origin?.sources ?? [sourceOf(item)]));
  }
  flush();
  const groupings = new Set(runs.map((run) => options.groupBy ?? run.options.groupBy ?? "conversation"));
  if (groupings.size > 1) throw new UsageError("these runs were loaded with different `groupBy`; give one for all");
  return { sources, runs, options: { groupBy: [...groupings][0] ?? options.groupBy, format: options.format } };
}

function lineOf(run: unknown): string {
  if (typeof run !== "object" || run === null) throw new UsageError(`expected a run, not \`${String(run)}\``);
  if (Object.hasOwn(run, "steps") && "toolCalls" in run && "response" in run) {
    throw new InputError("this is a result of the Vercel AI SDK; give its `response.messages`, or use `capture`");
  }
  return Array.isArray(run) && run.length === 0 ? '{"calls":[]}' : encode(run);
}

function sourceOf(stored: Stored): Source {
  if (isBytes(stored)) return { name: "<bytes>", blob: bytesOf(stored) };
  if (typeof stored === "string" && isText(stored)) return { name: "<text>", blob: withSurrogatesEscaped(stored) };
  return { path: pathOf(stored) };
}

/** @internal */
export function inputOf({ sources, options }: Loaded, blobs: Blob[]): object {
  const places = sources.map((source, position) => {
    if ("path" in source) return source;
    // Sources with one name would be one file, and the messages of one file can be one run.
    const name = sources.length > 1 ? `${source.name} #${position + 1}` : source.name;
    return { name, blob: blobs.push(source.blob) - 1 };
  });
  return { sources: places, group_by: options.groupBy, format: options.format };
}

/** @internal */
export function worldOf(world: World, blobs: Blob[]): object {
  const source = isStored(world) ? sourceOf(world) : { blob: encode(world) };
  return "path" in source ? { source: source.path } : { blob: blobs.push(source.blob) - 1 };
}

/**
 * A misspelt option must not leave a check weaker than it reads.
 * @internal
 */
export function refuseUnknown(options: object): void {
  const [unknown] = Object.keys(options);
  if (unknown !== undefined) throw new UsageError(`unknown option \`${unknown}\``);
}
