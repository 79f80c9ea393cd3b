"""A method's saving, computed from the known labels rather than sampled.

A study is played on arrays. Each round's variance follows from its probabilities and the true
residuals of all rows, so a few runs are as precise as hundreds of repeats.
"""

from typing import NamedTuple

import numpy as np

from fewlabels.inference.drawing import draw_round
from fewlabels.metrics.measure import ALL
from fewlabels.records import Beliefs, Labels, Tally

NO_SEEDS = np.zeros(0, np.intp)


class Reading(NamedTuple):
    n_labels: int
    relative_variance: float  # over that of as many random labels: 1 / saving
    calibration: float  # the variance that the latest beliefs imply, over the true one


def play(method, task, truth, budgets, rng, seeds=NO_SEEDS):
    """One study of the task's first target, read at each budget. A round ends at each of them."""
    measure, d = task.targets[0], task.frame.d
    gradient = measure.gradient(measure.totals(Tally(ALL, truth[None], d[None])))
    effect = measure.contributions(ALL, truth[None], gradient)[0]
    n_pool = d.sum()
    squares = d @ (effect - d @ effect / n_pool) ** 2

    rows, fit, readings = seeds, None, []
    total_weight, variance, exposure = 0.0, 0.0, np.zeros(len(d))
    for budget in budgets:
        while (n_drawn := len(rows) - len(seeds)) < budget:
            labels = Labels(rows, truth[rows], np.arange(len(rows)) < len(seeds))
            fit = method.fit(task, labels, fit, rng)
            available = d > 0
            available[rows] = False
            size = min(method.next_round_size(n_drawn), budget - n_drawn)
            draw = draw_round(fit.weights, available, size, fit.order, rng)
            rows = np.append(rows, draw.rows)

            stored = fit.beliefs.probability.astype(np.float16).astype(np.float32)
            expected, believed = measure.moments(Beliefs(fit.beliefs.labels, stored), gradient)
            left = np.flatnonzero(available)
            if fit.order is not None:
                left = rng.permutation(left)
                left = left[np.argsort(fit.order[left], kind="stable")]
            chance = np.minimum(1, draw.scale * fit.weights[left])
            weight = size * fit.emphasis / (len(left) * max(len(left) - size, 1))
            total_weight += weight
            variance += weight**2 * round_variance((d * (effect - expected))[left], chance)
            exposure[left] += weight**2 * d[left] ** 2 * (1 - chance) / chance
        at_random = squares * (n_pool / budget - 1) * n_pool / (n_pool - 1)
        relative = variance / total_weight**2 / at_random
        readings.append(Reading(budget, relative, exposure @ believed / variance))
    return readings


def round_variance(residuals, chance):
    """Of an ordered draw, which takes about one row from each run of unit probability."""
    run = (np.cumsum(chance) - chance / 2).astype(np.intp)
    within = np.bincount(run, chance * (1 - chance))
    cancelled = np.bincount(run, residuals * (1 - chance))[within > 0] ** 2 / within[within > 0]
    return float(residuals**2 @ (1 / chance - 1) - cancelled.sum())


def saving(relative_variances):
    """The saving over some runs, and its standard error."""
    mean = np.mean(relative_variances)
    error = np.std(relative_variances, ddof=1) / np.sqrt(len(relative_variances))
    return 1 / mean, error / mean**2
