"""Clocks for processes and for functions."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    cpu_s: float
    wall_s: float
    peak_mb: float = 0
    stdout: str = ""


Command = list[str | Path]
Work = Callable[[], Cost]


def require(holds: object, complaint: str) -> None:
    """A figure counts only if the answer was right."""
    if not holds:
        raise RuntimeError(complaint)


@cache
def start_launcher() -> ProcessPoolExecutor:
    """A child's peak memory starts from its parent's, so a process that was forked while small starts them all."""
    launcher = ProcessPoolExecutor(1, get_context("fork"))
    launcher.submit(os.getpid).result()
    return launcher


def reap(child: subprocess.Popen[bytes], start: float) -> Cost:
    """Waits for a process to end."""
    _, status, usage = os.wait4(child.pid, 0)
    wall_s = time.perf_counter() - start
    child.returncode = os.waitstatus_to_exitcode(status)
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(usage.ru_utime + usage.ru_stime, wall_s, peak_bytes / 1e6)


def launch(command: list[str], folder: Path, env: dict[str, str]) -> tuple[int, Cost]:
    with open(folder / "in") as source, open(folder / "out", "w") as sink, open(folder / "err", "w") as errors:
        environment, start = {**os.environ, **env}, time.perf_counter()
        child = subprocess.Popen(command, stdin=source, stdout=sink, stderr=errors, env=environment)
        cost = reap(child, start)
    return child.returncode, cost


def spawn(
    command: Sequence[str | Path], exits: Sequence[int] = (0,), stdin: str = "", env: dict[str, str] | None = None
) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in").write_text(stdin, "utf-8")
        code, cost = start_launcher().submit(launch, list(map(str, command)), Path(folder), env or {}).result()
        require(code in exits, f"{command[0]} exited with {code}: {Path(folder, 'err').read_text('utf-8')[:2000]}")
        return cost._replace(stdout=Path(folder, "out").read_text("utf-8"))


def timed(work: Callable[[], object]) -> Work:
    """A function of this process, as something to measure."""

    def once() -> Cost:
        cpu, wall = time.process_time(), time.perf_counter()
        work()
        return Cost(time.process_time() - cpu, time.perf_counter() - wall)

    return once


def in_turns(works: Sequence[Work], rounds: int, pick: Callable[[Sequence[float]], float]) -> list[Cost]:
    """They take turns, so that a machine's slow spells fall on all alike."""
    turns = [[work() for work in works] for _ in range(rounds)]
    samples = (zip(*costs, strict=True) for costs in zip(*turns, strict=True))
    return [Cost(pick(cpu_s), pick(wall_s), max(peak_mb), stdout[-1]) for cpu_s, wall_s, peak_mb, stdout in samples]


def best(*works: Work, rounds: int = 3) -> list[Cost]:
    """The least times of each, which suit a throughput."""
    return in_turns(works, rounds, min)


def typical(*works: Work, rounds: int = 21) -> list[Cost]:
    """The median times of each, which suit a latency."""
    return in_turns(works, rounds, statistics.median)
