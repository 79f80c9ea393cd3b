import csv
import json
from dataclasses import fields

import numpy as np
import pyarrow.csv
import pytest

import fewlabels as fl
from fewlabels.cli.app import main
from tests.pools import binary_pool, truth_table

POOL, TRUTH = binary_pool(400)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pyarrow.csv.write_csv(POOL, "pool.csv")
    pyarrow.csv.write_csv(truth_table(TRUTH), "truth.csv")

    def run(command, code=0):
        with pytest.raises(SystemExit) as exit_:
            main(command.split())
        printed = capsys.readouterr()
        assert exit_.value.code == code, printed.err
        return printed.err if code else printed.out

    return run


def fill_in(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = [row | {"label": TRUTH[int(row["id"])]} for row in csv.DictReader(file)]
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def test_the_whole_loop(run, tmp_path):
    understood = run("init a.study pool.csv --metric f1 --rng 0 --features x0,x2 --classes 0,1")
    for line in ("400 rows", "score, a probability", "x0, x2\n", "0, 1 (positive: 1)"):
        assert line in understood
    assert json.loads(run("estimate a.study --json"))[0]["value"] is None
    (tmp_path / "seed.csv").write_text(f"id,label\n0,{TRUTH[0]}\n1,{TRUTH[1]}\n")
    assert "2 new" in run("add-labels a.study seed.csv")
    for _ in range(2):
        run("ask a.study -n 50 -o batch.csv")
        fill_in(tmp_path / "batch.csv")
        assert "50 new" in run("tell a.study batch.csv")

    results = json.loads(run("estimate a.study --json"))
    assert [result["metric"] for result in results] == ["f1", "accuracy", "precision", "recall"]
    assert list(results[0]) == [f.name for f in fields(fl.Estimate) if not f.name.startswith("_")]
    assert results[0]["value"] == fl.load_study("a.study").estimate().value
    assert "from 102 labels\n  Random sampling would need about" in run("estimate a.study")
    cells = json.loads(run("estimate a.study --confusion-matrix --json"))
    assert sum(cell["share"] for cell in cells) == pytest.approx(1, abs=0.01)
    assert json.loads(run("status a.study --json"))["n_seed_labels"] == 2


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("init a.study pool.csv", "already exists"),
        ("init b.study nowhere.csv", "nowhere.csv"),
        ("init b.study pool.csv --labels=", "A path is empty"),
        ("estimate a.study --by score --bins 3 --bins 4", "--bins once"),
        ("init nowhere/b.study pool.csv", "does not exist"),
        ("init b.study pool.csv --score nope", "nope"),
        ("init b.study pool.csv --method-option bits", "NAME=VALUE"),
        ("estimate pool.csv", "not a study file"),
        ("estimate a.study --metric auc", "not a metric"),
        ("estimate a.study --metric f1 --k 5", "k= (--k) does not apply to f1"),
        ("init b.study pool.csv --at-precision 0.8", "does not apply to accuracy"),
        ("estimate a.study --confidence-level 95", "such as 0.95"),
        ("estimate a.study --pos-label \x1b[2J", r'"\x1b[2J" is not a class'),
        ("add-labels a.study pool.csv", '"label"'),
        ("tell a.study truth.csv", "truth.csv, row 2"),
        ("ask a.study -n -3", "-3"),
    ],
)
def test_bad_input_exits_with_2_and_a_message(run, command, message):
    run("init a.study pool.csv")
    assert message in run(command, code=2)
    assert fl.load_study("a.study").status().n_labels == 0


@pytest.mark.parametrize(("plot", "message"), [("out", ".png"), ("none/out.png", "folder exists")])
def test_simulate_refuses_a_plots_name_before_it_starts(run, plot, message):
    assert message in run(f"simulate unread.csv --truth truth.csv --plot {plot}", code=2)


def test_simulate_gives_a_table_json_and_a_plot(run, tmp_path):
    command = "simulate pool.csv --truth truth.csv --budget 60 --repeats 3 --n-jobs 1"
    assert "saving" in run(f"{command} --plot out.png").splitlines()[0]
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")
    results = json.loads(run(f"{command} --json"))
    cases = [(result["method"], result["budget"]) for result in results]
    assert cases == [("auto", 50), ("auto", 60), ("random", 50), ("random", 60)]
    assert results[0]["truth"] == pytest.approx(np.mean(POOL["prediction"].to_numpy() == TRUTH))


def test_the_demo_closes_in(run):
    lines = [line for line in run("demo").splitlines() if " auto " in line and " to " in line]
    assert lines[0].count("=") > 2 * lines[-1].count("=") > 0


def test_the_judge_demo_says_that_it_is_made_up_and_unmasks_the_judge(run):
    said = run("demo --judge")
    assert "made up" in said
    chatty = next(line for line in said.splitlines() if line.startswith("chatty"))
    _, judge, corrected, _, _, high, truth = chatty.split()
    assert float(corrected) == pytest.approx(float(truth), abs=0.15)
    assert float(high) < float(judge)


def test_a_ceiling_for_the_shares_of_classes_is_refused_in_words(run):
    fl.create_study("s.study", {"verdict": ["a", "b", "c"] * 9}, judge="verdict").close()
    assert "has a ceiling already" in run("estimate s.study --ceiling 1", code=2)
