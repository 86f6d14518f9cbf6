"""The exceptions."""

from __future__ import annotations

from ._data import Record, parse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    from ._native import Decision
    from ._results import Report

_PROBLEMS_PRINTED = 10


class Problem(Record):
    """One thing that is wrong with a contract or an input. Lines and columns count from 1."""

    __slots__ = ("source", "line", "column", "code", "message", "help")
    source: str
    line: int | None
    column: int | None
    code: str | None
    message: str
    help: str | None

    def __str__(self) -> str:
        place = (str(part) for part in (self.source, self.line, self.column) if part is not None)
        return f"{':'.join(place)}: {self.message}"


class UpheldError(Exception):
    """Nothing could be judged. A rule that does not hold raises `ViolationError` instead."""

    problems: Sequence[Problem] = ()


class ContractError(UpheldError, ValueError):
    """The contract is invalid."""


class InputError(UpheldError, ValueError):
    """A trace, a world or another value cannot be read, or there is no run."""

    report: Report | None = None
    """The results of the runs that could be read, if a check raised this."""


class UsageError(UpheldError):
    """The package was called in a way that cannot give a verdict."""


class LedgerError(UpheldError):
    """A ledger cannot be opened, read or written."""


class DeniedError(Exception):
    """A guarded tool was not called. The message is written for the model."""

    decision: Decision

    def __reduce__(self) -> tuple[type[DeniedError], tuple[object, ...]]:
        """A decision means nothing in another process."""
        return DeniedError, self.args


class VerdictError(AssertionError):
    """A chain did not pass."""

    report: Report


class ViolationError(VerdictError):
    """A rule is ``hard_fail``."""


class NotEvaluatedError(VerdictError):
    """A rule lacks the evidence to be judged."""


def from_json(text: str) -> UpheldError:
    """The native module calls this for each error of the engine."""
    reply = parse(text)
    kinds = {"contract": ContractError, "input": InputError, "ledger": LedgerError, "usage": UsageError}
    error = kinds[reply["kind"]](reply["message"])
    error.problems = [Problem(problem) for problem in reply["problems"]]
    return error


def require_runs(reply: Mapping[str, Any], runs: int, report: Report | None = None) -> None:
    """Raises unless all of an input was read, and it held a run."""
    problems = [Problem(error) for error in reply["errors"]]
    if runs and not problems:
        return
    lines = [str(problem) for problem in problems[:_PROBLEMS_PRINTED]]
    if len(problems) > len(lines):
        lines.append(f"and {len(problems) - len(lines)} more")
    error = InputError("\n".join(lines or ["the input holds no run", *reply["notes"]]))
    error.problems, error.report = problems, report
    raise error
