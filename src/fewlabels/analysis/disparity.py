"""The largest gap between slices, with an interval that allows for having picked them."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from fewlabels.analysis.estimates import estimate
from fewlabels.errors import FewlabelsError
from fewlabels.records import Floats
from fewlabels.results import Estimate, Note, briefs, with_notes, without_count
from fewlabels.snapshot.columns import ByColumns, study_slices
from fewlabels.snapshot.quantity import Quantity, measure_of
from fewlabels.snapshot.slicing import Bins
from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.values.text import listed


def disparity(
    snapshot: Snapshot, quantity: Quantity, by: ByColumns, bins: Bins, ratio: bool
) -> Estimate:
    """The true gap is at least that of any pair, so its lower end is the highest of all pairs',
    which hold together by Tukey's rule. It is one pair's, so the upper end needs no such rule.
    """
    limits = measure_of(snapshot, quantity).limits
    quantities = [replace(quantity, slice=one) for one in study_slices(snapshot, by, bins)]
    plain = [estimate(snapshot, one) for one in quantities]
    if len(plain) < 2:
        raise FewlabelsError(f'There is only the slice "{plain[0].slice}". Name another column.')
    if ratio and min(one.value for one in plain) < 0:
        raise FewlabelsError(
            f"{plain[0].metric} is below 0 in a slice. Leave out ratio= (--ratio)."
        )
    is_open = [bool(snapshot.evidence.unknown @ q.slice.rows) for q in quantities if q.slice]
    known = [one for one in plain if not math.isnan(one.value)]
    undefined = {
        str(o.slice): x for o, x in zip(plain, is_open, strict=True) if math.isnan(o.value)
    }
    result = replace(
        without_count(plain[0]),
        slice="lowest over highest" if ratio else "highest minus lowest",
        n_labels=sum(one.n_labels for one in plain),
        **dict.fromkeys(("value", "low", "high", "std_error"), math.nan),  # type: ignore[arg-type]
        judges=(),
    )
    if len(known) < 2:
        return with_notes(result, [Note("Undefined: fewer than two slices have an estimate.")])

    strict = _tukey_level(quantity.level, len(known))
    again = (estimate(snapshot, replace(one, level=strict)) for one in quantities)
    together = list(again) if known[2:] else known
    pairs = _ratios if ratio else _gaps
    surely = pairs(*_ends([one for one in together if not math.isnan(one.value)], limits))[0]
    perhaps = pairs(*_ends(known, limits))[1]
    lowest, highest = (pick(known, key=lambda one: one.value) for pick in (min, max))
    others = ~np.eye(len(known), dtype=bool)
    least, most = float(surely[others].max()), float(perhaps[others].max())
    if any(undefined.values()):
        most = math.inf
    if ratio:  # so far it was the highest over the lowest
        value = lowest.value / highest.value if highest.value else math.nan
        low, high = 1 / most if most else math.nan, 1 / max(least, 1)
    else:
        value = highest.value - lowest.value
        low, high = max(least, 0), min(most, limits[1] - limits[0])
    if not math.isnan(value):
        low, high = (
            (value, value) if math.isclose(low, high) else (min(low, value), max(high, value))
        )
        error = math.nan if ratio else math.hypot(lowest.std_error, highest.std_error)
        result = replace(result, value=value, low=low, high=high, std_error=error * (low < high))
    text = f"Highest: {highest.slice}, {highest.value:.3g}. Lowest: {lowest.slice}, "
    notes = [Note(f"{text}{lowest.value:.3g}.", "reading")]
    if low < high:
        notes.append(Note("Chance alone spreads slices apart, so go by the interval.", brief=""))
    if undefined:
        how = "so the interval allows for any value" if most == math.inf else "and is left out"
        notes.append(Note(f"The metric is undefined for {listed(list(undefined))}, {how}."))
    return with_notes(result, [*notes, *map(Note, briefs(*known))])


def _tukey_level(level: float, n_slices: int) -> float:
    """The level of each pair's interval, at which all pairs' hold together."""
    from scipy.stats import studentized_range

    return math.erf(float(studentized_range.ppf(level, n_slices, np.inf)) / 2)


def _ends(found: list[Estimate], limits: tuple[float, float]) -> tuple[Floats, Floats, Floats]:
    low, value, high = np.array([(one.low, one.value, one.high) for one in found]).T
    return np.fmax(low, limits[0]), value, np.fmin(high, limits[1])


def _gaps(low: Floats, value: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Each slice less each other, by Newcombe's (1998) method 10."""
    gaps, below, above = value[:, None] - value, value - low, high - value
    return gaps - np.hypot(below[:, None], above), gaps + np.hypot(above[:, None], below)


def _ratios(low: Floats, value: Floats, high: Floats) -> tuple[Floats, Floats]:
    """The same for logarithms. Where a value is 0, the ends alone decide."""
    low = np.maximum(low, 0)
    with np.errstate(all="ignore"):
        least, most = np.exp(_gaps(np.log(low), np.log(value), np.log(high)))
        least = np.where(np.isnan(least), low[:, None] / high, least)
        most = np.where(np.isnan(most), high[:, None] / low, most)
    return np.nan_to_num(least, posinf=np.inf), np.nan_to_num(most, posinf=np.inf)
