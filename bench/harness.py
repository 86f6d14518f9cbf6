"""The registry of benchmarks, and what each is given. Every module in suite/ is loaded."""

import json
import os
import random
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from artifacts import ROOT, Artifacts, Skipped
from figures import Figure
from measure import Work, require, spawn
from samples import line
from workload import export, run_calls

CONTRACT = ROOT / "bench/refund-desk.yaml"
EXAMPLES = ROOT / "examples"
SMALL_TRACE = EXAMPLES / "refund-desk/traces/double-refund.json"

Figures = Iterator[Figure]
Size = TypeVar("Size")


@dataclass(frozen=True)
class Bench:
    artifacts: Artifacts
    folder: Path
    """Empty at first, and removed when the benchmark ends."""
    is_quick: bool

    def size(self, full: Size, quick: Size) -> Size:
        return quick if self.is_quick else full

    @property
    def upheld(self) -> Path:
        return self.artifacts.path("upheld")

    def command(self, *args: str | Path, exits: Sequence[int] = (0,), threads: int = 0) -> Work:
        """A command of the program, as something to measure. By default it has a thread for each core."""
        return lambda: spawn([self.upheld, *args], exits, env={"RAYON_NUM_THREADS": str(threads)})

    def example(self, name: str, *args: object) -> Any:
        """What a Rust example prints."""
        return json.loads(spawn([self.artifacts.path(f"examples/{name}"), *map(str, args)]).stdout)

    def write(self, name: str, parts: str | Iterable[bytes]) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            file.writelines([parts.encode()] if isinstance(parts, str) else parts)
        return path

    def workload(self, runs: int) -> Path:
        """What `workload.py RUNS` prints. It is kept for the next benchmark."""
        path, chance = self.artifacts.scratch / f"workload-{runs}.jsonl", random.Random(1)
        if not path.exists():
            self.write("workload", (line(export(run_calls(number), chance)) for number in range(runs))).rename(path)
        return path


Benchmark = Callable[[Bench], Figures]
BENCHMARKS: dict[str, Benchmark] = {}


def benchmark(function: Benchmark) -> Benchmark:
    """Registers a function under its name. The first line of its docstring is shown by `--help`."""
    BENCHMARKS[function.__name__.replace("_", "-")] = function
    return function


def megabytes(path: Path) -> float:
    return sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path])) / 1e6


def statuses(jsonl: str) -> list[str]:
    return [json.loads(run)["status"] for run in jsonl.splitlines()]


def needs_linux() -> None:
    if sys.platform != "linux":
        raise Skipped("it needs Linux")


def postgres_url() -> str:
    if not (url := os.environ.get("UPHELD_TEST_POSTGRES")):
        raise Skipped("PostgreSQL: set UPHELD_TEST_POSTGRES")
    return url


def psql(url: str, script: str) -> str:
    # With `check`, a failure would print the URL and its password.
    done = subprocess.run(["psql", "-XqAt", "-v", "ON_ERROR_STOP=1", url], input=script, text=True, capture_output=True)
    require(done.returncode == 0, f"psql failed: {done.stderr}")
    return done.stdout.strip()
