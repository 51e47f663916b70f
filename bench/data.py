"""Writes the benchmarks' data: made-up tables in the shapes of TPC-H.

Usage: data.py DIRECTORY
"""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

FIRST_DAY = 8035  # 1992-01-01.
CURRENT_DAY = 9298  # 1995-06-17.
PRIORITIES = ["1-URGENT", "2-HIGH", "3-MEDIUM", "4-NOT SPECIFIED", "5-LOW"]
SHIP_MODES = ["AIR", "FOB", "MAIL", "RAIL", "REG AIR", "SHIP", "TRUCK"]
WORDS = [
    stem + ending
    for stem in (
        "special",
        "pend",
        "request",
        "deposit",
        "iron",
        "even",
        "bold",
        "final",
        "sly",
        "quiet",
    )
    for ending in ("", "s", "ly", "ing", "er", "est")
]


class Draw:
    """Random columns."""

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def between(self, low: int, high: int, rows: int) -> Any:
        return self.rng.integers(low, high + 1, rows)

    def choice(self, values: Sequence[object], rows: int) -> Any:
        return pa.array(values).take(self.rng.integers(0, len(values), rows))

    def phrases(self, rows: int, *parts: Sequence[str]) -> Any:
        return pc.binary_join_element_wise(*(self.choice(part, rows) for part in parts), " ")

    def comments(self, rows: int) -> Any:
        return self.phrases(rows, *[WORDS] * 4)


def dates(days: Any) -> Any:
    return pa.array(days.astype("int32"), pa.date32())


def sales(orders: int, parts: int, suppliers: int, draw: Draw) -> tuple[Any, Any]:
    """Orders, and their line items: four on average."""
    keys = 1 + 4 * np.arange(orders)
    ordered = draw.between(FIRST_DAY, FIRST_DAY + 2404, orders)
    lines = draw.between(1, 7, orders)
    rows = int(lines.sum())
    shipped = np.repeat(ordered, lines) + draw.between(1, 121, rows)
    quantity = draw.between(1, 50, rows).astype("float64")
    flags = np.where(shipped > CURRENT_DAY - 15, 2, draw.between(0, 1, rows))
    return (
        pa.table(
            {
                "o_orderkey": keys,
                "o_custkey": draw.between(1, orders // 10, orders),
                "o_orderdate": dates(ordered),
                "o_totalprice": draw.between(90_000, 50_000_000, orders) / 100,
                "o_orderpriority": draw.choice(PRIORITIES, orders),
            }
        ),
        pa.table(
            {
                "l_orderkey": np.repeat(keys, lines),
                "l_partkey": draw.between(1, parts, rows),
                "l_suppkey": draw.between(1, suppliers, rows),
                "l_quantity": quantity,
                "l_extendedprice": quantity * draw.between(90_000, 210_000, rows) / 100,
                "l_discount": draw.between(0, 10, rows) / 100,
                "l_tax": draw.between(0, 8, rows) / 100,
                "l_returnflag": pa.array(["R", "A", "N"]).take(flags),
                "l_linestatus": pa.array(["F", "O"]).take((shipped > CURRENT_DAY).astype("int8")),
                "l_shipdate": dates(shipped),
                "l_shipmode": draw.choice(SHIP_MODES, rows),
                "l_comment": draw.comments(rows),
            }
        ),
    )


def save(table: Any, directory: Path, files: int = 1, **options: Any) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    rows = -(-len(table) // files)
    options.setdefault("row_group_size", 262_144)
    for i in range(files):
        pq.write_table(table.slice(i * rows, rows), directory / f"part-{i:04}.parquet", **options)


def write_all(root: Path, orders: int = 3_000_000) -> None:
    order_rows, lineitem = sales(orders, orders * 2 // 15, orders // 150, Draw(1))
    save(order_rows, root / "orders", 4)
    save(lineitem, root / "lineitem", 8)
    save(lineitem.slice(0, orders * 2 // 3), root / "small_files", orders // 1500)
    save(lineitem.slice(0, orders * 4 // 3), root / "remote", orders // 15_000)
    pyarrow.csv.write_csv(lineitem.slice(0, orders), root / "lineitem.csv")
    (root / "lineitem_duckdb").mkdir(exist_ok=True)
    duckdb.from_arrow(lineitem).to_parquet(
        str(root / "lineitem_duckdb/data.parquet"), compression="zstd"
    )


if __name__ == "__main__":
    write_all(Path(sys.argv[1]))
