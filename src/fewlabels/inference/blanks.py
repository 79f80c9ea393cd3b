"""Rows left blank between answered ones. Nothing is assumed about why, unless the user says."""

from __future__ import annotations

import numpy as np

from fewlabels.inference.interval import Interval
from fewlabels.inference.totals import Evidence
from fewlabels.metrics.measure import Measure
from fewlabels.records import Codes, Floats, Ints


def extreme_labels(
    evidence: Evidence, measure: Measure, rows: Ints, totals: Floats
) -> tuple[Codes, Codes]:
    """For these rows, the labels that make the metric lowest, and those that make it highest."""
    candidates = measure.possible_labels(rows, evidence.known)
    effects = measure.contributions(rows, candidates, measure.gradient(totals))
    candidates = np.broadcast_to(candidates, effects.shape)
    lowest, highest = (
        np.take_along_axis(candidates, at[None], 0)[0]
        for at in (effects.argmin(0), effects.argmax(0))
    )
    return lowest, highest


def ends_whatever_the_blanks(
    evidence: Evidence, interval: Interval, critical: float
) -> tuple[float, float]:
    """Each end is that of the interval which the least welcome answers would give."""
    measure, (low, high) = interval.measure, interval.ends(critical)
    if not measure.weight[evidence.gaps].any():
        return low, high
    for labels in extreme_labels(evidence, measure, evidence.gaps, interval.totals):
        filled = Interval.of(evidence.with_gaps_labeled(labels), measure, measure.limits)
        ends = measure.limits if np.isnan(filled.value) else filled.ends(critical)
        low, high = min(low, ends[0]), max(high, ends[1])
    return low, high
