"""Turns each benchmark into one function per engine."""

import contextlib
import os
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import tandem

from bench.cases import Case, files, lazy


@dataclass(frozen=True)
class Contest:
    runs: dict[str, Callable[[], Any]]  # By engine. Only these are timed.
    answer: Callable[[Any], Any] = lambda result: result  # From a run's result to a table.
    prepare: Callable[[str], None] = lambda engine: None  # Before every run.


def reading(case: Case) -> Contest:
    runs = {
        "tandem": lambda: pa.table(tandem.query(case.pipeline)),
        "duckdb": lambda: duckdb.sql(case.sql).to_arrow_table(),
    }
    if (plan := case.acero) is not None:
        runs["acero"] = lambda: plan().to_table()
    if (frame := case.polars) is not None:
        runs["polars"] = lambda: frame().collect()
    return Contest(
        runs, lambda result: result.to_arrow() if isinstance(result, pl.DataFrame) else result
    )


def scaling(pipeline: str) -> Contest:
    """Against itself on two threads. One thread still leaves a second core to the I/O threads."""
    cores = sorted(os.sched_getaffinity(0))
    threads = {"1 core": 1, "1 thread": 1, "16 threads": 16, "tandem": 2}

    def run() -> Any:
        return pa.table(tandem.query(pipeline))

    def resize_and_warm(engine: str) -> None:
        for thread in os.listdir("/proc/self/task"):
            with contextlib.suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread), cores[:1] if engine == "1 core" else cores)
        tandem.set_threads(threads[engine])
        run()

    return Contest(dict.fromkeys(threads, run), prepare=resize_and_warm)


def command_line(pipeline: str, command: Path) -> Contest:
    """Against a new process, whose start counts too."""
    query = [str(command), "query", pipeline, "--format=arrow"]
    return Contest(
        {
            "tandem": lambda: pa.table(tandem.query(pipeline)),
            "command": lambda: pa.ipc.open_stream(subprocess.check_output(query)).read_all(),
        }
    )


def small_table() -> Contest:
    rows = pa.table({"k": [i % 10 for i in range(1000)], "x": range(1000)})
    pipeline = "FROM rows |> WHERE x > 5 |> AGGREGATE sum(x) GROUP BY k"
    return Contest(
        {
            "tandem": lambda: pa.table(tandem.query(pipeline, tables={"rows": rows})),
            "duckdb": lambda: (
                duckdb.from_arrow(rows).filter("x > 5").aggregate("k, sum(x)").to_arrow_table()
            ),
        }
    )


def _writing(out: Path, runs: dict[str, Callable[[], Any]]) -> Contest:
    def answer(_: object) -> Any:
        sums = "count(*), sum(l_orderkey), sum(l_extendedprice), sum(length(l_comment))"
        return duckdb.sql(
            f"SELECT l_shipmode, {sums} FROM '{out}/**/*.parquet' GROUP BY ALL"
        ).to_arrow_table()

    def prepare(_: str) -> None:
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()

    return Contest(runs, answer, prepare)


def _dataset(source: Path) -> Any:
    return ds.dataset(source, format="csv" if source.suffix == ".csv" else "parquet")


def repartition(source: Path, out: Path, key: str) -> Contest:
    return _writing(
        out,
        {
            "tandem": lambda: tandem.query(f"FROM '{source}'").write(out, partition_by=key),
            "acero": lambda: ds.write_dataset(
                _dataset(source),
                out,
                format="parquet",
                partitioning=[key],
                partitioning_flavor="hive",
            ),
            "duckdb": lambda: duckdb.sql(
                f"COPY (FROM {files(source)}) TO '{out}' (FORMAT parquet, PARTITION_BY {key})"
            ),
            "polars": lambda: lazy(source).sink_parquet(
                pl.PartitionBy(out, key=key), mkdir=True, compression="snappy"
            ),
        },
    )


def many_partitions(source: Path, out: Path) -> Contest:
    def acero() -> None:
        dataset = _dataset(source)
        columns = {name: pc.field(name) for name in dataset.schema.names}
        rows = dataset.scanner(
            columns=columns | {"k": pc.bit_wise_and(pc.field("l_partkey"), 1023)}
        )
        ds.write_dataset(
            rows, out, format="parquet", partitioning=["k"], partitioning_flavor="hive"
        )

    keyed = "l_partkey % 1024 AS k"
    return _writing(
        out,
        {
            "tandem": lambda: tandem.query(
                f"FROM '{source}' |> EXTEND {keyed}", memory_limit="256MiB"
            ).write(out, partition_by="k"),
            "acero": acero,
        },
    )


def one_file(source: Path, out: Path) -> Contest:
    file = out / "all.parquet"
    return _writing(
        out,
        {
            "tandem": lambda: tandem.query(f"FROM '{source}'").write(file),
            "acero": lambda: ds.write_dataset(_dataset(source), out, format="parquet"),
            "duckdb": lambda: duckdb.sql(f"COPY (FROM {files(source)}) TO '{file}'"),
            "polars": lambda: lazy(source).sink_parquet(file, compression="snappy"),
        },
    )
