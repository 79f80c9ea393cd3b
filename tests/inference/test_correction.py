"""A large round's own answers improve its estimate, and do not bias it."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

import fewlabels as fl
from fewlabels.methods.auto.method import Auto
from fewlabels.methods.random import Random
from fewlabels.records import Beliefs, Labels
from fewlabels.snapshot import targets
from fewlabels.study import fitting
from tests.intervals import assert_cover
from tests.pools import answer, binary_pool


def blind_spot(n=2000):
    """The model is wrong on one side of a feature, and has no score to say so."""
    rng = np.random.default_rng(0)
    prediction, x = rng.integers(2, size=n), rng.normal(size=n)
    return pa.table({"id": np.arange(n), "prediction": prediction, "x": x}), prediction ^ (x > 0.5)


@dataclass(frozen=True)
class Memorising(Random):
    """Knows the labels that it has seen, and takes all other rows for class 1."""

    def believe(self, task, labels, rng):
        positive = np.ones(task.n_rows)
        positive[labels.rows] = labels.values
        return Beliefs(np.array([[0], [1]]), np.stack([1 - positive, positive]))


def test_beliefs_that_overfit_do_not_bias_it(monkeypatch):
    monkeypatch.setattr(targets, "make_method", lambda *_: Memorising())
    pool, truth = binary_pool(400)
    errors = []
    for rng in range(40):
        study = fl.create_study(None, pool, features=[], rng=rng)
        answer(study, truth, 120)
        assert study._file.snapshot().corrections
        errors.append(study.estimate().value - np.mean(pool["prediction"].to_numpy() == truth))
    assert abs(np.mean(errors)) < 3 * np.std(errors) / np.sqrt(40)


def test_it_narrows_the_interval_and_is_stored(tmp_path, monkeypatch):
    pool, truth = blind_spot()
    answer(study := fl.create_study(tmp_path / "a.study", pool, rng=0), truth, 250)
    corrected = study.estimate()
    assert_cover(np.mean(pool["prediction"].to_numpy() == truth), corrected, widest=0.025)

    monkeypatch.setattr(fitting, "FEWEST_ANSWERS", 10**6)
    answer(plain := fl.create_study(None, pool, rng=0), truth, 250)
    assert corrected.std_error < 0.8 * plain.estimate().std_error
    assert fl.load_study(tmp_path / "a.study").estimate() == corrected


def test_it_does_not_matter_how_the_answers_arrive():
    pool, truth = blind_spot(600)
    results = []
    for parts in (1, 3):
        study = fl.create_study(None, pool, rng=0)
        for ids in np.array_split(study.ask(180)["id"].to_numpy(), parts):
            study.tell(ids, truth[ids])
        results.append(study.estimate())
    assert results[0] == results[1]


def test_a_fold_is_believed_in_as_if_all_rows_were():
    pool, truth = blind_spot(600)
    study = fl.create_study(None, pool, rng=0)
    task, rows = targets.study_task(study._file.snapshot()), np.arange(0, 600, 10)
    labels, fold = Labels(rows, truth[rows].astype(float), rows < 0), np.arange(3, 600, 7)
    every, some = (
        Auto().believe(replace(task, wanted=wanted), labels, np.random.default_rng(0)).probability
        for wanted in (None, fold)
    )
    read = np.append(fold, rows)
    np.testing.assert_allclose(some[:, read], every[:, read], atol=1e-4)
