"""The guard, in memory and on a ledger."""

import asyncio
import inspect
import multiprocessing
import os
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal

import pydantic
import pytest
from support import DESK, ROOT
from upheld import Contract, DeniedError, LedgerError, Report, UsageError

REFUNDS = Contract.load(DESK / "upheld.yaml")
SHOP = Contract.load(ROOT / "examples/aoc/upheld.yaml")
ORDER = {"order_id": "A-1", "amount_cents": 5000}
ONCE = 'tool_cardinality("pay", per="id", at_most=1)'
ACROSS_RUNS = """
upheld: 1
records:
  orders: {from: lookup_order, key: order_id}
  refunds: {from: issue_refund, take: args, group_by: order_id, scope: all}
rules:
  - {id: one-refund-per-order, check: 'tool_cardinality("issue_refund", per="order_id", at_most=1, scope="all")'}
  - id: within-order-amount
    check: sum("refunds", "amount_cents", at_most=related("orders", "amount_cents", on="order_id"))
"""


def contract(*rules):
    return Contract.parse("upheld: 1\nrules:\n" + "".join(f"  - |\n    {rule}\n" for rule in rules))


def looked_up(guard, order=ORDER):
    guard.after(guard.before("lookup_order", {"order_id": "A-1"}), result=order)
    return guard


def objectors(decision):
    return {objection.rule for objection in decision.objections}


@pytest.fixture(params=["memory", "sqlite"])
def ledger(request, tmp_path):
    return tmp_path / "ledger.db" if request.param == "sqlite" else None


def test_the_retry_of_a_refund_that_timed_out_is_denied(ledger):
    guard, paid = looked_up(REFUNDS.guard(run="INC-1042", ledger=ledger)), []

    @guard.tool
    def issue_refund(order_id, amount_cents=100):
        paid.append(order_id)
        raise TimeoutError("the gateway timed out")

    with pytest.raises(TimeoutError):
        issue_refund("A-1")
    told = issue_refund(order_id="A-1")
    assert paid == ["A-1"]
    assert "one-refund-per-order" in told and "A refund that timed out may still have gone through." in told
    with pytest.raises(DeniedError, match="one-refund-per-order") as denied:
        guard.tool(issue_refund.__wrapped__, raises=True)("A-1")
    assert (denied.value.decision.action, bool(denied.value.decision)) == ("deny", False)


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
@pytest.mark.parametrize("ending", ["", "guard.after(decision, error=TimeoutError())", "guard.after(decision, 'ok')"])
@pytest.mark.parametrize("run", ["first", "another"])
def test_both_incidents_are_prevented_after_a_kill(tmp_path, ending, run):
    path, ledger = tmp_path / "upheld.yaml", tmp_path / "ledger.db"
    path.write_text((DESK / "upheld.yaml").read_text() if run == "first" else ACROSS_RUNS)
    refund = {"order_id": "A-1", "amount_cents": 3000}
    program = f"""
import os, sys, upheld
guard = upheld.Contract.load(sys.argv[1]).guard(run="first", ledger=sys.argv[2])
guard.after(guard.before("lookup_order", {{"order_id": "A-1"}}), result={ORDER})
assert (decision := guard.before("issue_refund", {refund}))
{ending}
os.kill(os.getpid(), 9)"""
    assert subprocess.run([sys.executable, "-c", program, path, ledger]).returncode == -signal.SIGKILL
    decision = looked_up(Contract.load(path).guard(run=run, ledger=ledger)).before("issue_refund", refund)
    assert not decision.allowed
    assert objectors(decision) == {"one-refund-per-order", "within-order-amount"}


def test_finish_judges_obligations(ledger):
    guard = contract('tool_followed_by("pay", then="tell")').guard(run="r", ledger=ledger)
    guard.after(guard.before("pay"))
    report = guard.finish()
    assert isinstance(report, Report) and (report.verdict, report[0].id) == ("failed", "r")
    assert report.assertion_results[0].explanation in str(report)
    guard.after(guard.before("tell"))
    assert guard.finish().passed


def test_turns_spend_the_budget(ledger):
    guard = contract("tokens_under(100)").guard(run="r", ledger=ledger)
    guard.user("half an emoji: \ud83d")
    guard.turn("Paying.", calls=1, tokens=500, cost_usd=Decimal("0.01"))
    assert guard.before("pay").action == "deny"


def test_an_observer_allows_and_tells(ledger):
    guard = contract(ONCE).guard(run="r", ledger=ledger, mode="observe")
    decisions = [guard.before("pay", {"id": id}) for id in (1, 1, object())]
    assert [(each.action, each.verdict) for each in decisions] == [("allow", "allow"), *[("allow", "deny")] * 2]
    for decision in decisions:
        guard.after(decision)
    assert guard.finish().verdict == "failed"


