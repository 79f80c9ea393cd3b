"""The model's own p(y|x), from which the importance samplers take their probabilities."""

from __future__ import annotations

import numpy as np

from fewlabels.inference.design import MOST_CANDIDATES, class_beliefs
from fewlabels.methods.base import Task
from fewlabels.methods.papers.feature_vector import (
    did_well,
    fit_chance,
    learn_score,
    learned_log_odds,
    stated_log_odds,
    states_odds,
)
from fewlabels.methods.papers.linear_fit import project
from fewlabels.methods.papers.rate_beliefs import (
    beliefs_from_chance,
    beliefs_from_moments,
    prior_moments,
    regression_losses,
)
from fewlabels.questions.numbers import Numbers
from fewlabels.records import Beliefs, Floats, Labels

_LEAST_DOUBT = 1e-5  # a score of exactly 0 or 1 would leave the interval no variance to use


def states_probabilities(task: Task) -> bool:
    is_margin = task.outputs.score_kind == "margin"
    return states_odds(task) and (not is_margin or _full_probabilities(task) is not None)


def model_beliefs(task: Task, labels: Labels) -> Beliefs:
    """Probabilities at face value, as in the papers. Anything else is learned from the labels."""
    if isinstance(task.label_type, Numbers):
        return _regression_beliefs(task, labels)
    if (proba := _full_probabilities(task)) is not None:
        return _from_probabilities(task, labels, proba)
    odds = stated_log_odds(task.outputs)
    if odds is None:
        odds = learned_log_odds(learn_score(task, labels), task)
    elif task.outputs.score_kind == "margin":
        odds = _platt_scaled(task, labels, odds)
    return beliefs_from_chance(task, labels, _chance(odds))


def _chance(odds: Floats) -> Floats:
    chance: Floats = np.clip((1 + np.tanh(odds / 2)) / 2, _LEAST_DOUBT, 1 - _LEAST_DOUBT)
    return chance


def _full_probabilities(task: Task) -> Floats | None:
    proba = task.outputs.proba
    if proba is None or len(proba) != task.n_classes or not (proba.sum(0) > 0).all():
        return None
    return proba


def _from_probabilities(task: Task, labels: Labels, proba: Floats) -> Beliefs:
    prediction, positive = task.outputs.prediction, task.targets[0].positive
    proba = proba + _LEAST_DOUBT / task.n_classes
    proba /= proba.sum(0)
    if positive is None or task.n_classes <= MOST_CANDIDATES:
        return class_beliefs(proba, prediction)
    right = np.minimum(proba[prediction, np.arange(task.n_rows)], 1 - _LEAST_DOUBT)
    return beliefs_from_chance(task, labels, right, np.minimum(proba[positive] / (1 - right), 1))


def _platt_scaled(task: Task, labels: Labels, odds: Floats) -> Floats:
    """A margin is no probability. The paper's came from LibSVM, which fits a sigmoid to it."""
    columns = [odds / (odds.std() or 1.0)]
    if task.n_classes == 2:
        columns.append(2.0 * task.outputs.prediction - 1)  # the sigmoid need not be centred on 0
    x = np.stack(columns, axis=1)
    return project(x, fit_chance(x[labels.rows], did_well(task, labels), ridge=1.0))


def _regression_beliefs(task: Task, labels: Labels) -> Beliefs:
    """A row's loss is drawn from the smaller or the larger half of those seen, by its score."""
    chance = _chance(learned_log_odds(learn_score(task, labels), task))
    losses, small = regression_losses(task, labels), did_well(task, labels)
    mean, mean_square = (
        sum(
            share * (prior + (losses[half] ** power).sum()) / (1 + half.sum())
            for half, share in ((small, chance), (~small, 1 - chance))
        )
        for power, prior in enumerate(prior_moments(task, losses), start=1)
    )
    return beliefs_from_moments(task, np.asarray(mean), np.asarray(mean_square))
