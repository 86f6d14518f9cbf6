"""In real frameworks, a guarded tool keeps its schema and a denial reaches the model, which is scripted."""

from __future__ import annotations

import json
from typing import Annotated

import agents
import pydantic_ai
import pytest
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import InjectedToolCallId, tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState, ToolNode, ToolRuntime, tools_condition
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseOutputText
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from upheld import Contract

ARGS = {"order_id": "A-7731", "cents": 4200}
CONTRACT = """
upheld: 1
rules:
  - id: one-refund
    why: A refund that timed out may still have gone through.
    check: tool_cardinality("issue_refund", per="order_id", at_most=1)
"""


class Desk:
    """The model asks for one refund twice. The money moves, but the answer is lost."""

    def __init__(self):
        self.guard, self.paid, self.heard = Contract.parse(CONTRACT).guard(run="INC-1042"), [], []

    def refund(self, order_id, error):
        self.paid.append(order_id)
        raise error("the gateway timed out")

    def retries(self, last_heard):
        self.heard.append(last_heard)
        return len(self.heard) < 3

    def verify(self):
        assert self.paid == ["A-7731"]
        assert "`one-refund`" in self.heard[2] and "may still have gone through" in self.heard[2]
        assert self.guard.finish().passed


@pytest.fixture
def desk(monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("LANGCHAIN_TRACING_V2", "false")
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    return Desk()


def test_pydantic_ai(desk):
    def issue_refund(ctx: pydantic_ai.RunContext[object], order_id: str, cents: int = 1) -> dict:
        """Refunds an order.

        Args:
            order_id: The order.
        """
        desk.refund(order_id, pydantic_ai.ModelRetry)

    def model(messages, info):
        retries = desk.retries(messages[-1].parts[-1].content)
        return ModelResponse([ToolCallPart("issue_refund", ARGS) if retries else TextPart("Sorry.")])

    guarded = pydantic_ai.Tool(desk.guard.tool(issue_refund))
    assert guarded.tool_def == pydantic_ai.Tool(issue_refund).tool_def
    agent = pydantic_ai.Agent(FunctionModel(model), tools=[guarded])
    assert agent.run_sync("Refund it.", deps=object()).output == "Sorry."
    desk.verify()


def test_langgraph(desk):
    class State(MessagesState):
        client: object

    def issue_refund(
        order_id: str,
        state: Annotated[dict, InjectedState],
        client: Annotated[object, InjectedState("client")],
        call_id: Annotated[str, InjectedToolCallId],
        config: RunnableConfig,
        runtime: ToolRuntime,
        cents: int = 1,
    ) -> dict:
        """Refunds an order."""
        desk.refund(order_id, TimeoutError)

    def model(state):
        call = {"name": "issue_refund", "args": ARGS, "id": f"c{len(desk.heard)}"}
        retries = desk.retries(state["messages"][-1].content)
        return {"messages": [AIMessage("", tool_calls=[call]) if retries else AIMessage("Sorry.")]}

    guarded = tool(desk.guard.tool(issue_refund))
    assert guarded.tool_call_schema.model_json_schema() == tool(issue_refund).tool_call_schema.model_json_schema()
    graph = StateGraph(State).add_node("model", model).add_node("tools", ToolNode([guarded], handle_tool_errors=True))
    graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    assert graph.compile().invoke({"messages": ["Refund it."], "client": object()})["messages"][-1].content == "Sorry."
    desk.verify()


@pytest.mark.asyncio
async def test_openai_agents(desk):
    agents.set_trace_processors([])
    agents.set_tracing_disabled(True)

    async def issue_refund(ctx: agents.RunContextWrapper[object], order_id: str, cents: int = 1) -> dict:
        """Refunds an order.

        Args:
            order_id: The order.
        """
        desk.refund(order_id, TimeoutError)

    class Scripted(agents.Model):
        stream_response = None

        async def get_response(self, system_instructions, input, *others, **options):
            id = f"c{len(desk.heard)}"
            if desk.retries(input[-1].get("output")):
                item = ResponseFunctionToolCall(
                    type="function_call", call_id=id, name="issue_refund", arguments=json.dumps(ARGS)
                )
            else:
                text = ResponseOutputText(type="output_text", text="Sorry.", annotations=[])
                item = ResponseOutputMessage(
                    type="message", id=id, role="assistant", status="completed", content=[text]
                )
            return agents.ModelResponse(output=[item], usage=agents.Usage(), response_id=None)

    guarded, bare = agents.function_tool(desk.guard.tool(issue_refund)), agents.function_tool(issue_refund)
    for member in ("name", "description", "params_json_schema"):
        assert getattr(guarded, member) == getattr(bare, member)
    agent = agents.Agent(name="desk", model=Scripted(), tools=[guarded])
    assert (await agents.Runner.run(agent, "Refund it.", context=object())).final_output == "Sorry."
    desk.verify()
