"""Sorts what a user passes into the sources and blobs of a request. The engine tells the formats apart."""

from __future__ import annotations

import os

from . import _native
from ._data import parse
from ._errors import InputError, UsageError
from ._native import to_json, to_json_lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ._contract import Contract
    from ._types import GroupBy

_BYTES = (bytes, bytearray, memoryview)
_NO_CALLS: dict[str, list[object]] = {"calls": []}
# A dict with one of these is a whole run, and not a message or a call of one.
_RUN_KEYS = ("calls", "messages", "resourceSpans", "steps")
_ITEM_KEYS = ("role", "type", "parts", "tool", "args", "arguments")


class Input:
    """Traces, and how to read them. Values are converted at once, so a later change to one has no effect."""

    __slots__ = ("sources", "settings", "read_with")

    def __init__(self, traces: object = None, group_by: GroupBy | None = None, format: str | None = None) -> None:
        self.sources: list[tuple[str, bytes | None]] = []
        """A name and its bytes, or a path alone."""
        self.settings: dict[str, str | None] = {}
        self.read_with: list[tuple[Input, Contract]] = []
        """The runs that were loaded with a contract."""
        if traces is not None:
            self._add(traces)
        self.settings.update((key, value) for key, value in (("group_by", group_by), ("format", format)) if value)

    def request(self, blobs: list[bytes]) -> dict[str, object]:
        sources: list[dict[str, object]] = []
        for position, (name, content) in enumerate(self.sources, 1):
            if content is None:
                sources.append({"path": name})
                continue
            # Sources with one name would be one file, and the messages of one file can be one run.
            sources.append({"blob": len(blobs), "name": f"{name} #{position}" if len(self.sources) > 1 else name})
            blobs.append(content)
        return {"sources": sources, **self.settings}

    def shown(self, contract: Contract | None) -> bytes:
        blobs: list[bytes] = []
        call = _native.call if contract is None else contract._compiled.call
        return call("show", to_json(self.request(blobs)), blobs)

    def _add(self, traces: Any) -> None:
        if isinstance(traces, Input):
            self._join(traces)
        elif hasattr(traces, "__upheld_run__"):
            self._join(traces.__upheld_run__()._input)
        elif hasattr(traces, "all_messages"):
            # The result of a Pydantic AI agent.
            self.sources.append(("<memory>", to_json(traces.all_messages())))
        elif hasattr(traces, "read"):
            self.sources.append(("<file>", _encoded(traces.read())))
        elif isinstance(traces, _BYTES):
            self.sources.append(("<bytes>", _encoded(traces)))
        elif _is_json_text(traces):
            self.sources.append(("<text>", _encoded(traces)))
        elif isinstance(traces, (str, os.PathLike)):
            path = os.fsdecode(traces)
            # A request cannot name a file whose name is not UTF-8.
            self.sources.append((path, None) if _printable(path) == path else read_now(path))
        elif hasattr(traces, "__next__"):
            if items := list(traces):
                self._add(items)
        elif not _is_list(traces):
            self.sources.append(("<memory>", to_json(traces)))
        elif not traces:
            self.sources.append(("<memory>", to_json(_NO_CALLS)))
        elif _are_lines(traces):
            self.sources.append(("<text>", b"\n".join(map(_encoded, traces))))
        elif all(_is_run(item) or _is_source(item) for item in traces):
            self._add_each(traces)
        elif any(map(_is_run, traces)):
            raise InputError("the list holds whole runs beside other things; give runs alone, or the items of one run")
        else:
            self.sources.append(("<memory>", to_json(traces)))

    def _add_each(self, items: Any) -> None:
        """Neighbouring runs in memory become one JSON Lines blob, which the engine reads on every core."""
        from itertools import groupby

        for are_runs, neighbours in groupby(items, _is_run):
            if are_runs:
                self.sources.append(("<memory>", to_json_lines([run or _NO_CALLS for run in neighbours])))
            else:
                for source in neighbours:
                    self._add(source)

    def _join(self, other: Input) -> None:
        if self.sources and self.settings != other.settings:
            raise UsageError("runs that were loaded with different `group_by` or `format` must be checked apart")
        self.sources += other.sources
        self.read_with += other.read_with
        self.settings = dict(other.settings)


def read_now(path: str) -> tuple[str, bytes | None]:
    try:
        with open(path, "rb") as file:
            return _printable(path), file.read()
    except (OSError, ValueError):
        # The engine walks a folder, and says what is wrong with anything else.
        return _printable(os.path.abspath(path) if os.path.isdir(path) else path), None


def _encoded(content: str | bytes | bytearray | memoryview) -> bytes:
    return content.encode(errors="backslashreplace") if isinstance(content, str) else bytes(content)


def _printable(text: str) -> str:
    return _encoded(text).decode()


def _are_lines(items: Any) -> bool:
    """Whether these are the JSON of single messages or calls, which must not be judged as a run each."""
    if len(items) < 2 or not all(isinstance(item, (str, *_BYTES)) for item in items):
        return False
    try:
        first = parse(_encoded(items[0]))
    except (ValueError, ArithmeticError, RecursionError):
        return False
    return isinstance(first, dict) and not _is_run(first) and any(key in first for key in _ITEM_KEYS)


def _is_json_text(value: object) -> bool:
    return isinstance(value, str) and value.lstrip("\ufeff \t\r\n")[:1] in ("{", "[") and not os.path.exists(value)


def _is_list(value: object) -> bool:
    if type(value) is list:
        return True
    from collections.abc import Sequence, ValuesView

    is_text_or_record = isinstance(value, (str, *_BYTES)) or hasattr(value, "_asdict")
    return isinstance(value, (Sequence, ValuesView)) and not is_text_or_record


def _is_run(item: object) -> bool:
    return any(key in item for key in _RUN_KEYS) if isinstance(item, dict) else _is_list(item)


def _is_source(item: object) -> bool:
    gives_a_run = any(hasattr(item, method) for method in ("__upheld_run__", "all_messages", "read"))
    return gives_a_run or isinstance(item, (str, os.PathLike, *_BYTES))


def world_of(world: object) -> str | bytes:
    """A path or a URL, or JSON as it stands now."""
    if isinstance(world, _BYTES) or (isinstance(world, str) and _is_json_text(world)):
        return _encoded(world)
    return os.fsdecode(world) if isinstance(world, (str, os.PathLike)) else to_json(world)
