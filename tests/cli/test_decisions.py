import json
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest

import fewlabels as fl
from fewlabels.cli.app import main
from tests.pools import answer, binary_pool

POOL, TRUTH = binary_pool()


@pytest.fixture(scope="module")
def labeled(tmp_path_factory):
    path = tmp_path_factory.mktemp("decisions") / "s.study"
    with fl.create_study(path, POOL, method="random", rng=0) as study:
        answer(study, TRUTH, 200)
    return path


@pytest.fixture
def path(labeled, tmp_path):
    return shutil.copy(labeled, tmp_path)


@pytest.fixture
def run(path, capsys):
    def run(command, *arguments, code=0):
        with pytest.raises(SystemExit) as stopped:
            main([command, path, *map(str, arguments)])
        out, err = capsys.readouterr()
        assert stopped.value.code == code, err
        return err if code == 2 else json.loads(out) if "--json" in arguments else out

    return run


@pytest.mark.parametrize(
    ("limit", "verdict", "code"), [(0.5, "pass", 0), (0.8, "undecided", 3), (0.97, "fail", 4)]
)
def test_check_exits_with_its_verdict(run, limit, verdict, code):
    assert run("check", "--at-least", limit, code=code).startswith(verdict)
    assert run("check", "--at-least", limit, "--json", code=code)["verdict"] == verdict


def test_estimate_by(run, path):
    expected = fl.load_study(path).estimate_by("group", "recall")
    printed = run("estimate", "--by", "group", "--metric", "recall", "--json")
    assert [(e["slice"], e["low"]) for e in printed] == [(e.slice, e.low) for e in expected]
    assert "\n-1 to < 0.5  0." in run("estimate", "--by", "x0", "--bins", "-1,0.5")
    assert len(run("estimate", "--by", "x0", "--bins", 3, "--json")) == 3


def test_each_thin_slice_is_flagged(run):
    _, *rows, _, _, note = run("estimate", "--by", "x0", "--bins", 40).splitlines()
    assert max(int(row.split()[-1]) for row in rows) < 20
    assert note == "Too few labels for a reliable interval."


def test_add_model_then_compare_and_check(run, path, tmp_path):
    pyarrow.csv.write_csv(
        pa.table({"id": np.arange(len(TRUTH)), "prediction": TRUTH}), tmp_path / "oracle.csv"
    )
    assert 'Added the model "oracle"' in run("add-model", tmp_path / "oracle.csv")
    (accuracy,) = run("estimate", "--metric", "accuracy", "--json")
    (difference,) = run("compare", "--json")
    assert difference["model"] == "oracle minus prediction"
    disputed = np.mean(POOL["prediction"].to_numpy() != TRUTH)
    assert difference["value"] == pytest.approx(min(1 - accuracy["value"], disputed))
    heading, *lines = run("compare", "--by", "group").splitlines()
    assert "oracle minus prediction" in heading
    assert [line[0] for line in lines[:3]] == ["a", "b", "c"]
    expected = fl.load_study(path).compare(by="x0", bins=3, worst_first=True)
    printed = run("compare", "--by", "x0", "--bins", 3, "--worst-first", "--json")
    assert printed == [one.to_dict() for one in expected]
    assert [one.value for one in expected] == sorted(one.value for one in expected)
    assert "no slices=" in run("compare", "--by", "group", "--slices", "a,b", "--bins", 2, code=2)
    assert run("check", "--baseline", "prediction", "--at-least", 0).startswith("pass")


def test_thresholds_as_a_table_json_and_plot(run, path, tmp_path):
    expected = fl.load_study(path).thresholds([0.3, 0.5]).to_pylist()
    assert run("thresholds", "--threshold", "0.3,0.5", "--json") == expected
    assert run("thresholds", "--threshold", 1, "--json")[0]["precision"] is None
    *lines, note = run("thresholds", "--plot", tmp_path / "t.png").splitlines()
    assert (len(lines), note) == (20, "[a] too few labels from here up")
    assert (tmp_path / "t.png").read_bytes().startswith(b"\x89PNG")


def test_forecast(run, path):
    n_more = fl.load_study(path).forecast(margin=0.03).n_more
    assert run("forecast", "--margin", 0.03, "--json")["n_more"] == n_more
    assert f"about {n_more} more labels" in run("forecast", "--margin", 0.03)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check"], "--at-least"),
        (["compare"], "add-model"),
        (["estimate", "--bins", "3"], "--by"),
        (["estimate", "--by", "x0", "--bins", "few"], "numbers between commas"),
        (["estimate", "--by", "x0", "--per-class"], "only one of"),
        (["thresholds", "--plot", "t.study"], ".png, .svg or .pdf"),
    ],
)
def test_bad_usage_exits_with_2(run, arguments, message):
    assert message in run(*arguments, code=2)
