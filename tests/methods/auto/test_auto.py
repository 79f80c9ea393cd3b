"""`auto` on arrays: what it saves, by computed variance, and what its fits promise."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.computed_variance import play, round_variance, saving
from fewlabels.inference.design import class_beliefs
from fewlabels.inference.drawing import draw_round
from fewlabels.methods.auto import learners
from fewlabels.methods.auto.graph import AnchorGraph
from fewlabels.methods.auto.method import Auto
from fewlabels.methods.auto.stack import Prior, weigh
from fewlabels.methods.base import Task
from fewlabels.methods.random import Random
from fewlabels.metrics.difference import Difference
from fewlabels.records import CERTAIN, Features, Frame, Labels, Outputs
from tests.measures import bind, label_type

pytestmark = pytest.mark.filterwarnings("error")


def make_task(outputs, n_classes, x=None, metric="accuracy", d=None, hint=None):
    n = len(outputs.prediction)
    x = np.zeros((n, 0)) if x is None else x
    features = Features(x.astype(np.float32), ("x",) * x.shape[1], np.zeros(n, np.float32))
    frame = Frame(np.full(n, CERTAIN), np.zeros(0, int), np.ones(n) if d is None else d)
    target = bind(metric, outputs, n_classes, positive=1)
    return Task((outputs,), label_type(n_classes), frame, (target,), lambda: features, hint)


def scored(n=4000, sharpness=4.0, offset=0.0):
    """A calibrated binary model."""
    rng = np.random.default_rng(0)
    score = 1 / (1 + np.exp(-sharpness * rng.normal(size=n) - offset))
    truth = (rng.random(n) < score).astype(float)
    return Outputs("model", (score > 0.5).astype(int), score, "probability", 1), truth


def clustered(n=4000, n_classes=4):
    """Clusters of one class each. The model has no score, and is wrong on a quarter of them."""
    rng = np.random.default_rng(1)
    cluster = rng.integers(4 * n_classes, size=n)
    x = rng.normal(size=(4 * n_classes, 8))[cluster] + 0.3 * rng.normal(size=(n, 8))
    truth = cluster % n_classes
    prediction = np.where(cluster < n_classes, (truth + 1) % n_classes, truth)
    return Outputs("model", prediction), x, truth.astype(float)


def mislabeled(labels, share, n_classes):
    rng = np.random.default_rng(2)
    others = (labels + rng.integers(1, n_classes, len(labels))) % n_classes
    return np.where(rng.random(len(labels)) < share, others, labels)


def saved(task, truth, budget=200, runs=3, method=None):
    readings = [
        play(method or Auto(), task, truth, [budget], np.random.default_rng(run))[0]
        for run in range(runs)
    ]
    return saving([reading.relative_variance for reading in readings])[0]


def fit(task, truth, n_labels, previous=None):
    rows = np.arange(n_labels)
    labels = Labels(rows, truth[rows], np.zeros(n_labels, bool))
    result = Auto().fit(task, labels, previous, np.random.default_rng(0))
    assert np.isfinite(result.beliefs.labels).all()
    assert np.isfinite(result.order).all()
    assert 0 < result.emphasis < np.inf
    np.testing.assert_allclose(result.beliefs.probability.sum(0), 1, atol=1e-4)
    assert result.beliefs.probability.min() >= 0
    assert np.array_equal(result.weights > 0, task.frame.d > 0)
    assert result.weights.sum() == pytest.approx(1)
    return result


def chance_of(beliefs, labels):
    return (beliefs.probability * (beliefs.labels == labels)).sum(0)


def test_computed_variance_agrees_with_real_draws():
    rng = np.random.default_rng(0)
    weights, order = rng.uniform(0.2, 1, 400), np.arange(400.0)
    residuals = rng.normal(size=400) + order / 200
    draws = [draw_round(weights, np.ones(400, bool), 20, order, rng) for _ in range(2000)]
    real = np.var([(residuals[draw.rows] / draw.probability).sum() for draw in draws])
    assert round_variance(residuals, draws[0].scale * weights) == pytest.approx(real, rel=0.1)


def test_random_sampling_has_a_computed_saving_of_one():
    outputs, truth = scored()
    assert saved(make_task(outputs, 2), truth, method=Random()) == pytest.approx(1, abs=0.02)


def test_a_calibrated_score_is_used_nearly_as_well_as_it_can_be():
    outputs, truth = scored()
    accuracy = np.mean(outputs.prediction == truth)
    best = accuracy * (1 - accuracy) / np.mean(np.sqrt(outputs.score * (1 - outputs.score))) ** 2
    assert saved(make_task(outputs, 2), truth) > 0.8 * best > 1.4


@pytest.mark.parametrize("unit", [1e-3, 1e3])
def test_margins_may_have_any_unit(unit):
    outputs, truth = scored()
    margin = unit * np.log(outputs.score / (1 - outputs.score))
    assert saved(make_task(replace(outputs, score=margin, score_kind="margin"), 2), truth) > 1.5


@pytest.mark.parametrize(
    "spoil",
    [np.random.default_rng(0).permutation, lambda s: 1 - s, lambda s: 0 * s + 0.7, np.round],
    ids=["shuffled", "reversed", "constant", "0 and 1"],
)
def test_bad_scores_and_noise_features_cost_little(spoil):
    outputs, truth = scored()
    noise = np.random.default_rng(3).normal(size=(len(truth), 20))
    task = make_task(replace(outputs, score=spoil(outputs.score)), 2, noise)
    assert saved(task, truth, 500) > 0.85


@pytest.mark.parametrize("metric", ["accuracy", "macro_f1"])
def test_features_that_tell_the_label_save_most_labels(metric):
    outputs, x, truth = clustered()
    assert saved(make_task(outputs, 4, x, metric), truth) > 5


def test_a_good_hint_doubles_the_saving_and_a_useless_one_costs_little():
    rng = np.random.default_rng(4)
    truth = rng.integers(4, size=4000)
    outputs = Outputs("model", mislabeled(truth, 0.3, 4))
    truth = truth.astype(float)
    good = np.where(rng.random(4000) < 0.9, truth, rng.integers(4, size=4000))
    without, with_good, with_useless = (
        saved(make_task(outputs, 4, hint=hint), truth, 300)
        for hint in (None, good, rng.permutation(truth))
    )
    assert with_good > 2 * without
    assert with_useless > 0.9 * without


def test_a_better_model_is_evidence():
    outputs, _, truth = clustered()
    task = make_task(outputs, 4)
    better = Outputs("better", mislabeled(truth.astype(int), 0.03, 4))
    assert saved(replace(task, models=(outputs, better)), truth) > 2 * saved(task, truth)


def test_a_comparison_spends_its_labels_where_the_models_disagree():
    first, truth = scored(20_000)
    second = Outputs("second", mislabeled(first.prediction, 0.05, 2))
    target = Difference(bind("accuracy", first, 2), bind("accuracy", second, 2))
    task = replace(make_task(first, 2), models=(first, second), targets=(target,))
    assert fit(task, truth, 50).weights[first.prediction != second.prediction].sum() > 0.95
    assert saved(task, truth, 100) > 15


def test_precision_spends_its_labels_on_predicted_positives():
    outputs, truth = scored(offset=-5)
    weights = fit(make_task(outputs, 2, metric="precision"), truth, 50).weights
    assert weights[outputs.prediction == 1].sum() > 0.95


def test_the_surest_rows_keep_a_fair_chance():
    outputs, _ = scored(sharpness=12)
    weights = fit(make_task(outputs, 2), outputs.prediction.astype(float), 400).weights
    assert weights.min() > 0.22 * weights.mean()


def test_very_rare_positives_are_not_drowned_by_the_tail():
    outputs, truth = scored(60_000, sharpness=5, offset=-15)
    task = make_task(outputs, 2, metric="f1")
    assert fit(task, truth, 0).weights[outputs.score > 0.01].sum() > 0.6
    assert saved(task, truth, runs=2) > 30


def test_slices_of_unequal_size_get_like_numbers_of_labels():
    outputs, truth = scored()
    group = np.searchsorted([200, 1000], np.arange(4000), side="right")
    targets = tuple(bind("accuracy", outputs, 2, weight=1.0 * (group == g)) for g in range(4))
    weights = fit(replace(make_task(outputs, 2), targets=targets), truth, 30).weights
    np.testing.assert_allclose(np.bincount(group, weights), 1 / 3, atol=0.03)


def test_rows_are_drawn_by_what_they_stand_for_and_outside_rows_only_teach():
    outputs, x, truth = clustered()
    d = np.repeat([0.0, 1.0, 5.0], [400, 1800, 1800])
    result = fit(make_task(outputs, 4, x, d=d), truth, 400)
    assert result.weights[d == 5].sum() == pytest.approx(5 / 6, abs=0.05)
    assert chance_of(result.beliefs, truth)[400:].mean() > 0.9


def test_beliefs_about_labeled_rows_are_held_out():
    rng = np.random.default_rng(5)
    truth = rng.integers(2, size=2000).astype(float)
    task = make_task(Outputs("model", rng.integers(2, size=2000)), 2, rng.normal(size=(2000, 30)))
    assert chance_of(fit(task, truth, 300).beliefs, truth)[:300].mean() < 0.53


def test_the_beliefs_imply_about_the_true_variance():
    outputs, truth = scored()
    task = make_task(replace(outputs, score=outputs.score**3), 2)
    runs = [play(Auto(), task, truth, [400], np.random.default_rng(run))[0] for run in range(4)]
    assert np.mean([run.calibration for run in runs]) == pytest.approx(1, abs=0.2)


def test_a_class_that_is_never_predicted_is_learned():
    _, x, truth = clustered()
    prediction = np.minimum(truth, 2).astype(int)
    proba = np.where(prediction == np.arange(4)[:, None], 0.9, 0.05) * [[1], [1], [1], [0]]
    proba[:, ::7] = np.nan
    beliefs = fit(make_task(Outputs("model", prediction, proba=proba), 4, x), truth, 100).beliefs
    assert chance_of(beliefs, truth)[truth == 3].mean() > 0.7


def test_emphasis_ignores_the_labels_and_grows_as_uncertain_rows_run_out():
    outputs, truth = scored(1000, sharpness=20)
    task = make_task(outputs, 2)
    emphasis = fit(task, truth, 300).emphasis
    assert emphasis == fit(task, 1 - truth, 300).emphasis
    assert emphasis == fit(task, truth, 300, previous=fit(task, 1 - truth, 20)).emphasis
    assert emphasis > 1.5 * fit(make_task(scored(50_000, 20)[0], 2), truth, 300).emphasis


def test_a_fit_does_not_depend_on_what_the_cache_holds():
    outputs, x, truth = clustered()
    task = make_task(outputs, 4, x)
    cold = fit(task, truth, 60)
    shorter = make_task(Outputs("model", outputs.prediction[:3000]), 4, x[:3000])
    for earlier in (task, shorter, make_task(outputs, 5, x), replace(task, hint=truth)):
        shared = {}
        warm = fit(
            replace(task, cache=shared), truth, 60, fit(replace(earlier, cache=shared), truth, 30)
        )
        assert np.array_equal(warm.weights, cold.weights)
        assert np.array_equal(warm.beliefs.probability, cold.beliefs.probability)


@pytest.mark.parametrize("n_rows", [1, 2, 9, 60])
@pytest.mark.parametrize("n_classes", [0, 1, 2, 15])
@pytest.mark.parametrize("n_points", [1, 2, 60])
def test_tiny_and_degenerate_pools(n_rows, n_classes, n_points):
    x = np.random.default_rng(0).normal(size=(n_points, 3))[np.arange(n_rows) % n_points]
    prediction = np.zeros(n_rows, int if n_classes else float)
    outputs = Outputs("model", prediction, np.full(n_rows, np.nan), "margin")
    task = make_task(outputs, n_classes, x, "accuracy" if n_classes else "mse")
    for answer in (0.0, 1.0 * (n_classes != 1), np.nan):
        for n_labels in (0, n_rows // 2, n_rows):
            fit(task, np.full(n_rows, answer), n_labels)


def test_many_classes_keep_a_few_candidates_and_still_learn():
    outputs, x, truth = clustered(6000, 60)
    beliefs = fit(make_task(outputs, 60, x), truth, 2300).beliefs
    assert len(beliefs.probability) == 8
    assert chance_of(beliefs, truth)[2300:].mean() > 0.85


@pytest.mark.parametrize("metric", ["mse", "mae"])
@pytest.mark.parametrize(("level", "unit"), [(0, 1e-6), (1e9, 1)])
def test_a_regression_learns_where_errors_are_large(metric, level, unit):
    rng = np.random.default_rng(6)
    x = rng.normal(size=(4000, 3))
    prediction = level + unit * 10 * x[:, 0]
    truth = prediction + unit * np.where(x[:, 1] > 0.8, 5, 1) * rng.normal(size=4000)
    assert saved(make_task(Outputs("model", prediction), 0, x, metric), truth, 300) > 1.5


def test_a_regression_with_nothing_to_learn_costs_little():
    rng = np.random.default_rng(7)
    prediction = rng.lognormal(size=4000)
    task = make_task(Outputs("model", prediction), 0, rng.normal(size=(4000, 5)), "mse")
    assert saved(task, prediction + rng.standard_t(5, 4000), 300) > 0.85


def test_a_regression_uses_a_hint():
    rng = np.random.default_rng(8)
    prediction, error, noise = rng.normal(size=(3, 4000))
    task = make_task(Outputs("model", prediction), 0, metric="mse")
    assert saved(replace(task, hint=prediction + error + 0.2 * noise), prediction + error) > 4


@pytest.mark.parametrize("kind", ["distance", "graph"])
def test_held_out_guesses_are_those_of_a_learner_without_the_row(kind):
    rng = np.random.default_rng(9)
    points, targets = rng.normal(size=(300, 3)).astype(np.float32), rng.normal(size=(2, 61))
    learn, space = (
        (learners.by_distance, points)
        if kind == "distance"
        else (learners.by_graph, AnchorGraph(points))
    )
    held_out = learn(space, np.arange(61), targets).held_out[:, 60]
    without = learn(space, np.arange(60), targets[:, :60]).guess(np.array([60]))[:, 0]
    np.testing.assert_allclose(held_out, without, atol=0.01)


def test_the_stack_matches_scikit_learns_logistic_regression_and_keeps_its_bounds():
    from sklearn.linear_model import LogisticRegression

    rng = np.random.default_rng(10)
    x = rng.normal(size=(3, 500))
    labels = (rng.logistic(size=500) < x[0] - 2 * x[1]).astype(int)
    clues, offset = np.stack([0 * x, x], axis=1), np.zeros((2, 500))
    expected = LogisticRegression(C=4, fit_intercept=False).fit(x.T, labels).coef_[0]
    np.testing.assert_allclose(
        weigh(clues, offset, labels, [Prior(0, 2)] * 3).weights, expected, atol=0.03
    )
    bounded = weigh(clues, offset, labels, [Prior(1, 2, never_negative=True)] * 3).weights
    assert bounded[1] == 0 < bounded[0]


def test_it_learns_a_weak_slice_whose_features_do_not_tell_the_class():
    rng = np.random.default_rng(0)
    truth, is_weak = rng.integers(2, size=3000), rng.random(3000) < 0.2
    prediction = truth ^ (rng.random(3000) < np.where(is_weak, 0.45, 0.03))
    x = np.column_stack([2.0 * is_weak, rng.normal(size=3000)]).astype(np.float32)
    weights = fit(make_task(Outputs("model", prediction), 2, x), truth, 300).weights
    assert weights[is_weak].mean() > 1.5 * weights[~is_weak].mean()


def test_guesses_at_very_many_classes_stay_close_to_the_exact_ones():
    rng = np.random.default_rng(0)
    truth, rows = rng.integers(600, size=1500), np.arange(600)
    points = (rng.normal(size=(600, 32))[truth] + rng.normal(size=(1500, 32))).astype("f4") / 8
    targets = (truth[rows] == np.arange(600)[:, None]) - 1 / 600
    some = learners.by_distance(points, rows, targets[:50]).guess(slice(600, None))
    every = learners.by_distance(points, rows, targets).guess(slice(600, None))
    assert 1e-3 < np.linalg.norm(every[:50] - some) / np.linalg.norm(some) < 0.15


def test_a_sample_of_many_classes_goes_by_their_chances():
    chances = np.random.default_rng(0).dirichlet(np.ones(37)).astype("f4")
    beliefs = class_beliefs(np.tile(chances[:, None], 3000), np.arange(3000) % 37)
    assert (beliefs.labels[1:] != beliefs.labels[0]).all()
    shares = np.bincount(beliefs.labels.ravel(), beliefs.probability.ravel()) / 3000
    assert shares == pytest.approx(chances, abs=5e-4)
