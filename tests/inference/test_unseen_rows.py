"""A sampled frame that holds none of some kind of row proves nothing about the pool."""

import numpy as np
import pyarrow as pa
import pytest

import fewlabels as fl
from tests.intervals import assert_cover, width
from tests.pools import answer

N, FRAME = 40_000, 1_000


def rare_positives():
    """100 predicted positives, of which 95 are right, and a second model with 20 false alarms."""
    rng = np.random.default_rng(0)
    score = np.append(rng.uniform(0.6, 1, 100), 0.4 * rng.random(N - 100))
    first = (score > 0.5).astype(int)
    truth, second = first * (np.arange(N) >= 5), first.copy()
    second[rng.choice(np.flatnonzero(score < 0.2), 20, replace=False)] = 1
    return pa.table({"id": np.arange(N), "prediction": first, "score": score, "v2": second}), truth


POOL, TRUTH = rare_positives()
DIFFERENCE = 95 / 120 - 0.95


def labeled(pool, rng, **options):
    study = fl.create_study(None, pool, metric="precision", frame_size=FRAME, rng=rng, **options)
    answer(study, TRUTH, 100, batch=50)
    return study


def test_the_scan_keeps_every_row_of_a_rare_disagreement():
    study = labeled(POOL, 0, prediction=["prediction", "v2"], aim_at_difference=True)
    flagged = study._file.outputs(1).prediction == 1
    assert study._file.frame().d[flagged].tolist() == [1] * 120
    assert study._file.frame().d.sum() == pytest.approx(N)
    assert_cover(DIFFERENCE, study.compare(), widest=0.008)


@pytest.mark.parametrize("source", [POOL, None], ids=["counted in a file", "a kept column"])
def test_an_added_model_is_allowed_the_rows_that_the_frame_lacks(source):
    results = []
    for rng in range(6):
        study = labeled(POOL, rng, features=[], keep=["v2"])
        study.add_model(source, prediction="v2")
        results.append(study.compare())
        assert study.estimate(model="v2").low <= 95 / 120
        assert not study.check(at_least=-0.01, baseline="prediction")
    assert_cover(DIFFERENCE, *results, widest=1.35 if source is None else 0.92)


def test_counts_show_that_a_copy_of_the_model_adds_no_false_alarm():
    study = labeled(POOL.drop(["v2"]), 0)
    study.add_model(POOL.select(["id", "prediction"]), name="copy")
    assert study.compare().low == study.compare().high == 0
    assert study.compare("accuracy").low < 0 < study.compare("accuracy").high
    assert width(study.compare("accuracy")) < 0.012


def test_a_slice_may_have_rows_in_a_stratum_where_the_frame_has_none():
    score, truth = POOL["score"].to_numpy(), TRUTH.copy()
    hidden = POOL["v2"].to_numpy() > POOL["prediction"].to_numpy()
    truth[hidden] = 1
    region = np.where(hidden | (score > 0.398), "north", "south")
    pool, right = POOL.append_column("region", pa.array(region)), truth == (score > 0.5)
    north = []
    for rng in range(4):
        study = fl.create_study(None, pool, features=[], keep=["region"], frame_size=FRAME, rng=rng)
        answer(study, truth, FRAME)
        north.append(study.estimate_by("region")[0])
    assert_cover(right[region == "north"].mean(), *north, widest=0.8)


def test_a_threshold_may_flag_rows_that_the_frame_lacks():
    score = POOL["score"].to_numpy().copy()
    score[100:] = np.where(np.arange(100, N) < 130, 0.012, 0.0119)  # one band
    pool = POOL.drop(["v2"]).set_column(2, "score", pa.array(score))
    for rng in range(4):
        lowered, own = labeled(pool, rng).thresholds([0.012, 0.5]).to_pylist()
        assert lowered["precision_low"] <= 95 / 130
        assert own["precision_low"] > 0.85
