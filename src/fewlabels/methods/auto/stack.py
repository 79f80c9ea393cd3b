"""Weighing predictors against each other: a conditional logit with a Gaussian prior.

scikit-learn's logit has no weight that classes share, and no prior with a mean.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fewlabels.records import Bools, Floats, Ints


class Prior(NamedTuple):
    """For one predictor's weight."""

    mean: float
    sd: float
    never_negative: bool = False


class Posterior(NamedTuple):
    weights: Floats  # the mode
    log_evidence: float  # by Laplace's approximation


def softmax(logits: Floats, total: float = 1.0) -> Floats:
    chances: Floats = logits - logits.max(0)
    np.exp(np.maximum(chances, -40, out=chances), out=chances)
    chances /= chances.sum(0) / total
    return chances


def weigh(
    predictors: Floats,
    offset: Floats,
    labels: Ints,
    priors: list[Prior],
    start: Floats | None = None,
) -> Posterior:
    """Fit `softmax(offset + weights . predictors)` to the labels.

    `predictors` has the shape (predictors, classes, rows).
    """
    mean, sd, never_negative = np.array(priors, dtype=np.float64).T
    lowest = np.where(never_negative, 0, -np.inf)
    rows, flat = np.arange(len(labels)), predictors.reshape(len(predictors), offset.size)
    observed = predictors[:, labels, rows].sum(1)

    def assess(weights: Floats) -> tuple[float, Floats]:
        logits = offset + (weights @ flat).reshape(offset.shape)
        logits -= logits.max(0)
        chances = np.exp(logits)
        sums = chances.sum(0)
        misfit = np.log(sums).sum() - logits[labels, rows].sum()
        return float(misfit + np.square((weights - mean) / sd).sum() / 2), chances / sums

    weights, weighted = mean if start is None else start, np.empty(predictors.shape)
    loss, chances = assess(weights)
    for _ in range(30):  # Newton's method, halving steps that overshoot
        np.multiply(predictors, chances, out=weighted)
        expected = weighted.sum(1)
        slope = observed - expected.sum(1) - (weights - mean) / sd**2
        curvature = weighted.reshape(flat.shape) @ flat.T - expected @ expected.T + np.diag(sd**-2)
        step = _newton_step(curvature, slope, weights <= lowest)
        if step @ slope < 0.02:
            break
        for length in 0.5 ** np.arange(12):
            moved = np.maximum(weights + length * step, lowest)
            new_loss, new_chances = assess(moved)
            if new_loss < loss:
                weights, loss, chances = moved, new_loss, new_chances
                break
        else:
            break
    return Posterior(weights, -loss - np.linalg.slogdet(curvature)[1] / 2 - np.log(sd).sum())


def _newton_step(curvature: Floats, slope: Floats, at_bound: Bools) -> Floats:
    """Weights at their bound stay there, unless the step would raise them."""
    held = at_bound & (slope <= 0)
    while True:
        step = np.zeros(len(slope))
        step[~held] = np.linalg.solve(curvature[~held][:, ~held], slope[~held])
        if not (blocked := at_bound & (step < 0)).any():
            return step
        held |= blocked
