"""Pools on which a narrow interval could lie far from the truth."""

import numpy as np
import pyarrow as pa
import pytest
from scipy.special import expit
from sklearn.metrics import (
    average_precision_score,
    balanced_accuracy_score,
    f1_score,
    recall_score,
    roc_auc_score,
)

import fewlabels as fl
from tests.intervals import assert_cover, width
from tests.list_pools import label


def labeled(pool, truth, n, **options):
    study = fl.create_study(None, pa.table({"id": range(len(truth)), **pool}), **options)
    label(study, truth, n)
    return study


def test_recall_allows_for_long_texts_that_the_model_skipped():
    rng = np.random.default_rng(0)
    sizes = rng.choice([0, 1, 20], 600, p=[0.7, 0.25, 0.05]).tolist()
    truth = [[[2 * i, 2 * i + 1, "A"] for i in range(size)] for size in sizes]
    skipped = np.flatnonzero(np.equal(sizes, 20))[:8]
    found = [
        [{"start": a, "end": b, "label": c} for a, b, c in spans if row not in skipped]
        for row, spans in enumerate(truth)
    ]
    recall = sum(map(len, found)) / sum(sizes)
    pool = {"text": ["a " * 20] * len(sizes), "prediction": found}
    options = {"metric": "micro_recall", "features": []}
    results = [labeled(pool, truth, 60, rng=seed, **options).estimate() for seed in range(4)]
    assert_cover(recall, *results, widest=0.7)


@pytest.mark.parametrize("label_type", ["tags", "spans"])
def test_f1_and_its_gate_allow_for_crowded_rows_that_look_like_the_others(label_type):
    def item(place):
        return f"t{place}" if label_type == "tags" else [2 * place, 2 * place + 1, "A"]

    rng = np.random.default_rng(0)
    sizes = rng.poisson(2, 600)
    true_sizes = np.where(np.arange(600) < 24, 12, sizes)
    places = [rng.permutation(20).tolist() for _ in sizes]
    found, truth = (
        [list(map(item, own[:size])) for own, size in zip(places, counts, strict=True)]
        for counts in (sizes, true_sizes)
    )
    if label_type == "spans":
        found = [[{"start": a, "end": b, "label": c} for a, b, c in spans] for spans in found]
    f1 = 2 * sizes.sum() / (sizes.sum() + true_sizes.sum())
    pool, options = {"text": ["a " * 20] * 600, "prediction": found}, {"features": []}
    studies = [labeled(pool, truth, 40, rng=seed, **options) for seed in range(12)]
    assert_cover(f1, *(study.estimate("micro_f1") for study in studies), widest=0.22)
    assert not any(study.check("micro_f1", at_least=f1).verdict == "pass" for study in studies)


def test_recall_allows_for_crowded_rows_where_the_model_gives_one_tag():
    truth = [[f"t{(row + k) % 20}" for k in range(7 if row < 18 else 1)] for row in range(600)]
    pool = {"prediction": [tags[:1] for tags in truth]}
    studies = [labeled(pool, truth, 40, features=[], rng=seed) for seed in range(8)]
    assert_cover(600 / 708, *(one.estimate("micro_recall") for one in studies), widest=0.36)


def test_recall_of_one_class_allows_for_a_text_that_lists_it():
    def spans(n_a, n_b):
        kinds = "A" * n_a + "B" * n_b
        return [{"start": 2 * i, "end": 2 * i + 1, "label": kind} for i, kind in enumerate(kinds)]

    truth = [spans(row % 6, 6 if row < 18 else 1) for row in range(600)]
    pool = {"text": ["a " * 20] * 600, "prediction": [spans(row % 6, 1) for row in range(600)]}
    studies = [labeled(pool, truth, 40, features=[], rng=seed) for seed in range(8)]
    assert_cover(
        600 / 690, *(one.estimate("recall", pos_label="B") for one in studies), widest=0.38
    )


def test_average_precision_reaches_down_though_its_formula_turns_back():
    score = expit(np.linspace(0.1, -6, 5000))
    truth = np.isin(np.arange(5000), [3, 1500, 2500, 3500, 4500]).astype(int)
    pool = {"prediction": (np.arange(5000) < 5).astype(int), "score": score}
    study = labeled(pool, truth.tolist(), 90, metric="f1", features=[], rng=0)
    estimate = study.estimate("average_precision")
    assert estimate.low < average_precision_score(truth, score) < estimate.value / 2
    assert width(estimate) < 0.38


def test_average_precision_holds_with_few_positives_and_draws_aimed_elsewhere():
    rng = np.random.default_rng(0)
    score = expit(2 * rng.normal(size=1500) - 4.5)
    truth = (rng.random(1500) < score).astype(int)
    pool = {"prediction": (score > 0.5).astype(int), "score": score}
    studies = (labeled(pool, truth.tolist(), 60, features=[], rng=seed) for seed in range(30))
    results = [study.estimate("average_precision") for study in studies]
    assert_cover(average_precision_score(truth, score), *results, misses=3, widest=0.8)


