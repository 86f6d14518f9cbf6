"""Runs, chains and contracts, and that none passes without evidence."""

import io
import json
import multiprocessing
import os
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import DESK, REFUND
from upheld import (
    Contract,
    ContractError,
    InputError,
    NotEvaluatedError,
    OTelAdapter,
    Run,
    UsageError,
    ViolationError,
    evaluate,
    expect,
    inspect,
)

DOUBLE = DESK / "traces/double-refund.json"
ONCE = Contract.parse("""{upheld: 1, rules: [{id: once, check: 'tool_cardinality("issue_refund", at_most=1)'}]}""")


def statuses(report):
    return [row.status for row in report.assertion_results]


def test_every_form_of_a_trace_gives_one_result():
    text = DOUBLE.read_text("utf-8")
    run = Run.load(DOUBLE)
    captured = type("Captured", (), {"__upheld_run__": lambda self: run})()
    for form in (DOUBLE, str(DOUBLE), text, text.encode("utf-16"), json.loads(text), run, run.calls, captured):
        assert statuses(inspect(expect(form).contract(ONCE))) == ["hard_fail"]
        assert statuses(ONCE.check(form)) == ["hard_fail"]
        assert OTelAdapter.from_otlp(form).calls[1].outcome == "failed"


def test_a_failure_shows_the_calls_around_it():
    with pytest.raises(ViolationError, match="✗ 2  issue_refund +order_id=A-7731") as raised:
        evaluate(expect(DOUBLE).tool_cardinality("issue_refund", per="order_id", at_most=1))
    [row] = raised.value.report.assertion_results
    assert (row.calls, row.related, bool(row), bool(raised.value.report)) == ((2,), (1,), False, False)
    assert repr(raised.value.report) == "<Report failed: 1 run (1 hard_fail)>"


def test_a_run_outlives_its_file(tmp_path):
    (path := tmp_path / "run.json").write_text(json.dumps([REFUND] * 2))
    run = Run.load(path)
    path.unlink()
    assert ONCE.check(run).verdict == "failed"


@pytest.mark.skipif(sys.platform != "linux", reason="needs file names of any bytes")
def test_a_file_name_that_is_not_utf_8(tmp_path):
    (path := tmp_path / os.fsdecode(b"\xff.json")).write_text(json.dumps([REFUND] * 2))
    assert ONCE.check(path).verdict == "failed"


def test_the_run_and_the_world_are_read_when_they_are_judged():
    calls, tools, world = [], ["issue_refund"], {"refunds": []}
    chain = expect(calls).forbidden_tools(tools).world(world).count("refunds", equals=0)
    calls.append(REFUND)
    world["refunds"].append({})
    tools.clear()
    assert [row.explanation[:6] for row in inspect(chain).assertion_results] == ["call 0", "found "]


def test_the_lines_of_one_run_are_not_a_run_each():
    request = {"type": "function", "function": {"name": "issue_refund", "arguments": "{}"}}
    messages = [{"role": "assistant", "tool_calls": [{"id": id, **request}]} for id in "ab"]
    for items in (messages, [REFUND] * 2):
        lines = [json.dumps(item) + "\n" for item in items]
        text = "".join(lines)
        for form in (
            io.StringIO(text),
            io.BytesIO(text.encode()),
            lines,
            [line.encode() for line in lines],
            iter(items),
        ):
            chain = expect(form).contract(ONCE)
            assert statuses(inspect(chain)) == statuses(inspect(chain)) == ["hard_fail"]
    assert statuses(ONCE.check([json.dumps({"calls": [REFUND]})] * 2)) == ["pass", "pass"]


def test_a_run_is_judged_as_its_contract_read_it():
    strict = Contract.parse("upheld: 1\nrules: [no_tool_cycles(2)]", failed_when='result == "ok"')
    run = Run.load([REFUND], contract=strict)
    assert run.calls[0].outcome == "failed"
    assert statuses(inspect(expect(run).contract(strict).rule("max_tool_failure_streak(0)"))) == ["pass", "hard_fail"]
    with pytest.raises(UsageError, match="judge it with that contract"):
        inspect(expect(run).max_tool_failure_streak(0))
    assert ONCE.check(Run.load([{"tool": "a"}], contract=strict)).passed


def test_what_a_run_shows():
    run = Run.load([{"role": "user", "content": "Hi"}, {"role": "tool", "tool_call_id": "1", "content": "ok"}])
    assert (run.calls, run.usage.cost_usd, run.gaps[0].tool) == ([], None, None)
    assert Run.load(DESK / "traces/no-arguments.json").missing


def test_a_report_prints_its_worst_runs():
    text = str(ONCE.check([[REFUND] * 2] * 50))
    assert text.count("called 2×") == 5 and text.endswith("failed: 50 runs (50 hard_fail)")


