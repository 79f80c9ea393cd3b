"""How far an estimate may be from the truth: the delta method, with guards for small samples."""

from __future__ import annotations

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from fewlabels.inference.totals import Evidence, FrameShare
from fewlabels.metrics.measure import Measure
from fewlabels.records import Floats

SURPRISE = 0.6  # the share of one unseen error's effect that the interval allows for
NO_ERROR_SEEN = 1.25  # at 95%, this makes the least margin 2.9 errors: about the rule of three
PRIOR_ERRORS = 2  # what beliefs count for, against the answers that test them
TAIL_SURPRISE, EARLY_TAIL_SURPRISE = 1.3, 100.0  # in a regression: 1.3 + 100 / n times the largest


@dataclass(frozen=True)
class Uncertainty:
    observed: float  # the variance that the rounds' residuals show
    implied: float  # the variance that the latest beliefs imply
    frame: float  # the variance of the frame as a sample of the pool
    jump: float  # h: what one more error among the answers would do. Wilson's 1/n.
    below: float  # the shares of the jump that apply on each side
    above: float
    # The variance and the jump of n random labels, over (N / n - 1).
    random_variance: float
    random_jump: float

    @property
    def variance(self) -> float:
        return max(self.observed, self.implied) + self.frame

    def margins(self, critical: float) -> tuple[float, float]:
        """How far the interval reaches below and above the value."""
        return self._margins(critical, self.variance, self.jump)

    def _margins(self, critical: float, variance: float, jump: float) -> tuple[float, float]:
        def margin(share: float) -> float:
            shift = critical**2 * share * jump / 2
            wilson = shift + math.sqrt(critical**2 * variance + shift**2)
            return max(wilson, NO_ERROR_SEEN * 2 * shift)

        return margin(self.below), margin(self.above)

    def random_labels(self, critical: float, width: float, n_pool: float) -> float:
        """How many uniformly drawn labels would give an interval of this width."""
        fewest, most = 1.0, n_pool
        for _ in range(30):
            middle = math.sqrt(fewest * most)
            odds = n_pool / middle - 1
            margins = self._margins(critical, self.random_variance * odds, self.random_jump * odds)
            fewest, most = (middle, most) if sum(margins) > width else (fewest, middle)
        return most


def critical_value(confidence_level: float) -> float:
    return NormalDist().inv_cdf((1 + confidence_level) / 2)


def assess(evidence: Evidence, measure: Measure, totals: Floats) -> Uncertainty:
    """The uncertainty of the measure at these totals."""
    gradient = measure.gradient(totals)
    mean, variance = measure.moments(evidence.beliefs, gradient)
    known = evidence.known
    mean[known.rows] = measure.contributions(known.rows, known.labels, gradient)[0]
    frame, squares = 0.0, 0.0
    for share in evidence.shares:
        share_variance, share_squares = _spread(share, measure, gradient, mean, variance)
        frame, squares = frame + share_variance, squares + share_squares
    below, above = _sides(measure, measure.value(totals))
    jump, random_jump = _jumps(evidence, measure, gradient)
    return Uncertainty(
        observed=_observed_variance(evidence, measure, gradient),
        implied=float(evidence.exposure @ variance)
        * _calibration(evidence, measure, gradient, variance),
        frame=frame,
        jump=jump,
        below=below,
        above=above,
        random_variance=max(squares, 0.0),
        random_jump=random_jump,
    )


def _calibration(evidence: Evidence, measure: Measure, gradient: Floats, variance: Floats) -> float:
    """Beliefs that have seen under half of the drawn labels are scaled down to fit the rest.

    After one large batch they are still the prior, whose doubt would otherwise never lift.
    """
    later = [step for step in evidence.steps if step.round.fit == evidence.steps[-1].round.fit]
    n_later, n_drawn = (sum(len(step.rows) for step in steps) for steps in (later, evidence.steps))
    if 2 * n_later <= n_drawn or not measure.label_type.has_bounded_errors:
        return 1.0
    rows = np.concatenate([step.rows for step in later])
    errors = [s.residuals(measure, gradient, evidence.values) * s.chance / s.d for s in later]
    prior = PRIOR_ERRORS * float(np.max(measure.error_slopes(gradient)[rows]) ** 2)
    seen, believed = float(np.square(np.concatenate(errors)).sum()), float(variance[rows].sum())
    return min((seen + prior) / (believed + prior), 1.0) if believed > 0 else 1.0


def _observed_variance(evidence: Evidence, measure: Measure, gradient: Floats) -> float:
    """Hajek's approximation for samples of fixed size, round by round."""
    total = 0.0
    for step, weight in zip(evidence.steps, evidence.weights, strict=True):
        residuals, unsampled = step.residuals(measure, gradient, evidence.values), 1 - step.chance
        n_random = np.count_nonzero(unsampled > 0)
        if n_random > 1:
            residuals = residuals - np.average(residuals, weights=unsampled)
            unsampled = unsampled * n_random / (n_random - 1)
        total += weight**2 * float(unsampled @ residuals**2)
    return total


