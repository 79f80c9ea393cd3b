import numpy as np
import pyarrow as pa
import pytest
from sklearn import metrics as sk

import fewlabels as fl
from fewlabels.metrics.scores import ranking
from fewlabels.records import Outputs, Tally
from tests.intervals import assert_cover
from tests.measures import bind
from tests.metrics.test_metrics import assert_exact
from tests.pools import answer, binary_pool, multiclass_pool


def changed(pool, change):
    names = [name for name in pool.column_names if name.startswith(("score", "proba_"))]
    return pa.table(pool.to_pydict() | {name: change(pool[name].to_numpy()) for name in names})


def labeled(pool, truth, n=None, weighted=False, **options):
    weight = np.random.default_rng(1).exponential(size=len(truth)) if weighted else None
    if weighted:
        pool, options = pool.append_column("w", pa.array(weight)), {**options, "weight": "w"}
    study = fl.create_study(None, pool, **{"rng": 0, "method": "random", **options})
    answer(study, truth, n or len(truth), batch=n and 50)
    return study, weight


def recall_at(truth, score, wanted, weight=None):
    precision, recall, _ = sk.precision_recall_curve(truth, score, sample_weight=weight)
    return recall[precision >= wanted].max()


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("digits", [1, 2, 12])
def test_a_binary_census_equals_scikit_learn_with_ties_and_weights(digits, weighted):
    pool, truth = binary_pool(300)
    pool = changed(pool, lambda score: score.round(digits))
    (study, weight), score = labeled(pool, truth, weighted=weighted), pool["score"].to_numpy()
    assert_exact(study.estimate("roc_auc"), sk.roc_auc_score(truth, score, sample_weight=weight))
    for label, own in ((1, score), (0, -score)):
        expected = sk.average_precision_score(truth == label, own, sample_weight=weight)
        assert_exact(study.estimate("average_precision", pos_label=label), expected)
    for wanted in (0.2, 0.8, 0.95, 1):
        expected = recall_at(truth, score, wanted, weight)
        assert_exact(study.estimate("recall", at_precision=wanted), expected)
    top = score >= np.sort(score)[-40]
    expected = sk.precision_score(truth, top, sample_weight=weight)
    assert_exact(study.estimate("precision", k=int(top.sum())), expected)
    expected = sk.top_k_accuracy_score(truth, score, k=1, sample_weight=weight)
    assert_exact(study.estimate("top_k_accuracy", k=1), expected)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("digits", [1, 12])
def test_a_census_of_several_classes_equals_scikit_learn(digits, weighted):
    pool, truth = multiclass_pool(300)
    pool, names = changed(pool, lambda proba: proba.round(digits)), np.unique(truth)
    study, weight = labeled(pool, truth, weighted=weighted, classes=names[::-1].tolist())
    proba = np.column_stack([pool[f"proba_{name}"] for name in names])
    for name in ("roc_auc", "average_precision"):
        reference = getattr(sk, f"{name}_score")
        each = reference(truth[:, None] == names, proba, sample_weight=weight, average=None)
        assert_exact(study.estimate(name), each.mean())
        assert [one.value for one in study.estimate_per_class(name)] == pytest.approx(each[::-1])
    for k in (1, 2, 3):
        expected = sk.top_k_accuracy_score(truth, proba, k=k, sample_weight=weight)
        assert_exact(study.estimate("top_k_accuracy", k=k), expected)


def test_rows_that_tie_for_the_last_place_share_it():
    pool = pa.table({"prediction": [1, 1, 1, 1, 0], "score": [0.9, 0.7, 0.7, 0.7, 0.1]})
    study, _ = labeled(pool, np.array([1, 1, 0, 0, 1]))
    assert_exact(study.estimate("precision", k=2), (1 + 1 / 3) / 2)


@pytest.mark.parametrize("name", ["roc_auc", "average_precision"])
@pytest.mark.parametrize("positive", [1, None])
def test_the_slopes_are_those_of_the_formula(name, positive):
    rng, rows = np.random.default_rng(0), np.arange(200)
    proba = rng.dirichlet([1, 1, 1], 200).T.round(2)
    measure = bind(name, Outputs("model", proba.argmax(0), proba=proba), 3, positive)
    totals = measure.totals(Tally(rows, np.arange(3)[:, None], rng.dirichlet([1, 1, 1], 200).T))
    for row in range(12):
        one = Tally.of(np.array([row]), np.array([row % 3]))
        change = (measure.value(totals + 1e-6 * measure.totals(one)) - measure.value(totals)) / 1e-6
        slope = measure.contributions(one.rows, one.labels, measure.gradient(totals)).item()
        assert slope == pytest.approx(change, abs=1e-7)


