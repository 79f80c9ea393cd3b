import csv
import io
import re
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import fewlabels as fl
from tests.exchange.sheet_tools import command, fill, read_rows, recorded, small_study


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with small_study("a.study", text=["=é\x1b[2J"] * 8) as made:
        yield made


def test_the_loop_with_one_file_name(study, capsys):
    for n_new in (5, 3, 0):
        assert command("ask", "a.study", "-n", 5, "-o", "batch.csv") == 0
        fill(Path("batch.csv"), ["spam"] * 5)
        assert command("tell", "a.study", "batch.csv", "--labeler", "ann") == 0
        printed = capsys.readouterr().out
        assert f"{n_new} new" in printed
        assert ("That is all" in printed) == (n_new < 5)
    assert recorded(study) == dict.fromkeys(range(8), "spam")


def test_ask_prints_nothing_but_csv(study, capsys):
    study.ask(1)
    assert command("ask", "a.study", "-n", 2, "--no-blind") == 0
    printed = capsys.readouterr()
    rows = list(csv.DictReader(io.StringIO(printed.out)))
    assert [row["text"] for row in rows] == ["'=é␛[2J"] * 2
    assert "prediction" in rows[0]
    assert "Still out from earlier: 1 row." in printed.err


@pytest.mark.parametrize(
    "arguments",
    [
        ("ask", "a.study", "-n", -1),
        ("ask", "a.study", "-n", -1, "--outstanding"),
        ("ask", "a.study", "-o", "a.study"),
        ("export", "a.study", "-o", "a.study"),
        ("tell", "a.study", "missing.csv"),
        ("tell", "a.study", "a.study"),
    ],
)
def test_bad_usage_exits_with_2_and_changes_nothing(study, arguments):
    before = Path("a.study").read_bytes()
    assert command(*arguments) == 2
    assert Path("a.study").read_bytes() == before


def test_export_in_every_format(study, capsys):
    study.tell(study.ask(3)["id"][:2], ["ham", "?"], labeler="=ann")
    table = study.export()
    for name in ["a.csv", "a.tsv", "a.xlsx", "a.jsonl"] * 2:
        assert command("export", "a.study", "-o", name) == 0
        header, *rows = read_rows(Path(name))
        assert header == table.column_names
        probabilities = [float(row[header.index("probability")]) for row in rows]
        assert probabilities == pytest.approx(table["probability"].to_pylist(), rel=1e-15)
    command("export", "a.study", "-o", "a.parquet")
    assert pq.read_table("a.parquet") == table
    capsys.readouterr()
    command("export", "a.study")
    assert capsys.readouterr().out == Path("a.csv").read_text()


def test_export_does_not_write_over_a_sheet(study):
    fl.ask("a.study", "batch.csv", 2)
    rows = fill(Path("batch.csv"), ["ham"])
    assert command("export", "a.study", "-o", "batch.csv") == 2
    assert read_rows(Path("batch.csv")) == rows


def test_the_manual_lists_the_exports_columns(study):
    manual = (Path(__file__).parents[2] / "docs/format.md").read_text(encoding="utf-8")
    section = manual.split("## The export")[1].split("\n## ")[0]
    first_cells = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
    assert re.findall(r"`(\w+)`", " ".join(first_cells)) == study.export().column_names