def few_positives(rows=3000):
    rng = np.random.default_rng(1)
    x = rng.normal(size=rows)
    score = expit(1.2 * x - 3.5)
    pool = {"prediction": (score > 0.2).astype(int), "score": score, "x": x}
    return pool, (rng.random(rows) < score).astype(int)


def test_average_precision_allows_for_its_bias_in_a_uniform_sample():
    pool, truth = few_positives()
    study = labeled(pool, truth.tolist(), 150, method="random", features=[], rng=0)
    is_positive = study.labels().sort_by([("score", "descending")])["label"].to_numpy() == 1
    above, found = np.flatnonzero(is_positive), np.arange(is_positive.sum())
    as_20_rows, as_one = (found + 1) / (above + 1), (20 * found + 1) / (20 * above + 1)
    estimate = study.estimate("average_precision")
    assert estimate.value == pytest.approx(as_20_rows.mean())
    assert f"up to {np.mean(as_20_rows - as_one):.2f} further" in str(estimate)


def test_roc_auc_reaches_up_where_the_count_of_positives_is_in_doubt():
    pool, truth = few_positives()
    study = labeled(pool, truth.tolist(), 150, method="slogistic", metric="f1", rng=14)
    estimate, true = study.estimate("roc_auc"), roc_auc_score(truth, pool["score"])
    assert estimate.value < true - 0.2  # a far miss of the value, which the interval must allow for
    assert estimate.low < true < estimate.high < 0.95


def test_a_slice_with_only_seed_labels_gets_no_interval_for_a_loss_with_no_ceiling():
    errors = np.random.default_rng(0).lognormal(size=3000)
    pool = {"id": range(3000), "prediction": np.zeros(3000), "is_rare": np.arange(3000) < 10}
    seeds = pa.table({"id": range(5), "label": errors[:5]})
    options = {"metric": "mae", "features": [], "keep": ["is_rare"], "labels": seeds, "rng": 0}
    common, rare = labeled(pool, errors.tolist(), 40, **options).estimate_by("is_rare")
    assert common.low < common.value < common.high
    assert rare.n_labels == 5
    assert np.isnan([rare.low, rare.high]).all()


def test_an_average_over_classes_that_the_model_seldom_predicts():
    rng = np.random.default_rng(0)
    share = np.arange(1.0, 31) ** -1.5
    truth = rng.choice(30, 3000, p=share / share.sum())
    prediction = np.where(rng.random(3000) < (truth / 30) ** 0.7, rng.integers(2, size=3000), truth)
    true = balanced_accuracy_score(truth, prediction)
    options = {"metric": "macro_f1", "classes": list(range(30))}
    results = [
        labeled({"prediction": prediction}, truth.tolist(), 90, rng=seed, **options).estimate(
            "balanced_accuracy"
        )
        for seed in range(40)
    ]
    assert_cover(true, *results, misses=3, widest=0.9)
    assert abs(np.mean([one.value for one in results]) - true) < 0.04


def test_recall_finds_long_texts_of_which_the_model_read_only_the_start():
    sizes = np.where(np.arange(1000) % 70 == 0, 60, 1 + np.arange(1000) % 3).tolist()
    truth = [[[2 * i, 2 * i + 1, "A"] for i in range(size)] for size in sizes]
    found = [[{"start": a, "end": b, "label": c} for a, b, c in spans[:4]] for spans in truth]
    recall = sum(map(len, found)) / sum(sizes)
    pool = {"text": ["a " * size for size in sizes], "prediction": found}
    for seed in range(4):
        result = labeled(pool, truth, 50, metric="micro_recall", features=[], rng=seed).estimate()
        assert_cover(recall, result, widest=0.08)


def test_macro_recall_allows_for_rare_tags_that_are_never_missed():
    rng = np.random.default_rng(0)
    share = 0.5 / np.arange(1, 31) ** 1.4
    has = rng.random((1000, 30)) < share
    is_found = (np.arange(30) >= 4) | (rng.random(has.shape) < 0.6)
    predicted = np.where(has, is_found, rng.random(has.shape) < 2 * share)
    truth, found = ([[f"t{j}" for j in np.flatnonzero(row)] for row in x] for x in (has, predicted))
    true = recall_score(has, predicted, average="macro")
    for seed in range(3):
        study = labeled({"prediction": found}, truth, 90, metric="macro_f1", rng=seed)
        assert_cover(true, study.estimate("macro_recall"), widest=0.57)


