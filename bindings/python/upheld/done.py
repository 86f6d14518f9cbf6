"""Whether a task is done, decided from evidence. `Contract.done_begin` and `Contract.done_check` gather it."""

from __future__ import annotations

import os

from . import _native
from ._data import Record, parse
from ._errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any, Literal

    from ._types import Path

    Verdict = Literal["complete", "incomplete", "invalid_observation", "invalid_specification"]
    Kind = Literal["text", "test_receipt", "trace", "file", "image", "audio", "video", "human_approval"]

__all__ = ["Beginning", "Completion", "Evidence", "Finding", "Item", "Report", "Violation", "evaluate", "verify"]


class Evidence:
    """Something that grounds a finding. Only its digest is kept: give its ``content``, or else its ``sha256``."""

    __slots__ = ("kind", "sha256", "locator", "producer")

    def __init__(
        self,
        kind: Kind,
        locator: str,
        *,
        content: bytes | str | None = None,
        sha256: str | None = None,
        producer: str | None = None,
    ) -> None:
        import hashlib

        if (content is None) == (sha256 is None):
            raise UsageError("give evidence either its `content` or its `sha256`")
        if content is not None:
            sha256 = hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()
        self.kind, self.sha256, self.locator, self.producer = kind, sha256, locator, producer

    def _request(self) -> dict[str, object]:
        named = {"artifact_sha256": self.sha256, "source_locator": self.locator}
        return {"kind": self.kind, "producer": self.producer, **named}


class Finding:
    """What your own oracle says of an ``external`` predicate. ``passed`` is `None` if it could not tell."""

    __slots__ = ("passed", "evidence", "detail")

    def __init__(self, passed: bool | None, evidence: Sequence[Evidence] = (), *, detail: str = "") -> None:
        self.passed, self.evidence, self.detail = passed, list(evidence), detail

    def _request(self) -> dict[str, object]:
        evidence = [piece._request() for piece in self.evidence]
        return {"passed": self.passed, "evidence": evidence, "details": [self.detail]}


class Violation(Record):
    """One reason why a task is not complete."""

    __slots__ = ("code", "subject", "message")
    code: str
    subject: str | None
    message: str


class Report(Record):
    """The verdict on a specification and an observation. It is true only if that is ``complete``."""

    __slots__ = (
        "verdict",
        "violations",
        "counts",
        "sha256",
        "specification_sha256",
        "observation_sha256",
        "path",
        "signed",
        "text",
    )
    verdict: Verdict
    violations: list[Violation]
    counts: dict[str, int]
    sha256: str
    specification_sha256: str | None
    observation_sha256: str | None
    path: str | None
    signed: Literal["no", "by_unknown_key", "by_given_key"] | None
    """Only `verify` sets it."""
    text: str

    def __init__(self, members: Mapping[str, Any], /) -> None:
        super().__init__(members, violations=[Violation(violation) for violation in members["violations"]])

    def __bool__(self) -> bool:
        return self.verdict == "complete"

    def __str__(self) -> str:
        return self.text


class Item(Record):
    """One predicate, and what its oracle found."""

    __slots__ = ("id", "phase", "description", "passed", "details", "is_final")
    id: str
    phase: Literal["precondition", "invariant", "condition"]
    description: str
    passed: bool | None
    details: list[str]
    is_final: bool


class Beginning(Record):
    """It is false if a precondition does not hold, and nothing was recorded."""

    __slots__ = ("has_begun", "specification_sha256", "files", "items", "text")
    has_begun: bool
    specification_sha256: str
    files: int
    items: list[Item]
    text: str

    def __init__(self, members: Mapping[str, Any], /) -> None:
        super().__init__(members, items=[Item(item) for item in members["items"]])

    def __bool__(self) -> bool:
        return self.has_begun

    def __str__(self) -> str:
        return self.text


class Completion(Record):
    """It is true only if the task is complete, and ``str`` gives the checklist."""

    __slots__ = (
        "verdict",
        "can_be_mended",
        "is_pinned",
        "changed",
        "items",
        "notes",
        "report",
        "specification",
        "observation",
        "text",
    )
    verdict: Verdict
    can_be_mended: bool
    is_pinned: bool
    changed: list[str]
    items: list[Item]
    notes: list[str]
    report: Report
    specification: str
    observation: str
    text: str

    def __init__(self, members: Mapping[str, Any], /) -> None:
        super().__init__(members, items=[Item(item) for item in members["items"]], report=Report(members["report"]))

    def __bool__(self) -> bool:
        return bool(self.report)

    def __str__(self) -> str:
        return self.text


def evaluate(
    specification: Path | Mapping[str, object],
    observation: Path | Mapping[str, object],
    *,
    out: Path | None = None,
    sign: Path | None = None,
) -> Report:
    """Holds an observation to a specification. Each is a path, JSON text or a dict.

    ``out`` is a folder to keep the three documents in, and ``sign`` the file of a private key.
    """
    documents = {"specification": _document(specification), "observation": _document(observation)}
    return Report(_call("done_evaluate", {**documents, "keep": _paths(out=out, sign=sign)}))


def verify(path: Path, *, key: Path | None = None, specification: Path | None = None) -> list[Report]:
    """Derives a kept report again, or each one in a folder. Raises `InputError` unless all are verified.

    A report that is verified may still be ``incomplete``. ``key`` is the public key that must have signed it.
    """
    return [Report(report) for report in _call("done_verify", _paths(path=path, key=key, specification=specification))]


def _document(document: Path | Mapping[str, object]) -> dict[str, str]:
    if isinstance(document, str) and document.lstrip().startswith("{"):
        return {"text": document}
    if isinstance(document, (str, os.PathLike)):
        return {"path": os.fsdecode(document)}
    return {"text": _native.to_json(document).decode()}


def _paths(**paths: Path | None) -> dict[str, str]:
    return {name: os.fsdecode(path) for name, path in paths.items() if path is not None}


def _findings(evidence: Mapping[str, Finding] | None) -> dict[str, object]:
    if not all(isinstance(finding, Finding) for finding in (evidence or {}).values()):
        raise UsageError("each value of `evidence` must be an `upheld.done.Finding`")
    return {id: finding._request() for id, finding in (evidence or {}).items()}


def _call(operation: str, request: Mapping[str, object]) -> Any:
    return parse(_native.call(operation, _native.to_json(request), []))
