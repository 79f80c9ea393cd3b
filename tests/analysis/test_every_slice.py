"""Crossed slices, gates and forecasts for all of them, disparities, and a chosen threshold."""

import json
from functools import partial

import fairlearn.metrics as fair
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn import metrics as sk
from typer.testing import CliRunner

import fewlabels as fl
from fewlabels.cli.app import app
from tests.pools import answer, truth_table


def regions(n=3000, seed=0, flipped=(0.1, 0.1, 0.1)):
    """Each region has its own share of wrong predictions."""
    rng = np.random.default_rng(seed)
    region, score = rng.integers(len(flipped), size=n), rng.random(n)
    prediction = (score >= 0.5).astype(int)
    truth = np.where(rng.random(n) < np.take(flipped, region), 1 - prediction, prediction)
    columns = {
        "id": np.arange(n),
        "prediction": prediction,
        "score": score,
        "region": np.char.add("r", region.astype(str)),
        "week": rng.integers(1, 4, n),
    }
    return pa.table(columns), truth


def labeled(n_labels, seed=0, n=3000, flipped=(0.1, 0.1, 0.1), **options):
    pool, truth = regions(n, seed, flipped)
    options = {"method": "random", "rng": seed, **options}
    if n_labels == n:
        options["labels"] = truth_table(truth)
    study = fl.create_study(None, pool, **options)
    if 0 < n_labels < n:
        answer(study, truth, n_labels)
    return study, pool.to_pandas().assign(label=truth)


@pytest.fixture(scope="module")
def census():
    return labeled(600, n=600, flipped=(0.05, 0.2, 0.3))


@pytest.mark.parametrize("by", [["region"], ["region", "week"]])
@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("recall", fair.true_positive_rate),
        ("false_positive_rate", fair.false_positive_rate),
        ("false_negative_rate", fair.false_negative_rate),
        ("selection_rate", fair.selection_rate),
        ("precision", sk.precision_score),
    ],
)
def test_a_census_equals_fairlearn(census, by, name, reference):
    study, rows = census
    frame = fair.MetricFrame(
        metrics=reference, y_true=rows.label, y_pred=rows.prediction, sensitive_features=rows[by]
    )
    assert [one.value for one in study.estimate_by(by, name)] == pytest.approx(list(frame.by_group))
    for ratio, expected in ((False, frame.difference()), (True, frame.ratio())):
        found = study.disparity(name, by=by, ratio=ratio)
        assert (found.low, found.value, found.high) == pytest.approx([expected] * 3)


@pytest.mark.parametrize("flipped", [(0.2,) * 6, (0.05, 0.2, 0.2, 0.2, 0.2, 0.45)])
def test_a_disparity_covers_though_the_slices_were_picked(flipped):
    found, hits = [], 0
    for seed in range(25):
        study, rows = labeled(360, seed, 9000, flipped)
        found.append(one := study.disparity(by="region"))
        true = np.ptp((rows.label == rows.prediction).groupby(rows.region).mean())
        hits += one.low <= true <= one.high
    assert hits >= 23
    assert np.mean([one.high - one.low for one in found]) < 0.4
    assert (np.median([one.low for one in found]) > 0.1) == (len(set(flipped)) > 1)


def test_a_slice_with_no_label_could_be_the_lowest():
    pool, truth = regions()
    region = ["lone", *pool["region"].to_pylist()[1:]]
    study = fl.create_study(None, pool.drop("region").append_column("region", [region]), rng=0)
    answer(study, truth, 100)
    found = study.disparity(by="region")
    assert found.high == 1
    assert any("lone" in note for note in found.notes)


def test_the_selection_rate_needs_no_label():
    study, rows = labeled(0)
    found = study.estimate("selection_rate")
    assert found.low == found.high == pytest.approx(rows.prediction.mean())
    assert study.check("selection_rate", by="region", at_least=0.4).verdict == "pass"
    sampled, _ = labeled(0, frame_size=900)
    true = rows.prediction.groupby(rows.region).mean()
    for one in sampled.estimate_by("region", "selection_rate"):
        assert one.low < true[one.slice] < one.high < one.low + 0.15


def test_a_gate_on_every_slice_names_the_one_that_fails():
    study, _ = labeled(600, flipped=(0.02, 0.02, 0.4))
    gate = study.check(by="region", at_least=0.8)
    assert (gate.verdict, gate.slice) == ("fail", "r2")
    assert [one.verdict for one in gate.slices] == ["pass", "pass", "fail"]
    assert gate.high > study.check(by="region", slices="r2", at_least=0.8).high
    assert study.check(by="region", at_least=0.4)
    assert study.check(by=["region", "week"], slices="r2 / 1", at_least=0.9).verdict == "fail"
    assert list(gate.to_pandas().slice) == ["r0", "r1", "r2"]


