import csv
import io
import json
import re

import numpy as np
import pyarrow as pa
import pytest

import fewlabels as fl
from tests.exchange.sheet_tools import command
from tests.pools import answer, binary_pool, multiclass_pool


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(words, code=0):
        assert command(*words.split()) == code
        return capsys.readouterr()[bool(code)]

    return run


def study_of(pool, truth, n=200, **options):
    answer(study := fl.create_study("s", pool, method="random", rng=0, **options), truth, n)
    return study


def cells(line):
    return re.split(r"\s\s+", line.strip())


def test_classes_are_a_table_and_their_confusions_a_grid(run):
    pool, truth = multiclass_pool(400)
    study = study_of(pool, truth)
    lines = run("estimate s --per-class").splitlines()
    assert cells(lines[0]) == ["class", "precision", "recall", "f1", "labels"]
    recall, n_cats = (
        study.estimate("recall", pos_label="cat"),
        study.labels()["label"].to_pylist().count("cat"),
    )
    shown = f"{recall.value:.3f} ({recall.low:.3f} to {recall.high:.3f})"
    assert cells(lines[2])[::2] == ["cat", shown, str(n_cats)]

    lines = run("estimate s --confusion-matrix").splitlines()
    assert cells(lines[0])[1:] == ["bird", "cat", "dog", "fish"]
    cats = study.confusion_matrix().to_pylist()[4:8]
    assert cells(lines[3]) == ["cat", *(f"{100 * cell['share']:.1f}" for cell in cats)]
    assert cells(lines[4]) == [f"{100 * c['low']:.1f}-{100 * c['high']:.1f}" for c in cats]


def test_slices_sort_worst_first_and_say_each_note_once(run):
    pool, truth = binary_pool()
    study = study_of(pool.append_column("city", pa.array(np.arange(1500) % 15)), truth)
    printed = run("estimate s --by city --worst-first --metric brier,accuracy")
    worst = sorted(study.estimate_by("city", "brier"), key=lambda one: -one.value)
    assert [cells(line)[0] for line in printed.splitlines()[1:16]] == [one.slice for one in worst]
    assert printed.count("Too few labels") == 1
    assert "Give that too" in run("estimate s --worst-first", 2)


def test_right_to_left_names_keep_to_their_cells(run):
    names = np.array(["مرحبة", "two\nlines"])
    study_of(pa.table({"id": [0, 1], "prediction": names}), names, 2)
    assert [cells(line)[0] for line in run("estimate s --per-class").splitlines()[1:3]] == [
        "two lines",
        "\u2068مرحبة\u2069",
    ]


def test_the_commands_of_diagnosis(run, tmp_path, capsys):
    pool, truth = binary_pool(600)
    study = study_of(pool, truth, 400)
    for name in ("calibration", "curves"):
        assert json.loads(run(f"{name} s --json")) == getattr(study, name)().to_pylist()
        assert re.search(r"0\.\d+ \(0\.\d+ to 0\.\d+\)", run(f"{name} s --plot {name}.svg"))
        assert b"<svg" in (tmp_path / f"{name}.svg").read_bytes()
    assert "No slice is clearly worse" in run("weak-slices s --columns group")
    assert "x0" in json.loads(run("weak-slices s --json"))[0]["slice"]
    assert json.loads(run("errors s --json")) == study.errors().to_pylist()
    assert cells(run("errors s").splitlines()[1])[0] == str(study.errors()["id"][0])
    assert "Wrote" in run("errors s -o errors.csv")
    assert "unchanged" in run("labels s -o errors.csv", 2)
    assert command("labels", "s") == 0
    printed = capsys.readouterr()
    assert sum(
        float(row["weight"]) for row in csv.DictReader(io.StringIO(printed.out))
    ) == pytest.approx(600)
    assert "no test set" in printed.err
