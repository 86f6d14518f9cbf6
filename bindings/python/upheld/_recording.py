"""Decides which capture a span belongs to, and whether a capture holds all the evidence."""

from __future__ import annotations

from collections.abc import Mapping
from contextvars import ContextVar
from threading import get_ident
from typing import Any

from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.trace import SpanContext, get_current_span

from . import _otlp
from ._errors import InputError

SpanKey = tuple[int, int]

running: list[Recording] = []
enclosing: ContextVar[tuple[Recording, ...]] = ContextVar("upheld_captures", default=())
"""The captures whose blocks led to this code, outermost first. Some may have stopped."""


class Recording:
    def __init__(self) -> None:
        self.spans: dict[SpanKey, ReadableSpan] = {}
        self.logs: list[dict[str, object]] = []
        self.loss: str | None = None
        """Why evidence is missing, with the cure."""
        self.thread = get_ident()
        self.nest = (*(outer for outer in enclosing.get() if outer in running), self)
        enclosing.set(self.nest)
        running.append(self)

    def stop(self) -> None:
        running.remove(self)
        # A token cannot be reset in another context, which is where a fixture may end.
        enclosing.set(tuple(other for other in enclosing.get() if other is not self))
        self.loss = self.loss or self._open_span()

    def add(self, name: str, span: object) -> None:
        if isinstance(span, ReadableSpan) and span.context:
            self.spans[key_of(span.context)] = span
        else:
            self.loss = self.loss or (
                f"the tracer provider did not record the span `{name}`; "
                "in tests, give it the sampler `ALWAYS_ON` or set OTEL_TRACES_SAMPLER=always_on"
            )

    def export(self) -> bytes:
        """OTLP/JSON, unless a verdict on it could be wrong."""
        spans = list(self.spans.copy().values())
        if loss := self.loss or self._open_span() or next(filter(None, map(_cut_by_limit, spans)), None):
            raise InputError(f"the capture is incomplete: {loss}")
        if not spans:
            raise InputError(
                "no span was captured; run the agent inside the block with its instrumentation on, "
                "such as `Agent.instrument_all()` in Pydantic AI, and leave OTEL_SDK_DISABLED unset"
            )
        return _otlp.export(spans, self.logs.copy())

    def _open_span(self) -> str | None:
        spans = self.spans.copy()
        # Inside the block, the spans around the caller cannot have ended yet.
        around = get_current_span().get_span_context() if self in running else None
        while around and (outer := spans.pop(key_of(around), None)):
            around = outer.parent
        for span in reversed(spans.values()):
            if span.end_time is None:
                return f"the span `{span.name}` was still open; wait for the agent and read its streams to the end"
        return None


def key_of(context: SpanContext) -> SpanKey:
    return context.trace_id, context.span_id


def holders(context: SpanContext) -> list[Recording]:
    return [recording for recording in running.copy() if key_of(context) in recording.spans]


def record(name: str, span: object, parent: SpanContext) -> None:
    by_parent, by_context, candidates = holders(parent), enclosing.get(), running.copy()
    if not set(by_parent) <= set(by_context):
        owners = by_parent
    elif by_context or any(recording.thread == get_ident() for recording in candidates):
        owners = [recording for recording in by_context if recording in candidates]
    else:
        # A worker thread that was handed no context may be working for any capture.
        owners = candidates
        if candidates and not set(candidates) <= set(candidates[-1].nest):
            for recording in candidates:
                recording.loss = recording.loss or (
                    f"the span `{name}` came from a thread with no context while several captures ran; "
                    "run the thread's work with `contextvars.copy_context().run`, or capture one at a time"
                )
            return
    for recording in owners:
        recording.add(name, span)


def _cut_by_limit(span: ReadableSpan) -> str | None:
    # Only the private maps know their limits.
    maps: list[Any] = [span._attributes, *(event.attributes for event in span.events)]
    if span.dropped_events or any(getattr(attributes, "dropped", 0) for attributes in maps):
        return (
            f"the span `{span.name}` lost attributes or events; in tests, raise the provider's `SpanLimits`, "
            "or OTEL_ATTRIBUTE_COUNT_LIMIT and OTEL_SPAN_EVENT_COUNT_LIMIT"
        )
    for attributes in maps:
        if (limit := getattr(attributes, "max_value_len", None)) is not None and _reaches(attributes, limit):
            return (
                f"a value of the span `{span.name}` was cut to {limit} characters; in tests, raise the provider's "
                "`SpanLimits`, or unset OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT and OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT"
            )
    return None


def _reaches(value: object, limit: int) -> bool:
    if isinstance(value, (str, bytes)):
        return len(value) >= limit
    if isinstance(value, Mapping):
        value = list(value.values())
    return isinstance(value, (list, tuple)) and any(_reaches(item, limit) for item in value)
