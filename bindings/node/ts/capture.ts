// The spans of a live agent, as a run.

import { AsyncLocalStorage } from "node:async_hooks";
import { once } from "node:events";
import { MessageChannel } from "node:worker_threads";

import type { Contract } from "./contract.js";
import { InputError, UsageError } from "./errors.js";
import { Hooks, type TracerProvider } from "./hooks.js";
import { origins, refuseUnknown } from "./input.js";
import { otlpOf, type Span, type SpanIds } from "./otlp.js";
import { Run } from "./run.js";

export interface CaptureOptions {
  /** Its `spans`, `failed_when` and `refused_when` apply to `calls`. */
  readonly contract?: Contract | undefined;
  /** A provider that is not the global one. It is found without this, unless a bundler has inlined its SDK. */
  readonly provider?: TracerProvider | undefined;
}

interface Recording {
  readonly spans: Map<string, Span>;
  /** Why evidence is missing, with the cure. */
  loss?: string;
}

const running = new Set<Recording>();
/** The captures whose functions led to this code. Some may have ended. */
const enclosing = new AsyncLocalStorage<readonly Recording[]>();
let hooks: Hooks | undefined;

/**
 * Runs `work`, and gives its OpenTelemetry spans as one run, with or without a tracer provider.
 * Rejects with an `InputError` if there is no span, or if one was dropped, cut short or left open.
 */
export async function capture(work: () => unknown, { provider, contract, ...unknown }: CaptureOptions = {}): Promise<Run> {
  refuseUnknown(unknown);
  if (typeof work !== "function") throw new UsageError("`capture` takes a function: write `capture(() => agent())`");
  hooks ??= new Hooks({ isCapturing: () => running.size > 0, started });
  install(hooks, provider);
  const recording: Recording = { spans: new Map() };
  running.add(recording);
  try {
    await enclosing.run([...(enclosing.getStore() ?? []), recording], work);
    // A stream may give its result just before it ends its span, as `streamText(…).text` does.
    if ([...recording.spans.values()].some((span) => !span.ended)) await nextTurn();
    install(hooks, provider);
  } finally {
    running.delete(recording);
  }
  return runOf(recording, contract);
}

function install(into: Hooks, provider: TracerProvider | undefined): void {
  if (!into.install(provider)) return;
  for (const recording of running) {
    recording.loss ??= "another copy of OpenTelemetry was loaded while it ran; import the agent before `capture`";
  }
}

/** Fake timers leave a message port alone. */
async function nextTurn(): Promise<void> {
  const { port1, port2 } = new MessageChannel();
  port2.close();
  await once(port1, "close");
}

function keyOf({ traceId, spanId }: SpanIds): string {
  return traceId + spanId;
}

function started(name: string, span: Span, parent: SpanIds | undefined): void {
  // Tracing is suppressed here, as it is around an exporter's own requests.
  if (/^0+$/.test(span.spanContext().spanId)) return;
  const byContext = enclosing.getStore() ?? [];
  // A shared worker or a server has the context of whoever started it, but its spans have the right parent.
  const byParent = parent ? [...running].filter(({ spans }) => spans.has(keyOf(parent))) : [];
  for (const owner of byParent.every((holder) => byContext.includes(holder)) ? byContext : byParent) {
    if (!running.has(owner)) continue;
    if ("attributes" in (span as object)) owner.spans.set(keyOf(span.spanContext()), span);
    else owner.loss ??= `the provider did not record the span \`${name}\`; in tests, give it an \`AlwaysOnSampler\``;
  }
}

function runOf(recording: Recording, contract: Contract | undefined): Run {
  const spans = [...recording.spans.values()];
  const loss = recording.loss ?? spans.map(lossIn).findLast(Boolean);
  if (loss) throw new InputError(`the capture is incomplete: ${loss}`);
  if (spans.length === 0) {
    const example = "`experimental_telemetry: { isEnabled: true }` in the Vercel AI SDK 6";
    throw new InputError(`no span was captured; await the agent inside \`capture\` with its telemetry on, such as ${example}`);
  }
  const source = {};
  origins.set(source, { sources: [{ name: "<capture>", blob: otlpOf(spans) }], options: { groupBy: "file" } });
  return Run.load(source, { contract });
}

function lossIn(span: Span): string | undefined {
  const subject = `the span \`${span.name}\``;
  if (!span.ended) return `${subject} was still open; await the agent and read its streams to the end`;
  if (span.droppedAttributesCount || span.droppedEventsCount || span.events.some((event) => event.droppedAttributesCount)) {
    return `${subject} lost attributes or events; in tests, raise the counts in the provider's \`spanLimits\``;
  }
  // The SDK takes a limit that is not positive as none.
  const limit = span._spanLimits?.attributeValueLengthLimit ?? 0;
  const values = [span, ...span.events].flatMap(({ attributes }) => Object.values(attributes ?? {}).flat());
  if (limit > 0 && values.some((value) => typeof value === "string" && value.length === limit)) {
    const cure = "raise `spanLimits.attributeValueLengthLimit` or unset OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT";
    return `a value of ${subject} was cut to ${limit} characters; in tests, ${cure}`;
  }
  return undefined;
}
