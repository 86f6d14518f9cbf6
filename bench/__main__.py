"""Times upheld's features, and prints one Markdown table. Exits with 1 if a benchmark could not run or got a wrong
answer. A missed target is only marked, because a busy machine misses some."""

import argparse
import importlib
import os
import pkgutil
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator
from pathlib import Path

import suite
from artifacts import Artifacts, Skipped, build
from figures import Figure, table
from harness import BENCHMARKS, Bench
from measure import start_launcher


def results(name: str, bench: Bench) -> Iterator[Figure | tuple[str, str]]:
    start = time.perf_counter()
    try:
        yield from BENCHMARKS[name](bench)
    except Skipped as skipped:
        yield str(skipped), "skipped"
    except Exception as error:
        traceback.print_exc()
        yield f"{type(error).__name__}: see standard error", "FAILED"
    print(f"{name} took {time.perf_counter() - start:.0f} s", file=sys.stderr)


def main() -> int:
    start_launcher()
    for module in pkgutil.iter_modules(suite.__path__):
        importlib.import_module(f"suite.{module.name}")
    listing = "\n".join(f"  {name:16}{(run.__doc__ or '').splitlines()[0]}" for name, run in BENCHMARKS.items())
    parser = argparse.ArgumentParser(
        "scripts/bench", description=__doc__, epilog=f"names:\n{listing}", formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="the benchmarks to run, if not all")
    parser.add_argument("--quick", action="store_true", help="small inputs, which give rough figures")
    parser.add_argument("--built", type=Path, metavar="DIR", help="build nothing: use a folder like target/release")
    args = parser.parse_intermixed_args()
    if unknown := [name for name in args.names if name not in BENCHMARKS]:
        parser.error(f"there is no benchmark `{unknown[0]}`; choose from {', '.join(BENCHMARKS)}")
    if args.built and not (args.built / "upheld").is_file():
        parser.error(f"there is no program `upheld` in {args.built}")

    rows: list[tuple[str, Figure | tuple[str, str]]] = []
    with tempfile.TemporaryDirectory(prefix="upheld-bench-") as common:
        artifacts = Artifacts((args.built or build()).resolve(), Path(common))
        for name in args.names or BENCHMARKS:
            with tempfile.TemporaryDirectory(dir=common) as folder:
                rows += [(name, row) for row in results(name, Bench(artifacts, Path(folder), args.quick))]
    print(table(rows))
    print(f"\n{'Quick' if args.quick else 'Full'} sizes, {os.cpu_count()} cores, load {os.getloadavg()[1]:.1f}.")
    return int(any(not isinstance(row, Figure) and row[1] == "FAILED" for _, row in rows))


if __name__ == "__main__":
    sys.exit(main())
