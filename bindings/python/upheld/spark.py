"""Checks of the traces in a Spark DataFrame. It needs the extra ``upheld[spark]``, on the driver and every executor."""

# PySpark is too large to install for the type checker alone.
# mypy: disable-error-code="import-not-found, import-untyped"

from __future__ import annotations

from . import _native
from ._contract import Contract
from ._errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Literal

    from pyarrow import Array, RecordBatch
    from pyspark.sql import Column, DataFrame

    from ._types import Path

__all__ = ["check"]

_ROW = ["key", "order", "cargo"]
_RUN = (
    "id string, source string, index int, traces int, status string, missing array<string>, "
    "results array<struct<rule string, status string, applied boolean, calls array<int>, related array<int>, "
    "explanation string, reason string, records_from string>>"
)
_SHUFFLES = {"conversation": 3, "trace": 2}
_OFFSET_BYTES = 8


def check(
    spans: DataFrame,
    contract: Contract | Path,
    *,
    column: str | None = None,
    source: str | None = None,
    group_by: Literal["conversation", "trace"] = "conversation",
) -> DataFrame:
    """A row for each run and rule, and one with the status ``error`` for each input that cannot be read.

    Raises `UsageError` at once for a rule that needs other runs or a world.

    Args:
        spans: Each row holds whole documents: OTLP requests, whose spans may lie in any order, or transcripts.
        contract: It travels to the executors with the files that it names.
        column: The column of those documents, unless it is the only one, ``value`` or ``content``.
        source: A column that names each row in the results. The default is the row's file.
        group_by: What makes spans one run.
    """
    if not hasattr(spans, "mapInArrow"):
        raise UsageError(f"expected a Spark DataFrame, not a `{type(spans).__name__}`")
    if group_by not in _SHUFFLES:
        raise UsageError(f'`group_by` must be "conversation" or "trace", not {group_by!r}')
    from pyspark.sql import functions

    compiled = (contract if isinstance(contract, Contract) else Contract.load(contract))._compiled
    portable = compiled.call("portable", b"{}", [])

    def stage(rows: DataFrame, operation: str, is_last: bool = False) -> DataFrame:
        request = _native.to_json({"group_by": group_by, "is_last": is_last})
        _native.Task(compiled, request)  # A refusal belongs here, and not in an executor's log.
        return rows.mapInArrow(_work(portable, request, operation), ", ".join(f"`{name}` binary" for name in _ROW))

    def shuffled(rows: DataFrame) -> DataFrame:
        return rows.repartition("key").sortWithinPartitions("key", "order")

    operation, content = _content(spans, column)
    name = functions.input_file_name() if source is None else functions.col(source).cast("string")
    name = functions.coalesce(functions.nullif(name, functions.lit("")), functions.lit("<rows>"))
    rows = stage(spans.select(name.cast("binary").alias("source"), content.alias("content")), operation)
    for _ in range(_SHUFFLES[group_by] - 1):
        rows = stage(shuffled(rows), "shuffled")
    # This row becomes an error if no task saw a run, since an empty result would look like a clean one.
    question = spans.sparkSession.range(1, numPartitions=1).select(*(functions.lit(b"?").alias(name) for name in _ROW))
    return _results(stage(shuffled(rows.union(question)), "shuffled", is_last=True))


def _content(spans: DataFrame, column: str | None) -> tuple[str, Column]:
    """The documents as bytes, and the operation that reads them."""
    from pyspark.sql import functions

    usual = spans.columns if len(spans.columns) == 1 else {"value", "content"} & set(spans.columns)
    if column is None and len(usual) != 1:
        raise UsageError(f"say with `column` which one holds the traces: {', '.join(spans.columns)}")
    content = spans[next(iter(usual)) if column is None else column]
    kind = spans.select(content).schema[0].dataType.typeName()
    if kind in ("array", "struct", "map", "variant"):
        # A null argument is not an absent one.
        content = functions.to_json(content, {"ignoreNullFields": "false"})
    elif kind not in ("string", "binary"):
        raise UsageError(f"the column of traces holds `{kind}`, and not text, bytes or nested values")
    return "bytes" if kind == "binary" else "text", functions.coalesce(content.cast("binary"), functions.lit(b"null"))


def _results(rows: DataFrame) -> DataFrame:
    from pyspark.sql import functions

    runs = rows.select(functions.from_json(rows["cargo"].cast("string"), _RUN, {"mode": "FAILFAST"}).alias("run"))
    of_run = ["run.id", "run.source", "run.index", "run.traces", "run.status AS run_status", "run.missing"]
    results = runs.selectExpr(*of_run, "inline(run.results)")
    return results.withColumns(
        {name: functions.coalesce(name, functions.array()) for name in ("missing", "calls", "related")}
    )


def _work(contract: bytes, request: bytes, operation: str) -> Callable[[Iterable[RecordBatch]], Iterator[RecordBatch]]:
    def work(batches: Iterable[RecordBatch]) -> Iterator[RecordBatch]:
        task = _native.Task(_native.Contract(contract), request)
        for batch in batches:
            yield _batch(task.call(operation, [blob for values in batch.columns for blob in _blobs(values)]))
        yield _batch(task.call("finish", []))

    return work


def _blobs(values: Array) -> tuple[bytes, bytes]:
    values = values.cast("large_binary")
    _, offsets, data = values.buffers()
    offsets = offsets.slice(values.offset * _OFFSET_BYTES, (len(values) + 1) * _OFFSET_BYTES)
    return offsets.to_pybytes(), b"" if data is None else data.to_pybytes()


def _batch(blobs: list[bytes]) -> RecordBatch:
    import pyarrow

    def values(offsets: bytes, data: bytes) -> Array:
        buffers = [None, pyarrow.py_buffer(offsets), pyarrow.py_buffer(data)]
        return pyarrow.Array.from_buffers(pyarrow.large_binary(), len(offsets) // _OFFSET_BYTES - 1, buffers)

    return pyarrow.record_batch([column.cast("binary") for column in map(values, blobs[::2], blobs[1::2])], _ROW)
