"""How far to go by labels from outside the pool, such as last week's.

There are two sets of beliefs: one has learned from every label, and one from the pool's alone. They
are mixed in the proportion that best foretells the pool's labels (Wolpert 1992, stacking).
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fewlabels.methods.auto.stack import softmax
from fewlabels.methods.base import Task
from fewlabels.records import Beliefs, Floats, Ints

# The prior chance that nothing has changed. Otherwise any proportion is as likely. It is high since
# a few labels flatter the beliefs that were weighed on them alone.
UNCHANGED = 0.9
NEGLIGIBLE = 0.05  # a smaller share is not worth its candidates
MOST_TARGETS = 3


class Remembered(NamedTuple):
    beliefs: Beliefs
    trust: float  # the share of those that have learned from every label


def remember(
    task: Task, rows: Ints, values: Floats, believe: Callable[[Ints, Floats], Beliefs]
) -> Remembered:
    """`believe` must guess at a labeled row without that row's own label."""
    is_own = task.frame.d[rows] > 0
    own_first = np.argsort(~is_own, kind="stable")  # where a learner takes only so many
    every = believe(rows[own_first], values[own_first])
    if is_own.all() or not is_own.any():
        return Remembered(every, 1.0)
    rows, values = rows[is_own], values[is_own]
    alone = believe(rows, values)
    trust = _trust(task, rows, values, every, alone)
    return Remembered(_mixed(every, alone, trust), trust)


def _trust(task: Task, rows: Ints, values: Floats, every: Beliefs, alone: Beliefs) -> float:
    """The posterior mean, from each label's effect on the targets, taken to be normal."""
    targets, gain, information = task.targets[:MOST_TARGETS], 0.0, 0.0
    for measure in targets:
        gradient = measure.gradient(measure.expected_totals(alone, task.frame.d))
        means, noise = [], np.zeros(len(rows))
        for beliefs in (every, alone):
            effects = measure.contributions(rows, beliefs.labels_of(rows), gradient)
            chances = beliefs.probability[:, rows]
            means.append((chances * effects).sum(0))
            noise += (chances * (effects - means[-1]) ** 2).sum(0) / 2
        step = means[0] - means[1]
        left = measure.contributions(rows, values[None], gradient)[0] - means[1]
        noise += step**2 / 4
        noise += np.mean((left - step / 2) ** 2) / 2  # both may be too sure of a row
        if noise.all():
            gain += float(step @ (left / noise)) / len(targets)
            information += float(step @ (step / noise)) / len(targets)
    shares = np.linspace(0, 1, 41)
    prior = (1 - UNCHANGED) / len(shares) + UNCHANGED * (shares == 1)
    return float(shares @ softmax(np.log(prior) + gain * shares - information * shares**2 / 2))


def _mixed(first: Beliefs, second: Beliefs, share: float) -> Beliefs:
    if not NEGLIGIBLE < share < 1 - NEGLIGIBLE:
        return first if share > 0.5 else second
    parts = share * first.probability, (1 - share) * second.probability
    if np.array_equal(first.labels, second.labels):
        return Beliefs(first.labels, parts[0] + parts[1])
    width = max(first.labels.shape[1], second.labels.shape[1])
    labels = [np.broadcast_to(one.labels, (len(one.labels), width)) for one in (first, second)]
    return Beliefs(np.vstack(labels), np.vstack(parts))
