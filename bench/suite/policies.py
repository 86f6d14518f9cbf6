"""Whole policies, with conditions, on conversations."""

from pathlib import Path

from artifacts import ROOT, Skipped
from figures import Figure
from harness import EXAMPLES, Bench, Figures, benchmark, megabytes, statuses
from measure import best, require

SHARED = ROOT.parent / "shared"
TAU_RUNS = {
    "tau-bench retail": "agentrx/runs/retail.json",
    "tau-bench airline": "tau-bench/runs/gpt-4o-airline.json",
    "tau2 retail": "tau2-bench/runs/gpt-4.1-retail.json",
    "tau2 airline": "tau2-bench/runs/gpt-4.1-airline.json",
}


def multiplied(bench: Bench, name: str, contract: Path, runs: Path, copies: Path) -> Figures:
    check = ("check", "-c", str(contract), "--format", "jsonl")
    small, large, read, drafted = best(
        bench.command(*check, runs, exits=[1]),
        bench.command(*check, copies, exits=[1]),
        bench.command("check", "-r", 'forbidden_tools(["none"])', copies),
        bench.command("draft", copies),
    )
    once, size = statuses(small.stdout), megabytes(copies)
    require(statuses(large.stdout) == once * round(size / megabytes(runs)), "the copies got other verdicts")
    yield Figure(f"{name}, {len(once)} runs", small.cpu_s * 1e3, "CPU ms")
    yield Figure(f"{name}, {size:.0f} MB", size / large.cpu_s, "MB a CPU s", ("one plain rule", size / read.cpu_s))
    yield Figure(f"{name}, draft", drafted.cpu_s / large.cpu_s, "× check", at_most=5)


@benchmark
def policies(bench: Bench) -> Figures:
    """The examples' contracts on their own runs, multiplied."""
    for name in ("retail", "airline", "coding-agent"):
        runs = EXAMPLES / name / "runs.jsonl"
        copies = bench.write(name, [runs.read_bytes()] * round(bench.size(10, 2) / megabytes(runs)))
        yield from multiplied(bench, name, EXAMPLES / name / "upheld.yaml", runs, copies)


@benchmark
def tau(bench: Bench) -> Figures:
    """Real tau-bench runs under their policies, as published and multiplied. Needs ../shared."""
    if not (SHARED / "data/public").is_dir():
        raise Skipped("needs ../shared")
    for name, file in TAU_RUNS.items():
        runs, contract = SHARED / "data/public" / file, SHARED / f"contracts/tau-{name.split()[1]}.yaml"
        for copy in range(round(bench.size(100, 20) / megabytes(runs))):
            bench.write(f"{name}/{copy}.json", [runs.read_bytes()])
        yield from multiplied(bench, name, contract, runs, bench.folder / name)
