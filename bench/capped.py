"""Runs a case of excesses.py under a memory cap. The launcher imports this, so it must stay small."""

import contextlib
import itertools
import os
import re
import resource
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from threading import Event, Thread
from typing import IO

from excesses import CASES, UPSTREAM, Case, Chunks
from measure import Cost, reap

CAP_BYTES = 10**9
PATIENCE_S = 30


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


def run(command: list[str], case: Case, folder: Path) -> tuple[int, Cost]:
    for name, content in case.files.items():
        with (folder / name).open("wb") as file:
            file.writelines(content())
    log, is_over, request, start = folder / "said", Event(), case.request, time.perf_counter()
    with log.open("ab") as sink:
        child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=sink, stderr=sink, cwd=folder, preexec_fn=cap)
    Thread(target=feed, args=(child.stdin, case.stdin(), is_over), daemon=True).start()
    while not os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        said = log.read_text("utf-8", "replace")
        if request and (address := re.search(r"listening on http://127.0.0.1:(\d+)\D", said)):
            Thread(target=post, args=(int(address[1]), request(), log, is_over), daemon=True).start()
            request = None
        if not is_over.is_set() and (case.names in said or time.perf_counter() > start + PATIENCE_S):
            is_over.set()
            if case.request:
                os.kill(child.pid, signal.SIGTERM)
        time.sleep(0.01)
    is_over.set()
    cost = reap(child, start)
    return child.returncode, cost._replace(stdout=log.read_text("utf-8", "replace"))


def run_case(upheld: Path, position: int) -> tuple[int, Cost]:
    """A case holds functions, so the launcher is told its position."""
    case = CASES[position]
    # The proxy must be given a server, though nothing gets that far.
    with socket.create_server(("127.0.0.1", 0)) as upstream, tempfile.TemporaryDirectory() as folder:
        url = f"http://127.0.0.1:{upstream.getsockname()[1]}/"
        return run([str(upheld), *(url if word == UPSTREAM else word for word in case.args)], case, Path(folder))
