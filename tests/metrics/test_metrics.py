import math
from functools import partial

import numpy as np
import pyarrow as pa
import pytest
import sklearn.metrics
from sklearn import metrics as sk

import fewlabels as fl
from fewlabels.metrics.registry import METRICS
from tests.measures import bind
from tests.pools import answer, binary_pool, multiclass_pool, regression_pool

OF_ALL_CLASSES = {
    "accuracy": sk.accuracy_score,
    "balanced_accuracy": sk.balanced_accuracy_score,
    "kappa": sk.cohen_kappa_score,
    "mcc": sk.matthews_corrcoef,
    "macro_precision": lambda *a, **k: sk.precision_score(*a, average="macro", **k),
    "macro_recall": lambda *a, **k: sk.recall_score(*a, average="macro", **k),
    "macro_f1": lambda *a, **k: sk.f1_score(*a, average="macro", **k),
    "weighted_f1": lambda *a, **k: sk.f1_score(*a, average="weighted", **k),
}
OF_ONE_CLASS = {
    "precision": sk.precision_score,
    "recall": sk.recall_score,
    "sensitivity": sk.recall_score,
    "f1": sk.f1_score,
    "fbeta": lambda *a, **k: sk.fbeta_score(*a, beta=2, **k),
    "specificity": lambda *a, **k: sk.recall_score(*a, pos_label=0, **k),
    "false_positive_rate": lambda *a, **k: 1 - sk.recall_score(*a, pos_label=0, **k),
    "false_negative_rate": lambda *a, **k: 1 - sk.recall_score(*a, **k),
    "selection_rate": lambda _, flagged, sample_weight: np.average(flagged, weights=sample_weight),
    "npv": lambda *a, **k: sk.precision_score(*a, pos_label=0, **k),
    "elusion": lambda *a, **k: 1 - sk.precision_score(*a, pos_label=0, **k),
    "prevalence": lambda y, _, sample_weight: np.average(y, weights=sample_weight),
}
OF_PROBABILITIES = {"log_loss": sk.log_loss, "brier": sk.brier_score_loss}
OF_VALUES = {
    "mse": sk.mean_squared_error,
    "rmse": sk.root_mean_squared_error,
    "mae": sk.mean_absolute_error,
}


OF_SCORES = {"roc_auc", "average_precision", "top_k_accuracy"}  # in test_scores.py
# In tests/questions
OF_LISTS = {"micro_precision", "micro_recall", "micro_f1", "ndcg", "mrr", "precision_at_k"}
OF_LABELS = {"mean", "win_rate"}  # in tests/study/test_judges.py


def census(make_pool, weighted, **options):
    pool, truth = make_pool(200)
    weight = np.random.default_rng(1).exponential(size=200) if weighted else None
    if weighted:
        pool, options = pool.append_column("w", pa.array(weight)), {**options, "weight": "w"}
    study = fl.create_study(None, pool, rng=0, **options)
    answer(study, truth, 200, batch=70)
    return study, pool, truth, weight


def assert_exact(estimate, expected):
    assert estimate.value == pytest.approx(expected, rel=1e-9)
    assert (estimate.low, estimate.high, estimate.std_error) == (estimate.value, estimate.value, 0)


def test_every_metric_has_a_reference_here():
    here = {*OF_ALL_CLASSES, *OF_ONE_CLASS, *OF_PROBABILITIES, *OF_VALUES}
    elsewhere = {"wer", "cer", "all_pass", "bradley_terry"}
    assert {*here, *OF_SCORES, *OF_LABELS, *OF_LISTS, *elsewhere} == set(METRICS)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("make_pool", "positive"), [(binary_pool, 1), (multiclass_pool, "cat")])
def test_a_census_equals_scikit_learn(make_pool, positive, weighted):
    study, pool, truth, weight = census(make_pool, weighted)
    prediction = np.array(pool["prediction"].to_pylist())
    for name, reference in OF_ALL_CLASSES.items():
        assert_exact(study.estimate(name), reference(truth, prediction, sample_weight=weight))
    for name, reference in OF_ONE_CLASS.items():
        expected = reference(truth == positive, prediction == positive, sample_weight=weight)
        assert_exact(study.estimate(name, pos_label=positive, beta=2), expected)
    columns = [name for name in pool.column_names if name.startswith(("proba_", "score"))]
    proba = np.column_stack([pool[name] for name in columns]).squeeze()
    for name, reference in OF_PROBABILITIES.items():
        assert_exact(study.estimate(name), reference(truth, proba, sample_weight=weight))

    expected = sk.confusion_matrix(truth, prediction, sample_weight=weight, normalize="all")
    assert study.confusion_matrix()["share"].to_pylist() == pytest.approx(expected.ravel())
    per_class = [one.value for one in study.estimate_per_class("recall")]
    assert per_class == pytest.approx(np.diag(expected) / expected.sum(1))


