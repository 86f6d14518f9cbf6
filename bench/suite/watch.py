"""`upheld watch`, under its default settings."""

import gzip
import http.client
import json
import random
import re
import subprocess
import time
from base64 import b64encode
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

import grpc
from figures import Figure
from google.protobuf.json_format import ParseDict
from harness import CONTRACT, Bench, Figures, benchmark, needs_linux
from measure import Command, reap, require
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData
from samples import ID_KEYS, spans_of
from workload import export, run_calls

TRANSPORTS = ["protobuf", "JSON", "gRPC", "protobuf with gzip"]
GRPC_METHOD = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
# Every trace id starts with these bytes, which each request replaces with its own number.
MARK = bytes.fromhex("f0e1d2c3b4a59687")
RUNS_IN_REQUEST = 10
CLIENTS = 3
TARGET_RATE = 100_000

# Gives whether the request was accepted.
Send = Callable[[bytes], bool]


class Traffic:
    """Requests that differ only in their trace ids, and so are encoded once. One run in ten breaks the contract."""

    def __init__(self, transport: str, least_spans: int) -> None:
        self.is_json, self.is_grpc, self.is_gzip = transport == "JSON", transport == "gRPC", transport.endswith("gzip")
        documents = [export(run_calls(run), random.Random(run)) for run in range(RUNS_IN_REQUEST)]
        spans = [span for document in documents for span in spans_of(document)]
        for span in spans:
            span["traceId"] = MARK.hex() + span["traceId"][16:]
            for key in [] if self.is_json else set(ID_KEYS) & set(span):
                span[key] = b64encode(bytes.fromhex(span[key])).decode()
        request = {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}
        if self.is_json:
            self.stretches = json.dumps(request, separators=(",", ":")).encode().split(MARK.hex().encode())
        else:
            self.stretches = ParseDict(request, TracesData()).SerializeToString().split(MARK)
        self.requests = -(-least_spans // len(spans))
        self.spans, self.runs = self.requests * len(spans), self.requests * RUNS_IN_REQUEST
        # Compressing costs several times what the receiver spends, so it is done beforehand.
        self.gzipped = [gzip.compress(self.plain(number), 1) for number in range(self.requests if self.is_gzip else 0)]

    def plain(self, number: int) -> bytes:
        mark = (number + 1).to_bytes(len(MARK), "big")
        return (mark.hex().encode() if self.is_json else mark).join(self.stretches)

    def body(self, number: int) -> bytes:
        return self.gzipped[number] if self.is_gzip else self.plain(number)


class Load(NamedTuple):
    spans_per_s: float
    refusals: int
    resident_mb: list[float]
    """After each tenth of the requests."""


def over_http(address: str, traffic: Traffic) -> Send:
    connection = http.client.HTTPConnection(address)
    headers = {
        "Content-Type": "application/json" if traffic.is_json else "application/x-protobuf",
        "Content-Encoding": "gzip" if traffic.is_gzip else "identity",
    }

    def send(body: bytes) -> bool:
        connection.request("POST", "/v1/traces", body, headers)
        response = connection.getresponse()
        answer = response.read()
        require(response.status in (200, 503), f"refused with {response.status}: {answer!r}")
        return response.status == 200

    return send


def over_grpc(address: str) -> Send:
    call: Any = grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]).unary_unary(GRPC_METHOD)

    def send(body: bytes) -> bool:
        try:
            call(body)
        except grpc.RpcError as error:
            if "memory is full" not in str(error):
                raise
            return False
        return True

    return send


def memory_mb(pid: int, field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / 1e6


def has_open_traces(address: str) -> bool:
    with closing(http.client.HTTPConnection(address)) as connection:
        connection.request("GET", "/metrics")
        return b"\nupheld_open_traces 0\n" not in connection.getresponse().read()


def load(address: str, pid: int, traffic: Traffic, rate: float) -> Load:
    start, resident_mb = time.perf_counter(), []

    def client(numbers: Iterator[int]) -> int:
        send, refusals = over_grpc(address) if traffic.is_grpc else over_http(address, traffic), 0
        for number in numbers:
            time.sleep(max(0.0, start + number / traffic.requests * traffic.spans / rate - time.perf_counter()))
            while not send(traffic.body(number)):
                refusals += 1
                time.sleep(0.1)
            if (number + 1) * 10 // traffic.requests > number * 10 // traffic.requests:
                resident_mb.append(memory_mb(pid, "VmRSS"))
        return refusals

    with ThreadPoolExecutor(CLIENTS) as pool:
        refusals = sum(pool.map(client, [iter(range(traffic.requests))] * CLIENTS))
    return Load(traffic.spans / (time.perf_counter() - start), refusals, resident_mb)


def serve(bench: Bench, traffic: Traffic, rate: float) -> tuple[Load, float, float]:
    """Also gives the receiver's CPU seconds and its peak megabytes, once each run has had its one right result."""
    results, start = bench.write("results.jsonl", ""), time.perf_counter()
    command: Command = [bench.upheld, "watch", "-c", CONTRACT, "--listen", "127.0.0.1:0", "--output", results]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as server:
        try:
            assert server.stderr
            address = re.findall(r"http://(\S+)", server.stderr.readline().decode())[0]
            loaded = load(address, server.pid, traffic, rate)
            while has_open_traces(address):
                time.sleep(0.1)
            peak_mb = memory_mb(server.pid, "VmHWM")
        finally:
            server.terminate()
        cpu_s = reap(server, start).cpu_s
    with results.open() as lines:
        verdicts = [(result["id"], result["status"]) for result in map(json.loads, lines)]
    statuses = Counter(status for _, status in verdicts)
    is_right = statuses == {"pass": traffic.runs - traffic.requests, "hard_fail": traffic.requests}
    require(is_right and len(dict(verdicts)) == traffic.runs, f"{traffic.runs} runs gave {dict(statuses)}")
    require(server.returncode == 0, f"the receiver exited with {server.returncode}")
    return loaded, cpu_s, peak_mb


@benchmark
def watch(bench: Bench) -> Figures:
    """The OTLP receiver over each transport: at a steady rate above its target, and then as fast as it will go."""
    needs_linux()
    for transport in TRANSPORTS:
        traffic = Traffic(transport, bench.size(5_000_000, 50_000))
        for pace, rate in (("steady", 1.1 * TARGET_RATE), ("flat out", inf)):
            (spans_per_s, refusals, resident_mb), cpu_s, peak_mb = serve(bench, traffic, rate)
            what = f"{transport}, {pace}"
            sent = f"{what}: {traffic.spans:,} spans, {refusals:,} refusals"
            yield Figure(sent, spans_per_s, "spans a second", at_least=TARGET_RATE)
            yield Figure(f"{what}: the receiver alone", traffic.spans / cpu_s, "spans a CPU s")
            yield Figure(f"{what}: peak memory", peak_mb, "MB")
            # Memory rises until the first runs go quiet, which a short load does not reach.
            if rate < inf and not bench.is_quick:
                growth = max(resident_mb[5:]) / max(resident_mb[:5])
                yield Figure(f"{what}: memory in the second half", growth, "× the first", at_most=1.1)
