"""Times Tandem beside Acero, DuckDB and Polars, and checks that their answers agree."""

import argparse
import os
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from bench import (
    contests,
    data,
    events,
    memory,
    report,
    shapes,
    slow_store,
    tpch_data,
    tpch_queries,
)
from bench.answers import difference
from bench.cases import Case, standard_cases
from bench.contests import Contest

Suite = Iterator[tuple[str, Contest]]


def generate(root: Path, name: str, write: Callable[[Path], None]) -> None:
    stamp = root / f".{name}.done"
    if not stamp.exists():
        print(f"Generating the {name} data in {root}", file=sys.stderr)
        root.mkdir(parents=True, exist_ok=True)
        write(root)
        stamp.touch()


def command() -> Path:
    return Path(os.environ["TANDEM"])


def standard(root: Path) -> Suite:
    yield from ((name, contests.reading(case)) for name, case in standard_cases(root).items())
    yield "repartition", contests.repartition(root / "remote", root / "out", "l_shipmode")


def writing(root: Path) -> Suite:
    yield "one_file", contests.one_file(root / "remote", root / "out")
    yield "csv_to_parquet", contests.one_file(root / "lineitem.csv", root / "out")


def partitions(root: Path) -> Suite:
    yield "1024_partitions", contests.many_partitions(root / "remote", root / "out")


def other_shapes(root: Path) -> Suite:
    generate(root, "shapes", shapes.write_all)
    yield from ((name, contests.reading(case)) for name, case in shapes.cases(root).items())


def everyday(root: Path) -> Suite:
    generate(root, "events", events.write_all)
    yield from ((name, contests.reading(case)) for name, case in events.cases(root).items())


def tpch(root: Path) -> Suite:
    generate(root / "tpch", "tpch", lambda path: tpch_data.write(path, 1))
    yield from (
        (name, contests.reading(Case(*texts)))
        for name, texts in tpch_queries.queries(root / "tpch").items()
    )


def s3(root: Path) -> Suite:
    with slow_store.serving(root / "remote", delay=0.03):
        yield "200_files_at_30_ms", slow_store.contest()


def interfaces(root: Path) -> Suite:
    cases = standard_cases(root)
    for name in ["q6", "q1", "join"]:
        yield name, contests.command_line(cases[name].pipeline, command())
    yield "small_table", contests.small_table()


def threads(root: Path) -> Suite:
    cases = standard_cases(root)
    for name in ["q6", "q1", "group_400k", "join", "sort", "csv_group"]:
        yield name, contests.scaling(cases[name].pipeline)


SUITES = {
    "standard": standard,
    "shapes": other_shapes,
    "everyday": everyday,
    "tpch": tpch,
    "writing": writing,
    "partitions": partitions,
    "s3": s3,
    "interfaces": interfaces,
    "threads": threads,  # Last, since it leaves the pool resized.
}


def measure(contest: Contest, runs: int) -> dict[str, float]:
    """Median seconds. The engines take turns, so that a noisy machine treats them alike."""
    expected = None
    for engine, run in contest.runs.items():  # Which also warms the caches.
        contest.prepare(engine)
        answer = contest.answer(run())
        expected = answer if expected is None else expected
        if answer is not expected and (found := difference(expected, answer)):
            raise AssertionError(f"Tandem disagrees with {engine}: {found}")
    seconds: dict[str, list[float]] = {engine: [] for engine in contest.runs}
    for _ in range(runs):
        for engine, run in contest.runs.items():
            contest.prepare(engine)
            start = time.perf_counter()
            result = run()
            seconds[engine].append(time.perf_counter() - start)
            del result
    return {engine: statistics.median(times) for engine, times in seconds.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, help="an absolute path for the generated data (3 GB), which is reused"
    )
    titles = [*SUITES, "memory"]
    parser.add_argument("--suites", nargs="+", choices=titles, default=titles)
    parser.add_argument("--cases", default="", help="a regular expression")
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--chart", type=Path, help="where to draw the standard cases")
    arguments = parser.parse_args()
    generate(arguments.data, "standard", data.write_all)
    for title in filter(arguments.suites.__contains__, SUITES):
        timings = {
            name: measure(contest, arguments.runs)
            for name, contest in SUITES[title](arguments.data)
            if re.search(arguments.cases, name)
        }
        if timings:
            print(f"## {title}\n\n{report.table(timings)}", flush=True)
        if title == "standard" and arguments.chart:
            report.chart(timings, arguments.chart)
    if "memory" in arguments.suites:
        generate(arguments.data, "shapes", shapes.write_all)
        print(f"## memory\n\n{report.peaks(memory.peaks(arguments.data, command()))}")


if __name__ == "__main__":
    main()
