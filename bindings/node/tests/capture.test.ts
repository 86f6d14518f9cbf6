import { createRequire } from "node:module";
import { setImmediate as tick } from "node:timers/promises";
import { streamText } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { capture, inspect, upheldExpect } from "upheld";
import { describe, expect, it, onTestFinished, vi } from "vitest";

const require = createRequire(import.meta.url);
const { context, trace } = require("@opentelemetry/api");
const { AsyncLocalStorageContextManager } = require("@opentelemetry/context-async-hooks");
const SDKS = [
  ["1.x", require("otel-sdk-1")],
  ["2.x", require("@opentelemetry/sdk-trace-base")],
];

const early = trace.getTracer("agent");
const attributesOf = (name) => ({ "gen_ai.tool.name": name, "gen_ai.tool.call.arguments": '{"order_id": "A-1"}' });
const call = (name, tracer = trace.getTracer("agent"), parent = undefined) =>
  tracer.startSpan(name, { attributes: attributesOf(name) }, parent).end();
const tools = (run) => run.calls.map(({ tool }) => tool);

it("makes one run of each capture, with no provider", async () => {
  const first = await capture(() => [call("refund", early), call("refund")]);
  const second = await capture(() => call("refund"));
  const report = inspect(upheldExpect([first, second]).toolCardinality("refund", { per: "order_id", atMost: 1 }));
  expect(report.assertionResults.map(({ status }) => status)).toEqual(["hard_fail", "pass"]);
  expect(early.startSpan("after").isRecording()).toBe(false);
});

it("keeps parents with no context manager", async () => {
  const run = await capture(() =>
    early.startActiveSpan("agent", { attributes: { "gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "desk" } }, async (span) => {
      await tick();
      call("refund");
      span.end();
    }),
  );
  expect(run.calls[0].agent).toBe("desk");
});

it("keeps concurrent captures, bystanders and stragglers apart", async () => {
  const agent = async (name) => {
    for (let step = 0; step < 3; step++) await tick().then(() => call(name));
  };
  const short = capture(() => [call("short"), void agent("late")]);
  const runs = await Promise.all([short, capture(() => agent("a")), capture(() => agent("b")), agent("bystander")]);
  expect(runs.slice(0, 3).map(tools)).toEqual([["short"], ["a", "a", "a"], ["b", "b", "b"]]);
});

it("gives an outer capture the spans of an inner one", async () => {
  let inner;
  const outer = await capture(async () => [call("a"), (inner = await capture(() => call("b")))]);
  expect([tools(outer).sort(), tools(inner)]).toEqual([["a", "b"], ["b"]]);
});

it("follows a parent into a worker that was started outside", async () => {
  let send;
  const worker = new Promise((resolve) => (send = resolve)).then((parent) => call("refund", early, parent));
  const run = await capture(async () => {
    const span = early.startSpan("agent");
    send(trace.setSpan(context.active(), span));
    await worker;
    span.end();
  });
  expect(tools(run)).toEqual(["refund"]);
});

it("lets a stream end its span after giving its text, under fake timers too", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const stream = ReadableStream.from([
    { type: "text-start", id: "1" },
    { type: "text-delta", id: "1", delta: "Done." },
    { type: "text-end", id: "1" },
    { type: "finish", finishReason: { unified: "stop" }, usage: { inputTokens: {}, outputTokens: {} } },
  ]);
  const model = new MockLanguageModelV3({ doStream: { stream } });
  const run = await capture(() => streamText({ model, prompt: "Go.", experimental_telemetry: { isEnabled: true } }).text);
  expect(run.output).toBe("Done.");
});

it("reads past odd values", async () => {
  const attributes = { ...attributesOf("refund"), nan: NaN, surrogate: "\ud800", huge: 1e30, list: [1.5, null] };
  expect(tools(await capture(() => early.startSpan("refund", { attributes }).end()))).toEqual(["refund"]);
});

it.each([
  ["no span", () => {}, /telemetry on/],
  ["no agent step", () => early.startSpan("GET /").end(), /<capture/],
  ["an open span", () => [call("lookup"), early.startSpan("stream")], /`stream` was still open/],
  ["the agent's own error", () => Promise.reject(new Error("boom")), /boom/],
  ["a promise", Promise.resolve(), /takes a function/],
])("rejects %s", async (_, work, message) => {
  await expect(capture(work)).rejects.toThrow(message);
});

describe.each(SDKS)("SDK %s", (_, sdk) => {
  it.each(["before", "inside", "local", "passed"])("leaves a provider its spans: %s", async (when) => {
    onTestFinished(() => void [trace.disable(), context.disable()]);
    const exporter = new sdk.InMemorySpanExporter();
    const provider = new sdk.BasicTracerProvider({ spanProcessors: [new sdk.SimpleSpanProcessor(exporter)] });
    const register = () => {
      expect(trace.setGlobalTracerProvider(provider)).toBe(true);
      expect(context.setGlobalContextManager(new AsyncLocalStorageContextManager())).toBe(true);
    };
    const tracer = ["before", "inside"].includes(when) ? trace.getTracer("agent") : provider.getTracer("agent");
    if (when === "before") register();
    const work = () => [when === "inside" && register(), call("refund", tracer)];
    const run = await capture(work, when === "passed" ? { provider } : {});
    call("after", tracer);
    await provider.forceFlush();
    expect([tools(run), exporter.getFinishedSpans().map(({ name }) => name)]).toEqual([["refund"], ["refund", "after"]]);
  });

  it.each([
    [/AlwaysOnSampler/, { sampler: new sdk.AlwaysOffSampler() }],
    [/cut to 10 .*attributeValueLengthLimit/, { spanLimits: { attributeValueLengthLimit: 10 } }],
    [/lost attributes.*spanLimits/, { spanLimits: { attributeCountLimit: 1 } }],
  ])("rejects lost evidence: %s", async (cure, config) => {
    const tracer = new sdk.BasicTracerProvider(config).getTracer("agent");
    await expect(capture(() => [call("lookup"), call("refund", tracer)])).rejects.toThrow(cure);
  });
});
