"""The benchmark queries, as each engine would best be asked them."""

import datetime
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow.acero as acero
import pyarrow.compute as pc
import pyarrow.dataset as ds

f, c, date = pc.field, pl.col, datetime.date


@dataclass(frozen=True)
class Case:
    pipeline: str
    sql: str
    acero: Callable[[], Any] | None = None  # Gives a Declaration.
    polars: Callable[[], Any] | None = None  # Gives a LazyFrame.


def scan(path: Path, columns: Sequence[str], where: Any = None) -> Any:
    dataset = ds.dataset(path, format="csv" if path.suffix == ".csv" else "parquet")
    node = acero.Declaration(
        "scan", acero.ScanNodeOptions(dataset, columns=list(columns), filter=where)
    )
    if where is not None:
        node = acero.Declaration("filter", acero.FilterNodeOptions(where), [node])
    return project(node, {name: f(name) for name in columns})


def project(node: Any, values: dict[str, Any]) -> Any:
    return acero.Declaration(
        "project", acero.ProjectNodeOptions(list(values.values()), list(values)), [node]
    )


def aggregate(node: Any, values: Sequence[tuple[str, str]], keys: Sequence[str] = ()) -> Any:
    specs = [
        (column, f"hash_{name}" if keys else name, None, f"{name}_{column}")
        for name, column in values
    ]
    return acero.Declaration("aggregate", acero.AggregateNodeOptions(specs, list(keys)), [node])


def lazy(path: Path) -> Any:
    return pl.scan_csv(path) if path.suffix == ".csv" else pl.scan_parquet(path / "*.parquet")


def files(path: Path) -> str:
    return f"'{path}'" if path.suffix == ".csv" else f"'{path}/*.parquet'"


def q6(path: Path) -> Case:
    where = "l_shipdate >= '1994-01-01' AND l_shipdate < '1995-01-01' AND l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24"

    def test(column: Any) -> Any:
        shipped, discount = column("l_shipdate"), column("l_discount")
        in_year = (shipped >= date(1994, 1, 1)) & (shipped < date(1995, 1, 1))
        return in_year & (discount >= 0.05) & (discount <= 0.07) & (column("l_quantity") < 24.0)

    def plan() -> Any:
        rows = scan(path, ["l_extendedprice", "l_discount"], test(f))
        return aggregate(
            project(rows, {"x": f("l_extendedprice") * f("l_discount")}), [("sum", "x")]
        )

    return Case(
        f"FROM '{path}' |> WHERE {where} |> AGGREGATE sum(l_extendedprice * l_discount)",
        f"SELECT sum(l_extendedprice * l_discount) FROM {files(path)} WHERE {where}",
        plan,
        lambda: lazy(path).filter(test(c)).select((c("l_extendedprice") * c("l_discount")).sum()),
    )


def q1(path: Path) -> Case:
    keys = ["l_returnflag", "l_linestatus"]
    by = ", ".join(keys)
    values = (
        "sum(l_quantity), sum(l_extendedprice), sum(l_extendedprice * (1 - l_discount)), "
        "sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)), avg(l_discount), count(*)"
    )

    def sums(column: Any, one: Any) -> dict[str, Any]:
        net = column("l_extendedprice") * (one - column("l_discount"))
        return {
            "q": column("l_quantity"),
            "p": column("l_extendedprice"),
            "n": net,
            "g": net * (one + column("l_tax")),
        }

    def plan() -> Any:
        rows = scan(
            path,
            [*keys, "l_quantity", "l_extendedprice", "l_discount", "l_tax"],
            f("l_shipdate") <= date(1998, 9, 2),
        )
        rows = project(
            rows, {key: f(key) for key in keys} | sums(f, pc.scalar(1.0)) | {"d": f("l_discount")}
        )
        return aggregate(
            rows, [*(("sum", name) for name in "qpng"), ("mean", "d"), ("count", "q")], keys
        )

    def frame() -> Any:
        totals = [value.sum().alias(name) for name, value in sums(c, 1).items()]
        return (
            lazy(path)
            .filter(c("l_shipdate") <= date(1998, 9, 2))
            .group_by(keys)
            .agg(*totals, c("l_discount").mean(), pl.len())
        )

    return Case(
        f"FROM '{path}' |> WHERE l_shipdate <= '1998-09-02' |> AGGREGATE {values} GROUP BY {by}",
        f"SELECT {by}, {values} FROM {files(path)} WHERE l_shipdate <= '1998-09-02' GROUP BY ALL",
        plan,
        frame,
    )


