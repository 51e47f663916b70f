"""Holds whole pipelines to DuckDB's answers."""

import random

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bench import data, tpch_data, tpch_queries
from bench.cases import standard_cases
from tests.support import random_tables
from tests.support.command import BACKENDS, assert_same, query, succeed

STRESSES = [
    [],
    ["--batch-rows", "7", "--stress", "spill"],
    ["--stress", "collide"],
    ["--stress", "spill,collide", "--batch-rows", "100"],
]


@pytest.fixture(scope="module")
def tpch(tmp_path_factory):
    root = tmp_path_factory.mktemp("tpch")
    tpch_data.write(root, 0.02)
    return tpch_queries.queries(root)


@pytest.mark.parametrize("number", range(1, 23))
def test_tpch_on_every_backend(tpch, number):
    pipeline, sql = tpch[f"tpch_{number:02}"]
    expected = duckdb.sql(sql).to_arrow_table()
    for options in [*BACKENDS, ["--memory-limit", "96MiB", "--batch-rows", "500"]]:
        assert_same(query(pipeline, *options), expected, ordered=True, context=options)


def test_benchmark_queries_on_every_backend(tmp_path):
    data.write_all(tmp_path, orders=30_000)
    for name, case in standard_cases(tmp_path).items():
        expected = duckdb.sql(case.sql).to_arrow_table()
        for options in BACKENDS if name in ("q1", "q6") else [[]]:
            assert_same(query(case.pipeline, *options), expected, context=(name, options))


def aggregation(rng, keys=None):
    """Every aggregate if `keys` is given, and otherwise a few."""
    is_whole = keys is not None
    if not is_whole:
        keys = ", ".join(
            rng.sample(
                ["i", "big", "u", "f", "d", "s", "t", "b", "i % 3"], rng.choice([0, 1, 1, 2, 3])
            )
        )
    choices = [
        "count(*)",
        "count(s)",
        "sum(i)",
        "sum(big)",
        "sum(d)",
        "sum(f)",
        "avg(i)",
        "avg(d)",
        "sum(i * d) / count(*)",
    ]
    choices += [f"{f}({c})" for f in ("min", "max") for c in ("s", "f", "d", "t", "u", "b")]
    choices += [
        "count(DISTINCT s)",
        "count(DISTINCT i)",
        "sum(DISTINCT d)",
        "stddev(i)",
        "var_pop(f)",
        "bool_or(b)",
        "bool_and(b)",
        "first(s)",
        "last(d)",
    ]
    values = choices if is_whole else rng.sample(choices, rng.randint(1, 4))
    in_order = ", ".join(
        v.replace(")", " ORDER BY id)") if v.startswith(("first", "last")) else v for v in values
    )
    group = f" GROUP BY {keys}" if keys else ""
    return (
        f"AGGREGATE {', '.join(values)}{group}",
        f"SELECT {keys}{', ' if keys else ''}{in_order} FROM l{group}",
        False,
    )


def ordering(rng):
    keys = ", ".join(
        key + rng.choice(["", " DESC"]) + rng.choice(["", " NULLS FIRST"])
        for key in rng.sample(["i", "big", "u", "f", "d", "s", "t", "b"], rng.randint(1, 3))
    )
    limit = rng.choice(["", "LIMIT 5", "LIMIT 40 OFFSET 30", "LIMIT 0"])
    if rng.random() < 0.25:
        on = rng.choice(["s", "i, b"])
        return (
            f"DISTINCT ON ({on}) ORDER BY {keys}",
            f"SELECT DISTINCT ON ({on}) * FROM l ORDER BY {keys}, id",
            False,
        )
    return (
        f"ORDER BY {keys}" + (limit and f" |> {limit}"),
        f"FROM l ORDER BY {keys}, id {limit}",
        True,
    )


def joining(rng):
    kind = rng.choice(["INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"])
    pairs = rng.sample(
        [
            ("i", "i"),
            ("s", "s"),
            ("d", "d"),
            ("i", "big"),
            ("t", "t"),
            ("id", "i"),
            ("f", "f"),
            ("u", "u"),
        ],
        rng.choice([0, 1, 1, 1, 2]),
    )
    more = ["l.id % 7 < r.id % 5", "r.b", "l.i > 1", "l.s != r.s"]
    on = " AND ".join(
        [f"l.{a} = r.{b}" for a, b in pairs] + rng.sample(more, rng.randint(0 if pairs else 1, 2))
    )
    sides = "l" if kind in ("SEMI", "ANTI") else "lr"
    where = rng.choice(
        ["true", *(f"{side}.{test}" for side in sides for test in ("i > 0", "s IS NULL"))]
    )
    columns = ", ".join(
        f"{side}.{name} AS {side}{name}" for side in sides for name in ("id", "s", "b")
    )
    return (
        f"AS l |> {kind} JOIN r ON {on} |> WHERE {where} |> SELECT {columns}",
        f"SELECT {columns} FROM l {kind} JOIN r ON {on} WHERE {where}",
        False,
    )