@pytest.mark.parametrize(
    ("metric", "options"),
    [
        ("roc_auc", {}),
        ("average_precision", {}),
        ("recall", {"at_precision": 0.6}),
        ("precision", {"k": 600}),
        ("elusion", {}),
    ],
)
def test_a_study_can_aim_at_each_and_go_on_to_decide(metric, options):
    pool, truth = binary_pool()
    pool = pool.append_column("noise", pa.array(np.random.default_rng(1).random(len(truth))))
    census, _ = labeled(pool, truth)
    true = census.estimate(metric, **options).value
    study, _ = labeled(pool, truth, 150, metric=metric, method="auto", features=[], **options)
    result = study.estimate(confidence_level=0.99)
    assert result.low < true < result.high < result.low + 0.5
    assert result == study.estimate(metric, confidence_level=0.99, **options)
    assert (result.k, result.at_precision) == (options.get("k"), options.get("at_precision"))
    assert [one.k for one in study.estimate_by("group")] == [result.k] * 3
    assert study.check(at_most=0.02).verdict == "fail"
    assert study.forecast(margin=0.01).n_more > 100
    for one in (study, census):
        one.add_model(prediction="prediction", name="v2", score="noise")
    difference = study.compare(confidence_level=0.99)
    widest = {"recall": 0.85, "precision": 1.85}.get(metric, 0.5)  # noise has other top rows
    assert_cover(census.compare(metric, **options).value, difference, widest=widest)


def test_the_studys_k_leaves_other_precisions_alone():
    pool, truth = multiclass_pool(100)
    study, _ = labeled(pool, truth, metric="top_k_accuracy", k=2)
    assert str(study.estimate()).startswith("top_k_accuracy (top 2)")
    assert study.estimate("precision", pos_label="cat").k is None


def test_scores_are_refused_with_the_reason():
    pool, _ = binary_pool(50)
    gap = changed(pool, lambda score: np.where(np.arange(50) == 3, np.nan, score))
    for source, options, reason in (
        (pool.drop(["score"]), {"metric": "roc_auc"}, "needs a score"),
        (gap, {"metric": "roc_auc"}, "has none for 1 of them"),
        (pool, {"metric": "precision", "k": 51}, "only 50 rows"),
        (pool, {"metric": "top_k_accuracy"}, "needs k="),
        (pool, {"metric": "top_k_accuracy", "k": 2}, "smaller k"),
        (pool, {"metric": "recall", "at_precision": 80}, "as 0.8"),
        (binary_pool(5000)[0], {"metric": "precision", "k": 30, "frame_size": 100}, "of its top"),
    ):
        with pytest.raises(fl.FewlabelsError, match=reason):
            fl.create_study(None, source, **options)


def test_an_auc_of_a_rare_class_finds_it_and_allows_for_positives_with_low_scores():
    rng, n = np.random.default_rng(0), 20_000
    score = np.sort(rng.random(n))
    truth = (rng.random(n) < np.where(score > 0.997, 0.7, 0.0005)).astype(int)
    pool = pa.table({"prediction": (score > 0.998).astype(int), "score": score**300})
    for seed in range(3):
        answer(study := fl.create_study(None, pool, metric="roc_auc", rng=seed), truth, 200, 100)
        found = study.estimate()
        assert found.low < sk.roc_auc_score(truth, score)
        assert (found.assumes, "very rare" in str(found)) == ((), True)


@pytest.mark.parametrize("weighted", [False, True])
def test_neighbouring_scores_tie_in_a_large_average_and_hardly_move_it(weighted, monkeypatch):
    monkeypatch.setattr(ranking, "MOST_EXACT", 0)
    monkeypatch.setattr(ranking, "TIED_SHARE", ranking.TIED_SHARE * 1000 / 3)  # the most ever
    rng, n = np.random.default_rng(0), 20_000
    truth, weight = rng.integers(3, size=n), rng.uniform(1, 1 + 9 * weighted, n)
    is_true = truth == np.arange(3)[:, None]
    proba = (rng.random((3, n)) + is_true / 3 - 0.5).clip(0)  # nearly half of the rows tie at 0
    outputs = Outputs("model", proba.argmax(0), proba=proba)
    for name in ("roc_auc", "average_precision"):
        measure = bind(name, outputs, 3, weight=weight)
        expected = getattr(sk, f"{name}_score")(is_true.T, proba.T, sample_weight=weight)
        totals = measure.totals(Tally.of(np.arange(n), truth.astype(float)))
        assert measure.value(totals) == pytest.approx(expected, abs=5e-4)
        assert measure.n_scores < proba.size / 15
