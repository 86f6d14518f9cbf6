#!/usr/bin/env python3
"""Time upheld, and print one line of JSON. docs/performance.md gives the method."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

HERE = Path(__file__).resolve().parent
CONTRACT = str(HERE / "refund-desk.yaml")
SMALL_TRACE = str(HERE.parent / "examples" / "refund-desk" / "traces" / "double-refund.json")
# It times the query alone, so that DuckDB is not charged for starting Python.
DUCKDB = """import duckdb, sys, time
db = duckdb.connect(config={"threads": 1})
db.execute("SET enable_progress_bar = false")
start = time.process_time()
rows = db.execute(open(sys.argv[1]).read(), {"path": sys.argv[2]}).fetchall()
print(time.process_time() - start, len({row[1] for row in rows}))"""


class Process(NamedTuple):
    cpu_s: float
    wall_s: float
    peak_mb: int
    stdout: str


def spawn(command: list[str], expected_codes: tuple[int, ...]) -> Process:
    with tempfile.TemporaryFile("w+", encoding="utf-8") as sink:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=sink)
        _, status, usage = os.wait4(child.pid, 0)
        wall_s = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in expected_codes:
            sys.exit(f"{command[0]} exited with {child.returncode}")
        sink.seek(0)
        peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Process(usage.ru_utime + usage.ru_stime, wall_s, round(peak_bytes / 1e6), sink.read())


def scan(upheld: str, runs: str) -> dict[str, Any]:
    """A `ratio` above 1 means that upheld is faster."""
    megabytes, ours, theirs = os.path.getsize(runs) / 1e6, [], []
    for _ in range(3):
        peer = spawn([sys.executable, "-c", DUCKDB, str(HERE / "duckdb.sql"), runs], expected_codes=(0,))
        seconds, flagged = peer.stdout.split()
        theirs.append(float(seconds))
        own = spawn([upheld, "check", "-c", CONTRACT, "--format", "jsonl", runs], expected_codes=(1,))
        ours.append(own.cpu_s)
        found = sum(json.loads(line)["status"] == "hard_fail" for line in own.stdout.splitlines())
        if found != int(flagged):
            sys.exit(f"upheld flagged {found} runs, DuckDB {flagged}")
    return {
        "ratio": round(min(theirs) / min(ours), 2),
        "mb_per_cpu_s": {"upheld": round(megabytes / min(ours)), "duckdb": round(megabytes / min(theirs))},
        "peak_mb": {"upheld": own.peak_mb, "duckdb": peer.peak_mb},
    }


def start(upheld: str) -> dict[str, Any]:
    times = [spawn([upheld, "check", "-c", CONTRACT, SMALL_TRACE], expected_codes=(1,)) for _ in range(101)]
    return {
        "wall_ms": round(statistics.median(each.wall_s for each in times) * 1e3, 2),
        "cpu_ms": round(statistics.median(each.cpu_s for each in times) * 1e3, 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    modes = parser.add_subparsers(required=True)
    scanning = modes.add_parser("scan", help="many runs, in turns with DuckDB (pip install duckdb)")
    scanning.add_argument("upheld", help="a release build of the program")
    scanning.add_argument("runs", help="the output of workload.py")
    scanning.set_defaults(mode=scan)
    starting = modes.add_parser("start", help="one small trace, from start to exit")
    starting.add_argument("upheld", help="a release build of the program")
    starting.set_defaults(mode=start)
    arguments = vars(parser.parse_args())
    print(json.dumps(arguments.pop("mode")(**arguments)))


if __name__ == "__main__":
    main()
