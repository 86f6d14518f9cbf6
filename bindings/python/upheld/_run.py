"""A run that has been read, and its calls."""

from __future__ import annotations

from ._data import Record, parse
from ._errors import InputError, require_runs
from ._input import Input, read_now

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from decimal import Decimal
    from typing import Any

    from ._contract import Contract
    from ._types import GroupBy, Outcome


class Call(Record):
    """One tool call. ``args`` and ``result`` are ``None`` if they were not recorded."""

    __slots__ = ("tool", "args", "result", "outcome", "agent", "turn")
    tool: str
    args: Any
    result: Any
    outcome: Outcome
    agent: str | None
    turn: int | None

    def _asdict(self) -> dict[str, Any]:
        """The call as an item of a list of calls, where a ``null`` would be a recorded value."""
        return {name: value for name, value in self._fields().items() if value is not None}


class Usage(Record):
    """What a run spent. What was not recorded is ``None``."""

    __slots__ = ("model_calls", "input_tokens", "output_tokens", "total_tokens", "cost_usd")
    model_calls: int | None
    input_tokens: int | None
    output_tokens: int | None
    total_tokens: int | None
    cost_usd: float | Decimal | None


class Gap(Record):
    """A sign of a call that the run lacks. Rules take it into account, and plain asserts do not."""

    __slots__ = ("tool", "reason")
    tool: str | None
    reason: str


class Run:
    """What an agent did in one run. Make one with `Run.load`."""

    __slots__ = ("id", "source", "format", "calls", "output", "usage", "gaps", "missing", "_input")

    def __init__(self, input: Input, shown: Mapping[str, Any]) -> None:
        self._input = input
        self.id: str = shown["id"]
        self.source: str = shown["source"]
        self.format: str = shown["format"]
        """The format that was recognised."""
        self.calls = [Call(call) for call in shown["calls"]]
        """The tool calls, in the order in which they started."""
        self.output: Any = shown["output"]
        """The final answer, or ``None``."""
        self.usage = Usage(shown["usage"])
        self.gaps = [Gap(gap) for gap in shown["gaps"]]
        self.missing: list[str] = shown["missing"]
        """What was not recorded, with the cure."""

    @classmethod
    def load(
        cls,
        source: object,
        *,
        group_by: GroupBy | None = None,
        format: str | None = None,
        contract: Contract | None = None,
    ) -> Run:
        """Reads a path, bytes, JSON text, messages or a list of calls. Raises `InputError` unless it is one run.

        Args:
            group_by: What makes spans one run. ``"file"`` joins all those of the source.
            format: The one format to accept, as ``upheld check --input`` names it.
            contract: Its ``spans``, ``failed_when`` and ``refused_when`` apply to `calls`.
        """
        input = Input(source, group_by, format)
        # Rules must judge what `calls` shows, even if the file is then changed or removed.
        input.sources = [read_now(name) if content is None else (name, content) for name, content in input.sources]
        reply = parse(input.shown(contract))
        runs = reply["runs"]
        require_runs(reply, len(runs))
        if len(runs) > 1:
            advice = 'give it to `expect` to judge each, or join them with `group_by="file"`'
            raise InputError(f"expected one run, but the input holds {len(runs)}; {advice}")
        input.read_with = [] if contract is None else [(input, contract)]
        return cls(input, runs[0])

    def __upheld_run__(self) -> Run:
        return self

    def __repr__(self) -> str:
        return f"<Run from {self.source}, calls={len(self.calls)}>"


class OTelAdapter:
    """Runs from OpenTelemetry exports."""

    @staticmethod
    def from_otlp(export: object, *, group_by: GroupBy | None = None) -> Run:
        """Reads one run from an OTLP export, given as a path, bytes, JSON text or a dict, as `Run.load` does."""
        return Run.load(export, group_by=group_by)
