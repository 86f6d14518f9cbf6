"""What a check found."""

from __future__ import annotations

from ._data import Record, parse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any, Literal

    from ._types import Status, Verdict

_PASSING = ("pass", "soft_fail")
_RUNS_PRINTED = 5


class AssertionResult(Record):
    """What one rule says of one run. It is true if the rule passed, or failed only softly."""

    __slots__ = ("rule", "run", "status", "explanation", "applied", "calls", "related", "reason", "records_from")
    rule: str
    """The rule's id, or its statement."""
    run: int
    """The run's position in the report."""
    status: Status
    explanation: str
    applied: bool
    """Whether the rule had something to judge."""
    calls: tuple[int, ...]
    """The positions in ``run.calls`` of the calls that break the rule."""
    related: tuple[int, ...]
    """The calls that those conflict with, or that could not be judged."""
    reason: str | None
    """For ``not_evaluated``, a stable name for the kind of cause."""
    records_from: Literal["world", "run"] | None

    def __init__(self, row: Mapping[str, Any], run: int) -> None:
        super().__init__(row, run=run, calls=tuple(row.get("calls", ())), related=tuple(row.get("related", ())))

    def __bool__(self) -> bool:
        return self.status in _PASSING

    def __repr__(self) -> str:
        return f"<{self.status} {self.rule}: {self.explanation}>"


class RunResult(Record):
    """What the rules say of one run. It is true if they all passed, or failed only softly."""

    __slots__ = ("id", "source", "index", "status", "assertion_results", "missing", "_text")
    id: str
    source: str
    index: int
    """Its position among the runs of its source."""
    status: Status
    """The worst of its results."""
    assertion_results: list[AssertionResult]
    missing: list[str]
    """What the recording lacks and how to record it, if a rule went without evidence."""
    _text: str | None

    def __init__(self, row: Mapping[str, Any], position: int) -> None:
        results = [AssertionResult(result, position) for result in row["results"]]
        super().__init__(row, assertion_results=results, missing=row.get("missing", []), _text=row.get("text"))

    @property
    def passed(self) -> bool:
        """Whether every rule passed, or failed only softly."""
        return self.status in _PASSING

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        """Its failures, among the calls around them."""
        return self._text or f"{self.source}  run {self.id or self.index} passed"

    def __repr__(self) -> str:
        rules = "".join(f", {result!r}" for result in self.assertion_results if result.status != "pass")
        return f"<RunResult {self.id or self.index} from {self.source}: {self.status}{rules}>"


class Counts(Record):
    """How often each status occurred."""

    __slots__ = ("passed", "soft_fail", "not_evaluated", "hard_fail")
    passed: int
    soft_fail: int
    not_evaluated: int
    hard_fail: int

    def __init__(self, row: Mapping[str, Any]) -> None:
        super().__init__(row, passed=row["pass"])


class RuleTally(Counts):
    """How one rule fared over all the runs."""

    __slots__ = ("rule", "applied")
    rule: str
    applied: int
    """The runs in which it had something to judge."""


class Report:
    """The results of a check. It iterates over its runs, and is true if it `passed`.

    The totals are read at once, and each run when it is first asked for.
    """

    __slots__ = ("verdict", "summary", "rules", "notes", "_lines", "_runs")

    def __init__(self, lines: list[bytes], totals: Mapping[str, Any]) -> None:
        self.verdict: Verdict = totals["verdict"]
        self.summary = Counts(totals["summary"])
        """The runs, by their worst result."""
        self.rules = [RuleTally(rule) for rule in totals["rules"]]
        self.notes: list[str] = totals["notes"]
        self._lines = lines
        self._runs: dict[int, RunResult] = {}

    @property
    def passed(self) -> bool:
        """Whether every rule was judged, and passed or failed only softly."""
        return self.verdict == "passed"

    @property
    def runs(self) -> list[RunResult]:
        return list(self)

    @property
    def assertion_results(self) -> list[AssertionResult]:
        """A row for each rule, run after run. The rules of a contract file come before those of a chain."""
        return [result for run in self for result in run.assertion_results]

    def __getitem__(self, position: int) -> RunResult:
        position = range(len(self))[position]
        if position not in self._runs:
            self._runs[position] = RunResult(parse(self._lines[position]), position)
        return self._runs[position]

    def __iter__(self) -> Iterator[RunResult]:
        return (self[position] for position in range(len(self)))

    def __len__(self) -> int:
        return len(self._lines)

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        """The worst runs in detail, and the totals."""
        from itertools import islice

        worst = (status for status in ("hard_fail", "not_evaluated", "soft_fail") if getattr(self.summary, status))
        shown = islice((str(run) for status in worst for run in self if run.status == status), _RUNS_PRINTED)
        return "\n\n".join([*shown, self._headline(), *(f"note: {note}" for note in self.notes)])

    def __repr__(self) -> str:
        return f"<Report {self._headline()}>"

    def _headline(self) -> str:
        counts = ", ".join(f"{count} {status}" for status, count in self.summary._fields().items() if count)
        return f"{self.verdict}: {len(self)} run{'' if len(self) == 1 else 's'} ({counts})"
