"""Turns a chain's results into a test's outcome."""

from __future__ import annotations

from ._errors import NotEvaluatedError, UsageError, ViolationError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._chain import Chain
    from ._results import Report

_REASONS_PRINTED = 5


class Runner:
    """What the package asks of a test runner. Without one, nothing can be skipped."""

    strict = True

    def changed(self, chain: Chain) -> None:
        """The chain was started or extended, and must now be evaluated."""

    def evaluated(self, report: Report) -> None:
        """The report may hold results that fail no test, but that someone should see."""

    def skip(self, reason: str) -> None:
        """Skips the test by raising, if there is one to skip."""


runner = Runner()


def inspect(chain: Chain) -> Report:
    """Judges the chain and gives its results, whatever they are. Input that cannot be read is still an error."""
    __tracebackhide__ = True
    if not hasattr(chain, "_judged"):
        raise UsageError(f"expected a chain from `expect(...)`, not a `{type(chain).__name__}`")
    return chain._judged()


def evaluate(chain: Chain, *, strict: bool | None = None) -> Report:
    """Judges the chain, and raises `ViolationError` if a rule is ``hard_fail``.

    A rule that is ``not_evaluated`` skips the pytest test. It raises `NotEvaluatedError` instead outside pytest, and
    with ``strict``, whose default is ``--upheld-strict``.
    """
    __tracebackhide__ = True
    report = inspect(chain)
    runner.evaluated(report)
    if report.passed:
        return report
    if report.verdict == "not_evaluated" and not (runner.strict if strict is None else strict):
        unjudged = (row for row in report.assertion_results if row.status == "not_evaluated")
        reasons = dict.fromkeys(f"not_evaluated: {row.reason}: {row.rule}: {row.explanation}" for row in unjudged)
        runner.skip("\n".join(list(reasons)[:_REASONS_PRINTED]))
    failure = (NotEvaluatedError if report.verdict == "not_evaluated" else ViolationError)(str(report))
    failure.report = report
    raise failure


class Judge:
    """The type of the pytest fixture ``upheld``."""

    inspect = staticmethod(inspect)
    evaluate = staticmethod(evaluate)
