"""Leaderboards of models, systems and battles."""

from functools import partial

import numpy as np
import pyarrow as pa
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import fewlabels as fl
from fewlabels.inference.interval import Interval
from fewlabels.inference.leads import Standings
from fewlabels.metrics.difference import Difference
from fewlabels.snapshot.candidates import candidates_of
from fewlabels.snapshot.quantity import Quantity
from fewlabels.study.study import snapshot_of
from tests import list_pools
from tests.contests import JUDGED, PAIRED, battles, label, models, study_of, systems
from tests.pools import transcript_pool


def by_name(study, *arguments, **options):
    return {row["name"]: row for row in study.leaderboard(*arguments, **options).to_pylist()}


def test_a_leaderboard_has_each_models_own_estimate_best_first():
    pool, truth = models([0.7, 0.95, 0.4])
    study = label(study_of(pool), truth, 50, 150)
    first, second, third = study.leaderboard().to_pylist()
    assert [row["name"] for row in (first, second, third)] == ["m1", "m0", "m2"]
    assert [(row["best_rank"], row["worst_rank"]) for row in (first, third)] == [(1, 1), (3, 3)]
    own = study.estimate(model="m0")
    assert (second["value"], second["low"], second["high"]) == (own.value, own.low, own.high)
    assert (first["low"], first["n_labels"]) == (study.estimate(model="m1").low, 200)


def test_the_interval_of_a_leader_with_close_rivals_reaches_further_down():
    pool, truth = models([0.8, 0.8, 0.8])
    study = label(study_of(pool), truth, 100)
    first = study.leaderboard().to_pylist()[0]
    plain = study.estimate(model=first["name"])
    assert (first["value"], first["high"]) == (plain.value, plain.high)
    assert plain.low - 0.05 < first["low"] < plain.low


def test_the_best_system_passes_most_often():
    pool, truth = systems([3.0, 4.0, 2.0])
    pool["judge"], truth = (np.where(x > 3, "pass", "fail") for x in (pool["judge"], truth))
    study = label(study_of(pool, **JUDGED | {"scale": None}), truth, 90)
    assert list(by_name(study)) == ["s1", "s0", "s2"]


def test_a_system_that_arrives_later_reopens_the_choice():
    pool, truth = systems([2.5, 3.3, 4.2])
    rows = pa.table(pool | {"id": range(450)})
    study = fl.create_study(None, rows[:300], best_within=0.1, rng=0, **JUDGED)
    assert label(study, truth, 100).best()
    study.add_rows(rows[300:])
    assert (study.best().is_decided, study.best().contenders) == (False, ("s2",))
    assert [by_name(study)["s2"][end] for end in ("best_rank", "worst_rank")] == [1, 3]
    best = label(study, truth, 40, 40).best()
    assert (best.name, best.is_decided) == ("s2", True)


@pytest.mark.parametrize("metric", ["accuracy", "macro_f1"])
@pytest.mark.parametrize("frame_size", [None, 400])
def test_a_lead_is_the_difference_that_compare_gives(metric, frame_size):
    pool, truth = models([0.8, 0.7, 0.6])
    snapshot = snapshot_of(label(study_of(pool, frame_size=frame_size), truth, 150))
    candidates = candidates_of(snapshot, Quantity(metric))
    leads = Standings(snapshot.evidence, candidates).leads(np.array([0]), np.array([2]))
    pair = Difference(candidates.measures[0], candidates.measures[2])
    one = Interval.of(snapshot.evidence, pair, pair.limits)
    assert leads.value[0] == pytest.approx(one.value, abs=3e-3 if metric == "macro_f1" else 1e-5)
    assert leads.variance[0] == pytest.approx(one.uncertainty.variance, rel=0.35)


@pytest.mark.parametrize("method", ["auto", "random"])
def test_pairs_that_are_screened_on_a_sample_of_rows_still_meet_a_wild_one(method, monkeypatch):
    rng = np.random.default_rng(0)
    truth = rng.normal(size=4000)
    pool = {f"m{number}": truth + rng.normal(0, 1.5**number / 20, 4000) for number in range(12)}
    study = label(study_of(pool, method=method, metric="mse"), truth, 200)
    wild = pool["m0"] + 60 * (np.arange(4000) == snapshot_of(study).evidence.answered.argmin())
    study.add_model(pa.table({"id": np.arange(4000), "wild": wild}), prediction="wild")
    snapshot = snapshot_of(study)
    standings = Standings(snapshot.evidence, candidates_of(snapshot, Quantity()))
    pairs = np.argsort(-standings.values)[np.array(np.triu_indices(13, 1))]
    exact, _ = standings.lows(*pairs, pairs[0, :0], 0.001, 0.0)
    monkeypatch.setattr("fewlabels.inference.leads.SCREENING_ROWS", (900,))
    screened, _ = standings.lows(*pairs, pairs[0, :0], 0.001, 0.0)
    assert (np.abs(screened / exact - 1) > 1e-3).any()
    assert 0 < (exact > 0).mean() < 1
    assert ((screened > 0) == (exact > 0)).all()
    assert screened == pytest.approx(exact, rel=0.5)


