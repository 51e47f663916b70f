"""The command's own behaviour: its output, its reports and its exit codes."""

import json
import os
import pty
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.command import TANDEM, query, refusal, run, succeed


@pytest.fixture(scope="module")
def numbers(tmp_path_factory):
    path = tmp_path_factory.mktemp("numbers") / "n.parquet"
    pq.write_table(
        pa.table({"x": range(400_000), "y": range(400_000)}), path, row_group_size=50_000
    )
    return f"FROM '{path}'"


@pytest.mark.parametrize("command", [[], ["query"], ["explain"], ["compare"], ["schema"]])
def test_help_has_examples(command):
    assert b"Examples:\n  tandem " in succeed(*command, "--help")


@pytest.mark.parametrize(
    "option",
    [
        "--nope",
        "--cpu=nope",
        "--io=tbb",
        "--threads=0",
        "--memory-limit=lots",
        "--shard=3/3",
        "--format=xml",
        "--mode=append",
    ],
)
def test_a_wrong_option_exits_with_2(numbers, option):
    assert refusal(2, numbers, option).startswith("tandem: ")


def test_parameters_and_files(tmp_path, numbers):
    (tmp_path / "q.sql").write_text(
        f"{numbers} -- a comment\n|> WHERE x >= $least * 2 |> LIMIT $n;"
    )
    assert (
        succeed("query", "-f", tmp_path / "q.sql", "--param", "least=5", "--param", "n=1")
        == b"x,y\n10,10\n"
    )
    assert (
        query("FROM '-' |> WHERE s = $s", "--param", "s=' OR true --", stdin=b"s\na\n").num_rows
        == 0
    )


def test_tables_fit_align_and_never_pass_control_characters():
    rows = "name,n\n東京,1\n\x1b[2Jab,22\n" + "w" * 99 + ",333\n"
    text = succeed(
        "query",
        "FROM '-'",
        "--format",
        "table",
        stdin=rows.encode(),
        env=os.environ | {"COLUMNS": "20"},
    )
    assert text.decode().splitlines() == [
        "name               n",
        "string         int64",
        "─────────────  ─────",
        "東京               1",
        "\\x1B[2Jab         22",
        "wwwwwwwwwwww…    333",
        "3 rows",
    ]


def test_a_closed_pipe_ends_the_run_quietly(numbers):
    with subprocess.Popen(
        [TANDEM, "query", numbers], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        assert process.stdout.readline() == b"x,y\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_explain_shows_what_moved_into_the_scan(numbers):
    plan = succeed(
        "explain",
        f"{numbers} |> EXTEND x + 1 AS z |> WHERE y > 5 |> ORDER BY z |> LIMIT 3 |> SELECT z",
    ).decode()
    assert "top_k" in plan and "columns: x; where: y > 5" in plan
    assert b"order_by" not in succeed("explain", f"{numbers} |> ORDER BY x |> AGGREGATE sum(x)")


def test_analyze_counts_rows_and_names_the_bound(numbers):
    text = succeed(
        "explain", f"{numbers} |> WHERE x < 60000", "--analyze", "--latency", "1s"
    ).decode()
    assert (
        "rows 60,000" in text
        and "skipped 6" in text
        and text.splitlines()[-1].startswith("Bound by I/O")
    )


def test_trace_links_reads_to_their_continuations(tmp_path, numbers):
    succeed(
        "query",
        numbers,
        "--trace",
        tmp_path / "trace.json",
        "--latency",
        "5ms",
        "--threads",
        1,
        "--io-threads",
        1,
    )
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    lanes = {event["tid"]: event["args"]["name"] for event in events if event["ph"] == "M"}
    assert {lanes[event["tid"]] for event in events if event["name"] == "read"} == {"tandem-io"}
    tails = {event["id"]: lanes[event["tid"]] for event in events if event["ph"] == "s"}
    assert ("tandem-io", "tandem-cpu") in {
        (tails[event["id"]], lanes[event["tid"]]) for event in events if event["ph"] == "f"
    }
    assert any(event["ph"] == "b" and event["name"] == "byte throttle" for event in events)


def test_compare_runs_every_backend_and_checks_the_results(numbers):
    report = json.loads(
        succeed(
            "compare",
            f"{numbers} |> AGGREGATE sum(x / 7) GROUP BY y % 3",
            "--format",
            "json",
            "--runs",
            1,
        )
    )
    assert {each["cpu"] for each in report["results"]} == {
        "fifo",
        "stealing",
        "tbb",
        "asio",
        "serial",
    }
    assert {each["io"] for each in report["results"]} == {"fifo", "asio", "inline", "serial"}
    assert b"differs" in run("compare", f"{numbers} |> LIMIT 1 |> SELECT random()").stderr


def test_compare_without_a_pipeline_makes_a_sample_and_removes_it(tmp_path):
    text = succeed("compare", "--runs", 1, env=os.environ | {"TMPDIR": str(tmp_path)}).decode()
    assert "No added latency" in text and "Every read delayed" in text
    assert text.count(" inline ") == 4 and "All results agree" in text
    assert not list(tmp_path.iterdir())


def test_a_long_run_shows_progress_on_a_terminal_and_then_clears_it(tmp_path):
    reader, terminal = pty.openpty()
    command = [TANDEM, "query", "FROM '-'", "-o", tmp_path / "out.csv"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=terminal) as process:
        os.close(terminal)
        assert b" read, " in os.read(reader, 1000)
        process.communicate(b"x\n1\n")
    with open(reader, "rb") as screen:
        assert b"\r\x1b[KWrote 1 file" in screen.readline()


def test_one_file_is_encoded_in_separate_tasks_on_the_cpu_threads(tmp_path, numbers):
    succeed("query", numbers, "-o", tmp_path / "t.parquet", "--trace", tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    lanes = {event["tid"]: event["args"]["name"] for event in events if event["ph"] == "M"}
    encoders = [lanes[event["tid"]] for event in events if event["name"] == "encode"]
    assert set(encoders) == {"tandem-cpu"}
    assert len(encoders) >= pq.read_metadata(tmp_path / "t.parquet").num_row_groups > 1


def test_a_plan_is_wrapped_to_a_terminals_width(numbers):
    reader, terminal = pty.openpty()
    tests = " AND ".join(f"x % {n} != 0" for n in range(2, 20))
    command = [TANDEM, "explain", f"{numbers} |> WHERE {tests} |> AGGREGATE sum(y)"]
    subprocess.run(command, stdout=terminal, check=True, env=os.environ | {"COLUMNS": "60"})
    os.write(terminal, b"END\n")
    with open(reader, encoding="utf-8") as screen:
        lines = list(iter(screen.readline, "END\n"))
    os.close(terminal)
    assert max(map(len, lines)) <= 61 and "19" in lines[-1] + lines[-2]


def test_the_smaller_side_of_a_join_is_built(numbers):
    few = f"{numbers} |> LIMIT 5"
    for left, right, built in [(few, numbers, "left"), (numbers, few, "right")]:
        assert (
            f"builds its {built} side"
            in succeed("explain", f"{left} |> JOIN ({right}) USING (x)").decode()
        )
