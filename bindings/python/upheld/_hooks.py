"""Wraps OpenTelemetry's classes, once. The wrappers do nothing while no capture runs.

A span processor would not do: it sees one provider, is never told of a span that a sampler dropped, and needs a global
provider, which can be set only once and is the user's to set.
"""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial, wraps
from importlib import import_module
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

from opentelemetry import trace
from opentelemetry.sdk.trace import SpanLimits, Tracer, TracerProvider
from opentelemetry.sdk.trace.sampling import ALWAYS_ON

from . import _otlp
from ._recording import Recording, enclosing, holders, record, running

_NO_LIMIT = SpanLimits.UNSET
_fallback = TracerProvider(
    sampler=ALWAYS_ON,
    shutdown_on_exit=False,
    span_limits=SpanLimits(
        max_span_attributes=_NO_LIMIT,
        max_events=_NO_LIMIT,
        max_event_attributes=_NO_LIMIT,
        max_attribute_length=_NO_LIMIT,
        max_span_attribute_length=_NO_LIMIT,
    ),
)
# It exports nothing, so OTEL_SDK_DISABLED has nothing to stop.
_fallback._disabled = False


def start_recording() -> Recording:
    return Recording()


def _wrap(owner: type, name: str, wrapper: Callable[..., Any]) -> None:
    member = getattr(owner, name)
    original = member.fget if isinstance(member, property) else member

    @wraps(original)  # type: ignore[arg-type]
    def wrapped(*args: Any, **options: Any) -> Any:
        return (partial(wrapper, original) if running else original)(*args, **options)  # type: ignore[misc]

    setattr(owner, name, property(wrapped) if isinstance(member, property) else wrapped)


def _start_span(original: Any, tracer: Tracer, name: str, context: Any = None, *args: Any, **options: Any) -> Any:
    span = original(tracer, name, context, *args, **options)
    record(name, span, trace.get_current_span(context).get_span_context())
    return span


def _tracer_behind(original: Any, proxy: trace.ProxyTracer) -> Any:
    tracer = original(proxy)
    return _fallback.get_tracer(proxy._instrumenting_module_name) if tracer is proxy._noop_tracer else tracer


def _submit(original: Any, pool: ThreadPoolExecutor, work: Any, /, *args: Any, **options: Any) -> Any:
    captures = enclosing.get()

    def work_for_the_submitter() -> Any:
        token = enclosing.set(captures)
        try:
            return work(*args, **options)
        finally:
            enclosing.reset(token)

    # That subclass pickles its work, which a closure would prevent.
    if type(pool).__module__.startswith("concurrent.futures.interpreter"):
        return original(pool, work, *args, **options)
    return original(pool, work_for_the_submitter)


def _emit(original: Any, logger: object, *args: Any, **fields: Any) -> Any:
    log = (args[0] if args else fields.get("record")) or SimpleNamespace(**fields)
    log = getattr(log, "log_record", log)
    span = trace.get_current_span(getattr(log, "context", None)).get_span_context()
    for recording in holders(span):
        recording.logs.append(_otlp.log_record(log, span))
    return original(logger, *args, **fields)


_wrap(Tracer, "start_span", _start_span)
_wrap(trace.ProxyTracer, "_tracer", _tracer_behind)
_wrap(ThreadPoolExecutor, "submit", _submit)
# The modules lost their underscore when logs became stable.
_LOGS = "logs" if find_spec("opentelemetry.logs") else "_logs"
_wrap(import_module(f"opentelemetry.{_LOGS}").NoOpLogger, "emit", _emit)
_wrap(import_module(f"opentelemetry.sdk.{_LOGS}._internal").Logger, "emit", _emit)
