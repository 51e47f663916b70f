"""Runs the `tandem` command."""

import json
import os
import subprocess
import tempfile

import pyarrow as pa

from bench.answers import difference

TANDEM = os.environ["TANDEM"]

BACKENDS = [
    ["--cpu", "fifo", "--io", "fifo"],
    ["--cpu", "stealing", "--threads", "16"],
    ["--cpu", "tbb"],
    ["--cpu", "asio"],
    ["--cpu", "serial"],
    ["--cpu", "sim"],
    ["--io", "inline"],
    ["--threads", "1", "--io-threads", "1"],
]


def run(*arguments, stdin=b"", **options):
    return subprocess.run(
        [TANDEM, *map(str, arguments)], input=stdin, capture_output=True, timeout=240, **options
    )


def succeed(*arguments, **options):
    done = run(*arguments, **options)
    assert done.returncode == 0, f"{arguments}: {done.stderr.decode()}"
    return done.stdout


def query(pipeline, *arguments, **options):
    output = succeed("query", pipeline, "--format", "arrow", *arguments, **options)
    return pa.ipc.open_stream(output).read_all()


def query_with_stats(pipeline, *arguments, **options):
    with tempfile.NamedTemporaryFile() as stats:
        return query(pipeline, "--stats", stats.name, *arguments, **options), json.load(stats)


def write(pipeline, path, *arguments, **options):
    succeed("query", pipeline, "-o", path, *arguments, **options)


def refusal(code, pipeline, *arguments, **options):
    """The message of a query that must fail with this exit code."""
    done = run("query", pipeline, *arguments, **options)
    assert done.returncode == code, done.stderr.decode()
    return done.stderr.decode()


def assert_same(actual, expected, ordered=False, context=""):
    found = difference(actual, expected, ordered=ordered)
    assert found is None, f"{found}\n{context}"
