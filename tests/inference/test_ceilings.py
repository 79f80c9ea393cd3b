"""What no sample can settle about a loss with no ceiling is said beside its interval."""

import pytest

import fewlabels as fl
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
