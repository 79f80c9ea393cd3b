import numpy as np
import pyarrow as pa
import pytest

import fewlabels as fl
from tests.pools import answer, binary_pool, regression_pool

POOL, TRUTH = binary_pool(5000)


def new_study(pool=POOL, **options):
    return fl.create_study(None, pool, **{"rng": 0, "features": [], **options})


def labeler(rows):
    return TRUTH[rows["id"].to_numpy()]


def test_random_sampling_agrees_with_the_textbook():
    study = new_study(method="random")
    answer(study, TRUTH, 400)
    accuracy = study.estimate().value
    infinite = 1.96**2 * accuracy * (1 - accuracy) / 0.015**2
    result = study.forecast(margin=0.015)
    assert 400 + result.n_more == pytest.approx(infinite / (1 + infinite / 5000), rel=0.06)
    assert (result.n_labels, result.is_rough, result.notes) == (400, False, ())
    assert study.forecast(margin=0.1).n_more == 0


@pytest.mark.parametrize("about", [{}, {"baseline": "prediction"}], ids=["one", "difference"])
def test_a_forecast_at_200_labels_is_within_30_percent(about):
    pool = POOL.append_column("new", pa.array((POOL["score"].to_numpy() > 0.3).astype(int)))
    margin, ratios = 0.005 if about else 0.025, []
    for rng in range(3):
        options = {"prediction": ["prediction", "new"], "aim_at_difference": bool(about)}
        study = new_study(pool, rng=rng, **options)
        answer(study, TRUTH, 200, 50)
        n_more = study.forecast(margin=margin, **about).n_more
        needed = study.run(labeler, budget=5000, batch_size=50, margin=margin, **about).n_labels
        assert needed > 400
        ratios.append((200 + n_more) / needed)
    assert np.median(np.abs(np.array(ratios) - 1)) < 0.3


@pytest.mark.parametrize("method", ["auto", "random", "score-bins"])
def test_before_any_labels_it_is_rough_and_changes_nothing(method):
    study = new_study(method=method)
    result = study.forecast(margin=0.03)
    assert result.is_rough
    assert "roughly" in str(result)
    assert 300 < result.n_more < 1200  # random sampling needs 620
    assert study.ask(10) == new_study(method=method).ask(10)


def test_a_small_pool_needs_no_more_than_its_rows():
    pool, truth = binary_pool(150)
    study = new_study(pool, method="random")
    answer(study, truth, 100)
    assert study.forecast(margin=1e-5).n_more == 50
    answer(study, truth, 50)
    assert study.forecast(margin=1e-5).n_more == 0


@pytest.mark.parametrize("n_labels", [0, 100, 300])
def test_it_says_when_the_frame_is_the_limit(n_labels):
    study = new_study(method="random", frame_size=300)
    answer(study, TRUTH, n_labels)
    result = study.forecast(margin=0.02)
    assert result.n_more is None
    assert "frame's size is the limit" in str(result)
    assert study.forecast(margin=0.06).n_more is not None


def test_a_loss_is_always_rough():
    pool, truth = regression_pool()
    study = new_study(pool, metric="mae", method="random")
    assert study.forecast(margin=0.1).n_more > 0
    answer(study, truth, 100)
    assert study.forecast(margin=0.1).is_rough


@pytest.mark.parametrize("margin", [0, -0.01, 1, np.nan, "1%"])
def test_a_margin_that_makes_no_sense_is_refused(margin):
    with pytest.raises(fl.FewlabelsError, match=r"one percentage point as 0\.01"):
        new_study().forecast(margin=margin)


def test_there_is_none_for_a_metric_that_many_labels_leave_undefined():
    pool, _ = binary_pool(600)
    study = fl.create_study(None, pool, metric="f1", rng=0)
    negatives = np.flatnonzero(pool["prediction"].to_numpy() == 0)[:100]
    study.add_labels(negatives, [0] * 100, random=True)
    with pytest.raises(fl.FewlabelsError, match="no forecast while no labeled row"):
        study.forecast(margin=0.05)