def rowwise(rng):
    values = rng.sample(
        [
            "i + big",
            "d * d - i",
            "f * 2 + i",
            "i // 3",
            "-d",
            "s || 'x'",
            "upper(s)",
            "length(s)",
            "substring(s, 2, 3)",
            "t + 3",
            "year(t)",
            "CAST(d AS INTEGER)",
        ]
        + [
            "CASE WHEN i != 0 THEN big % i ELSE -1 END",
            "CASE WHEN b THEN s WHEN i > 1 THEN 'many' END",
            "coalesce(d, i, 0)",
            "TRY_CAST(s AS INTEGER)",
        ]
        + [
            "round(d, 1)",
            "nullif(i, 0)",
            "greatest(i, big)",
            "b OR i > 3",
            "s IS DISTINCT FROM 'a'",
            "CAST(i AS VARCHAR)",
        ],
        3,
    )
    columns = ", ".join(f"{value} AS c{i}" for i, value in enumerate(values))
    if rng.random() < 0.3:
        return (
            f"UNION ALL (FROM r) |> SELECT {columns} |> DISTINCT",
            f"SELECT DISTINCT {columns} FROM (FROM l UNION ALL FROM r)",
            False,
        )
    return (
        f"SELECT {columns} |> LIMIT 900 OFFSET 3",
        f"SELECT {columns} FROM l ORDER BY id LIMIT 900 OFFSET 3",
        True,
    )


@pytest.mark.parametrize("seed", random_tables.seeds(80))
def test_random_pipeline(tmp_path, seed):
    rng = random.Random(seed)
    make = [aggregation, ordering, joining, rowwise][seed % 4]
    database = duckdb.connect()
    sources = []
    for name, sizes in [("l", [0, 1, 300, 2500, 2500]), ("r", [0, 20, 300])]:
        # DuckDB compares NaN as equal to itself, so it is an oracle only for sorting it.
        has_nan = make is ordering
        rows = random_tables.table(
            rng, rng.choice(sizes[:3] if make is joining else sizes), nan=has_nan
        )
        pq.write_table(rows, tmp_path / f"{name}.parquet", **random_tables.writer_options(rng))
        where = "true" if has_nan or rng.random() < 0.5 else random_tables.predicate(rng, 1)
        database.from_arrow(rows).create(f"all_{name}")
        database.sql(f"CREATE TABLE {name} AS FROM all_{name} WHERE {where}")
        sources.append(f"{name} AS (FROM '{tmp_path}/{name}.parquet' |> WHERE {where})")
    stages, sql, ordered = make(rng)
    pipeline = f"WITH {', '.join(sources)} FROM l |> {stages}"
    expected = database.sql(sql).to_arrow_table()
    for stress in STRESSES:
        options = [*rng.choice(BACKENDS), *stress]
        assert_same(query(pipeline, *options), expected, ordered, (pipeline, options))


@pytest.fixture(scope="module")
def agrees(tmp_path_factory):
    """Checks stages over `l`, in five files with their own dictionaries, and `r`, under each stress."""
    root = tmp_path_factory.mktemp("sides")
    rng = random.Random(5)
    database = duckdb.connect()
    for name, files in [("l", 5), ("r", 1)]:
        rows = pa.concat_tables(random_tables.table(rng, 150) for _ in range(files))
        rows = rows.set_column(0, "id", pa.array(range(len(rows))))
        database.from_arrow(rows).create(name)
        for i in range(files):
            part = rows.slice(150 * i, 150)
            part = part.set_column(6, "s", part["s"].dictionary_encode())
            pq.write_table(part, root / f"{name}{i}.parquet", row_group_size=60)

    def check(stages, sql, named=""):
        pipeline = f"WITH l AS (FROM '{root}/l*'), r AS (FROM '{root}/r*'){named} {stages}"
        expected = database.sql(sql).to_arrow_table()
        assert expected.num_rows > 0
        for stress in STRESSES:
            assert_same(query(pipeline, *stress), expected, context=(pipeline, stress))
        return succeed("explain", pipeline).decode()

    return check


@pytest.mark.parametrize("keys", ["", "i", "s", "d, b", "t, s, big"])
def test_every_aggregate(agrees, keys):
    stages, sql, _ = aggregation(None, keys)
    agrees(f"FROM l |> {stages}", sql)


def test_filtered_aggregates(agrees):
    calls = ["count(*)", "count(DISTINCT s)", "sum(d)", "avg(i)", "min(s)", "bool_or(b)"]
    values = ", ".join(f"{call} FILTER (WHERE i != 0 AND 100 // i > 3)" for call in calls)
    agrees(f"FROM l |> AGGREGATE {values} GROUP BY b", f"SELECT b, {values} FROM l GROUP BY b")


