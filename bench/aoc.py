#!/usr/bin/env python3
"""Time `upheld aoc` on many small documents and on large ones, and print a Markdown table."""

import argparse
import tempfile
from pathlib import Path

from compare import spawn

EXAMPLE = Path(__file__).resolve().parent.parent / "examples/aoc/refunds.aoc.yaml"
# The cooldown is a finding, so the report grows with the document too.
ACTION = """\
  - id: action.update-{0}
    label: Update record {0}
    effect_class: reversible_internal
    gate: review_required
    cooldown: {{window_minutes: 15}}
"""


def document(actions: int) -> str:
    """The example, which has two actions, with more."""
    added = "".join(ACTION.format(n) for n in range(actions - 2))
    return EXAMPLE.read_text("utf-8").replace("actions:\n", f"actions:\n{added}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("upheld", help="a release build of the program")
    parser.add_argument("--repeat", type=int, default=5, help="the least time of this many runs is shown")
    args = parser.parse_args()
    print("| Input | Command | CPU seconds |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as temporary:
        (folder := Path(temporary, "many")).mkdir()
        for n in range(1000):
            (folder / f"{n}.yaml").write_text(document(5), encoding="utf-8")
        validations = ["validate", "validate --format json"]
        cases = [("1,000 documents of 5 actions", folder, validations)]
        for actions in (1_000, 10_000):
            (path := Path(temporary, f"{actions}.yaml")).write_text(document(actions), encoding="utf-8")
            cases.append((f"{actions:,} actions", path, [*validations, "normalize"]))
        for name, path, commands in cases:
            for command in commands:
                runs = (spawn([args.upheld, "aoc", *command.split(), str(path)], (0,)) for _ in range(args.repeat))
                print(f"| {name} | `{command}` | {min(run.cpu_s for run in runs):.3f} |")


if __name__ == "__main__":
    main()
