import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import precision_recall_fscore_support

import fewlabels as fl
from tests.pools import answer, binary_pool, multiclass_pool, regression_pool

POOL, TRUTH = binary_pool(200)
SCORE = POOL["score"].to_numpy()
MARGIN = np.log(SCORE / (1 - SCORE))


def labeled(pool=POOL, truth=TRUTH, n=200, **options):
    study = fl.create_study(None, pool, method="random", rng=0, **options)
    answer(study, truth, n)
    return study


def assert_equals_scikit_learn(table, actual, score, weight=None):
    for row in table.to_pylist():
        flagged = score >= row["threshold"]
        expected = precision_recall_fscore_support(
            actual, flagged, average="binary", sample_weight=weight, zero_division=np.nan
        )
        assert row["share_positive"] == pytest.approx(np.average(flagged, weights=weight))
        for name, value in zip(("precision", "recall", "f1"), expected, strict=False):
            figures = [row[name + end] for end in ("", "_low", "_high")]
            assert figures == pytest.approx([value] * 3, nan_ok=True)


@pytest.mark.parametrize(
    ("given", "options", "for_positive"),
    [
        (SCORE, {}, SCORE),
        (100 * SCORE, {}, 100 * SCORE),
        (1 - SCORE, {}, SCORE),
        (np.maximum(SCORE, 1 - SCORE), {}, SCORE),
        (MARGIN, {}, MARGIN),
        (abs(MARGIN), {"score_kind": "margin"}, MARGIN),
    ],
    ids=["probability", "percent", "other class", "confidence", "margin", "size of margin"],
)
def test_a_census_equals_scikit_learn_with_any_kind_of_score(given, options, for_positive):
    table = labeled(POOL.set_column(2, "score", pa.array(given)), **options).thresholds()
    assert table.num_rows == 19
    assert np.ptp(table["share_positive"]) > 0.6
    assert_equals_scikit_learn(table.take([0, 5, 9, 18]), TRUTH == 1, for_positive)


def test_weights_another_class_and_a_threshold_that_nothing_reaches():
    weight = np.arange(200.0)
    study = labeled(POOL.append_column("w", pa.array(weight)), weight="w")
    table = study.thresholds([1, 0.3], pos_label=0)
    assert table["threshold"].to_pylist() == [0.3, 1]
    assert_equals_scikit_learn(table, TRUTH == 0, 1 - SCORE, weight)


def test_one_class_of_many_uses_its_probability():
    pool, truth = multiclass_pool(200)
    table = labeled(pool, truth).thresholds([0.2, 0.7], pos_label="bird")
    assert_equals_scikit_learn(table, truth == "bird", pool["proba_bird"].to_numpy())


def test_the_models_own_threshold_gives_the_usual_estimate_and_a_thin_row_says_so():
    study = labeled(n=90)
    own, high = study.thresholds([0.5, 0.95]).to_pylist()
    recall = study.estimate("recall")
    assert (own["recall_low"], own["recall_high"]) == pytest.approx((recall.low, recall.high))
    assert (own["note"], high["note"]) == ("", "too few labels from here up")


@pytest.mark.parametrize(
    ("pool", "options", "thresholds", "message"),
    [
        (POOL, {}, [50], "run from 0 to 1"),
        (POOL, {}, ["high"], "finite numbers"),
        (POOL, {}, np.linspace(0, 1, 201), "1 to 200 thresholds"),
        (POOL.drop_columns("score"), {}, None, "has no score"),
        (multiclass_pool(50)[0], {}, None, "--pos-label"),
        (regression_pool(50)[0], {"metric": "mae"}, None, "two classes"),
    ],
)
def test_refusals(pool, options, thresholds, message):
    with pytest.raises(fl.FewlabelsError, match=message):
        fl.create_study(None, pool, **options).thresholds(thresholds)
