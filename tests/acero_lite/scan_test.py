"""Datasets, Parquet and Arrow."""

import datetime
import gzip
import os
import random
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from tests.support import random_tables
from tests.support.command import assert_same, query, query_with_stats, refusal, succeed

CORPUS = os.environ.get("TANDEM_CORPUS")


def put(path, table, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(table), path, **options)


def ipc_bytes(table, new=pa.ipc.new_stream, **options):
    sink = pa.BufferOutputStream()
    with new(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, max_chunksize=1000)
    return sink.getvalue().to_pybytes()


@pytest.mark.skipif(not CORPUS, reason="set TANDEM_CORPUS to a folder of other programs' files")
def test_other_programs_files_read_as_arrow_reads_them():
    files = [*Path(CORPUS).glob("*/*.parquet"), *Path(CORPUS).glob("*/*.arrow")]
    assert files
    for file in files:
        expected = (
            pq.ParquetFile(file).read()
            if file.suffix == ".parquet"
            else pa.ipc.open_file(file).read_all()
        )
        actual = query(f"FROM '{file}'")
        assert actual.schema.equals(expected.schema), file
        for i in range(expected.num_columns):
            a, e = actual.column(i), expected.column(i)
            assert a.equals(e) or repr(a.to_pylist()) == repr(e.to_pylist()), (file, i)


@pytest.mark.parametrize("seed", random_tables.seeds(30))
def test_fast_decoding_and_skipping_give_the_librarys_rows(tmp_path, seed):
    rng = random.Random(seed)
    table = random_tables.table(rng, rng.choice([1, 2000, 9000]), nan=True)
    put(tmp_path / "t.parquet", table, **random_tables.writer_options(rng))
    batches = ["--batch-rows", rng.choice([13, 500, 4096])]
    assert_same(query(f"FROM '{tmp_path}'", *batches), table, ordered=True)
    # The limit keeps each filter out of the scan, so that it sees every row.
    branches = [
        f"FROM '{tmp_path}' {{0}} |> WHERE {random_tables.predicate(rng)} |> EXTEND {i} AS k"
        for i in range(8)
    ]
    pipeline = f"FROM ({branches[0]}) |> UNION ALL {', '.join(f'({b})' for b in branches[1:])} |> ORDER BY k, id"
    expected = query(pipeline.format("|> LIMIT 999999"), "--stress", "library")
    assert_same(query(pipeline.format(""), *batches), expected, ordered=True, context=pipeline)


