"""The program on the refund-desk workload."""

import re

from figures import Figure
from harness import CONTRACT, SMALL_TRACE, Bench, Figures, benchmark, megabytes, statuses
from measure import best, require, typical
from peers import duckdb_scan

CHECK = ("check", "-c", str(CONTRACT))
JSONL = (*CHECK, "--format", "jsonl")
RUNS = (5700, 600)


@benchmark
def start(bench: Bench) -> Figures:
    """One small trace, from start to exit."""
    commands = bench.command(*CHECK, SMALL_TRACE, exits=[1]), bench.command("show", SMALL_TRACE)
    checked, shown, linted = typical(*commands, bench.command("lint", CONTRACT), rounds=bench.size(101, 21))
    yield Figure("check", checked.wall_s * 1e3, "ms", at_most=5)
    yield Figure("show", shown.wall_s * 1e3, "ms")
    yield Figure("lint", linted.wall_s * 1e3, "ms")


@benchmark
def scan(bench: Bench) -> Figures:
    """OTLP/JSON under nine rules, beside DuckDB under three, and on one thread and two."""
    runs = bench.workload(bench.size(*RUNS))
    size, commands = megabytes(runs), (bench.command(*JSONL, runs, exits=[1], threads=n) for n in (1, 2))
    peer, one, two = best(lambda: duckdb_scan(runs), *commands, rounds=5)
    require(statuses(two.stdout).count("hard_fail") == int(peer.stdout), "upheld and DuckDB flagged different runs")
    theirs = size / peer.cpu_s
    yield Figure(f"{size:.0f} MB, two threads", size / two.cpu_s, "MB a CPU s", ("DuckDB", theirs), at_least=3 * theirs)
    yield Figure("one thread", size / one.cpu_s, "MB a CPU s", ("DuckDB", theirs))
    yield Figure("speed of two threads", one.wall_s / two.wall_s, "× one", at_least=1.8)
    yield Figure("peak memory", two.peak_mb, "MB", ("DuckDB", peer.peak_mb), at_most=120)


@benchmark
def tenfold(bench: Bench) -> Figures:
    """The scan at ten times its input."""
    runs = bench.workload(bench.size(*RUNS))
    text = runs.read_bytes()
    copies = bench.write("tenfold", (re.sub(rb'"traceId":".', b'"traceId":"%d' % n, text) for n in range(10)))
    small, large = best(*(bench.command(*JSONL, path, exits=[1]) for path in (runs, copies)))
    require(statuses(large.stdout).count("hard_fail") == 10 * statuses(small.stdout).count("hard_fail"), "runs differ")
    yield Figure(f"CPU time a byte, {megabytes(copies):,.0f} MB", large.cpu_s / small.cpu_s / 10, "× scan", at_most=1.1)
    yield Figure("peak memory", large.peak_mb, "MB", at_most=500)


@benchmark
def reports(bench: Bench) -> Figures:
    """The CPU time of each report format, a baseline and `show`, over that of a report in text."""
    runs = bench.workload(bench.size(*RUNS))
    baseline = bench.write("baseline.jsonl", bench.command(*JSONL, runs, exits=[1])().stdout)
    formats = ["text", "json", "jsonl", "junit", "sarif", "github", "html"]
    text, *others, based, shown = best(
        *(bench.command(*CHECK, "--format", name, runs, exits=[1]) for name in formats),
        bench.command(*CHECK, "--baseline", baseline, runs),
        bench.command("show", runs),
    )
    for name, cost in zip(formats[1:], others, strict=True):
        yield Figure(name, cost.cpu_s / text.cpu_s, "× text", at_most=1.25)
    yield Figure("--baseline", based.cpu_s / text.cpu_s, "× text")
    yield Figure("show", shown.cpu_s / text.cpu_s, "× text")


@benchmark
def draft(bench: Bench) -> Figures:
    """Drafting a contract from many runs, beside checking them."""
    count = bench.size(10_000, RUNS[1])
    runs = bench.workload(count)
    checked, drafted = best(bench.command(*CHECK, runs, exits=[1]), bench.command("draft", runs))
    require('tool_cardinality("issue_refund", per="order_id", at_most=1)' in drafted.stdout, "the draft lacks a rule")
    yield Figure(f"CPU time, {count:,} runs", drafted.cpu_s / checked.cpu_s, "× check", at_most=5)
    yield Figure("peak memory", drafted.peak_mb, "MB")
