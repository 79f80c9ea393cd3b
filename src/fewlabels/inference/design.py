"""From beliefs to sampling weights."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fewlabels.metrics.measure import ALL, Measure, Rows
from fewlabels.records import Beliefs, Fit, Floats, Ints

MOST_CANDIDATES = 10
OTHER_CANDIDATES = 7  # beside the prediction, where there are more classes than that
RUN = 16  # classes that are added up at once, which is far quicker than a running sum
BALANCING_STEPS = 8


class Stakes(NamedTuple):
    spread: Floats  # the standard deviation of each row's effect, under the beliefs
    reach: Floats  # how far its label could move the targets if the beliefs were wrong
    doubt: float  # the mean spread over the mean reach, before each was scaled


def class_beliefs(probability: Floats, prediction: Ints) -> Beliefs:
    """Beliefs from a (classes, rows) array.

    With many classes, each row keeps its prediction and a systematic sample of the others, from
    the commonest to the rarest. Keeping the likeliest would leave rare classes no mass at all.
    """
    n_classes, n_rows = probability.shape
    if n_classes <= MOST_CANDIDATES:
        return Beliefs(np.arange(n_classes, dtype=np.int16)[:, None], probability)
    rows, by_size = np.arange(n_rows), np.argsort(-probability.sum(1), kind="stable")
    right = probability[prediction, rows]
    others = probability.T.take(np.resize(by_size, -(-n_classes // RUN) * RUN), 1)
    others += 1e-12
    others[:, n_classes:], others[rows, np.argsort(by_size)[prediction]] = 0, 0
    # The rows lie end to end, so that one search serves all. It finds a run, and then its class.
    runs, up_to = others.reshape(-1, RUN), np.triu(np.ones((RUN, RUN), others.dtype))
    sums = runs @ up_to[:, -1]
    ends = np.cumsum(sums, dtype=np.float64)
    last = ends.reshape(n_rows, -1)[:, -1]
    start = 0.001 + 0.998 * (rows * (5**0.5 - 1) / 2 % 1)  # evenly spread, by the golden ratio
    levels = (np.arange(OTHER_CANDIDATES)[:, None] + start) / OTHER_CANDIDATES
    points = (last - (1 - levels) * np.diff(last, prepend=0)).T
    run = np.searchsorted(ends, points)
    within = (runs[run] @ up_to[:, :-1] < (points - ends[run] + sums[run])[..., None]).sum(-1)
    sampled = by_size.take((run * RUN + within).T % others.shape[1], mode="clip")
    shares = np.tile(np.maximum(1 - right, 0) / OTHER_CANDIDATES, (OTHER_CANDIDATES, 1))
    return Beliefs(np.vstack([prediction, sampled]).astype(np.int16), np.vstack([right, shares]))


def spread(targets: Sequence[Measure], beliefs: Beliefs, d: Floats) -> Floats:
    """The standard deviation, under the beliefs, of each row's effect on the targets."""
    return stakes(targets, beliefs, d).spread


def stakes(targets: Sequence[Measure], beliefs: Beliefs, d: Floats) -> Stakes:
    """What each row's label means to the targets.

    Each target is scaled by the error that it would have with a design of its own, so that all
    come equally close to their best.
    """
    variances, reaches, doubts = np.zeros(len(d)), np.zeros(len(d)), []
    for measure in (*targets, *(one for target in targets for one in target.companions())):
        rows: Rows = ALL if measure.weight.all() else np.flatnonzero(measure.weight)
        own, behind = beliefs.of(rows), d[rows]
        labels, chances = own.labels, own.probability
        gradient = measure.gradient(measure.expected_totals(own, behind, rows))
        effects = measure.contributions(rows, labels, gradient)
        effects = effects - np.einsum("sn,sn->n", chances, effects)
        variance = np.einsum("sn,sn,sn->n", chances, effects, effects)
        if (own_error := float(behind @ np.sqrt(variance))) > 0:
            variances[rows] += variance / own_error**2
            reach = measure.reach(rows, labels, gradient, effects)
            reaches[rows] += np.square(reach / (behind @ reach or np.inf))
            doubts.append(own_error / max(float(behind @ reach), own_error))
    return Stakes(np.sqrt(variances), np.sqrt(reaches), float(np.mean(doubts or [1.0])))


def with_floor(priority: Floats, d: Floats, floor: float) -> Floats:
    """Weights that draw pool rows by `priority`, except for a share `floor` drawn uniformly."""
    uniform: Floats = d / d.sum()
    total = float(d @ priority)
    if not 0 < total < np.inf:
        return uniform
    return (1 - floor) * d * priority / total + floor * uniform


def for_one_draw(fits: list[Fit]) -> list[Fit]:
    """Each question's fit, with the weights and the order of a draw that serves them all.

    Weights `w` multiply a question's variance by `sum(own**2 / w)`. They are the root of a mean of
    the `own**2`, in which a question counts for more until none fares worse than the others.
    """
    if len(fits) == 1:
        return fits
    squares = np.square([fit.weights / fit.weights.sum() for fit in fits])
    say = np.ones(len(fits))
    for _ in range(BALANCING_STEPS):
        weights = np.sqrt(say @ squares)
        losses = squares @ np.divide(
            weights.sum(), weights, np.zeros(len(weights)), where=weights > 0
        )
        say *= (losses / losses.max()) ** 2
    order = None
    if orders := [fit.order for fit in fits if fit.order is not None]:
        ranks = np.array([np.searchsorted(np.sort(one), one) for one in orders], np.float64)
        ranks -= ranks.mean(1, keepdims=True)
        order = (np.linalg.eigh(ranks @ ranks.T)[1][:, -1] @ ranks).astype(np.float32)
    return [replace(fit, weights=weights / weights.max(), order=order) for fit in fits]


def learning_emphasis(n_labels: int) -> float:
    """Later rounds have better beliefs, so their labels count for more."""
    return float((1 + n_labels / 50) ** 0.25)


def depletion_curve(weights: Floats) -> Floats:
    """Counts of labels, and what a label is worth once a fixed design has drawn that many.

    A design uses up the rows that it favours, which hold most of the variance. If it is near the
    best one, a later round's standard deviation goes with the mean weight of the rows still left.
    """
    ordered = np.sort(weights) / weights.sum()
    # Rows of like weight are taken together, in groups that are finest among the heaviest.
    starts = np.unique(len(ordered) - np.geomspace(1, len(ordered), 300).round().astype(np.intp))
    counts = np.diff(starts, append=len(ordered))
    share = np.add.reduceat(ordered, starts) / counts
    draws = np.append(0, np.geomspace(1, 5 / share[0], 80))
    left = counts * np.exp(-np.outer(draws, share))
    mean_share = left @ share / left.sum(1)
    return np.stack([len(ordered) - left.sum(1), (mean_share[0] / mean_share) ** 2])
