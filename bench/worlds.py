#!/usr/bin/env python3
"""Time the five effect rules on worlds of growing size, from each kind of source, and print a Markdown table.

PostgreSQL is timed if UPHELD_TEST_POSTGRES holds the URL that `.ci/postgres` prints. The server's time is not counted.
"""

import argparse
import json
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

from compare import spawn

Tables = dict[str, list[tuple[str | int, ...]]]

RULES = [
    'count("refunds", at_least=1, status="paid")',
    'unique("refunds", by="order_id")',
    'idempotent("refunds")',
    'sum("refunds", "amount", at_most=related("orders", "amount", on="order_id"))',
    'matches("refunds", "customer", related("orders", "customer", on="order_id"))',
]
ORDER = ["order_id text", "customer text", "amount bigint"]
COLUMNS = {"orders": ORDER, "refunds": ["id bigint", *ORDER, "status text", "idempotency_key text"]}
SCHEMA = "".join(
    f"CREATE TABLE {name} ({', '.join(columns)}, PRIMARY KEY ({columns[0].split()[0]}));"
    for name, columns in COLUMNS.items()
)


def tables(records: int) -> Tables:
    """Half are orders, and half their refunds, in another order."""
    orders: list[tuple[str | int, ...]] = [(f"O-{n:07}", f"C-{n % 9973}", 100 + n % 900) for n in range(records // 2)]
    refunded = random.Random(1).sample(orders, len(orders))
    return {"orders": orders, "refunds": [(n, *order, "paid", f"key-{n}") for n, order in enumerate(refunded)]}


def as_json(world: Tables, path: Path) -> str:
    fields = {name: [column.split()[0] for column in columns] for name, columns in COLUMNS.items()}
    state = {name: [dict(zip(fields[name], row, strict=True)) for row in rows] for name, rows in world.items()}
    path.write_text(json.dumps(state), encoding="utf-8")
    return str(path)


def as_sqlite(world: Tables, path: Path) -> str:
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(SCHEMA)
        for name, rows in world.items():
            database.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(COLUMNS[name]))})", rows)
    return str(path)


def as_postgres(world: Tables, _: Path) -> str:
    url = os.environ["UPHELD_TEST_POSTGRES"] + "&options=-csearch_path%3Dupheld_bench"
    script = ["SET client_min_messages = error; DROP SCHEMA IF EXISTS upheld_bench CASCADE;"]
    script += ["CREATE SCHEMA upheld_bench;", SCHEMA]
    for name, rows in world.items():
        script += [f"COPY {name} FROM STDIN;", *("\t".join(map(str, row)) for row in rows), "\\."]
    # With `check`, a failure would print the URL and its password.
    loaded = subprocess.run(["psql", "-Xq", "-v", "ON_ERROR_STOP=1", url], input="\n".join([*script, ""]), text=True)
    if loaded.returncode != 0:
        sys.exit("psql could not load the world")
    return url


def build(write: Callable[[Tables, Path], str], records: int, path: Path) -> str:
    return write(tables(records), path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("upheld", help="a release build of the program")
    parser.add_argument("--records", type=int, nargs="+", default=[1_000, 10_000, 100_000, 1_000_000])
    arguments = parser.parse_args()
    writers: dict[str, Callable[[Tables, Path], str]] = {"JSON": as_json, "SQLite": as_sqlite}
    if os.environ.get("UPHELD_TEST_POSTGRES"):
        writers["PostgreSQL"] = as_postgres
    else:
        print("PostgreSQL is skipped: UPHELD_TEST_POSTGRES is not set", file=sys.stderr)

    check = [arguments.upheld, "check", *(part for rule in RULES for part in ("-r", rule)), "--world"]
    print("| Source | Records | CPU ms | CPU µs a record | Wall ms | Peak MB |\n|---|--:|--:|--:|--:|--:|")
    # A child's peak memory starts from its parent's, so another process builds the worlds.
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as builder:
        for name, write in writers.items():
            for records in arguments.records:
                source = builder.submit(build, write, records, Path(folder, f"{name}-{records}")).result()
                cpu_s, wall_s, peak_mb, _ = min(spawn([*check, source], expected_codes=(0,)) for _ in range(3))
                times = f"{cpu_s * 1e3:.1f} | {cpu_s * 1e6 / records:.2f} | {wall_s * 1e3:.0f}"
                print(f"| {name} | {records:,} | {times} | {peak_mb} |", flush=True)


if __name__ == "__main__":
    main()
