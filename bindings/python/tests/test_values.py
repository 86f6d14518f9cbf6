"""Any Python value gives exact JSON or a typed error."""

import enum
import json
import random
import uuid
from collections import OrderedDict, deque, namedtuple
from dataclasses import dataclass
from datetime import date, datetime, timezone
from decimal import Decimal
from pathlib import PurePosixPath
from types import MappingProxyType

import pydantic
import pytest
from upheld import ContractError, InputError, Run, expect, inspect, related
from upheld._native import to_json


class Tier(str, enum.Enum):
    GOLD = "gold"


@dataclass(slots=True)
class Refund:
    amount: object


class Order(pydantic.BaseModel, extra="allow"):
    total: Decimal


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ((None, True, 1, -0.1, 'é"\n'), r'[null,true,1,-0.1,"é\"\n"]'),
        ({"b", "a"}, '["a","b"]'),
        (deque([frozenset()]), "[[]]"),
        ({1: 1, None: 2, Tier.GOLD: 3, (1, "a"): 4}, r'{"1":1,"null":2,"gold":3,"[1,\"a\"]":4}'),
        (MappingProxyType(OrderedDict(a=1)), '{"a":1}'),
        (namedtuple("Row", "id")(7), '{"id":7}'),
        (Refund(Decimal("0.10000000000000000000001")), '{"amount":0.10000000000000000000001}'),
        (Order(total=Decimal("1.10"), note="x"), '{"total":1.10,"note":"x"}'),
        (-(2**64), "-18446744073709551616"),
        ([10**5000], f"[1{'0' * 5000}]"),
        ([float("nan"), float("-inf"), Decimal("-sNaN1"), Decimal("inf")], "[NaN,-Infinity,NaN,Infinity]"),
        ([date(2026, 1, 2), datetime(2026, 1, 2, tzinfo=timezone.utc)], '["2026-01-02","2026-01-02T00:00:00+00:00"]'),
        ([uuid.UUID(int=1), PurePosixPath("/a")], '["00000000-0000-0000-0000-000000000001","/a"]'),
        ([b"ok", bytearray(b"\xff")], '["ok","/w=="]'),
        (TimeoutError("late"), '"TimeoutError: late"'),
        ("a\ud800", r'"a\ud800"'),
    ],
    ids=lambda value: type(value).__name__,
)
def test_conversion(value, text):
    assert to_json(value).decode() == text


def test_plain_values_round_trip():
    rng = random.Random(0)

    def text():
        return "".join(chr(rng.choice([rng.randrange(128), rng.randrange(0xD800), 0x1F600])) for _ in range(4))

    def value(depth):
        leaves = [None, False, rng.getrandbits(70) - 2**69, rng.random() * 10.0 ** rng.randint(-300, 300), text()]
        if not depth:
            return rng.choice(leaves)
        return rng.choice([[value(depth - 1), *leaves], {text(): value(depth - 1)}])

    for _ in range(300):
        original = value(3)
        assert json.loads(to_json(original)) == original


def test_a_value_without_json_is_named():
    with pytest.raises(InputError, match=r"`value\[0\].args.db` to JSON: it is of type `object`"):
        Run.load([{"tool": "a", "args": {"db": object()}}])
    with pytest.raises(InputError, match="of type `Related`"):
        expect([]).count("refunds", at_most=0, where={"id": related("orders", "id", on="id")})


def test_cycles_and_extremes_are_typed_errors():
    loop, refund, deep = [], Refund(None), []
    loop.append({"again": loop})
    refund.amount = refund
    for _ in range(5000):
        deep = [deep]
    for value in (loop, refund, deep):
        with pytest.raises(InputError, match="holds itself, or is nested"):
            to_json(value)
    with pytest.raises(InputError, match="integer of over"):
        to_json(1 << 10**7)
    with pytest.raises(InputError, match="more than 1000 digits"):
        Run.load([{"tool": "pay", "args": {"cents": 10**5000}}])


def test_a_values_own_exception_is_the_cause():
    class Broken(dict):
        def __getitem__(self, key):
            raise LookupError("gone")

    with pytest.raises(InputError) as raised:
        to_json(Broken(a=1))
    assert isinstance(raised.value.__cause__, LookupError)


@pytest.mark.parametrize("odd", [float("nan"), "\ud800", b"\xff", 10**900], ids=lambda odd: type(odd).__name__)
def test_an_odd_argument_hides_no_violation(odd):
    calls = [{"tool": "pay", "args": {"id": 1, "odd": odd}}] * 2
    assert inspect(expect(calls).tool_cardinality("pay", per="id", at_most=1)).verdict == "failed"
    assert not inspect(expect(calls).tool_arg_satisfies("pay", "odd", "lte", 5))
    assert len(Run.load(calls).calls) == 2


def test_nan_is_no_bound():
    with pytest.raises(ContractError, match="NaN"):
        inspect(expect([]).tool_cardinality("pay", at_least=0, at_most=float("nan")))


def test_amounts_are_exact():
    def status(amounts, bound):
        chain = expect().world({"refunds": [Refund(amount) for amount in amounts]})
        return inspect(chain.sum("refunds", "amount", at_most=bound)).verdict

    assert status([0.1, 0.2], 0.3) == "passed"
    assert status([Decimal("0.1"), Decimal("0.2000000000000000000000001")], Decimal("0.3")) == "failed"
    assert status([10**30, 1], 10**30) == "failed"
    exact = {"price": 19.99, "fine": Decimal("0.1000000000000000000001"), "big": 10**30 + 1}
    assert Run.load([{"tool": "pay", "args": exact}]).calls[0].args == exact


def provider_messages():
    from anthropic.types import ToolUseBlock
    from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
    from openai.types.chat import ChatCompletionMessage
    from openai.types.responses import ResponseFunctionToolCall

    user, function = {"role": "user", "content": "Pay"}, {"name": "pay", "arguments": '{"id": 1}'}
    yield [
        user,
        ChatCompletionMessage(role="assistant", tool_calls=[{"id": "c", "type": "function", "function": function}]),
        {"role": "tool", "tool_call_id": "c", "content": "ok"},
    ]
    yield [
        user,
        ResponseFunctionToolCall(type="function_call", call_id="c", **function),
        {"type": "function_call_output", "call_id": "c", "output": "ok"},
    ]
    yield [
        user,
        {"role": "assistant", "content": [ToolUseBlock(type="tool_use", id="c", name="pay", input={"id": 1})]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": "ok"}]},
    ]
    request = AIMessage("", tool_calls=[{"id": "c", "name": "pay", "args": {"id": 1}}])
    yield {"messages": [HumanMessage("Pay"), request, ToolMessage("ok", tool_call_id="c")]}


def test_the_providers_message_objects():
    for messages in provider_messages():
        run = Run.load(messages)
        assert [(call.tool, call.args, call.result) for call in run.calls] == [("pay", {"id": 1}, "ok")]
        assert run.gaps == []


def test_the_result_of_a_pydantic_ai_agent():
    from pydantic_ai import Agent

    def pay() -> str:
        return "ok"

    result = Agent("test", tools=[pay]).run_sync("Pay.")
    assert [(call.tool, call.result) for call in Run.load(result).calls] == [("pay", "ok")]
    assert inspect(expect([result, result]).forbidden_tools("pay")).summary.hard_fail == 2
