"""Live capture. Tests that set a global provider run in a process of their own."""

import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Thread

import pytest
from opentelemetry import context, logs, trace
from opentelemetry.sdk.trace import SpanLimits, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF
from upheld import Contract, InputError, Run, UsageError, capture, expect, inspect

TRACER = trace.get_tracer("agent")


def call(name, tracer=TRACER, arguments='{"order_id": "A-1"}', parent=None):
    attributes = {"gen_ai.tool.name": name, "gen_ai.tool.call.arguments": arguments}
    tracer.start_span(name, parent, attributes=attributes).end()


def tools(run):
    return [call.tool for call in run.calls]


def in_thread(work, *args, **options):
    thread = Thread(target=work, args=args, kwargs=options)
    thread.start()
    thread.join()


def python(program):
    finished = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    return finished.stdout + finished.stderr


def test_a_block_is_one_run_and_holds_nothing_from_outside():
    call("before")
    with capture() as run, TRACER.start_as_current_span("test"):
        call("refund")
        assert tools(run) == ["refund"]
        call("refund", parent=context.Context())
    with capture() as later:
        call("refund")
    assert (tools(run), tools(later)) == (["refund"] * 2, ["refund"])
    report = inspect(expect([run, later]).tool_cardinality("refund", per="order_id", at_most=1))
    assert [row.status for row in report.assertion_results] == ["hard_fail", "pass"]
    assert not TRACER.start_span("after").is_recording()


def test_nested_captures():
    with capture() as outer, TRACER.start_as_current_span("test"):
        call("first")
        with capture() as inner:
            call("second")
            in_thread(call, "third")
    assert (tools(outer), tools(inner)) == (["first", "second", "third"], ["second", "third"])


def test_a_provider_keeps_exporting():
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    tracer = provider.get_tracer("agent")
    with capture() as run:
        call("inside", tracer)
    call("after", tracer)
    assert tools(run) == ["inside"]
    assert [span.name for span in exporter.get_finished_spans()] == ["inside", "after"]


def test_a_global_provider_may_be_set_at_any_time():
    program = """
import upheld
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider, export
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
tracer, provider, exporter = trace.get_tracer("agent"), TracerProvider(), InMemorySpanExporter()
provider.add_span_processor(export.SimpleSpanProcessor(exporter))
for name in "abc":
    with upheld.capture() as run:
        if name == "b":
            trace.set_tracer_provider(provider)
        tracer.start_span(name, attributes={"gen_ai.tool.name": name}).end()
    print(*(call.tool for call in run.calls))
print(*(span.name for span in exporter.get_finished_spans()))
"""
    assert python(program).splitlines() == ["a", "b", "c", "b c"]


def test_concurrent_tasks_with_a_shared_pool():
    async def agent(name, pool):
        with capture() as run:
            for _ in range(2):
                await asyncio.get_running_loop().run_in_executor(pool, call, name)
                await asyncio.to_thread(call, name)
                call(name)
        return tools(run)

    async def bystander():
        call("other")

    async def main():
        with ThreadPoolExecutor(1) as pool:
            return await asyncio.gather(agent("a", pool), agent("b", pool), bystander())

    assert asyncio.run(main()) == [["a"] * 6, ["b"] * 6, None]


@pytest.mark.parametrize("has_parent", [True, False])
def test_concurrent_threads_with_workers(has_parent):
    both = Barrier(2, timeout=30)

    def agent(name):
        with capture() as run, TRACER.start_as_current_span("agent"):
            both.wait()
            call(name)
            in_thread(call, name, parent=context.get_current() if has_parent else None)
            both.wait()
        return run

    with ThreadPoolExecutor(2) as pool:
        runs = dict(zip("ab", pool.map(agent, "ab"), strict=True))
    for name, run in runs.items():
        if has_parent:
            assert tools(run) == [name] * 2
        else:
            with pytest.raises(InputError, match="copy_context"):
                Run.load(run)


def test_a_task_that_outlives_its_capture_reaches_no_other():
    async def straggler():
        call("late")

    async def main():
        with capture() as first:
            call("a")
            task = asyncio.create_task(straggler())
        with capture() as second:
            await task
            call("b")
        return tools(first), tools(second)

    assert asyncio.run(main()) == (["a"], ["b"])


@pytest.mark.parametrize(
    ("settings", "cure"),
    [
        ({"sampler": ALWAYS_OFF}, "ALWAYS_ON"),
        ({"span_limits": SpanLimits(max_attribute_length=10)}, "cut to 10 .*LENGTH_LIMIT"),
        ({"span_limits": SpanLimits(max_span_attributes=1)}, "COUNT_LIMIT"),
    ],
)
def test_lost_evidence_is_an_error(settings, cure):
    with capture() as run:
        call("lookup")
        call("refund", TracerProvider(**settings).get_tracer("agent"))
    with pytest.raises(InputError, match=cure):
        Run.load(run)


def test_a_limit_that_cuts_nothing_is_harmless():
    with capture() as run:
        call("refund", TracerProvider(span_limits=SpanLimits(max_attribute_length=99)).get_tracer("agent"))
    assert tools(run) == ["refund"]


def test_an_open_span_is_an_error_even_if_it_ends_later():
    with capture() as run:
        call("lookup")
        span = TRACER.start_span("stream")
        with pytest.raises(InputError, match="`stream` was still open"):
            Run.load(run)
    span.end()
    with pytest.raises(InputError, match="`stream` was still open"):
        Run.load(run)


def test_no_agent_is_an_error():
    with capture() as empty:
        pass
    with pytest.raises(InputError, match="instrumentation on"):
        Run.load(empty)
    with capture() as idle:
        TRACER.start_span("GET /").end()
    with pytest.raises(InputError, match="<capture>"):
        Run.load(idle)


def test_calls_in_log_records():
    request = {"id": "1", "type": "function", "function": {"name": "refund", "arguments": '{"cents": 5}'}}
    body = {"index": 0, "finish_reason": "tool_calls", "message": {"role": "assistant", "tool_calls": [request]}}
    with capture() as run, TRACER.start_as_current_span("chat", attributes={"gen_ai.operation.name": "chat"}):
        logs.get_logger("client").emit(event_name="gen_ai.choice", body=body)
    assert [(call.tool, call.args) for call in run.calls] == [("refund", {"cents": 5})]


def test_in_house_spans_with_odd_values(tmp_path):
    path = tmp_path / "upheld.yaml"
    path.write_text("upheld: 1\nspans: {tool: step}\nrules:\n  - check: no_tool_cycles(2)\n")
    odd = {"nan": float("nan"), "surrogate": "\ud800", "bytes": b"\xff", "huge": 10**30, "list": [1.5, 2.5]}
    with capture(contract=Contract.load(path)) as run:
        TRACER.start_span("work", attributes={"step": "refund", **odd}).end()
    assert tools(run) == ["refund"]


def test_a_chain_sees_the_spans_that_follow_it():
    with capture() as run:
        TRACER.start_span("first", attributes={"gen_ai.tool.name": "lookup"}).end()
        chain = expect(run).forbidden_tools("refund")
        TRACER.start_span("second", attributes={"gen_ai.tool.name": "refund"}).end()
    assert inspect(chain).verdict == "failed"


def test_misuse():
    with pytest.raises(UsageError, match="not started"):
        Run.load(capture())
    with capture() as run, pytest.raises(UsageError, match="one block"), run:
        pass
    program = "import sys, upheld; sys.modules['opentelemetry'] = None; upheld.capture().__enter__()"
    assert "UsageError: `capture` needs OpenTelemetry" in python(program)
