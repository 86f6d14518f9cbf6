"""The lines that `upheld mcp` gives run as pasted, with the same verdict."""

import json
import shutil
import subprocess

import pytest
from support import ROOT
from upheld import expect, inspect, related

CASES = json.loads((ROOT / "bindings/lines.json").read_text(encoding="utf-8"))
EXAMPLES = ROOT / "examples"


def ask(root, tool, arguments):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": tool, "arguments": arguments}},
    ]
    command = [ROOT / "target/debug/upheld", "mcp", "--root", root]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as server:
        server.stdin.writelines(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages)
        server.stdin.flush()
        server.stdout.readline()
        return json.loads(server.stdout.readline())["result"]["structuredContent"]


def pasted(root, tool, arguments):
    answer = ask(root, tool, arguments)
    run, world = (root / arguments[key] if key in arguments else None for key in ("trace_path", "world_path"))
    options = answer.get("options", {}).get("python", "")
    contract = f".contract({str(root / arguments['contract_path'])!r})" if "contract_path" in arguments else ""
    assert answer["rows"]
    for row in answer["rows"]:
        names = {"expect": expect, "related": related, "run": run, "w": world}
        report = inspect(eval(f"expect(run, {options}){contract}{row['python']}", names))
        results = [each.assertion_results[-1] for each in report.runs]
        counts = {status: sum(result.status == status for result in results) for status in row["counts"]}
        assert (results[0].rule, counts) == (row["statement"], row["counts"])
        assert row["explanation"] in [result.explanation for result in results]
    return answer["rows"]


def test_every_example_of_the_catalogue(tmp_path):
    shutil.copytree(EXAMPLES / "refund-desk", tmp_path, dirs_exist_ok=True)
    (tmp_path / "tools.yaml").write_text(CASES["contract"], encoding="utf-8")
    statements = [rule["example"]["statement"] for rule in ask(EXAMPLES, "list_rules", {})["rules"]]
    paths = {"trace_path": "traces", "world_path": "world.yaml", "contract_path": "tools.yaml"}
    assert len(pasted(tmp_path, "run_contract", {"statements": statements, **paths})) == 1 + len(statements)


def test_awkward_names_and_values(tmp_path):
    (tmp_path / "world.json").write_text(CASES["world"], encoding="utf-8")
    rows = pasted(tmp_path, "run_contract", {"statements": CASES["awkward"], "world_path": "world.json"})
    assert [row["statement"] for row in rows if row["status"] != "pass"] == []


@pytest.mark.parametrize("arguments", CASES["drafts"], ids=lambda arguments: arguments["trace_path"])
def test_every_drafted_statement(arguments):
    assert all(row["support"] for row in pasted(EXAMPLES, "draft_contract", arguments))
