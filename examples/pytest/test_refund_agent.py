"""A Pydantic AI agent refunds an order twice after a timeout, and a contract catches it.

Run it with `pytest`, given upheld, pydantic-ai-slim and opentelemetry-sdk. The model is scripted and no exporter is
set up, so nothing leaves the process.
"""

import pytest
from pydantic_ai import Agent, ModelRetry, models
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from upheld import ViolationError, capture, evaluate, expect

models.ALLOW_MODEL_REQUESTS = False
Agent.instrument_all()


def refund_agent(ledger, *, gateway_times_out):
    def model(messages, info):
        if messages[-1].parts[-1].content == "refunded":
            return ModelResponse([TextPart("Your refund is on its way.")])
        return ModelResponse([ToolCallPart("issue_refund", {"order_id": "A-7731", "cents": 4200})])

    agent = Agent(FunctionModel(model))

    @agent.tool_plain
    def issue_refund(order_id: str, cents: int) -> str:
        ledger.append((order_id, cents))
        # The money has moved, but the answer is lost.
        if gateway_times_out and len(ledger) == 1:
            raise ModelRetry("the payment gateway timed out")
        return "refunded"

    return agent


def test_an_order_is_refunded_once():
    with capture() as run:
        refund_agent([], gateway_times_out=False).run_sync("Refund order A-7731.")

    evaluate(expect(run).tool_cardinality("issue_refund", per="order_id", at_least=1, at_most=1))


def test_a_retry_after_a_timeout_is_caught():
    ledger = []
    with capture() as run:
        refund_agent(ledger, gateway_times_out=True).run_sync("Refund order A-7731.")

    assert ledger == [("A-7731", 4200)] * 2
    assert [call.outcome for call in run.calls] == ["failed", "succeeded"]
    with pytest.raises(ViolationError, match="issue_refund called 2× for order_id=A-7731"):
        evaluate(expect(run).tool_cardinality("issue_refund", per="order_id", at_most=1))
