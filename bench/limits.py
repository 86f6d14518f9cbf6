#!/usr/bin/env python3
"""Give upheld input past each of its limits, under a memory cap, and print a Markdown table.

A case is met if the program names the limit within a second of CPU time. The exit code is 1 if any is missed.
"""

import argparse
import contextlib
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from threading import Thread
from typing import IO, NamedTuple

from excesses import CASES, Case, Chunks

CAP_BYTES = 10**9
TARGET_S = 1.0
PATIENCE_S = 30


class Outcome(NamedTuple):
    cpu_s: float
    peak_mb: int
    code: int
    said: str


def feed(pipe: IO[bytes], chunks: Chunks, has_heard: list[bool]) -> None:
    """A stream may be endless, and a server outlives its refusal, so the stream ends when that has come."""
    with contextlib.suppress(BrokenPipeError), pipe:
        for chunk in chunks:
            pipe.write(chunk)
            pipe.flush()
            if has_heard:
                return
        while not has_heard:
            time.sleep(0.01)


def run(upheld: str, case: Case, folder: Path, threads: int | None) -> Outcome:
    for name, content in case.files.items():
        with (folder / name).open("wb") as file:
            file.writelines(content())

    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_AS, (CAP_BYTES, CAP_BYTES))
        resource.setrlimit(resource.RLIMIT_CPU, (PATIENCE_S, PATIENCE_S))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    environment = {**os.environ, **({"RAYON_NUM_THREADS": str(threads)} if threads else {})}
    log = folder / "said"
    with log.open("wb") as sink:
        stdin = subprocess.PIPE if case.stdin else subprocess.DEVNULL
        child = subprocess.Popen(
            [upheld, *case.args], stdin=stdin, stdout=sink, stderr=sink, cwd=folder, env=environment, preexec_fn=cap
        )
    has_heard: list[bool] = []
    if case.stdin:
        Thread(target=feed, args=(child.stdin, case.stdin(), has_heard), daemon=True).start()
    deadline = time.monotonic() + PATIENCE_S
    while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
        if case.names in log.read_text("utf-8", "replace") or time.monotonic() > deadline:
            has_heard.append(True)
        time.sleep(0.01)
    has_heard.append(True)
    _, status, usage = ended
    child.returncode = os.waitstatus_to_exitcode(status)
    peak_mb = round(usage.ru_maxrss * 1024 / 1e6)
    return Outcome(usage.ru_utime + usage.ru_stime, peak_mb, child.returncode, log.read_text("utf-8", "replace"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("upheld", type=Path, help="a release build of the program, for Linux")
    parser.add_argument("only", nargs="*", help="run the cases whose limit or input holds one of these words")
    parser.add_argument("--threads", type=int, help="act as on a machine with this many cores")
    args = parser.parse_args()
    cases = [case for case in CASES if any(word in f"{case.limit} {case.input}" for word in args.only or [""])]
    missed = 0
    print("| Limit | Input | CPU seconds | Peak MB | Named | Met |\n|---|---|---|---|---|---|")
    for case in cases:
        with tempfile.TemporaryDirectory() as folder:
            cpu_s, peak_mb, code, said = run(str(args.upheld.resolve()), case, Path(folder), args.threads)
        is_named = case.names in said and code >= 0
        is_met = is_named and cpu_s <= TARGET_S
        missed += not is_met
        named, met = ("yes" if flag else "NO" for flag in (is_named, is_met))
        print(f"| `{case.limit}` | {case.input} | {cpu_s:.2f} | {peak_mb} | {named} | {met} |", flush=True)
        if not is_named:
            print(f"exit code {code}: {said[:300]!r}", file=sys.stderr)
    print(f"\n{len(cases) - missed} of {len(cases)} cases met")
    sys.exit(missed > 0)


if __name__ == "__main__":
    main()
