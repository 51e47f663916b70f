"""Streams Parquet, Arrow, CSV and JSON through SQL pipelines.

>>> result = tandem.query("FROM events |> WHERE day >= $since", tables={"events": frame},
...                       params={"since": day})
>>> pyarrow.table(result)
"""

import atexit
import datetime
import decimal
import math
import numbers
import os
from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Protocol

from tandem import _native
from tandem._native import Error, PipelineError

if TYPE_CHECKING:
    import pyarrow

__all__ = ["Error", "PipelineError", "Result", "Written", "query", "set_threads"]
__version__ = _native.version

Parameter = bool | int | float | decimal.Decimal | str | bytes | datetime.date | os.PathLike[str]

_MAX_DECIMAL_DIGITS = 38

atexit.register(_native.shut_down)


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


@dataclass(frozen=True)
class Written:
    files: int
    rows: int
    bytes: int


class Result:
    """A query that runs each time it is read, and only as fast as it is read."""

    def __init__(self, native: _native.Query) -> None:
        self._native = native
        native.schema()

    def __arrow_c_schema__(self) -> object:
        return self._native.schema()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._native.stream()

    @property
    def schema(self) -> "pyarrow.Schema":
        import pyarrow

        return pyarrow.schema(self)

    def __iter__(self) -> Iterator["pyarrow.RecordBatch"]:
        import pyarrow

        reader = self._native.open()
        while capsules := reader.next_batch():
            yield pyarrow.record_batch(_Batch(capsules))

    def write(
        self,
        path: str | os.PathLike[str],
        *,
        format: Literal["parquet", "arrow", "csv", "jsonl"] | None = None,
        mode: Literal["error", "append", "overwrite", "overwrite-partitions"] = "error",
        partition_by: str | Sequence[str] = (),
        compression: str = "",
        max_rows_per_file: int | None = None,
        target_file_size: int | str | None = None,
    ) -> Written:
        """Writes a file or dataset, which appears whole or not at all."""
        keys = [partition_by] if isinstance(partition_by, str) else list(partition_by)
        return Written(
            *self._native.write(
                os.fspath(path),
                format,
                mode,
                keys,
                compression,
                max_rows_per_file,
                _size(target_file_size),
            )
        )

    def explain(self, *, analyze: bool = False) -> str:
        """The plan. With `analyze`, runs it and adds what each node did."""
        return self._native.explain(analyze)


def query(
    pipeline: str,
    *,
    tables: Mapping[str, ArrowStream] | None = None,
    params: Mapping[str, Parameter | None] | None = None,
    memory_limit: int | str | None = None,
    spill_dir: str | os.PathLike[str] = "",
    batch_size: int | None = None,
    shard: tuple[int, int] = (0, 1),
) -> Result:
    """Checks a pipeline against its sources, and returns its result unread.

    `tables` are what FROM and JOIN can name, and `params` the values of `$name`. Every batch but
    the last has `batch_size` rows. `shard=(i, n)` reads share i of n of the first source.
    """
    return Result(_prepare(pipeline, tables, params, memory_limit, spill_dir, batch_size, shard))


def set_threads(count: int) -> None:
    """Sets how many CPU threads all queries share. The default is the cores that are allowed."""
    _native.set_threads(count)


def _prepare(
    pipeline: str,
    tables: Mapping[str, ArrowStream] | None = None,
    params: Mapping[str, Parameter | None] | None = None,
    memory_limit: int | str | None = None,
    spill_dir: str | os.PathLike[str] = "",
    batch_size: int | None = None,
    shard: tuple[int, int] = (0, 1),
    share: str | None = None,
) -> _native.Query:
    tables = tables or {}
    # Another result becomes part of this query, rather than a stream that a thread would wait on.
    results = {name: table._native for name, table in tables.items() if isinstance(table, Result)}
    sources = {name: _source(name, table) for name, table in tables.items() if name not in results}
    values = {name: _parameter(name, value) for name, value in (params or {}).items()}
    return _native.Query(
        pipeline,
        sources,
        results,
        values,
        _size(memory_limit),
        os.fspath(spill_dir),
        batch_size,
        shard,
        share,
    )


@dataclass
class _Batch:
    capsules: tuple[object, object]

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self.capsules


def _size(size: int | str | None) -> str | None:
    return None if size is None else str(size)


def _source(name: str, table: ArrowStream) -> tuple[Callable[[], object], int | None]:
    """A function that opens the table's stream, and its rows if they are known for free."""
    if not hasattr(table, "__arrow_c_stream__"):
        raise TypeError(
            f"table '{name}' is a {type(table).__name__}, which has no __arrow_c_stream__"
        )
    one_pass = hasattr(table, "read_next_batch")
    opened = False

    def open_stream() -> object:
        nonlocal opened
        # A reader would open again, at its end, and so pass for an empty table.
        if opened and one_pass:
            raise Error(f"table '{name}' is a stream, which can be read only once")
        opened = True
        return table.__arrow_c_stream__()

    # A DuckDB relation has a length too, but runs to find it.
    in_memory = isinstance(table, Sized) and not hasattr(table, "sql_query")
    return open_stream, len(table) if in_memory and isinstance(table, Sized) else None


def _parameter(name: str, value: Parameter | None) -> tuple[str, str]:
    """The value's kind, and its text."""
    match value:
        case None:
            return "expression", "NULL"
        case str() | os.PathLike():
            return "text", os.fspath(value)
        case bytes():
            return "hex", value.hex()
        case datetime.datetime():
            return "expression", f"TIMESTAMP '{value.isoformat()}'"
        case datetime.date():
            return "expression", f"DATE '{value.isoformat()}'"
        case float() | decimal.Decimal() if not math.isfinite(value):
            return "expression", f"DOUBLE '{float(value)}'"
        case decimal.Decimal():
            text = format(value, "f")
            digits, scale = sum(map(str.isdigit, text)), len(text.partition(".")[2])
            exact = f"CAST('{text}' AS DECIMAL({digits}, {scale}))"
            return "expression", exact if digits <= _MAX_DECIMAL_DIGITS else text
        case bool() | int() | float() | numbers.Integral():
            return "expression", str(value)
    raise TypeError(f"parameter '{name}' is a {type(value).__name__}, which has no SQL value")
