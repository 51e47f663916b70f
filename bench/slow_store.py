"""MinIO on loopback, behind a relay that delays every request."""

import asyncio
import contextlib
import multiprocessing
import os
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.fs
import tandem

from bench.contests import Contest

KEY, SECRET = "benchmark", "not-a-secret"


def _relay(listener: socket.socket, port: int, delay: float) -> None:
    async def copy(source: asyncio.StreamReader, target: asyncio.StreamWriter, wait: float) -> None:
        with contextlib.suppress(ConnectionError), contextlib.closing(target):
            while data := await source.read(1 << 20):
                await asyncio.sleep(wait)  # A request has no body, so it comes in one piece.
                target.write(data)

    async def serve(requests: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        replies, store = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(copy(requests, store, delay), copy(replies, client, 0))

    async def run() -> None:
        await (await asyncio.start_server(serve, sock=listener, backlog=1024)).serve_forever()

    asyncio.run(run())


@contextlib.contextmanager
def serving(directory: Path, delay: float) -> Iterator[None]:
    """Serves a copy of `directory` as s3://bench/data, and points the environment at it."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with contextlib.ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        home = stack.enter_context(tempfile.TemporaryDirectory())
        os.environ.update(
            AWS_EC2_METADATA_DISABLED="true",
            AWS_ACCESS_KEY_ID=KEY,
            AWS_SECRET_ACCESS_KEY=SECRET,
            AWS_REGION="us-east-1",
            AWS_ENDPOINT_URL=f"http://127.0.0.1:{listener.getsockname()[1]}",
        )
        settings = {
            "HOME": home,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
            "MINIO_ROOT_USER": KEY,
            "MINIO_ROOT_PASSWORD": SECRET,
        }
        command = ["minio", "server", "--address", f"127.0.0.1:{port}", f"{home}/data"]
        store = stack.enter_context(
            subprocess.Popen(
                command, env=os.environ | settings, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
            )
        )
        stack.callback(store.kill)
        next(line for line in store.stdout or () if b"API:" in line)
        direct = pyarrow.fs.S3FileSystem(
            endpoint_override=f"http://127.0.0.1:{port}", allow_bucket_creation=True
        )
        direct.create_dir("bench")
        pyarrow.fs.copy_files(str(directory), "bench/data", destination_filesystem=direct)
        relay = multiprocessing.get_context("spawn").Process(
            target=_relay, args=(listener, port, delay)
        )
        relay.start()
        stack.callback(relay.kill)
        yield


def contest() -> Contest:
    """Acero runs with its defaults, and with 64 I/O threads and files of readahead."""
    store = pyarrow.fs.S3FileSystem(endpoint_override=os.environ["AWS_ENDPOINT_URL"])
    usual_threads = pa.io_thread_count()

    def acero(threads: int, **readahead: int) -> Any:
        pa.set_io_thread_count(threads)
        rows = ds.dataset("bench/data", filesystem=store).to_table(
            columns=["l_extendedprice"], **readahead
        )
        return rows.group_by([]).aggregate([("l_extendedprice", "sum")])

    return Contest(
        {
            "tandem": lambda: pa.table(
                tandem.query("FROM 's3://bench/data' |> AGGREGATE sum(l_extendedprice)")
            ),
            "acero": lambda: acero(usual_threads),
            "acero_tuned": lambda: acero(64, fragment_readahead=64),
        }
    )
