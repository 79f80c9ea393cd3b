"""The number of pool rows behind a share."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from fewlabels.inference.uncertainty import critical_value
from fewlabels.metrics.base import Words
from fewlabels.metrics.measure import Measure
from fewlabels.records import Floats, Frame, is_cant_tell
from fewlabels.results import Estimate, counted
from fewlabels.snapshot.snapshot import Snapshot


def with_count(result: Estimate, snapshot: Snapshot, measure: Measure, words: Words) -> Estimate:
    """Unchanged, unless it is a measured share of rows that are known without labels."""
    rows = measure.denominator()
    if rows is None or math.isnan(result.low):
        return result
    frame, labels = snapshot.frame(), snapshot.evidence.history.labels
    size = float(frame.d @ rows)
    error = 0.0 if frame.is_whole_pool else _std_error(frame, rows)
    doubt = critical_value(result.confidence_level) * error
    count = size * result.value
    low = count - math.hypot(size * (result.value - result.low), doubt * result.value)
    high = count + math.hypot(size * (result.high - result.value), doubt * result.high)
    result = replace(result, count=count, count_low=max(low, 0.0), count_high=high)
    if words.counted is None:
        return result
    n_rows, interval = _in_words(count, max(low, 0.0), high)
    text = words.counted.format(count=n_rows, cls=f'"{result.pos_label}"') + interval
    if rows[labels.rows[is_cant_tell(labels.values)]].any():
        text += ', if the "can\'t tell" rows are like the others'
    return replace(result, _counted=f"{text}.")


def _in_words(count: float, low: float, high: float) -> tuple[str, str]:
    """As in "about 1,400 rows" and " (900 to 2,300)"."""
    if high - low < 1e-6:
        return counted(round(count), "row"), ""
    step = 10 ** max(math.floor(math.log10(high - low)) - 1, 0)  # a tenth of the width at most
    start = math.floor(low / step + 1e-9) * step or math.floor(low)  # some is not none
    end, middle = math.ceil(high / step - 1e-9) * step, round(count / step) * step or round(count)
    return f"about {counted(middle, 'row')}", f" ({start:,} to {end:,})"


def _std_error(frame: Frame, rows: Floats) -> float:
    """Of a sampled frame's count of some rows. It is 0 where they make up whole strata."""
    sampled = frame.stratum >= 0
    stratum, n_strata = frame.stratum[sampled], len(frame.sizes)
    n = np.maximum(np.bincount(stratum, minlength=n_strata), 1)
    share = np.bincount(stratum, rows[sampled], n_strata) / n
    spread = share * (1 - share) / np.maximum(n - 1, 1)
    return math.sqrt(np.maximum(frame.sizes - n, 0) * spread @ frame.sizes)
