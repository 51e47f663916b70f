"""Reading and writing a real object store: MinIO, on loopback."""

import json
import os
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pyarrow.fs
import pyarrow.parquet as pq
import pytest

from tests.support.command import TANDEM, query, query_with_stats, refusal, write


@pytest.fixture(scope="module", autouse=True)
def store(tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    home = tmp_path_factory.mktemp("minio")
    settings = {
        "HOME": str(home),
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_ROOT_USER": os.environ["AWS_ACCESS_KEY_ID"],
        "MINIO_ROOT_PASSWORD": os.environ["AWS_SECRET_ACCESS_KEY"],
    }
    command = ["minio", "server", "--address", address, home / "data"]
    with subprocess.Popen(
        command, env=os.environ | settings, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as server:
        try:
            assert any(b"API:" in line for line in server.stdout)
            os.environ["AWS_ENDPOINT_URL"] = f"http://{address}"
            client = pyarrow.fs.S3FileSystem(
                endpoint_override=address,
                scheme="http",
                region="us-east-1",
                allow_bucket_creation=True,
            )
            client.create_dir("bucket")
            yield client
        finally:
            server.kill()


def keys(store, prefix):
    selector = pyarrow.fs.FileSelector(f"bucket/{prefix}", recursive=True, allow_not_found=True)
    return [info.base_name for info in store.get_file_info(selector) if info.is_file]


def test_datasets_round_trip_in_every_mode():
    def after(rows, mode):
        write("FROM '-'", "s3://bucket/modes", "--partition-by", "k", "--mode", mode, stdin=rows)
        return query("FROM 's3://bucket/modes'")["x"].to_pylist()

    assert after(b"x,k\n1,a\n2,b/c\n", "error") == [1, 2]
    assert "already exists" in refusal(1, "FROM '-'", "-o", "s3://bucket/modes", stdin=b"x\n1\n")
    assert after(b"x,k\n3,b/c\n", "append") == [1, 2, 3]
    assert after(b"x,k\n4,b/c\n", "overwrite-partitions") == [1, 4]
    rows, stats = query_with_stats("FROM 's3://bucket/modes/*/*.parquet' |> WHERE k = 'b/c'")
    assert (len(rows), stats["files_opened"], stats["io_threads"]) == (1, 1, 64)
    assert after(b"x,k\n5,z\n", "overwrite") == [5]


@pytest.mark.parametrize("name", ["one.parquet", "one.csv.gz", "one.arrow"])
def test_single_files(name):
    write("FROM '-'", f"s3://bucket/{name}", stdin=b"x\n1\n2\n")
    write(
        f"FROM 's3://bucket/{name}' |> SET x = x + 1", f"s3://bucket/{name}", "--mode", "overwrite"
    )
    assert query(f"FROM 's3://bucket/{name}'")["x"].to_pylist() == [2, 3]


def test_a_failed_write_removes_what_it_added(store):
    rows = b"x\n" + b"1\n" * 3_000_000 + b"0\n"
    refusal(
        1,
        "FROM '-' |> SELECT 1 // x AS x",
        "-o",
        "s3://bucket/failed",
        "--max-rows-per-file",
        100_000,
        "--memory-limit",
        "16MiB",
        stdin=rows,
    )
    assert keys(store, "failed") == []


def test_a_killed_write_is_refused_until_a_rerun_resolves_it(store):
    write("FROM '-'", "s3://bucket/killed", stdin=b"x\n1\n")
    command = [
        TANDEM,
        "query",
        "FROM '-'",
        "-o",
        "s3://bucket/killed",
        "--mode",
        "append",
        "--max-rows-per-file",
        "100000",
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        process.stdin.write(b"x\n")
        while len(keys(store, "killed")) < 3:
            process.stdin.write(b"7\n" * 200_000)
        assert "in progress" in refusal(
            1, "FROM '-'", "-o", "s3://bucket/killed", "--mode", "overwrite", stdin=b"x\n9\n"
        )
        process.send_signal(signal.SIGKILL)
    assert "was killed" in refusal(1, "FROM 's3://bucket/killed'")
    write("FROM '-'", "s3://bucket/killed", "--mode", "append", stdin=b"x\n2\n")
    assert query("FROM 's3://bucket/killed'")["x"].to_pylist() == [1, 2]


def test_simultaneous_appends_all_land():
    def append(number):
        write("FROM '-'", "s3://bucket/racing", "--mode", "append", stdin=b"x\n%d\n" % number)

    with ThreadPoolExecutor(6) as writers:
        list(writers.map(append, range(6)))
    assert sorted(query("FROM 's3://bucket/racing'")["x"].to_pylist()) == list(range(6))


@pytest.mark.parametrize(("committed", "kept"), [(False, 1), (True, 2)])
def test_a_marker_of_the_first_release_is_resolved(store, committed, kept):
    root, token = f"bucket/marked_{kept}", "0123456789abcdef"
    for number, name in [(1, "old.parquet"), (2, f"part-{token}-0.parquet")]:
        pq.write_table(pyarrow.table({"x": [number]}), f"{root}/{name}", filesystem=store)
    with subprocess.Popen(["true"]) as dead:
        pass
    marker = {
        "version": 1,
        "host": f"{socket.gethostname()} {os.readlink('/proc/self/ns/pid')}",
        "pid": dead.pid,
        "commit": {"remove": ["old.parquet"]} if committed else None,
    }
    with store.open_output_stream(f"{root}/_tandem_pending_{token}.json") as file:
        file.write(json.dumps(marker).encode())
    assert "was killed" in refusal(1, f"FROM 's3://{root}'")
    write("FROM '-'", f"s3://{root}", "--mode", "append", stdin=b"x\n3\n")
    assert sorted(query(f"FROM 's3://{root}'")["x"].to_pylist()) == [kept, 3]


def test_errors_name_the_path_and_never_a_secret():
    assert "s3://bucket/missing" in refusal(1, "FROM 's3://bucket/missing'")
    assert "hunter" not in refusal(
        1, "FROM 's3://bucket/x'", env=os.environ | {"AWS_SECRET_ACCESS_KEY": "hunter22"}
    )
    assert "hunter" not in refusal(2, "FROM 's3://me:hunter22@bucket/x'")
