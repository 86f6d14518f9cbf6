"""Fails unless the risk quotes its line exactly."""

import json
import sys
from pathlib import Path

risk = json.loads(Path("risk.json").read_text("utf-8"))
line = Path("src/retry.py").read_text("utf-8").splitlines()[risk["line"] - 1].strip()
if line != risk["quote"]:
    sys.exit(f"line {risk['line']} is {line!r}, not {risk['quote']!r}")
