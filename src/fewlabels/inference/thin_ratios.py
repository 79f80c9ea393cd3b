"""The value of an average over classes, of which each may have few labels.

A small class's estimated misses are mostly none and sometimes far too many. That is unbiased, but
a ratio of it is not, and an average over classes keeps the bias. The tangent at smoothed totals is
linear in the estimated ones, so it does not.
"""

from __future__ import annotations

import numpy as np

from fewlabels.inference.surprises import working_beliefs
from fewlabels.inference.totals import Evidence
from fewlabels.metrics import constants
from fewlabels.metrics.measure import Measure
from fewlabels.records import Floats


def smoothed_tangent(
    evidence: Evidence, measure: Measure, unbiased: Floats, known: Floats
) -> tuple[Floats, float]:
    """The smoothed totals, and the tangent's value at the unbiased ones."""
    beliefs = working_beliefs(evidence, measure)
    believed = measure.expected_totals(beliefs, evidence.unknown)
    # A gamma prior for a Poisson count.
    n_labels = int(np.count_nonzero(measure.weight[evidence.pool_rows])) or 1
    one_label = evidence.unknown @ measure.weight / n_labels
    trust = believed / np.maximum(believed + constants.PRIOR_LABELS * one_label, 1e-300)
    totals = measure.feasible(unbiased, known)
    smoothed = measure.feasible(trust * totals + (1 - trust) * (known + believed), known)
    value = measure.value(smoothed) + measure.slope(smoothed, unbiased - smoothed)

    # A miss flattens its own class's tangent, and would count for too little. So each answer's
    # residual is read with the slope that the other folds' answers give (cross-fitting).
    draws = evidence.draws
    for_others = draws.weight * draws.factor * draws.unsampled
    for fold in range(constants.FOLDS):
        inside = draws.rows % constants.FOLDS == fold
        weighted, plain = (
            draws.residual_totals(measure, evidence.values, inside * mass)
            for mass in (for_others, 1.0)
        )
        without = smoothed - trust * weighted - (1 - trust) * plain
        without = np.maximum(without, smoothed / constants.FOLDS)
        value += measure.slope(without, weighted) - measure.slope(smoothed, weighted)
    return smoothed, value
