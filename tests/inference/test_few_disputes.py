"""Two models that differ on few rows, of which the sample has a handful or none."""

import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import accuracy_score, f1_score, precision_score, recall_score, roc_auc_score

import fewlabels as fl
from tests.intervals import assert_cover
from tests.pools import answer, binary_pool

POOL, TRUTH = binary_pool(800)
FIRST = POOL["prediction"].to_numpy()
SECOND = np.where(np.abs(POOL["score"].to_numpy() - 0.5) < 0.07, 1 - FIRST, FIRST)
POOL = POOL.append_column("second", pa.array(SECOND))
SCORES = {"accuracy": accuracy_score, "f1": f1_score, "recall": recall_score}


@pytest.mark.parametrize(
    ("method", "n_labels", "widths"),
    [("random", 25, (0.32, 0.56, 0.88)), ("auto", 40, (0.19, 0.27, 0.26))],
)
def test_differences_hold_and_the_worse_model_is_not_surely_first(method, n_labels, widths):
    options = {"prediction": ["prediction", "second"], "features": [], "method": method}
    studies = [fl.create_study(None, POOL, rng=rng, **options) for rng in range(30)]
    for study in studies:
        answer(study, TRUTH, n_labels)
    for (name, score), widest in zip(SCORES.items(), widths, strict=True):
        true = score(TRUTH, SECOND) - score(TRUTH, FIRST)
        assert_cover(true, *(one.compare(name) for one in studies), misses=4, widest=widest)
    assert accuracy_score(TRUTH, SECOND) < accuracy_score(TRUTH, FIRST)
    leaders = [one.leaderboard().to_pylist()[0] for one in studies]
    assert sum(one["name"] == "second" and one["worst_rank"] == 1 for one in leaders) <= 1


def test_areas_are_compared_where_one_model_has_fewer_distinct_scores():
    score = POOL["score"].to_numpy()
    study = fl.create_study(None, POOL, features=[], method="random", rng=0)
    coarse = pa.table({"id": POOL["id"], "prediction": FIRST, "score": score.round(1)})
    study.add_model(coarse, name="coarse")
    true = roc_auc_score(TRUTH, score.round(1)) - roc_auc_score(TRUTH, score)
    answer(study, TRUTH, 200)
    assert_cover(true, study.compare("roc_auc"), widest=0.1)
    answer(study, TRUTH, 600)
    assert study.compare("roc_auc").value == pytest.approx(true)


def aimed(first, second, score, **options):
    pool = pa.table({"id": np.arange(len(first)), "a": first, "b": second, "score": score})
    options |= {"prediction": ["a", "b"], "features": [], "aim_at_difference": True}
    return fl.create_study(None, pool, **options)


def test_a_heavy_row_that_both_models_miss_leaves_their_difference_alone():
    truth = np.arange(2000) % 2
    second = np.where(np.arange(2000) < 1000, truth, 1 - truth)
    first = np.where(np.arange(2000) < 50, 1 - truth, second)
    studies = [aimed(first, second, np.where(first, 0.99, 0.01), rng=rng) for rng in range(12)]
    for study in studies:
        answer(study, truth, 30, batch=30)
    assert_cover(0.025, *(one.compare() for one in studies), widest=0.02)


@pytest.mark.parametrize(
    ("metric", "score", "widest"),
    [("precision", precision_score, 0.018), ("recall", recall_score, 0.36)],
)
def test_a_heavy_row_that_both_models_miss_leaves_a_difference_of_ratios_alone(
    metric, score, widest
):
    rng = np.random.default_rng(0)
    margin = rng.normal(0, 2.5, 2000)
    chance = 1 / (1 + np.exp(-margin))
    truth, first = (rng.random(2000) < chance) * 1, (margin > 0) * 1
    second = (margin > -1) * 1  # a lower threshold
    if metric == "precision":  # the first is sure, and wrong, wherever they differ
        second, rows = first.copy(), np.flatnonzero((np.abs(margin) > 4) & (first == truth))[:50]
        first[rows], chance[rows] = 1 - first[rows], 1 - chance[rows]
    studies = [aimed(first, second, chance, rng=rng) for rng in range(16)]
    for study in studies:
        answer(study, truth, 30 if metric == "precision" else 60, batch=60)
    true = score(truth, second) - score(truth, first)
    assert_cover(true, *(one.compare(metric) for one in studies), misses=2, widest=widest)


