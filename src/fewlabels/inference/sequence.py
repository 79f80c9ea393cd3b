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

from fewlabels.inference.extremes import extreme_labels
from fewlabels.inference.interval import Interval, estimated_value, possible_range
from fewlabels.inference.parts import by_part, part_counts
from fewlabels.inference.totals import Evidence, as_cant_tell
from fewlabels.metrics.measure import Measure
from fewlabels.questions.base import LabelType
from fewlabels.records import Bools, Floats, History, Ints, Round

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
    is_census, time, last_step = finished.is_census, float(MIXTURE_LABELS), float(MIXTURE_LABELS)
    if rounds:
        time, last_step = _time(evidence, measure, _weights(history, rounds)[1])
    critical = sequential_critical_value(time, 0.0 if history.is_open_ended else last_step, alpha)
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


def _weights(history: History, rounds: list[Round]) -> tuple[list[Floats], Floats]:
    """Each round's weight, known before its draw, and the labels that it is worth in each part.

    Those add up to the Brownian motion's time if every label is equally noisy. Better beliefs, and
    the frame's own error, which no round renews, only slow the true time: that is the safe side.
    """
    weights, steps = list[Floats](), list[Floats]()
    whole = {n: by_part(frame, frame.d > 1) == 0 for n, frame in enumerate(history.frames)}
    first_emphasis, at_first = np.zeros((2, history.frames[-1].n_parts))
    for round_ in (history.rounds[0], *rounds):
        draws, left = part_counts(history, round_)
        emphasis, is_first = history.own_fit(round_.fit).emphasis, at_first == 0
        first_emphasis[is_first], at_first[is_first] = emphasis, left[is_first]
        # Labels tell more as the pool runs out.
        gain = at_first**2 / np.maximum(left * np.maximum(left - draws, 1), 1)
        gain = np.where(whole[round_.frame], gain, 1)
        weights.append(len(round_.rows) * emphasis * gain)
        steps.append(draws * (emphasis / first_emphasis) ** 2 * gain)
    return weights[1:], np.array(steps[1:])


def _time(evidence: Evidence, measure: Measure, steps: Floats) -> tuple[float, float]:
    """The labels that all rounds are worth, and that the last is.

    With parts, they are those of one sample with the same variance (Kish's effective size).
    """
    labels = steps.sum(0)
    size = by_part(evidence.frame, evidence.unknown * measure.weight) * (labels > 0)
    if not size.any():
        return float(labels.sum()), float(steps[-1].sum())
    noise = size**2 / np.where(labels > 0, labels, 1)
    time = float(size.sum() ** 2 / noise.sum())
    return time, time * float(noise @ (steps[-1] / np.where(labels > 0, labels, 1)) / noise.sum())


def _reach(evidence: Evidence, measure: Measure, critical: float) -> Reach:
    interval = Interval.of(evidence, measure, measure.limits, assume=False)
    if math.isnan(interval.value):
        return Reach.of(*measure.limits)
    low, high = interval.ends(critical)
    floor, ceiling = interval.widened(interval.value, interval.value, 0.0)
    return Reach(low, floor, ceiling, high)
