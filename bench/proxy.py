#!/usr/bin/env python3
"""Time tool calls over stdio with and without `upheld proxy`, and print a Markdown table."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CONTRACT = Path(__file__).resolve().parent / "refund-desk.yaml"
SERVER = """
import json, sys
for line in sys.stdin:
    call = json.loads(line)
    order = {"order_id": call["params"]["arguments"]["order_id"], "amount_cents": 900}
    result = {"content": [{"type": "text", "text": json.dumps(order)}]}
    print(json.dumps({"jsonrpc": "2.0", "id": call["id"], "result": result}), flush=True)
"""
TOOLS = ["lookup_order", "issue_refund", "notify_customer"]


def round_trip_ms(process: "subprocess.Popen[bytes]", number: int) -> float:
    assert process.stdin and process.stdout
    params = {"name": TOOLS[number % 3], "arguments": {"order_id": f"O-{number // 3}", "amount_cents": 1}}
    line = json.dumps({"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params}).encode() + b"\n"
    start = time.perf_counter()
    process.stdin.write(line)
    process.stdin.flush()
    answer = process.stdout.readline()
    elapsed = time.perf_counter() - start
    if b"900" not in answer or b"isError" in answer:
        sys.exit(f"call {number} did not reach the server: {answer!r}")
    return elapsed * 1e3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("upheld", help="a release build of the program")
    parser.add_argument("--calls", type=int, default=6000)
    args = parser.parse_args()
    server, proxy = [sys.executable, "-c", SERVER], [args.upheld, "proxy", "-c", str(CONTRACT)]
    print("| Path | Median round trip | Added |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        paths = {
            "Direct": server,
            "Proxy": [*proxy, "--", *server],
            "Proxy with a SQLite ledger": [*proxy, "--ledger", f"{folder}/ledger.db", "--", *server],
        }
        medians = []
        for name, command in paths.items():
            with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
                medians.append(statistics.median(round_trip_ms(process, number) for number in range(args.calls)))
                process.communicate()
            print(f"| {name} | {medians[-1]:.3f} ms | {medians[-1] - medians[0]:.3f} ms |")


if __name__ == "__main__":
    main()
