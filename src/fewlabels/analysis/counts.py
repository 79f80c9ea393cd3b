"""The number of pool rows behind a share."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from fewlabels.inference.uncertainty import critical_value
from fewlabels.metrics.base import Words
from fewlabels.metrics.measure import Measure
from fewlabels.records import Floats, Frame, is_cant_tell
from fewlabels.results import Estimate, count_figures, with_count_sentence
from fewlabels.snapshot.snapshot import Snapshot


def with_count(result: Estimate, snapshot: Snapshot, measure: Measure, words: Words) -> Estimate:
    """Unchanged, unless it is a measured share of rows that are known without labels."""
    rows = measure.denominator()
    if rows is None or math.isnan(result.low):
        return result
    frame, evidence = snapshot.frame(), snapshot.evidence
    size = float(frame.d @ rows)
    doubt = critical_value(result.confidence_level) * _std_error(frame, rows)
    count = size * result.value
    low = count - math.hypot(size * (result.value - result.low), doubt * result.value)
    high = count + math.hypot(size * (result.high - result.value), doubt * result.high)
    result = replace(result, count=count, count_low=max(low, 0.0), count_high=high)
    if words.counted is None:
        return result
    n_rows, interval = count_figures(result)
    text = words.counted.format(count=n_rows, cls=f'"{result.pos_label}"') + interval
    if rows[evidence.answered & is_cant_tell(evidence.values)].any():
        text += ', if the "can\'t tell" rows are like the others'
    return with_count_sentence(result, f"{text}.")


def _std_error(frame: Frame, rows: Floats) -> float:
    """Of a sampled frame's count of some rows. It is 0 where they make up whole strata."""
    sampled = frame.stratum >= 0
    stratum, n_strata = frame.stratum[sampled], len(frame.sizes)
    n = np.maximum(np.bincount(stratum, minlength=n_strata), 1)
    share = np.bincount(stratum, rows[sampled], n_strata) / n
    spread = share * (1 - share) / np.maximum(n - 1, 1)
    return math.sqrt(np.maximum(frame.sizes - n, 0) * spread @ frame.sizes)
