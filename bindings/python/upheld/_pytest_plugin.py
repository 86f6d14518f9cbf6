"""The pytest plugin: the fixture, strict mode, the summary, and the watch on chains that are never evaluated."""

from __future__ import annotations

import inspect
import os
import sys
import threading
from collections import defaultdict
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest

from . import _judge
from ._chain import Chain
from ._errors import UpheldError, VerdictError
from ._results import Report

_STRICT_HELP = "fail a test with a rule that could not be evaluated, instead of skipping it"
_HEADINGS = {"soft_fail": "soft failures", "not_evaluated": "not evaluated", "idle": "had nothing to judge"}


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("upheld").addoption("--upheld-strict", action="store_true", help=_STRICT_HELP)
    parser.addini("upheld_strict", _STRICT_HELP, type="bool", default=False)


def pytest_configure(config: pytest.Config) -> None:
    runner, outer = PytestRunner(config), _judge.runner
    config.pluginmanager.register(runner, "upheld-runner")
    _judge.runner = runner
    config.add_cleanup(lambda: setattr(_judge, "runner", outer))


@pytest.fixture(name="upheld", scope="session")
def upheld_fixture() -> _judge.Judge:
    """``upheld.evaluate(chain)`` fails the test if a rule does. ``upheld.inspect(chain)`` only gives the results."""
    return _judge.Judge()


class Debts:
    """The chains that one test or fixture must evaluate, and where each was last changed."""

    def __init__(self) -> None:
        self.chains: dict[Chain, str] = {}

    def unpaid(self) -> list[str]:
        return [f"{place}: {chain!r}" for chain, place in self.chains.items() if chain._is_pending]

    def collect(self) -> None:
        __tracebackhide__ = True
        unpaid, self.chains = self.unpaid(), {}
        if unpaid:
            advice = "pass the whole chain to `upheld.evaluate` or `upheld.inspect` after its last change"
            pytest.fail("\n  ".join(["a chain was built but never evaluated:", *unpaid, advice]), pytrace=False)


