#!/usr/bin/env python3
"""Load `upheld watch`, under its default settings, over each transport. Prints a line of JSON for each. Needs Linux."""

import argparse
import gzip
import http.client
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from base64 import b64encode
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData
from samples import ID_KEYS, spans_of
from workload import export, run_calls

CONTRACT = str(Path(__file__).resolve().parent / "refund-desk.yaml")
TRANSPORTS = ["http-protobuf", "http-json", "grpc", "http-protobuf-gzip"]
GRPC_METHOD = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
# Every trace id starts with these bytes, which each request replaces with its own number.
MARK = bytes.fromhex("f0e1d2c3b4a59687")
RUNS_IN_REQUEST = 10
CLIENTS = 3

# Gives whether the request was accepted.
Send = Callable[[bytes], bool]


class Template:
    """A request that is encoded once. One run in its ten breaks the contract."""

    def __init__(self, transport: str) -> None:
        self.is_json, self.is_gzip = transport == "http-json", transport.endswith("gzip")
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
        self.spans = len(spans)

    def body(self, number: int) -> bytes:
        mark = number.to_bytes(len(MARK), "big")
        body = (mark.hex().encode() if self.is_json else mark).join(self.stretches)
        return gzip.compress(body, 1) if self.is_gzip else body


def over_http(address: str, template: Template) -> Send:
    connection = http.client.HTTPConnection(address)
    headers = {
        "Content-Type": "application/json" if template.is_json else "application/x-protobuf",
        "Content-Encoding": "gzip" if template.is_gzip else "identity",
    }

    def send(body: bytes) -> bool:
        connection.request("POST", "/v1/traces", body, headers)
        response = connection.getresponse()
        answer = response.read()
        if response.status not in (200, 503):
            sys.exit(f"refused with {response.status}: {answer!r}")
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


def resident_mb(pid: int) -> int:
    return round(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6)


def metric(address: str, name: str) -> int:
    connection = http.client.HTTPConnection(address)
    connection.request("GET", "/metrics")
    return int(connection.getresponse().read().decode().split(f"\nupheld_{name} ")[1].split()[0])


def measure(upheld: str, transport: str, spans: int, rate: float) -> dict[str, Any]:
    template = Template(transport)
    requests = -(-spans // template.spans)
    spans, runs = requests * template.spans, requests * RUNS_IN_REQUEST
    # Compressing costs several times what the receiver spends, so it is done beforehand.
    prepared = [template.body(number + 1) for number in range(requests if template.is_gzip else 0)]
    with tempfile.TemporaryFile() as results:
        command = [upheld, "watch", "-c", CONTRACT, "--listen", "127.0.0.1:0"]
        server = subprocess.Popen(command, stdout=results, stderr=subprocess.PIPE, text=True)
        try:
            assert server.stderr
            address = re.findall(r"http://(\S+)", server.stderr.readline())[0]
            numbers, memory = iter(range(requests)), {}
            start, own_cpu = time.perf_counter(), time.process_time()

            def client(numbers: Iterator[int]) -> int:
                send, refusals = over_grpc(address) if transport == "grpc" else over_http(address, template), 0
                for number in numbers:
                    time.sleep(max(0.0, start + number * template.spans / rate - time.perf_counter()))
                    body = prepared[number] if prepared else template.body(number + 1)
                    while not send(body):
                        refusals += 1
                        time.sleep(0.1)
                    if (number + 1) * 10 // requests > number * 10 // requests:
                        memory[(number + 1) * template.spans] = resident_mb(server.pid)
                return refusals

            with ThreadPoolExecutor(CLIENTS) as pool:
                refusals = sum(pool.map(client, [numbers] * CLIENTS))
            sent_s, own_cpu = time.perf_counter() - start, time.process_time() - own_cpu
            while metric(address, "lines_total") < runs and metric(address, "open_traces") > 0:
                time.sleep(0.1)
            judged_s, disk_bytes = time.perf_counter() - start, metric(address, "disk_bytes")
            peak_kb = int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[0])
        finally:
            server.terminate()
            _, status, usage = os.wait4(server.pid, 0)
            server.returncode = os.waitstatus_to_exitcode(status)
        results.seek(0)
        verdicts = [(result["id"], result["status"]) for result in map(json.loads, results)]
    statuses = Counter(status for _, status in verdicts)
    if server.returncode or len(dict(verdicts)) != runs or statuses != {"pass": runs - requests, "hard_fail": requests}:
        sys.exit(f"{transport}: {runs} runs gave {dict(statuses)}, and the exit code {server.returncode}")
    return {
        "transport": transport,
        "spans": spans,
        "runs_judged": runs,
        "spans_per_s": round(spans / sent_s),
        "last_result_after_s": round(judged_s - sent_s, 1),
        "server_cpu_us_per_span": round((usage.ru_utime + usage.ru_stime) / spans * 1e6, 2),
        "generator_cpu_us_per_span": round(own_cpu / spans * 1e6, 2),
        "refusals": refusals,
        "rss_mb_by_tenth": [memory[sent] for sent in sorted(memory)],
        "peak_rss_mb": round(peak_kb * 1024 / 1e6),
        "disk_mb": round(disk_bytes / 1e6),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("upheld", help="a release build of the program")
    parser.add_argument("--spans", type=int, default=5_000_000)
    parser.add_argument("--rate", type=float, default=float("inf"), help="spans a second; by default, all it can send")
    parser.add_argument("--transport", choices=TRANSPORTS, action="append")
    args = parser.parse_args()
    for transport in args.transport or TRANSPORTS:
        print(json.dumps(measure(args.upheld, transport, args.spans, args.rate)), flush=True)


if __name__ == "__main__":
    main()
