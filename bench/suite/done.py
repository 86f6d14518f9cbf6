import random

from figures import Figure
from harness import EXAMPLES, Bench, Figures, benchmark
from measure import best, require, spawn, typical

UNCHANGED = "upheld: 1\ndone: {objective: Touch nothing., conditions: [{id: same, unchanged: ['tree/**']}]}\n"


@benchmark
def unchanged(bench: Bench) -> Figures:
    """`done` on a tree of many cached files, beside sha256sum."""
    files, chance = bench.size(50_000, 5_000), random.Random(1)
    for number in range(files):
        # Like source files, most are small and a few are not.
        content = chance.randbytes(int(chance.lognormvariate(8, 1.2)))
        bench.write(f"tree/{number // 1000}/{number // 25}/{number}.txt", [content])
    contract = bench.write("upheld.yaml", UNCHANGED)
    check = ("done", "check", "-c", str(contract))
    begun, checked, alone, peer = best(
        bench.command("done", "begin", "--restart", "-c", contract),
        bench.command(*check),
        bench.command(*check, threads=1),
        lambda: spawn(["find", bench.folder / "tree", "-type", "f", "-exec", "sha256sum", "{}", "+"]),
    )
    bench.write("tree/0/0/0.txt", "changed")
    require("changed: tree/0/0/0.txt" in bench.command(*check, exits=[1])().stdout, "the changed file was not named")
    theirs = ("sha256sum", peer.wall_s)
    yield Figure(f"done begin, {files:,} files", begun.wall_s, "s", theirs)
    yield Figure(f"done check, {files:,} files", checked.wall_s, "s", theirs, at_most=peer.wall_s / 2)
    yield Figure("done check, on one thread", alone.wall_s, "s", theirs)
    yield Figure("peak memory", checked.peak_mb, "MB")


@benchmark
def evaluate(bench: Bench) -> Figures:
    """The completion evaluator, with parsing and hashing, on valid records and on the most invalid."""
    inputs = (EXAMPLES / f"completion/{name}.json" for name in ("specification", "observation"))
    [small] = typical(bench.command("done", "evaluate", *inputs))
    yield Figure("done evaluate, start to exit", small.wall_s * 1e3, "ms")
    for row in bench.example("evaluate"):
        sizes = f"peak {row['peak_bytes'] / 1e3:,.0f} kB, report {row['report_bytes']:,} B"
        what = f"Rust, {row['predicates']:,} {row['record']}: {sizes}"
        yield Figure(what, row["seconds"] * 1e3, "ms", at_most=2 if row["predicates"] == 1000 else None)
