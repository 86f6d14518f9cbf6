#!/usr/bin/env python3
"""Give upheld input past each of its limits, under a memory cap, and print a Markdown table.

A case is met if the program names the limit within a second of CPU time. The exit code is 1 if any is missed.
"""

import argparse
import contextlib
import itertools
import os
import re
import resource
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from threading import Event, Thread
from typing import IO, NamedTuple

from excesses import CASES, UPSTREAM, Case, Chunks

CAP_BYTES = 10**9
TARGET_S = 1.0
PATIENCE_S = 30


class Outcome(NamedTuple):
    cpu_s: float
    peak_mb: int
    code: int
    said: str


def feed(pipe: IO[bytes], chunks: Chunks, is_over: Event) -> None:
    """A stream may be endless, and a server outlives its refusal, so the stream ends when that has come."""
    with contextlib.suppress(OSError), pipe:
        for chunk in itertools.takewhile(lambda _: not is_over.is_set(), chunks):
            pipe.write(chunk)
            pipe.flush()
        is_over.wait()


def post(port: int, request: Chunks, log: Path, is_over: Event) -> None:
    with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)) as line, log.open("ab", 0) as sink:
        Thread(target=feed, args=(line.makefile("wb"), request, is_over), daemon=True).start()
        while answer := line.recv(4096):
            sink.write(answer)


def cap() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (CAP_BYTES, CAP_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (PATIENCE_S, PATIENCE_S))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def run(command: list[str], case: Case, folder: Path, environment: dict[str, str]) -> Outcome:
    for name, content in case.files.items():
        with (folder / name).open("wb") as file:
            file.writelines(content())
    log, is_over, request = folder / "said", Event(), case.request
    with log.open("ab") as sink:
        child = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=sink, stderr=sink, cwd=folder, env=environment, preexec_fn=cap
        )
    Thread(target=feed, args=(child.stdin, case.stdin(), is_over), daemon=True).start()
    deadline = time.monotonic() + PATIENCE_S
    while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
        said = log.read_text("utf-8", "replace")
        if request and (address := re.search(r"listening on http://127.0.0.1:(\d+)\D", said)):
            Thread(target=post, args=(int(address[1]), request(), log, is_over), daemon=True).start()
            request = None
        if not is_over.is_set() and (case.names in said or time.monotonic() > deadline):
            is_over.set()
            if case.request:
                os.kill(child.pid, signal.SIGTERM)
        time.sleep(0.01)
    is_over.set()
    _, status, usage = ended
    child.returncode = os.waitstatus_to_exitcode(status)
    peak_mb = round(usage.ru_maxrss * 1024 / 1e6)
    return Outcome(usage.ru_utime + usage.ru_stime, peak_mb, child.returncode, log.read_text("utf-8", "replace"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("upheld", type=Path, help="a release build of the program, for Linux")
    parser.add_argument("only", nargs="*", help="run the cases whose limit or input holds one of these words")
    parser.add_argument("--threads", type=int, help="act as on a machine with this many cores")
    args = parser.parse_intermixed_args()
    cases = [case for case in CASES if any(word in f"{case.limit} {case.input}" for word in args.only or [""])]
    environment = {**os.environ, **({"RAYON_NUM_THREADS": str(args.threads)} if args.threads else {})}
    # The proxy must be given a server, though nothing gets that far.
    upstream = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{upstream.getsockname()[1]}/"
    missed = 0
    print("| Limit | Input | CPU seconds | Peak MB | Named | Met |\n|---|---|---|---|---|---|")
    for case in cases:
        command = [str(args.upheld.resolve()), *(url if word == UPSTREAM else word for word in case.args)]
        with tempfile.TemporaryDirectory() as folder:
            cpu_s, peak_mb, code, said = run(command, case, Path(folder), environment)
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
