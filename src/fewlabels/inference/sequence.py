"""Bounds that hold however often they are looked at: a confidence sequence over rounds.

Each round's error has mean zero given all earlier rounds. With weights that are fixed before the
draw, the weighted errors add up to a martingale, which is close to a Brownian motion. The bounds
are Robbins' normal mixture for it, with an estimated variance: the asymptotic confidence sequence
of Waudby-Smith et al. (arXiv 2103.06476).
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fewlabels.inference.blanks import extreme_labels
from fewlabels.inference.interval import Interval, estimated_value, possible_range
from fewlabels.inference.totals import Evidence, as_cant_tell
from fewlabels.metrics.measure import Measure
from fewlabels.questions.base import LabelType
from fewlabels.records import Bools, History, Ints, Round

MIXTURE_LABELS = 50  # the mixture's scale: the bounds are tightest at about 7 times this
# A sum that is seen only at the rounds' ends overshoots the boundary, by 0.583 standard deviations
# of a step (Siegmund's correction). Half of that is taken back, and half is left for skewness.
OVERSHOOT = 0.583 / 2
LONGEST_BLANK_END = 2  # a round with more rows blank at its end is still being labeled


class Reach(NamedTuple):
    """Two bounds. Between `floor` and `ceiling` lies what more labels of the same kind would leave
    open, and beyond them what is due to chance.
    """

    low: float
    floor: float
    ceiling: float
    high: float

    @classmethod
    def of(cls, low: float, high: float) -> Reach:
        return cls(low, low, high, high)

    def widened(self, down: float, up: float, below: float = 0.0, above: float = 0.0) -> Reach:
        """By two shifts, each with a margin that is independent of this one's."""
        floor, ceiling = self.floor - down, self.ceiling + up
        low = floor - math.hypot(self.floor - self.low, below)
        return Reach(low, floor, ceiling, ceiling + math.hypot(self.high - self.ceiling, above))

    def minus(self, other: Reach) -> Reach:
        """By the method of variance estimates recovery (Newcombe 1998, method 10).

        It needs errors that are uncorrelated. They are, also where one study has learned from the
        other: whatever a study believes, its own draws leave it unbiased.
        """
        margins = other.high - other.ceiling, other.floor - other.low
        return self.widened(other.ceiling, -other.floor, *margins)


class Bounds(NamedTuple):
    value: float
    reach: Reach
    possible: tuple[float, float]  # what the known labels alone leave open
    critical: float
    rows: Ints  # with an answer, in completed rounds
    blanks: Ints  # without one, in completed rounds
    unsure: Ints  # whose answer is "can't tell", wholly or in part
    n_waiting: int  # answers that would complete the other rounds that were begun
    is_census: bool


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


@dataclass(frozen=True)
class Finished:
    """The rounds that count towards a verdict. The other fields are as in `Bounds`."""

    whole: Evidence
    rounds: list[Round]
    rows: Ints
    blanks: Ints
    unsure: Ints
    n_waiting: int
    is_census: bool

    def evidence(self, doubted: Ints) -> Evidence:
        """Of these rounds alone, as if the `doubted` rows' answers were "can't tell"."""
        whole, history = self.whole, self.whole.history
        weights = None
        if not (self.is_census or whole.answered[whole.frame.d > 0].all()):
            weights = _weights(history, self.rounds)[0]
            rounds = tuple(replace(one, reached=len(one.rows)) for one in self.rounds)
            history = replace(history, rounds=rounds)
        elif not len(doubted):
            return whole
        return Evidence(as_cant_tell(history, doubted) if len(doubted) else history, weights)


def finished_rounds(evidence: Evidence, matters: Bools, label_type: LabelType) -> Finished:
    history, answered = evidence.history, evidence.answered
    complete = [is_complete(round_, answered, evidence.seeds) for round_ in history.rounds]
    rounds = [r for r, done in zip(history.rounds, complete, strict=True) if done]
    begun = [r for r, done in zip(history.rounds, complete, strict=True) if not done and r.reached]
    drawn, waiting = _rows_of(rounds), _rows_of(begun)
    given = evidence.pool_rows[matters[evidence.pool_rows]]
    is_census = evidence.frame.is_whole_pool and not evidence.unknown[matters].any()
    return Finished(
        evidence,
        rounds,
        given if is_census else drawn[answered[drawn]],
        drawn[~answered[drawn] & matters[drawn]],
        given[label_type.is_unsure(evidence.values[given])],
        int((~answered[waiting]).sum()),
        is_census,
    )


def sequential_bounds(
    evidence: Evidence, measure: Measure, alpha: float, leave_out_cant_tell: bool
) -> Bounds:
    """Each bound is wrong, at any time at all, with a chance of at most `alpha`.

    Nothing is assumed about why a row is blank or "can't tell": each bound takes the label that
    hurts it.
    """
    history, finished = (
        evidence.history,
        finished_rounds(evidence, measure.weight > 0, measure.label_type),
    )
    rounds, blanks, unsure = finished.rounds, finished.blanks, finished.unsure
    doubted = unsure[:0] if leave_out_cant_tell else unsure

    sure = Evidence(as_cant_tell(history, doubted)) if len(doubted) else evidence
    possible = possible_range(sure, measure, doubted)
    known = measure.value(measure.totals(evidence.known))
    is_census, steps = (
        finished.is_census,
        _weights(history, rounds)[1] if rounds else [MIXTURE_LABELS],
    )
    last_step = 0.0 if history.is_open_ended else steps[-1]
    critical = sequential_critical_value(sum(steps), last_step, alpha)
    result = Bounds(
        known if is_census else math.nan,
        Reach.of(*possible),
        possible,
        critical,
        finished.rows,
        blanks,
        unsure,
        finished.n_waiting,
        is_census,
    )
    if is_census and not len(doubted):
        return result._replace(reach=Reach.of(known, known))
    if not (rounds or is_census) or math.isnan(known):
        return result

    worst = best = weighed = finished.evidence(blanks[:0])
    if len(rows := np.append(doubted, blanks)):
        emptied = finished.evidence(rows)
        candidates = measure.label_type.completed(
            evidence.values[rows], measure.possible_labels(rows, evidence.known)
        )
        extremes = extreme_labels(emptied, measure, rows, candidates)
        worst, best = (emptied.relabeled(rows, labels) for labels in extremes)
    if is_census:
        ends = (measure.value(measure.totals(case.known)) for case in (worst, best))
        return result._replace(reach=Reach.of(*ends))
    reach = _reach(worst, measure, critical)
    if best is not worst:
        reach = Reach(*reach[:2], *_reach(best, measure, critical)[2:])
    value, *ends_ = np.clip([estimated_value(weighed, measure), *reach], *possible).tolist()
    return result._replace(value=value, reach=Reach(*ends_))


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


def _reach(evidence: Evidence, measure: Measure, critical: float) -> Reach:
    interval = Interval.of(evidence, measure, measure.limits, assume=False)
    if math.isnan(interval.value):
        return Reach.of(*measure.limits)
    low, high = interval.ends(critical)
    floor, ceiling = interval.widened(interval.value, interval.value, 0.0)
    return Reach(low, floor, ceiling, high)
