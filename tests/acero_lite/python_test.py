"""The Python module, with pyarrow, Polars, DuckDB and Dask at its ends."""

import datetime
import decimal
import multiprocessing
import os
import signal
import subprocess
import sys

import distributed
import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tandem
import tandem.dask

TABLE = pa.table({"x": range(10_000), "s": ["a", "b"] * 5000})
ENDLESS = "FROM t AS a |> CROSS JOIN t AS b |> CROSS JOIN t AS c |> SELECT a.x"


@pytest.mark.parametrize(
    "source", [TABLE, pl.from_arrow(TABLE), duckdb.connect().from_arrow(TABLE)], ids=type
)
def test_every_library_at_both_ends(source):
    result = tandem.query("FROM t |> WHERE s = 'b' |> LIMIT 2", tables={"t": source})
    expected = {"x": [1, 3], "s": ["b", "b"]}
    assert pa.table(result).to_pydict() == expected
    assert pl.DataFrame(result).to_dict(as_series=False) == expected
    assert duckdb.sql("FROM result").fetchall() == [(1, "b"), (3, "b")]


def test_columns_pass_through_without_a_copy():
    out = pa.table(tandem.query("FROM t", tables={"t": TABLE}))
    assert out["x"].chunk(0).buffers()[1].address == TABLE["x"].chunk(0).buffers()[1].address


def test_parameters_keep_their_types():
    values = [
        None,
        True,
        -3,
        0.25,
        "it's",
        b"\0",
        datetime.date(2026, 1, 2),
        datetime.datetime(2026, 1, 2, 3, tzinfo=datetime.UTC),
        decimal.Decimal("1.5"),
    ]
    params = {f"p{i}": value for i, value in enumerate(values)}
    result = tandem.query(
        f"FROM t |> LIMIT 1 |> SELECT {', '.join(f'${p} AS {p}' for p in params)}",
        tables={"t": TABLE},
        params=params,
    )
    assert pa.table(result).to_pylist() == [params]


def test_batch_size_shards_and_writing(tmp_path):
    assert [
        len(batch) for batch in tandem.query("FROM t", tables={"t": TABLE}, batch_size=4500)
    ] == [4500, 4500, 1000]
    shares = [pa.table(tandem.query("FROM t", tables={"t": TABLE}, shard=(i, 3))) for i in range(3)]
    assert all(shares) and pa.concat_tables(shares).sort_by("x").equals(TABLE)
    result = tandem.query("FROM t", tables={"t": TABLE}, memory_limit="64MiB")
    assert result.write(tmp_path / "out", partition_by=["s"]).files == 2
    with pytest.raises(FileExistsError):
        result.write(tmp_path / "out")


def test_errors_are_exceptions():
    with pytest.raises(tandem.PipelineError, match="unknown column 'y'"):
        tandem.query("FROM t |> SELECT y", tables={"t": TABLE})
    with pytest.raises(FileNotFoundError):
        tandem.query("FROM 'missing.parquet'")
    failing = tandem.query("FROM t |> SELECT 1 // x", tables={"t": TABLE})
    with pytest.raises(tandem.Error, match="division by zero"):
        list(failing)
    with pytest.raises(pa.ArrowException, match="division by zero"):
        pa.table(failing)


def test_a_python_stream_is_pulled_lazily_and_only_once():
    def endless():
        while True:
            yield from TABLE.to_batches()

    result = tandem.query(
        "FROM t", tables={"t": pa.RecordBatchReader.from_batches(TABLE.schema, endless())}
    )
    assert len(next(iter(result))) > 0
    with pytest.raises(tandem.Error, match="only once"):
        next(iter(result))


def count_rows(_):
    return len(pa.table(tandem.query("FROM t", tables={"t": TABLE})))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_runs_queries_of_its_own():
    half_read = iter(tandem.query(ENDLESS, tables={"t": TABLE}))
    next(half_read)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map(count_rows, range(4)) == [10_000] * 4


def script(*lines):
    start = [
        "import pyarrow as pa, tandem, threading",
        "tables = {'t': pa.table({'x': range(10_000)})}",
    ]
    return [sys.executable, "-c", "\n".join([*start, *lines])]