def test_each_of_several_runs_is_judged():
    runs = [[REFUND], [], [REFUND, REFUND], {"id": "named", "calls": [REFUND]}]
    for report in (ONCE.check(runs), ONCE.check(iter(runs)), inspect(expect(runs).contract(ONCE))):
        assert [run.status for run in report] == ["pass", "pass", "hard_fail", "pass"]
        assert (report[-1].id, report.summary.hard_fail, report.rules[0].applied) == ("named", 1, 3)
        assert [row.run for row in report.assertion_results] == [0, 1, 2, 3]
    assert statuses(ONCE.check([Run.load([REFUND]), [REFUND], DOUBLE, Run.load([REFUND])])).count("pass") == 3
    with pytest.raises(InputError, match="expected one run, but the input holds 4"):
        Run.load(runs)


@pytest.mark.parametrize(
    "nothing", [b"", "", "absent.json", b"{", {}, 7, [{"what": 1}], iter(()), [[REFUND], [{"what": 1}]]], ids=repr
)
def test_what_is_not_a_run_is_an_error(nothing):
    with pytest.raises(InputError):
        inspect(expect(nothing).forbidden_tools(["a"]))
    with pytest.raises(InputError):
        ONCE.check(nothing)
    with pytest.raises(InputError):
        Run.load(nothing)


def test_an_empty_list_is_a_run_in_a_chain_and_no_run_in_bulk():
    assert statuses(inspect(expect([]).forbidden_tools("a").required_tools(["a"]))) == ["pass", "hard_fail"]
    with pytest.raises(InputError, match="no run"):
        ONCE.check([])


def test_a_bad_file_loses_no_other_result():
    with pytest.raises(InputError, match="absent.json") as raised:
        ONCE.check([DOUBLE, "absent.json"])
    assert (raised.value.report.verdict, statuses(raised.value.report)) == ("error", ["hard_fail"])


def test_a_world_alone_cannot_pass_a_rule_on_calls():
    chain = expect().world({"refunds": []}).forbidden_tools(["a"])
    assert statuses(inspect(chain)) == ["not_evaluated"]
    with pytest.raises(NotEvaluatedError, match="only a world was given") as raised:
        evaluate(chain.count("refunds", equals=0))
    assert statuses(raised.value.report) == ["not_evaluated", "pass"]
    assert Contract.load(DESK / "upheld.yaml").check(world=DESK / "world.yaml").verdict == "not_evaluated"


def test_invalid_rules():
    with pytest.raises(ContractError, match="at_most"):
        expect([]).tool_cardinality("a")
    report = inspect(expect([]).no_tool_cycles(5, soft=True).forbidden_tools(["a"]))
    assert statuses(report) == ["hard_fail", "pass"]
    assert "period" in report.assertion_results[0].explanation
    with pytest.raises(ContractError) as raised:
        Contract.parse("upheld: 1\nrules: [nonsense()]")
    assert [(problem.line, problem.code) for problem in raised.value.problems] == [(2, "unknown-rule")]
    with pytest.raises(ContractError, match="failed_when"):
        inspect(expect([], failed_wen="true").forbidden_tools(["a"]))


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: evaluate(expect([])),
        lambda: evaluate(expect(None).no_tool_cycles(1)),
        lambda: ONCE.check(None),
        lambda: expect([]).world({}).world({}),
        lambda: expect([]).world(None),
        lambda: inspect(1),
        lambda: Contract.parse({"upheld": 1}),
    ],
)
def test_misuse(misuse):
    with pytest.raises(UsageError):
        misuse()


def test_a_chain_is_no_verdict():
    inspect(chain := expect([]).no_tool_cycles(1))
    with pytest.raises(UsageError, match="in place of `assert chain`"):
        assert chain


def test_a_world_as_json():
    for world in ('{"refunds": [{}]}', b'{"refunds": [{}]}'):
        assert evaluate(expect().world(world).count("refunds", equals=1)).passed


def test_a_filter_of_none_asks_for_null():
    world = {"refunds": [{"paid": None, "self": 1}, {"paid": 5, "self": 1}]}
    assert evaluate(expect().world(world).count("refunds", equals=1, paid=None, self=1)).passed


def test_a_chain_adds_to_a_contract_file(tmp_path, monkeypatch):
    monkeypatch.chdir(DESK)
    contract = Contract.load("upheld.yaml")
    monkeypatch.chdir(tmp_path)
    rows = inspect(expect(DOUBLE).contract(contract).count("refunds", equals=2)).assertion_results
    assert [row.rule for row in rows] == [*(rule.id for rule in contract.rules), 'count("refunds", equals=2)']
    assert rows[-1].status == "pass"
    assert pickle.loads(pickle.dumps(contract)).rules == contract.rules


def failures(runs):
    return ONCE.check([[REFUND] * 2] * runs).summary.hard_fail


def test_threads_share_a_contract():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(failures, range(100, 108))) == list(range(100, 108))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_can_check():
    assert failures(300) == 300
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(failures, [300]).get(timeout=60) == 300
