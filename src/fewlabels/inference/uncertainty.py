"""How far an estimate may be from the truth: a score test of the linearised metric, inverted.

Wilson's interval asks what the variance would be if the share were `x` away, and solves
`x**2 = c**2 * V(x)`. Here the pool can get that far away in two ways: by more or less of
what the sample showed, or by surprises at any row (see `surprises.py`).
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from fewlabels.inference.judged_rows import squares_about
from fewlabels.inference.surprises import Path, surprise_paths
from fewlabels.inference.totals import Evidence, FrameShare
from fewlabels.metrics import constants
from fewlabels.metrics.measure import Measure
from fewlabels.records import Floats

# A score test shifts the ends by c**2 / 2 of the skew, where the Cornish-Fisher expansion has
# (2 c**2 + 1) / 6. This is their ratio near 95%, and it evens the two sides' misses.
SKEW_SHARE = 0.75


class Side(NamedTuple):
    """Below the estimate, or above it. All are in the metric's units, and fall like 1 / n."""

    growth: float  # of the variance, for each unit that the metric is away
    surprise: float  # what one more surprise among the answers would have done


@dataclass(frozen=True)
class Uncertainty:
    """`V(x) = sampling + frame + judged + growth * x - taper * x**2`."""

    sampling: float
    frame: float  # the variance of the frame as a sample of the pool
    taper: float
    sides: tuple[Side, Side]
    # For each side, the change of totals that moves the metric by 1: as seen, and by surprises.
    changes: tuple[tuple[Floats, Floats], ...]
    seen_share: float  # of `sampling`; the rest is by the beliefs
    largest: float  # the most that one answer has raised the estimate
    judged: float = 0.0  # the variance of a judge's rows as a sample of the frame

    @property
    def variance(self) -> float:
        return self.sampling + self.frame + self.judged

    def margins(self, critical: float, with_poisson: bool = True) -> tuple[float, float]:
        """How far the linearised metric may be below and above its estimate."""
        curve = 1 + critical**2 * self.taper
        if not curve > 0:
            return math.inf, math.inf
        # The normal approximation fails at counts of 0 and 1, so those get Poisson's bounds.
        none_seen = -math.log(math.erfc(critical / math.sqrt(2)))  # at 95%, the rule of three

        def margin(side: Side) -> float:
            shift = critical**2 * side.growth / 2
            root = (shift + math.sqrt(shift**2 + curve * critical**2 * self.variance)) / curve
            return max(root, with_poisson * none_seen * side.surprise)

        return margin(self.sides[0]), margin(self.sides[1])

    def moves(self, critical: float) -> list[Floats]:
        """The change of totals at each end. What was seen explains no more than its own spread."""
        moves = []
        for margin, (seen, surprising) in zip(self.margins(critical), self.changes, strict=True):
            spread = critical * math.sqrt(self.seen_share * self.sampling)
            part = min((1 - constants.SURPRISE_SHARE) * margin, spread)
            with np.errstate(invalid="ignore"):
                moves.append(part * seen + (margin - part) * surprising)
        return moves


class _Residuals(NamedTuple):
    variance: float
    path: Path  # upwards, with each answer counting for more or less as its residual says
    lowest: float  # of the answers' effects on the estimate
    highest: float
    each: Floats


def critical_value(confidence_level: float) -> float:
    return NormalDist().inv_cdf((1 + confidence_level) / 2)


def assess(
    evidence: Evidence, measure: Measure, totals: Floats, suspicion: Floats | None = None
) -> Uncertainty:
    """At these totals. `suspicion` is each row's assumed chance of holding a surprise."""
    gradient = measure.gradient(totals)
    mean, variance = measure.moments(evidence.beliefs, gradient)
    seen = _residuals(evidence, measure, gradient)
    paths = surprise_paths(evidence, measure, gradient, (mean, variance), suspicion)
    sides, changes, drifted = [], [], _drifted_growth(evidence, seen)
    effects = (-seen.lowest, seen.highest)
    for sign, path, own, other in zip((-1, 1), paths, effects, effects[::-1], strict=True):
        skew, as_seen = max(sign * seen.path.growth, sign * drifted), sign * seen.path.totals
        worst, surprise = (-math.inf, 0.0) if path is None else (path.growth, path.one_more)
        if measure.is_bounded:
            growth = bounded_growth(skew, worst)
        else:
            # With no ceiling, a lopsided sample is taken to have a longer tail than it has shown.
            tail = constants.LONGER_TAIL * measure.tail_power * math.isinf(measure.limits[sign > 0])
            growth = (skew + max(skew, worst, tail * (own - other), 0)) / 2
        sides.append(Side(growth, surprise))
        changes.append((as_seen, as_seen if path is None else path.totals))

    known = evidence.known
    mean[known.rows] = measure.contributions(known.rows, known.labels, gradient)[0]
    frame = sum(_frame_variance(s, measure, gradient, mean, variance) for s in evidence.shares)
    sampling, taper = _steadied(evidence, measure, seen.variance, variance)
    seen_share = seen.variance / sampling if sampling else 0.0
    judged = evidence.judged.variance(
        measure, gradient, (mean, variance), evidence.tallies, evidence.d
    )
    both = sides[0], sides[1]
    return Uncertainty(
        sampling, frame, taper, both, tuple(changes), seen_share, seen.highest, judged
    )


