"""Rows that were drawn and have no label. Nothing is assumed about why, unless the user says."""

from __future__ import annotations

import numpy as np

from fewlabels.inference.extremes import extreme_labels
from fewlabels.inference.interval import Interval
from fewlabels.inference.totals import Evidence
from fewlabels.metrics.measure import Measure


def with_gaps_at_extremes(evidence: Evidence, measure: Measure) -> list[Evidence]:
    """As if the gaps had the least welcome answers, and the most. None if no gap matters."""
    if not measure.weight[evidence.gaps].any():
        return []
    filled = evidence.with_gaps_filled
    extremes = extreme_labels(filled, measure, evidence.gaps)
    return [filled.relabeled(evidence.gaps, labels) for labels in extremes]


def ends_whatever_the_blanks(
    evidence: Evidence, interval: Interval, critical: float
) -> tuple[float, float]:
    """Each end is that of the interval which the least welcome answers would give."""
    measure, (low, high) = interval.measure, interval.ends(critical)
    for case in with_gaps_at_extremes(evidence, measure):
        filled = Interval.of(case, measure, measure.limits)
        ends = measure.limits if np.isnan(filled.value) else filled.ends(critical)
        low, high = min(low, ends[0]), max(high, ends[1])
    return low, high
