import json

from artifacts import ROOT
from figures import Figure
from harness import Bench, Figures, benchmark, megabytes
from measure import Command, spawn


@benchmark
def spark(bench: Bench) -> Figures:
    """Runs whose spans are shuffled across partitions, on two executors. The verdicts must be those of `check`."""
    runs, env = bench.size(100_000, 2_000), {"PYTHONPATH": str(bench.artifacts.site)}
    command: Command = [bench.artifacts.spark_python, ROOT / "bench/lake.py", str(runs), bench.folder]
    job = json.loads(spawn(command, env=env).stdout.splitlines()[-1])
    size = megabytes(bench.folder / "traces")
    yield Figure(f"{runs:,} runs, with {job['results']:,} results as in check", runs / job["wall_s"], "runs a second")
    yield Figure(f"their {job['spans']:,} spans, {size:,.0f} MB", job["spans"] / job["wall_s"], "spans a second")
