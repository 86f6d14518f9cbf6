"""What a check found."""

from __future__ import annotations

from ._data import Record, parse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any, Literal

    from ._types import Status, Verdict

_PASSING = ("pass", "soft_fail")


class RuleResult(Record):
    """What one rule says of one run. It is true if the rule passed, or failed only softly."""

    __slots__ = ("rule", "status", "explanation", "applied", "calls", "related", "reason", "records_from")
    rule: str
    """The rule's id, or its statement."""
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

    def __init__(self, row: Mapping[str, Any]) -> None:
        super().__init__(row, calls=tuple(row.get("calls", ())), related=tuple(row.get("related", ())))

    def __bool__(self) -> bool:
        return self.status in _PASSING

    def __repr__(self) -> str:
        return f"<{self.status} {self.rule}: {self.explanation}>"


class RunResult(Record):
    """What the rules say of one run. It is true if they all passed, or failed only softly."""

    __slots__ = ("id", "source", "index", "status", "results", "missing", "text")
    id: str
    source: str
    index: int
    """Its position among the runs of its source."""
    status: Status
    """The worst of its results."""
    results: list[RuleResult]
    missing: list[str]
    """What the recording lacks and how to record it, if a rule went without evidence."""
    text: str
    """The failures among the calls around them. It is empty if the status is ``pass``."""

    def __init__(self, row: Mapping[str, Any]) -> None:
        results = [RuleResult(result) for result in row["results"]]
        super().__init__(row, results=results, missing=row.get("missing", []), text=row.get("text", ""))

    def __bool__(self) -> bool:
        return self.status in _PASSING

    def __repr__(self) -> str:
        rules = "".join(f", {result!r}" for result in self.results if result.status != "pass")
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


class RuleTally(Record):
    """How one rule fared over all the runs."""

    __slots__ = ("rule", "applied", "counts")
    rule: str
    applied: int
    """The runs in which it had something to judge."""
    counts: Counts


class Report:
    """The results of a check. It iterates over its runs, and is true if it `passed`.

    The totals are read at once, and each run when it is first asked for.
    """

    __slots__ = ("verdict", "counts", "rules", "notes", "_lines", "_runs")

    def __init__(self, lines: list[bytes], totals: Mapping[str, Any]) -> None:
        self.verdict: Verdict = totals["verdict"]
        self.counts = Counts(totals["summary"])
        """The runs, by their worst result."""
        self.rules = [RuleTally(rule, counts=Counts(rule)) for rule in totals["rules"]]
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
    def assertion_results(self) -> list[RuleResult]:
        """A row for each rule, run after run. The rules of a contract file come before those of a chain."""
        return [result for run in self for result in run.results]

    def __getitem__(self, position: int) -> RunResult:
        position = range(len(self))[position]
        if position not in self._runs:
            self._runs[position] = RunResult(parse(self._lines[position]))
        return self._runs[position]

    def __iter__(self) -> Iterator[RunResult]:
        return (self[position] for position in range(len(self)))

    def __len__(self) -> int:
        return len(self._lines)

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return "\n\n".join([*(run.text for run in self if run.text), self._headline()])

    def __repr__(self) -> str:
        return f"<Report {self._headline()}>"

    def _headline(self) -> str:
        counts = ", ".join(f"{count} {status}" for status, count in self.counts._fields().items() if count)
        return f"{self.verdict}: {len(self)} run{'' if len(self) == 1 else 's'} ({counts})"