def test_exiting_in_mid_query_is_clean():
    lines = [
        f"batches = iter(tandem.query({ENDLESS!r}, tables=tables)); next(batches)",
        f"busy = tandem.query({ENDLESS!r} + '|> AGGREGATE sum(x)', tables=tables)",
        "threading.excepthook = lambda error: None",
        "threading.Thread(target=list, args=[busy], daemon=True).start(); next(batches)",
    ]
    done = subprocess.run(script(*lines), capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize(
    "consume", ["list(result)", "pa.table(result)", "result.explain(analyze=True)"]
)
def test_ctrl_c_raises_keyboard_interrupt(consume):
    lines = [
        "def announced():",
        "    print(flush=True); yield from tables['t'].to_batches()",
        "stream = pa.RecordBatchReader.from_batches(tables['t'].schema, announced())",
        "result = tandem.query('FROM s |> CROSS JOIN t |> CROSS JOIN t AS u |> AGGREGATE sum(s.x)', tables=tables | {'s': stream})",
        f"try: {consume}",
        "except pa.ArrowInvalid: print()  # pyarrow reports first, and the interrupt follows.",
    ]
    with subprocess.Popen(
        script(*lines), stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in process.communicate(timeout=60)[1]


def test_dask_survives_a_killed_worker(tmp_path):
    for i in range(8):
        (tmp_path / f"data/k={i}").mkdir(parents=True)
        pq.write_table(TABLE if i else TABLE.drop_columns("s"), tmp_path / f"data/k={i}/f.parquet")
    with pytest.raises(tandem.PipelineError, match="in Dask"):
        tandem.dask.query(f"FROM '{tmp_path}/data' |> LIMIT 1")
    frame = tandem.dask.query(
        f"FROM '{tmp_path}/data' |> WHERE k < 6 AND x < $n", params={"n": 100}, npartitions=3
    )
    assert frame.npartitions == 3

    def die_once(part, mark=tmp_path / "killed"):
        try:
            mark.touch(exist_ok=False)
        except FileExistsError:
            return part
        os.kill(os.getpid(), signal.SIGKILL)

    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster):
        rows = frame.map_partitions(die_once, meta=frame._meta).compute()
    assert (tmp_path / "killed").exists()
    assert (len(rows), rows["k"].sum(), rows["s"].isna().sum()) == (600, 1500, 100)


def test_decimal_parameters_are_exact():
    wanted = decimal.Decimal("0.12345678901234567890123")
    table = pa.table({"d": [wanted, wanted + decimal.Decimal("1e-23")]})
    result = tandem.query(
        "FROM t |> WHERE d = $d |> SELECT $d AS d", tables={"t": table}, params={"d": wanted}
    )
    assert pa.table(result)["d"].to_pylist() == [wanted]


def test_a_result_is_a_table_for_another_query():
    inner = tandem.query("FROM t |> WHERE x < $n", tables={"t": TABLE}, params={"n": 4})
    outer = tandem.query("FROM t AS a |> JOIN t USING (x) |> AGGREGATE sum(x)", tables={"t": inner})
    assert pa.table(outer)[0].to_pylist() == [6]


@pytest.mark.parametrize("stages", ["ORDER BY x DESC", "JOIN (FROM t |> SELECT x) USING (x)"])
def test_nested_string_views_from_polars_are_carried_along(stages):
    frame = pl.DataFrame({"x": [1, 2], "tags": [["a" * 20], []], "p": [{"s": "b"}, None]})
    result = tandem.query(f"FROM t |> {stages}", tables={"t": frame})
    assert pl.DataFrame(result).sort("x").equals(frame)


@pytest.mark.parametrize("stage", ["AGGREGATE count(*)", "ORDER BY x", "DISTINCT"])
def test_dask_refuses_what_needs_every_row(tmp_path, stage):
    pq.write_table(TABLE, tmp_path / "t.parquet")
    with pytest.raises(tandem.PipelineError, match="in Dask"):
        tandem.dask.query(f"FROM '{tmp_path}' |> {stage}")
