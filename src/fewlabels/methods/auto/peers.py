"""Beliefs about a system's output, by what the system and the same item's other outputs got.

What the first beliefs leave unexplained is a sum of two random effects and noise. The variances are
those that best foretell each label from the others.
"""

from __future__ import annotations

import numpy as np

from fewlabels.methods.auto.stack import Prior, softmax, weigh
from fewlabels.methods.base import Task
from fewlabels.records import Beliefs, Floats, Ints

# What the variance of an effect may be, over that of the noise.
RATIOS = np.array([0.003, 0.03, 0.1, 0.3, 0.6, 1.2, 2.5])
FEWEST_LABELS = 10
ROUNDING = 1e-6  # of the labels' size
OWN_SPREAD_LABELS = 20  # what all systems' spread counts for in each one's own


def _groups(task: Task, rows: Ints, base: Beliefs) -> tuple[Ints, Ints] | None:
    """Each row's system and item; None where there is nothing to learn from them."""
    if task.systems is None or len(rows) < FEWEST_LABELS or len(base.labels) < 2:
        return None
    return task.systems.sides[0] + 1, task.systems.item


def classes_by_peers(task: Task, rows: Ints, values: Floats, base: Beliefs) -> Beliefs:
    has_many_classes = base.labels.shape[1] > 1  # too many for a few peers to tell much
    if has_many_classes or (groups := _groups(task, rows, base)) is None:
        return base
    residuals = (base.labels == values) - base.probability[:, rows]
    shifts = [_shift(groups, rows, own) for own in residuals]
    terms = np.array([np.log(base.probability + 1e-6), shifts])
    priors = [Prior(1, 0.15), Prior(4, 2, never_negative=True)]
    taught = terms[:, :, rows]
    weights = weigh(taught, 0 * taught[0], values.astype(np.intp), priors).weights
    return Beliefs(base.labels, softmax(np.tensordot(weights, terms, 1)).astype(np.float32))


def amounts_by_peers(task: Task, rows: Ints, values: Floats, base: Beliefs) -> Beliefs:
    """Two candidates with the right mean and variance, lopsided where a limit is near."""
    if (groups := _groups(task, rows, base)) is None:
        return base
    low, high = task.label_type.limits
    centre = (base.labels * base.probability).sum(0, dtype=np.float64)
    centre += np.mean(values - centre[rows])
    centre += _shift(groups, rows, values - centre[rows])
    usual = np.mean(np.square(values - centre[rows]))
    if not np.sqrt(usual) > ROUNDING * np.abs(base.labels).max():
        return base
    near = min(np.sqrt(usual), high - low) / 20
    centre = np.clip(centre, low + near, high - near)
    squares, shape = np.square(values - centre[rows]), np.ones(len(centre))
    if np.isfinite(high - low):  # ratings vary less near an end of the scale
        shape = (centre - low) * (high - centre)
        shape += shape[rows].mean() / 2
    scale, system = squares.sum() / shape[rows].sum(), groups[0]
    sums = [np.bincount(system[rows], x, system.max() + 1) for x in (squares / shape[rows], None)]
    scales = (sums[0] + OWN_SPREAD_LABELS * scale) / (sums[1] + OWN_SPREAD_LABELS)
    variance = shape * scales[system]
    up = np.minimum(variance / np.minimum(np.sqrt(variance), centre - low), high - centre)
    down = np.minimum(variance / up, centre - low)
    chances = np.array([up, down]) / (up + down)
    return Beliefs(np.array([centre - down, centre + up]), chances.astype(np.float32))


def _shift(groups: tuple[Ints, Ints], rows: Ints, residuals: Floats) -> Floats:
    """Each row's expected residual: a labeled row's without its own label."""
    system, item = groups
    first = _effect(system, rows, residuals)
    second = _effect(item, rows, residuals - first[rows])
    return second + _effect(system, rows, residuals - second[rows])


def _effect(group: Ints, rows: Ints, residuals: Floats) -> Floats:
    """Of each row's group, shrunk towards 0 (Henderson's best linear unbiased predictor)."""
    sums = np.bincount(group[rows], residuals, group.max() + 1)[group].astype(np.float64)
    counts = np.bincount(group[rows], minlength=group.max() + 1)[group]
    sums[rows] -= residuals
    counts[rows] -= 1
    guesses = sums[rows] / (counts[rows] + 1 / RATIOS[:, None])
    errors = np.square(residuals - guesses).sum(1) + 1e-300
    chances = softmax(-len(rows) / 2 * np.log(errors))
    effect: Floats = sums / (counts + np.exp(-chances @ np.log(RATIOS)))
    return effect
