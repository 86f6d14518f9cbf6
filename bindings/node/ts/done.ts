// Whether a task is done, decided from evidence. `Contract.doneBegin` and `Contract.doneCheck` gather it.

import { createHash } from "node:crypto";

import { UsageError } from "./errors.js";
import { pathOf, type ReadOptions, refuseUnknown } from "./input.js";
import { defined, encodeDefined } from "./json.js";
import { call } from "./native.js";

type Path = string | URL;

export type Verdict = "complete" | "incomplete" | "invalid_observation" | "invalid_specification";

/** Something that grounds a finding. Only its digest is kept. */
export type Evidence = {
  readonly kind: "text" | "test_receipt" | "trace" | "file" | "image" | "audio" | "video" | "human_approval";
  /** Where it can be found. */
  readonly locator: string;
  readonly producer?: string | undefined;
} & ({ readonly content: string | Uint8Array; readonly sha256?: never } | { readonly sha256: string; readonly content?: never });

/** What your own oracle says of an `external` predicate. */
export interface Finding {
  /** `null` if it could not tell. */
  readonly passed: boolean | null;
  readonly evidence?: readonly Evidence[] | undefined;
  /** Shown in the checklist. */
  readonly detail?: string | undefined;
}

export interface KeepOptions {
  /** A folder to keep the specification, the observation and the report in. */
  readonly out?: Path | undefined;
  /** The file of the private key that signs the report. */
  readonly sign?: Path | undefined;
}

export interface TaskOptions {
  /** Tells this task from others under the same contract. */
  readonly task?: string | undefined;
  /** By the id of an `external` predicate. */
  readonly evidence?: Readonly<Record<string, Finding>> | undefined;
}

export interface BeginOptions extends TaskOptions {
  readonly restart?: boolean | undefined;
}

export interface CheckOptions extends TaskOptions, KeepOptions, ReadOptions {}

export interface Report {
  verdict: Verdict;
  violations: { code: string; subject: string | null; message: string }[];
  counts: Record<string, number>;
  sha256: string;
  specificationSha256: string | null;
  observationSha256: string | null;
  /** Where it is kept. */
  path: string | null;
  text: string;
}

export interface VerifiedReport extends Report {
  signed: "no" | "by_unknown_key" | "by_given_key";
}

/** One predicate, and what its oracle found. */
export interface Item {
  id: string;
  phase: "precondition" | "invariant" | "condition";
  description: string;
  passed: boolean | null;
  details: string[];
  isFinal: boolean;
}

export interface Beginning {
  /** False if a precondition does not hold. Nothing is recorded then. */
  hasBegun: boolean;
  specificationSha256: string;
  files: number;
  items: Item[];
  text: string;
}

export interface Completion {
  verdict: Verdict;
  /** Whether it is incomplete, and more work could complete it. */
  canBeMended: boolean;
  isPinned: boolean;
  /** The parts of the contract that have changed since the task began. */
  changed: string[];
  items: Item[];
  notes: string[];
  report: Report;
  specification: string;
  observation: string;
  /** The checklist. */
  text: string;
}

/** Holds an observation to a specification. Each is a path, JSON text or an object. */
export function evaluate(specification: Path | object, observation: Path | object, options: KeepOptions = {}): Report {
  const { out, sign, ...unknown } = options;
  refuseUnknown(unknown);
  const request = { specification: documentOf(specification), observation: documentOf(observation), keep: pathsOf({ out, sign }) };
  return replyOf(call("done_evaluate", JSON.stringify(request))) as Report;
}

/**
 * Derives a kept report again, or each one in a folder, and throws `InputError` unless all are verified.
 * A report that is verified may still be `incomplete`. `key` is the public key that must have signed it.
 */
export function verify(path: Path, options: { key?: Path; specification?: Path } = {}): VerifiedReport[] {
  // A key that is `undefined` by mistake must not turn the check of the signer off.
  if (Object.values<unknown>(options).includes(undefined)) throw new UsageError("an option of `verify` is undefined");
  return replyOf(call("done_verify", JSON.stringify(pathsOf({ ...options, path })))) as VerifiedReport[];
}

/** @internal */
export function pathsOf(paths: Record<string, Path | undefined>): Record<string, string> {
  return Object.fromEntries(Object.entries(defined(paths)).map(([name, path]) => [name, pathOf(path as Path)]));
}

/** @internal */
export function findingsOf(findings: TaskOptions["evidence"] = {}): object {
  const written = Object.entries(findings).map(([id, { passed, evidence = [], detail = "", ...unknown }]): [string, object] => {
    refuseUnknown(unknown);
    return [id, { passed, evidence: evidence.map(evidenceOf), details: [detail] }];
  });
  return Object.fromEntries(written);
}

/** @internal */
export function replyOf(reply: string): unknown {
  const camelCase = (key: string): string => key.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
  return JSON.parse(reply, (_, value: unknown) => {
    if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, member]) => [camelCase(key), member]));
  });
}

function evidenceOf({ kind, locator, producer, content, sha256, ...unknown }: Evidence): object {
  refuseUnknown(unknown);
  if ((content === undefined) === (sha256 === undefined)) throw new UsageError("give evidence either its `content` or its `sha256`");
  const digest = content === undefined ? sha256 : createHash("sha256").update(content).digest("hex");
  return { kind, producer, source_locator: locator, artifact_sha256: digest };
}

function documentOf(document: Path | object): { path: string } | { text: string } {
  if (typeof document === "string" && document.trimStart().startsWith("{")) return { text: document };
  return typeof document === "string" || document instanceof URL ? { path: pathOf(document) } : { text: encodeDefined(document) };
}