@pytest.mark.parametrize("text", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_rarer_encodings_mix_with_the_common_ones(tmp_path, text):
    rng = random.Random(text)
    table = random_tables.table(rng, 9000)
    rare = {"i": "DELTA_BINARY_PACKED", "f": "BYTE_STREAM_SPLIT", "s": text, "b": "RLE"}
    put(tmp_path / "common.parquet", table)
    put(tmp_path / "rare.parquet", table, use_dictionary=["t", "d"], column_encoding=rare)
    for where in ["true", *(random_tables.predicate(rng) for _ in range(10))]:
        rows = [query(f"FROM '{file}' |> WHERE {where}") for file in tmp_path.iterdir()]
        assert_same(*rows, ordered=True, context=where)


def test_statistics_skip_row_groups_and_a_limit_reads_only_what_it_needs(tmp_path):
    for i in range(12):
        put(tmp_path / f"part-{i}.parquet", {"x": range(100 * i, 100 * i + 100)}, row_group_size=50)
    rows, stats = query_with_stats(f"FROM '{tmp_path}' |> WHERE x BETWEEN 240 AND 260")
    assert (len(rows), stats["row_groups_read"], stats["row_groups_skipped"]) == (21, 2, 22)
    rows, stats = query_with_stats(f"FROM '{tmp_path}' |> LIMIT 10 OFFSET 245")
    assert (rows["x"].to_pylist(), stats["row_groups_read"]) == (list(range(245, 255)), 2)
    _, stats = query_with_stats(
        f"FROM '{tmp_path}' |> JOIN (FROM '{tmp_path}/part-3.parquet') USING (x)"
    )
    assert stats["row_groups_skipped"] == 22
    _, stats = query_with_stats(f"FROM '{tmp_path}' |> ORDER BY x |> LIMIT 3", "--cpu", "serial")
    assert stats["row_groups_skipped"] > 12


def test_wrong_or_missing_statistics_do_not_lose_rows(tmp_path):
    put(
        tmp_path / "t.parquet",
        {"x": [1_000_001, 7_000_007], "s": ["key-a1", "key-b2"]},
        compression="none",
    )
    good = (tmp_path / "t.parquet").read_bytes()
    split = len(good) - 8 - int.from_bytes(good[-8:-4], "little")
    footer = good[split:].replace(
        (1_000_001).to_bytes(8, "little"), (9_000_009).to_bytes(8, "little")
    )
    (tmp_path / "t.parquet").write_bytes(good[:split] + footer)
    assert len(query(f"FROM '{tmp_path}' |> WHERE x = 1000001")) == 1


def test_nearby_columns_share_a_request(tmp_path):
    put(tmp_path / "t.parquet", {f"c{i}": range(100) for i in range(6)})
    assert query_with_stats(f"FROM '{tmp_path}' |> SELECT c0, c2, c5")[1]["read_requests"] == 2


def test_bad_files_are_named_with_their_cause(tmp_path):
    put(tmp_path / "good.parquet", {"x": range(1000)}, write_page_checksum=True, compression="none")
    good = (tmp_path / "good.parquet").read_bytes()
    stream = ipc_bytes(pa.table({"x": range(5000)}))
    cases = {
        "cut.parquet": (good[:-30], "truncated"),
        "text.parquet": (b"a,b\n1,2\n3,4\n5,6\n", "not a Parquet file"),
        "empty.parquet": (b"", "empty"),
        "flipped.parquet": (good[:500] + b"\xff" + good[501:], "CRC"),
        "cut.arrows": (stream[:-8], "truncated"),
        "cut.csv.gz": (gzip.compress(b"x\n" + b"1\n" * 9000)[:-12], "truncated"),
        "cut.jsonl": (b'{"x": 1}\n{"x": 2}\n{"x": ', "line 3"),
        "deep.jsonl": (b'{"x":' + b"[" * 5000 + b"]" * 5000 + b"}\n", "nests"),
    }
    for name, (content, cause) in cases.items():
        (tmp_path / name).write_bytes(content)
        message = refusal(1, f"FROM '{tmp_path / name}'")
        assert name in message and cause in message
    assert "no such file" in refusal(1, f"FROM '{tmp_path}/missing.parquet'")
    assert "different formats" in refusal(1, f"FROM '{tmp_path}'")


def test_files_come_in_natural_order_without_hidden_ones(tmp_path):
    for name in ["part-10", "part-2", "sub/part-1", "_staging/part-3", ".part-4"]:
        put(tmp_path / f"{name}.parquet", {"name": [name]})
    (tmp_path / "README.md").write_text("About this data.")
    assert query(f"FROM '{tmp_path}'")["name"].to_pylist() == ["part-2", "part-10", "sub/part-1"]
    assert query("FROM '*.parquet' |> SELECT _file", cwd=tmp_path)[0].to_pylist() == [
        "part-2.parquet",
        "part-10.parquet",
    ]
    assert len(query(f"FROM '{tmp_path}/**/part-1*'")) == 2


def test_partitions_are_typed_and_skipped_ones_never_opened(tmp_path):
    for directory in [
        "day=2026-01-01/code=04",
        "day=2026-01-01/code=4",
        "day=__HIVE_DEFAULT_PARTITION__/code=a%2Fb",
    ]:
        put(tmp_path / directory / "f.parquet", {"code": ["inside"], "x": [1]})
    (tmp_path / "day=2025-01-01").mkdir()
    (tmp_path / "day=2025-01-01/f.parquet").write_text("not Parquet")
    rows, stats = query_with_stats(
        f"FROM '{tmp_path}' |> WHERE x = 1 AND (year(day) = 2026 OR day IS NULL)"
    )
    day = datetime.date(2026, 1, 1)
    assert rows.to_pydict() == {"code": ["04", "4", "a/b"], "x": [1, 1, 1], "day": [day, day, None]}
    assert stats["files_opened"] == 3


def test_schema_is_the_union_of_the_files(tmp_path):
    put(tmp_path / "a.parquet", {"x": pa.array([1], pa.int32()), "old": ["o"]})
    put(tmp_path / "b.parquet", {"new": [True], "x": [2**40]})
    assert query(f"FROM '{tmp_path}'").to_pydict() == {
        "x": [1, 2**40],
        "old": ["o", None],
        "new": [None, True],
    }
    assert "'new'" in refusal(
        1, f"FROM parquet('{tmp_path}', schema => 'first')", "--format", "jsonl"
    )
    assert b"int64" in succeed("schema", tmp_path)
    put(tmp_path / "c.parquet", {"old": [1]})
    message = refusal(1, f"FROM '{tmp_path}'")
    assert all(part in message for part in ("'old'", "a.parquet", "c.parquet"))


@pytest.mark.parametrize(
    ("marker", "name"),
    [
        ("_delta_log/0.json", "Delta"),
        ("metadata/v1.metadata.json", "Iceberg"),
        (".hoodie/x", "Hudi"),
    ],
)
def test_table_formats_are_refused(tmp_path, marker, name):
    put(tmp_path / "k=1/f.parquet", {"x": [1]})
    (tmp_path / marker).parent.mkdir()
    (tmp_path / marker).write_text("{}")
    for path in ("", "/*/*.parquet"):
        assert name in refusal(1, f"FROM '{tmp_path}{path}'")


@pytest.mark.parametrize("files", [1, 3])
def test_shards_are_disjoint_and_complete(tmp_path, files):
    for i in range(files):
        put(tmp_path / f"{i}.parquet", {"x": range(100 * i, 100 * i + 100)}, row_group_size=10)
    shares = [query(f"FROM '{tmp_path}'", "--shard", f"{i}/3")["x"].to_pylist() for i in range(3)]
    assert all(shares) and sorted(sum(shares, [])) == list(range(100 * files))


def test_arrow_files_streams_and_standard_input(tmp_path):
    table = pa.table(
        {
            "x": range(5000),
            "s": pc.dictionary_encode(["a", "b"] * 2500),
            "v": pa.array(["v"] * 5000, pa.string_view()),
        }
    )
    (tmp_path / "t.arrow").write_bytes(ipc_bytes(table, pa.ipc.new_file, compression="zstd"))
    assert query(f"FROM '{tmp_path}/t.arrow'").equals(table)
    assert query("FROM '-'", stdin=ipc_bytes(table)).equals(table)
    assert query(
        f"FROM '{tmp_path}/t.arrow' |> WHERE s = 'b' |> SELECT v, x |> LIMIT 1"
    ).to_pylist() == [{"v": "v", "x": 1}]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.jsonl": b'null\n{"a": 1}\n'}, "line 1: the line is not a JSON object"),
        ({"a.arrows": 2 * ipc_bytes(pa.table({"x": [1]}))}, "more data follows"),
        ({"a.csv": b"x\n1\n", "a.csv.bak": b"x\n1\n"}, "a.csv.bak' is not named as csv"),
        ({"k=1/a.csv": b"x\n1\n", "top.csv": b"k,x\n7,3\n"}, "is in no k= directory"),
    ],
)
def test_what_would_be_misread_is_refused(tmp_path, files, cause):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    assert cause in refusal(1, f"FROM '{tmp_path}'")


