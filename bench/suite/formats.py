"""Inputs of other shapes than the scan's."""

import gzip
from collections.abc import Callable, Iterator
from functools import partial

import zstandard
from figures import Figure
from harness import CONTRACT, Bench, Figures, benchmark, megabytes, statuses
from measure import best, require, typical
from samples import WRITERS, as_data, line
from workload import clean_calls

CHECK = ("check", "-c", str(CONTRACT), "--group-by", "trace", "--format", "jsonl")
COMPRESSORS: dict[str, Callable[[bytes], bytes]] = {"gzip": gzip.compress, "zstd": zstandard.compress}
YARDSTICK = "otlp-json"
WALK = 'tool_call_satisfies("issue_refund", "refunds.all(r, r.amount_cents > 0)")'


def samples(size: int) -> Iterator[tuple[str, bytes, bytes, float]]:
    """Each format's name, one run, many runs, and the megabytes that those expand to."""
    for name, write in WRITERS.items():
        one = write(0)
        many = b"".join(write(n) for n in range(size // len(one)))
        yield name, one, many, len(many) / 1e6
        if name == YARDSTICK:
            yield from ((kind, pack(one), pack(many), len(many) / 1e6) for kind, pack in COMPRESSORS.items())


@benchmark
def formats(bench: Bench) -> Figures:
    """Each container, transcript and framework recording: one run, and many."""
    check, yardstick = partial(bench.command, *CHECK, exits=[1, 3]), bench.folder / YARDSTICK
    for name, one, many, size in samples(bench.size(24, 8) * 10**6):
        [small] = typical(check(bench.write("one", [one])), rounds=bench.size(21, 5))
        large, usual = best(check(bench.write(name, [many])), check(yardstick))
        theirs, what = megabytes(yardstick) / usual.cpu_s, f"{name} (one run: {small.cpu_s * 1e3:.1f} CPU ms)"
        yield Figure(what, size / large.cpu_s, "MB a CPU s", ("OTLP/JSON", theirs), at_least=theirs / 3)


@benchmark
def files(bench: Bench) -> Figures:
    """A folder with one run to a file, beside the same runs in one file."""
    count = bench.size(5000, 1000)
    runs = [WRITERS["openai-chat"](number) for number in range(count)]
    for number, run in enumerate(runs):
        bench.write(f"runs/{number}.json", [run])
    paths = bench.folder / "runs", bench.write("runs.jsonl", runs)
    apart, together = best(*(bench.command(*CHECK, path, exits=[1]) for path in paths))
    require(sorted(statuses(apart.stdout)) == sorted(statuses(together.stdout)), "the verdicts differ")
    yield Figure(f"{count:,} files", apart.cpu_s * 1e6 / count, "µs a run", ("one file", together.cpu_s * 1e6 / count))


@benchmark
def long_run(bench: Bench) -> Figures:
    """One run of many calls, and one ten times as long."""
    for what, rules, calls in [
        ("nine rules", [], bench.size(14_000, 5_000)),
        ("and a condition on all records", ["-r", WALK], bench.size(2_000, 1_000)),
    ]:
        costs = []
        for length in (calls, 10 * calls):
            run = as_data(clean_calls(length // 3 * 3, cents=1))
            [cost] = best(bench.command(*CHECK, *rules, bench.write("run.json", [line({"calls": run})])))
            costs.append(cost.cpu_s * 1e6 / length)
        short = (f"{calls:,} calls", costs[0])
        yield Figure(f"{what}, {10 * calls:,} calls", costs[1], "µs a call", short, at_most=2 * costs[0])
