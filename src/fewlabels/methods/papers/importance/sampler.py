"""Importance sampling by the model's own probabilities: `proposal` and `active-f`."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fewlabels.inference.design import learning_emphasis, with_floor
from fewlabels.inference.totals import counted
from fewlabels.methods.base import Method, Published, Task, option
from fewlabels.methods.papers.importance.model_beliefs import model_beliefs, states_probabilities
from fewlabels.methods.papers.row_accuracy import row_accuracy
from fewlabels.metrics.measure import ALL, Measure
from fewlabels.records import Beliefs, Fit, Floats, History, Ints, Labels, Tally


class Weighted(NamedTuple):
    """Answers, each with the number of pool rows that it stands for."""

    rows: Ints
    values: Floats
    mass: Floats

    def tally(self) -> Tally:
        return Tally.of(*self)


@dataclass(frozen=True)
class ImportanceSampler(Method):
    floor: float = option(0.1, 0.001, 1)

    @abstractmethod
    def aims(self, task: Task) -> Sequence[Measure]:
        """The measures for which `q` is optimal."""

    def fit(
        self, task: Task, labels: Labels, previous: Fit | None, rng: np.random.Generator
    ) -> Fit:
        d, usable = task.frame.d, labels.usable()
        beliefs = model_beliefs(task, usable)
        priority = optimal_density(self.aims(task), beliefs, d)
        # Not from the weights, which are 0 for seed labels outside the frame.
        seeds = labels.rows[labels.is_seed]
        seed_q = np.full(len(seeds), 1 / d.sum())
        if (total := float(d @ priority)) > 0:
            seed_q = self.floor * seed_q + (1 - self.floor) * priority[seeds] / total
        return Fit(
            beliefs,
            with_floor(priority, d, self.floor),
            emphasis=1.0 if states_probabilities(task) else learning_emphasis(len(labels.rows)),
            state={"seed_rows": seeds, "seed_q": seed_q},
        )


def optimal_density(measures: Sequence[Measure], beliefs: Beliefs, d: Floats) -> Floats:
    """`q` up to a factor: the root of the sum over y of w**2 (l - G)**2 p(y|x).

    A row's linearised contribution to a generalised risk is w (l - G) over a constant, so this
    is both Sawade et al.'s optimum and Katariya et al.'s Eq. 5. Several measures count alike.
    """
    combined = np.zeros(len(d))
    for measure in measures:
        gradient = measure.gradient(measure.expected_totals(beliefs, d))
        values = measure.contributions(ALL, beliefs.labels, gradient)
        squares = (beliefs.probability * values**2).sum(0)
        if (own_error := float(d @ np.sqrt(squares))) > 0:
            combined += squares / own_error**2
    return np.sqrt(combined)


def drawn_answers(task: Task, history: History) -> Weighted:
    """The answers to drawn rows, each weighted by 1 / q.

    The papers draw with replacement, and a study never draws a labeled row. So the weight is one
    over the row's chance of being drawn at all: 1 / (n q) until the pool begins to run out.
    """
    labels = history.labels
    answer, has_answer = np.full(task.n_rows, np.nan), np.zeros(task.n_rows, bool)
    answer[labels.rows], has_answer[labels.rows] = labels.values, True
    mass, is_new = np.zeros(task.n_rows), has_answer.copy()
    for number, frame in enumerate(history.frames):
        q, rounds = np.zeros(task.n_rows), []
        for round_ in history.rounds:
            answered = counted(round_, has_answer)
            if round_.frame == number and answered.any():
                weights = history.fit(round_.fit).weights
                total = float(weights.sum(dtype=np.float64))
                rows = round_.rows[answered & is_new[round_.rows]]
                # Its own round's q: a learned score's later q depends on the row's label.
                q[rows], is_new[rows] = weights[rows] / total, False
                rounds.append((round_.scale * total, answered.mean()))
        rows = np.flatnonzero(q)
        chance = np.zeros(len(rows))
        for scale, answered_share in rounds:
            chance += (1 - chance) * answered_share * np.minimum(1, scale * q[rows])
        # Each frame stands for the whole pool, and counts by its share of the answers.
        mass[rows] = frame.d[rows] / chance * len(rows)
    rows = np.flatnonzero(mass)
    return Weighted(rows, answer[rows], mass[rows] / max(len(rows), 1))


def undrawn_seeds(history: History, drawn: Weighted) -> Labels:
    """The seed labels, less those of a vouched random sample, which count as a round."""
    labels = history.labels
    return labels.where(labels.is_seed & ~np.isin(labels.rows, drawn.rows))


def as_if_drawn(task: Task, history: History, seeds: Labels) -> Weighted:
    """The seed labels that the latest fit knew, each weighted by 1 / (n q)."""
    q = np.zeros(task.n_rows)
    if state := history.latest_state():
        q[state["seed_rows"]] = state["seed_q"]
    seeds = seeds.where(q[seeds.rows] > 0)
    return Weighted(seeds.rows, seeds.values, 1 / (len(seeds.rows) * q[seeds.rows]))


def standard_error(measure: Measure, drawn: Tally, totals: Floats) -> float:
    """By the delta method: sqrt(sum(v**2 w**2 (l - G)**2)) / sum(v w). NaN if nothing varies."""
    terms = drawn.mass * measure.contributions(drawn.rows, drawn.labels, measure.gradient(totals))
    error = float(np.sqrt((terms**2).sum()))
    return error if error > 1e-12 * abs(measure.value(totals)) else np.nan


@dataclass(frozen=True)
class Proposal(ImportanceSampler):
    """Katariya et al., Eq. 4 and 5, and Sawade et al.'s "active_err". It aims at the error rate or
    the loss, whatever the study's metric is.
    """

    def aims(self, task: Task) -> Sequence[Measure]:
        return [row_accuracy(target) for target in task.targets]

    def published(self, task: Task, history: History, measure: Measure) -> Published:
        drawn = drawn_answers(task, history)
        seeds = as_if_drawn(task, history, undrawn_seeds(history, drawn))
        note = "The average of the labels, each weighted by 1/q (Katariya et al., Eq. 4)."
        if not len(seeds.rows):
            totals = measure.totals(drawn.tally())
            error = standard_error(measure, drawn.tally(), totals)
            return Published(measure.value(totals), error, note)
        totals = len(drawn.rows) * measure.totals(drawn.tally())
        totals = totals + len(seeds.rows) * measure.totals(seeds.tally())
        note += (
            " It treats the seed labels as if they had been drawn by q, so it shares their bias."
        )
        return Published(measure.value(totals), np.nan, note)


@dataclass(frozen=True)
class ActiveF(ImportanceSampler):
    """Sawade, Landwehr and Scheffer (2010). It aims at the study's own metrics, F-beta or not."""

    def aims(self, task: Task) -> Sequence[Measure]:
        return task.targets

    def published(self, task: Task, history: History, measure: Measure) -> Published:
        drawn = drawn_answers(task, history)
        seeds = undrawn_seeds(history, drawn)
        note = "Sawade et al.'s ratio of sums, with each label weighted by 1/q."
        if not len(drawn.rows):
            totals = measure.totals(as_if_drawn(task, history, seeds).tally())
            note += " Seed labels stand in for drawn ones, so it shares their bias."
            return Published(measure.value(totals), np.nan, note)
        # The paper has no seed labels. Ours were never up for drawing, so each stands for itself.
        known = Tally.of(seeds.rows, seeds.values, task.frame.d[seeds.rows])
        totals = measure.sum([drawn.tally(), known])
        error = standard_error(measure, drawn.tally(), totals)
        return Published(measure.value(totals), error, note)
