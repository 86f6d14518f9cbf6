"""Deterministic contracts on what an AI agent did.

``evaluate(expect(run).tool_cardinality("issue_refund", per="order_id", at_most=1))`` fails a test whose agent
refunded an order twice. ``Contract.load(path).check(traces)`` judges many runs at once.
"""

from . import aoc
from ._capture import Capture, capture
from ._chain import Chain, expect
from ._contract import Contract
from ._errors import (
    ContractError,
    ContractFailed,
    InputError,
    NotEvaluated,
    Problem,
    UpheldError,
    UsageError,
)
from ._judge import Judge, evaluate, inspect
from ._native import VERSION as _VERSION
from ._related import Related, related
from ._results import Counts, Report, RuleResult, RuleTally, RunResult
from ._run import Call, OTelAdapter, Run

__version__ = _VERSION

__all__ = [
    "Call",
    "Capture",
    "Chain",
    "Contract",
    "ContractError",
    "ContractFailed",
    "Counts",
    "InputError",
    "Judge",
    "NotEvaluated",
    "OTelAdapter",
    "Problem",
    "Related",
    "Report",
    "RuleResult",
    "RuleTally",
    "Run",
    "RunResult",
    "UpheldError",
    "UsageError",
    "capture",
    "aoc",
    "evaluate",
    "expect",
    "inspect",
    "related",
]
