"""Outputs that are full or narrow, addresses from strangers, and other systems' paths."""

import csv
import io
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fewlabels as fl
from fewlabels.cli.app import main
from fewlabels.pool.sources import addresses
from fewlabels.study.pool_access import is_allowed
from fewlabels.study.study import file_of


def command(*arguments):
    with pytest.raises(SystemExit) as exit_:
        main([str(argument) for argument in arguments])
    return exit_.value.code


@pytest.fixture
def study(tmp_path):
    """Its frame lacks most of the rows that labels.csv has."""
    pq.write_table(pa.table({"prediction": ["猫", "犬"] * 50}), tmp_path / "pool.parquet")
    rows = "".join(f"{i},猫\n" for i in range(30))
    (tmp_path / "labels.csv").write_text(f"id,label\n{rows}", encoding="utf-8")
    fl.create_study(tmp_path / "s.study", tmp_path / "pool.parquet", frame_size=20).close()
    return tmp_path / "s.study"


def test_an_output_that_lacks_the_letters(study, monkeypatch):
    monkeypatch.setattr(sys, "stdout", out := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert command("status", study) == 0
    assert rb"\u732b" in out.buffer.getvalue()


@pytest.mark.parametrize("is_closed", [True, False])
def test_an_output_that_is_full_or_closed(study, monkeypatch, capsys, is_closed):
    class Full(io.BytesIO):
        def write(self, data):
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(sys, "stdout", None if is_closed else io.TextIOWrapper(Full()))
    assert command("ask", study, "-n", 3) == 2
    assert "--outstanding" in capsys.readouterr().err
    assert fl.load_study(study).status().n_outstanding == 3


def test_the_stored_address_is_shown_and_named_before_it_is_read(study, capsys):
    pool, labels = study.with_name("pool.parquet"), study.with_name("labels.csv")
    assert fl.load_study(study).status().address == str(pool)
    assert command("--no-read-pool", "add-labels", study, labels) == 2
    assert "is off" in capsys.readouterr().err
    with pytest.raises(fl.FewlabelsError, match=r"is off.*pool="):
        fl.load_study(study, read_pool=False).add_labels(labels)
    assert command("add-labels", study, labels.as_uri()) == 0
    assert f"needs its pool: {pool}" in capsys.readouterr().err


@pytest.mark.parametrize(("typed", "code"), [("n", 2), ("y", 0)])
def test_a_remote_address_is_asked_about_at_a_terminal(study, monkeypatch, typed, code):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(addresses, "is_remote", lambda source: True)
    monkeypatch.setattr(sys, "stdin", Terminal(typed + "\n"))
    assert command("add-labels", study, study.with_name("labels.csv")) == code
    assert is_allowed(file_of(fl.load_study(study)).settings.origin) == (typed == "y")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "another user's")
    assert not is_allowed(file_of(fl.load_study(study)).settings.origin)


def test_off_a_terminal_a_remote_address_is_read_only_if_allowed(study, monkeypatch, capsys):
    monkeypatch.setattr(addresses, "is_remote", lambda source: True)
    labels = study.with_name("labels.csv")
    assert command("add-labels", study, labels) == 2
    assert "--read-pool" in capsys.readouterr().err
    with pytest.raises(fl.FewlabelsError, match="read_pool=True"):
        fl.load_study(study).add_labels(labels)
    assert command("--read-pool", "add-labels", study, labels) == 0


def test_an_option_that_is_given_twice_is_refused(study, capsys):
    assert command("estimate", study, "--model", "a", "--model=b") == 2
    assert "--model is given 2 times" in capsys.readouterr().err
    assert command("estimate", study, "--metric", "accuracy", "--metric", "macro_f1") == 0


def test_a_path_that_starts_like_a_windows_share(tmp_path):
    fl.create_study(f"/{tmp_path}/100% #1?.study", {"prediction": [0, 1]}).close()
    assert fl.load_study(tmp_path / "100% #1?.study").status().n_pool_rows == 2


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl", ".json"])
def test_nanoseconds_within_records(tmp_path, suffix):
    kind = pa.list_(
        pa.struct({"at": pa.timestamp("ns"), "time": pa.time64("ns"), "s": pa.string()})
    )
    log = pa.array([[{"at": 1, "time": 1, "s": "a"}]] * 2, kind)
    fl.create_study(tmp_path / "s.study", pa.table({"prediction": [0, 1], "log": log})).close()
    assert command("ask", tmp_path / "s.study", "-o", tmp_path / f"b{suffix}") == 0
    assert suffix == ".xlsx" or "00:00:00.000000001" in (tmp_path / f"b{suffix}").read_text()


@pytest.mark.parametrize("suffix", [".csv", ".tsv"])
def test_no_formula_whatever_a_spreadsheet_splits_on(tmp_path, suffix):
    texts = ["hi;=1+1;", "a;-1", "a,=1", "a\n=1", 'a;"@SUM(1)"', "a\n-cmd|x", "a, -1\n- item"]
    study = fl.create_study(None, {"id": texts, "prediction": [1] * 7, "text": texts})
    fl.ask(study, sheet := tmp_path / f"b{suffix}")
    assert '"hi;' in sheet.read_text()
    for delimiter in ",;":
        rows = csv.reader(io.StringIO(sheet.read_text()), delimiter=delimiter)
        assert not any(cell.startswith(("=", "@", "-cmd")) for row in rows for cell in row)
    assert "a, -1\n- item" in sheet.read_text()
    delimiter = "\t" if suffix == ".tsv" else ","
    rows = [row | {"label": "1"} for row in csv.DictReader(sheet.open(), delimiter=delimiter)]
    assert fl.tell(study, pa.Table.from_pylist(rows)).new == 7
