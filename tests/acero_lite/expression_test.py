"""What expressions and stages mean, where no other engine can be the judge."""

import datetime as dt
import math
import random
import re
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.command import query, refusal

BIGGEST = 2**63 - 1
UTC = dt.UTC


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("values") / "values.parquet"
    columns = {
        "n": [0, 2, 2],
        "Big": [BIGGEST] * 3,
        "f": [math.nan, -0.0, 0.0],
        "d": pa.array([Decimal("1.10"), Decimal("-2.55"), None], pa.decimal128(5, 2)),
        "s": ["12", "x", None],
        "at": pa.array(
            [dt.datetime(2026, 3, 28, 12, tzinfo=UTC)] * 3, pa.timestamp("us", "Europe/Berlin")
        ),
        "point": [{"x": 1, "tags": ["a"]}, None, {"x": 3, "tags": []}],
    }
    pq.write_table(pa.table(columns), path)
    return f"FROM '{path}'"


VALUES = {
    "d * 0.2": [Decimal("0.220"), Decimal("-0.510"), None],
    "n * 0.2": [0.0, 0.4, 0.4],
    "n / 4": [0.0, 0.5, 0.5],
    "round(d, 1)": [Decimal("1.1"), Decimal("-2.6"), None],
    "f = f": [False, True, True],
    "f IN (0.0, 1.0, 2.0, 3.0)": [False, True, True],
    "n IN (0, 5, 6, NULL)": [True, None, None],
    "CASE WHEN n != 0 THEN 4 // n END": [None, 2, 2],
    "n = 0 OR 4 / n > 1": [True, True, True],
    "TRY_CAST(s AS INT)": [12, None, None],
    "TRY_CAST(big AS INT)": [None] * 3,
    "TRY_CAST(n * 100 AS TINYINT)": [0, None, None],
    "TRY_CAST(n - 1 AS UBIGINT)": [None, 1, 1],
    "TRY_CAST(d * 100 AS UTINYINT)": [110, None, None],
    "TRY_CAST(f AS INT)": [None, 0, 0],
    "TRY_CAST(n * 5e0 AS DECIMAL(2, 1))": [Decimal(0), None, None],
    "TRY_CAST(s || '.5 ' AS DECIMAL(3, 0))": [Decimal(13), None, None],
    "TRY_CAST('2026-01-' || s AS DATE)": [dt.date(2026, 1, 12), None, None],
    "TRY_CAST(s || ':00' AS TIME)": [dt.time(12), None, None],
    "TRY_CAST(left(s, 1) AS BOOLEAN)": [True, None, None],
    "TRY_CAST('2026-01-01 00:00:' || s || '+01' AS TIMESTAMPTZ)": [
        dt.datetime(2025, 12, 31, 23, 0, 12, tzinfo=UTC),
        None,
        None,
    ],
    "CAST(n + 0.5 AS INT) + CAST(n + 1.5 AS INT)": [2, 6, 6],
    "CAST(n * 4e18 AS BIGINT)": [0, 8 * 10**18, 8 * 10**18],
    "contains(s, '2') AND NOT contains(s, '%')": [True, False, None],
    "strftime(\"at\", '%d.%m.%Y %H:%M:%S')": ["28.03.2026 13:00:00"] * 3,
    "strftime(\"at\", '%d %b %H:%M:%S')": ["28 Mar 13:00:00"] * 3,
    "strftime(TIMESTAMP '0900-12-31 23:59:59.9', '%Y%m%d%H%M%S')": ["09001231235959"] * 3,
    "strftime(DATE '1969-12-31' + n, '%Y-%m-%d')": ["1969-12-31", "1970-01-02", "1970-01-02"],
    "f IN (CAST('nan' AS DOUBLE), 1.0, 2.0, 3.0)": [False] * 3,
    "TRY_CAST('-' || s || '.5' AS DECIMAL(4, 2))": [Decimal("-12.5"), None, None],
    "TRY_CAST(s || '0.' AS DECIMAL(4, 2))": [None] * 3,
    "DATE '2000-03-31' - INTERVAL 4801 MONTH": [dt.date(1600, 2, 29)] * 3,
    "DATE '1100-01-31' + INTERVAL 9601 MONTH": [dt.date(1900, 2, 28)] * 3,
    "strftime(\"at\", '%a %A %B')": ["Sat Saturday March"] * 3,
    "strftime(\"at\", '%y %j %T')": ["26 087 13:00:00"] * 3,
    "CAST(' +3' AS INT)": [3] * 3,
    "date_diff('year', CAST('2026-01-01' AS TIMESTAMP(9)), DATE '9999-12-31')": [7973] * 3,
    "point.x": [1, None, 3],
    "utf8_capitalize(s)": ["12", "X", None],
    "regexp_matches(s, '^[0-9]+$')": [True, False, None],
    "DATE '2026-01-31' + INTERVAL 1 MONTH": [dt.date(2026, 2, 28)] * 3,
    "DATE '2026-03-01' - DATE '2026-02-01'": [28] * 3,
    "DATE '2026-03-01' > '2026-02-28'": [True] * 3,
    "strptime('03/04/2026', '%d/%m/%Y')": [dt.datetime(2026, 4, 3)] * 3,
    "CAST('0.0012345678901234567' AS DECIMAL(10, 4))": [Decimal("0.0012")] * 3,
    "CAST('-1.25e1' AS DECIMAL(3, 0))": [Decimal(-13)] * 3,
    "CAST(CAST(d AS DECIMAL(38, 30)) AS DOUBLE)": [1.1, -2.55, None],
    "big IN (9223372036854775806, 0.5)": [False] * 3,
    "isnan(greatest(f, 1))": [True, False, False],
    "CAST(n * 0.0625e0 AS DECIMAL(3, 2))": [Decimal(0), Decimal("0.13"), Decimal("0.13")],
    "round(CAST(n + 95 AS DECIMAL(2, 0)), -1)": [Decimal(100)] * 3,
    "CAST('12:30:05' AS TIME)": [dt.time(12, 30, 5)] * 3,
    "NULL IS NULL": [True] * 3,
    # That day had no midnight.
    "date_trunc('day', TIMESTAMP '2018-11-04 12:00:00' AT TIME ZONE 'America/Sao_Paulo')": [
        dt.datetime(2018, 11, 4, 3, tzinfo=UTC)
    ]
    * 3,
    # Clocks go forward that night, so a day later is 23 hours later.
    '"at" + INTERVAL 1 DAY': [dt.datetime(2026, 3, 29, 11, tzinfo=UTC)] * 3,
    "\"at\" AT TIME ZONE 'Asia/Tokyo'": [dt.datetime(2026, 3, 28, 21)] * 3,
    "date_trunc('day', \"at\")": [dt.datetime(2026, 3, 27, 23, tzinfo=UTC)] * 3,
    'date_diff(\'hour\', "at", "at" + INTERVAL 1 DAY)': [23] * 3,
    'date_diff(\'day\', "at", "at" + INTERVAL 11 HOUR)': [1] * 3,
    'EXTRACT(hour FROM "at")': [13] * 3,
    "\"at\" = TIMESTAMP '2026-03-28 14:00:00+02:00'": [True] * 3,
    "\"at\" = '2026-03-28 13:00:00'": [True] * 3,
}


