"""The survey textbook's estimate from one sample that was drawn elsewhere."""

from __future__ import annotations

import math

import numpy as np

from fewlabels.inference.draws import Step
from fewlabels.inference.totals import Evidence
from fewlabels.methods.base import Published
from fewlabels.metrics.measure import Measure
from fewlabels.records import Beliefs, Fit, Floats, Frame, Ints, Tally, is_cant_tell

_SIZES = "survey_strata"


def survey_fit(frame: Frame, chance: Floats, stratum: Ints | None, sizes: Floats) -> Fit:
    """What a round keeps of a design: each pool row's chance, and any strata with their sizes."""
    # Kish's efficiency: the more uneven the chances, the less a label is worth.
    emphasis = float(frame.d.sum() ** 2 / (frame.d @ chance) / (frame.d @ (1 / chance)))
    order = None if stratum is None else stratum.astype(np.float32)
    return Fit(Beliefs.none(len(chance)), chance * frame.d, emphasis, {_SIZES: sizes}, order)


def is_survey(fit: Fit) -> bool:
    return _SIZES in fit.state


def survey_estimate(evidence: Evidence, measure: Measure) -> Published | None:
    """The metric of the Horvitz-Thompson totals, with its linearised standard error.

    None unless such a sample is all that has been drawn and answered.
    """
    if len(evidence.steps) != 1:
        return None
    [step] = evidence.steps
    if not is_survey(fit := evidence.history.fit(step.round.fit)):
        return None
    sizes, weights = fit.state[_SIZES], step.d / step.chance
    totals = measure.totals(Tally.of(step.rows, evidence.values[step.rows], weights))
    value = measure.value(totals)
    terms = evidence.draws.residuals(measure, measure.gradient(totals), evidence.values)
    if fit.order is None:
        note = (
            "Each label is weighted by 1 over its probability (Horvitz and Thompson), and the sum "
            "is divided by the weights' own. The standard error is that of draws with replacement."
        )
        error = _std_error(terms, np.zeros(len(terms), np.intp), np.array([np.inf]))
        return Published(value, error, note + _by_known_size(evidence, measure, step, value, terms))
    error = _std_error(terms, fit.order[step.rows].astype(np.intp), sizes)
    note = "The strata are weighted by their sizes, with the finite-population correction."
    lone = " A stratum has only one label, so there is no standard error." * math.isnan(error)
    return Published(value, error, note + lone)


def _std_error(terms: Floats, stratum: Ints, sizes: Floats) -> float:
    """Of the terms' sum: the root of sum((1 - n / N) * n * s**2) over the strata."""
    n = np.bincount(stratum, minlength=len(sizes))
    unsampled = np.maximum(1 - n / sizes, 0)
    if (unsampled[n < 2] > 0).any():
        return math.nan
    squares = np.bincount(stratum, (terms - (np.bincount(stratum, terms) / n)[stratum]) ** 2)
    return math.sqrt(unsampled * n / np.maximum(n - 1, 1) @ squares)


def _by_known_size(
    evidence: Evidence, measure: Measure, step: Step, value: float, terms: Floats
) -> str:
    """Horvitz and Thompson's own form of a share, which may pass 1."""
    among = measure.denominator()
    if among is None or math.isnan(value) or is_cant_tell(evidence.values[step.rows]).any():
        return ""
    counted = among[step.rows] * step.d / step.chance
    shares = (value * counted + terms * counted.sum()) / (evidence.frame.d @ among)
    error = math.sqrt((1 - step.chance / step.d) @ shares**2)
    return (
        f" Divided by the known size instead, it is {shares.sum():.6g}, with a standard error of "
        f"{error:.6g} for independent draws."
    )
