"""The eight tables of TPC-H, with its types, sizes and value ranges.

The rows are drawn here rather than by the official generator, so answers differ from the published
ones and timings are not TPC-H results.
"""

from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.data import WORDS, Draw, dates, sales

REGIONS = {
    "AFRICA": ["ALGERIA", "ETHIOPIA", "KENYA", "MOROCCO", "MOZAMBIQUE"],
    "AMERICA": ["ARGENTINA", "BRAZIL", "CANADA", "PERU", "UNITED STATES"],
    "ASIA": ["INDIA", "INDONESIA", "JAPAN", "CHINA", "VIETNAM"],
    "EUROPE": ["FRANCE", "GERMANY", "ROMANIA", "RUSSIA", "UNITED KINGDOM"],
    "MIDDLE EAST": ["EGYPT", "IRAN", "IRAQ", "JORDAN", "SAUDI ARABIA"],
}
COLOURS = ["green", "forest", *(f"tint{i}" for i in range(90))]
MONEY = ["acctbal", "supplycost", "totalprice", "quantity", "extendedprice", "discount", "tax"]


def _text(numbers: Any) -> Any:
    return pa.array(numbers).cast(pa.string())


def _parties(prefix: str, key: str, title: str, rows: int, draw: Draw) -> dict[str, Any]:
    keys = np.arange(1, rows + 1)
    nations = draw.between(0, 24, rows)
    columns = {
        key: keys,
        "name": pc.binary_join_element_wise(title, pc.utf8_lpad(_text(keys), 9, "0"), "#"),
        "address": draw.comments(rows),
        "nationkey": nations,
        "phone": pc.binary_join_element_wise(
            _text(nations + 10), _text(draw.between(10**9, 10**10, rows)), "-"
        ),
        "acctbal": draw.between(-99_999, 999_999, rows) / 100,
        "comment": draw.phrases(
            rows, [*WORDS, "Customer"], WORDS, [*WORDS[:9], "Complaints"], WORDS
        ),
    }
    return {f"{prefix}_{name}": values for name, values in columns.items()}


def tables(scale: float) -> dict[str, Any]:
    draw = Draw(22)
    suppliers, parts, customers = (int(rows * scale) for rows in (10_000, 200_000, 150_000))
    orders, lineitem = sales(10 * customers, parts, suppliers, draw)

    def supplier_of(part: Any, choice: Any) -> Any:
        return (part + choice * (suppliers // 4)) % suppliers + 1

    rows = len(lineitem)
    shipped = lineitem["l_shipdate"].cast(pa.int32()).to_numpy()
    line_columns = dict(zip(lineitem.column_names, lineitem.columns, strict=True)) | {
        "l_suppkey": supplier_of(lineitem["l_partkey"].to_numpy(), draw.between(0, 3, rows)),
        "l_commitdate": dates(shipped + draw.between(-60, 60, rows)),
        "l_receiptdate": dates(shipped + draw.between(1, 30, rows)),
        "l_shipinstruct": draw.choice(
            ["DELIVER IN PERSON", "COLLECT COD", "NONE", "TAKE BACK RETURN"], rows
        ),
    }
    buyers = orders["o_custkey"].to_numpy()
    order_columns = dict(zip(orders.column_names, orders.columns, strict=True)) | {
        "o_custkey": buyers - (buyers % 3 == 0),  # A third of the customers never order.
        "o_orderstatus": draw.choice(["F", "O"] * 20 + ["P"], len(orders)),
        "o_shippriority": np.zeros(len(orders), "int32"),
        "o_comment": draw.comments(len(orders)),
    }
    part_keys = np.arange(1, parts + 1)
    makers = draw.between(1, 5, parts)
    stocked = np.repeat(part_keys, 4)
    segments = ["AUTOMOBILE", "BUILDING", "FURNITURE", "MACHINERY", "HOUSEHOLD"]
    columns: dict[str, dict[str, Any]] = {
        "lineitem": line_columns,
        "orders": order_columns,
        "region": {"r_regionkey": range(5), "r_name": list(REGIONS)},
        "nation": {
            "n_nationkey": range(25),
            "n_name": [name for names in REGIONS.values() for name in names],
            "n_regionkey": np.arange(25) // 5,
        },
        "supplier": _parties("s", "suppkey", "Supplier", suppliers, draw),
        "customer": _parties("c", "custkey", "Customer", customers, draw)
        | {"c_mktsegment": draw.choice(segments, customers)},
        "part": {
            "p_partkey": part_keys,
            "p_name": draw.phrases(parts, *[COLOURS] * 5),
            "p_mfgr": pc.binary_join_element_wise("Manufacturer", _text(makers), "#"),
            "p_brand": pc.binary_join_element_wise(
                "Brand", _text(10 * makers + draw.between(1, 5, parts)), "#"
            ),
            "p_type": draw.phrases(
                parts,
                ["STANDARD", "SMALL", "MEDIUM", "LARGE", "ECONOMY", "PROMO"],
                ["ANODIZED", "BURNISHED", "PLATED", "POLISHED", "BRUSHED"],
                ["TIN", "NICKEL", "BRASS", "STEEL", "COPPER"],
            ),
            "p_size": draw.between(1, 50, parts).astype("int32"),
            "p_container": draw.phrases(
                parts,
                ["SM", "LG", "MED", "JUMBO", "WRAP"],
                ["CASE", "BOX", "BAG", "JAR", "PKG", "PACK", "CAN", "DRUM"],
            ),
        },
        "partsupp": {
            "ps_partkey": stocked,
            "ps_suppkey": supplier_of(stocked, np.tile(np.arange(4), parts)),
            "ps_availqty": draw.between(1, 9999, 4 * parts),
            "ps_supplycost": draw.between(100, 100_000, 4 * parts) / 100,
        },
    }
    return {name: pa.table(table) for name, table in columns.items()}


def write(root: Path, scale: float) -> None:
    """One Parquet file per table, as DuckDB writes them."""
    root.mkdir(parents=True, exist_ok=True)
    for name, table in tables(scale).items():
        typed = (
            f"{c}::DECIMAL(15, 2) AS {c}" if c.split("_")[1] in MONEY else c
            for c in table.column_names
        )
        duckdb.from_arrow(table).select(", ".join(typed)).to_parquet(str(root / f"{name}.parquet"))