def test_a_difference_in_accuracy_is_no_more_than_the_disputed_rows_allow():
    options = {"prediction": ["prediction", "second"], "features": [], "method": "random"}
    answer(study := fl.create_study(None, POOL, rng=0, **options), TRUTH, 10)
    found, share = study.compare(), np.mean(FIRST != SECOND)
    assert -share - 1e-9 <= found.low < found.high <= share + 1e-9
    assert_cover(np.mean(SECOND == TRUTH) - np.mean(FIRST == TRUTH), found, widest=2.01 * share)


def test_models_with_the_same_predictions_may_differ_in_their_second_choices():
    truth = np.arange(300) % 3

    def table(*chances):
        columns = {f"proba_{k}": np.full(300, chance) for k, chance in enumerate(chances)}
        return pa.table({"id": np.arange(300), "prediction": np.zeros(300, int), **columns})

    study = fl.create_study(None, table(0.5, 0.3, 0.2), features=[], method="random", rng=0)
    study.add_model(table(0.5, 0.2, 0.3), name="other")
    answer(study, truth % 2, 30)
    assert_cover(-1 / 3, study.compare("top_k_accuracy", k=2), widest=0.6)


def test_with_rare_positives_the_worse_model_cannot_be_far_ahead():
    rng = np.random.default_rng(3)
    truth = (rng.random(20_000) < 0.004).astype(int)
    margin = rng.normal(7 * truth - 6, 1.5)
    first, second = (margin > 0) * 1, (rng.normal(margin, 1.2) > 0) * 1
    study = aimed(first, second, 1 / (1 + np.exp(-margin)), metric="f1", rng=0)
    answer(study, truth, 200, batch=100)
    assert_cover(f1_score(truth, second) - f1_score(truth, first), study.compare(), widest=0.4)


@pytest.mark.parametrize("n_labels", [30, 120])
def test_rows_that_cannot_be_labeled_leave_the_disputed_ones_a_larger_share(n_labels):
    first = np.arange(1000) % 2
    second = np.where(np.arange(1000) < 40, 1 - first, first)
    truth = np.where(np.arange(1000) % 10 < 3, "?", first.astype(str))
    studies = [aimed(first, second, np.where(first, 0.9, 0.1), rng=rng) for rng in range(6)]
    for study in studies:
        answer(study, truth, n_labels, batch=30)
        assert (
            study.check(at_least=-0.039, baseline="a", leave_out_cant_tell=True).verdict != "pass"
        )
    widest = 0.08 if n_labels == 30 else 0.018
    assert_cover(-28 / 700, *(one.compare() for one in studies), misses=1, widest=widest)


def test_two_rankers_may_differ_on_queries_that_the_sample_missed():
    query, place = np.divmod(np.arange(900), 3)
    pool = pa.table({"id": np.arange(900), "query": query, "old": place})
    pool = pool.append_column("new", [np.where(query < 12, 2 - place, place)])
    options = {"group": "query", "rank": ["new", "old"], "scale": (0, 1), "metric": "mrr"}
    true, found = 0.04 * (1 / 3 - 1), []
    for rng in range(6):
        study = fl.create_study(None, pool, features=[], method="random", rng=rng, **options)
        ids = study.ask(25)["id"].to_pylist()
        study.tell(ids, (place[ids] == 0) * 1)
        found.append(study.compare(model="new", baseline="old"))
        assert study.check(model="new", baseline="old", at_least=-0.02).verdict == "undecided"
        assert 'Choose "new"' not in str(study.best(within=0.02))
    assert any(one.value == 0 for one in found)
    assert_cover(true, *found, widest=0.17)
