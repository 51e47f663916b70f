"""CSV as people save it."""

import csv
import datetime
import gzip
import io
import random

import pytest

from tests.support import random_tables
from tests.support.command import query, refusal, run

CLEAN = "city,day,amount,code\nOslo,2026-01-15,1234.5,01234\nNew York,2026-02-03,0.25,99\nŁódź,2026-11-30,,7\n"
ROWS = [
    ["Oslo", datetime.date(2026, 1, 15), 1234.5, "01234"],
    ["New York", datetime.date(2026, 2, 3), 0.25, "99"],
    ["Łódź", datetime.date(2026, 11, 30), None, "7"],
]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def with_dates(*spellings):
    return (
        CLEAN.replace("2026-01-15", spellings[0])
        .replace("2026-02-03", spellings[1])
        .replace("2026-11-30", spellings[2])
    )


SAME = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "semicolons": EUROPEAN,
    "grouped thousands": EUROPEAN.replace("1234,5", "1.234,5"),
    "quoted thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "tabs": CLEAN.replace(",", "\t"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n"),
    "title": "Sales, first draft\n\n" + CLEAN,
    "padded title": "Sales;;;\nBy city;;;\n" + EUROPEAN,
    "separator hint": "sep=;\n" + EUROPEAN,
    "loud header": CLEAN.replace("city,day,amount", " CITY , Day,AMOUNT "),
    "spaces after commas": CLEAN.replace(",", ", "),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "NA": CLEAN.replace(",,", ",NA,"),
    "day first": with_dates("15/01/2026", "3/2/2026", "30/11/2026"),
    "month first": with_dates("01/15/2026", "2/3/2026", "11/30/2026"),
    "dots": with_dates("15.01.2026", "03.02.2026", "30.11.2026"),
    "month names": with_dates("15 Jan 2026", '"February 3, 2026"', "30-NOV-2026"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN[:30].encode()) + gzip.compress(CLEAN[30:].encode()),
}


def as_bytes(text):
    return text if isinstance(text, bytes) else text.encode()


def read(text, options="", stages=""):
    table = query(f"FROM csv('-'{options}) {stages}", stdin=as_bytes(text))
    return [list(row.values()) for row in table.to_pylist()]


@pytest.mark.parametrize("name", SAME)
def test_reads_like_the_clean_file(name):
    assert (
        read(SAME[name], stages="|> WHERE city IS NOT NULL AND amount IS DISTINCT FROM 0") == ROWS
    )


@pytest.mark.parametrize(
    ("text", "line", "option", "setting", "rows"),
    [
        ("d\n03/04/2026\n", 2, "date_format", "'%d/%m/%Y'", [[datetime.date(2026, 4, 3)]]),
        ("d\n23/04/26\n", 2, "date_format", "'%d/%m/%y'", [[datetime.date(2026, 4, 23)]]),
        ("k\tn\na\t7\nb\t1,234\n", 3, "decimal", "','", [["a", 7.0], ["b", 1.234]]),
        ("k;n\na;7\nb;1.234\n", 3, "decimal", "','", [["a", 7], ["b", 1234]]),
        ("k\na\ncafé\n".encode("latin-1"), 3, "encoding", "'latin1'", [["a"], ["café"]]),
        ("1,2\n3,4\n", 1, "header", "false", [[1, 2], [3, 4]]),
        ("a,b\nx,y,z\nu,v,w\n", 2, "skip", "1", [["u", "v", "w"]]),
    ],
)
def test_ambiguity_names_the_line_and_the_option(tmp_path, text, line, option, setting, rows):
    (tmp_path / "t.csv").write_bytes(as_bytes(text))
    message = refusal(1, f"FROM '{tmp_path}/t.csv'")
    assert "t.csv" in message and f"line {line}:" in message and f"{option} =>" in message
    assert read(text, f", {option} => {setting}") == rows


def test_ragged_rows_and_open_quotes_are_errors():
    assert "line 3: the row has 1 field" in refusal(1, "FROM '-'", stdin=b"a,b\n1,2\n3\n4,5\n")
    assert "line 3: a quote is never closed" in refusal(
        1, "FROM '-'", stdin=b'a,b\n1,2\n3,"x\n4,5\n'
    )


def test_nulls_empty_strings_and_stray_quotes():
    assert read('a,b\n,1\n"",2\n5" nail,3\nNA,4\n') == [
        [None, 1],
        ["", 2],
        ['5" nail', 3],
        ["NA", 4],
    ]
    assert read("a,b\n-,1\n2,-\n", ", nulls => ['-']") == [[None, 1], [2, None]]


def test_a_late_change_of_type_widens_or_names_its_fix():
    assert read("k,x\n" + "a,\n" * 300_000 + "a,1.5\n", stages="|> AGGREGATE sum(x)") == [[1.5]]
    late = "x\n" + "12345\n" * 300_000 + "1.5\n"
    message = refusal(1, "FROM '-' |> AGGREGATE sum(x)", stdin=late.encode())
    assert "line 300002: column 'x'" in message and "types =>" in message
    assert read(late, ", types => {x: 'DOUBLE'}", "|> AGGREGATE min(x)") == [[1.5]]


@pytest.mark.parametrize("seed", random_tables.seeds(12))
def test_quoted_newlines_at_any_block_boundary(seed):
    rng = random.Random(seed)
    rows = [[i, "x" + "".join(rng.choices('a ,;"\n\r', k=rng.randrange(60)))] for i in range(200)]
    text = io.StringIO()
    csv.writer(text).writerows([["n", "text"], *rows])
    table = query("FROM '-'", "--stress", "blocks", stdin=text.getvalue().encode())
    assert [list(row.values()) for row in table.to_pylist()] == rows


@pytest.mark.parametrize("seed", random_tables.seeds(30))
def test_scrambled_text_never_crashes(tmp_path, seed):
    rng = random.Random(seed)

    def scrambled(text):
        pieces = list(text)
        for _ in range(rng.choice([1, 4, 20])):
            pieces[rng.randrange(len(pieces))] = rng.choice(
                ["", '"', "'", ",", ";", "\n", "\r", " ", "(", ")", "%", "=", "9" * 30, "-", "."]
            )
        return "".join(pieces)

    directory = tmp_path / ("k" + scrambled("ey=%41-2026-01-01"))
    directory.mkdir()
    (directory / "t.csv").write_text(scrambled(rng.choice([CLEAN, EUROPEAN])))
    stages = "|> WHERE day > DATE '2026-01-01' - INTERVAL 1 DAY AND code IN ('7') |> AGGREGATE sum(amount * 2.5) GROUP BY city |> LIMIT 3"
    for pipeline in (f"FROM '{tmp_path}'", "FROM '-' " + scrambled(stages)):
        done = run("query", pipeline, stdin=CLEAN.encode())
        assert done.returncode == 0 or done.stderr.startswith(b"tandem: "), (pipeline, done.stderr)


def test_long_whole_numbers_keep_their_digits():
    assert read("n\n9007199254740993\n0.5\n") == [["9007199254740993"], ["0.5"]]
    assert read("n\n9007199254740992\n0.5\n") == [[2.0**53], [0.5]]
    late = b"n\n" + b"0.5\n" * 2_000_000 + b"9007199254740993\n"
    assert "9007199254740993" in refusal(1, "FROM '-' |> AGGREGATE max(n)", stdin=late)
