"""Mangled input gives a result or a message, and never a crash."""

import random
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support import random_tables
from tests.support.command import run

SEEDS = pytest.mark.parametrize("seed", random_tables.seeds(40))

PIPELINE = """WITH w AS (FROM 't.csv' |> WHERE n BETWEEN 1 AND 5 OR s LIKE '%a' |> EXTEND -n * 0.5 AS h)
FROM w AS a |> LEFT JOIN csv('t.csv', types => {n: 'INT'}) AS b ON a.n = b.n AND a.s || 'x' != b.s
|> AGGREGATE sum(CASE WHEN h IN (1, NULL) THEN 1 ELSE CAST(h AS DECIMAL(9, 2)) END) AS v
GROUP BY EXTRACT(year FROM a.d + INTERVAL 1 DAY) |> ORDER BY v DESC NULLS FIRST |> LIMIT 3 OFFSET 0"""

CSV = b'n,s,d\r\n1,"a,""b""",2026-01-31\r\n2,"two\nlines",2026-02-01\r\n3,,\r\n'


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def survive(pipeline):
    done = run("query", "--format", "arrow", "--", pipeline)
    refused = done.returncode in (1, 2) and done.stderr.startswith(b"tandem: ")
    assert done.returncode == 0 or refused, (pipeline, done.stderr)
    return done.returncode == 0


def mangled(rng, pieces, extras):
    pieces = list(pieces)
    for _ in range(rng.choice([1, 1, 2, 6])):
        at = rng.randrange(len(pieces))
        pieces[at : at + rng.randrange(2)] = rng.choices([*pieces, *extras], k=rng.randrange(3))
    return pieces


def test_the_originals_are_sound(tmp_path):
    (tmp_path / "t.csv").write_bytes(CSV)
    assert survive(PIPELINE)


@SEEDS
def test_pipeline_text(tmp_path, seed):
    (tmp_path / "t.csv").write_bytes(CSV)
    tokens = re.findall(r"'[^']*'|\w+(?:\.\w+)?|[|>=!]+|\S", PIPELINE)
    extras = ["'", '"', "--", "$p", "1e999", "9" * 40, "é", "*"]
    survive(" ".join(mangled(random.Random(seed), tokens, extras)))


@SEEDS
def test_csv_dialects(tmp_path, seed):
    text = mangled(random.Random(seed), CSV, b';\t|"\0\xff\xef\xbb/. ' * 4)
    (tmp_path / "t.csv").write_bytes(bytes(text))
    survive("FROM 't.csv'")


@SEEDS
def test_json_lines(tmp_path, seed):
    line = b'{"n": 1.5, "s": "a\\"\\u00e9", "o": {"l": [{"k": null}, {"k": true}]}}\n'
    text = mangled(random.Random(seed), line * 3, b'{}[]",:\\\0\xff' * 8)
    (tmp_path / "t.jsonl").write_bytes(bytes(text))
    survive("FROM 't.jsonl'" if seed % 2 else "FROM json('t.jsonl', types => {o: 'VARCHAR'})")


@SEEDS
def test_partition_paths(tmp_path, seed):
    rng = random.Random(seed)
    pieces = ["k", "=", "1", "/", "day", "=", "2026-01-01", "/", "s", "=", "a"]
    extras = ["%", "%2F", "%00", "%ff", "%z", "-0", "9" * 20, "__HIVE_DEFAULT_PARTITION__", "x"]
    for name in ["".join(pieces), "".join(mangled(rng, pieces, extras))]:
        directory = tmp_path / f"data/{name}"
        directory.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table({"x": [1]}), directory / "f.parquet")
    survive("FROM 'data'")


@SEEDS
def test_pages_and_footers(tmp_path, seed):
    rng = random.Random(seed)
    table = random_tables.table(rng, 300)
    path = tmp_path / ("t.arrow" if seed % 4 == 3 else "t.parquet")
    if path.suffix == ".parquet":
        codec = "snappy" if seed % 4 == 2 else "none"
        pq.write_table(table, path, **(random_tables.writer_options(rng) | {"compression": codec}))
    else:
        with pa.ipc.new_file(path, table.schema) as writer:
            writer.write_table(table)
    damaged = bytearray(path.read_bytes())
    for _ in range(rng.choice([1, 5, 30])):
        damaged[rng.randrange(len(damaged))] = rng.choice([0, 255, rng.randrange(256)])
    path.write_bytes(damaged)
    survive(f"FROM '{path}'")
