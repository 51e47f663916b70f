"""What is written, and that others can read it."""

import datetime
import decimal
import random
import subprocess

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

from tests.support import random_tables
from tests.support.command import BACKENDS, TANDEM, assert_same, query, refusal, run, write


def saved(path, table):
    pq.write_table(pa.table(table), path, row_group_size=700)
    return f"FROM '{path}'"


@pytest.mark.parametrize(
    "name", ["t.parquet", "t.arrow", "t.arrows", "t.csv", "t.tsv.gz", "t.jsonl.zst"]
)
def test_one_file_round_trips(tmp_path, name):
    table = random_tables.table(random.Random(1), 3000).drop_columns("u")
    write(saved(tmp_path / "in.parquet", table), tmp_path / name, "--stress", "spill")
    assert_same(
        query(
            f"FROM '{tmp_path / name}' |> SET t = CAST(t AS DATE), d = CAST(d AS DECIMAL(12, 2))"
        ),
        table,
        ordered=True,
    )
    if name == "t.parquet":
        assert pq.read_table(tmp_path / name).equals(table)
        assert_same(
            duckdb.sql(f"FROM '{tmp_path / name}' WHERE id > 2000").to_arrow_table(),
            table.slice(2001),
        )


@pytest.mark.parametrize("backend", BACKENDS, ids=" ".join)
def test_partitions_keep_row_order_while_spilling(tmp_path, backend):
    table = pa.table({"x": range(20_000), "k": [i * 7 % 5 for i in range(20_000)]})
    write(
        saved(tmp_path / "in.parquet", table),
        tmp_path / "out",
        "--partition-by",
        "k",
        "--stress",
        "spill",
        *backend,
    )
    assert query(f"FROM '{tmp_path}/out'").equals(table.sort_by("k"))


@pytest.mark.parametrize(
    "keys",
    [
        pa.array(
            [
                "04",
                "4",
                "a/b",
                "a=b",
                "100%",
                "..",
                "../../up",
                " a b ",
                "żółć",
                "",
                None,
                "NULL",
                "__HIVE_DEFAULT_PARTITION__",
            ]
        ),
        pa.array(["1", "2"]),
        pa.array([-1, None], pa.int8()),
        pa.array([True, False]),
        pa.array([0.1, 1e300]),
        pa.array([decimal.Decimal("1.50")], pa.decimal128(4, 2)),
        pa.array([datetime.datetime(2026, 1, 2, 3, 4, 5, 6)], pa.timestamp("us", "Europe/Berlin")),
    ],
    ids=lambda keys: str(keys.type),
)
def test_partition_values_round_trip_with_their_types(tmp_path, keys):
    table = pa.table({"x": range(len(keys)), "k": keys})
    out = tmp_path / "deep/out"
    write(saved(tmp_path / "in.parquet", table), out, "--partition-by", "k")
    assert query(f"FROM '{out}' |> ORDER BY x").equals(table)
    assert [path.name for path in out.parent.iterdir()] == ["out"]
    if len(keys) > 2:
        ordinary = table.slice(
            0, len(keys) - 1
        )  # Others take the last for null, however it is spelled.
        assert (
            ds.dataset(out, partitioning="hive")
            .to_table()
            .sort_by("x")
            .slice(0, len(ordinary))
            .equals(ordinary)
        )
        assert (
            duckdb.sql(f"FROM '{out}/*/*.parquet' ORDER BY x LIMIT {len(ordinary)}")
            .to_arrow_table()
            .equals(ordinary)
        )


def test_modes(tmp_path):
    out = tmp_path / "out"
    first = saved(tmp_path / "a.parquet", {"x": [1, 2], "k": ["a", "b"]})
    second = saved(tmp_path / "b.parquet", {"x": [3], "k": ["b"]})

    def after(pipeline, mode):
        write(pipeline, out, "--partition-by", "k", "--mode", mode)
        return query(f"FROM '{out}'")["x"].to_pylist()

    assert after(first, "error") == [1, 2]
    assert "already exists" in refusal(1, second, "-o", out)
    assert after(second, "append") == [1, 2, 3]
    assert after(second, "overwrite-partitions") == [1, 3]
    assert after(f"FROM '{out}' |> WHERE k = 'b' |> SET x = x * 10", "overwrite") == [30]
    assert not (out / "k=a").exists()
    assert "partitioned by (k)" in refusal(1, second, "-o", out, "--mode", "append")
    assert "column 'x'" in refusal(
        1, f"{second} |> SET x = 'text'", "-o", out, "--mode", "append", "--partition-by", "k"
    )
    assert after(f"{first} |> WHERE false", "overwrite") == []
    assert after(second, "append") == [3]
    (out / "notes.txt").write_text("mine")
    assert "notes.txt" in refusal(1, second, "-o", out, "--mode", "overwrite")