class PytestRunner(_judge.Runner):
    """pytest runs one test at a time, so what any thread or task builds meanwhile belongs to that test."""

    def __init__(self, config: pytest.Config) -> None:
        by_variable = os.environ.get("UPHELD_STRICT", "").lower() not in ("", "0", "false", "no", "off")
        self.strict = by_variable or bool(config.getoption("upheld_strict") or config.getini("upheld_strict"))
        self._not_passed: defaultdict[Path, set[str]] = defaultdict(set)
        """The tests of each module that have yet to pass."""
        self._outside = self._debts = Debts()
        self._fixtures: list[Debts] = []
        """Those of the fixtures whose teardown, which may yet evaluate a chain, is still to come."""
        self._violation: Report | None = None
        self._has_skipped = False
        self._unreported: list[tuple[str, str]] = []
        self._remarks: dict[str, list[str]] = {kind: [] for kind in _HEADINGS}

    def changed(self, chain: Chain) -> None:
        owner = next((debts for debts in self._fixtures if chain in debts.chains), self._debts)
        owner.chains[chain] = _caller()

    def evaluated(self, report: Report) -> None:
        if report.verdict == "failed":
            self._violation = report
        for row in report.assertion_results:
            if row.status in _HEADINGS:
                self._unreported.append((row.status, f"{row.rule}: {row.explanation}"))
        idle = (tally for tally in report.rules if not tally.applied and tally.passed == len(report))
        self._unreported.extend(("idle", tally.rule) for tally in idle)

    def skip(self, reason: str) -> None:
        __tracebackhide__ = True
        # In a `finally` block, a skip would take the place of the exception that is on its way.
        if self._debts is not self._outside and self._violation is None and sys.exc_info()[1] is None:
            self._has_skipped = True
            pytest.skip(reason)

    @contextmanager
    def _owing(self, debts: Debts) -> Iterator[None]:
        outer, self._debts = self._debts, debts
        try:
            yield
        finally:
            self._debts = outer

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self) -> Generator[None, object, object]:
        self._violation, self._has_skipped = None, False
        with self._owing(Debts()):
            return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_fixture_setup(
        self, fixturedef: pytest.FixtureDef[Any], request: pytest.FixtureRequest
    ) -> Generator[None, object, object]:
        __tracebackhide__ = True
        function = inspect.unwrap(fixturedef.func)
        if not (inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)):
            return (yield)
        debts = Debts()
        self._fixtures.append(debts)
        # Finalizers run last to first, so this follows the fixture's own teardown.
        request.addfinalizer(lambda: self._end_fixture(debts))
        with self._owing(debts):
            return (yield)

    def _end_fixture(self, debts: Debts) -> None:
        self._fixtures.remove(debts)
        debts.collect()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        __tracebackhide__ = True
        for value in item.callspec.params.values() if hasattr(item, "callspec") else ():
            if isinstance(value, Chain) and value in self._outside.chains:
                self._debts.chains[value] = self._outside.chains.pop(value)
        try:
            with _failures_of_threads():
                yield
        except pytest.skip.Exception:
            # Of tasks that run side by side, only the first to raise is heard.
            if self._has_skipped and self._violation is not None:
                pytest.fail(str(self._violation), pytrace=False)
            raise
        self._debts.collect()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None, None, None]:
        __tracebackhide__ = True
        yield
        # Until a module's last test has passed, another may be the one to evaluate the module's own chains.
        if not self._not_passed[item.path] and _collects_whole_modules(item.config):
            for chain in [chain for chain, place in self._outside.chains.items() if place.startswith(f"{item.path}:")]:
                self._debts.chains[chain] = self._outside.chains.pop(chain)
        self._debts.collect()

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._not_passed[item.path].add(item.nodeid)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if call.excinfo is not None or not report.passed:
            # The test was cut short, and may not have reached the line that evaluates.
            for debts in (self._debts, *self._fixtures):
                debts.chains = {chain: place for chain, place in debts.chains.items() if not chain._is_pending}
        elif call.when == "call":
            self._not_passed[item.path].discard(item.nodeid)
        if self._unreported:
            # xdist sends a report's attributes from the worker to the process that writes the summary.
            vars(report)["upheld_remarks"], self._unreported = list(dict.fromkeys(self._unreported)), []
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        for kind, remark in getattr(report, "upheld_remarks", ()):
            self._remarks[kind].append(f"{report.nodeid}: {remark}")

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        lists = {_HEADINGS[kind]: remarks for kind, remarks in self._remarks.items()}
        lists["built outside any test, and never evaluated"] = self._outside.unpaid()
        if any(lists.values()):
            terminalreporter.section("upheld", yellow=True)
        for heading, remarks in lists.items():
            if remarks:
                terminalreporter.line("\n  ".join([f"{heading}:", *remarks]))


def _collects_whole_modules(config: pytest.Config) -> bool:
    return not config.getoption("lf", False) and not any("::" in argument for argument in config.args)


@contextmanager
def _failures_of_threads() -> Iterator[None]:
    """Raises a verdict that ended a thread, of which pytest would only warn."""
    __tracebackhide__ = True
    outer = threading.excepthook
    verdicts: list[BaseException] = []

    def keep(death: threading.ExceptHookArgs) -> None:
        if isinstance(death.exc_value, (VerdictError, UpheldError, pytest.skip.Exception)):
            verdicts.append(death.exc_value)
        else:
            outer(death)

    threading.excepthook = keep
    try:
        yield
    finally:
        threading.excepthook = outer
    if verdicts:
        raise min(verdicts, key=lambda verdict: isinstance(verdict, pytest.skip.Exception))


def _caller() -> str:
    frame = inspect.currentframe()
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    return "?" if frame is None else f"{frame.f_code.co_filename}:{frame.f_lineno}"
