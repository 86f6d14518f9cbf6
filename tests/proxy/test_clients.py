"""The official clients, through the proxy, against a server on the official SDK."""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from mcp_types import ElicitResult

HERE = Path(__file__).resolve().parent
TARGET = HERE.parent.parent / "target"
UPHELD = os.environ.get("UPHELD", str(TARGET / "debug/upheld"))
SERVER = [sys.executable, str(HERE / "server.py")]


def python_client(target, mode, calls):
    async def answer(_context, params):
        if "unwanted" in params.message:
            return ElicitResult(action="decline")
        return ElicitResult(
            action="accept", content={"text": "broken"} if params.message == "Why?" else {"approve": True}
        )

    async def work():
        server = target if isinstance(target, str) else StdioServerParameters(command=target[0], args=target[1:])
        async with Client(server, mode=mode, elicitation_callback=answer, read_timeout_seconds=60) as client:
            tools = [tool.name for tool in (await client.list_tools()).tools]
            results = [await client.call_tool(*call) for call in calls]
        return tools, [(bool(result.is_error), result.content[0].text) for result in results]

    return asyncio.run(work())


def typescript_client(target, mode, calls):
    # Node looks for packages beside the script.
    script = shutil.copy(HERE / "client.mjs", TARGET / "proxy-node")
    job = json.dumps({"target": target, "mode": mode, "calls": calls})
    return json.loads(subprocess.check_output(["node", script, job], timeout=90))


@pytest.fixture(scope="module")
def http_server(tmp_path_factory):
    refunds = tmp_path_factory.mktemp("server") / "refunds"
    with socket.create_server(("127.0.0.1", 0)) as spare:
        address = spare.getsockname()
    with subprocess.Popen([*SERVER, refunds, str(address[1])]) as server:
        while server.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(address) == 0:
                    break
            time.sleep(0.05)
        yield f"http://127.0.0.1:{address[1]}/mcp", refunds
        server.kill()


@contextmanager
def proxy(ledger, url, refunds):
    command = [UPHELD, "proxy", "-c", str(HERE / "upheld.yaml"), "--ledger", ledger]
    if url is None:
        yield [*command, "--", *SERVER, str(refunds)]
        return
    with subprocess.Popen([*command, "--url", url, "--listen", "127.0.0.1:0"], stderr=subprocess.PIPE) as process:
        try:
            yield process.stderr.readline().decode().split()[-1]
        finally:
            process.kill()


def refund(order, cents):
    return "issue_refund", {"order_id": order, "amount_cents": cents}


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
@pytest.mark.parametrize("transport", ["stdio", "http"])
@pytest.mark.parametrize("client", [python_client, typescript_client])
def test_the_contract_holds_through_questions_and_a_restart(client, transport, mode, tmp_path, request):
    url, refunds = request.getfixturevalue("http_server") if transport == "http" else (None, tmp_path / "refunds")
    refunds.write_text("")
    ledger = str(tmp_path / "ledger.db")
    before = [
        *((("lookup_order", {"order_id": order}), False, "5000") for order in ["slow", "large", "unwanted"]),
        (refund("slow", 500), True, "issue_refund"),
        (refund("slow", 500), True, "one-refund-per-order"),
        (refund("large", 6000), True, "within-order-amount"),
        (refund("unwanted", 2000), True, "refused it"),
    ]
    after = [
        (refund("slow", 500), True, "one-refund-per-order"),
        (refund("large", 2000), False, "refunded"),
        (refund("large", 1), True, "one-refund-per-order"),
    ]
    for steps in [before, after]:
        with proxy(ledger, url, refunds) as target:
            tools, results = client(target, mode, [call for call, _, _ in steps])
        assert sorted(tools) == ["issue_refund", "lookup_order"]
        for (call, fails, says), (failed, said) in zip(steps, results, strict=True):
            assert failed == fails and says in said, (call, said)
    assert refunds.read_text().splitlines() == ["slow 500 broken", "large 2000 broken"]