def test_simultaneous_appends_all_land(tmp_path):
    command = [
        TANDEM,
        "query",
        saved(tmp_path / "in.parquet", {"x": range(100)}),
        "-o",
        tmp_path / "out",
        "--mode",
        "append",
    ]
    writers = [subprocess.Popen(command) for _ in range(6)]
    assert [writer.wait() for writer in writers] == [0] * 6
    assert len(query(f"FROM '{tmp_path}/out'")) == 600


def test_files_roll_over(tmp_path):
    rng = random.Random(0)
    source = saved(tmp_path / "in.parquet", {"x": [rng.random() for _ in range(250_000)]})
    done = run("query", source, "-o", tmp_path / "rows", "--max-rows-per-file", 100_000)
    assert b"3 files, 250,000 rows" in done.stderr
    assert [pq.read_metadata(path).num_rows for path in sorted((tmp_path / "rows").iterdir())] == [
        100_000,
        100_000,
        50_000,
    ]
    write(source, tmp_path / "size", "--target-file-size", "400KiB")
    sizes = [path.stat().st_size for path in sorted((tmp_path / "size").iterdir())]
    assert len(sizes) > 3 and all(250_000 < size < 550_000 for size in sizes[:-1])
    assert query(f"FROM '{tmp_path}/size'").equals(query(source))


def test_a_type_that_the_format_cannot_hold_is_refused_before_writing(tmp_path):
    source = saved(tmp_path / "in.parquet", {"tags": [["a"]]})
    assert "column 'tags'" in refusal(2, source, "-o", tmp_path / "new/out.csv")
    assert "column 'i'" in refusal(
        2, f"{source} |> EXTEND INTERVAL 1 DAY AS i", "-o", tmp_path / "new/out"
    )
    assert not (tmp_path / "new").exists()


def test_a_row_of_nulls_survives_csv(tmp_path):
    write(saved(tmp_path / "in.parquet", {"s": ["a", None], "x": [1, None]}), tmp_path / "out.csv")
    assert query(f"FROM '{tmp_path}/out.csv'").to_pydict() == {"s": ["a", None], "x": [1, None]}


def test_a_dataset_of_the_first_release_opens(tmp_path):
    (tmp_path / "k=1").mkdir()
    (tmp_path / "k=1/part-0.csv").write_text("x\n5\n")
    (tmp_path / "_tandem.json").write_text(
        '{"partitions": [{"name": "k", "type": "VARCHAR"}], "version": 1}'
    )
    assert query(f"FROM '{tmp_path}'").to_pylist() == [{"x": 5, "k": "1"}]
    (tmp_path / "_tandem.json").write_text('{"version": 99}')
    assert "newer version" in refusal(1, f"FROM '{tmp_path}'")


def test_partitions_that_another_writer_spelled_are_replaced_or_refused(tmp_path):
    for directory in ["text/k=New York", "text/k=a~b", "padded/k=01"]:
        (tmp_path / directory).mkdir(parents=True)
        pq.write_table(pa.table({"x": [0]}), tmp_path / directory / "f.parquet")
    options = ["--partition-by", "k", "--mode", "overwrite-partitions"]
    write("FROM '-'", tmp_path / "text", *options, stdin=b"x,k\n1,New York\n2,a~b\n")
    assert sorted(query(f"FROM '{tmp_path}/text'")["x"].to_pylist()) == [1, 2]
    assert "is text" in refusal(
        1, "FROM '-'", "-o", tmp_path / "padded", *options, stdin=b"x,k\n1,1\n"
    )


def test_other_peoples_files_are_never_replaced(tmp_path):
    own = tmp_path / "customers.csv"
    own.write_text("x\n1\n")
    assert "refusing" in refusal(1, f"FROM '{own}'", "-o", tmp_path, "--mode", "overwrite")
    assert "refusing" in refusal(2, f"FROM '{own}'", "--stats", own)
    assert own.read_text() == "x\n1\n"


def test_what_could_not_be_read_back_is_refused(tmp_path):
    append = ["--mode", "append"]
    write("FROM '-'", tmp_path / "out", stdin=b"x\n1\n")
    write("FROM '-'", tmp_path / "out", *append, stdin=b"x,n\n1,1\n")
    done = run("query", "FROM '-'", "-o", tmp_path / "out", *append, stdin=b"x,n\n1,a\n")
    assert done.returncode != 0 and len(query(f"FROM '{tmp_path}/out'")) == 2
    vectors = pa.table({"v": pa.array([[1, 2], None], pa.list_(pa.int8(), 2))})
    with pa.ipc.new_file(tmp_path / "v.arrow", vectors.schema) as writer:
        writer.write_table(vectors)
    assert "fixed-size list" in refusal(
        1, f"FROM '{tmp_path}/v.arrow'", "-o", tmp_path / "v.parquet"
    )


@pytest.mark.parametrize(
    ("name", "header"), [("a.psv", "x|y"), ("a.tab", "x\ty"), ("a.tsv.csv", "x,y")]
)
def test_the_extension_picks_the_separator(tmp_path, name, header):
    write("FROM '-'", tmp_path / name, stdin=b"x,y\n1,2\n")
    assert (tmp_path / name).read_text().splitlines()[0] == header
