"""The estimator of totals: rounds and labels become tallies that any measure can sum.

Round t gives an unbiased T_t: the rows known before it, the beliefs about the others, and the
drawn rows' residuals over their probabilities. T is a weighted mean of the T_t. All of that is
linear in the labels, so it is worked out once here for every metric, slice and model.

In a pool that grew, each part has a weighted mean of its own, over the rounds that drew from it.
"""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fewlabels.inference.draws import Draws, Step
from fewlabels.inference.judged_rows import JudgedRows
from fewlabels.inference.parts import Scope, by_part, for_rows, part_counts
from fewlabels.metrics.measure import ALL, Measure
from fewlabels.records import (
    CANT_TELL,
    OUTSIDE,
    Beliefs,
    Bools,
    Codes,
    Fit,
    Floats,
    Frame,
    History,
    Ints,
    Labels,
    Round,
    Tally,
    codes_by_row,
)

RoundWeights = Sequence[float | Floats]


@dataclass
class FrameShare:
    """The part of the estimate that rests on one independent sample of the pool."""

    frame: Frame
    weight: Floats | float  # of each row, if the pool has parts
    tallies: list[Tally] = field(default_factory=list)
    answer_mass: Floats = field(default_factory=lambda: np.zeros(0))

    @cached_property
    def strata(self) -> tuple[Ints, Ints, Floats]:
        """Each row's stratum; the strata's frame rows; and what a row's squared distance from its
        stratum's mean adds to the variance, for each pool row that it stands for.
        """
        frame = self.frame
        stratum = np.where(frame.stratum >= 0, frame.stratum, len(frame.sizes)).astype(np.intp)
        counts = np.maximum(np.bincount(stratum), 1)
        excess = np.maximum(frame.d - 1, 0) * (counts / np.maximum(counts - 1, 1))[stratum]
        return stratum, counts, excess * self.weight


def counted(round_: Round, answered: Bools, seeds: Bools | None = None) -> Bools:
    """Which of a round's draws count as its answers.

    A row that the queue passed over, or that was given a seed label, has its answer from
    elsewhere. It counts only as far as the labeler has come, or it would be likelier to count than
    its neighbours in the queue.
    """
    has_answer = answered[round_.rows]
    end = round_.reached
    if (round_.at_random & ~has_answer).any():  # later rounds favour some of those blanks
        has_answer = has_answer & ~(round_.at_random & ~round_.shown)
    if (round_.shown & ~has_answer).any():
        own = round_.shown & has_answer & (True if seeds is None else ~seeds[round_.rows])
        end = int(np.flatnonzero(own).max(initial=-1)) + 1
    result: Bools = has_answer & (np.arange(len(has_answer)) < end)
    return result


def as_cant_tell(history: History, rows: Ints) -> History:
    """As if the answer to each of these rows were "can't tell"."""
    labels = history.labels.where(~np.isin(history.labels.rows, rows))
    filled = Labels(
        np.append(labels.rows, rows),
        np.append(labels.values, np.full(len(rows), CANT_TELL)),
        np.append(labels.is_seed, np.isin(rows, history.labels.rows[history.labels.is_seed])),
    )
    return replace(history, labels=filled)