def test_each_branch_of_a_long_case_sees_only_its_rows(agrees):
    tests = ["i = 0", "60 // i > 9", "id % 7 = 1", "b", "s < 'ab'", "60 % i = 0", "id < 700"]
    cases = [
        f"CASE {' '.join(f'WHEN {test} THEN {value(n)}' for n, test in enumerate(tests))} {rest} END"
        for value, rest in [
            (lambda n: f"id + {n}" if n == 0 else f"{n}00 // i", "ELSE id"),
            (lambda n: f"'label {n % 5}'", "ELSE 'other'"),
            (lambda n: "s" if n % 2 else "NULL", ""),
        ]
    ]
    agrees(f"FROM l |> SELECT id, {', '.join(cases)}", f"SELECT id, {', '.join(cases)} FROM l")
    agrees(
        f"FROM l |> AGGREGATE count(*) GROUP BY {cases[1]}",
        f"SELECT {cases[1]}, count(*) FROM l GROUP BY ALL",
    )


def test_text_and_date_functions(agrees):
    calls = [f"{pad}(s, {width}, 'é')" for pad in ("lpad", "rpad") for width in (0, 2, 5)]
    calls += [f"strpos(s || '-1', '{piece}')" for piece in ("", "1", "ab")]
    calls += [
        f"split_part(s, '{at}', {n})" for at in ("a", "aa", "é") for n in (1, 2, 30, -1, -2, -30)
    ]
    calls += [
        rf"regexp_replace(s, '{pattern}', '<\0>'{flag})"
        for pattern in (r"\Bb", r"a\B|ab", "x*", "", "1$")
        for flag in ("", ", 'g'")
    ]
    moment = "TIMESTAMP '2025-12-31 23:59:58.7'"
    for part in ("year", "quarter", "month", "day", "hour", "minute", "second"):
        calls.append(f"date_diff('{part}', t, DATE '2026-02-01')")
        calls.append(f"date_diff('{part}', {moment}, t + INTERVAL 90 MINUTE)")
    agrees(f"FROM l |> SELECT id, {', '.join(calls)}", f"SELECT id, {', '.join(calls)} FROM l")


@pytest.mark.parametrize("kind", ["INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"])
@pytest.mark.parametrize(
    "on",
    [
        "l.i = r.id",
        "l.s = r.s AND l.id % 7 < r.id % 5",
        "l.id BETWEEN r.id * 3 - r.i AND r.id * 3 + r.id % 4",
        "l.f < r.d AND l.t > r.t",
        "r.id > l.id + 100",
    ],
)
@pytest.mark.parametrize(("first", "second"), ["lr", "rl"])
def test_every_join_with_either_side_built(agrees, kind, on, first, second):
    columns = f"{first}.id AS a" + ("" if kind in ("SEMI", "ANTI") else f", {second}.id AS b")
    agrees(
        f"FROM {first} |> {kind} JOIN {second} ON {on} |> SELECT {columns}",
        f"SELECT {columns} FROM {first} {kind} JOIN {second} ON {on}",
    )


@pytest.mark.parametrize("kind", ["INNER", "LEFT", "FULL"])
@pytest.mark.parametrize(
    "where",
    [
        "(l.id < 90 AND r.id > 50) OR (l.id > 600 AND r.b)",
        "(l.id IS NULL AND r.id > 5) OR (l.id < 300 AND r.id IS NULL) OR (l.b AND r.b)",
        "(l.id < 50 AND r.b) OR r.id = 3",
    ],
)
def test_filters_implied_by_alternatives_lose_no_rows(agrees, kind, where):
    columns = "l.id AS a, r.id AS b"
    agrees(
        f"FROM l |> {kind} JOIN r ON l.i = r.i |> WHERE {where} |> SELECT {columns}",
        f"SELECT {columns} FROM l {kind} JOIN r ON l.i = r.i WHERE {where}",
    )


@pytest.mark.parametrize(
    ("stages", "sql"),
    [
        (
            "JOIN (FROM g |> AGGREGATE max(n) AS n) USING (n) |> SELECT b, n",
            "SELECT b, n FROM g WHERE n = (SELECT max(n) FROM g)",
        ),
        ("UNION ALL (FROM g) |> UNION ALL (FROM g)", "FROM g UNION ALL FROM g UNION ALL FROM g"),
    ],
)
def test_a_name_used_twice_runs_once(agrees, stages, sql):
    plan = agrees(
        f"FROM g |> {stages}",
        f"WITH g AS (SELECT b, count(*) AS n FROM l GROUP BY b) {sql}",
        named=", g AS (FROM l |> AGGREGATE count(*) AS n GROUP BY b)",
    )
    assert plan.count("scan") == 1