def test_values(source):
    result = query(f"{source} |> SELECT {', '.join(VALUES)}")
    assert (
        dict(zip(VALUES, (column.to_pylist() for column in result.columns), strict=True)) == VALUES
    )


@pytest.mark.parametrize(
    ("stages", "expected"),
    [
        ("WHERE n != 0 AND 4 / n > 1 |> SELECT n", [2, 2]),
        ("WHERE n != 0 |> EXTEND 4 // n AS q |> WHERE q > 1 |> SELECT q", [2, 2]),
        ("AGGREGATE max(big * 1e0) AS a, max(big * 1) AS b |> SELECT b", [BIGGEST]),
        (
            "AGGREGATE any((NOT n > 9) IS NULL) AS a, any(NOT (n > 9) IS NULL) AS b |> SELECT a != b",
            [True],
        ),
        ("EXTEND NULL AS z |> WHERE z IS NULL |> AGGREGATE count(*) - count(z)", [3]),
        ("AGGREGATE avg(big)", [float(BIGGEST)]),
        ("AGGREGATE count(*) AS c GROUP BY f |> ORDER BY f |> SELECT c", [2, 1]),
        ("AGGREGATE approx_quantile(n, 0.25)", [1.0]),
        ("AGGREGATE last(point.x)", [3]),
        ("WHERE false |> AGGREGATE sum(n)", [None]),
        ("SET n = n + 1 |> RENAME n AS m |> DROP s |> SELECT M", [1, 3, 3]),
        (
            "AS a |> FULL JOIN ({source}) AS b ON a.n * b.n != 0 AND 4 // a.n <= 4 // b.n |> AGGREGATE count(*)",
            [6],
        ),
        ("AS a |> JOIN ({source}) AS b ON a.f <= b.f |> AGGREGATE count(*)", [4]),
        ("AS a |> JOIN ({source}) AS b USING (f) |> AGGREGATE count(*)", [4]),
        (
            "FULL JOIN ({source} |> SELECT n + 2 AS n) USING (n) |> SELECT n |> ORDER BY 1",
            [0, 2, 2, 4, 4],
        ),
        (
            "SELECT n |> CROSS JOIN ({source} |> SELECT point) |> ORDER BY point.x DESC |> LIMIT 1 |> SELECT point",
            [{"x": 3, "tags": []}],
        ),
    ],
)
def test_stages(source, stages, expected):
    assert query(f"{source} |> {stages.format(source=source)}").column(0).to_pylist() == expected