def grouped(path: Path, key: str, value: str) -> Case:
    return Case(
        f"FROM '{path}' |> AGGREGATE sum({value}) GROUP BY {key}",
        f"SELECT {key}, sum({value}) FROM {files(path)} GROUP BY ALL",
        lambda: aggregate(scan(path, [key, value]), [("sum", value)], [key]),
        lambda: lazy(path).group_by(key).agg(c(value).sum()),
    )


def join(lineitem: Path, orders: Path) -> Case:
    where = "l_shipdate > '1995-03-15' AND o_orderdate < '1996-03-15'"

    def plan() -> Any:
        lines = scan(
            lineitem, ["l_orderkey", "l_extendedprice"], f("l_shipdate") > date(1995, 3, 15)
        )
        heads = scan(
            orders, ["o_orderkey", "o_orderpriority"], f("o_orderdate") < date(1996, 3, 15)
        )
        joined = acero.Declaration(
            "hashjoin",
            acero.HashJoinNodeOptions("inner", "l_orderkey", "o_orderkey"),
            [lines, heads],
        )
        return aggregate(joined, [("sum", "l_extendedprice")], ["o_orderpriority"])

    def frame() -> Any:
        lines = lazy(lineitem).filter(c("l_shipdate") > date(1995, 3, 15))
        heads = lazy(orders).filter(c("o_orderdate") < date(1996, 3, 15))
        return (
            lines.join(heads, left_on="l_orderkey", right_on="o_orderkey")
            .group_by("o_orderpriority")
            .agg(c("l_extendedprice").sum())
        )

    return Case(
        f"FROM '{lineitem}' |> JOIN '{orders}' ON l_orderkey = o_orderkey |> WHERE {where} |> AGGREGATE sum(l_extendedprice) GROUP BY o_orderpriority",
        f"SELECT o_orderpriority, sum(l_extendedprice) FROM {files(lineitem)} JOIN {files(orders)} ON l_orderkey = o_orderkey WHERE {where} GROUP BY ALL",
        plan,
        frame,
    )


def ordered(path: Path, *columns: str) -> Case:
    """Sorts by the first of the columns."""
    names = ", ".join(columns)
    return Case(
        f"FROM '{path}' |> SELECT {names} |> ORDER BY {columns[0]}",
        f"SELECT {names} FROM {files(path)} ORDER BY {columns[0]}",
        lambda: acero.Declaration(
            "order_by", acero.OrderByNodeOptions([(columns[0], "ascending")]), [scan(path, columns)]
        ),
        lambda: lazy(path).select(columns).sort(columns[0]),
    )


def standard_cases(root: Path) -> dict[str, Case]:
    lineitem = root / "lineitem"
    return {
        "q6": q6(lineitem),
        "q6_duckdb_file": q6(root / "lineitem_duckdb"),
        "q6_2000_files": q6(root / "small_files"),
        "q1": q1(lineitem),
        "group_400k": grouped(lineitem, "l_partkey", "l_quantity"),
        "join": join(lineitem, root / "orders"),
        "sort": ordered(lineitem, "l_extendedprice", "l_orderkey", "l_shipmode"),
        "csv_group": grouped(root / "lineitem.csv", "l_shipmode", "l_quantity"),
    }
