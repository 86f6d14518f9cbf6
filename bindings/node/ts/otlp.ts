// Writes the SDK's spans as OTLP/JSON.

type Time = readonly [seconds: number, nanoseconds: number];
type Attributes = Readonly<Record<string, unknown>>;

/** @internal */
export interface SpanIds {
  readonly traceId: string;
  readonly spanId: string;
}

/**
 * A span of the SDK. Of each pair of optional members, 2.x has the first and 1.x the second.
 * @internal
 */
export interface Span {
  spanContext(): SpanIds;
  readonly parentSpanContext?: SpanIds;
  readonly parentSpanId?: string;
  readonly instrumentationScope?: { name: string };
  readonly instrumentationLibrary?: { name: string };
  readonly name: string;
  readonly kind: number;
  readonly startTime: Time;
  readonly endTime: Time;
  readonly ended: boolean;
  readonly status: { code: number; message?: string };
  readonly attributes: Attributes;
  readonly events: readonly { name: string; time: Time; attributes?: Attributes; droppedAttributesCount?: number }[];
  readonly resource: { attributes: Attributes };
  readonly droppedAttributesCount: number;
  readonly droppedEventsCount: number;
  readonly _spanLimits?: { attributeValueLengthLimit?: number };
}

/** @internal */
export function otlpOf(spans: readonly Span[]): string {
  return JSON.stringify({ resourceSpans: spans.map(resourceSpans) });
}

function resourceSpans(span: Span): object {
  const { traceId, spanId } = span.spanContext();
  const written = {
    traceId,
    spanId,
    parentSpanId: span.parentSpanContext?.spanId ?? span.parentSpanId,
    name: span.name,
    // OTLP keeps 0 for a kind that is not stated.
    kind: span.kind + 1,
    startTimeUnixNano: nanoseconds(span.startTime),
    endTimeUnixNano: nanoseconds(span.endTime),
    attributes: pairs(span.attributes),
    events: span.events.map(({ name, time, attributes }) => ({ name, timeUnixNano: nanoseconds(time), attributes: pairs(attributes) })),
    status: span.status,
  };
  const scope = { name: (span.instrumentationScope ?? span.instrumentationLibrary)?.name };
  return { resource: { attributes: pairs(span.resource.attributes) }, scopeSpans: [{ scope, spans: [written] }] };
}

function nanoseconds([seconds, rest]: Time): string {
  return String(BigInt(Math.trunc(seconds)) * 1_000_000_000n + BigInt(Math.trunc(rest)));
}

function pairs(attributes: Attributes = {}): object[] {
  return Object.entries(attributes).map(([key, value]) => ({ key, value: anyValue(value) }));
}

function anyValue(value: unknown): object {
  if (typeof value === "string") return { stringValue: value };
  if (typeof value === "boolean") return { boolValue: value };
  if (Number.isSafeInteger(value)) return { intValue: String(value) };
  if (typeof value === "number") return { doubleValue: Number.isFinite(value) ? value : String(value) };
  if (Array.isArray(value)) return { arrayValue: { values: value.map(anyValue) } };
  return value ? { kvlistValue: { values: pairs(value as Attributes) } } : {};
}
