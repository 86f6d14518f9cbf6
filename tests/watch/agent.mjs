// Plays a job's runs into an official exporter, and prints the same spans as OTLP/JSON.
import { ROOT_CONTEXT, trace } from "@opentelemetry/api";
import { JsonTraceSerializer } from "@opentelemetry/otlp-transformer";
import { BasicTracerProvider, BatchSpanProcessor } from "@opentelemetry/sdk-trace-base";

const { transport, url, compression, runs } = JSON.parse(process.argv[2]);
const { OTLPTraceExporter } = await import(`@opentelemetry/exporter-trace-otlp-${transport}`);
const ended = [];
const recorder = { onStart() {}, onEnd: (span) => ended.push(span), async forceFlush() {}, async shutdown() {} };
const batches = new BatchSpanProcessor(new OTLPTraceExporter({ url, compression }), { maxExportBatchSize: 3 });
const provider = new BasicTracerProvider({ spanProcessors: [recorder, batches] });
const tracer = provider.getTracer("agent");

let now = Date.now();
const start = (name, attributes, context) => tracer.startSpan(name, { attributes, startTime: (now += 10) }, context);
for (const { attributes, calls, is_called: isCalled } of runs) {
  const caller = { traceId: "ab".repeat(16), spanId: "cd".repeat(8), traceFlags: 1, isRemote: true };
  const root = start("agent", attributes, isCalled ? trace.setSpanContext(ROOT_CONTEXT, caller) : ROOT_CONTEXT);
  for (const call of calls) start("tool", call, trace.setSpan(ROOT_CONTEXT, root)).end((now += 10));
  root.end((now += 10));
}
await provider.shutdown();
process.stdout.write(JsonTraceSerializer.serializeRequest(ended));
