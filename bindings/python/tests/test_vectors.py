"""Each chain method emits the wire form, and gives the result, that the vectors state."""

import json
from types import SimpleNamespace

import pytest
from support import ATTEST, ROOT, needs_shared
from upheld import OTelAdapter, _native, expect, inspect, related
from upheld._rules import Rules

OURS = json.loads((ROOT / "bindings/vectors.json").read_text("utf-8"))
NO_CALLS = {"calls": []}


def attest(name):
    return json.loads((ATTEST / "vectors/contracts" / name).read_text("utf-8"))


def argument(value):
    if isinstance(value, dict) and "$related" in value:
        resource, field, on = value["$related"]
        return related(resource, field, on=on)
    return value


def extended(chain, case):
    call = case["python"]
    kwargs = {name: argument(value) for name, value in call["kwargs"].items()}
    return getattr(chain, call["method"])(*map(argument, call["args"]), **kwargs)


def judged(chain, case):
    [rule] = chain._rules
    assert json.loads(_native.call("rule", rule, []))["wire"] == case["spec"]
    [row] = inspect(chain).assertion_results
    return row


def test_every_rule_has_a_vector():
    methods = {name for name in vars(Rules) if not name.startswith("_")}
    assert methods == {case["python"]["method"] for case in OURS["cases"]}


@pytest.mark.parametrize("case", OURS["cases"], ids=lambda case: case["name"])
def test_our_vectors(case):
    for result in case["results"]:
        chain = expect(OURS["traces"].get(result.get("trace")), **case.get("sections", {}))
        if "world" in result:
            chain.world(OURS["worlds"][result["world"]])
        row = judged(extended(chain, case), case)
        assert (row.status, row.explanation) == (result["status"], result.get("explanation", row.explanation))


@needs_shared
def test_attest_trace_vectors():
    vectors = attest("dsl.json")
    for case in vectors["cases"]:
        for result in case["results"]:
            row = judged(extended(expect(ATTEST / "vectors" / vectors["traces"][result["trace"]]), case), case)
            assert row.status == result["status"], case["name"]
            # Other rules explain themselves in our own words.
            if case["spec"]["check"] == "tool_cardinality" and "explanation" in result:
                assert row.explanation == result["explanation"]


@needs_shared
def test_attest_effect_vectors():
    vectors = attest("effect-dsl.json")
    for case in vectors["cases"]:
        chain = expect(NO_CALLS).world(vectors["worlds"][case["world"]]) if case["world"] else expect(NO_CALLS)
        # Attest passes a filter on fields that no record has. Here that is missing evidence.
        is_blind = case["name"] == "idempotent-filter-on-parameter-named-fields"
        status = "not_evaluated" if is_blind else case["result"]["status"]
        assert judged(extended(chain, case), case).status == status, case["name"]


@needs_shared
@pytest.mark.parametrize("name", ["rendered.json", "rendered-relational.json"])
def test_attest_rendered_lines(name):
    names = {"expect": expect, "related": related, "FIXTURE": SimpleNamespace(world={"refunds": []})}
    for case in attest(name)["cases"]:
        assert "invalid rule" not in judged(eval("expect([])" + case["python"], names), case).explanation


@needs_shared
def test_inc_1042_refunds_twice(upheld):
    trace = OTelAdapter.from_otlp(ATTEST / "incidents/INC-1042/trace.py.otlp.json")
    result = upheld.inspect(expect(trace).tool_cardinality("issue_refund", per="order_id", at_most=1))
    [row] = result.assertion_results
    assert row.status == "hard_fail"
    assert row.explanation == "issue_refund called 2× for order_id=O-1042 (max 1)"
