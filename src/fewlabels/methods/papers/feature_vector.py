"""F(x, C(x)) of Katariya et al., section III: a row's features and what the model made of it."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewlabels.methods.base import Task
from fewlabels.methods.papers.linear_fit import fit_plane, logistic_loss
from fewlabels.questions.classes import Classes
from fewlabels.records import Bools, Features, Floats, Ints, Labels, Outputs, State
from fewlabels.values.odds import logit

_MOST_CLASS_COLUMNS = 20  # rarer predictions are told apart by their prior alone
_ROWS_AT_ONCE = 16_384
_NEAREST_TO_CERTAIN = 1e-7
_RIDGE = 20.0


def stated_log_odds(outputs: Outputs) -> Floats | None:
    """Of each prediction being right, by the model's score. A missing score gets the median."""
    confidence = outputs.confidence()
    if confidence is None or np.isnan(confidence).all():
        return None
    if outputs.score_kind == "margin" and outputs.score is not None:
        # Straight from the margin, as the confidence of a large one rounds to 1.
        odds = np.copysign(2.0 * outputs.score.astype(np.float64), confidence - 0.5)
    else:
        odds = logit(confidence, _NEAREST_TO_CERTAIN)
    filled: Floats = np.where(np.isnan(odds), np.nanmedian(odds), odds)
    return filled


def states_odds(task: Task) -> bool:
    """A regression's score is no chance of being right."""
    return isinstance(task.label_type, Classes) and stated_log_odds(task.outputs) is not None


@dataclass(frozen=True)
class FeatureVector:
    """What was measured on the frame, so that any other row gets the same vector."""

    class_prior: Floats  # each class's share of the predictions; empty in a regression
    output_centre: Floats
    output_scale: Floats

    @classmethod
    def measure(cls, task: Task) -> FeatureVector:
        prior = task.label_type.rows_by_class(task.outputs.prediction, task.frame.d)
        prior = prior / task.frame.d.sum()
        columns = _output_columns(task.features(), task.outputs, prior)
        scale = columns.std(0, dtype=np.float64)
        centre = columns.mean(0, dtype=np.float64)
        return cls(prior, centre, np.where(scale > 1e-6 * np.abs(centre), scale, 1.0))

    @classmethod
    def from_state(cls, state: State) -> FeatureVector:
        return cls(*(state[field.name] for field in fields(cls)))

    def to_state(self) -> State:
        return dict(vars(self))

    def of_outputs(self, features: Features, outputs: Outputs) -> Floats:
        """The standardised columns that follow the features, for every row."""
        columns = _output_columns(features, outputs, self.class_prior)
        columns -= self.output_centre
        columns /= self.output_scale
        return columns

    def of_rows(self, features: Features, outputs: Outputs, rows: Ints) -> Floats:
        return np.hstack([features.values[rows], self.of_outputs(features, outputs)[rows]])

    def project(self, features: Features, outputs: Outputs, planes: Floats) -> Floats:
        """`w . f` of every row and hyperplane, whose last entry is its bias: (rows, planes)."""
        columns = self.of_outputs(features, outputs)
        # A study of format 1 learned its planes before conversations had features.
        n_new = features.values.shape[1] + columns.shape[1] + 1 - planes.shape[1]
        planes = np.insert(planes, [-columns.shape[1] - 1] * max(n_new, 0), 0, axis=1)
        projected = np.empty((len(columns), len(planes)))
        for start in range(0, len(columns), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            vectors = np.hstack([features.values[part], columns[part]], dtype=np.float64)
            projected[part] = vectors @ planes[:, :-1].T + planes[:, -1]
        return projected


def _output_columns(features: Features, outputs: Outputs, class_prior: Floats) -> Floats:
    prediction, odds = outputs.prediction, stated_log_odds(outputs)
    columns: list[NDArray[Any]] = [
        features.missing_share,
        np.zeros(len(prediction)) if odds is None else odds,
    ]
    if len(class_prior):
        # A class added since the prior was measured has the prior 0.
        columns.append(np.append(class_prior, 0).take(prediction, mode="clip"))
        commonest = np.argsort(-class_prior, kind="stable")[:_MOST_CLASS_COLUMNS]
        columns += [prediction == code for code in commonest]
    else:
        columns.append(prediction)
    return np.stack(columns, axis=1, dtype=np.float32)


def did_well(task: Task, labels: Labels) -> Bools:
    return task.label_type.did_well(labels.values, task.outputs.prediction[labels.rows])


def fit_chance(x: Floats, outcomes: Bools, ridge: float) -> Floats:
    """The hyperplane of a logistic regression, whose `w . f` is the outcome's log odds."""
    return fit_plane(x, np.where(outcomes, 1.0, -1.0), np.ones(len(x)), logistic_loss, ridge)


def learn_score(task: Task, labels: Labels) -> State:
    """For a model that has none, as Katariya et al. learn one for TableAnnote."""
    vector = FeatureVector.measure(task)
    x = vector.of_rows(task.features(), task.outputs, labels.rows)
    return {**vector.to_state(), "score_plane": fit_chance(x, did_well(task, labels), _RIDGE)}


def learned_log_odds(state: State, task: Task) -> Floats:
    vector = FeatureVector.from_state(state)
    return vector.project(task.features(), task.outputs, state["score_plane"][None])[:, 0]