def test_an_approval_serves_once(ledger):
    guard = looked_up(SHOP.guard(run="r", ledger=ledger))
    asked = guard.before("issue_refund", ORDER)
    assert asked.action == "ask" and asked.request in asked.reason and "A-1" in asked.preview
    with pytest.raises(UsageError, match="another run's"):
        SHOP.guard(run="other", ledger=ledger).approve(asked, by="reviewer")
    guard.approve(asked, by="reviewer")
    allowed = guard.before("issue_refund", ORDER)
    with pytest.raises(UsageError, match="not allowed"):
        guard.after(asked)
    guard.after(allowed)
    guard.refuse(guard.before("issue_refund", ORDER).request, by="reviewer")
    assert "reviewer refused" in guard.before("issue_refund", ORDER).reason


def test_a_request_expires():
    guard = looked_up(SHOP.guard(run="r", approval_life=timedelta(milliseconds=1)))
    asked = guard.before("issue_refund", ORDER)
    time.sleep(0.01)
    with pytest.raises(UsageError, match="expired"):
        guard.approve(asked, by="reviewer")


def test_a_preview_is_shown_or_the_call_is_freed(tmp_path):
    for name in ("upheld.yaml", "shop.aoc.yaml"):
        text = (ROOT / "examples/aoc" / name).read_text().replace("review_required", "preview")
        (tmp_path / name).write_text(text.replace("irreversible", "external", 1))
    previewed, shown = Contract.load(tmp_path / "upheld.yaml"), []
    assert looked_up(previewed.guard(run="r")).before("issue_refund", ORDER).action == "ask"
    assert looked_up(previewed.guard(run="r", on_preview=shown.append)).before("issue_refund", ORDER)
    assert shown == ['issue_refund {"order_id":"A-1","amount_cents":5000}']
    guard = looked_up(previewed.guard(run="r", on_preview=lambda text: 1 / 0))
    with pytest.raises(ZeroDivisionError):
        guard.before("issue_refund", ORDER)
    assert not next(row for row in guard.finish().assertion_results if row.rule == "looked-up-first").applied


def test_misuse_is_a_typed_error(ledger):
    guard, other = (contract(ONCE).guard(run="r", ledger=ledger) for _ in range(2))
    guard.cancel(guard.before("pay", {"id": 1}))
    decision = guard.before("pay", {"id": 1})
    with pytest.raises(UsageError, match="another guard's"):
        other.after(decision)
    with pytest.raises(UsageError, match="not with both"):
        guard.after(decision, result=1, error="no")
    guard.after(decision)
    for misuse in (guard.after, guard.cancel, lambda _: guard.after(None), lambda it: guard.approve(it, by="x")):
        with pytest.raises(UsageError):
            misuse(decision)


@pytest.mark.parametrize("options", [{"run": ""}, {"run": 7}, {"mode": "watch"}, {"approval_life": -1}])
def test_bad_options(options):
    with pytest.raises(UsageError):
        REFUNDS.guard(**{"run": "r", **options})


def test_a_ledger_that_cannot_be_opened(tmp_path):
    with pytest.raises(LedgerError):
        REFUNDS.guard(run="r", ledger=tmp_path)


def test_arguments_without_json_deny():
    cycle, shared = [], [0]
    cycle.append(cycle)
    for _ in range(200):
        shared = [shared]
    for args in ({"x": object()}, {"x": cycle}, {"x": shared}, {1: 1, "1": 2}, '{"id": 1, "id": 2}'):
        assert "its arguments cannot be read" in contract(ONCE).guard(run="r").before("other", args).reason


@pytest.mark.parametrize("id", [1, 2**70, 0.1, 1e300, "é" * 40, True, [1, {"a": None}], "x" * 2**21], ids=type)
def test_plain_values_equal_converted_ones(id):
    guard = contract(ONCE).guard(run="r")
    assert guard.before("pay", {"id": id})
    [objection] = guard.before("pay", {"id": id, "not plain": Decimal(1)}).objections
    assert objection.status == "hard_fail"


def test_a_result_is_converted_only_if_a_rule_reads_it():
    converted = []

    class Result:
        def _asdict(self):
            converted.append(self)
            return ORDER

    guard, read, unread = REFUNDS.guard(run="r"), Result(), Result()
    guard.after(guard.before("lookup_order", ORDER), read)
    guard.after(guard.before("notify_customer", ORDER), unread)
    assert converted == [read]
    assert guard.before("issue_refund", ORDER)


def test_a_result_survives_its_record(ledger, caplog):
    guard, result = contract(ONCE).guard(run="r", ledger=ledger), object()
    assert guard.tool(lambda id: result, name="pay")(1) is result
    assert "has not returned" not in guard.before("pay", {"id": 1}).reason

    @guard.tool
    def pay(id):
        if ledger:
            with sqlite3.connect(ledger) as database:
                for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
                    database.execute(f"ALTER TABLE {table} RENAME TO moved_{table}")
        return "paid"

    assert pay(2) == "paid"
    assert ("stays in flight" in caplog.text) == bool(ledger)


