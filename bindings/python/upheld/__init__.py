"""Deterministic contracts on what an AI agent did.

``evaluate(expect(run).tool_cardinality("issue_refund", per="order_id", at_most=1))`` fails a test whose agent
refunded an order twice. ``Contract.load(path).check(traces)`` judges many runs at once.
"""

from . import aoc, done, spark
from ._capture import Capture, capture
from ._chain import Chain, expect
from ._contract import Contract, Rule
from ._errors import (
    ContractError,
    DeniedError,
    InputError,
    LedgerError,
    NotEvaluatedError,
    Problem,
    UpheldError,
    UsageError,
    VerdictError,
    ViolationError,
)
from ._guard import Guard, Objection
from ._judge import Judge, evaluate, inspect
from ._native import VERSION as _VERSION
from ._native import Decision
from ._related import Related, related
from ._results import AssertionResult, Counts, Report, RuleTally, RunResult
from ._run import Call, Gap, OTelAdapter, Run, Usage

__version__ = _VERSION

__all__ = [
    "AssertionResult",
    "Call",
    "Capture",
    "Chain",
    "Contract",
    "ContractError",
    "Counts",
    "Decision",
    "DeniedError",
    "Gap",
    "Guard",
    "InputError",
    "Judge",
    "LedgerError",
    "NotEvaluatedError",
    "OTelAdapter",
    "Objection",
    "Problem",
    "Related",
    "Report",
    "Rule",
    "RuleTally",
    "Run",
    "RunResult",
    "UpheldError",
    "Usage",
    "UsageError",
    "VerdictError",
    "ViolationError",
    "capture",
    "aoc",
    "done",
    "evaluate",
    "expect",
    "inspect",
    "related",
    "spark",
]
