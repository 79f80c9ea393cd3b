"""Beliefs in a regression: a centre and a scale for each row, and one shape of error for all."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fewlabels.methods.auto import learners
from fewlabels.methods.auto.space import coordinates, squared_lengths
from fewlabels.methods.auto.stack import Prior
from fewlabels.methods.base import Task, cached
from fewlabels.records import Beliefs, Floats, Ints

MOST_MODELS = 5
FEWEST_TO_LEARN = 20
LEARNER_NOISE = 15.0
LEARNER_PRIOR = Prior(0.5, 1.0, never_negative=True)
SHRINK = 0.9  # of the log scale: squared errors punish a scale that is too bold
WIDEST = 2.0  # the log of the largest ratio of a row's scale to the typical one
BANDS = np.array([0.0, 0.7, 0.95, 1.0])  # of the errors' sizes; each band gives two candidates
PRIOR_ERRORS = -np.log(1 - np.arange(0.5, 10) / 10)  # the quantiles of a Laplace error's size

Columns = list[tuple[Floats, Prior]]


class _Rows(NamedTuple):
    points: Floats | None
    shifts: Columns  # where others put the label, less the prediction
    sizes: Columns  # what the log of the error's size may follow


def believe_values(task: Task, rows: Ints, values: Floats) -> Beliefs:
    """`rows` and their labels come in random order, so that any prefix can stand for them."""
    known, prediction = cached(task, _describe), task.outputs.prediction.astype(np.float64)
    errors = values - prediction[rows]
    if not errors.any():
        scale = np.exp(sum(column * prior.mean for column, prior in known.sizes))
        # With no error seen, a guess at their size would only add noise to the estimate.
        scale *= (prediction.std() or 1.0) * (1e-3 if len(rows) else 0.03)
        return _mixture(prediction, scale, PRIOR_ERRORS)
    scale = _scale(known, rows, errors, learn=False)
    relative = [(shift / scale, prior) for shift, prior in known.shifts]
    level = (np.ones(task.n_rows), Prior(0, 0.2))
    shift = scale * _regress(known.points, [level, *relative], rows, errors / scale[rows])
    left = errors - shift[rows]
    scale = _scale(known, rows, left if left.any() else errors, learn=True)
    return _mixture(prediction + shift, scale, np.append(np.abs(left) / scale[rows], PRIOR_ERRORS))


def _describe(task: Task) -> _Rows:
    prediction, points = task.outputs.prediction.astype(np.float64), coordinates(task)
    rank = _standard_rank(prediction)
    sizes: Columns = [(rank, Prior(0, 0.3)), (rank**2 - 1, Prior(0, 0.15))]
    if (prediction > 0).mean() > 0.99:  # errors in an amount tend to grow with it
        amount = np.log(np.maximum(prediction, np.quantile(prediction[prediction > 0], 0.01)))
        sizes.append((amount - amount.mean(), Prior(0.4, 0.4)))
    if points is not None:
        oddness = np.log(0.1 + squared_lengths(points).astype(np.float64))
        sizes.append((oddness - oddness.mean(), Prior(0.1, 0.3)))
    if task.outputs.score is not None:
        sizes.append((_standard_rank(task.outputs.score), Prior(0, 0.4)))
    others = [model.given() for model in task.models[1:MOST_MODELS]]
    shifts: Columns = []
    for other in others if task.hint is None else [*others, task.hint]:
        shifts.append((np.nan_to_num(other - prediction), Prior(0.1, 0.5)))
        sizes.append((_standard_rank(np.abs(other - prediction)), Prior(0, 0.3)))
        if np.isnan(other).any():
            sizes.append((np.isnan(other) - np.isnan(other).mean(), Prior(0, 1)))
    return _Rows(points, shifts, sizes)


def _standard_rank(values: Floats) -> Floats:
    """Ranks with a mean of 0 and a variance of about 1; 0 where a value is missing."""
    ordered = np.sort(values[~np.isnan(values)])
    twice = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, side="right")
    return np.where(np.isnan(values), 0, np.sqrt(3) * (twice / max(len(ordered), 1) - 1))


def _scale(known: _Rows, rows: Ints, errors: Floats, learn: bool) -> Floats:
    """The expected size of each row's error, fitted to logs so that outliers cannot rule it."""
    sizes = np.abs(errors)
    logs = np.log(sizes + 0.1 * np.median(sizes[sizes > 0]))
    level = (np.ones(len(known.sizes[0][0])), Prior(0, 3))
    points = known.points if learn else None
    fitted = _regress(points, [level, *known.sizes], rows, logs - logs.mean())
    scale: Floats = np.exp(np.clip(SHRINK * (fitted - fitted.mean()), -WIDEST, WIDEST))
    return scale * float(np.mean(sizes / scale[rows]))


def _regress(points: Floats | None, columns: Columns, rows: Ints, targets: Floats) -> Floats:
    """Bayesian regression for noise of about 1, then a learner on what is left."""
    design = np.array([column for column, _ in columns])
    priors = [prior for _, prior in columns]
    fitted: Floats = _robust_weights(design[:, rows], targets, priors) @ design
    if points is not None and len(rows) >= FEWEST_TO_LEARN:
        left = np.clip(targets - fitted[rows], -3, 3)
        learner = learners.by_distance(points, rows, left[None], LEARNER_NOISE)
        if (weight := _robust_weights(learner.held_out, left, [LEARNER_PRIOR])[0]) > 0:
            fitted += weight * learner.everywhere(rows)[0]
    return fitted


def _robust_weights(design: Floats, targets: Floats, priors: list[Prior]) -> Floats:
    """Huber's estimate, by reweighted least squares. scikit-learn's takes no priors."""
    mean, sd, _ = np.array(priors, dtype=np.float64).T
    weights: Floats = mean
    for _ in range(5):
        weighted = design / np.maximum(1, np.abs(targets - weights @ design) / 2)
        precision = weighted @ design.T + np.diag(sd**-2)
        weights = np.linalg.solve(precision, weighted @ targets + mean / sd**2)
    return weights


def _mixture(centre: Floats, scale: Floats, sizes: Floats) -> Beliefs:
    """Candidates on both sides of the centre, with the second and fourth moments of `sizes`."""
    ordered = np.sort(sizes)
    second, fourth = (_by_band(ordered**power) for power in (2, 4))
    chances = np.diff(BANDS)
    chances[-1] = second[-1] ** 2 / fourth[-1]  # the outliers, as one rarer and larger error
    chances[-2] += 1 - chances.sum()
    steps = np.sqrt(second / chances)
    candidates = centre + np.append(-steps, steps)[:, None] * scale
    if 1e-30 < 1e-4 * np.abs(candidates).max() < min(scale.mean(), 1e30):
        candidates = candidates.astype(np.float32)  # precise enough, and half the size to store
    halves = np.tile(chances / 2, 2).astype(np.float32)
    return Beliefs(candidates, np.repeat(halves[:, None], len(centre), axis=1))


def _by_band(values: Floats) -> Floats:
    """What each band of these sorted values adds to their mean."""
    running = np.append(0, np.cumsum(values)) / len(values)
    added: Floats = np.diff(np.interp(BANDS, np.linspace(0, 1, len(running)), running))
    return added
