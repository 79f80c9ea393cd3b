"""Naming the best. benchmarks/best.py plays the hard pools often enough to show the 5%."""

import numpy as np
import pytest

import fewlabels as fl
from fewlabels.inference.leads import Standings
from fewlabels.snapshot.candidates import candidates_of
from fewlabels.snapshot.quantity import Quantity
from fewlabels.study.study import snapshot_of
from tests import contests
from tests.contests import JUDGED, PAIRED, label, labeler, models, study_of, systems


def decided(study, truth, batch=60):
    """Asked after every batch."""
    while not (best := study.best()):
        label(study, truth, batch)
    return best


@pytest.mark.parametrize(
    ("make", "right", "most_labels"),
    [
        (contests.just_behind, {"m9"}, 400),
        (contests.exact_ties, {"m0", "m1", "m2", "m3", "m4"}, 450),
        (contests.copies, {"m1"}, 320),
        (contests.shared_error, {"m9"}, 250),
        (contests.many_useless, {"m11"}, 400),
        (contests.few_differences, {"m3"}, 60),
        (contests.flattering_judge, {"s1"}, 320),
        (contests.close_battles, {"s0"}, 800),
    ],
)
def test_pools_that_invite_a_wrong_decision_get_the_right_one(make, right, most_labels):
    pool, truth, options = make()
    found = [decided(study_of(pool, rng=rng, **options), truth) for rng in range(3)]
    assert {best.name for best in found} <= right
    assert np.median([best.n_labels for best in found]) <= most_labels


def test_a_leads_bound_fails_as_seldom_as_it_says_and_estimates_stay_unbiased():
    """At 20%, so that a few dozen studies can show a bound that is too tight or too loose."""
    pool, truth = systems([3.2, 3.4, 3.0, 2.5], n_items=100, flattered=0)
    true, errors, scores = truth.reshape(4, -1).mean(1), [], []
    for rng in range(40):
        study = label(study_of(pool, rng=rng, best_within=0.1, **JUDGED), truth, 30, 30, 40)
        snapshot = snapshot_of(study)
        standings = Standings(snapshot.evidence, candidates_of(snapshot, Quantity()))
        leads = standings.leads(np.array([0, 2, 3]), np.array([1, 1, 1]))
        errors.append(standings.values - true)
        scores.append((leads.value - true[[0, 2, 3]] + true[1]) / np.sqrt(leads.variance))
    assert (np.abs(np.mean(errors, 0)) < 3 * np.std(errors, 0) / np.sqrt(40)).all()
    assert np.mean(np.array(scores) > 0.84) < 0.3
    assert 0.7 < np.std(scores) < 1.15


def test_rows_that_could_turn_the_choice_keep_it_open_until_they_are_labeled():
    pool, truth, _ = contests.few_differences()
    study = label(study_of(pool, method="random"), truth, 60)
    assert np.array_equal(*(study.labels()[name] for name in ("m0", "m3")))  # none of them
    assert not study.best(within=0.005)
    assert study.best(within=0.0061)  # 12 rows of 2,000 cannot make more of a difference


def test_draws_go_to_the_leader_and_its_rivals():
    pool, truth = systems([3.9, 3.8, 2.0, 2.0, 1.8, 1.5], n_items=300)
    study = label(study_of(pool, best_within=0.02, **JUDGED), truth, 40, 40, 40, 60, 120)
    counts = dict(
        zip(*study.leaderboard().select(["name", "n_labels"]).to_pydict().values(), strict=True)
    )
    assert counts["s0"] + counts["s1"] > 180
    assert min(counts.values()) > 0


def test_the_picks_own_figure_allows_for_its_luck():
    pool, truth = models([0.7] * 8, n_rows=2000)
    studies = [label(study_of(pool, rng=rng, method="random"), truth, 60) for rng in range(25)]
    found = [study.best() for study in studies]
    plain = np.mean([s.estimate(model=b.name).value for s, b in zip(studies, found, strict=True)])
    assert plain > 0.76
    assert np.mean([best.value for best in found]) == pytest.approx(0.7, abs=0.025)
    assert sum(best.low < 0.7 < best.high < best.low + 0.35 for best in found) >= 23


def test_a_run_stops_once_the_best_is_decided_and_gives_its_estimate():
    pool, truth = models([0.6, 0.9, 0.5])
    study = study_of(pool, best_within=0.02)
    leader = study.run(labeler(truth), budget=500, progress=False)
    best = study.best()
    assert (best.is_decided, best.name, leader.model, best.contenders) == (True, "m1", "m1", ())
    assert best.n_labels < 100
    assert study.forecast().n_more == 0
    study.run(labeler(truth), budget=30, until_best=False, progress=False)
    assert study.best().n_labels == best.n_labels + 30


def test_a_run_on_battles_gives_the_leaders_win_rate():
    pool, truth = contests.battles([0, 2, -1])
    result = study_of(pool, **PAIRED).run(labeler(truth), budget=40, batch_size=40, progress=False)
    assert (result.metric, result.slice) == ("win_rate", "s1")


def test_a_forecast_is_near_the_labels_that_a_decision_takes():
    pool, truth, options = contests.copies()
    ratios = []
    for rng in range(3):
        study = label(study_of(pool, rng=rng, **options), truth, 30, 30)
        ratios.append((60 + study.forecast().n_more) / decided(study, truth, 30).n_labels)
    assert 0.6 < np.median(ratios) < 1.6
    with pytest.raises(fl.FewlabelsError, match="Give margin="):
        study_of(pool).forecast()


def test_cant_tell_counts_against_the_leader_unless_it_is_left_out():
    pool, truth = systems([3.0, 3.8], n_items=60)
    answers = np.where(np.arange(120) % 4, truth.astype(str), "?")
    study = label(study_of(pool, best_within=0.1, **JUDGED), answers, 120)
    assert not study.best()
    assert "count at their worst" in str(study.best())
    assert study.best(leave_out_cant_tell=True).name == "s1"
    assert study.best(leave_out_cant_tell=True)


def test_a_batch_that_is_not_finished_does_not_decide():
    pool, truth = models([0.95, 0.3])
    study = study_of(pool, best_within=0.01)
    ids = study.ask(100)["id"].to_numpy()
    study.tell(ids[:70], truth[ids[:70]])
    assert not study.best()
    assert "Label 30 more rows" in str(study.best())
    study.tell(ids[70:], truth[ids[70:]])
    assert study.best()


def test_labelers_who_disagree_keep_the_choice_open():
    pool, truth = models([0.9, 0.6], n_rows=300)
    study = study_of(pool, best_within=0.01, overlap=1)
    for name, labels in (("Ann", truth), ("Bo", pool["m1"])):
        ids = study.ask(100, labeler=name)["id"].to_numpy()
        study.tell(ids, labels[ids], labeler=name)
        assert study.best().is_decided == (name == "Ann")
    assert "Labelers disagree" in str(study.best())


@pytest.mark.parametrize("n_classes", [2, 40])
def test_every_models_vote_informs_the_beliefs(n_classes):
    pool, truth = models([1 / n_classes] * 7 + [0.97], n_classes=n_classes)
    study = label(study_of(pool), truth, 60, 60, 10)
    beliefs = snapshot_of(study).evidence.beliefs
    assert (beliefs.probability * (beliefs.labels == truth)).sum(0).mean() > 0.8
