"""The estimator of totals: rounds and labels become tallies that any measure can sum.

Round t gives an unbiased T_t: the rows known before it, the beliefs about the others, and the
drawn rows' residuals over their probabilities. T is a weighted mean of the T_t. All of that is
linear in the labels, so it is worked out once here for every metric, slice and model.
"""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fewlabels.inference.judged_rows import JudgedRows
from fewlabels.metrics.measure import ALL, Measure
from fewlabels.records import (
    CANT_TELL,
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
    is_cant_tell,
)


@dataclass(frozen=True)
class Step:
    """A round that has answers."""

    number: int
    round: Round
    rows: Ints  # those answered
    chance: Floats  # of each being drawn and answered: pi * a_t / k_t
    d: Floats
    beliefs: Beliefs  # about those rows
    emphasis: float
    order: Floats | None  # along which the draw spread those rows

    def residuals(self, measure: Measure, gradient: Floats, values: Codes) -> Floats:
        """Each answer's linearised correction to T_t."""
        labels = values[self.rows]
        usable = ~is_cant_tell(labels)
        seen = np.zeros(len(labels))
        seen[usable] = measure.contributions(self.rows[usable], labels[None, usable], gradient)[0]
        candidates = measure.contributions(self.rows, self.beliefs.labels, gradient)
        expected = (self.beliefs.probability * candidates).sum(0)
        residuals: Floats = self.d * (seen - expected) / self.chance
        return residuals

    def residual_totals(self, measure: Measure, values: Codes, mass: Floats) -> Floats:
        """Of the answers less the beliefs, with each row counting for its mass."""
        seen = measure.totals(Tally.of(self.rows, values[self.rows], mass))
        believed = Tally(self.rows, self.beliefs.labels, self.beliefs.probability * mass)
        return seen - measure.totals(believed)

    def variance(self, residuals: Floats) -> float:
        """Of the residuals' sum.

        An ordered draw cancels what neighbours share, so their differences measure the rest
        (Wolter 2007, section 8.2). It does so only as far as the round is answered. Rows that tie
        could have come in any order, so this takes the mean over those orders.
        """
        unordered = float(residuals @ residuals)
        if self.order is None:
            return unordered
        _, tie, sizes = np.unique(self.order, return_inverse=True, return_counts=True)
        means = np.bincount(tie, residuals) / sizes
        within = (1 + 1 / sizes[tie]) @ (residuals - means[tie]) ** 2
        between = np.square(np.diff(means, prepend=0, append=0)).sum() / 2
        answered = len(self.rows) / len(self.round.rows)
        return answered * float(within + between) + (1 - answered) * unordered


