"""Types for annotations. Importing ``typing`` costs more than the whole package, so only type checkers import this."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from os import PathLike
from typing import Any, Literal, TypeAlias, TypedDict

Status: TypeAlias = Literal["pass", "soft_fail", "not_evaluated", "hard_fail"]
Verdict: TypeAlias = Literal["passed", "failed", "error", "not_evaluated"]
Outcome: TypeAlias = Literal["succeeded", "failed", "refused", "returned", "pending"]
Action: TypeAlias = Literal["allow", "deny", "ask"]
Mode: TypeAlias = Literal["enforce", "observe"]
GroupBy: TypeAlias = Literal["conversation", "trace", "file"]

Path: TypeAlias = str | PathLike[str]
Names: TypeAlias = str | Sequence[str]
Number: TypeAlias = int | float | Decimal


class Sections(TypedDict, total=False):
    """The top-level keys of a contract file."""

    failed_when: str | bool | None
    refused_when: str | bool | None
    records: Mapping[str, Mapping[str, Any]] | None
    groups: Mapping[str, Any] | None
    constants: Mapping[str, Any] | None
    tools: Path | Sequence[Any] | Mapping[str, Any] | None
    spans: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None
