"""A metric of the predictions alone. It needs no label, and errs only as the frame does."""

from __future__ import annotations

import numpy as np

from fewlabels.metrics.measure import MISSED, Measure
from fewlabels.records import Frame, Tally


def from_frame(frame: Frame, measure: Measure, may_lack_rows: bool) -> tuple[float, float, float]:
    """The value, its standard error, and how far rows that the frame lacks could move it."""
    rows = np.flatnonzero(frame.d)
    d, labels = frame.d[rows], measure.outputs.prediction[rows]
    totals = measure.totals(Tally.of(rows, labels, d))
    if frame.is_whole_pool:
        return measure.value(totals), 0.0, 0.0
    effects = measure.contributions(rows, labels[None], measure.gradient(totals))[0]
    stratum = frame.stratum[rows] + 1  # rows that stand for themselves add no variance
    counts = np.bincount(stratum)[stratum]
    deviations = effects - np.bincount(stratum, effects)[stratum] / counts
    variance = d * (d - 1) * counts / np.maximum(counts - 1, 1) @ deviations**2
    weight = measure.weight[rows]
    if not (
        may_lack_rows or any(part.outputs.most_predicted is not None for part in measure.parts)
    ):
        return measure.value(totals), round(float(np.sqrt(variance)), 12), 0.0
    size = min(float(d @ part.weight[rows]) for part in measure.parts) or 1
    missed = MISSED * (d.max() - 1) * weight.sum() / max(np.count_nonzero(weight), 1)
    return measure.value(totals), float(np.sqrt(variance)), float(missed / size)
