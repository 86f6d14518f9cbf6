import itertools
import json

from figures import Figure
from harness import CONTRACT, Bench, Figures, benchmark
from measure import Command, Cost, Work, best, require, spawn, typical
from peers import acel_hooks
from workload import Call, clean_calls, order

from .python import own_gate, through

SESSION = "session"


def event(name: str, number: int, call: Call) -> str:
    fields = {"hook_event_name": name, "session_id": SESSION, "cwd": str(CONTRACT.parent), "tool_use_id": f"t{number}"}
    result = {"tool_response": call.result} if name == "PostToolUse" else {}
    return json.dumps({**fields, "tool_name": call.tool, "tool_input": call.args, **result})


def session(before: Command, after: Command, first: int = 0) -> Work:
    """Makes the next call of a clean session, and gives the cost of the hook before it."""
    numbers = itertools.count(first)

    def step() -> Cost:
        number = next(numbers)
        call = order(f"O-{number // 3}", 1)[number % 3]
        cost = spawn(before, stdin=event("PreToolUse", number, call))
        require("deny" not in cost.stdout, f"{before[0]} denied a clean call: {cost.stdout}")
        spawn(after, stdin=event("PostToolUse", number, call))
        return cost

    return step


@benchmark
def hook(bench: Bench) -> Figures:
    """One hook process beside ACEL's, early and late in a session, and commands on that session's ledger."""
    calls, filled = bench.size(10_002, 1_002), bench.folder / "old.db"
    own: Command = [bench.upheld, "hook", "-c", CONTRACT, "--host", "claude-code", "--ledger"]
    young, old = [*own, bench.folder / "young.db"], [*own, filled]
    # A guard writes the same receipts in far less time than two processes a call.
    written = through(own_gate(bench, SESSION, ledger=filled), clean_calls(calls, cents=1))
    costs = typical(session(*acel_hooks(bench.folder)), session(young, young), session(old, old, calls))
    theirs, early, late = (cost.cpu_s * 1e3 for cost in costs)
    retry = spawn(old, stdin=event("PreToolUse", -1, order("O-0", 1)[1]))
    require("one-refund-per-order" in retry.stdout, "the hook did not go on from the guard's calls")
    yield Figure("about call 10", early, "CPU ms", ("ACEL", theirs), at_most=theirs / 20)
    yield Figure(f"at call {calls:,}", late, "CPU ms", at_most=3 * early)

    verified, checked = best(
        bench.command("ledger", "verify", "--ledger", filled),
        bench.command("check", "-c", CONTRACT, filled, exits=[0, 1, 3]),
    )
    yield Figure("writing that ledger from Python", 1 / written.wall_s, "calls a second")
    yield Figure("ledger verify on it", calls / verified.cpu_s, "calls a CPU s")
    yield Figure("check on it", calls / checked.cpu_s, "calls a CPU s")
