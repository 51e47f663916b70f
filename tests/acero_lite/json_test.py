"""JSON lines."""

import datetime
import gzip
import json
import math
import random

import pyarrow.json
import pytest

from tests.support import random_tables
from tests.support.command import query, refusal


def test_json_lines(tmp_path):
    lines = b"".join(b'{"x": %d, "o": {"l": [1.5]}}\n' % i for i in range(60_000))
    (tmp_path / "t.jsonl.gz").write_bytes(gzip.compress(lines))
    rows = query(f"FROM '{tmp_path}/t.jsonl.gz'")
    assert rows["x"].to_pylist() == list(range(60_000)) and rows["o"][0].as_py() == {"l": [1.5]}
    (tmp_path / "late.jsonl").write_bytes(lines + b'{"x": 1, "late": 2}\n')
    assert "line 60001" in refusal(1, f"FROM '{tmp_path}/late.jsonl'", "--format", "jsonl")
    assert (
        query(f"FROM json('{tmp_path}/late.jsonl', sample => '8MiB') |> AGGREGATE sum(late)")[0][
            0
        ].as_py()
        == 2
    )


def test_json_members_match_across_files_in_any_case(tmp_path):
    (tmp_path / "1.jsonl").write_text('{"id": 1, "Name": "x"}\n')
    (tmp_path / "2.jsonl").write_text('{"id": 2, "name": "y"}\n')
    assert query(f"FROM '{tmp_path}' |> SELECT name")[0].to_pylist() == ["x", "y"]


def test_json_times_keep_their_kind():
    line = b'{"day": "2020-01-01", "at": "2020-01-01T10:00:00+02:00", "in": {"d": "2020-01-01"}}\n'
    at = datetime.datetime(2020, 1, 1, 8, tzinfo=datetime.UTC)
    expected = [{"day": datetime.date(2020, 1, 1), "at": at, "in": {"d": "2020-01-01"}}]
    assert query("FROM '-'", stdin=b"\xef\xbb\xbf" + line).to_pylist() == expected
    assert query("FROM json('-', types => {day: 'DATE'})", stdin=line).to_pylist() == expected


def test_json_integers_never_lose_digits(tmp_path):
    path = tmp_path / "t.jsonl"
    for text in ['{"n": 18446744073709551617}', '{"n": [0.5, 9007199254740993]}']:
        path.write_text(text + "\n")
        assert "would lose digits" in refusal(1, f"FROM '{path}'", "--format=jsonl")
    path.write_text('{"n": 18446744073709551617}\n')
    exact = query(f"FROM json('{path}', types => {{n: 'DECIMAL(38, 0)'}})")
    assert exact["n"].to_pylist() == [2**64 + 1]


def drawer(rng, depth=0):
    """A function that draws values of one random type."""
    texts = [*random_tables.WORDS, 'a"b', "\\", "\\u0061", "\n", "\U0001f600"]
    kind = rng.randrange(7 if depth < 3 else 5) if depth > 0 else 6
    element = drawer(rng, depth + 1) if kind == 5 else None
    members = {name: drawer(rng, depth + 1) for name in rng.sample(texts[1:], 4) if kind == 6}
    draw = [
        lambda: None,
        lambda: rng.random() < 0.5,
        lambda: rng.choice([0, -(2**63), 2**63 - 1, rng.randrange(1000)]),
        lambda: rng.choice([1, -0.0, 1e300, rng.random()]),
        lambda: rng.choice(texts),
        lambda: [element() for _ in range(rng.randrange(4))],
        lambda: {name: members[name]() for name in rng.sample(sorted(members), rng.randrange(5))},
    ][kind]
    return lambda: None if depth > 0 and rng.random() < 0.2 else draw()


def filled(value, kind):
    """With a null for each member that it leaves out."""
    if isinstance(value, dict):
        return {field.name: filled(value.get(field.name), field.type) for field in kind}
    return [filled(item, kind.value_type) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("seed", random_tables.seeds(30))
def test_random_values_read_as_they_were_written(tmp_path, seed):
    rng = random.Random(seed)
    draw = drawer(rng)
    rows = [draw() for _ in range(300)]
    style = {"ensure_ascii": seed % 2 == 0, "separators": rng.choice([(",", ":"), (" , ", " : ")])}
    path = tmp_path / "t.jsonl"
    path.write_text(
        rng.choice(["\n", "\r\n", " \n\n"]).join(json.dumps(row, **style) for row in rows)
    )
    result = query(f"FROM '{path}'")
    assert result.schema == pyarrow.json.read_json(path).schema
    assert result.to_pylist() == [filled(row, result.schema) for row in rows]


def test_declared_text_takes_any_value():
    lines = b'{"v": 1.50}\n{"v": "a"}\n{"v": [1, {"k": 2}] , "w": 1}\n{"v": true}\n{"v": null}\n'
    assert "types => {v: 'VARCHAR'}" in refusal(1, "FROM json('-')", stdin=lines)
    result = query("FROM json('-', types => {v: 'VARCHAR'})", stdin=lines)
    assert result["v"].to_pylist() == ["1.50", "a", '[1, {"k": 2}]', "true", None]


def test_numbers_that_are_not_finite():
    lines = b'{"x": Infinity}\n{"x": -Infinity}\n{"x": NaN}\n'
    high, low, nan = query("FROM json('-')", stdin=lines)["x"].to_pylist()
    assert (high, low) == (math.inf, -math.inf) and math.isnan(nan)


@pytest.mark.parametrize("good_lines", [1, 200_000])
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"x": 1, "x": 2}', "comes twice"),
        (b'{"x": 1}, {"x": 2}', ""),
        (b'{"x": 1} {"x": {"k": 2}', ""),
        ('{"x": 12€}'.encode(), "'12€' is not a JSON value"),
        (b'{"x": 0x10}', "'0x10' is not a JSON value"),
        (b'{"x": 007}', "'007' is not a JSON value"),
        (b'{"x": 1, "d": "soon"}', "'soon'"),
        (b'{"x": 1 "s": "a"}', "not valid JSON"),
        (b'{"x": 1, "o": {"k": 1}', "not valid JSON"),
        (b'{"x": tru}', "'tru' is not a JSON value"),
        (b'{"x": 1e999}', "1e999 does not fit"),
        (b'{"x": "1"}', "a string"),
        (b'{"o": {"k": [1]}}', "an array"),
        (b'{"s": "\xe9"}', "not UTF-8"),
        (b'{"x": 1,', "does not end on its line"),
    ],
)
def test_a_bad_line_is_named(tmp_path, good_lines, line, cause):
    path = tmp_path / "t.jsonl"
    path.write_bytes(
        b'{"x": 1, "s": "a", "o": {"k": 1}, "d": "2026-01-01"}\n' * good_lines + line + b"\n"
    )
    message = refusal(1, f"FROM json('{path}', types => {{d: 'DATE'}})", "--format=arrow")
    assert f"line {good_lines + 1}: " in message and cause in message


def test_objects_that_share_a_line_and_numbers_too_small_to_hold():
    lines = b'{"x": 1}{"x": 2} {"x": 3}\r{"x": 1e-400}\n' + b"\n" * 300_000 + b'{"x": 5}'
    assert query("FROM json('-')", stdin=lines)["x"].to_pylist() == [1, 2, 3, 0, 5]