def test_two_slices_may_differ_by_classes_that_only_one_has():
    row = np.arange(3000)
    part = np.array(["a", "b", "c"])[row % 3]
    prediction = np.where(part == "c", row // 3 % 12, row // 3 % 4)
    truth = prediction.copy()
    truth[:18:3] = np.arange(4, 10)
    true = balanced_accuracy_score(truth[part == "a"], prediction[part == "a"]) - 1
    study = labeled({"prediction": prediction, "part": part}, truth.tolist(), 90, rng=0)
    assert_cover(true, study.compare("balanced_accuracy", by="part", slices=("a", "b")), widest=1.8)


def wrong_in_small_classes():
    rng = np.random.default_rng(0)
    share = np.arange(1.0, 41) ** -1.6
    prediction = rng.choice(40, 3000, p=share / share.sum())
    is_right = rng.random(3000) < np.where(prediction < 6, 0.97, 0.15)
    truth = np.where(is_right, prediction, rng.integers(3, size=3000))
    return prediction, truth


def test_an_average_over_small_classes_that_are_predicted_too_often_and_never_missed():
    prediction, truth = wrong_in_small_classes()
    true = recall_score(truth, prediction, labels=np.unique(truth), average="macro")
    for seed in range(3):
        study = labeled({"prediction": prediction}, truth.tolist(), 150, method="random", rng=seed)
        assert_cover(true, study.estimate("balanced_accuracy"), widest=0.7)


def uniform_studies(prediction, truth, n, metric):
    classes = sorted({*prediction.tolist(), *truth.tolist()})
    options = {"metric": metric, "method": "random", "classes": classes}
    return [
        labeled({"prediction": prediction}, truth.tolist(), n, rng=seed, **options).estimate()
        for seed in range(30)
    ]


def test_small_classes_that_are_predicted_too_often_may_all_be_found():
    rng = np.random.default_rng(0)
    share = np.arange(1.0, 21) ** -2
    truth = rng.choice(20, 3000, p=share / share.sum())
    is_wrong = (truth < 2) & (rng.random(3000) < 0.35)
    prediction = np.where(is_wrong, rng.integers(5, 20, 3000), truth)
    true = recall_score(truth, prediction, average="macro")
    results = uniform_studies(prediction, truth, 300, "macro_recall")
    assert_cover(true, *results, misses=3, widest=0.4)


def test_small_classes_may_be_far_worse_than_a_uniform_sample_shows():
    prediction, truth = wrong_in_small_classes()
    true = f1_score(truth, prediction, average="macro")
    results = uniform_studies(prediction, truth, 150, "macro_f1")
    assert_cover(true, *results, misses=3, widest=0.8)


@pytest.mark.parametrize("is_reviewed", [False, True], ids=["a labeled frame", "a review"])
def test_a_long_tail_is_allowed_for_where_the_frame_is_all_the_sampling_error(is_reviewed):
    errors, results = np.random.default_rng(0).lognormal(size=2000), []
    for seed in range(20):
        size = None if is_reviewed else 100
        pool, options = {"prediction": np.zeros(2000)}, {"metric": "mae", "frame_size": size}
        study = labeled(pool, errors.tolist(), 100, rng=seed, **options)
        if is_reviewed:
            ids = study.ask(100, review=True)["id"].to_pylist()
            study.tell(ids, errors[ids], review=True)
        results.append(study.estimate())
    assert_cover(errors.mean(), *results, misses=2, widest=1.7)
    assert all(one.high - one.value > one.value - one.low for one in results)


@pytest.mark.parametrize(
    ("options", "true", "widest"),
    [
        ({"metric": "precision_at_k", "k": 10, "rank": "place"}, 0.136, 0.2),
        ({"metric": "mean", "features": []}, 0.256, 0.7),
    ],
)
def test_a_few_rich_groups_are_allowed_for_while_the_beliefs_are_far_off(options, true, widest):
    query, place = np.divmod(np.arange(3000), 10)
    truth = np.where(query < 12, 4, place == 0)
    pool, results = pa.table({"id": np.arange(3000), "query": query, "place": place}), []
    for rng in range(8):
        study = fl.create_study(None, pool, group="query", scale=(0, 4), rng=rng, **options)
        ids = study.ask(30)["id"].to_pylist()
        study.tell(ids, truth[ids])
        results.append(study.estimate())
    assert any(one.value < 0.8 * true for one in results)
    assert_cover(true, *results, widest=widest)


def test_a_win_rate_and_its_gate_hold_though_the_judge_favours_the_loser():
    truth = np.where(np.arange(1000) < 50, "a", "b").tolist()
    pool = {"x": ["p"] * 1000, "y": ["q"] * 1000, "verdict": ["a"] * 980 + ["b"] * 20}
    options = {"pair": ("x", "y"), "judge": "verdict", "features": []}
    studies = [labeled(pool, truth, 30, rng=seed, **options) for seed in range(8)]
    assert_cover(0.05, *(one.estimate() for one in studies), widest=0.3)
    assert not any(one.check(at_most=0.05).verdict == "pass" for one in studies)


def test_a_poor_transcriber_may_have_got_a_few_texts_right():
    truth = ["a b c d" if row < 36 else "e f g h" for row in range(600)]
    pool = {"prediction": ["a b c d"] * 600}
    studies = [labeled(pool, truth, 30, metric="wer", features=[], rng=seed) for seed in range(12)]
    assert_cover(0.94, *(one.estimate(ceiling=4) for one in studies), widest=0.45)
