"""Shuffled spans, and a local cluster of two executors with one core each, for suite/spark.py and tests/spark.

`lake.py RUNS FOLDER` requires that Spark's verdicts equal those of `upheld check`, and prints its figures as JSON.
"""

# PySpark is too large to install for the type checker alone.
# mypy: disable-error-code="import-not-found, import-untyped"

import json
import os
import random
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyspark
import upheld
from pyspark.sql import SparkSession

Json = dict[str, Any]

CONTRACT = Path(__file__).resolve().parent / "refund-desk.yaml"
FILES = 16
SPANS_IN_REQUEST = 20
OF_RESULT = ("rule", "status", "applied", "calls", "related", "explanation", "reason", "records_from")


def cluster(folder: Path, **settings: str) -> SparkSession:
    """Two executors that listen on loopback alone, and keep their files in `folder`."""
    home = folder / "spark-home"
    home.mkdir()
    # Workers write below Spark's home, which is inside the installed package.
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(Path(pyspark.__file__).parent / name)
    (home / "RELEASE").touch()
    os.environ.update(
        SPARK_HOME=str(home),
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_LOCAL_HOSTNAME="127.0.0.1",
        SPARK_LOCAL_DIRS=str(folder),
        SPARK_SCALA_VERSION="2.13",
        PYSPARK_PYTHON=sys.executable,
    )
    builder = SparkSession.builder.master("local-cluster[2,1,1024]")
    usual = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false", "spark.sql.shuffle.partitions": "8"}
    # So that no job starts on one executor alone.
    usual["spark.scheduler.minRegisteredResourcesRatio"] = "1"
    usual["spark.cores.max"] = "2"
    return builder.config(map={**usual, **settings}).getOrCreate()


def spans_of(run: int, chance: random.Random) -> Iterator[Json]:
    """Half of the runs name a conversation, on their roots alone, and half of those are two traces."""
    order = {"order_id": f"O-{run}", "amount_cents": 20_000 if chance.random() < 0.03 else 4_999}
    tools = ["lookup_order", "issue_refund", *["issue_refund"] * (chance.random() < 0.1), "notify_customer"]
    named = {"gen_ai.conversation.id": f"ticket-{run}"} if run % 2 else {}
    traces = [tools[:1], tools[1:]] if run % 4 == 1 else [tools]
    is_recorded = chance.random() > 0.02
    for position, own in enumerate(traces):
        trace, start = f"{chance.getrandbits(128):032x}", 1_790_000_000 + run + 100 * position
        yield span(trace, 1, start, start + 99, {"gen_ai.operation.name": "invoke_agent", **named})
        for number, tool in enumerate(own, 2):
            call = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool}
            if is_recorded:
                call["gen_ai.tool.call.arguments"] = call["gen_ai.tool.call.result"] = json.dumps(order)
            yield span(trace, number, start + 2 * number, start + 2 * number + 1, call)


def span(trace: str, number: int, start_s: int, end_s: int, attributes: dict[str, str]) -> Json:
    return {
        "traceId": trace,
        "spanId": f"{number:016x}",
        "parentSpanId": f"{1:016x}" if number > 1 else "",
        "startTimeUnixNano": f"{start_s}000000000",
        "endTimeUnixNano": f"{end_s}000000000",
        "attributes": [{"key": key, "value": {"stringValue": text}} for key, text in attributes.items()],
    }


def write_shuffled(spans: Iterable[Json], folder: Path, files: int = FILES, size: int = SPANS_IN_REQUEST) -> int:
    """Deals the spans into requests and files at random, and gives their number."""
    texts = [json.dumps(span, separators=(",", ":")) for span in spans]
    random.Random(2).shuffle(texts)
    folder.mkdir()
    for file in range(files):
        own = texts[file::files]
        requests = (",".join(own[start : start + size]) for start in range(0, len(own), size))
        lines = ('{"resourceSpans":[{"scopeSpans":[{"spans":[' + request + "]}]}]}\n" for request in requests)
        (folder / f"{file:02}.jsonl").write_text("".join(lines))
    return len(texts)


def verdict(run: Json, run_status: str, result: Json) -> str:
    """All that is said of one run and rule, but for the run's place in the input."""
    of_run = [run["id"], run["traces"], run_status, run.get("missing") or []]
    return repr(of_run + [result.get(field) or None for field in OF_RESULT])


def verdicts_of_check(contract: Path, *arguments: str | Path) -> Counter[str]:
    command = [sys.executable, "-m", "upheld", "check", "-c", contract, "--format", "jsonl", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        runs = map(json.loads, process.stdout or [])
        return Counter(verdict(run, run["status"], result) for run in runs for result in run["results"])


def verdicts_of_rows(rows: Iterable[Json]) -> Counter[str]:
    return Counter(verdict(row, row["run_status"], row) for row in rows)


def measure(runs: int, folder: Path) -> Json:
    from pyarrow import dataset

    chance, traces, results = random.Random(1), folder / "traces", folder / "results"
    spans = write_shuffled((span for run in range(runs) for span in spans_of(run, chance)), traces)
    with cluster(folder) as spark:
        upheld.spark.check(spark.read.text(str(traces)).limit(10), CONTRACT).count()  # Starts the executors.
        start = time.perf_counter()
        upheld.spark.check(spark.read.text(str(traces)), CONTRACT).write.parquet(str(results))
        seconds = time.perf_counter() - start
    table = dataset.dataset(results)
    ours = verdicts_of_rows(row for batch in table.to_batches() for row in batch.to_pylist())
    theirs = verdicts_of_check(CONTRACT, traces)
    if ours != theirs:
        sys.exit(f"Spark alone says {list(ours - theirs)[:3]}, and check alone {list(theirs - ours)[:3]}")
    statuses = table.to_table(["id", "run_status"]).group_by(["id", "run_status"]).aggregate([])["run_status"]
    if len(statuses) != runs:
        sys.exit(f"both found {len(statuses)} runs, and not {runs}")
    return {"spans": spans, "results": ours.total(), "wall_s": seconds}


if __name__ == "__main__":
    print(json.dumps(measure(int(sys.argv[1]), Path(sys.argv[2]))))
