"""What no sample can settle about a loss with no ceiling is said beside its interval."""

import numpy as np
import pyarrow as pa
import pytest

import fewlabels as fl
from tests.intervals import assert_cover
from tests.pools import answer, binary_pool, regression_pool


def labeled(pool, truth, n=60, **options):
    study = fl.create_study(None, pool, rng=0, **options)
    answer(study, truth, n)
    return study


@pytest.mark.parametrize("metric", ["rmse", "mae", lambda label, prediction: label - prediction])
def test_the_assumption_is_printed_until_the_figure_is_exact(metric):
    pool, truth = regression_pool(150)
    study = labeled(pool, truth, metric="mae")
    result = study.estimate(metric)
    [assumption] = result.assumes
    assert assumption in result.notes
    assert assumption in str(result)
    answer(study, truth, 150)
    assert study.estimate(metric).assumes == ()


def test_of_a_classifiers_metrics_only_log_loss_needs_it():
    study = labeled(*binary_pool(300))
    assert [bool(study.estimate(m).assumes) for m in ("log_loss", "brier", "f1")] == [1, 0, 0]


def test_a_function_that_gives_booleans_stays_within_0_and_1():
    study = labeled(*regression_pool(500), metric="mae")
    for limit in (12, 1e9):
        far = study.estimate(lambda label, prediction, limit=limit: abs(label - prediction) > limit)
        assert 0 <= far.low <= far.value < far.high <= 1
        assert not far.assumes


@pytest.mark.parametrize(("metric", "ceiling"), [("mae", 100), ("rmse", 100), ("mse", 1e4)])
def test_with_a_ceiling_the_interval_holds_rare_large_errors(metric, ceiling):
    pool, truth = regression_pool(2000)
    prediction = pool["prediction"].to_numpy()
    truth[::200] = prediction[::200] + 99
    errors = np.abs(truth - prediction)
    true = {"mae": errors.mean(), "mse": np.mean(errors**2), "rmse": np.mean(errors**2) ** 0.5}[
        metric
    ]
    results = []
    for rng in range(10):
        study = fl.create_study(None, pool, metric=metric, rng=rng)
        answer(study, truth, 100, 50)
        results.append(study.estimate(ceiling=ceiling))
        assert not study.check(at_most=0.99 * true, ceiling=ceiling)
    assert_cover(true, *results, misses=1, widest={"mae": 5.5, "mse": 570, "rmse": 22}[metric])
    assert not any(one.assumes for one in results)
    assert study.check(at_most=0.8 * ceiling, ceiling=ceiling).verdict == "pass"
    answer(study, truth, 1900, 1900)
    assert study.estimate(ceiling=ceiling).value == pytest.approx(true)


def test_a_ceiling_that_cannot_be_right_is_refused():
    study = labeled(*regression_pool(200), metric="mae")
    with pytest.raises(fl.FewlabelsError, match="not between 0 and the ceiling, 2"):
        study.estimate(ceiling=2)
    with pytest.raises(fl.FewlabelsError, match="above 0"):
        study.estimate(ceiling=-1)
    with pytest.raises(fl.FewlabelsError, match="has a ceiling already"):
        labeled(*binary_pool(200)).estimate(ceiling=2)


def test_a_gate_on_a_difference_allows_for_unseen_errors_as_large_as_the_ceiling():
    """The new model is a little better on most rows, and worse for what it does on one in fifty."""
    rng = np.random.default_rng(0)
    truth = np.where(rng.random(2000) < 0.02, -40.0, rng.normal(1.0, 0.1, 2000))
    truth[:30] = -40.0
    pool = pa.table({"old": np.zeros(2000), "new": np.ones(2000)})
    assert np.mean((truth - 1) ** 2 - truth**2) > 0.5
    verdicts = []
    for seed in range(25):
        study = fl.create_study(
            None, pool, prediction=["old", "new"], metric="mse", method="random", rng=seed
        )
        study.run(lambda rows: truth[rows["id"]], budget=50, batch_size=50, progress=False)
        verdicts.append(study.check(baseline="old", at_most=0, ceiling=41**2).verdict)
    assert "pass" not in verdicts
    assert study.check(baseline="old", at_most=30, ceiling=41**2).verdict == "pass"
