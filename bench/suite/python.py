"""The Python package."""

import sys
from typing import Any

from figures import Figure
from harness import CONTRACT, SMALL_TRACE, Bench, Figures, benchmark, megabytes
from measure import Cost, best, require, spawn, timed, typical
from peers import Gate, acel_fails, acel_gate
from samples import as_data
from workload import Call, clean_calls, run_calls

IMPORT = "import time; start = time.perf_counter(); from upheld import expect; print(time.perf_counter() - start)"


def own_gate(bench: Bench, run: str = "bench", **options: Any) -> Gate:
    guard = bench.artifacts.python.Contract.load(CONTRACT).guard(run=run, **options)

    def step(call: Call) -> bool:
        decision = guard.before(call.tool, call.args)
        guard.after(decision, result=call.result)
        return bool(decision.allowed)

    return step


def through(gate: Gate, calls: list[Call]) -> Cost:
    """The cost of one of these calls, on average."""
    cost = timed(lambda: require(all(map(gate, calls)), "a clean call was denied"))()
    return Cost(cost.cpu_s / len(calls), cost.wall_s / len(calls))


@benchmark
def python(bench: Bench) -> Figures:
    """The import, runs in memory beside ACEL under three rules, a file, and one assertion."""
    upheld, env = bench.artifacts.python, {"PYTHONPATH": str(bench.artifacts.site)}
    [imported] = typical(lambda: Cost(0, float(spawn([sys.executable, "-c", IMPORT], env=env).stdout)), rounds=9)
    yield Figure("import", imported.wall_s * 1e3, "ms", at_most=20)

    contract, numbers = upheld.Contract.load(CONTRACT), range(bench.size(2000, 600))
    runs = [as_data(run_calls(number)) for number in numbers]
    ours, peer = best(
        timed(lambda: require(contract.check(runs).summary.hard_fail == len(numbers[::10]), "upheld is wrong")),
        # ACEL's three rules catch only the runs that delete an account.
        timed(lambda: require(sum(map(acel_fails, runs)) == len(numbers[20::30]), "ACEL is wrong")),
        rounds=9,
    )
    calls = sum(map(len, runs))
    theirs = calls / peer.cpu_s
    yield Figure("runs in memory", calls / ours.wall_s, "calls a second", at_least=500_000)
    yield Figure("runs in memory", calls / ours.cpu_s, "calls a CPU s", ("ACEL", theirs), at_least=2 * theirs)

    path = bench.workload(600)
    [read] = best(timed(lambda: require(contract.check(path).summary.hard_fail == 60, "upheld is wrong")))
    yield Figure("a file of OTLP/JSON", megabytes(path) / read.cpu_s, "MB a CPU s")

    def assertion() -> None:
        upheld.evaluate(upheld.expect(SMALL_TRACE).tool_cardinality("issue_refund", per="order_id", at_most=2))

    yield Figure("one assertion on a small trace", typical(timed(assertion), rounds=101)[0].wall_s * 1e3, "ms")


@benchmark
def python_guard(bench: Bench) -> Figures:
    """A decision and an outcome in memory, under nine rules, beside ACEL under six."""
    calls = clean_calls(10_000)
    costs = best(lambda: through(own_gate(bench), calls), lambda: through(acel_gate(), calls), rounds=9)
    ours, theirs = (cost.cpu_s * 1e6 for cost in costs)
    yield Figure("over a run", ours, "µs a call", ("ACEL", theirs), at_most=theirs / 2)

    long_run = clean_calls(100_300, cents=1)

    def after(earlier: int) -> Cost:
        """One call is too short to time, so a place stands for the 300 calls from there on."""
        gate = own_gate(bench)
        through(gate, long_run[:earlier])
        return through(gate, long_run[earlier : earlier + 300])

    early, late = best(lambda: after(10), lambda: after(100_000))
    yield Figure("at call 100,000", late.cpu_s / early.cpu_s, "× call 10", at_most=2)
