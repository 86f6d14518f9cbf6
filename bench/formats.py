#!/usr/bin/env python3
"""Time `upheld check` on one run and on many, in each format, and print a Markdown table."""

import argparse
import gzip
import statistics
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import zstandard
from compare import CONTRACT, spawn
from samples import WRITERS

COMPRESSORS: dict[str, Callable[[bytes], bytes]] = {"gzip": gzip.compress, "zstd": zstandard.compress}
YARDSTICK = "otlp-json"


def samples(megabytes: int, only: list[str]) -> Iterator[tuple[str, bytes, bytes, int]]:
    """Each format's name, a small file, a large file, and the bytes that the large one expands to."""
    for name, write in WRITERS.items():
        if only and name not in (*only, YARDSTICK):
            continue
        small = write(0)
        large = b"".join(write(n) for n in range(megabytes * 10**6 // len(small)))
        yield name, small, large, len(large)
        if name == YARDSTICK:
            yield from ((kind, pack(small), pack(large), len(large)) for kind, pack in COMPRESSORS.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("upheld", help="a release build of the program")
    parser.add_argument("only", nargs="*", help="the formats to time, if not all")
    parser.add_argument("--megabytes", type=int, default=40, help="the size of each large file")
    arguments = parser.parse_args()

    def cpu_s(path: Path) -> float:
        command = [arguments.upheld, "check", "-c", CONTRACT, "--group-by", "trace", "--format", "jsonl", str(path)]
        return spawn(command, expected_codes=(1, 3)).cpu_s

    print("| Format | One run, CPU ms | Many, MB per CPU s | Share of OTLP/JSON's speed |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for name, small, large, size in samples(arguments.megabytes, arguments.only):
            one, many, yardstick = Path(folder, "one"), Path(folder, name), Path(folder, YARDSTICK)
            one.write_bytes(small)
            many.write_bytes(large)
            pairs = [(cpu_s(many), cpu_s(yardstick)) for _ in range(5)]
            speed = size / 1e6 / min(own for own, _ in pairs)
            share = speed / (yardstick.stat().st_size / 1e6 / min(other for _, other in pairs))
            millis = statistics.median(cpu_s(one) for _ in range(21)) * 1e3
            print(f"| {name} | {millis:.1f} | {speed:.0f} | {share:.2f} |", flush=True)


if __name__ == "__main__":
    main()
