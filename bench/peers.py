"""The fastest other tools for the same jobs, under as many of the nine rules as each can state."""

import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from measure import Command, Cost, spawn
from workload import Call

Gate = Callable[[Call], bool]
"""Decides a call, and records its result."""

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


def duckdb_scan(runs: Path) -> Cost:
    """Its output is the number of runs that break one of three rules."""
    cost = spawn([sys.executable, "-c", DUCKDB, Path(__file__).with_name("duckdb.sql"), runs])
    seconds, flagged = cost.stdout.split()
    return cost._replace(cpu_s=float(seconds), stdout=flagged)


def acel_hooks(folder: Path) -> tuple[Command, Command]:
    """The commands to run before and after a call, under three rules."""
    rules = folder / "acel.yaml"
    rules.write_text(ACEL_RULES, "utf-8")
    acel, state = Path(sys.executable).with_name("acel"), f"--state-dir={folder}/acel"
    return [acel, "hook-pretooluse", "--rules", rules, state], [acel, "hook-posttooluse", state]


def acel_session() -> Any:
    acel = importlib.import_module("acel")
    session = acel.Session(halt_on_violation=False)
    session.add_contracts(
        [
            acel.must_precede("lookup_order", "issue_refund"),
            acel.at_most_n_times("delete_account", n=0),
            acel.at_most_total("issue_refund", "amount_cents", limit=50000),
        ]
    )
    return session


def acel_fails(calls: list[dict[str, Any]]) -> bool:
    """Judges a whole run under three rules."""
    session, failed = acel_session(), False
    for call in calls:
        gate = session.precheck(call["tool"], call["args"])
        session.postcheck(call["tool"], gate, call["result"])
        failed |= not gate.allowed
    return failed


def acel_gate() -> Gate:
    """Six rules."""
    peer = acel_session()
    peer.register_tool("lookup_order", commit=lambda state, a, r: state.set(f"seen:{a['order_id']}", r["amount_cents"]))
    peer.register_tool(
        "issue_refund",
        commit=lambda state, a, r: state.set(f"paid:{a['order_id']}", True),
        precondition=[
            lambda state, a: f"paid:{a['order_id']}" not in state,
            lambda state, a: f"seen:{a['order_id']}" in state,
            lambda state, a: a["amount_cents"] <= 15000,
            lambda state, a: a["amount_cents"] <= state[f"seen:{a['order_id']}"],
        ],
    )

    def step(call: Call) -> bool:
        gate = peer.precheck(call.tool, call.args)
        peer.postcheck(call.tool, gate, call.result)
        return bool(gate.allowed)

    return step
