"""The Rust API. The example `trials` does the work, and reads the wall clock."""

import statistics

from figures import Figure
from harness import Bench, Figures, benchmark, postgres_url, psql


@benchmark
def rules(bench: Bench) -> Figures:
    """One rule on one call, with reading left out: the dearest rules, and those that grow most in a long run."""
    calls = bench.size(1_000_000, 20_000)
    costs: dict[str, list[float]] = bench.example("trials", "rules", calls)
    yield Figure("the median rule", statistics.median(short for short, _ in costs.values()) * 1e9, "ns a call")
    for statement in sorted(costs, key=lambda each: -costs[each][0])[:3]:
        yield Figure(statement.partition("(")[0], costs[statement][0] * 1e9, "ns a call")
    growths = sorted(((long / short, statement) for statement, (short, long) in costs.items()), reverse=True)
    for growth, statement in growths[:3]:
        yield Figure(f"{statement.partition('(')[0]}, {calls:,} calls", growth, "× 1,000 calls", at_most=2)


@benchmark
def rust_guard(bench: Bench) -> Figures:
    """A decision and an outcome in memory, under nine rules."""
    calls = bench.size(100_000, 10_000)
    stretches = [seconds * 1e6 for seconds in bench.example("trials", "guard", calls)]
    yield Figure("over a run", statistics.mean(stretches), "µs a call", at_most=1)
    yield Figure(f"at call {calls:,}", stretches[-1] / stretches[0], "× the first", at_most=2)


def durable(bench: Bench, name: str, kind: str, charges: int) -> Figures:
    rates = bench.example("trials", "rate", bench.size(1000, 200), kind)
    yield Figure(f"{name}, one guard", rates["one_guard"], "calls a second")
    yield Figure(f"{name}, eight guards", rates["eight_guards"], "calls a second")
    history = bench.example("trials", "history", charges, kind)
    growth = history["full_rate"] / history["empty_rate"]
    yield Figure(f"{name}, rate after {charges:,} charges", growth, "× none", at_least=0.5)
    yield Figure(f"{name}, rebuilding their cache", history["rebuild_s"] * 1e6 / charges, "µs a charge")


@benchmark
def ledger(bench: Bench) -> Figures:
    """A durable decision and a durable outcome under examples/payments, with and without a history."""
    yield from durable(bench, "SQLite", "sqlite", bench.size(100_000, 2_000))
    name = f"PostgreSQL, fsync {psql(postgres_url(), 'SHOW fsync')}"
    yield from durable(bench, name, "postgres", bench.size(10_000, 1_000))
