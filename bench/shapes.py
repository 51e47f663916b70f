"""Data and queries of shapes that the standard cases lack."""

from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bench.cases import Case, aggregate, files, grouped, lazy, project, q1, q6, scan
from bench.data import WORDS, Draw, save


def write_all(root: Path) -> None:
    """Needs the standard data in `root`."""
    draw = Draw(3)
    lineitem = pq.read_table(root / "lineitem")
    third = lineitem.slice(0, len(lineitem) // 3)
    rows = len(third)
    save(lineitem, root / "uncompressed", 8, compression="none")
    save(third, root / "one_row_group", row_group_size=rows)
    save(lineitem.slice(0, 1000), root / "tiny")
    for name in ["by_polars", "by_duckdb", "ten_times"]:
        (root / name).mkdir(exist_ok=True)
    pl.DataFrame(third).write_parquet(root / "by_polars/data.parquet")
    duckdb.from_arrow(third).to_parquet(str(root / "by_duckdb/data.parquet"))
    for copy in range(10):
        for file in (root / "lineitem").iterdir():
            (root / "ten_times" / f"{copy}-{file.name}").unlink(missing_ok=True)
            (root / "ten_times" / f"{copy}-{file.name}").hardlink_to(file)

    save(pa.table({f"c{i}": draw.between(0, 99, 50_000) for i in range(1000)}), root / "wide", 2)
    long_text = draw.phrases(200_000, *[WORDS] * 100)
    save(
        pa.table({"text": long_text, "x": draw.between(0, 99, len(long_text))}),
        root / "long_strings",
        4,
    )

    def sparse(values: Any, share: float) -> Any:
        return pc.if_else(draw.rng.random(rows) < share, values, None)

    mixed = {
        "x": third["l_extendedprice"],
        "name": pc.binary_join_element_wise(
            "customer-", pa.array(draw.between(0, 300_000, rows)).cast(pa.string()), ""
        ),
        "skewed": np.minimum(draw.rng.zipf(1.2, rows), 1_000_000),
        "nullable_key": sparse(draw.between(0, 999, rows), 0.8),
        "nullable": sparse(third["l_quantity"], 0.8),
        "rare": sparse(third["l_extendedprice"], 0.02),
        "mode": third["l_shipmode"],
        "price": pc.round(third["l_extendedprice"], 2).cast(pa.decimal128(15, 2), safe=False),
        "point": pa.StructArray.from_arrays(
            [draw.between(0, 99, rows), draw.rng.random(rows)], ["k", "v"]
        ),
    }
    save(pa.table(mixed), root / "mixed", 4)


def _nested(path: Path) -> Case:
    def plan() -> Any:
        fields = {name: pc.field("point", name) for name in "kv"}
        return aggregate(project(scan(path, ["point"]), fields), [("sum", "v")], ["k"])

    return Case(
        f"FROM '{path}' |> AGGREGATE sum(point.v) GROUP BY point.k",
        f"SELECT point.k, sum(point.v) FROM {files(path)} GROUP BY ALL",
        plan,
        lambda: lazy(path).select("point").unnest("point").group_by("k").agg(pl.col("v").sum()),
    )


def _containing(path: Path, needle: str) -> Case:
    return Case(
        f"FROM '{path}' |> WHERE text LIKE '%{needle}%' |> AGGREGATE sum(x)",
        f"SELECT sum(x) FROM {files(path)} WHERE text LIKE '%{needle}%'",
        lambda: aggregate(
            scan(path, ["x"], pc.match_substring(pc.field("text"), needle)), [("sum", "x")]
        ),
        lambda: (
            lazy(path)
            .filter(pl.col("text").str.contains(needle, literal=True))
            .select(pl.col("x").sum())
        ),
    )


def _sums(path: Path, columns: list[str]) -> Case:
    sums = ", ".join(f"sum({name})" for name in columns)
    return Case(
        f"FROM '{path}' |> AGGREGATE {sums}",
        f"SELECT {sums} FROM {files(path)}",
        lambda: aggregate(scan(path, columns), [("sum", name) for name in columns]),
        lambda: lazy(path).select(pl.col(columns).sum()),
    )


def _top(path: Path, keys: list[str], count: int) -> Case:
    names, order = ", ".join(keys), ", ".join(f"{key} DESC" for key in keys)

    return Case(
        f"FROM '{path}' |> SELECT {names} |> ORDER BY {order} |> LIMIT {count}",
        f"SELECT {names} FROM {files(path)} ORDER BY {order} LIMIT {count}",
        None,  # pyarrow has no top-k node.
        lambda: lazy(path).select(keys).top_k(count, by=keys),
    )


def cases(root: Path) -> dict[str, Case]:
    mixed = root / "mixed"
    return {
        "1000_columns": _sums(root / "wide", [f"c{i}" for i in range(0, 1000, 4)]),
        "long_strings": _containing(root / "long_strings", f"{WORDS[0]} {WORDS[1]}"),
        "nested": _nested(mixed),
        "mostly_nulls": _sums(mixed, ["rare"]),
        "one_row_group": q1(root / "one_row_group"),
        "written_by_duckdb": q1(root / "by_duckdb"),
        "written_by_polars": q1(root / "by_polars"),
        "1000_rows": q1(root / "tiny"),
        "ten_times": q6(root / "ten_times"),
        "q6_uncompressed": q6(root / "uncompressed"),
        "string_keys": grouped(mixed, "name", "x"),
        "skewed_keys": grouped(mixed, "skewed", "x"),
        "nullable": grouped(mixed, "nullable_key", "nullable"),
        "decimals": grouped(mixed, "mode", "price"),
        "top_100": _top(root / "lineitem", ["l_extendedprice", "l_orderkey"], 100),
    }