@pytest.mark.parametrize(
    ("code", "stages", "message"),
    [
        (1, "SELECT big + 1", "overflow"),
        (1, "SELECT CAST('340282366920938463463374607431768211457' AS DECIMAL(38, 0))", "overflow"),
        (1, "SELECT CAST('1e400' AS DOUBLE)", "overflow"),
        (1, "SELECT CAST('1e40' AS FLOAT)", "overflow"),
        (1, "SELECT CAST('0xFFFFFFFF' AS INT)", "base ten"),
        (2, "SELECT strftime(\"at\", '%S.%f')", "%f is not supported"),
        (2, "SELECT strptime(s, '%H %Z')", "%Z is not supported"),
        (1, "AGGREGATE sum(big)", "overflow"),
        (1, "SELECT CAST(big AS DECIMAL(38, 0)) * big * 100", "overflow"),
        (1, "SELECT 1 / n", "division by zero"),
        (1, "SELECT 1 % n", "division by zero"),
        (1, "SELECT CAST(big AS INT)", "9223372036854775807"),
        (1, "SELECT CAST('300' AS TINYINT)", "overflow"),
        (1, "SELECT CAST(f AS INT)", "nan"),
        (1, "SELECT CAST(s AS INT)", "'x'"),
        (1, "SELECT strptime('31/02/2026', '%d/%m/%Y')", "not a date that exists"),
        (2, "WHERE bog > 1", "did you mean 'Big'?"),
        (2, "SELECT lowr(s)", "did you mean 'lower'?"),
        (2, "WHERE s > 1", "do not mix"),
        (2, "WHERE n", "must be BOOLEAN"),
        (2, "SELECT sum(n)", "AGGREGATE"),
        (2, "AGGREGATE first(n) FILTER (WHERE n > 0)", "other than first"),
        (2, "SELECT split_part(s, ',', 0)", "count from 1"),
        (2, "SELECT strpos(n, '1')", "it takes text"),
        (2, 'SELECT date_diff(\'week\', "at", "at")', "cannot count 'week'"),
        (2, "SELECT date_diff('day', 1, 5)", "expected a DATE"),
        (2, "AGGREGATE n", "GROUP BY"),
        (2, "ORDER BY point", "cannot be compared"),
        (2, "SELECT DATE '2026-13-01'", "2026-13-01"),
        (2, "JOIN ({source}) ON n = n", "ambiguous"),
        (2, "SELECT " + "(" * 200 + "1" + ")" * 200, "limit of 100"),
        (2, "SELECT 1" + " + n" * 600, "limit of 500"),
        (2, " |> ".join(["WHERE true"] * 1001), "limit of 1000"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_errors(source, code, stages, message):
    assert message in refusal(code, f"{source} |> {stages.format(source=source)}")


def test_error_points_at_its_place(source):
    assert refusal(2, f"{source}\n|> WHERE n >> 1").endswith(
        "(line 2, column 13)\n  |> WHERE n >> 1\n              ^\n"
    )
    assert "|> SELECT" in refusal(2, "SELECT a FROM 'x.csv'")


def test_quantiles_are_close(tmp_path):
    pq.write_table(
        pa.table({"x": [i * 7919 % 100_000 for i in range(100_000)]}),
        tmp_path / "x.parquet",
        row_group_size=9000,
    )
    result = query(
        f"FROM '{tmp_path}/x.parquet' |> AGGREGATE approx_quantile(x, 0.99), approx_median(x)"
    )
    assert [column[0].as_py() for column in result.columns] == pytest.approx(
        [99_000, 50_000], abs=300
    )


def test_rounding_a_decimal_of_more_than_38_digits(tmp_path):
    pq.write_table(
        pa.table({"w": pa.array([Decimal("1.25")], pa.decimal256(50, 2))}), tmp_path / "w.parquet"
    )
    assert query(f"FROM '{tmp_path}' |> SELECT round(w, 1)")[0].to_pylist() == [Decimal("1.3")]


def test_like_finds_a_piece_at_any_place(tmp_path):
    rng = random.Random(0)
    texts = ["".join(rng.choices("ab\0", [9, 9, 1], k=rng.randrange(200))) for _ in range(2000)]
    pq.write_table(pa.table({"s": texts}), tmp_path / "t.parquet")
    longest = max(texts, key=len)
    pieces = ["\0", "b\0", "abbabaab", longest[-64:], longest[50:115], "a%%bbbbbb%aaaaaa"]
    for piece in pieces:
        (tmp_path / "q.sql").write_text(f"FROM 't.parquet' |> WHERE s LIKE '%{piece}%'")
        found = query("--file=q.sql", cwd=tmp_path)
        expected = [text for text in texts if re.search(piece.replace("%", ".*"), text)]
        assert expected and found["s"].to_pylist() == expected
