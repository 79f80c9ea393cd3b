"""Totals are unbiased whatever the beliefs are, and however the labeling goes."""

from dataclasses import dataclass

import numpy as np
import pytest

import fewlabels as fl
from fewlabels.methods.base import Method
from fewlabels.records import Beliefs, Fit, Tally
from fewlabels.simulation.experiment import Experiment
from fewlabels.snapshot import targets
from fewlabels.snapshot.quantity import Quantity, measure_of
from fewlabels.study.create import make_plan
from tests.pools import answer, binary_pool, truth_table

POOL, TRUTH = binary_pool(300)
POOL = POOL.select(["id", "prediction", "score"])
REPEATS = 150


@dataclass(frozen=True)
class Perverse(Method):
    """Believes the opposite of the score, draws the dull rows, and chases the labels so far."""

    def fit(self, task, labels, previous, rng):
        score = task.outputs.score
        positive = np.clip(1 - score + (labels.values[-3:].sum() - 1.5) / 4, 0.02, 0.98)
        beliefs = Beliefs(np.array([[0], [1]]), np.stack([1 - positive, positive]))
        return Fit(beliefs, task.frame.d * (0.1 + score**2), order=score)


@pytest.fixture(autouse=True)
def perverse_method(monkeypatch):
    monkeypatch.setattr(targets, "make_method", lambda *_: Perverse())


def whole_rounds(study):
    answer(study, TRUTH, 60, batch=20)


def biased_seed(study):
    errors = np.flatnonzero(POOL["prediction"].to_numpy() != TRUTH)[:30]
    study.add_labels(errors, TRUTH[errors])
    answer(study, TRUTH, 40, batch=20)


def vouched_sample(study):
    sample = np.random.default_rng(study.status().rng + 10**6).choice(300, 40, replace=False)
    study.add_labels(sample, TRUTH[sample], random=True)
    answer(study, TRUTH, 20)


def half_answered(study):
    answer(study, TRUTH, 20)
    ids = study.ask(60)["id"].to_pylist()[:25]
    study.tell(ids, TRUTH[ids])


def rows_still_out(study):
    batches = [study.ask(40)["id"].to_pylist() for _ in range(3)]
    for ids in reversed(batches):
        study.tell(ids, TRUTH[ids])


def second_batch_still_out(study):
    ids = study.ask(60)["id"].to_pylist()
    study.ask(60)
    study.tell(ids, TRUTH[ids])


def nearly_a_census(study):
    answer(study, TRUTH, 270, batch=90)


@pytest.mark.parametrize(
    ("labeling", "frame_size"),
    [
        (whole_rounds, None),
        (biased_seed, None),
        (vouched_sample, None),
        (half_answered, None),
        (rows_still_out, None),
        (second_batch_still_out, None),
        (nearly_a_census, None),
        (whole_rounds, 120),
        (biased_seed, 120),
        (vouched_sample, 120),
    ],
)
def test_totals_are_unbiased(labeling, frame_size):
    experiment = Experiment(POOL, truth_table(TRUTH), make_plan(frame_size=frame_size))
    expected = experiment.measure(Quantity("f1")).totals(
        Tally.of(np.arange(300), TRUTH.astype(float))
    )
    totals = []
    for rng in range(REPEATS):
        study = experiment.new_study("auto", rng)
        labeling(study)
        snapshot = study._file.snapshot()
        totals.append(measure_of(snapshot, Quantity("f1")).sum(snapshot.evidence.tallies))
    errors = np.array(totals) - expected
    assert (np.abs(errors.mean(0)) <= 3.5 * errors.std(0) / np.sqrt(REPEATS) + 1e-6).all()


def test_the_random_method_gives_the_plain_average(monkeypatch):
    monkeypatch.undo()
    study = fl.create_study(None, POOL, method="random", rng=0)
    ids = answer(study, TRUTH, 100, batch=25)
    assert study.estimate().value == pytest.approx(
        np.mean(POOL["prediction"].to_numpy()[ids] == TRUTH[ids])
    )
