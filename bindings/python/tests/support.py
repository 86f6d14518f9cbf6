from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
DESK = ROOT / "examples/refund-desk"
ATTEST = ROOT.parent / "shared/data/attest"
needs_shared = pytest.mark.skipif(not ATTEST.is_dir(), reason="needs ../shared")

REFUND = {"tool": "issue_refund", "args": {"order_id": "A-1"}, "result": "ok"}