def bounded_growth(skew: float, surprise: float) -> float:
    return SKEW_SHARE * skew + constants.SURPRISE_SHARE * max(surprise - SKEW_SHARE * skew, 0)


def _steadied(
    evidence: Evidence, measure: Measure, observed: float, believed: Floats
) -> tuple[float, float]:
    """The sampling variance and the taper.

    Beliefs may raise the observed variance, but never lower it: the draws may have missed the rows
    that matter most, and a few residuals may all be small by luck.
    A share's variance falls towards its limits. A mean's grows about any other centre.
    """
    if not evidence.steps:
        return observed, 0.0
    draws, matters = evidence.draws, measure.matters
    n_drawn = int(np.count_nonzero(matters[draws.rows]))
    implied = float(evidence.exposure @ believed)
    reached = float(believed[draws.rows] @ (draws.unsampled * (draws.weight * draws.factor) ** 2))
    extra = constants.BELIEF_LABELS if len(evidence.beliefs.labels) else 0
    # In an average over classes, what counts is each class's labels, and those are always few.
    by_luck = (implied - observed) * (
        1 if measure.has_thin_ratios else extra / max(n_drawn + extra, 1)
    )
    sampling = observed + max(implied - reached, by_luck, 0)
    if not n_drawn:
        return sampling, 0.0
    n_rows, extra = max(float(evidence.d @ matters), 1), extra * measure.is_bounded
    taper = max(1 / (n_drawn + extra) - 1 / (n_rows + extra), 0.0)
    return sampling, taper if measure.is_bounded else -taper


def _residuals(evidence: Evidence, measure: Measure, gradient: Floats) -> _Residuals:
    draws = evidence.draws
    residuals = draws.weight * draws.residuals(measure, gradient, evidence.values)
    effects = draws.unsampled * residuals
    second, third = float(effects @ residuals), float(effects**2 @ residuals)
    change = draws.residual_totals(measure, evidence.values, effects * draws.weight * draws.factor)
    path = Path(third / second, change / second) if second > 0 else Path(0.0, change)
    variance = draws.variance(np.sqrt(draws.unsampled) * residuals)
    lowest, highest = float(effects.min(initial=0)), float(effects.max(initial=0))
    return _Residuals(variance, path, lowest, highest, residuals)


def _drifted_growth(evidence: Evidence, seen: _Residuals) -> float:
    """The skew about each added part's mean residual.

    Beliefs that were learned on earlier rows may be off for a whole part. That is no sign of a
    long tail, since a round's number of draws in the part is fixed.
    """
    if evidence.frame.part is None:
        return seen.path.growth
    part = evidence.frame.part[evidence.draws.rows]
    group = np.unique(part * len(evidence.steps) + evidence.draws.step, return_inverse=True)[1]
    means = np.bincount(group, seen.each) / (np.bincount(group) + constants.BELIEF_LABELS)
    centred = seen.each - means[group] * (part > 0)
    effects = evidence.draws.unsampled * centred
    second, third = float(effects @ centred), float(effects**2 @ centred)
    return third / second if second > 0 else seen.path.growth


def _frame_variance(
    share: FrameShare, measure: Measure, gradient: Floats, mean: Floats, variance: Floats
) -> float:
    """Of a stratified sample: the larger of what the answers show and the beliefs imply."""
    frame = share.frame
    if frame.is_whole_pool or not np.any(share.weight):
        return 0.0
    stratum, counts, excess = share.strata
    centre = (np.bincount(stratum, mean) / counts)[stratum]
    observed = squares_about(centre, excess, measure, gradient, share.tallies)
    implied = float((share.weight * excess * frame.d) @ (variance + (mean - centre) ** 2))
    return max(observed, implied)
