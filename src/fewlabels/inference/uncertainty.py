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
from fewlabels.inference.surprises import disputes, surprise_paths
from fewlabels.inference.totals import Evidence, FrameShare
from fewlabels.metrics import constants
from fewlabels.metrics.measure import Measure
from fewlabels.records import Floats, Tally

# A score test shifts the ends by c**2 / 2 of the skew, where the Cornish-Fisher expansion has
# (2 c**2 + 1) / 6. This is their ratio near 95%, and it evens the two sides' misses.
SKEW_SHARE = 0.75
ROUNDING = 1e-12  # of the metric's terms: residuals that are smaller tell nothing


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
    disputed: float  # see `Disputes.reach`
    judged: float = 0.0  # the variance of a judge's rows as a sample of the frame

    @property
    def variance(self) -> float:
        return self.sampling + self.frame + self.judged

    def margins(self, critical: float, with_poisson: bool = True) -> tuple[float, float]:
        """How far the linearised metric may be below and above its estimate."""
        if not 1 + critical**2 * self.taper > 0:
            return math.inf, math.inf
        growth, surprise = np.transpose(self.sides)
        alpha = math.erfc(critical / math.sqrt(2)) if with_poisson else 1.0
        below, above = margin(critical, alpha, self.variance, growth, surprise, self.taper).tolist()
        return below, above

    def moves(self, critical: float) -> list[Floats]:
        """The change of totals at each end. What was seen explains no more than its own spread."""
        moves = []
        for whole, (seen, surprising) in zip(self.margins(critical), self.changes, strict=True):
            spread = critical * math.sqrt(self.seen_share * self.sampling)
            part = min((1 - constants.SURPRISE_SHARE) * whole, spread)
            with np.errstate(invalid="ignore"):
                moves.append(part * seen + (whole - part) * surprising)
        return moves


class _Seen(NamedTuple):
    """What one phase of the sample showed: the draws from the frame, or the frame itself."""

    variance: float
    residuals: Floats
    effects: Floats  # the part of each residual that is owed to sampling
    change: Floats  # of the totals, with each row counting for more or less as its effect says


def critical_value(confidence_level: float) -> float:
    return NormalDist().inv_cdf((1 + confidence_level) / 2)


def margin(
    critical: Floats | float,
    alpha: float,
    variance: Floats | float,
    growth: Floats,
    surprise: Floats,
    taper: float = 0.0,
) -> Floats:
    """The root of `x**2 = c**2 * V(x)`. The normal approximation fails at counts of 0 and 1, so it
    is at least Poisson's bound, which at 95% is the rule of three.
    """
    curve, shift = 1 + critical**2 * taper, critical**2 * growth / 2
    root = (shift + np.sqrt(shift**2 + curve * critical**2 * variance)) / curve
    reach: Floats = np.maximum(root, -math.log(alpha) * surprise)
    return reach


def assess(
    evidence: Evidence, measure: Measure, totals: Floats, suspicion: Floats | None = None
) -> Uncertainty:
    """At these totals. `suspicion` is each row's assumed chance of holding a surprise."""
    gradient = measure.gradient(totals)
    mean, variance = measure.moments(evidence.beliefs, gradient)
    paths = surprise_paths(evidence, measure, totals, gradient, (mean, variance), suspicion)
    known = evidence.known
    mean[known.rows] = measure.contributions(known.rows, known.labels, gradient)[0]
    drawn = _draws_seen(evidence, measure, gradient)
    frames = [
        _frame_seen(evidence, share, measure, gradient, (mean, variance))
        for share in evidence.shares
        if not share.frame.is_whole_pool and np.any(share.weight)
    ]
    phases = [drawn, *frames]
    noise = (ROUNDING * float(np.abs(gradient) @ np.abs(totals))) ** 2
    second, seen = _skew(phases, noise)
    change = np.sum([one.change for one in phases], axis=0) / (second or 1.0)
    drifted = seen
    if len(evidence.beliefs.labels) or evidence.frame.part is not None:
        drifted = _skew([_less_drift(evidence, drawn), *frames], noise)[1]
    effects = [max(float((s * one.effects).max(initial=0)) for one in phases) for s in (-1, 1)]
    sides, changes = [], []
    for sign, path, own, other in zip((-1, 1), paths, effects, effects[::-1], strict=True):
        skew, as_seen = max(sign * seen, sign * drifted), sign * change
        if measure.is_paired:  # a run of one model's wins says nothing of the other's being rare
            skew = max(skew, 0.0)
        worst, surprise = (-math.inf, 0.0) if path is None else (path.growth, path.one_more)
        if measure.is_bounded:
            growth = float(bounded_growth(skew, worst))
        else:
            # With no ceiling, a lopsided sample is taken to have a longer tail than it has shown.
            tail = constants.LONGER_TAIL * measure.tail_power * math.isinf(measure.limits[sign > 0])
            growth = (skew + max(skew, worst, tail * (own - other), 0)) / 2
        sides.append(Side(growth, surprise))
        changes.append((as_seen, as_seen if path is None else path.totals))

    frame = sum(one.variance for one in frames)
    sampling, taper = _steadied(evidence, measure, drawn.variance, variance)
    disputed = disputes(evidence, measure, gradient, drawn.variance)
    sampling = max(sampling, disputed.variance)
    if measure.is_paired and (lost := evidence.cant_tell_share):
        # Where two models agree, the only surprise is a row that leaves the mean.
        sampling = max(sampling, lost * (1 - lost) * float(evidence.exposure @ mean**2))
    seen_share = drawn.variance / sampling if sampling else 0.0
    judged = evidence.judged.variance(
        measure, gradient, (mean, variance), evidence.tallies, evidence.d
    )
    both = sides[0], sides[1]
    return Uncertainty(
        sampling, frame, taper, both, tuple(changes), seen_share, effects[1], disputed.reach, judged
    )