def test_the_first_files_schema_never_drops_a_later_struct_field(tmp_path):
    put(tmp_path / "1.parquet", {"p": [{"x": 1}]})
    put(tmp_path / "2.parquet", {"p": [{"x": 2, "y": 3}]})
    assert query(f"FROM '{tmp_path}' |> SELECT p.y")[0].to_pylist() == [None, 3]
    assert "2.parquet" in refusal(
        1, f"FROM parquet('{tmp_path}', schema => 'first')", "--format", "jsonl"
    )


@pytest.mark.parametrize("seed", random_tables.seeds(6))
def test_structs_of_flat_columns_read_as_the_library_reads_them(tmp_path, seed):
    rng = random.Random(seed)
    flat = random_tables.table(rng, 2000)
    absent = pa.array([rng.random() < 0.3 for _ in range(2000)]) if seed % 2 else None
    columns = [column.combine_chunks() for column in flat.columns]
    nested = pa.StructArray.from_arrays(columns, flat.column_names, mask=absent)
    put(
        tmp_path / "t.parquet", {"id": flat["id"], "p": nested}, **random_tables.writer_options(rng)
    )
    expected = pq.read_table(tmp_path / "t.parquet")
    assert query(f"FROM '{tmp_path}'").equals(expected)
    assert query(f"FROM '{tmp_path}' |> WHERE id % 3 = 0").equals(expected[::3])


