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

from gates import Gate, acel_gate, upheld_gate
from workload import Call, clean_calls, order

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
ACEL_RULES = """contracts:
  - {template: must_precede, args: [lookup_order, issue_refund]}
  - {template: at_most_n_times, args: [delete_account], kwargs: {n: 0}}
  - {template: at_most_total, args: [issue_refund, amount_cents], kwargs: {limit: 50000}}"""
HOOK_SAMPLES = 21


class Process(NamedTuple):
    cpu_s: float
    wall_s: float
    peak_mb: int
    stdout: str


def spawn(command: list[str], expected_codes: tuple[int, ...], stdin: str = "") -> Process:
    with tempfile.TemporaryFile("w+") as source, tempfile.TemporaryFile("w+", encoding="utf-8") as sink:
        source.write(stdin)
        source.seek(0)
        start = time.perf_counter()
        child = subprocess.Popen(command, stdin=source, stdout=sink)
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


def draft(upheld: str, runs: str) -> dict[str, Any]:
    """The target is a `times_check` under 5, on 10,000 runs."""
    checks, drafts = [], []
    for _ in range(3):
        checks.append(spawn([upheld, "check", "-c", CONTRACT, runs], expected_codes=(1,)))
        drafts.append(spawn([upheld, "draft", runs], expected_codes=(0,)))
    checked, drafted = min(checks), min(drafts)
    if 'tool_cardinality("issue_refund", per="order_id", at_most=1)' not in drafted.stdout:
        sys.exit("the draft lacks the once-per-order rule")
    return {
        "times_check": round(drafted.cpu_s / checked.cpu_s, 2),
        "cpu_s": {"check": round(checked.cpu_s, 2), "draft": round(drafted.cpu_s, 2)},
        "peak_mb": {"check": checked.peak_mb, "draft": drafted.peak_mb},
    }


def start(upheld: str) -> dict[str, Any]:
    times = [spawn([upheld, "check", "-c", CONTRACT, SMALL_TRACE], expected_codes=(1,)) for _ in range(101)]
    return {
        "wall_ms": round(statistics.median(each.wall_s for each in times) * 1e3, 2),
        "cpu_ms": round(statistics.median(each.cpu_s for each in times) * 1e3, 2),
    }


def hooked(before: list[str], after: list[str], number: int) -> float:
    """Makes that call of a clean session, and gives the CPU milliseconds of the hook before it."""
    call: Call = order(f"O-{number // 3}", 1)[number % 3]
    event = {"session_id": "s", "cwd": str(HERE), "tool_use_id": f"t{number}"}
    event |= {"tool_name": call.tool, "hook_event_name": "PreToolUse"}
    gate = spawn(before, (0,), json.dumps({**event, "tool_input": call.args}))
    if "deny" in gate.stdout:
        sys.exit(f"{before[0]} denied a clean call: {gate.stdout}")
    ending = {"hook_event_name": "PostToolUse", "tool_input": call.args, "tool_response": call.result}
    spawn(after, (0,), json.dumps({**event, **ending}))
    return gate.cpu_s * 1e3


def hook(upheld: str, calls: int) -> dict[str, Any]:
    """`ratio` is ACEL's cost over upheld's, around call 10. `growth` is upheld's at call `calls` over that."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "acel.yaml").write_text(ACEL_RULES)
        acel, state = str(Path(sys.executable).with_name("acel")), ["--state-dir", f"{folder}/state"]
        peer = [acel, "hook-pretooluse", "--rules", f"{folder}/acel.yaml", *state], [acel, "hook-posttooluse", *state]
        own = [upheld, "hook", "-c", CONTRACT, "--host", "claude-code", "--ledger"]
        young, old = [*own, f"{folder}/young.db"], [*own, f"{folder}/old.db"]
        for number in range(calls):
            hooked(old, old, number)
        samples = [
            (hooked(*peer, number), hooked(young, young, number), hooked(old, old, calls + number))
            for number in range(HOOK_SAMPLES)
        ]
    theirs, early, late = (statistics.median(column) for column in zip(*samples, strict=True))
    return {
        "ratio": round(theirs / early, 1),
        "growth": round(late / early, 2),
        "cpu_ms": {"acel": round(theirs, 2), "upheld": round(early, 2), f"upheld_at_{calls}": round(late, 2)},
    }


def micros_a_call(gate: Gate, calls: list[Call]) -> float:
    begun = time.process_time()
    allowed = [gate(call) for call in calls]
    spent = time.process_time() - begun
    if not all(allowed):
        sys.exit("a clean call was denied")
    return spent * 1e6 / len(calls)


def guard() -> dict[str, Any]:
    """Nine rules against ACEL's six. A `ratio` above 1 means that upheld is faster."""
    calls, ours, theirs = clean_calls(10_000), [], []
    for _ in range(9):
        theirs.append(micros_a_call(acel_gate(), calls))
        ours.append(micros_a_call(upheld_gate(CONTRACT), calls))
    # One call is too short to time, so each place stands for the 300 calls from there on.
    long_run, early, late = clean_calls(100_300, cents=1), [], []
    for _ in range(5):
        gate = upheld_gate(CONTRACT)
        micros_a_call(gate, long_run[:10])
        early.append(micros_a_call(gate, long_run[10:310]))
        micros_a_call(gate, long_run[310:100_000])
        late.append(micros_a_call(gate, long_run[100_000:]))
    return {
        "ratio": round(min(theirs) / min(ours), 2),
        "us_per_call": {"upheld": round(min(ours), 2), "acel": round(min(theirs), 2)},
        "us_at_call": {"10": round(min(early), 2), "100000": round(min(late), 2)},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    modes = parser.add_subparsers(required=True)
    scanning = modes.add_parser("scan", help="many runs, in turns with DuckDB (pip install duckdb)")
    scanning.add_argument("upheld", help="a release build of the program")
    scanning.add_argument("runs", help="the output of workload.py")
    scanning.set_defaults(mode=scan)
    drafting = modes.add_parser("draft", help="drafting a contract from many runs, in turns with checking them")
    drafting.add_argument("upheld", help="a release build of the program")
    drafting.add_argument("runs", help="the output of workload.py 10000")
    drafting.set_defaults(mode=draft)
    starting = modes.add_parser("start", help="one small trace, from start to exit")
    starting.add_argument("upheld", help="a release build of the program")
    starting.set_defaults(mode=start)
    hooking = modes.add_parser("hook", help="one hook process, in turns with ACEL (pip install 'acel-core[config]')")
    hooking.add_argument("upheld", help="a release build of the program")
    hooking.add_argument("--calls", type=int, default=10_000, help="the length of the long session")
    hooking.set_defaults(mode=hook)
    guarding = modes.add_parser("guard", help="the installed Python guard, in turns with ACEL (pip install acel-core)")
    guarding.set_defaults(mode=guard)
    arguments = vars(parser.parse_args())
    print(json.dumps(arguments.pop("mode")(**arguments)))


if __name__ == "__main__":
    main()
