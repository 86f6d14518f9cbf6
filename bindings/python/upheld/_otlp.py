"""Writes the SDK's spans and log records as OTLP/JSON."""

from __future__ import annotations

import json
from base64 import b64encode
from collections.abc import Mapping, Sequence
from time import time_ns
from typing import Any

from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.trace import SpanContext


def export(spans: Sequence[ReadableSpan], logs: Sequence[object]) -> bytes:
    requests: list[object] = [{"resourceSpans": [_resource_spans(span) for span in spans]}]
    if logs:
        requests.append({"resourceLogs": [{"scopeLogs": [{"logRecords": logs}]}]})
    return "\n".join(map(json.dumps, requests)).encode()


def log_record(log: Any, span: SpanContext) -> dict[str, object]:
    return {
        **_ids(span),
        "timeUnixNano": str(getattr(log, "timestamp", None) or time_ns()),
        "eventName": getattr(log, "event_name", None) or "",
        "body": _value(getattr(log, "body", None)),
        "attributes": _pairs(getattr(log, "attributes", None)),
    }


def _resource_spans(span: ReadableSpan) -> object:
    written = {
        **(_ids(span.context) if span.context else {}),
        "parentSpanId": f"{span.parent.span_id:016x}" if span.parent else "",
        "name": span.name,
        # OTLP keeps 0 for a kind that is not stated.
        "kind": span.kind.value + 1,
        "startTimeUnixNano": str(span.start_time),
        "endTimeUnixNano": str(span.end_time or 0),
        "attributes": _pairs(span.attributes),
        "events": [
            {"name": event.name, "timeUnixNano": str(event.timestamp), "attributes": _pairs(event.attributes)}
            for event in span.events
        ],
        "status": {"code": span.status.status_code.value, "message": span.status.description or ""},
    }
    scope = {"name": span.instrumentation_scope.name if span.instrumentation_scope else ""}
    resource = {"attributes": _pairs(span.resource.attributes)}
    return {"resource": resource, "scopeSpans": [{"scope": scope, "spans": [written]}]}


def _ids(span: SpanContext) -> dict[str, str]:
    return {"traceId": f"{span.trace_id:032x}", "spanId": f"{span.span_id:016x}"}


def _pairs(attributes: Mapping[str, object] | None) -> list[object]:
    return [{"key": str(key), "value": _value(value)} for key, value in (attributes or {}).items()]


def _value(value: object) -> object:
    match value:
        case None:
            return {}
        case bool():
            return {"boolValue": value}
        case str():
            return {"stringValue": value}
        case int():
            return {"intValue": str(int(value))}
        case float():
            return {"doubleValue": value}
        case bytes():
            return {"bytesValue": b64encode(value).decode()}
        case Mapping():
            return {"kvlistValue": {"values": _pairs(value)}}
        case Sequence():
            return {"arrayValue": {"values": [_value(item) for item in value]}}
    return {"stringValue": str(value)}
