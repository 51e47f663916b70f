"""Seeded tables and predicates, with the values that engines tend to get wrong."""

import datetime
import decimal
import os

import pyarrow as pa

DAY = datetime.date(2026, 1, 1)
WORDS = ["", "a", "ab", "abc", "b", "é", "a" * 40, "a" * 40 + "b", "zz", "x y", "%"]


def seeds(count):
    """TANDEM_SEED=N replays one, and TANDEM_SEEDS=N sets how many are tried."""
    if "TANDEM_SEED" in os.environ:
        return [int(os.environ["TANDEM_SEED"])]
    return range(int(os.environ.get("TANDEM_SEEDS", count)))


def table(rng, rows, nan=False):
    spread = rng.choice([3, 40, 3000])
    special = [0.0, -0.0, *([float("nan"), float("inf")] if nan else [])]

    def number():
        return rng.choice([0, rng.randrange(spread), rng.randrange(spread) - 5])

    def column(draw, kind):
        nulls = rng.choice([0, 0, 0.1, 0.9])
        values = [draw() for _ in range(rows)]
        if rng.random() < 0.3:
            values.sort()
        return pa.array([None if rng.random() < nulls else value for value in values], kind)

    return pa.table(
        {
            "id": pa.array(range(rows), pa.int64()),
            "i": column(number, pa.int32()),
            "big": column(lambda: number() * rng.choice([1, 10**11]), pa.int64()),
            "u": column(lambda: rng.choice([0, 2**63 - 2]) + abs(number()), pa.uint64()),
            "f": column(
                lambda: rng.choice([number() / 4, number() / 4, rng.choice(special)]), pa.float64()
            ),
            "d": column(lambda: decimal.Decimal(number()) / 4, pa.decimal128(12, 2)),
            "s": column(lambda: rng.choice(WORDS) + rng.choice(["", str(number())]), pa.string()),
            "t": column(lambda: DAY + datetime.timedelta(number()), pa.date32()),
            "b": column(lambda: rng.random() < 0.5, pa.bool_()),
        }
    )


def writer_options(rng):
    return {
        "row_group_size": rng.choice([50, 700, 100_000]),
        "data_page_size": rng.choice([64, 1000, 1 << 20]),
        "write_batch_size": rng.choice([7, 1024]),
        "use_dictionary": rng.random() < 0.7,
        "dictionary_pagesize_limit": rng.choice([100, 1 << 20]),
        "data_page_version": rng.choice(["1.0", "2.0"]),
        "compression": rng.choice(["none", "snappy", "zstd"]),
        "store_decimal_as_integer": rng.random() < 0.5,
        "write_statistics": rng.random() < 0.9,
    }


def predicate(rng, depth=2):
    if depth > 0 and rng.random() < 0.5:
        a, b = predicate(rng, depth - 1), predicate(rng, depth - 1)
        return rng.choice([f"({a} AND {b})", f"{a} AND {b}", f"({a} OR {b})", f"NOT ({a})"])
    name, literal = rng.choice(
        [
            ("id", lambda: rng.randrange(2000)),
            ("i", lambda: rng.choice([rng.randrange(-5, 40), 2.5, 2**40])),
            ("big", lambda: rng.randrange(5) * rng.choice([1, 10**11])),
            ("u", lambda: rng.choice([0, 2**63 - 2]) + rng.randrange(4)),
            ("f", lambda: rng.choice(["0.0", "-0.0", rng.randrange(40) / 4])),
            ("d", lambda: rng.choice([rng.randrange(40) / 4, 0.255])),
            ("s", lambda: f"'{rng.choice(WORDS)}'"),
            ("t", lambda: f"DATE '{DAY + datetime.timedelta(rng.randrange(30))}'"),
        ]
    )
    comparison = f"{name} {rng.choice(['=', '!=', '<', '<=', '>', '>='])} {literal()}"
    return rng.choice(
        [
            comparison,
            comparison,
            comparison,
            f"{name} IS {rng.choice(['', 'NOT '])}NULL",
            f"{name} {rng.choice(['', 'NOT '])}IN ({', '.join(str(literal()) for _ in range(rng.choice([1, 5])))})",
            f"{name} BETWEEN {literal()} AND {literal()}",
            rng.choice(["b", "s LIKE 'a%1'", "s LIKE '_b%'", "i + 1 < big", "coalesce(i, 7) = 7"]),
        ]
    )
