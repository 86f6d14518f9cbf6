"""Open Agent Contracts documents: validate them, and mirror them between YAML and JSON."""

from __future__ import annotations

import os

from . import _native
from ._data import Record, parse
from ._errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any, Literal

    from ._types import Path

__all__ = ["Conformance", "Entry", "Validation", "normalize", "validate"]


class Entry(Record):
    """One problem in a document. ``path`` is a JSON Pointer. Lines and columns count from 1."""

    __slots__ = ("code", "path", "message", "severity", "doc", "help", "source", "line", "column")
    code: str
    path: str
    message: str
    severity: Literal["error", "finding", "lint"]
    doc: str
    help: str | None
    source: str
    line: int
    column: int


class Conformance(Record):
    """How far one document meets the standard."""

    __slots__ = ("source", "level")
    source: str
    level: Literal["invalid", "minimal", "complete"]


class Validation(Record):
    """What `validate` found. It is true if there is no error, and ``str`` gives it with the source underlined."""

    __slots__ = ("valid", "errors", "findings", "lints", "documents", "notes", "text")
    valid: bool
    errors: list[Entry]
    findings: list[Entry]
    lints: list[Entry]
    documents: list[Conformance]
    notes: list[str]
    text: str

    def __bool__(self) -> bool:
        return self.valid

    def __str__(self) -> str:
        return self.text


def validate(path: Path | None = None, *, text: str | None = None) -> Validation:
    """Validates a file, a folder or a ``text``. Raises `InputError` only if a path cannot be read."""
    reply = _call("aoc_validate", _origin(path, text))
    entries = {name: [Entry(entry) for entry in reply[name]] for name in ("errors", "findings", "lints")}
    return Validation(reply, documents=[Conformance(document) for document in reply["documents"]], **entries)


def normalize(path: Path | None = None, *, text: str | None = None, to: Literal["json", "yaml"] = "json") -> str:
    """A file or a ``text`` in its normal shape. Raises `ContractError` if it has errors."""
    return str(_call("aoc_normalize", {"document": _origin(path, text), "to": to}))


def _origin(path: Path | None, text: str | None) -> dict[str, str]:
    if path is not None and text is None:
        return {"path": os.fsdecode(path)}
    if text is not None and path is None:
        return {"text": text}
    raise UsageError("give either a path or `text`")


def _call(operation: str, request: Mapping[str, object]) -> Any:
    return parse(_native.call(operation, _native.to_json(request), []))
