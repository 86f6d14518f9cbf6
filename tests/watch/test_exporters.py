"""The official exporters send to `upheld watch`, whose verdicts must be those of `check` on the same spans."""

import json
import os
import re
import shutil
import subprocess
import urllib.request
from pathlib import Path

import grpc
import pytest
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto import http
from opentelemetry.exporter.otlp.proto.common.log_encoder import encode_logs
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.exporter.otlp.proto.grpc import log_exporter as grpc_logs
from opentelemetry.exporter.otlp.proto.grpc import trace_exporter as grpc_spans
from opentelemetry.exporter.otlp.proto.http import log_exporter as http_logs
from opentelemetry.exporter.otlp.proto.http import trace_exporter as http_spans
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import BatchLogRecordProcessor, InMemoryLogRecordExporter, SimpleLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from prometheus_client.openmetrics.parser import text_string_to_metric_families

HERE = Path(__file__).resolve().parent
TARGET = HERE.parent.parent / "target"
UPHELD = os.environ.get("UPHELD", str(TARGET / "debug/upheld"))
ONCE = 'tool_cardinality("issue_refund", per="order_id", at_most=1)'
RULES = ["-r", ONCE, "-r", 'tool_requires("issue_refund", prior="lookup_order", per="order_id")']
TOKEN = "a-token-for-tests"
BEARER = {"authorization": f"Bearer {TOKEN}"}


def run(*tools, conversation=None, is_called=False):
    root = {"gen_ai.operation.name": "invoke_agent"}
    call = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.call.arguments": '{"order_id": "A-1"}'}
    return {
        "attributes": root | ({"gen_ai.conversation.id": conversation} if conversation else {}),
        "calls": [call | {"gen_ai.tool.name": tool} for tool in tools],
        "is_called": is_called,
    }


RUNS = [
    run("lookup_order", conversation="chat"),
    run("lookup_order", "issue_refund"),
    run("lookup_order", "issue_refund", "issue_refund"),
    run("lookup_order", "issue_refund", is_called=True),
    run("issue_refund", conversation="chat"),
]


class Watch:
    def __init__(self, process):
        self.process = process
        self.address = re.search(r"http://(\S+)", process.stderr.readline())[1]
        self.url = f"http://{self.address}"

    def drained(self):
        self.process.terminate()
        lines, complaints = self.process.communicate(timeout=30)
        assert self.process.returncode == 0, complaints
        results = [json.loads(line) for line in lines.splitlines()]
        superseded = {index for result in results for index in result.get("supersedes", [])}
        return [result for result in results if result["index"] not in superseded]

    def call(self, message, metadata=BEARER, **options):
        with grpc.insecure_channel(self.address) as channel:
            export = channel.unary_unary("/opentelemetry.proto.collector.trace.v1.TraceService/Export")
            return export(message, metadata=list(metadata.items()), timeout=30, **options)


