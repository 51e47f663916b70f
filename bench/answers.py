"""Decides whether two engines gave the same answer."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def difference(actual: Any, expected: Any, *, ordered: bool = False) -> str | None:
    """What differs between two tables, by position of column and allowing for rounding."""
    if actual.shape != expected.shape:
        return f"the shape is {actual.shape}, not {expected.shape}"
    names = [f"c{i}" for i in range(actual.num_columns)]
    actual = pa.table([_plain(column) for column in actual.columns], names)
    expected = pa.table(
        [_as(_plain(e), a.type) for e, a in zip(expected.columns, actual.columns, strict=True)],
        names,
    )
    if not ordered:
        actual, expected = _sorted(actual), _sorted(expected)
    for index, (a, e) in enumerate(zip(actual.columns, expected.columns, strict=True)):
        if not _close(a, e):
            row = next(i for i in range(len(a)) if not _close(a[i : i + 1], e[i : i + 1]))
            return f"column {index} of row {row} is {a[row]}, not {e[row]}"
    return None


def _plain(column: Any) -> Any:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    return column.cast(pa.string() if kind in (pa.large_string(), pa.string_view()) else kind)


def _as(column: Any, kind: Any) -> Any:
    return column.cast(kind, safe=not pa.types.is_floating(kind))


def _sorted(table: Any) -> Any:
    # Floats go last and coarsely, so that their rounding does not decide the order.
    exact = [
        c
        for c in table.columns
        if not pa.types.is_floating(c.type) and not pa.types.is_nested(c.type)
    ]
    floats = [
        pc.add(c.cast(pa.float32(), safe=False), 0)
        for c in table.columns
        if pa.types.is_floating(c.type)
    ]
    keys = pa.table({str(i): key for i, key in enumerate(exact + floats)})
    return table.take(pc.sort_indices(keys, [(name, "ascending") for name in keys.column_names]))


def _close(a: Any, e: Any) -> bool:
    if not pa.types.is_floating(a.type):
        return bool(a.equals(e))
    same_nulls = a.is_null().equals(e.is_null())
    return bool(
        same_nulls and np.allclose(a.to_numpy(), e.to_numpy(), rtol=1e-9, atol=1e-9, equal_nan=True)
    )