@dataclass
class FrameShare:
    """The part of the estimate that rests on one independent sample of the pool."""

    frame: Frame
    weight: float
    tallies: list[Tally] = field(default_factory=list)
    answer_mass: Floats = field(default_factory=lambda: np.zeros(0))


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

    `round_weights` replaces the usual w_t. It has an entry for each round of the history, and is
    scaled to sum to 1 over the rounds with answers.
    """

    def __init__(self, history: History, round_weights: Sequence[float] | None = None) -> None:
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
        self.weights = np.zeros(len(self.steps))
        self.shares: list[FrameShare] = []
        if round_weights is None:
            self._weigh_rounds()
        elif self.steps:
            self.weights = np.array([round_weights[step.number] for step in self.steps])
            self.weights /= self.weights.sum()
            for frame, members in self._samples():
                self._add_rounds(FrameShare(frame, float(self.weights[members].sum())), members)

    @property
    def tallies(self) -> list[Tally]:
        """Empty until a round has an answer."""
        return [tally for share in self.shares for tally in share.tallies]

    @property
    def fit(self) -> Fit | None:
        """That of the last round with answers, so that asking for more rows changes no estimate."""
        number = self.steps[-1].round.fit if self.steps else self.history.latest_fit
        return None if number is None else self.history.fit(number)

    @cached_property
    def beliefs(self) -> Beliefs:
        if self.steps:
            return self.history.beliefs(self.steps[-1].round)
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
                rows, fit = round_.rows[answers], self.history.fit(round_.fit)
                of_all = self.history.beliefs(round_)
                beliefs = Beliefs(of_all.labels_of(rows), of_all.probability[:, rows])
                order = None if fit.order is None else fit.order[rows]
                chance = round_.probability[answers] * answers.mean()
                d = self.history.frames[round_.frame].d[rows]
                d = d if fit.phase is None else d * fit.phase.weight[rows]
                steps.append(Step(number, round_, rows, chance, d, beliefs, fit.emphasis, order))
        return steps

    def _samples(self) -> list[tuple[Frame, Ints]]:
        """The last frame of each independent sample that has steps, with those steps."""
        frames = self.history.frames
        sample = np.array([frames[step.round.frame].sample for step in self.steps])
        last = {frame.sample: frame for frame in frames}
        return [(last[number], np.flatnonzero(sample == number)) for number in np.unique(sample)]

    def _is_census(self, frame: Frame) -> bool:
        return bool(self.answered[frame.d > 0].all())

    def _weigh_rounds(self) -> None:
        if self._is_census(self.frame) and (self.frame.is_whole_pool or not self.steps):
            self._add_census(FrameShare(self.frame, 1.0))
            return
        worth = np.array([len(step.rows) * step.emphasis for step in self.steps])
        for frame, members in self._samples():
            share = FrameShare(frame, float(worth[members].sum() / worth.sum()))
            if self._is_census(frame):
                self._add_census(share)
                continue
            # The divisor moves weight to later rounds as the frame runs out.
            weights = worth[members] / [self._depletion(self.steps[index]) for index in members]
            self.weights[members] = share.weight * weights / weights.sum()
            self._add_rounds(share, members)

    def _depletion(self, step: Step) -> float:
        d = self.history.frames[step.round.frame].d
        size = np.count_nonzero(d) - np.count_nonzero(d[step.round.answered_before])
        return float(size) * max(int(size) - len(step.rows), 1)

    def _add_census(self, share: FrameShare) -> None:
        self._add_answers(share, share.weight * share.frame.d)

    def _add_answers(self, share: FrameShare, mass: Floats) -> None:
        rows = np.flatnonzero(mass)
        share.tallies.append(Tally.of(rows, self.values[rows], mass[rows]))
        share.answer_mass = mass
        self.answer_mass += mass
        self.shares.append(share)

    def _add_rounds(self, share: FrameShare, members: Ints) -> None:
        known_mass = np.zeros(len(self.values))
        for index in members:
            step, weight = self.steps[index], float(self.weights[index])
            round_, fit = step.round, self.history.fit(step.round.fit)
            mass = self.judged.weighted(fit.phase, weight * self.history.frames[round_.frame].d)
            known_mass[round_.answered_before] += mass[round_.answered_before]
            mass[round_.answered_before] = 0

            answered_share = len(step.rows) / len(round_.rows)
            chance = np.clip(round_.scale * fit.weights.astype(np.float64), 1e-300, 1)
            odds = mass * (1 / (answered_share * chance) - 1)
            self.leverage += weight * odds
            self.exposure += mass * odds

            correction = weight * step.d / step.chance
            known_mass[step.rows] += correction
            mass[step.rows] -= correction
            beliefs = self.history.beliefs(round_)
            _merge(share.tallies, Tally(ALL, beliefs.labels, beliefs.probability * mass))
        share.tallies += self.judged.tallies()
        self._add_answers(share, known_mass)


def _merge(tallies: list[Tally], new: Tally) -> None:
    """Rounds with the same candidate labels share a tally, so a metric passes over them once."""
    if tallies and np.array_equal(tallies[-1].labels, new.labels):
        np.add(tallies[-1].mass, new.mass, out=tallies[-1].mass)
    elif len(new.labels):
        tallies.append(new)