def test_arguments_are_bound_by_name():
    @dataclass
    class Card:
        last: str

    class Sum(pydantic.BaseModel):
        cents: int

    rules = [("card.last", '"42"'), ("sum.cents", 5), ("currency", '"EUR"'), ("note", '"n"')]
    guard = contract(*(f'tool_arg_satisfies("pay", "{path}", "eq", {value})' for path, value in rules)).guard(run="r")

    class Desk:
        @guard.tool(ignore=["client"])
        def pay(self, card: Card, /, sum: Sum, client, currency: str = "EUR", log=sys.stderr, **more) -> str:
            """Pays."""
            return "paid"

    assert Desk().pay(Card("42"), Sum(cents=5), object(), note="n") == "paid"
    assert "was not made" in Desk().pay(Card("42"), Sum(cents=6), object(), note="n")
    assert (Desk.pay.__name__, Desk.pay.__doc__, Desk.pay.__annotations__["sum"]) == ("pay", "Pays.", Sum)
    assert inspect.signature(Desk.pay) == inspect.signature(Desk.pay.__wrapped__)
    with pytest.raises(UsageError, match="generator"):
        guard.tool(lambda: (yield))


def test_only_a_method_has_a_receiver():
    guard = contract('tool_arg_satisfies("book", "cls", "eq", "economy")').guard(run="r")
    assert guard.tool(lambda cls: "booked", name="book")("economy") == "booked"


def test_a_result_without_json_is_no_evidence_of_success(ledger):
    text = """{upheld: 1, failed_when: 'result.status == "error"', rules: ['tool_requires("pay", prior="check")']}"""
    guard = Contract.parse(text).guard(run="r", ledger=ledger)
    guard.after(guard.before("check"), result={"status": "error", "client": object()})
    assert not guard.before("pay")
    guard.after(guard.before("check"), result={"status": "ok"})
    assert guard.before("pay")


@pytest.mark.asyncio
async def test_tasks_and_cancellation(ledger):
    guard, started = contract(ONCE).guard(run="r", ledger=ledger), asyncio.Event()

    @guard.tool
    async def pay(id):
        started.set()
        await asyncio.sleep(60 if id == "slow" else 0)
        return "paid"

    task = asyncio.create_task(pay("slow"))
    await started.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    told = await pay("slow")
    assert "was not made" in told and "has not returned" not in told
    assert (await asyncio.gather(*(pay(1) for _ in range(8)))).count("paid") == 1


@pytest.mark.asyncio
async def test_a_task_that_waits_for_the_ledger_blocks_nothing_and_can_be_cancelled(tmp_path):
    guard = contract(ONCE).guard(run="r", ledger=tmp_path / "ledger.db")

    @guard.tool
    async def pay(id):
        return "paid"

    hold = "import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.execute('BEGIN IMMEDIATE'); print(); input()"
    command = [sys.executable, "-uc", hold, tmp_path / "ledger.db"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        task = asyncio.create_task(pay(1))
        await asyncio.sleep(0.05)
        assert task.cancel()
        holder.communicate(b"\n")
    for _ in range(200):
        await asyncio.sleep(0.02)
        if await pay(1) == "paid":
            return
    pytest.fail("the call that never ran was not freed")


def test_threads_get_one_allow_a_key(ledger):
    guard = contract(ONCE).guard(run="r", ledger=ledger)
    pay = guard.tool(lambda id: "paid", name="pay")
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(pay, [n // 8 for n in range(80)])).count("paid") == 10


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="needs /proc")
def test_guards_share_a_connection(tmp_path):
    once, ledger = contract(ONCE), tmp_path.resolve() / "ledger.db"
    guards = [once.guard(run=f"r{n}", ledger=ledger) for n in range(5)]
    assert all(guard.before("pay", {"id": 1}) for guard in guards)
    assert [os.path.realpath(f"/proc/self/fd/{fd}") for fd in os.listdir("/proc/self/fd")].count(str(ledger)) == 1


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_processes_that_fork_from_a_busy_guard_get_one_allow(tmp_path):
    guard, stop = contract(ONCE).guard(run="r", ledger=tmp_path / "ledger.db"), threading.Event()

    def keep_busy():
        while not stop.wait(0.001):
            guard.after(guard.before("other"))

    def child():
        decision = guard.before("pay", {"id": 1})
        os._exit(0 if decision else 1 if decision.objections else 2)

    children = [multiprocessing.get_context("fork").Process(target=child, daemon=True) for _ in range(6)]
    busy = threading.Thread(target=keep_busy, daemon=True)
    busy.start()
    for process in children:
        process.start()
    stop.set()
    busy.join()
    for process in children:
        process.join(30)
    assert sorted(process.exitcode for process in children) == [0, 1, 1, 1, 1, 1]
    assert objectors(guard.before("pay", {"id": 1}))
