#!/usr/bin/env python3
"""Time `unchanged` on a tree of many files, beside `sha256sum`, and print a Markdown table. The files are cached."""

import argparse
import os
import random
import sys
import tempfile
from pathlib import Path

from compare import spawn

CONTRACT = "upheld: 1\ndone: {objective: Touch nothing., conditions: [{id: same, unchanged: ['tree/**']}]}\n"


def plant(tree: Path, files: int) -> int:
    """Gives the bytes written. Sizes are like those of source files: most are small, and a few are not."""
    chance, total = random.Random(1), 0
    for number in range(files):
        path = tree / f"{number // 1000}/{number // 25}/{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        total += path.write_bytes(chance.randbytes(int(chance.lognormvariate(8, 1.2))))
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("upheld", help="the program to time")
    parser.add_argument("--files", type=int, default=50_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        tree, contract = Path(folder, "tree"), Path(folder, "upheld.yaml")
        contract.write_text(CONTRACT, "utf-8")
        size = plant(tree, args.files)
        done, check = [args.upheld, "done"], [args.upheld, "done", "check", "-c", str(contract)]
        commands = {
            "`upheld done begin`": [*done, "begin", "--restart", "-c", str(contract)],
            "`upheld done check`": check,
            "`upheld done check`, one thread": ["env", "RAYON_NUM_THREADS=1", *check],
            "`find -exec sha256sum`": ["find", str(tree), "-type", "f", "-exec", "sha256sum", "{}", "+"],
        }
        print(f"{args.files:,} files, {size / 1e6:.0f} MB, {os.cpu_count()} cores, best of 3\n")
        print("| Command | Wall (s) | CPU (s) | Peak (MB) |\n|---|---|---|---|")
        for name, command in commands.items():
            best = min((spawn(command, expected_codes=(0,)) for _ in range(3)), key=lambda run: run.wall_s)
            print(f"| {name} | {best.wall_s:.2f} | {best.cpu_s:.2f} | {best.peak_mb} |")
        (tree / "0/0/0.txt").write_text("changed", "utf-8")
        if "changed: tree/0/0/0.txt" not in spawn(check, expected_codes=(1,)).stdout:
            sys.exit("the changed file was not named")


if __name__ == "__main__":
    main()
