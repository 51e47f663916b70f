"""Resident memory stays within bounds, however large the input."""

import resource
import subprocess

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bench import data, memory
from tests.support.command import TANDEM, assert_same, query, query_with_stats, succeed


def peak_mib(*arguments, **options):
    return memory.peak_mib(TANDEM, "query", *arguments, **options)


@pytest.fixture(scope="module")
def lineitem(tmp_path_factory):
    """Twelve million rows, which decode to ten times 128 MiB."""
    root = tmp_path_factory.mktemp("lineitem")
    data.save(data.sales(3_000_000, 400_000, 20_000, data.Draw(3))[1], root, files=12)
    return f"'{root}/*.parquet'"


@pytest.mark.parametrize(
    ("stages", "sql"),
    [
        ("ORDER BY l_returnflag, l_extendedprice", "FROM {t}"),
        (
            "AGGREGATE sum(l_tax) AS l_tax GROUP BY l_orderkey, l_comment",
            "SELECT sum(l_tax) AS l_tax FROM {t} GROUP BY l_orderkey, l_comment",
        ),
        (
            "JOIN {t} AS r USING (l_orderkey, l_partkey, l_comment) |> SELECT r.l_tax",
            "SELECT r.l_tax FROM {t} l JOIN {t} r USING (l_orderkey, l_partkey, l_comment)",
        ),
    ],
    ids=["sort", "aggregate", "join"],
)
def test_breakers_spill_within_the_limit(tmp_path, lineitem, stages, sql):
    out = tmp_path / "out.arrow"
    assert (
        peak_mib(
            f"FROM {lineitem} |> {stages.format(t=lineitem)}", "-o", out, "--memory-limit", "128MiB"
        )
        <= 224
    )
    expected = duckdb.sql(
        f"SELECT count(*), sum(l_tax) FROM ({sql.format(t=lineitem)})"
    ).to_arrow_table()
    assert_same(query(f"FROM '{out}' |> AGGREGATE count(*), sum(l_tax)"), expected)
    if stages.startswith("ORDER"):
        keys = (
            pa.ipc.open_file(pa.memory_map(str(out)))
            .read_all()
            .select(["l_returnflag", "l_extendedprice"])
        )
        keys = keys.cast(pa.schema({"l_returnflag": pa.string(), "l_extendedprice": pa.float64()}))
        assert keys.equals(keys.sort_by([(name, "ascending") for name in keys.column_names]))


def test_a_thousand_partitions_fit_the_budget_and_64_descriptors(tmp_path, lineitem):
    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

    pipeline = f"FROM {lineitem} |> LIMIT 4000000 |> EXTEND l_partkey % 1024 AS k"
    assert (
        peak_mib(
            pipeline,
            "-o",
            tmp_path / "out",
            "--partition-by",
            "k",
            "--memory-limit",
            "256MiB",
            preexec_fn=few_descriptors,
        )
        <= 384
    )
    groups = [pq.read_metadata(path).num_row_groups for path in tmp_path.glob("out/*/*.parquet")]
    assert len(groups) == 1024 and max(groups) <= 2


def test_the_first_rows_take_little(lineitem):
    assert peak_mib(f"FROM {lineitem} |> LIMIT 10") <= 128
    assert query_with_stats(f"FROM {lineitem} |> LIMIT 10")[1]["bytes_read"] <= 32 << 20


def test_a_slow_consumer_holds_the_scan_back(lineitem):
    # Writing CSV is far slower than the scan, and these rows decode to 640 MiB.
    assert peak_mib(f"FROM {lineitem} |> LIMIT 6000000", "--format", "csv") <= 384


def test_one_hot_key_does_not_defeat_spilling(tmp_path, lineitem):
    keyed = f"FROM {lineitem} |> LIMIT 6000000 |> EXTEND l_orderkey * 0 AS k"
    join = "|> JOIN ({}) AS r USING (k) |> AGGREGATE count(r.l_comment), sum(r.l_partkey)"
    # Few rows match, but the left side looks no smaller, so the right is built.
    probe = f"FROM {lineitem} |> SELECT if(l_orderkey = 77, 0, l_orderkey + 1) AS k"
    pipeline = f"{probe} {join.format(keyed)}"
    assert b"builds its right side" in succeed("explain", pipeline)
    assert peak_mib(pipeline, "-o", tmp_path / "out.arrow", "--memory-limit", "128MiB") <= 224
    (matches,) = duckdb.sql(f"SELECT count(*) FROM {lineitem} WHERE l_orderkey = 77").fetchone()
    totals = f"{keyed} |> AGGREGATE count(*) * {matches}, sum(l_partkey) * {matches}"
    assert matches > 0
    assert_same(query(f"FROM '{tmp_path}/out.arrow'"), query(totals))


def test_a_giant_row_group_is_never_decoded_whole(tmp_path):
    rows = 40_000_000  # Which decode to 640 MB.
    table = pa.table({"a": pa.repeat(3, rows), "b": pa.repeat("abcd", rows)})
    pq.write_table(table, tmp_path / "t.parquet", row_group_size=rows)
    assert pq.read_metadata(tmp_path / "t.parquet").num_row_groups == 1
    assert peak_mib(f"FROM '{tmp_path}/t.parquet'", "--format", "arrow") <= 256


def test_more_than_4_gib_of_strings(tmp_path):
    long = pa.DictionaryArray.from_arrays(
        pa.array([0, 1] * 2200, pa.int32()), ["a" * 2**20, "b" * 2**20]
    )
    pq.write_table(
        pa.table({"n": range(4400), "s": long}),
        tmp_path / "t.parquet",
        store_schema=False,
        dictionary_pagesize_limit=2**23,
    )
    pipeline = f"FROM '{tmp_path}/t.parquet' |> ORDER BY n DESC |> LIMIT 999999 |> AGGREGATE sum(binary_length(s)), count(DISTINCT s)"
    assert [column[0].as_py() for column in query(pipeline).columns] == [4400 * 2**20, 2]


def test_too_low_a_limit_says_what_would_do(lineitem):
    done = subprocess.run(
        [TANDEM, "query", f"FROM {lineitem}", "--memory-limit", "1MiB"], capture_output=True
    )
    assert done.returncode == 2 and b"needs at least 8 MiB" in done.stderr


def test_json_whose_every_line_has_a_member_of_its_own(tmp_path):
    path = tmp_path / "t.jsonl"
    path.write_text("".join(f'{{"m": {{"k{i}": 1}}}}\n' for i in range(7000)))
    assert peak_mib(f"FROM '{path}' |> AGGREGATE count(m)") <= 160