def bounded_growth(skew: Floats | float, surprise: Floats | float) -> Floats:
    seen = SKEW_SHARE * skew
    return seen + constants.SURPRISE_SHARE * np.maximum(surprise - seen, 0)


def _steadied(
    evidence: Evidence, measure: Measure, observed: float, believed: Floats
) -> tuple[float, float]:
    """The sampling variance and the taper.

    Beliefs may raise the observed variance, but never lower it: the draws may have missed the rows
    that matter most, and a few residuals may all be small by luck.
    A share's variance falls towards its limits, but not that of a difference near 0. A mean's grows
    about any other centre.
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
    if not n_drawn:  # with no ceiling, beliefs alone bound a mean no better than one draw does
        return sampling, -1.0 if sampling and not measure.is_bounded else 0.0
    n_rows, extra = max(float(evidence.d @ matters), 1), extra * measure.is_bounded
    taper = max(1 / (n_drawn + extra) - 1 / (n_rows + extra), 0.0)
    return sampling, taper * (not measure.is_paired) if measure.is_bounded else -taper


def _skew(phases: list[_Seen], noise: float) -> tuple[float, float]:
    """The second moment, and the third over that: the variance's growth, by the errors seen."""
    second = sum(float(one.effects @ one.residuals) for one in phases)
    third = sum(float(one.effects**2 @ one.residuals) for one in phases)
    return (second, third / second) if second > noise else (0.0, 0.0)


def _draws_seen(evidence: Evidence, measure: Measure, gradient: Floats) -> _Seen:
    draws = evidence.draws
    residuals = draws.weight * draws.residuals(measure, gradient, evidence.values)
    effects = draws.unsampled * residuals
    change = draws.residual_totals(measure, evidence.values, effects * draws.weight * draws.factor)
    return _Seen(draws.variance(np.sqrt(draws.unsampled) * residuals), residuals, effects, change)


def _less_drift(evidence: Evidence, drawn: _Seen) -> _Seen:
    """About each round's mean residual in each part of the pool.

    The first beliefs, or those learned on earlier rows, may be off for a whole part. That is no
    sign of a long tail, since a round's number of draws in the part is fixed.
    """
    part = 0 if evidence.frame.part is None else evidence.frame.part[evidence.draws.rows]
    group = np.unique(part * len(evidence.steps) + evidence.draws.step, return_inverse=True)[1]
    means = np.bincount(group, drawn.residuals) / (np.bincount(group) + constants.BELIEF_LABELS)
    centred = drawn.residuals - means[group]
    return drawn._replace(residuals=centred, effects=evidence.draws.unsampled * centred)


def _frame_seen(
    evidence: Evidence,
    share: FrameShare,
    measure: Measure,
    gradient: Floats,
    moments: tuple[Floats, Floats],
) -> _Seen:
    """Of a stratified sample. Its variance is the larger of what answers show and beliefs imply."""
    (stratum, counts, excess), (mean, variance) = share.strata, moments
    known, beliefs, d = evidence.known, evidence.beliefs, share.weight * share.frame.d

    def of_stratum(values: Floats) -> Floats:
        means: Floats = np.bincount(stratum, values) / counts
        return means[stratum]

    centre = of_stratum(mean)
    residuals, effects = d * (mean - centre), excess * (mean - centre)
    observed = squares_about(centre, excess, measure, gradient, share.tallies)
    implied = float((excess * d) @ variance + effects @ residuals)
    mass = effects * d
    mass -= of_stratum(mass)
    change = measure.totals(Tally(known.rows, known.labels, mass[None, known.rows]))
    mass[known.rows] = 0
    if len(beliefs.labels):
        change = change + measure.expected_totals(beliefs, mass)
    return _Seen(max(observed, implied), residuals, effects, change)
