"""The one interval that estimates, gates and forecasts share."""

from __future__ import annotations

import math
from dataclasses import dataclass

from fewlabels.inference.totals import Evidence
from fewlabels.inference.uncertainty import Uncertainty, assess
from fewlabels.inference.unseen_rows import unseen_shifts, unseen_totals
from fewlabels.metrics.measure import Measure
from fewlabels.records import Floats


@dataclass(frozen=True)
class Interval:
    """All that the ends depend on, but for the critical value."""

    evidence: Evidence
    measure: Measure
    totals: Floats
    value: float
    uncertainty: Uncertainty
    unseen: float  # see `Measure.unseen_share`
    shifts: tuple[float, float] = (0.0, 0.0)  # of each end, for pool rows that the frame may lack

    @classmethod
    def of(cls, evidence: Evidence, measure: Measure, limits: tuple[float, float]) -> Interval:
        """With its value held within the limits."""
        totals = estimated_totals(evidence, measure)
        value = min(max(measure.value(totals), limits[0]), limits[1])
        unseen = measure.unseen_share(measure.totals(evidence.known))
        uncertainty = assess(evidence, measure, totals)
        shifts = unseen_shifts(evidence, measure, totals, uncertainty.variance)
        return cls(evidence, measure, totals, value, uncertainty, unseen, shifts)

    def sampling_ends(self, critical: float) -> tuple[float, float]:
        def ends_of(other: Measure) -> tuple[float, float]:
            interval = Interval.of(self.evidence, other, other.limits)
            return other.limits if math.isnan(interval.value) else interval.ends(critical)

        if own := self.measure.own_ends(self.totals, ends_of):
            return min(own[0], self.value), max(own[1], self.value)
        return self.measure.interval(self.value, *self.uncertainty.margins(critical))

    def ends(self, critical: float) -> tuple[float, float]:
        """They may lie past what is possible."""
        low, high = self.sampling_ends(critical)
        low, high = low + self.shifts[0], high + self.shifts[1]
        if self.unseen:
            return low - self.unseen * (self.value - self.measure.limits[0]), high + self.unseen
        return low, high


def estimated_totals(evidence: Evidence, measure: Measure) -> Floats:
    return measure.feasible(measure.sum(evidence.tallies), measure.totals(evidence.known))


def possible_range(evidence: Evidence, measure: Measure) -> tuple[float, float]:
    """The values that the known labels leave possible."""
    if may_lack_rows(evidence, measure) or unseen_totals(evidence, measure):
        return measure.limits
    # A sampled frame only estimates the weight of the rows that it stands for.
    unknown = evidence.unknown * (1 if evidence.frame.is_whole_pool else 1e6)
    return measure.bounds(measure.totals(evidence.known), unknown)


def may_lack_rows(evidence: Evidence, measure: Measure) -> bool:
    """Whether the pool may hold a kind of row that the frame has none of.

    The first scan counts every predicted class. An index does not, and neither counts slices.
    """
    frame = evidence.frame
    if frame.is_whole_pool:
        return False
    if frame.sample:
        return True
    return bool((frame.d[measure.scope()] > 1).any() and not measure.weight[frame.d > 0].all())
