"""Peak resident memory of the command, and of Acero where it does the same job."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

STALL_SECONDS = 5

# A child starts with its parent's peak, so each is run by a small process of its own. Given a time,
# that leaves the child's output unread for so long, and then kills it.
_MEASURE = """
import os, subprocess, sys, time
stall = float(sys.argv[1])
child = subprocess.Popen(sys.argv[2:], stdout=subprocess.PIPE if stall else subprocess.DEVNULL)
if stall:
    time.sleep(stall)
    os.kill(child.pid, 9)
_, status, usage = os.wait4(child.pid, 0)
print(usage.ru_maxrss // 1024)
sys.exit(status != (9 if stall else 0))
"""

_ACERO = "import os, sys, time, pyarrow.dataset as ds; rows = ds.dataset(sys.argv[1]).scanner(); "


def peak_mib(*command: object, stall_seconds: float = 0, **options: Any) -> int:
    launch = [sys.executable, "-c", _MEASURE, *map(str, [stall_seconds, *command])]
    return int(subprocess.run(launch, stdout=subprocess.PIPE, check=True, **options).stdout)


def peaks(root: Path, tandem: Path) -> Iterator[tuple[str, int, int | None]]:
    """Each case's name, and Tandem's and Acero's peaks."""
    lineitem, out = root / "lineitem", root / "out"

    def ours(source: Path, stages: str, *options: object, stall_seconds: float = 0) -> int:
        shutil.rmtree(out, ignore_errors=True)
        command = [tandem, "query", f"FROM '{source}' {stages}", *options]
        command += [] if "-o" in options else ["--format=arrow"]
        return peak_mib(*command, stall_seconds=stall_seconds)

    def acero(code: str, stall_seconds: float = 0) -> int:
        return peak_mib(sys.executable, "-c", _ACERO + code, lineitem, stall_seconds=stall_seconds)

    yield (
        "stalled_consumer",
        ours(lineitem, "", stall_seconds=STALL_SECONDS),
        acero("batches = rows.to_batches(); next(batches); time.sleep(99)", STALL_SECONDS),
    )
    yield "stalled_ten_times", ours(root / "ten_times", "", stall_seconds=STALL_SECONDS), None
    # An ordinary exit can crash Acero's scan, which is still running.
    yield "first_ten_rows", ours(lineitem, "|> LIMIT 10"), acero("rows.head(10); os._exit(0)")
    for name, stage in {
        "sort": "ORDER BY l_extendedprice",
        "aggregate": "AGGREGATE sum(l_tax) GROUP BY l_orderkey, l_comment",
        "join": f"JOIN '{lineitem}' AS r USING (l_orderkey, l_partkey, l_comment) |> SELECT r.l_tax",
    }.items():
        yield f"{name}_at_128MiB", ours(lineitem, f"|> {stage}", "--memory-limit=128MiB"), None
    spread = ["-o", out, "--partition-by=k", "--memory-limit=256MiB"]
    yield (
        "1024_partitions_at_256MiB",
        ours(root / "remote", "|> EXTEND l_partkey % 1024 AS k", *spread),
        None,
    )