@pytest.mark.parametrize("column", [[b"needle"], [[b"needle"]]])
def test_a_page_that_fails_its_checksum_is_an_error(tmp_path, column):
    path = tmp_path / "t.parquet"
    put(path, {"x": column}, compression="none", write_page_checksum=True, write_statistics=False)
    path.write_bytes(path.read_bytes().replace(b"needle", b"noodle"))
    assert "CRC" in refusal(1, f"FROM '{path}'", "--format", "arrow")


@pytest.mark.parametrize("name", ["t.arrow", "t.csv.zst", "t.csv.gz", "t.jsonl.zst"])
def test_a_file_cut_short_is_an_error(tmp_path, name):
    put(tmp_path / "in.parquet", {"x": range(100_000)})
    path = tmp_path / name
    succeed("query", f"FROM '{tmp_path}/in.parquet'", "-o", path)
    os.truncate(path, path.stat().st_size // 2)
    assert name in refusal(1, f"FROM '{path}' |> AGGREGATE sum(x)")


def test_input_past_a_limit_is_refused(tmp_path):
    def cause(name, content):
        (tmp_path / name).write_bytes(content)
        return refusal(1, f"FROM '{tmp_path / name}'")

    assert "20,000" in cause(
        "wide.csv", b",".join(b"c%d" % i for i in range(20_001)) + b"\n"
    ).replace("20000", "20,000")
    assert "64 MiB" in cause("long.csv", b"a\n" + b"x" * (70 << 20))
    assert "64" in cause("deep.jsonl", b'{"a":' * 70 + b"1" + b"}" * 70)
    with open(tmp_path / "footer.parquet", "wb") as sparse:
        sparse.write(b"PAR1")
        sparse.seek(300 << 20)
        sparse.write((257 << 20).to_bytes(4, "little") + b"PAR1")
    assert "limit of 256 MiB" in refusal(1, f"FROM '{tmp_path}/footer.parquet'")

    put(tmp_path / "page.parquet", {"x": [1] * 50}, use_dictionary=False, compression="none")
    # The page's header, with its uncompressed size changed to 2^31 - 1.
    page = b"PAR1\x15\x00\x15\xfe\xff\xff\xff\x0f\x00"
    whole = (tmp_path / "page.parquet").read_bytes()
    assert "limit of 1 GiB" in cause("page.parquet", page + whole[len(page) :])


@pytest.mark.parametrize("values", [[7, None], [[7], None]])
def test_levels_whose_bit_order_is_ambiguous_are_refused(tmp_path, values):
    path = tmp_path / "t.parquet"
    put(path, {"x": values}, use_dictionary=False, compression="none")
    # In the page's header: PLAIN values, then definition levels in RLE (3) or BIT_PACKED (4).
    path.write_bytes(path.read_bytes().replace(b"\x15\x00\x15\x06\x15", b"\x15\x00\x15\x08\x15", 1))
    assert "BIT_PACKED" in refusal(1, f"FROM '{path}'", "--format=jsonl")


def test_int96_in_microseconds_holds_any_year(tmp_path):
    times = pa.table({"t": [datetime.datetime.max, None, datetime.datetime.min]})
    put(tmp_path / "t.parquet", times, use_deprecated_int96_timestamps=True, store_schema=False)
    assert query(f"FROM parquet('{tmp_path}', int96 => 'us')").equals(times)
    assert "'ns' or 'us'" in refusal(2, f"FROM parquet('{tmp_path}', int96 => 'days')")


def test_a_limit_over_many_files_reads_few(tmp_path):
    for i in range(300):
        put(tmp_path / f"{i}.parquet", {"x": [i] * 10})
    table, stats = query_with_stats(
        f"FROM parquet('{tmp_path}', schema => 'first') |> LIMIT 5", "--threads=1", "--io-threads=1"
    )
    assert table["x"].to_pylist() == [0] * 5 and stats["read_requests"] < 10


@pytest.mark.parametrize("order", ["", "DESC", "NULLS FIRST", "DESC NULLS FIRST"])
@pytest.mark.parametrize("key", ["up", "down", "text", "gaps", "nan", "part"])
def test_top_rows_are_those_of_a_whole_sort(tmp_path, key, order):
    for part in range(6):
        ids = range(100 * part, 100 * part + 100)
        columns = {
            "id": ids,
            "up": [i // 30 for i in ids],
            "down": [-i for i in ids],
            "text": [f"{i // 7:04}" for i in ids],
            "gaps": [None if i in (3, 250) or i > 590 else i for i in ids],
            "nan": [float("nan") if i in (3, 580) else -float(i) for i in ids],
        }
        put(tmp_path / f"part={part}/f.parquet", columns, row_group_size=40)
    source, stage = f"FROM '{tmp_path}'", f"ORDER BY {key} {order}"
    for between in ["", "|> WHERE id % 50 < 2", "|> EXTEND id + 1 AS n |> WHERE n < 300"]:
        whole = query(f"{source} {between} |> {stage}")["id"].to_pylist()
        for count in [3, 35]:
            top = query(f"{source} {between} |> {stage} |> LIMIT {count}")
            assert top["id"].to_pylist() == whole[:count]


def test_the_latest_rows_are_found_without_reading_the_rest(tmp_path):
    for i in range(20):
        put(tmp_path / f"{i}.parquet", {"t": range(1000 * i, 1000 * i + 1000)}, row_group_size=100)
    rows, stats = query_with_stats(f"FROM '{tmp_path}' |> ORDER BY t DESC |> LIMIT 2")
    assert rows["t"].to_pylist() == [19_999, 19_998] and stats["row_groups_read"] == 1


@pytest.mark.parametrize("stress", [[], ["--stress=spill"]])
def test_nested_values_follow_their_rows_through_a_sort(tmp_path, stress):
    rng = random.Random(0)

    def maybe(value):
        return None if rng.random() < 0.2 else value

    def some(draw):
        return maybe([draw() for _ in range(rng.randrange(4))])

    point = pa.struct({"on": pa.bool_(), "tags": pa.list_(pa.large_string()), "none": pa.null()})
    schema = pa.schema(
        {
            "k": pa.int64(),
            "points": pa.list_(point),
            "p": point,
            "m": pa.map_(pa.string(), pa.bool_()),
        }
    )

    def draw_point():
        return maybe({"on": maybe(rng.random() < 0.5), "tags": some(lambda: str(rng.random()))})

    rows = [
        {"k": k, "points": some(draw_point), "p": draw_point(), "m": maybe([(str(k), k % 3 == 0)])}
        for k in rng.sample(range(2500), 2500)
    ]
    table = pa.Table.from_pylist(rows, schema)
    result = query("FROM '-' |> ORDER BY k", "--batch-rows=37", *stress, stdin=ipc_bytes(table))
    result.validate(full=True)
    assert result.equals(table.sort_by("k"))


def test_an_offset_passes_over_row_groups_unread(tmp_path):
    for i in range(5):
        put(tmp_path / f"{i}.parquet", {"x": range(100 * i, 100 * i + 100)}, row_group_size=30)
    source = f"FROM '{tmp_path}'"
    rows, stats = query_with_stats(f"{source} |> SELECT x + 1 |> LIMIT 2 OFFSET 429")
    assert rows[0].to_pylist() == [430, 431] and stats["row_groups_read"] == 2
    for stages, expected in {
        "": range(500),
        "|> WHERE x % 2 = 0": range(0, 500, 2),
        "|> ORDER BY x DESC": range(499, -1, -1),
        "|> LIMIT 300 OFFSET 95": range(95, 395),
    }.items():
        for offset in [30, 100, 245, 499, 500]:
            rows = query(f"{source} {stages} |> LIMIT 7 OFFSET {offset}")
            assert rows["x"].to_pylist() == list(expected[offset : offset + 7])
    assert len(query(f"{source} |> UNION ALL ({source}) |> LIMIT 999 OFFSET 900")) == 100
