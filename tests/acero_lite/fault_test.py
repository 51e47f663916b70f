"""Failures, kills and interrupts: the old data stays whole or the new is, and a rerun succeeds."""

import itertools
import os
import re
import resource
import shutil
import signal
import subprocess

import pyarrow.dataset as ds
import pytest

from tests.support.command import TANDEM, query, refusal, run, write

FAULTS = os.path.abspath(os.environ["FAULTS"])
OLD = b"x,k\n1,a\n2,b\n"
NEW = b"x,k\n3,b\n4,c\n"


def values(path):
    return sorted(ds.dataset(path).to_table()["x"].to_pylist()) if path.exists() else None


@pytest.mark.parametrize("kills", [False, True])
@pytest.mark.parametrize(
    ("name", "mode", "after"),
    [
        ("out", "error", [3, 4]),
        ("out", "overwrite", [3, 4]),
        ("out", "append", [1, 2, 3, 4]),
        ("out", "overwrite-partitions", [1, 3, 4]),
        ("out.parquet", "overwrite", [3, 4]),
    ],
)
def test_a_fault_at_each_filesystem_call(tmp_path, name, mode, after, kills):
    layout = ["--partition-by", "k"] if name == "out" else []
    template, home = tmp_path / "template", tmp_path / "home"
    template.mkdir()
    if mode != "error":
        write("FROM '-'", template / name, *layout, stdin=OLD)
    before = values(template / name)
    for call in itertools.count(1):
        shutil.rmtree(home, ignore_errors=True)
        shutil.copytree(template, home)
        arguments = ["query", "FROM '-'", "-o", home / name, "--mode", mode, *layout]
        fault = {"LD_PRELOAD": FAULTS, "FAULT_AT": str(call)} | (
            {"FAULT_KILLS": "1"} if kills else {}
        )
        done = run(*arguments, stdin=NEW, env=os.environ | fault)
        if b"fault injected" not in done.stderr:
            break
        found = values(home / name)
        assert found in (
            [before, after] if kills else [after if done.returncode == 0 else before]
        ), (call, done.stderr)
        if found == before:
            assert run(*arguments, stdin=NEW).returncode == 0
            assert values(home / name) == after and os.listdir(home) == [name]
    assert call > 5 and values(home / name) == after


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))


def test_a_full_disk_leaves_nothing_behind(tmp_path):
    rows = b"x\n" + b"".join(b"%d\n" % i for i in range(100_000))
    assert "too large" in refusal(
        1, "FROM '-'", "-o", tmp_path / "out", stdin=rows, preexec_fn=limit_file_size
    )
    spilling = ["--stress", "spill", "--spill-dir", tmp_path]
    assert "--spill-dir" in refusal(
        1, "FROM '-' |> ORDER BY x", *spilling, stdin=rows, preexec_fn=limit_file_size
    )
    assert os.listdir(tmp_path) == []


def test_ctrl_c_with_a_read_hanging_keeps_the_old_data(tmp_path):
    write("FROM '-'", tmp_path / "out", stdin=OLD)
    command = [
        TANDEM,
        "query",
        "FROM '-'",
        "-o",
        tmp_path / "out",
        "--mode",
        "overwrite",
        "--memory-limit",
        "16MiB",
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        process.stdin.write(b"x,k\n" + b"7,a\n" * 5_000_000)  # Returns once most has been read.
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=20) == 130
    assert query(f"FROM '{tmp_path}/out'")["x"].to_pylist() == [1, 2] and os.listdir(tmp_path) == [
        "out"
    ]


@pytest.mark.parametrize("name", ["out", "out.parquet"])
def test_data_is_flushed_before_it_is_published_and_the_name_after(tmp_path, name):
    done = run(
        "query",
        "FROM '-'",
        "-o",
        tmp_path / name,
        stdin=NEW,
        env=os.environ | {"LD_PRELOAD": FAULTS},
    )
    calls = " ".join(re.findall(r"call (fsync|renameat2|p?write)", done.stderr.decode()))
    assert re.search(r"write (fsync )+renameat2 fsync", calls), calls


def test_ctrl_c_stops_a_busy_query_and_its_spill_files_were_never_visible(tmp_path):
    endless = "WITH t AS (FROM 'n.csv') FROM '-' AS a |> CROSS JOIN t |> SELECT t.x |> ORDER BY x"
    rows = b"x\n" + b"".join(b"%d\n" % i for i in range(100_000))
    (tmp_path / "n.csv").write_bytes(rows)
    (tmp_path / "spill").mkdir()
    command = [TANDEM, "query", endless, "--stress", "spill", "--spill-dir", "spill", "-o", "out"]
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        cwd=tmp_path,
        env=os.environ | {"LD_PRELOAD": FAULTS},
    ) as process:
        process.stdin.write(rows)
        process.stdin.close()
        assert b"call pwrite\n" in process.stderr  # Reads until something has been spilled.
        assert os.listdir(tmp_path / "spill") == []
        process.send_signal(signal.SIGINT)
        process.stderr.read()
        assert process.wait() == 130
    assert sorted(os.listdir(tmp_path)) == ["n.csv", "spill"]