class Evidence:
    """Everything about a history that does not depend on the metric.

    `round_weights` replaces the usual w_t. It has an entry for each round of the history, which may
    differ by part, and is scaled to sum to 1 over the rounds with answers.
    """

    def __init__(self, history: History, round_weights: RoundWeights | None = None) -> None:
        self.history = history
        self.frame = history.frames[-1]
        n_rows = len(self.frame.d)
        labels, withdrawn = history.labels, history.withdrawn
        self.answered = np.zeros(n_rows, bool)
        self.answered[labels.rows] = True
        self.seeds = np.zeros(n_rows, bool)
        self.seeds[labels.rows] = labels.is_seed
        # Later rounds took the withdrawn ones as known.
        self.values = codes_by_row(n_rows, withdrawn, labels)
        in_pool = np.logical_or.reduce([frame.d > 0 for frame in history.frames])
        self.pool_rows = labels.rows[in_pool[labels.rows]]
        self.known = Tally.of(self.pool_rows, self.values[self.pool_rows])
        # Pool rows without a label that each frame row stands for.
        self.unknown = np.maximum(self.frame.d - self.answered, 0)

        # Over the rounds, w_t**2 * (1 - pi) / pi times d**2, and times d.
        self.exposure, self.leverage = np.zeros(n_rows), np.zeros(n_rows)
        self.answer_mass = np.zeros(n_rows)  # the pool rows that each answer counts for
        self.judged = JudgedRows(n_rows)
        self.steps = self._steps()
        # Each round's weight in each part, and its mean over the pool.
        self.part_weights = np.zeros((len(self.steps), self.frame.n_parts))
        self.weights = np.zeros(len(self.steps))
        self.shares: list[FrameShare] = []
        self.unreached = np.zeros(n_rows)  # `unknown`, in the parts that the estimate leaves out
        self._about: Measure | None = None
        counts = np.array([part_counts(history, step.round) for step in self.steps])
        self._draws, self._left = counts.reshape(-1, 2, self.frame.n_parts).transpose(1, 0, 2)
        self._weigh_rounds(round_weights)

    @property
    def tallies(self) -> list[Tally]:
        """Empty until a round has an answer."""
        return [tally for share in self.shares for tally in share.tallies]

    @property
    def fit(self) -> Fit | None:
        """That of the last round with answers, so that asking for more rows changes no estimate."""
        number = self.steps[-1].round.fit if self.steps else self.history.latest_fit
        return None if number is None else self.history.fit(number)

    @property
    def cant_tell_share(self) -> float:
        """Of the answers, however they were drawn."""
        return 1 - self.known.mass.size / len(self.pool_rows) if len(self.pool_rows) else 0.0

    @cached_property
    def draws(self) -> Draws:
        return Draws(self.steps, self.weights)

    @cached_property
    def beliefs(self) -> Beliefs:
        """For each part, those of the last round with answers that drew from it."""
        if self.steps and self.frame.part is None:
            return self.history.beliefs(self.steps[-1].round)
        if self.steps:
            last = np.unique(len(self.steps) - 1 - (self._draws[::-1] > 0).argmax(0))
            rounds = (self.steps[index].round for index in last)
            scopes = ((Scope.of(self.history, round_), round_) for round_ in rounds)
            pieces = [(one.rows, one.beliefs(self.history, round_)) for one, round_ in scopes]
            return Beliefs.joined(pieces, len(self.values))
        fit = self.fit
        return Beliefs.none(len(self.values)) if fit is None else fit.beliefs

    @cached_property
    def d(self) -> Floats:
        """The pool rows that each row stands for, over the frames that the estimate rests on."""
        if not self.shares:
            return self.frame.d
        return sum(
            (share.weight * share.frame.d for share in self.shares), np.zeros(len(self.values))
        )

    @cached_property
    def unlabeled(self) -> tuple[Floats, Floats]:
        """The unlabeled pool rows behind each row, and the variance that a residual of 1 adds."""
        leverage = self.leverage * ~self.answered
        unknown, present = np.zeros((2, len(leverage)))
        for share in self.shares:
            d = share.frame.d
            leverage += share.weight**2 * np.maximum(d - 1, 0)
            present += share.weight * (d > 0)
            unknown += share.weight * np.maximum(d - self.answered, 0)
        if self.judged.phase is not None:  # a judged row speaks for those like it that are not
            d = np.maximum(self.d - self.judged.shortfall, 1e-9)
            unknown = np.maximum(d - self.answered, 0)
            leverage += (self.exposure / d - self.leverage) * ~self.answered
            leverage += self.judged.excess / np.maximum(self.d, 1e-9)
        return unknown, leverage / np.maximum(present, 1e-12)  # a row meets only its frames' rounds

    @cached_property
    def gaps(self) -> Ints:
        """Rows left blank though later rows of their round were answered, and not at random."""
        gaps: list[Ints] = [np.empty(0, np.intp)]
        for step in self.steps:
            rows, end = step.round.rows, np.flatnonzero(step.round.rows == step.rows[-1])[0]
            gaps.append(rows[:end][~(self.answered[rows] | step.round.at_random)[:end]])
        return np.unique(np.concatenate(gaps))

    @cached_property
    def with_gaps_filled(self) -> Evidence:
        """As if the gaps' answers were "can't tell"."""
        return Evidence(as_cant_tell(self.history, self.gaps))

    def about(self, measure: Measure) -> Evidence:
        """With a frame that leaves out the parts which are known to have none of its rows."""
        masks, frame = [one.binding.absent for one in measure.parts], self.frame
        if self._about is measure or frame.part is None or any(mask is None for mask in masks):
            return self
        is_unused = by_part(frame, np.sum([one.weight for one in measure.parts], axis=0)) == 0
        absent = np.all(np.array(masks), axis=0) & for_rows(frame, is_unused)
        _ = self.beliefs, self.unlabeled, self.d, self.gaps, self.draws  # once, for every slice
        other = copy.copy(self)
        other.frame = replace(
            frame, d=frame.d * ~absent, stratum=np.where(absent, OUTSIDE, frame.stratum)
        )
        other.unknown, other._about = self.unknown * ~absent, measure
        return other

    def relabeled(self, rows: Ints, labels: Codes) -> Evidence:
        """With labels for these rows, whose answers were "can't tell". It shares all else."""
        other = copy.copy(self)
        other.values = self.values.astype(np.result_type(self.values, labels))
        other.values[rows] = labels
        other.known = Tally.of(self.pool_rows, other.values[self.pool_rows])
        other.shares = [
            replace(
                share, tallies=[*share.tallies, Tally.of(rows, labels, share.answer_mass[rows])]
            )
            for share in self.shares
        ]
        return other

    def guess(self) -> list[Tally]:
        """The known rows, and the latest beliefs about the others. It may well be biased."""
        return [
            self.known,
            Tally(ALL, self.beliefs.labels, self.beliefs.probability * self.unknown),
        ]

    def _steps(self) -> list[Step]:
        steps = []
        for number, round_ in enumerate(self.history.rounds):
            answers = counted(round_, self.answered, self.seeds)
            if answers.any():
                rows, scope = round_.rows[answers], Scope.of(self.history, round_)
                fit, places = scope.fit, scope.places(rows)
                beliefs = scope.beliefs(self.history, round_).of(places)
                order = None if fit.order is None else fit.order[places]
                chance = round_.probability[answers] * answers.mean()
                d = self.history.frames[round_.frame].d[rows]
                d = d if fit.phase is None else d * fit.phase.weight[places]
                steps.append(Step(number, round_, rows, chance, d, beliefs, fit.emphasis, order))
        return steps

    def _samples(self) -> list[tuple[Frame, Ints]]:
        """The last frame of each independent sample that has steps, with those steps."""
        frames = self.history.frames
        sample = np.array([frames[step.round.frame].sample for step in self.steps])
        last = {frame.sample: frame for frame in frames}
        return [(last[number], np.flatnonzero(sample == number)) for number in np.unique(sample)]

    def _is_census(self, frame: Frame) -> Bools:
        """For each part."""
        return np.equal(by_part(self.frame, (frame.d > 0) & ~self.answered), 0)

    def _worth(self, given: RoundWeights | None) -> tuple[Floats, Floats]:
        """Of each round in each part: between frames, and between the rounds of one."""
        sizes = np.array([len(step.round.rows) for step in self.steps]).reshape(-1, 1)
        if given is not None:
            shape = self._draws.shape
            own = np.array([np.broadcast_to(given[s.number], shape[1:]) for s in self.steps])
            return (own.reshape(shape) * self._draws / sizes,) * 2
        answers = self._draws * np.array([len(s.rows) for s in self.steps])[:, None] / sizes
        worth = answers * np.array([step.emphasis for step in self.steps])[:, None]
        # The divisor moves weight to later rounds as the frame runs out.
        return worth, worth / np.maximum(self._left * np.maximum(self._left - answers, 1), 1)

    def _weigh_rounds(self, given: RoundWeights | None) -> None:
        frame, (worth, own) = self.frame, self._worth(given)
        takes_census = given is None or frame.part is not None
        is_whole, is_drawn = by_part(frame, frame.d > 1) == 0, worth.any(0)
        is_settled = takes_census & self._is_census(frame) & (is_whole | ~is_drawn)
        if is_settled.any():
            share = FrameShare(frame, for_rows(frame, 1.0 * is_settled))
            self._add_answers(share, share.weight * frame.d)
        for sample, members in self._samples():
            weight = _shares(worth * ~is_settled)[members].sum(0)
            is_census = takes_census & self._is_census(sample)
            self.part_weights[members] = _shares(own[members]) * weight * ~is_census
            if weight.any():
                share = FrameShare(sample, for_rows(frame, weight))
                self._add_rounds(share, members, for_rows(frame, weight * is_census) * sample.d)
        if self.shares and not (is_reached := is_settled | is_drawn).all():
            is_left_out = for_rows(frame, 1.0 * ~is_reached) * (frame.d > 0)
            self.unreached = self.unknown * is_left_out
            self._add_answers(FrameShare(frame, 0.0), is_left_out * self.answered)

    def _add_answers(self, share: FrameShare, mass: Floats) -> None:
        rows = np.flatnonzero(mass)
        share.tallies.append(Tally.of(rows, self.values[rows], mass[rows]))
        share.answer_mass = mass
        self.answer_mass += mass
        self.shares.append(share)

    def _add_rounds(self, share: FrameShare, members: Ints, known_mass: Floats) -> None:
        sizes, numbers = by_part(self.frame, self.frame.d), np.arange(len(self.values))
        self.weights[members] = self.part_weights[members] @ (sizes / sizes.sum())
        for index in members[self.weights[members] > 0]:
            step, weights = self.steps[index], self.part_weights[index]
            round_, scope = step.round, Scope.of(self.history, step.round)
            rows, before = scope.rows, scope.places(round_.answered_before)
            weight = for_rows(self.frame, weights, rows)
            mass = weight * self.history.frames[round_.frame].d[rows]
            mass = self.judged.weighted(scope.fit.phase, mass, rows)
            known_mass[numbers[rows][before]] += mass[before]
            mass[before] = 0

            answered_share = len(step.rows) / len(round_.rows)
            odds = mass * (1 / (answered_share * scope.chances(round_)) - 1)
            self.leverage[rows] += weight * odds
            self.exposure[rows] += mass * odds

            d = step.d * (for_rows(self.frame, weights, step.rows) / self.weights[index])
            self.steps[index] = replace(step, d=d)
            correction = self.weights[index] * d / step.chance
            known_mass[step.rows] += correction
            mass[scope.places(step.rows)] -= correction
            beliefs = scope.beliefs(self.history, round_)
            _merge(share.tallies, Tally(rows, beliefs.labels, beliefs.probability * mass), numbers)
        share.tallies += self.judged.tallies()
        self._add_answers(share, known_mass)


def _shares(worth: Floats) -> Floats:
    """Each column sums to 1, or stays 0."""
    shares: Floats = worth / np.where(worth.any(0), worth.sum(0), 1)
    return shares


def _merge(tallies: list[Tally], new: Tally, numbers: Ints) -> None:
    """Rounds with the same candidate labels share a tally, so a metric passes over them once."""
    if not len(new.labels):
        return
    if new.labels.shape[1] not in (1, len(numbers)):
        tallies.append(replace(new, rows=numbers[new.rows]))
        return
    last = tallies[-1] if tallies and tallies[-1].rows is ALL else None
    if last is None or not np.array_equal(last.labels, new.labels):
        tallies.append(last := Tally(ALL, new.labels, np.zeros((len(new.labels), len(numbers)))))
    last.mass[:, new.rows] += new.mass