def _spread(
    share: FrameShare, measure: Measure, gradient: Floats, mean: Floats, variance: Floats
) -> tuple[float, float]:
    """The frame's stratified sampling variance, and the pool's sum of squared contributions."""
    frame = share.frame
    stratum = np.where(frame.stratum >= 0, frame.stratum, len(frame.sizes))
    counts = np.maximum(np.bincount(stratum), 1)
    centre = (np.bincount(stratum, mean) / counts)[stratum]
    excess = np.maximum(frame.d - 1, 0) * (counts / np.maximum(counts - 1, 1))[stratum]
    observed, squares = 0.0, 0.0
    for tally in share.tallies:
        values = measure.contributions(tally.rows, tally.labels, gradient)
        squares += float(np.einsum("sn,sn,sn->", tally.mass, values, values))
        if not frame.is_whole_pool:
            values = values - centre[tally.rows]
            observed += float(
                np.einsum("sn,sn,sn->n", tally.mass, values, values) @ excess[tally.rows]
            )
    implied = share.weight * float((excess * frame.d) @ (variance + (mean - centre) ** 2))
    return share.weight * max(observed, implied), squares


def _jumps(evidence: Evidence, measure: Measure, gradient: Floats) -> tuple[float, float]:
    """What one error that the sample missed would have done: with this design, and at random.

    Rows count by their slope, so that those which the metric ignores do not dilute it.
    """
    slopes = measure.error_slopes(gradient, surprising_error(evidence, measure))
    leverage, present = evidence.leverage * ~evidence.answered, np.zeros(len(slopes))
    unknown = np.zeros(len(slopes))
    for share in evidence.shares:
        d = share.frame.d
        leverage += share.weight**2 * np.maximum(d - 1, 0)
        present += share.weight * (d > 0)
        unknown += share.weight * np.maximum(d - evidence.answered, 0)
    leverage /= np.maximum(present, 1e-12)  # a row meets only the rounds of its own frames
    importance = slopes * unknown
    tail = measure.rare_tail(evidence.d)
    if tail is not None and len(evidence.beliefs.labels):
        importance = importance * ~tail  # it would swallow the range: the notes describe it instead
    if not importance.any():
        return 0.0, 0.0
    effects = slopes * leverage
    if measure.n_classes > 2 and math.isfinite(reach := measure.error_reach()):
        # With many classes some are thin, and errors soon stop moving their ratios in proportion.
        effects = effects / (1 + 3 * effects / reach)
    jump, random_jump = np.average([effects, slopes], axis=1, weights=importance)
    if measure.label_type.has_bounded_errors:
        return SURPRISE * float(jump), SURPRISE * float(random_jump)
    # A loss has no ceiling, so allow for a few times the largest so far. Large losses sit where
    # draws are likeliest, which is where the leverage is least.
    least = float(np.quantile(effects[importance > 0], 0.005))
    n_drawn = sum(len(step.rows) for step in evidence.steps) or len(evidence.pool_rows)
    times = measure.tail_share * (TAIL_SURPRISE + EARLY_TAIL_SURPRISE / max(n_drawn, 1))
    largest = max(least, largest_effect(evidence, measure, gradient))
    return times * largest, times * float(random_jump)


def largest_effect(evidence: Evidence, measure: Measure, gradient: Floats) -> float:
    """The most that one drawn row's loss, standing for rows not drawn, has moved the metric."""
    largest = 0.0
    for step, weight in zip(evidence.steps, evidence.weights, strict=True):
        perfect = measure.outputs.prediction[step.rows]
        labels = np.where(np.isnan(evidence.values[step.rows]), perfect, evidence.values[step.rows])
        seen, ideal = measure.contributions(step.rows, np.stack([labels, perfect]), gradient)
        effects = weight * np.abs(seen - ideal) * (step.d / step.chance - 1)
        largest = max(largest, float(effects.max()))
    return largest


def surprising_error(evidence: Evidence, measure: Measure) -> float:
    """The size of an error that the sample may well have missed, where errors have one."""
    known, prediction = evidence.known, measure.outputs.prediction
    return measure.label_type.surprising_error(known.labels[0], known.rows, prediction)


def _sides(measure: Measure, value: float) -> tuple[float, float]:
    """Errors may hide on the worse side. In a poor model, so may successes on the better one."""
    if not measure.direction:
        return 1.0, 1.0
    badness = 1 - value if measure.direction > 0 else value / measure.limits[1]
    better = float(np.clip(2 * badness - 1, 0, 1))
    return (1.0, better) if measure.direction > 0 else (better, 1.0)