def test_a_forecast_for_every_slice_comes_true():
    study, rows = labeled(200, n=8000, flipped=(0.05, 0.1, 0.3))
    plan = study.forecast(margin=0.05, by="region")
    assert (plan.slice, len(plan.slices)) == ("r2", 3)
    answer(study, rows.label.to_numpy(), plan.n_more)
    widest = max(one.high - one.low for one in study.estimate_by("region")) / 2
    assert widest == pytest.approx(0.05, rel=0.2)


def test_labels_go_to_a_small_cell_of_crossed_columns():
    pool, truth = regions()
    is_rare = np.arange(3000) < 150
    pool = pool.append_column("rare", [is_rare])
    study = fl.create_study(None, pool, aim_by=["region", "rare"], rng=0)
    assert is_rare[answer(study, truth, 100)].mean() > 0.25
    assert fl.create_study(None, pool, like=study).estimate_by(["region", "rare"])[5:]


def test_too_many_crossed_slices_are_refused():
    cells = {"a": np.arange(900) % 15, "b": np.arange(900) // 60, "prediction": [0, 1] * 450}
    with pytest.raises(fl.FewlabelsError, match="over 200 slices"):
        fl.create_study(None, pa.table(cells)).estimate_by(["a", "b"])


@pytest.mark.parametrize("name", ["precision", "recall", "f1", "accuracy"])
def test_a_threshold_on_a_census_equals_scikit_learn(census, name):
    study, rows = census
    found = study.estimate(name, threshold=0.7)
    assert found.value == pytest.approx(getattr(sk, f"{name}_score")(rows.label, rows.score >= 0.7))
    assert "threshold 0.7" in str(found)


def test_a_threshold_is_gated_and_agrees_with_the_table():
    study, _ = labeled(400)
    [row] = study.thresholds([0.1]).to_pylist()
    assert study.estimate("precision", threshold=0.1).low == row["precision_low"]
    gate = partial(study.check, "precision", at_least=0.75)
    assert (gate().verdict, gate(threshold=0.1).verdict) == ("pass", "fail")
    for name, threshold in (("roc_auc", 0.5), ("recall", 70), ("recall", float("nan"))):
        with pytest.raises(fl.FewlabelsError, match="threshold"):
            study.estimate(name, threshold=threshold)


def test_a_trend_within_a_study_finds_the_region_that_got_worse():
    pool, truth = regions(6000, flipped=(0.05, 0.05))
    rows = pool.to_pandas()
    truth = np.where((rows.region == "r1") & (rows.week == 3), np.arange(6000) % 2, truth)
    named = pool.append_column("name", [[f"w{8 + week}" for week in rows.week]])
    study = fl.create_study(None, named, method="random", rng=0)
    answer(study, truth, 900)
    assert fl.trend(study, by="name")["period"].to_pylist() == ["w9", "w10", "w11"]
    found = fl.trend(study, by="week", for_each="region", worse_by=0.2).to_pandas()
    assert list(found[found.period == "3"].verdict) == [
        "pass",
        "fail",
    ]
    colors = pool.append_column("color", [["red", "blue"] * 3000])
    with pytest.raises(fl.FewlabelsError, match="order"):
        fl.trend(fl.create_study(None, colors), by="color")


def test_the_commands(tmp_path):
    pool, truth = regions(flipped=(0.02, 0.02, 0.4))
    pq.write_table(pool, tmp_path / "pool.parquet")
    path = tmp_path / "s.study"
    answer(fl.create_study(path, tmp_path / "pool.parquet", method="random", rng=0), truth, 500)

    def run(command, *flags, code=0):
        result = CliRunner().invoke(app, [command, str(path), *flags])
        assert result.exit_code == code, result.output
        return result.output

    assert "r2 / 3" in run("estimate", "--by", "region", "--by", "week")
    assert "r2 / 3" in run("estimate", "--by", "region,week")
    assert "threshold 0.7" in run("estimate", "--threshold", "0.7")
    assert "Of 3 slices, 1 fail" in run("check", "--by", "region", "--at-least", "0.8", code=4)
    assert "takes longest" in run("forecast", "--by", "region", "--margin", "0.03")
    assert json.loads(run("disparity", "--by", "region", "--ratio", "--json"))["high"] < 0.8
    assert "period" in run("trend", "--by", "week", "--for-each", "region")
    run("trend", "--by", "week", "--report", str(tmp_path / "trend.html"))
    assert "period by period" in (tmp_path / "trend.html").read_text()
