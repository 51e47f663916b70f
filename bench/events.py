"""Everyday queries on a made-up log of web events, which DuckDB writes."""

from pathlib import Path

import duckdb

from bench.cases import Case

_EVENTS = """SELECT i AS id, (hash(i) % 200000)::INT AS visitor,
  TIMESTAMP '2024-01-01' + to_seconds((i * 15 + hash(i + 1) % 1000)::BIGINT) AS seen,
  ['click', 'view', 'buy', 'scroll', 'login'][1 + (hash(i + 2) % 5)::INT] AS kind,
  'https://shop' || hash(i + 4) % 5000 || '.example.com/p/' || hash(i + 5) % 1000000 AS url,
  md5((hash(i + 6) % 900000)::VARCHAR) AS visit, hash(i + 7) % 100000 / 100.0 AS amount,
  [i % 5, i % 7, i % 11] AS tags
  FROM range(2000000) AS t(i)"""


def write_all(root: Path) -> None:
    duckdb.sql(f"COPY ({_EVENTS}) TO '{root}/events.parquet'")
    duckdb.sql(f"COPY (FROM '{root}/events.parquet' LIMIT 1000000) TO '{root}/events.jsonl'")


def cases(root: Path) -> dict[str, Case]:
    events = f"'{root}/events.parquet'"

    def aggregated(values: str, keys: str = "", where: str = "true", source: str = events) -> Case:
        by, leading = (f"GROUP BY {keys}", f"{keys},") if keys else ("", "")
        return Case(
            f"FROM {source} |> WHERE {where} |> AGGREGATE {values} {by}",
            f"SELECT {leading} {values} FROM {source} WHERE {where} {by}",
        )

    def rows(columns: str, *stages: str) -> Case:
        return Case(
            f"FROM {events} |> SELECT {columns} |> {' |> '.join(stages)}",
            f"SELECT {columns} FROM {events} {' '.join(stages)}",
        )

    def joined(on: str, where: str = "true") -> Case:
        return Case(
            f"FROM {events} AS a |> JOIN {events} AS b ON {on} |> WHERE {where} |> AGGREGATE count(*)",
            f"SELECT count(*) FROM {events} AS a JOIN {events} AS b ON {on} WHERE {where}",
        )

    every = "id, visitor, seen, kind, url, visit, amount"
    tiers = "CASE WHEN amount < 100 THEN 'low' WHEN amount < 500 THEN 'middle' ELSE 'high' END"
    rates = " ".join(f"WHEN {i} THEN amount * {i}" for i in range(50))
    some = ", ".join(str(37 * i) for i in range(2000))
    return {
        "json_lines": aggregated("sum(amount)", "kind", source=f"'{root}/events.jsonl'"),
        "contains": aggregated("count(*)", where="contains(url, 'p/123')"),
        "regexp_replace": aggregated("max(regexp_replace(url, '^https://([^/]+)/.*$', '\\1'))"),
        "by_month": aggregated("count(*)", "strftime(seen, '%Y-%m')"),
        "try_cast": aggregated("sum(TRY_CAST(left(visit, 2) AS INT))"),
        "in_2000_values": aggregated("count(*)", where=f"visitor IN ({some})"),
        "case_labels": aggregated("count(*)", tiers),
        "case_of_50": aggregated(f"sum(CASE visitor % 50 {rates} END)"),
        "count_distinct": aggregated("count(DISTINCT visitor)"),
        "two_distinct_counts": aggregated("count(DISTINCT visit), count(DISTINCT visitor)", "kind"),
        "group_by_two_keys": aggregated("sum(amount)", "visitor, kind"),
        "min_and_max": aggregated("min(seen), max(seen)"),
        "latest_rows": rows(every, "ORDER BY seen DESC, id", "LIMIT 10"),
        "largest_rows": rows(every, "ORDER BY amount DESC, id", "LIMIT 10"),
        "deep_offset": rows(every, "LIMIT 10 OFFSET 1900000"),
        "sort_by_text": rows("url, id", "ORDER BY url"),
        "join_on_two_keys": joined("a.visitor = b.visitor AND a.kind = b.kind"),
        "join_on_a_range": joined(
            "a.amount BETWEEN b.amount AND b.amount + 1", "a.id < 10000 AND b.id < 10000"
        ),
    }
