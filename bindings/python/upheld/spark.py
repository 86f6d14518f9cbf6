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
    "id string, source string, row_sha256 string, index int, traces int, status string, missing array<string>, "
    "results array<struct<rule string, status string, applied boolean, calls array<int>, related array<int>, "
    "explanation string, reason string, records_from string>>"
)
_SHUFFLES = {"conversation": 3, "trace": 1}
_OFFSET_BYTES = 8
# The engine gets about this much of a batch at a time, since it holds all the results of what it is given.
_SLICE_BYTES = 4 << 20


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
    if spans.isStreaming:
        raise UsageError("a stream never shows that a run is whole: check stored traces, or use `upheld watch`")
    if group_by not in _SHUFFLES:
        raise UsageError(f'`group_by` must be "conversation" or "trace", not {group_by!r}')
    from pyspark.sql import functions

    compiled = (contract if isinstance(contract, Contract) else Contract.load(contract))._compiled
    portable, request = compiled.call("portable", b"{}", []), _native.to_json({"group_by": group_by})
    _native.Task(compiled, request)  # A refusal belongs here, and not in an executor's log.

    def stage(rows: DataFrame, operation: str) -> DataFrame:
        return rows.mapInArrow(_work(portable, request, operation), ", ".join(f"`{name}` binary" for name in _ROW))

    operation, content = _content(spans, column)
    # This row becomes an error if no task saw a run, since an empty result would look like a clean one.
    question = spans.sparkSession.range(1, numPartitions=1).select(*(functions.lit(b"?").alias(name) for name in _ROW))
    rows = stage(_with_source(spans, source, content), operation).union(question)
    for _ in range(_SHUFFLES[group_by]):
        rows = stage(rows.repartition("key").sortWithinPartitions("key", "order"), "shuffled")
    return _results(rows)


def _column(spans: DataFrame, name: str) -> Column:
    """To Spark, a dot in a name leads into a struct, even where a column has that very name."""
    return spans["`" + name.replace("`", "``") + "`" if name in spans.columns else name]


def _with_source(spans: DataFrame, source: str | None, content: Column) -> DataFrame:
    from pyspark.errors import AnalysisException
    from pyspark.sql import functions

    def named(name: Column) -> DataFrame:
        name = functions.coalesce(functions.nullif(name, functions.lit("")), functions.lit("<rows>"))
        return spans.select(name.cast("binary").alias("source"), content.alias("content"))

    if source is not None:
        return named(_column(spans, source).cast("string"))
    try:
        rows = named(functions.input_file_name())
        _ = rows.schema  # Spark Connect analyses a plan only when asked.
        return rows
    except AnalysisException:  # After a join, a row has no one file.
        return named(functions.lit(""))


def _content(spans: DataFrame, column: str | None) -> tuple[str, Column]:
    """The documents as bytes, and the operation that reads them."""
    from pyspark.sql import functions

    usual = spans.columns if len(spans.columns) == 1 else {"value", "content"} & set(spans.columns)
    if column is None and len(usual) != 1:
        raise UsageError(f"say with `column` which one holds the traces: {', '.join(spans.columns)}")
    content = _column(spans, next(iter(usual)) if column is None else column)
    kind = spans.select(content).schema[0].dataType.typeName()
    if kind in ("array", "struct", "map", "variant"):
        # A struct has the fields of every row, so a null one was absent. The nulls of a map or a variant stay.
        content = functions.to_json(content, {"ignoreNullFields": "true"})
    elif kind not in ("string", "binary"):
        raise UsageError(f"the column of traces holds `{kind}`, and not text, bytes or nested values")
    return "bytes" if kind == "binary" else "text", functions.coalesce(content.cast("binary"), functions.lit(b"null"))


def _results(rows: DataFrame) -> DataFrame:
    from pyspark.sql import functions

    runs = rows.select(functions.from_json(rows["cargo"].cast("string"), _RUN, {"mode": "FAILFAST"}).alias("run"))
    of_run = ("id", "source", "row_sha256", "index", "traces", "status AS run_status", "missing")
    results = runs.selectExpr(*(f"run.{field}" for field in of_run), "inline(run.results)")
    return results.withColumns(
        {name: functions.coalesce(name, functions.array()) for name in ("missing", "calls", "related")}
    )


def _work(contract: bytes, request: bytes, operation: str) -> Callable[[Iterable[RecordBatch]], Iterator[RecordBatch]]:
    def work(batches: Iterable[RecordBatch]) -> Iterator[RecordBatch]:
        task = _native.Task(_native.Contract(contract), request)
        for batch in batches:
            columns = [values.cast("large_binary") for values in batch.columns]
            size = max(1, len(batch) * _SLICE_BYTES // max(1, batch.nbytes))
            for start in range(0, len(batch), size):
                blobs = [blob for values in columns for blob in _blobs(values.slice(start, size))]
                yield from _batches(task.call(operation, blobs))
        yield from _batches(task.call("finish", []))

    return work


def _blobs(values: Array) -> tuple[bytes, bytes]:
    _, offsets, data = values.buffers()
    offsets = offsets.slice(values.offset * _OFFSET_BYTES, (len(values) + 1) * _OFFSET_BYTES).to_pybytes()
    bounds = memoryview(offsets).cast("q")
    return offsets, b"" if data is None else data[bounds[0] : bounds[-1]].to_pybytes()


def _batches(blobs: list[bytes]) -> Iterator[RecordBatch]:
    import pyarrow

    def values(offsets: bytes, data: bytes) -> Array:
        buffers = [None, pyarrow.py_buffer(offsets), pyarrow.py_buffer(data)]
        return pyarrow.Array.from_buffers(pyarrow.large_binary(), len(offsets) // _OFFSET_BYTES - 1, buffers)

    columns = [column.cast("binary") for column in map(values, blobs[::2], blobs[1::2])]
    for start in range(0, len(columns), len(_ROW)):
        yield pyarrow.record_batch(columns[start : start + len(_ROW)], _ROW)
