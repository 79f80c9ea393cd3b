"""A score for a model that has none, as Katariya et al. learn one for TableAnnote."""

from __future__ import annotations

import numpy as np

from fewlabels.methods.base import Task
from fewlabels.methods.papers.feature_vector import FeatureVector
from fewlabels.methods.papers.linear_fit import fit_plane, logistic_loss
from fewlabels.methods.papers.stored_state import State
from fewlabels.records import Bools, Floats, Labels

_RIDGE = 20.0


def did_well(task: Task, labels: Labels) -> Bools:
    return task.label_type.did_well(labels.values, task.outputs.prediction[labels.rows])


def fit_chance(x: Floats, outcomes: Bools, ridge: float) -> Floats:
    """The hyperplane of a logistic regression, whose `w . f` is the outcome's log odds."""
    return fit_plane(x, np.where(outcomes, 1.0, -1.0), np.ones(len(x)), logistic_loss, ridge)


def learn_score(task: Task, labels: Labels) -> State:
    vector = FeatureVector.measure(task)
    x = vector.of_rows(task.features(), task.outputs, labels.rows)
    return {**vector.to_state(), "score_plane": fit_chance(x, did_well(task, labels), _RIDGE)}


def learned_log_odds(state: State, task: Task) -> Floats:
    vector = FeatureVector.from_state(state)
    return vector.project(task.features(), task.outputs, state["score_plane"][None])[:, 0]
