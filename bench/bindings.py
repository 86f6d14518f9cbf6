#!/usr/bin/env python3
"""Time the installed Python package on runs in memory, beside ACEL, and print one line of JSON.

upheld holds each run to nine rules, and ACEL to three. A `ratio` above 1 means that upheld takes less CPU time.
"""

import argparse
import importlib
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from workload import run_calls

CONTRACT = Path(__file__).resolve().with_name("refund-desk.yaml")
IMPORT = "import time; start = time.perf_counter(); from upheld import expect; print(time.perf_counter() - start)"

Runs = list[list[dict[str, Any]]]


def upheld_failures() -> Callable[[Runs], int]:
    contract = importlib.import_module("upheld").Contract.load(CONTRACT)
    return lambda runs: int(contract.check(runs).summary.hard_fail)


def acel_failures() -> Callable[[Runs], int]:
    acel = importlib.import_module("acel")

    def fails(calls: list[dict[str, Any]]) -> bool:
        session = acel.Session(halt_on_violation=False)
        session.add_contracts(
            [
                acel.must_precede("lookup_order", "issue_refund"),
                acel.at_most_n_times("delete_account", n=0),
                acel.at_most_total("issue_refund", "amount_cents", limit=50000),
            ]
        )
        failed = False
        for call in calls:
            gate = session.precheck(call["tool"], call["args"])
            session.postcheck(call["tool"], gate, call["result"])
            failed |= not gate.allowed
        return failed

    return lambda runs: sum(map(fails, runs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()

    numbers = range(options.runs)
    runs = [[{**call._asdict(), "outcome": "succeeded"} for call in run_calls(number)] for number in numbers]
    calls = sum(map(len, runs))
    # ACEL's three rules catch only the runs that delete an account.
    tools = {"upheld": (upheld_failures(), len(numbers[::10])), "acel": (acel_failures(), len(numbers[20::30]))}
    cpu: dict[str, list[float]] = {name: [] for name in tools}
    wall: dict[str, list[float]] = {name: [] for name in tools}
    for _ in range(options.rounds):
        for name, (failures, expected) in tools.items():
            cpu_start, wall_start = time.process_time(), time.perf_counter()
            found = failures(runs)
            cpu[name].append(time.process_time() - cpu_start)
            wall[name].append(time.perf_counter() - wall_start)
            assert found == expected, f"{name} flagged {found} runs, not {expected}"

    imports = [float(subprocess.check_output([sys.executable, "-I", "-c", IMPORT])) for _ in range(options.rounds)]
    figures = {
        "ratio": round(min(cpu["acel"]) / min(cpu["upheld"]), 2),
        "calls_per_cpu_s": {name: round(calls / min(seconds)) for name, seconds in cpu.items()},
        "calls_per_s": {name: round(calls / min(seconds)) for name, seconds in wall.items()},
        "import_ms": round(statistics.median(imports) * 1e3, 1),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
