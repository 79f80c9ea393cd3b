"""How an interval would narrow with more labels, if rows went on being drawn as they are now."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fewlabels.inference.draws import Draws
from fewlabels.inference.interval import Interval
from fewlabels.inference.judged_rows import JudgedRows, row_variances
from fewlabels.inference.surprises import working_beliefs
from fewlabels.inference.textbook import Textbook
from fewlabels.inference.totals import Evidence, FrameShare
from fewlabels.inference.uncertainty import Side, assess
from fewlabels.records import Beliefs, Fit, Floats, History

GROWTH = 0.1  # of the labels, from one imagined round to the next
LEARNING = 0.25  # a label's variance falls with this power of the labels, where beliefs help most
GROUPS = 200  # of rows with like weights, which stand in for the rows


def imagined_start(history: History, design: Fit, beliefs: Beliefs) -> Evidence:
    """Evidence as if one row had been drawn by `design`, and the beliefs were right."""
    fit = replace(design, beliefs=beliefs)
    evidence = Evidence(replace(history, rounds=(), fit=lambda number: fit, latest_fit=0))
    d, is_open = evidence.frame.d, (evidence.frame.d > 0) & ~evidence.answered
    d = d if design.phase is None else d * design.phase.weight
    weights = design.weights[is_open].astype(np.float64)
    evidence.leverage[is_open] = d[is_open] * (weights.sum() / weights - 1)
    evidence.exposure = d * evidence.leverage
    evidence.shares = [FrameShare(evidence.frame, 1.0, evidence.guess())]
    return evidence


def project(
    evidence: Evidence, interval: Interval, design: Fit, verdicts: float = 1.0
) -> Iterator[tuple[int, Interval]]:
    """Growing counts of further labels, from 0 to all that the design draws, with the interval
    then. A judge is taken to have seen `verdicts` times the rows that it has.
    """
    measure, now, d = interval.measure, interval.uncertainty, evidence.frame.d
    mean, variance = measure.moments(
        evidence.beliefs if len(evidence.beliefs.labels) else working_beliefs(evidence, measure),
        interval.gradient,
    )
    if not len(design.beliefs.labels):  # such a method gains nothing from knowing a row's mean
        variance = variance + mean**2
    implied = float(evidence.exposure @ variance)
    sampling = later = now.sampling if evidence.steps else implied
    if len(design.beliefs.labels):
        # Where the labels so far are noisier than the beliefs imply, that is partly bad luck and
        # partly early beliefs, and neither will last. Later labels are put halfway between the two.
        later = math.sqrt(sampling * implied) or sampling
    if not variance.any():
        variance = np.square(measure.weight)
    stakes, judged = d**2 * variance, 0.0
    if (phase := design.phase) is not None:
        given, without = row_variances(phase, measure, interval.gradient, design.beliefs, d)
        stakes = (d * phase.weight / verdicts) ** 2 * np.where(phase.factor > 0, given, without)
        unsampled = np.maximum(1 / (verdicts * phase.chance) - 1, 0)
        judged = phase.share**2 * float(d**2 * unsampled @ without)
    at_end = np.zeros_like(now.sides)
    if not evidence.frame.is_whole_pool:
        labeled = copy.copy(evidence)
        labeled.leverage, labeled.steps, labeled.draws = np.zeros(len(d)), [], Draws([], d[:0])
        labeled.judged = JudgedRows(len(d))
        vars(labeled).pop("unlabeled", None)
        at_end = np.array(assess(labeled, measure, interval.totals).sides)

    def scaled(share: float, gain: float = 1.0) -> Interval:
        """With the labels so far making up this share of the estimate."""
        below, above = (Side(*side) for side in at_end + share * (np.array(now.sides) - at_end))
        uncertainty = replace(
            now,
            sampling=share**2 * sampling + share * (1 - share) * later * gain,
            judged=(share * now.judged**0.5 + (1 - share) * judged**0.5) ** 2,
            taper=share * now.taper,
            sides=(below, above),
        )
        tangent, plain = interval.readings
        return replace(
            interval,
            uncertainty=uncertainty,
            readings=(tangent, tangent + share * (plain - tangent)),
            bias=(share * interval.bias[0], share * interval.bias[1]),
        )

    yield 0, scaled(1.0)
    copies = (verdicts - evidence.answered) * ((design.weights > 0) & (d > 0))
    is_open = copies > 0
    so_far, precision = float(evidence.exposure @ variance), 1.0
    n_drawn = len(evidence.draws.rows)
    rounds = _future_rounds(design.weights[is_open], stakes[is_open], copies[is_open], n_drawn)
    textbook = Textbook.of(measure, evidence.tallies, interval.totals, evidence.d)
    # What verdicts save comes at once, and is no sign of learning to come.
    power, gains = _learning_power(textbook, implied, n_drawn) if phase is None else 0.0, 0.0
    for n_more, round_variance in rounds:
        if not (round_variance > 0 and so_far > 0):
            yield n_more, scaled(0.0)
            continue
        precision += so_far / round_variance
        gains += so_far / round_variance * (1 + n_more / (n_drawn + 50)) ** -power
        yield n_more, scaled(1 / precision, gains / (precision - 1))


def _learning_power(textbook: Textbook, implied: float, n_drawn: int) -> float:
    """Beliefs that have saved much so far tend to go on improving, and others do not."""
    if not (n_drawn and implied > 0):
        return 0.0
    variance_ratio = textbook.variance * (1 / n_drawn - 1 / textbook.n_rows) / implied
    return LEARNING * (1 - 1 / max(variance_ratio, 1.0))


def _future_rounds(
    weights: Floats, variance: Floats, copies: Floats, n_drawn: int
) -> Iterator[tuple[int, float]]:
    """The labels so far and each round's variance, as the rows that are favoured get used up."""
    n_open, n_more = len(weights), 0
    if not n_open:
        return
    order = np.argsort(weights, kind="stable")
    heavy = n_open - np.geomspace(1, n_open, GROUPS).round().astype(np.intp)
    starts = np.union1d(heavy, np.arange(GROUPS) * n_open // GROUPS)
    left, n_open = np.add.reduceat(copies[order], starts), int(copies.sum())
    weight, spread = (
        np.add.reduceat((x * copies)[order], starts) / left for x in (weights, variance)
    )
    while (size := max(1, round(GROWTH * (n_drawn + n_more)))) < n_open - n_more:
        chance = _chances(weight, left, size)
        n_more += size
        yield n_more, float((left * spread) @ (1 / chance - 1))
        left = left * (1 - chance)
    yield n_open, 0.0


def _chances(weight: Floats, left: Floats, size: int) -> Floats:
    """Proportional to the weights, capped at 1, and summing to `size` over the rows left."""
    capped = np.zeros(len(weight), bool)
    while True:
        scale = (size - left[capped].sum()) / (left @ (weight * ~capped))
        if not (over := ~capped & (scale * weight > 1)).any():
            return np.where(capped, 1.0, scale * weight)
        capped |= over
