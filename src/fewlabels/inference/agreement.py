"""How far labelers agree, over the pool: the share that agree, and Krippendorff's alpha."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fewlabels.records import Floats

DRAWS = 2000
_AT_ONCE = 200  # draws, to bound the memory

Statistic = Callable[[Floats], Floats]  # of weighted means, along the last axis


class Figure(NamedTuple):
    value: float
    low: float
    high: float
    std_error: float


UNDEFINED = Figure(math.nan, math.nan, math.nan, math.nan)


def pair_distance(votes: Floats, is_nominal: bool) -> Floats:
    """For each row of (rows, labelers), how often two differ, or their mean squared gap."""
    gaps = votes[:, :, None] - votes[:, None, :]
    size = votes.shape[1]
    distance: Floats = (gaps != 0 if is_nominal else gaps**2).sum((1, 2)) / (size * (size - 1))
    return distance


def weighted_share(shares: Floats, weights: Floats, level: float) -> Figure:
    """With equal weights and shares of 0 or 1, the interval is Clopper and Pearson's."""
    values = np.append(shares, [0.0, 1.0])[:, None]
    return _bootstrap(values, weights, lambda means: means[..., 0], level)


def alpha(
    votes: Floats,
    weights: Floats,
    is_nominal: bool,
    level: float,
    limits: tuple[float, float] = (-math.inf, math.inf),
) -> Figure:
    """One less the disagreement within rows over that between any two answers.

    Where answers have `limits`, the bad row that the sample may have missed spans them.
    """
    codes, index = np.unique(votes, return_inverse=True)
    if len(codes) < 2:
        return UNDEFINED
    size = votes.shape[1]
    if is_nominal:
        mass = np.bincount(index.ravel(), np.repeat(weights, size))
        usual, other = codes[np.argsort(-mass, kind="stable")[:2]]
    elif np.isfinite(limits).all():
        usual, other = sorted(limits, key=lambda end: abs(end - votes.mean()))
    else:
        votes = votes - votes.mean()
        widest = votes[np.ptp(votes, axis=1).argmax()]
        other = votes.flat[np.abs(votes).argmax()]
        usual = other - np.sign(other) * max(np.ptp(widest), votes.std())
    rows = np.vstack([votes, np.resize([usual, other], size), np.full(size, other)])
    if is_nominal:
        margins = np.stack([(rows == code).mean(1) for code in codes], axis=1)
    else:
        margins = np.stack([rows.mean(1), (rows**2).mean(1)], axis=1)

    def statistic(means: Floats) -> Floats:
        within, rest = means[..., 0], means[..., 1:]
        between = 1 - (rest**2).sum(-1) if is_nominal else 2 * (rest[..., 1] - rest[..., 0] ** 2)
        return 1 - within / (between * votes.size / (votes.size - 1))

    values = np.column_stack([pair_distance(rows, is_nominal), margins])
    return _bootstrap(values, weights, statistic, level)


def _bootstrap(values: Floats, weights: Floats, statistic: Statistic, level: float) -> Figure:
    """Rubin's Bayesian bootstrap, with one made-up row for each end.

    The last two rows of `values` are a bad one and a good one that the sample may have missed.
    Without them, labelers who have not yet disagreed would be called perfect.
    """
    seen, made_up = values[:-2], values[-2:]
    value = float(statistic(weights @ seen / weights.sum()))
    typical = weights @ weights / weights.sum()  # the weight behind a random row of the pool
    rng, found = np.random.default_rng(0), []
    for _ in range(DRAWS // _AT_ONCE):
        mass = rng.exponential(size=(_AT_ONCE, len(weights))) * weights
        extra = rng.exponential(typical, size=(_AT_ONCE, 1))
        totals, whole = mass @ seen, mass.sum(1, keepdims=True) + extra
        found.append([statistic((totals + extra * row) / whole) for row in made_up])
    lower, upper = np.concatenate(found, axis=1)
    low, high = np.quantile(lower, (1 - level) / 2), np.quantile(upper, (1 + level) / 2)
    return Figure(value, min(float(low), value), max(float(high), value), float(lower.std()))
