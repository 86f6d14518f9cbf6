import json
import shutil
from pathlib import Path

from artifacts import ROOT
from figures import Figure
from harness import CONTRACT, Bench, Figures, benchmark, megabytes
from measure import Cost, Work, best, spawn, typical
from samples import as_data
from workload import clean_calls, run_calls

LOAD = "const start = performance.now(); {}; const ms = performance.now() - start; console.log(`[0, ${{ms / 1e3}}]`)"


def script(*args: str | Path) -> Work:
    """The script reads its own clocks, so that starting Node is left out."""
    return lambda: Cost(*json.loads(spawn(["node", *args]).stdout))


@benchmark
def node(bench: Bench) -> Figures:
    """The npm package: its import, runs in memory, a file, and the guard."""
    project = bench.artifacts.node_project
    for name, suffix, load in [("import", "mjs", 'await import("upheld")'), ("require", "cjs", 'require("upheld")')]:
        (loader := project / f"load.{suffix}").write_text(LOAD.format(load), "utf-8")
        yield Figure(name, typical(script(loader), rounds=9)[0].wall_s * 1e3, "ms", at_most=20)

    jobs = shutil.copy(ROOT / "bench/node.mjs", project)
    runs = [as_data(run_calls(number)) for number in range(bench.size(2000, 600))]
    live, path = as_data(clean_calls(10_000)), bench.workload(600)
    held, read, guarded = best(
        script(jobs, "memory", CONTRACT, bench.write("runs.json", json.dumps(runs)), str(len(runs[::10]))),
        script(jobs, "file", CONTRACT, path, "60"),
        script(jobs, "guard", CONTRACT, bench.write("calls.json", json.dumps(live))),
    )
    calls = sum(map(len, runs))
    yield Figure("runs in memory", calls / held.wall_s, "calls a second", at_least=500_000)
    yield Figure("runs in memory", calls / held.cpu_s, "calls a CPU s")
    yield Figure("a file of OTLP/JSON", megabytes(path) / read.cpu_s, "MB a CPU s")
    yield Figure("the guard in memory", guarded.cpu_s * 1e6 / len(live), "µs a call")
