"""How much of the labels' variance the beliefs leave, on rows that they have not seen."""

import numpy as np
import pyarrow as pa
import pytest

import fewlabels as fl
from fewlabels.methods.auto.method import Auto
from fewlabels.records import Labels
from fewlabels.snapshot.targets import study_task
from fewlabels.study.study import snapshot_of

N_ROWS, N_LABELS = 1500, 150
RNG = np.random.default_rng(0)
SYSTEM, QUALITY, NOISE = RNG.integers(4, size=N_ROWS), *RNG.normal(size=(2, N_ROWS))
LENIENCY = np.array([-1.5, -0.5, 0.5, 1.5])[SYSTEM]


def variance_left(columns, truth, **options):
    pool = pa.table({"system": np.array(list("wxyz"))[SYSTEM], **columns})
    task = study_task(snapshot_of(fl.create_study(None, pool, **options)))
    labels = Labels(np.arange(N_LABELS), truth[:N_LABELS].astype(float), np.zeros(N_LABELS, bool))
    beliefs = Auto().fit(task, labels, None, np.random.default_rng(0)).beliefs
    expected = (beliefs.probability * beliefs.labels).sum(0)
    return (truth - expected)[N_LABELS:].var() / truth.var()


@pytest.mark.parametrize("options", [{"scale": (0, 10)}, {"metric": "mean"}])
def test_a_judges_leniency_is_learned_by_slice(options):
    judge = {"judge": pa.array(3 + QUALITY + LENIENCY, mask=NOISE > 1.6)}
    assert variance_left(judge, 5 + QUALITY, judge="judge", **options) < 0.15
    assert variance_left(judge, 5 + QUALITY, judge="judge", features=[], **options) > 0.5


def test_a_verdict_means_something_else_in_each_slice():
    judge = {"judge": (QUALITY > 0) ^ (SYSTEM == 0)}
    assert variance_left(judge, (QUALITY > 0) * 1.0, judge="judge") < 0.1


def test_every_judges_score_is_found_and_used():
    columns = {"a": NOISE > 0, "b_verdict": QUALITY > -1, "b_score": 5 + QUALITY}
    options = {"judge": ["a", "b_verdict"], "features": []}
    assert variance_left(columns, (QUALITY > 0) * 1.0, **options) < 0.25


@pytest.mark.parametrize(
    ("truth", "options"),
    [
        (QUALITY > 0.5, {"metric": "prevalence", "classes": [0, 1]}),
        (np.clip(np.round(4 + QUALITY), 1, 5), {"scale": (1, 5)}),
        (1e6 + QUALITY, {"metric": "mean"}),
    ],
)
def test_useless_features_cost_next_to_nothing(truth, options):
    assert variance_left({"noise": NOISE}, truth * 1.0, **options) < 1.06