@pytest.fixture
def watch(request, monkeypatch):
    for name in [name for name in os.environ if name.startswith("OTEL_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("UPHELD_WATCH_TOKEN", TOKEN)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", f"authorization=Bearer%20{TOKEN}")
    quiet = getattr(request, "param", "300ms")
    command = [UPHELD, "watch", *RULES, "--listen", "127.0.0.1:0", "--quiet", quiet, "--memory", "16M"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield Watch(process)
        finally:
            process.kill()


def agree(watched, exported):
    """Gives the statuses that `watch` and `check` agree on."""
    checked = subprocess.run([UPHELD, "check", *RULES, "--format", "jsonl", "-"], input=exported, capture_output=True)
    assert checked.returncode in (0, 1), checked.stderr

    def by_id(results):
        return sorted((result["id"], result["status"], result["traces"], result["results"]) for result in results)

    assert by_id(watched) == by_id(map(json.loads, checked.stdout.splitlines()))
    return sorted(result["status"] for result in watched)


def providers(watch, transport, is_gzip):
    """Providers of spans and of logs that export to `watch`, and a function that gives all they sent as protobuf."""
    if transport == "grpc":
        options = {"endpoint": watch.url, "compression": grpc.Compression.Gzip if is_gzip else None}
        span_exporter, log_exporter = grpc_spans.OTLPSpanExporter(**options), grpc_logs.OTLPLogExporter(**options)
    else:
        compression = http.Compression.Gzip if is_gzip else None
        span_exporter = http_spans.OTLPSpanExporter(f"{watch.url}/v1/traces", compression=compression)
        log_exporter = http_logs.OTLPLogExporter(f"{watch.url}/v1/logs", compression=compression)
    spans, logs = TracerProvider(), LoggerProvider()
    kept_spans, kept_logs = InMemorySpanExporter(), InMemoryLogRecordExporter()
    spans.add_span_processor(SimpleSpanProcessor(kept_spans))
    spans.add_span_processor(BatchSpanProcessor(span_exporter, max_export_batch_size=3))
    logs.add_log_record_processor(SimpleLogRecordProcessor(kept_logs))
    logs.add_log_record_processor(BatchLogRecordProcessor(log_exporter))

    def finish():
        requests = [encode_spans(kept_spans.get_finished_spans()), encode_logs(kept_logs.get_finished_logs())]
        spans.shutdown()
        logs.shutdown()
        return b"".join(request.SerializeToString() for request in requests)

    return spans.get_tracer("agent"), logs.get_logger("agent"), finish


def play(tracer):
    caller = trace.SpanContext(0xAB, 0xCD, is_remote=True, trace_flags=trace.TraceFlags(1))
    for own in RUNS:
        context = trace.set_span_in_context(trace.NonRecordingSpan(caller)) if own["is_called"] else None
        with tracer.start_as_current_span("agent", context, attributes=own["attributes"]):
            for call in own["calls"]:
                tracer.start_span("tool", attributes=call).end()


@pytest.mark.parametrize("is_gzip", [False, True])
@pytest.mark.parametrize("transport", ["http", "grpc"])
def test_python(watch, transport, is_gzip):
    tracer, logger, finish = providers(watch, transport, is_gzip)
    play(tracer)
    # This run's only call, a refund with no look-up, is told by its log records alone.
    call = {"type": "tool_call", "id": "c1", "name": "issue_refund", "arguments": {"order_id": "A-2"}}
    answer = {"type": "tool_call_response", "id": "c1", "response": "done"}
    history = [{"role": "assistant", "parts": [call]}, {"role": "tool", "parts": [answer]}]
    with tracer.start_as_current_span("chat", attributes={"gen_ai.operation.name": "chat"}):
        messages = {"gen_ai.input.messages": json.dumps(history)}
        logger.emit(event_name="gen_ai.client.inference.operation.details", attributes=messages)
    exported = finish()
    assert agree(watch.drained(), exported) == ["hard_fail", "hard_fail", "pass", "pass", "pass"]


@pytest.mark.parametrize("compression", ["none", "gzip"])
@pytest.mark.parametrize("transport", ["http", "proto", "grpc"])
def test_javascript(watch, transport, compression):
    agent = shutil.copy(HERE / "agent.mjs", TARGET / "watch-node")
    url = watch.url if transport == "grpc" else f"{watch.url}/v1/traces"
    job = {"transport": transport, "url": url, "compression": compression, "runs": RUNS}
    exported = subprocess.check_output(["node", agent, json.dumps(job)], timeout=60)
    assert agree(watch.drained(), exported) == ["hard_fail", "pass", "pass", "pass"]


def test_the_official_parser_reads_the_metrics(watch):
    tracer, _, finish = providers(watch, "http", False)
    play(tracer)
    finish()
    while json.loads(watch.process.stdout.readline())["status"] != "hard_fail":
        pass
    page = urllib.request.urlopen(urllib.request.Request(f"{watch.url}/metrics", headers=BEARER)).read().decode()
    samples = [sample for family in text_string_to_metric_families(page) for sample in family.samples]
    failures = ("upheld_results_total", {"rule": ONCE, "status": "hard_fail"}, 1)
    assert failures in [sample[:3] for sample in samples]


@pytest.mark.parametrize(
    ("message", "options", "code", "words"),
    [
        (b"", {"metadata": {}}, "UNAUTHENTICATED", "Bearer"),
        (b"\x0a\x05\x12", {}, "INVALID_ARGUMENT", "protobuf"),
        (bytes(3 << 20), {}, "RESOURCE_EXHAUSTED", "limit of 2048 KiB"),
        (bytes(3 << 20), {"compression": grpc.Compression.Gzip}, "RESOURCE_EXHAUSTED", "limit of 2048 KiB"),
        (bytes(999), {"compression": grpc.Compression.Deflate}, "UNIMPLEMENTED", "gzip"),
    ],
    ids=["no token", "bad data", "too large", "too large once unzipped", "deflate"],
)
def test_grpc_refusals_are_not_retryable(watch, message, options, code, words):
    with pytest.raises(grpc.RpcError) as refusal:
        watch.call(message, **options)
    assert (refusal.value.code().name, words in refusal.value.details()) == (code, True)
    assert not Status.FromString(dict(refusal.value.trailing_metadata())["grpc-status-details-bin"]).details


@pytest.mark.parametrize("watch", ["1m"], indirect=True)
def test_grpc_tells_of_rejected_spans_and_when_to_retry(watch):
    tracer = TracerProvider().get_tracer("agent")
    spans = [tracer.start_span("tool", attributes=RUNS[0]["calls"][0]) for _ in range(2)]
    for span in spans:
        span.end()
    request = encode_spans(spans)
    request.resource_spans[0].scope_spans[0].spans[0].trace_id = bytes(16)
    partial = ExportTraceServiceResponse.FromString(watch.call(request.SerializeToString())).partial_success
    assert (partial.rejected_spans, "trace id" in partial.error_message) == (1, True)

    watch.process.terminate()
    assert any("draining" in line for line in watch.process.stderr)
    with pytest.raises(grpc.RpcError) as refusal:
        watch.call(request.SerializeToString())
    assert refusal.value.code() == grpc.StatusCode.UNAVAILABLE
    retry = RetryInfo()
    assert (
        Status.FromString(dict(refusal.value.trailing_metadata())["grpc-status-details-bin"]).details[0].Unpack(retry)
    )
    assert retry.retry_delay.seconds == 1