def test_with_no_labels_any_rank_is_possible():
    study = study_of(models([0.7, 0.9, 0.4])[0], best_within=0.01)
    assert {(r["best_rank"], r["worst_rank"]) for r in by_name(study).values()} == {(1, 3)}
    best = study.best()
    assert (best.name, best.is_decided, len(best.contenders)) == (None, False, 3)


def test_systems_that_tie_exactly_share_their_rank_once_all_is_labeled():
    pool, truth = systems([3.0, 3.0, 2.0], n_items=40)
    truth[40:80] = truth[:40][::-1]
    pool["answer"][80], truth[80] = pool["answer"][0], truth[0]
    study = label(study_of(pool, best_within=0, **JUDGED), truth, 30, 40, 100)
    assert study.leaderboard()["worst_rank"].to_pylist() == [1, 1, 3]
    assert study.best()


def test_copies_share_their_rank():
    pool, truth = models([0.95, 0.5])
    found = by_name(label(study_of(pool | {"m2": pool["m0"]}), truth, 150))
    ranks = {name: (row["best_rank"], row["worst_rank"]) for name, row in found.items()}
    assert ranks == {"m0": (1, 1), "m2": (1, 1), "m1": (3, 3)}


def test_each_models_score_is_found_beside_it_and_hidden():
    rng = np.random.default_rng(0)
    truth, pool = rng.integers(2, size=150), {"text": [f"A text of row {i}" for i in range(150)]}
    for name, noise in (("ckpt_1", 2.0), ("ckpt_2", 0.5), ("ckpt_3", 1.0)):
        score = 1 / (1 + np.exp(1 - 2 * truth - rng.normal(0, noise, 150)))
        pool |= {name: (score > 0.5).astype(int), f"{name}_score": score}
    study = study_of(pool, prediction="ckpt_*")
    assert study.show().column_names == ["id", "text"]
    found = by_name(label(study, truth, 150), "roc_auc")
    assert list(found) == ["ckpt_2", "ckpt_3", "ckpt_1"]
    for name, row in found.items():
        assert row["value"] == pytest.approx(roc_auc_score(truth, pool[f"{name}_score"]), abs=1e-3)


def test_a_loss_ranks_the_lowest_first():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=600)
    pool = {f"m{i}": truth + rng.normal(0, noise, 600) for i, noise in enumerate([1, 0.2, 2])}
    study = label(study_of(pool, metric="mae", best_within=0.05), truth, 40, 80)
    assert list(by_name(study)) == ["m1", "m0", "m2"]
    assert study.best().is_decided
    assert any("larger" in note or "assum" in note for note in study.best().notes)


@pytest.mark.parametrize(
    ("make", "options", "first"),
    [
        (list_pools.tag_pool, {"prediction": ["other", "prediction"]}, "prediction"),
        (
            list_pools.span_pool,
            {"prediction": ["other", "prediction"], "metric": "micro_recall"},
            "prediction",
        ),
        (
            partial(list_pools.search_pool, 200),
            {"group": "query_id", "rank": ["other", "rank"], "scale": (0, 2)},
            "rank",
        ),
        (transcript_pool, {"prediction": ["prediction", "better"], "metric": "wer"}, "better"),
    ],
)
def test_models_of_any_kind_of_label_are_ranked(make, options, first):
    pool, truth = make()
    study = fl.create_study(None, pool, best_within=0.03, rng=0, **options)
    for size in (40, 110):
        list_pools.label(study, truth, size)
    assert next(iter(by_name(study))) == study.best().name == first
    assert study.best().is_decided


def test_systems_are_their_slices_and_labelers_never_see_which():
    pool, truth = systems([3.0, 4.0, 2.0])
    study = label(study_of(pool, **JUDGED), truth, 30, 90)
    assert study.show().column_names == ["id", "answer"]
    found = by_name(study)
    assert list(found) == ["s1", "s0", "s2"]
    assert list(by_name(study, lower_is_better=True)) == ["s2", "s0", "s1"]
    for one in study.estimate_by("system"):
        assert (found[one.slice]["value"], found[one.slice]["n_labels"]) == (
            one.value,
            one.n_labels,
        )
    for show in (lambda: study.show(["system"]), lambda: study_of(pool, show=["system"], **JUDGED)):
        with pytest.raises(fl.FewlabelsError, match="names the system"):
            show()


