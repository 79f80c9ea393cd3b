"""From beliefs to sampling weights."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fewlabels.metrics.measure import ALL, Measure, Rows
from fewlabels.records import Beliefs, Floats, Ints, Tally

MOST_CANDIDATES = 10


class Stakes(NamedTuple):
    spread: Floats  # the standard deviation of each row's effect, under the beliefs
    reach: Floats  # how far its label could move the targets if the beliefs were wrong


def class_beliefs(probability: Floats, prediction: Ints) -> Beliefs:
    """Beliefs from a (classes, rows) array.

    With many classes, each row keeps its prediction and the likeliest others, and those others
    share the probability of the rest.
    """
    n_classes, n_rows = probability.shape
    if n_classes <= MOST_CANDIDATES:
        return Beliefs(np.arange(n_classes, dtype=np.int16)[:, None], probability)
    rows = np.arange(n_rows)
    right = probability[prediction, rows]
    others = -probability
    others[prediction, rows] = np.inf
    likeliest = np.argpartition(others, 4, axis=0)[:4]
    kept = np.take_along_axis(probability, likeliest, axis=0) + 1e-12
    kept *= np.maximum(1 - right, 0) / kept.sum(0)
    return Beliefs(np.vstack([prediction, likeliest]).astype(np.int16), np.vstack([right, kept]))


def expected_totals(measure: Measure, beliefs: Beliefs, d: Floats) -> Floats:
    return measure.totals(Tally(ALL, beliefs.labels, beliefs.probability * d))


def spread(targets: Sequence[Measure], beliefs: Beliefs, d: Floats) -> Floats:
    """The standard deviation, under the beliefs, of each row's effect on the targets."""
    return stakes(targets, beliefs, d).spread


def stakes(targets: Sequence[Measure], beliefs: Beliefs, d: Floats) -> Stakes:
    """What each row's label means to the targets.

    Each target is scaled by the error that it would have with a design of its own, so that all
    come equally close to their best.
    """
    variances, reaches = np.zeros(len(d)), np.zeros(len(d))
    for measure in targets:
        rows: Rows = ALL if measure.weight.all() else np.flatnonzero(measure.weight)
        labels = beliefs.labels if beliefs.labels.shape[1] == 1 else beliefs.labels[:, rows]
        chances, behind = beliefs.probability[:, rows], d[rows]
        totals = measure.totals(Tally(rows, labels, chances * behind))
        gradient = measure.gradient(totals)
        effects = measure.contributions(rows, labels, gradient)
        effects = effects - np.einsum("sn,sn->n", chances, effects)
        variance = np.einsum("sn,sn,sn->n", chances, effects, effects)
        if (own_error := float(behind @ np.sqrt(variance))) > 0:
            variances[rows] += variance / own_error**2
            reach = np.ptp(effects, axis=0)
            if not measure.label_type.has_bounded_errors:
                # The same error at every row, whatever the beliefs expect.
                typical = np.abs(labels - measure.outputs.prediction[rows]).mean()
                reach = measure.error_slopes(gradient, float(typical))[rows]
            reaches[rows] += np.square(reach / (behind @ reach or np.inf))
    return Stakes(np.sqrt(variances), np.sqrt(reaches))


def with_floor(priority: Floats, d: Floats, floor: float) -> Floats:
    """Weights that draw pool rows by `priority`, except for a share `floor` drawn uniformly."""
    uniform: Floats = d / d.sum()
    total = float(d @ priority)
    if not 0 < total < np.inf:
        return uniform
    return (1 - floor) * d * priority / total + floor * uniform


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
