"""A run that has been read, and its calls."""

from __future__ import annotations

from . import _native
from ._data import Record, parse
from ._errors import UsageError, require_runs
from ._input import Input, read_now

TYPE_CHECKING = False
if TYPE_CHECKING:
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


class Run:
    """What an agent did. Make one with `Run.load`."""

    __slots__ = ("_input", "_shown")

    def __init__(self, input: Input, shown: list[dict[str, Any]]) -> None:
        self._input, self._shown = input, shown

    @classmethod
    def load(
        cls,
        source: object,
        *,
        group_by: GroupBy | None = None,
        format: str | None = None,
        contract: Contract | None = None,
    ) -> Run:
        """Reads a path, bytes, JSON text, messages or a list of calls. Raises `InputError` unless it holds a run.

        If it holds several, a chain judges each, and the properties here raise `UsageError`.

        Args:
            group_by: What makes spans one run. ``"file"`` joins all those of the source.
            format: The one format to accept, as ``upheld check --input`` names it.
            contract: Its ``spans``, ``failed_when`` and ``refused_when`` apply to `calls`.
        """
        input = Input(source, group_by, format)
        # Rules must judge what `calls` shows, even if the file is then changed or removed.
        input.sources = [read_now(name) if content is None else (name, content) for name, content in input.sources]
        blobs: list[bytes] = []
        call = _native.call if contract is None else contract._compiled.call
        reply = parse(call("show", _native.to_json(input.request(blobs)), blobs))
        require_runs(reply["errors"], len(reply["runs"]))
        return cls(input, reply["runs"])

    @property
    def id(self) -> str:
        return str(self._only()["id"])

    @property
    def calls(self) -> list[Call]:
        """The tool calls, in the order in which they started."""
        return [Call(call) for call in self._only()["calls"]]

    @property
    def output(self) -> Any:
        """The final output, or ``None``."""
        return self._only()["output"]

    @property
    def gaps(self) -> list[str]:
        """Why the run may hold more than was read. Rules take these into account, and plain asserts do not."""
        return [gap["reason"] for gap in self._only()["gaps"]]

    def _only(self) -> dict[str, Any]:
        if len(self._shown) > 1:
            raise UsageError(f'this holds {len(self._shown)} runs; to join their spans, load it with group_by="file"')
        return self._shown[0]

    def __upheld_run__(self) -> Run:
        return self

    def __repr__(self) -> str:
        first = self._shown[0]
        held = f"runs={len(self._shown)}" if len(self._shown) > 1 else f"calls={len(first['calls'])}"
        return f"<Run from {first['source']}, {held}>"


class OTelAdapter:
    """Runs from OpenTelemetry exports."""

    @staticmethod
    def from_otlp(export: object, *, group_by: GroupBy | None = None) -> Run:
        """Reads an OTLP export from a path, from bytes, from JSON text or from a dict, as `Run.load` does."""
        return Run.load(export, group_by=group_by)
