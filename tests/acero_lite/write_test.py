"""What is written, and that others can read it."""

import datetime
import decimal
import random
import subprocess

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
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


@pytest.mark.parametrize("seed", random_tables.seeds(12))
def test_other_readers_get_the_rows_and_true_statistics(tmp_path, seed):
    rng = random.Random(seed)
    table = random_tables.table(rng, rng.choice([1, 300, 9000]))
    small = pc.bit_wise_and(table["i"], 127)
    for kind in ["int8", "uint8", "int16", "uint32", "float32"]:
        table = table.append_column(kind, small.cast(kind))
    table = table.append_column("bytes", table["s"].cast("binary"))
    table = table.append_column("at", table["big"].cast(pa.timestamp("us", "UTC")))
    table = table.append_column("wide", table["d"].cast(pa.decimal128(30, 4)))
    out = tmp_path / "out.parquet"
    pq.write_table(table, tmp_path / "in.parquet", **random_tables.writer_options(rng))
    write(f"FROM '{tmp_path}/in.parquet'", out, *rng.choice(BACKENDS))

    assert pq.read_table(out).equals(table)
    assert_same(duckdb.sql(f"FROM '{out}'").to_arrow_table(), table, ordered=True)
    group = pq.read_metadata(out).row_group(0)
    for index, column in enumerate(table.columns):
        found, bounds = group.column(index).statistics, pc.min_max(column).as_py()
        assert found.null_count == column.null_count
        assert (found.min, found.max) == (bounds["min"], bounds["max"])


@pytest.mark.parametrize("kind", ["arrow", "csv", "jsonl"])
def test_datasets_of_other_formats_round_trip(tmp_path, kind):
    table = pa.table({"x": range(3000), "k": ["a", "b", "c"] * 1000})
    layout = ["--format", kind, "--partition-by", "k"]
    write(saved(tmp_path / "in.parquet", table), tmp_path / "out", *layout)
    assert len(list(tmp_path.glob(f"out/k=*/*.{kind}"))) == 3
    assert_same(query(f"FROM '{tmp_path}/out'"), table)


def test_an_empty_dataset_that_grows_is_read_by_duckdb(tmp_path):
    source = saved(tmp_path / "in.parquet", {"x": [1, 2], "k": ["a", "b"]})
    write(f"{source} |> WHERE x > 5", tmp_path / "out", "--partition-by", "k")
    assert query(f"FROM '{tmp_path}/out'").column_names == ["x", "k"]
    write(source, tmp_path / "out", "--partition-by", "k", "--mode", "append")
    rows = duckdb.sql(f"SELECT x, k FROM '{tmp_path}/out/**/*.parquet' ORDER BY x")
    assert rows.fetchall() == [(1, "a"), (2, "b")]


def test_a_file_is_replaced_only_on_request_even_by_its_own_query(tmp_path):
    path = tmp_path / "t.parquet"
    doubled = f"{saved(path, {'x': range(5000)})} |> SET x = x * 2"
    assert "exists" in refusal(1, doubled, "-o", path)
    write(doubled, path, "--mode", "overwrite")
    assert pq.read_table(path)["x"].to_pylist() == list(range(0, 10_000, 2))


@pytest.mark.parametrize("name", ["out", "out.parquet"])
def test_of_racing_writers_exactly_one_creates_the_output(tmp_path, name):
    source = saved(tmp_path / "in.parquet", {"x": range(5000)})
    writers = [
        subprocess.Popen([TANDEM, "query", f"{source} |> SET x = {i}", "-o", tmp_path / name])
        for i in range(4)
    ]
    [winner] = [i for i, writer in enumerate(writers) if writer.wait() == 0]
    assert pq.read_table(tmp_path / name)["x"].to_pylist() == [winner] * 5000


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.jsonl"])
def test_a_lone_special_character_is_escaped_wherever_it_lies(tmp_path, name):
    columns = {
        f"c{i}_{place}": ["first", "a" * place + special + "z"]
        for i, special in enumerate('",;|\\\n\t')
        for place in (1, 58, 59, 130)
    }
    pq.write_table(pa.table(columns), tmp_path / "in.parquet")
    write(f"FROM '{tmp_path}/in.parquet'", tmp_path / name)
    options = ", header => true" if name != "t.jsonl" else ""
    source = f"{'csv' if options else 'json'}('{tmp_path / name}'{options})"
    assert query(f"FROM {source}").to_pydict() == columns
