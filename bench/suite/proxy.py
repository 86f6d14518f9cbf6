import itertools
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

from artifacts import ROOT
from figures import Figure
from harness import CONTRACT, Bench, Figures, benchmark
from measure import Command, require, timed, typical
from samples import line
from workload import order

Send = Callable[[bytes], bytes]
SERVER: Command = [sys.executable, ROOT / "bench/mcp_server.py"]
HEADERS = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}


@contextmanager
def over_stdio(command: Command) -> Iterator[Send]:
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def send(request: bytes) -> bytes:
            assert process.stdin and process.stdout
            process.stdin.write(request)
            process.stdin.flush()
            return process.stdout.readline()

        yield send


@contextmanager
def listening(command: Command) -> Iterator[str]:
    """Gives the URL that the command announces."""
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr
            yield next(said for said in process.stderr if "listening on" in said).split()[-1]
        finally:
            process.terminate()


@contextmanager
def over_http(url: str) -> Iterator[Send]:
    parts = urlsplit(url)
    with closing(HTTPConnection(parts.netloc)) as connection:

        def send(request: bytes) -> bytes:
            connection.request("POST", parts.path, request, HEADERS)
            return connection.getresponse().read()

        yield send


def round_trip_ms(send: Send, calls: int) -> float:
    numbers = itertools.count()

    def step() -> None:
        number = next(numbers)
        call = order(f"O-{number // 3}", 1)[number % 3]
        params = {"name": call.tool, "arguments": call.args}
        answer = send(line({"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params}))
        require(b"900" in answer[:300] and b"isError" not in answer[:300], "a call did not reach the server")

    return typical(timed(step), rounds=calls)[0].wall_s * 1e3


@benchmark
def proxy(bench: Bench) -> Figures:
    """What the MCP proxy adds to a round trip, over stdio and HTTP, with small results and large."""
    own: Command = [bench.upheld, "proxy", "-c", CONTRACT]
    for size, padding, calls in [("small", 0, bench.size(3000, 600)), ("1 MB", 10**6, bench.size(90, 30))]:
        stdio: Command = [*SERVER, "stdio", str(padding)]
        with ExitStack() as stack:
            url = stack.enter_context(listening([*SERVER, "http", str(padding)]))
            proxied = stack.enter_context(listening([*own, "--url", url, "--listen", "127.0.0.1:0"]))
            paths = [over_stdio(stdio), over_stdio([*own, "--", *stdio])]
            paths += [over_stdio([*own, "--ledger", bench.folder / f"{padding}.db", "--", *stdio])]
            paths += [over_http(url), over_http(proxied)]
            direct, plain, durable, http, relayed = (round_trip_ms(stack.enter_context(path), calls) for path in paths)
        yield Figure(f"stdio, {size} results", plain - direct, "ms more", at_most=None if padding else 0.1)
        yield Figure(f"stdio with a SQLite ledger, {size} results", durable - direct, "ms more")
        yield Figure(f"HTTP, {size} results", relayed - http, "ms more")
