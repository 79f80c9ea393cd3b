"""Bounds that hold however often they are looked at: a confidence sequence over rounds.

Each round's error has mean zero given all earlier rounds. With weights that are fixed before the
draw, the weighted errors add up to a martingale, which is close to a Brownian motion. The bounds
are Robbins' normal mixture for it, with an estimated variance: the asymptotic confidence sequence
of Waudby-Smith et al. (arXiv 2103.06476).
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fewlabels.inference.blanks import extreme_labels
from fewlabels.inference.interval import Interval, estimated_totals, estimated_value, possible_range
from fewlabels.inference.totals import Evidence, with_answers
from fewlabels.metrics.measure import Measure
from fewlabels.records import Bools, History, Ints, Round

MIXTURE_LABELS = 50  # the mixture's scale: the bounds are tightest at about 7 times this
# A sum that is seen only at the rounds' ends overshoots the boundary, by 0.583 standard deviations
# of a step (Siegmund's correction). Half of that is taken back, and half is left for skewness.
OVERSHOOT = 0.583 / 2
LONGEST_BLANK_END = 2  # a round with more rows blank at its end is still being labeled


class Bounds(NamedTuple):
    value: float
    low: float
    high: float
    rows: Ints  # with an answer, in completed rounds
    blanks: Ints  # without one, in completed rounds
    n_waiting: int  # answers that would complete the other rounds that were begun
    is_exact: bool = False


def sequential_critical_value(labels: float, last_step: float, alpha: float) -> float:
    """The standard errors that the sum ever exceeds, on one side, with a chance below `alpha`."""
    time = labels / MIXTURE_LABELS
    mixture = math.sqrt(2 * (1 + 1 / time) * math.log(1 + math.sqrt(1 + time) / (2 * alpha)))
    return mixture - OVERSHOOT * math.sqrt(last_step / labels)


def is_complete(round_: Round, answered: Bools, seeds: Bools) -> bool:
    """Whether the labeler has come to its end.

    Blanks do not hold a round back, or rounds with hard rows would be the ones left out.
    """
    if answered[round_.rows].all():
        return True
    end = round_.rows[round_.shown][-1 - LONGEST_BLANK_END :]
    return round_.reached == len(round_.rows) and bool((answered[end] & ~seeds[end]).any())


def sequential_bounds(evidence: Evidence, measure: Measure, alpha: float) -> Bounds:
    """Each bound is wrong, at any time at all, with a chance of at most `alpha`."""
    history, answered = evidence.history, evidence.answered
    complete = [is_complete(round_, answered, evidence.seeds) for round_ in history.rounds]
    rounds = [r for r, done in zip(history.rounds, complete, strict=True) if done]
    begun = [r for r, done in zip(history.rounds, complete, strict=True) if not done and r.reached]
    drawn, waiting = _rows_of(rounds), _rows_of(begun)
    blanks = drawn[~answered[drawn]]
    low, high = possible_range(evidence, measure)
    known = measure.value(measure.totals(evidence.known))
    result = Bounds(
        math.nan, low, high, drawn[answered[drawn]], blanks, int((~answered[waiting]).sum())
    )
    if evidence.frame.is_whole_pool and not evidence.unknown @ measure.weight > 0:
        return result._replace(value=known, low=known, high=known, is_exact=True)
    if not rounds or math.isnan(known):
        return result

    weights, steps = _weights(history, rounds)
    last_step = 0.0 if history.is_open_ended else steps[-1]
    critical = sequential_critical_value(sum(steps), last_step, alpha)
    completed = replace(history, rounds=tuple(replace(r, reached=len(r.rows)) for r in rounds))
    is_census = answered[evidence.frame.d > 0].all()
    weighed = evidence if is_census else Evidence(completed, weights)
    totals = estimated_totals(weighed, measure)
    worst = best = weighed
    if len(blanks):
        # Nothing is assumed about why a row is blank: each bound takes the label that hurts it.
        worst, best = (
            Evidence(with_answers(completed, blanks, labels_), weights)
            for labels_ in extreme_labels(evidence, measure, blanks, totals)
        )
    lower, upper = _interval(worst, measure, critical)
    if best is not worst:
        upper = _interval(best, measure, critical)[1]
    value, lower, upper = np.clip(
        [estimated_value(weighed, measure), lower, upper], low, high
    ).tolist()
    return result._replace(value=value, low=lower, high=upper)


def _rows_of(rounds: list[Round]) -> Ints:
    return np.unique(np.concatenate([np.empty(0, np.intp), *(round_.rows for round_ in rounds)]))


def _weights(history: History, rounds: list[Round]) -> tuple[list[float], list[float]]:
    """Each round's weight, known before its draw, and the labels that it is worth.

    Those add up to the Brownian motion's time if every label is equally noisy. Better beliefs, and
    the frame's own error, which no round renews, only slow the true time: that is the safe side.
    """
    weights, steps = [], []
    first_emphasis = history.fit(history.rounds[0].fit).emphasis
    for round_ in rounds:
        size, frame = len(round_.rows), history.frames[round_.frame]
        emphasis, gain = history.fit(round_.fit).emphasis, 1.0
        if frame.is_whole_pool:  # labels tell more as the pool runs out
            at_first, left = (
                np.count_nonzero(frame.d) - np.count_nonzero(frame.d[r.answered_before])
                for r in (history.rounds[0], round_)
            )
            gain = float(at_first) ** 2 / (float(left) * max(int(left) - size, 1))
        weights.append(size * emphasis * gain)
        steps.append(size * (emphasis / first_emphasis) ** 2 * gain)
    return weights, steps


def _interval(evidence: Evidence, measure: Measure, critical: float) -> tuple[float, float]:
    interval = Interval.of(evidence, measure, measure.limits, assume=False)
    return measure.limits if math.isnan(interval.value) else interval.ends(critical)
