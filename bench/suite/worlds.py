import json
import random
import sqlite3
from contextlib import closing
from pathlib import Path

from figures import Figure
from harness import Bench, Figures, benchmark, postgres_url, psql
from measure import best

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
    url = postgres_url() + "&options=-csearch_path%3Dupheld_bench"
    script = ["SET client_min_messages = error; DROP SCHEMA IF EXISTS upheld_bench CASCADE;"]
    script += ["CREATE SCHEMA upheld_bench;", SCHEMA]
    for name, rows in world.items():
        script += [f"COPY {name} FROM STDIN;", *("\t".join(map(str, row)) for row in rows), "\\."]
    psql(url, "\n".join([*script, ""]))
    return url


@benchmark
def worlds(bench: Bench) -> Figures:
    """Five effect rules on a small and a large world, from each source. A server's time is not counted."""
    check = ["check", *(part for rule in RULES for part in ("-r", rule)), "--world"]
    few, many = 10_000, bench.size(1_000_000, 100_000)
    contents = {records: tables(records) for records in (few, many)}
    for name, write in {"JSON": as_json, "SQLite": as_sqlite, "PostgreSQL": as_postgres}.items():
        small, large = (
            best(bench.command(*check, write(world, bench.folder / f"{name}-{records}")))[0]
            for records, world in contents.items()
        )
        each = small.cpu_s * 1e6 / few
        yield Figure(f"{name}, {few:,} records", each, "µs a record")
        yield Figure(f"{name}, {many:,} records", large.cpu_s * 1e6 / many, "µs a record", at_most=2 * each)
        yield Figure(f"{name}, {many:,} records, peak memory", large.peak_mb, "MB")
