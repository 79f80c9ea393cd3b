"""Naming the best where labels are numbers, so that no list of labels spans what a row can do."""

import numpy as np
import pytest

import fewlabels as fl
from fewlabels.methods.auto.peers import amounts_by_peers
from fewlabels.records import Beliefs
from fewlabels.snapshot.targets import study_task
from fewlabels.study.study import snapshot_of
from tests.contests import JUDGED, label, study_of, systems


def outliers():
    """m0 is a little nearer on all rows but 10, whose labels are far out on m1's side."""
    rng = np.random.default_rng(0)
    centre = rng.normal(0, 1, 2000)
    truth = centre + rng.normal(0, 0.2, 2000)
    truth[:10] += 90
    return {"m0": centre, "m1": centre + 0.5}, truth


@pytest.mark.parametrize("ceiling", [None, 100**2])
def test_huge_errors_that_were_not_drawn_keep_the_choice_open(ceiling):
    pool, truth = outliers()
    study = label(study_of(pool, metric="mse", rng=1), truth, 60)
    assert min(study.labels()["id"].to_pylist()) >= 10
    assert not (best := study.best(ceiling=ceiling, within=0.01))
    assert ("no upper limit" in str(best)) == (ceiling is None)
    best = label(study, truth, 2000).best(ceiling=ceiling)
    assert (best.name, best.is_decided) == ("m1", True)


def test_a_loss_with_no_limit_is_decided_by_a_ceiling_or_by_absolute_errors():
    pool, truth = outliers()
    study = label(study_of(pool, metric="mse", best_within=0.01), truth.clip(max=3), 60, 140)
    assert not study.best()
    assert study.best(ceiling=25)
    assert study.best("mae")
    with pytest.raises(fl.FewlabelsError, match="no upper limit"):
        study.forecast()


def test_a_rival_may_be_right_on_a_scale_where_the_first_model_is_not():
    truth = np.where(np.arange(1000) < 450, 3, 4)
    pool = {"m0": np.full(1000, 2), "m1": np.full(1000, 3), "m2": np.full(1000, 4)}
    options = {"scale": (1, 5), "metric": "accuracy", "method": "random"}
    found = [label(study_of(pool, rng=n, **options), truth, 25).best() for n in range(8)]
    assert "m1" in {best.name for best in found}
    assert not any(best for best in found if best.name == "m1")


def test_a_users_function_may_tell_any_two_predictions_apart():
    rng = np.random.default_rng(0)
    centre = rng.normal(0, 20, 2000)
    pool, truth = {"m0": centre, "m1": centre + 0.5}, centre + rng.normal(0.3, 4, 2000)

    def is_near(label, prediction):
        return abs(label - prediction) < 5

    assert not label(study_of(pool, metric="mae"), truth, 40).best(is_near)


@pytest.mark.filterwarnings("error")
def test_beliefs_about_systems_stay_finite_when_all_ratings_so_far_are_the_top_one():
    task = study_task(snapshot_of(study_of(systems([3, 3])[0], **JUDGED)))
    points, rows = np.arange(1.0, 6)[:, None], np.arange(30)
    for first in np.linspace(0.9, 0.999, 40):
        chances = np.tile([[(1 - first) / 4]] * 4 + [[first]], 300)
        chances[:, ::2] = np.nextafter(chances[:, ::2], 1)
        found = amounts_by_peers(task, rows, np.full(30, 5.0), Beliefs(points, chances))
        assert np.isfinite(found.probability).all()


def test_labelers_who_agree_do_not_hold_up_the_choice():
    pool, truth = systems([2, 4], n_items=100)
    study = study_of(pool, best_within=0.1, overlap=1, **JUDGED)
    for name in ("Ann", "Bo"):
        ids = study.ask(60, labeler=name)["id"].to_numpy()
        study.tell(ids, truth[ids], labeler=name)
    assert study.best()