def test_an_items_equal_outputs_are_labeled_once():
    pool, truth = systems([3.0, 4.0, 2.0], n_items=40)
    pool["answer"][40:70], truth[40:70] = pool["answer"][:30], truth[:30]
    pool["answer"][100] = pool["answer"][1]  # of another item, so it is asked about
    study = study_of(pool, **JUDGED)
    label(study, truth, 30, 200)
    assert study.status().n_labels == 90
    means = truth.reshape(3, 40).mean(1)
    for name, row in by_name(study).items():
        assert row["low"] == row["high"] == pytest.approx(means[int(name[1])])
    assert study.estimate().value == pytest.approx(truth.mean())


def test_rows_that_show_only_their_question_are_not_taken_for_equal():
    pool, truth = systems([3.0, 4.0], n_items=20)
    pool["question"] = [f"What is the answer to question {item}?" for item in pool["item"]]
    study = label(study_of(pool, show=["question"], **JUDGED), truth, 100)
    assert study.status().n_labels == 40


def test_battles_give_each_systems_win_rate_and_strength():
    pool, truth = battles([0.0, 1.5, -1.0, 0.3], n_rows=300)
    study = label(study_of(pool, **PAIRED), truth, 90)
    assert not {"model_a", "model_b"} & set(study.show().column_names)
    partial = {metric: by_name(study, metric) for metric in ("win_rate", "bradley_terry")}
    label(study, truth, 300)
    names, won = np.array(["s0", "s1", "s2", "s3"]), (truth == "a") + (truth == "tie") / 2
    sides = (names == np.c_[pool["model_a"]]) * 1.0 - (names == np.c_[pool["model_b"]])
    fit = LogisticRegression(C=1e9, fit_intercept=False, tol=1e-9)
    fit.fit(np.vstack([sides, sides]), [1] * 300 + [0] * 300, np.append(won, 1 - won))
    rates = (won @ (sides > 0) + (1 - won) @ (sides < 0)) / np.abs(sides).sum(0)
    for metric, true, widest in (("win_rate", rates, 0.35), ("bradley_terry", fit.coef_[0], 1.8)):
        for name, value in zip(names, true, strict=True):
            assert by_name(study, metric)[name]["value"] == pytest.approx(value, abs=1e-3)
            row = partial[metric][name]
            assert row["low"] < value < row["high"] < row["low"] + widest
    with pytest.raises(fl.FewlabelsError, match="leaderboard"):
        study.estimate()


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ("aacc", "bbdd", r"2 sets of systems that never meet, such as \(a, b\) and \(c, d\)"),
        ("aabc", "bbac", '"c" has no battles with another system'),
        ("aab ", "bbaa", '"model_a" names no system'),
    ],
)
def test_battles_that_cannot_be_ranked_are_refused(first, second, message):
    pool = battles([0, 1], n_rows=4)[0] | {"model_a": list(first), "model_b": list(second)}
    with pytest.raises(fl.FewlabelsError, match=message):
        study_of(pool, **PAIRED)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"best_within": 5}, "from 0 to below 4"),
        ({"best_within": -0.1}, "from 0 to below 4"),
        ({"best_within": 0.1, "aim_by": "item"}, "Give one of them"),
        ({"system": ("system", "item")}, "names one column or"),
        ({"system": None}, "needs system="),
        ({"system": "sistem"}, 'no column "sistem"'),
        ({"weight": "weight"}, '"s1" has no rows that count'),
    ],
)
def test_a_set_up_that_cannot_be_ranked_is_refused(options, message):
    pool = systems([3, 4], n_items=10)[0] | {"weight": [1] * 10 + [0] * 10}
    with pytest.raises(fl.FewlabelsError, match=message):
        study_of(pool, **JUDGED | options)


def test_one_system_can_be_studied_but_not_ranked():
    pool, truth = systems([3.0], n_items=60)
    study = label(study_of(pool, best_within=0.1, **JUDGED), truth, 30)
    assert study.estimate().n_labels == 30
    with pytest.raises(fl.FewlabelsError, match='only "s0" to rank'):
        study.best()


def test_the_next_study_is_about_the_same_choice():
    pool, truth = systems([3.0, 4.0], n_items=40)
    first = label(study_of(pool, best_within=0.2, lower_is_better=True, **JUDGED), truth, 20)
    best = fl.create_study(None, pool, like=first).best()
    assert (best.within, best.lower_is_better, best.contenders) == (0.2, True, ("s0", "s1"))
