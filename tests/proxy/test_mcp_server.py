"""The official Python client against `upheld mcp`."""

import asyncio

import pytest
from mcp import Client, StdioServerParameters
from test_clients import TARGET, UPHELD

ONCE = 'tool_cardinality("issue_refund", per="order_id", at_most=1)'
CLEAN, INCIDENT = "refund-desk/traces/clean.json", "refund-desk/traces/double-refund.json"
CALLS = {
    "run_contract": {"statements": ["nonsense(", ONCE], "trace_path": INCIDENT},
    "draft_contract": {"trace_path": CLEAN, "expect_fail_path": INCIDENT, "statements": [ONCE, "tokens_under(90000)"]},
    "show_trace": {"trace_path": INCIDENT, "limit": 1},
    "list_rules": {"name": "count"},
    "validate_aoc": {"path": "aoc/refunds.aoc.yaml"},
}


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
def test_every_tool(mode):
    async def work():
        server = StdioServerParameters(command=UPHELD, args=["mcp", "--root", str(TARGET.parent / "examples")])
        async with Client(server, mode=mode, read_timeout_seconds=60) as client:
            tools = (await client.list_tools()).tools
            answers = [(await client.call_tool(*call)).structured_content for call in CALLS.items()]
            return tools, answers, await client.call_tool("show_trace", {"trace_path": "../README.md"})

    tools, (judged, drafted, shown, listed, validated), outside = asyncio.run(work())
    assert [tool.name for tool in tools] == list(CALLS)
    for tool in tools:
        assert tool.annotations.read_only_hint
        assert set(CALLS[tool.name]) <= set(tool.input_schema["properties"])
    assert judged["rows"][0]["position"]["line"] == 1
    assert judged["rows"][1]["explanation"] == "issue_refund called 2× for order_id=A-7731 (max 1)"
    assert drafted["rows"][0]["catches_incident"]
    assert drafted["rows"][0]["id"] in drafted["yaml"]
    own = [(row["support"], row["catches_incident"]) for row in drafted["rows"][-2:]]
    assert own == [("held in 1 of 1 run", True), ("held in 1 of 1 run", False)]
    assert ([call["tool"] for call in shown["calls"]], shown["next_offset"]) == (["lookup_order"], 1)
    assert listed["rules"][0]["example"]["python"].startswith(".world(w).count(")
    assert validated["valid"]
    assert outside.is_error
