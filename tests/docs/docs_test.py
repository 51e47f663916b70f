"""The examples run, and so does the code in the docs."""

import re
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.command import succeed

ROOT = Path.cwd()
DOCS = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(language):
    found = [
        block
        for doc in DOCS
        for block in re.findall(rf"```{language}\n(.*?)```", doc.read_text(), re.DOTALL)
    ]
    assert found
    return found


def example(name, *arguments):
    return subprocess.run(
        [ROOT / "examples" / name, *arguments], capture_output=True, text=True, timeout=120
    )


@pytest.fixture(autouse=True)
def sample_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("sales").mkdir()
    days = pa.array([20454, 20455, 20455], pa.date32())
    sales = {
        "day": days,
        "shop_id": [1, 2, 2],
        "city": ["Oslo", "Lima", "Lima"],
        "amount": [5, 4, 3],
    }
    pq.write_table(pa.table(sales), "sales/a.parquet")
    Path("shops.csv").write_text("shop_id,country\n1,Norway\n2,Peru\n")


@pytest.mark.parametrize("code", blocks("cpp"))
def test_cpp_is_an_excerpt_of_an_example(code):
    assert any(
        "".join(code.split()) in "".join(path.read_text().split())
        for path in ROOT.glob("examples/*.cc")
    )


@pytest.mark.parametrize("pipeline", blocks("sql"))
def test_pipelines_give_rows(pipeline):
    assert len(succeed("query", pipeline).splitlines()) > 1


@pytest.mark.parametrize("code", blocks("python"))
def test_python_runs(code):
    Path("program.py").write_text(code)
    subprocess.run(["python", "program.py"], check=True, timeout=120)


def test_links_lead_somewhere():
    for doc in DOCS:
        for target in re.findall(r"\]\(([^)#:]+\.md)", doc.read_text()):
            assert (doc.parent / target).exists(), f"{doc.name}: {target}"


def test_overlap():
    assert example("overlap", *["shops.csv"] * 9).stdout.startswith("27 lines")
    assert "cannot open absent" in example("overlap", "shops.csv", "absent").stderr


@pytest.mark.parametrize(
    ("fault", "outcome"),
    [("", "OK: 192 MiB"), ("missing", "OUT_OF_RANGE"), ("silent", "DEADLINE_EXCEEDED")],
)
def test_fetch(fault, outcome):
    assert example("fetch", fault).stdout.startswith(outcome)


def test_new_backend():
    assert example("new_backend").stdout == "321"


def test_totals():
    assert re.search(r"Lima.*Oslo.*7,\s+5", example("totals", "sales").stdout, re.DOTALL)


def test_custom_node():
    printed = example(
        "custom_node", "FROM 'sales' |> CALL sample(2) |> AGGREGATE sum(amount) * 111 AS x"
    ).stdout
    assert "999" in printed
