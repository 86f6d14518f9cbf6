import sys

from capped import run_case
from excesses import CASES
from figures import Figure
from harness import Bench, Figures, benchmark, needs_linux
from measure import Cost, require, start_launcher


@benchmark
def limits(bench: Bench) -> Figures:
    """Refusing input past each limit, under a memory cap of 1 GB. Each row is the slowest input for its limit."""
    needs_linux()
    unnamed = 0
    for limit in dict.fromkeys(case.limit for case in CASES):
        own = [(position, case) for position, case in enumerate(CASES) if case.limit == limit]
        costs: dict[str, Cost] = {}
        for position, case in bench.size(own, own[:1]):
            code, cost = start_launcher().submit(run_case, bench.upheld, position).result()
            if code >= 0 and case.names in cost.stdout:
                costs[f"{case.input} ({cost.peak_mb:.0f} MB)"] = cost
            else:
                unnamed += 1
                print(f"{limit}, {case.input}: exit code {code}, and {cost.stdout[:300]!r}", file=sys.stderr)
        if costs:
            slowest = max(costs, key=lambda what: costs[what].cpu_s)
            yield Figure(f"`{limit}`: {slowest}", costs[slowest].cpu_s, "CPU s", at_most=1)
    require(not unnamed, f"{unnamed} inputs were not refused with the name of their limit")
