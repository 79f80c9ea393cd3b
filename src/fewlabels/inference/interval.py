"""The one interval that estimates, gates and forecasts share."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from fewlabels.inference.tail import Tail
from fewlabels.inference.thin_ratios import smoothed_tangent
from fewlabels.inference.totals import Evidence
from fewlabels.inference.uncertainty import Uncertainty, assess
from fewlabels.inference.unseen_rows import unseen_shifts, unseen_totals
from fewlabels.metrics import constants
from fewlabels.metrics.measure import Measure
from fewlabels.records import Floats, Ints, Tally

ROUNDING = 1e-9


@dataclass(frozen=True)
class Interval:
    """All that the ends depend on, but for the critical value."""

    evidence: Evidence
    measure: Measure
    totals: Floats  # at which the metric is linearised
    gradient: Floats
    known: Floats
    value: float
    # The value, by the tangent at `totals` and by the formula. They differ only for thin ratios.
    readings: tuple[float, float]
    uncertainty: Uncertainty
    bias: tuple[float, float]  # see `Measure.ratio_bias`
    shifts: list[tuple[float, float]]  # see `unseen_shifts`
    may_assume: bool
    tail: Tail | None  # set if the interval assumes that misses thin out

    @classmethod
    def of(
        cls, evidence: Evidence, measure: Measure, limits: tuple[float, float], assume: bool = True
    ) -> Interval:
        """With its value held within the limits. `assume` allows the assumption about a tail."""
        evidence = evidence.about(measure)
        known, unbiased = measure.totals(evidence.known), measure.sum(evidence.tallies)
        totals, tangent, plain = readings(evidence, measure, known, unbiased)
        tangent, plain = np.clip([tangent, plain], *limits).tolist()
        tail = Tail.of(measure, evidence.d) if assume else None
        if tail is not None and not tail.is_borne_out(evidence):
            tail = None
        suspicion = None if tail is None else tail.fade**constants.MISS_POWER
        uncertainty = assess(evidence, measure, totals, suspicion)
        return cls(
            evidence,
            measure,
            totals,
            measure.gradient(totals),
            known,
            tangent if len(evidence.beliefs.labels) else plain,
            (tangent, plain),
            uncertainty,
            measure.ratio_bias(totals, known, unbiased),
            unseen_shifts(evidence, measure, totals, uncertainty.variance),
            assume,
            tail,
        )

    def sampling_ends(self, critical: float) -> tuple[float, float]:
        def ends_of(other: Measure) -> tuple[float, float]:
            interval = Interval.of(self.evidence, other, other.limits, self.may_assume)
            return other.limits if math.isnan(interval.value) else interval.ends(critical)

        if own := self.measure.own_ends(self.totals, ends_of):
            return min(own[0], self.value), max(own[1], self.value)
        return self.smooth_ends(critical)

    def smooth_ends(self, critical: float) -> tuple[float, float]:
        margins, moves = self.uncertainty.margins(critical), self.uncertainty.moves(critical)
        least = (self.uncertainty.variance**0.5,) * 2
        normal_margin = critical * self.uncertainty.variance**0.5
        if self.measure.is_paired:  # its two formulas may cancel, but not on the disputed rows
            least = (max(normal_margin, self.uncertainty.disputed),) * 2
        elif self.measure.has_thin_ratios:  # a value that was read off the tangent errs along it
            least = self.uncertainty.margins(critical, with_poisson=False)
        low, high = map(self._end, (-1, 1), margins, moves, least)
        return self.measure.allowed_ends((low, high), self.value, normal_margin)

    def _end(self, sign: int, margin: float, move: Floats, least: float) -> float:
        """By the formula at the moved totals, which for a ratio is close to Fieller's rule."""
        tangent, plain = self.readings
        if margin < math.inf and move.any():  # with no way to move the totals, the margin stands
            curved, part = sign * self._change(move), move / 2
            # Far out, the formula may turn back, so its furthest point may lie between.
            while curved < (nearer := sign * self._change(part)) - ROUNDING:
                curved, part = nearer, part / 2
            margin = float(np.maximum(curved, min(margin, least)))
        margin = math.inf if math.isnan(margin) else max(margin, 0.0)
        beyond = max(sign * (plain - tangent), 0)
        # Where the formula's reading is the value, that may err as far as the tangent's.
        reach = math.hypot(margin, beyond) if len(self.evidence.beliefs.labels) else margin + beyond
        return tangent + sign * reach

    def _change(self, move: Floats) -> float:
        """Past what the known labels allow, it goes on along the tangent."""
        moved = self.measure.feasible(self.totals + move, self.known)
        change = self.measure.value(moved) - self.measure.value(self.totals)
        return float(change + self.gradient @ (self.totals + move - moved))

    def ends(self, critical: float) -> tuple[float, float]:
        """They may lie past what is possible."""
        return self.widened(*self.sampling_ends(critical), critical)

    def widened(self, low: float, high: float, critical: float) -> tuple[float, float]:
        """For the rows and classes that sampling error does not speak for."""
        down, up = (move + critical * error for move, error in self.shifts)
        return low - down - self.bias[0], high + up + self.bias[1]


def estimated_totals(evidence: Evidence, measure: Measure) -> Floats:
    return measure.feasible(measure.sum(evidence.tallies), measure.totals(evidence.known))


def estimated_value(evidence: Evidence, measure: Measure) -> float:
    known, unbiased = measure.totals(evidence.known), measure.sum(evidence.tallies)
    _, tangent, plain = readings(evidence, measure, known, unbiased)
    return tangent if len(evidence.beliefs.labels) else plain


def readings(
    evidence: Evidence, measure: Measure, known: Floats, unbiased: Floats
) -> tuple[Floats, float, float]:
    """Where to linearise, and the value by the tangent there and by the formula."""
    totals = measure.feasible(unbiased, known)
    plain = measure.value(totals)
    if not measure.has_thin_ratios or math.isnan(plain):
        return totals, plain, plain
    return *smoothed_tangent(evidence, measure, unbiased, known), plain


def possible_range(
    evidence: Evidence, measure: Measure, doubted: Ints | None = None
) -> tuple[float, float]:
    """The values that the known labels leave possible, were the `doubted` rows to get one too."""
    evidence = evidence.about(measure)
    if may_lack_rows(evidence, measure) or unseen_totals(evidence, measure):
        return measure.limits
    # A sampled frame only estimates the weight of the rows that it stands for.
    unknown = evidence.unknown * (1 if evidence.frame.is_whole_pool else 1e6)
    if doubted is not None:
        unknown = unknown + np.bincount(doubted, minlength=len(unknown))
    known = measure.totals(evidence.known)
    # A row that cannot be labeled leaves the mean, so that the others count for more.
    all_count = evidence.frame.is_whole_pool and not evidence.cant_tell_share
    if all_count and (rows := measure.moot_rows()).size:
        known = known + measure.totals(
            Tally.of(rows, measure.outputs.prediction[rows], unknown[rows])
        )
        unknown[rows] = 0
    return measure.bounds(known, unknown)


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
