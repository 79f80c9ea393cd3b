"""Odd studies give a right answer or a reason: never a crash, and never a false 0."""

import math

import numpy as np
import pyarrow as pa
import pytest

import fewlabels as fl
from fewlabels.metrics.registry import METRICS
from fewlabels.questions.classes import Classes
from tests.metrics.test_metrics import OF_SCORES
from tests.pools import answer, binary_pool

N = 400
ALTERNATING = np.arange(N) % 2
CLASS_METRICS = [name for name, metric in METRICS.items() if Classes in metric.label_types]
POOLS = {
    "one class": ({"prediction": [1] * N}, np.ones(N, int)),
    "no predicted positives": ({"prediction": [0] * N, "score": [0.1] * N}, ALTERNATING),
    "always wrong": ({"prediction": 1 - ALTERNATING}, ALTERNATING),
    "one row": ({"prediction": [1], "score": [0.9]}, np.array([0])),
    "one predicted positive": ({"prediction": [1] + [0] * (N - 1)}, ALTERNATING),
    "odd scores": (
        {"prediction": ALTERNATING, "score": [-np.inf, np.inf, None, 2.0] * (N // 4)},
        np.arange(N) % 3 % 2,
    ),
}


@pytest.mark.parametrize("frame_size", [None, 100])
@pytest.mark.parametrize("method", ["auto", "random"])
@pytest.mark.parametrize("case", POOLS)
def test_every_metric_gives_an_interval_or_a_reason(case, method, frame_size):
    columns, truth = POOLS[case]
    study = fl.create_study(
        None, pa.table(columns), metric="f1", method=method, frame_size=frame_size, rng=0
    )
    for n in (0, 1, 40, N):
        answer(study, truth, n)
        cases = [(name, {}) for name in set(CLASS_METRICS) - {*OF_SCORES, "log_loss", "brier"}]
        if case in ("no predicted positives", "one row"):
            cases += [("roc_auc", {}), ("average_precision", {}), ("top_k_accuracy", {"k": 1})]
            cases += [("recall", {"at_precision": 0.5}), ("precision", {"k": 1})]
        for metric, options in cases:
            result = study.estimate(metric, beta=2, **options)
            if math.isnan(result.value):
                assert result.notes[0].startswith("Undefined: ")
            else:
                assert -1 <= result.low <= result.value <= result.high <= 1
            assert metric in str(result)


@pytest.mark.parametrize("method", ["auto", "random"])
@pytest.mark.parametrize("frame_size", [None, 50])
@pytest.mark.parametrize("accuracy", [0, 1])
def test_fifty_labels_all_alike_leave_doubt(method, frame_size, accuracy):
    prediction = np.arange(5000) % 2
    pool = pa.table({"prediction": prediction, "score": prediction.astype(float)})
    study = fl.create_study(None, pool, method=method, frame_size=frame_size, rng=0)
    answer(study, prediction if accuracy else 1 - prediction, 50, batch=10)
    result = study.estimate()
    assert result.high - result.low > 0.04
    assert result.value == pytest.approx(accuracy, abs=0.01)


def test_precision_with_no_predicted_positives_is_undefined_and_recall_is_zero():
    columns, truth = POOLS["no predicted positives"]
    study = fl.create_study(None, pa.table(columns), rng=0)
    answer(study, truth, 50)
    assert math.isnan(study.estimate("precision").value)
    assert "predicted positive" in study.estimate("precision").notes[0]
    assert (study.estimate("recall").value, study.estimate("recall").high) == (0, 0)


def test_string_classes_need_a_positive_one_only_where_it_matters():
    pool = pa.table({"prediction": ["ham", "spam"] * 50})
    with pytest.raises(fl.FewlabelsError, match="pos_label"):
        fl.create_study(None, pool, metric="f1")
    study = fl.create_study(None, pool)
    answer(study, np.array(["spam"] * 100), 100)
    with pytest.raises(fl.FewlabelsError, match="pos_label"):
        study.estimate("recall")
    assert study.estimate("recall", pos_label="spam").value == 0.5


def test_cant_tell_leaves_the_rows_that_can_be_labeled():
    pool, truth = binary_pool(300)
    right, unsure = pool["prediction"].to_numpy() == truth, np.arange(300) % 5 == 0
    study = fl.create_study(None, pool, rng=0)
    study.cant_tell(study.ask(20)["id"])
    assert "every answer" in study.estimate().notes[0]
    study.ask(300)
    study.tell(range(300), np.where(unsure, "?", truth))
    result = study.estimate()
    assert result.value == pytest.approx(right[~unsure].mean())
    assert "20.0% of rows" in result.notes[1]
    assert f"{(right | unsure).mean():.4g}; all wrong, {(right & ~unsure).mean():.4g}" in str(
        result
    )


def test_blanks_on_hard_rows_are_reported_and_a_plain_stop_is_not():
    pool, truth = binary_pool(2000)
    right = pool["prediction"].to_numpy() == truth
    study = fl.create_study(None, pool, method="random", rng=0)
    ids = np.array(study.ask(200)["id"])
    study.tell(ids[:100], truth[ids[:100]])
    assert "blank" not in str(study.estimate())
    easy = ids[right[ids]]
    study.tell(easy, truth[easy])
    reached = ids[: np.flatnonzero(right[ids]).max() + 1]
    assert "left blank" in str(study.estimate())
    assert study.estimate().low < right[reached].mean() - 0.04