@pytest.mark.parametrize("weighted", [False, True])
def test_a_regression_census_equals_scikit_learn(weighted):
    study, pool, truth, weight = census(regression_pool, weighted, metric="mse")
    prediction = pool["prediction"].to_numpy()
    for name, reference in OF_VALUES.items():
        assert_exact(study.estimate(name), reference(truth, prediction, sample_weight=weight))
    expected = sk.mean_absolute_percentage_error(truth, prediction, sample_weight=weight)
    assert_exact(study.estimate(lambda y, p: abs(y - p) / abs(y)), expected)


def test_a_function_of_ones_own_gets_the_labels_as_typed():
    pool, truth = multiclass_pool()
    study = fl.create_study(None, pool, rng=0)
    answer(study, truth, 80)
    own = study.estimate(lambda label, prediction: label == prediction and label in set(truth))
    assert own.value == pytest.approx(study.estimate("accuracy").value)
    with pytest.raises(fl.FewlabelsError, match="returned nan"):
        study.estimate(lambda label, prediction: math.nan)


def test_a_function_of_ones_own_goes_by_its_name_and_may_take_the_score():
    def squared_miss(label, prediction, score, power=1):
        return abs(label - score) ** power

    pool, truth = binary_pool(300)
    study = fl.create_study(None, pool, rng=0, features=[])
    answer(study, truth, 40)
    own = study.estimate(partial(squared_miss, power=2))
    assert own.metric == "squared_miss"
    assert own.value == pytest.approx(study.estimate("brier").value)
    with pytest.raises(fl.FewlabelsError, match="squared_miss takes a score"):
        fl.create_study(None, pool.drop(["score"])).estimate(squared_miss)


@pytest.mark.parametrize("name", [*OF_ALL_CLASSES, *OF_ONE_CLASS])
def test_the_linearisation_matches_what_one_label_does(name):
    from fewlabels.records import Outputs, Tally

    rng = np.random.default_rng(0)
    prediction, labels = rng.integers(3, size=(2, 300))
    measure = bind(name, Outputs("model", prediction), 3, positive=1, beta=2)
    totals = measure.totals(Tally.of(np.arange(300), labels.astype(float)))
    for row in range(12):
        one = Tally.of(np.array([row]), labels[[row]].astype(float))
        change = (measure.value(totals + 1e-5 * measure.totals(one)) - measure.value(totals)) / 1e-5
        slope = measure.contributions(one.rows, one.labels, measure.gradient(totals)).item()
        assert slope == pytest.approx(change, abs=1e-8)


def labeled_whole(columns, truth, **options):
    study = fl.create_study(None, pa.table(columns), method="random", **options)
    ids = study.ask(len(truth))["id"].to_pylist()
    study.tell(ids, truth[ids])
    return study


def test_log_loss_clips_32_bit_scores_where_scikit_learn_does():
    score, truth = np.float32([1, 1, 0.7, 3e-7, 0, 0.2]), np.array([0, 1, 1, 1, 0, 0])
    study = labeled_whole({"prediction": (score > 0.5) * 1, "score": score}, truth)
    assert study.estimate("log_loss").value == pytest.approx(sklearn.metrics.log_loss(truth, score))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["macro_f1", "macro_recall", "macro_precision"])
def test_a_class_whose_rows_weigh_nothing_is_averaged_over_as_in_scikit_learn(name):
    truth, prediction = np.array([0, 0, 1, 1, 2, 3]), np.array([0, 1, 1, 1, 2, 2])
    weight = np.array([1, 2, 1, 1, 0, 0])
    study = labeled_whole(
        {"prediction": prediction, "w": weight}, truth, weight="w", classes=range(4)
    )
    score = getattr(sklearn.metrics, f"{name.removeprefix('macro_')}_score")
    expected = score(truth, prediction, average="macro", sample_weight=weight)
    assert study.estimate(name).value == pytest.approx(expected)
