"""The draws that have an answer, and their residuals."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewlabels.metrics.measure import Measure
from fewlabels.records import Beliefs, Codes, Floats, Ints, Round, Tally, is_cant_tell


@dataclass(frozen=True)
class Step:
    """A round that has answers."""

    number: int
    round: Round
    rows: Ints  # those answered
    chance: Floats  # of each being drawn and answered: pi * a_t / k_t
    d: Floats  # times what makes the round's weight that of the row's part
    beliefs: Beliefs  # about those rows
    emphasis: float
    order: Floats | None  # along which the draw spread those rows


class Draws:
    """Those of all the steps, end to end, so that a measure passes over them once."""

    def __init__(self, steps: Sequence[Step], weights: Floats) -> None:
        none, sizes = np.zeros(0, np.intp), np.array([len(s.rows) for s in steps], np.intp)
        self.rows: Ints = np.concatenate([none, *(step.rows for step in steps)])
        self.step: Ints = np.repeat(np.arange(len(steps)), sizes)
        self.weight: Floats = weights[self.step]
        chance = np.concatenate([weights[:0], *(step.chance for step in steps)])
        self.factor: Floats = np.concatenate([weights[:0], *(step.d for step in steps)]) / chance
        self.unsampled: Floats = np.maximum(1 - chance, 0)
        places = np.split(np.arange(len(chance)), np.cumsum(sizes))
        pieces = [(own, step.beliefs) for own, step in zip(places, steps, strict=False)]
        self.beliefs = Beliefs.joined(pieces, len(chance))
        # Each draw's place in its round's order. An empty place lies between two rounds.
        self._tie, self._ordered = np.zeros(len(chance), np.intp), np.zeros(len(chance))
        for own, step in zip(places, steps, strict=False):
            if step.order is not None:
                self._tie[own] = self._tie.max() + 2 + np.unique(step.order, return_inverse=True)[1]
                self._ordered[own] = len(step.rows) / len(step.round.rows)

    def residuals(self, measure: Measure, gradient: Floats, values: Codes) -> Floats:
        """Each answer's linearised correction to its round's T_t."""
        labels = values[self.rows]
        usable = ~is_cant_tell(labels)
        seen = np.zeros(len(labels))
        seen[usable] = measure.contributions(self.rows[usable], labels[None, usable], gradient)[0]
        candidates = measure.contributions(self.rows, self.beliefs.labels, gradient)
        residuals: Floats = self.factor * (seen - (self.beliefs.probability * candidates).sum(0))
        return residuals

    def residual_totals(self, measure: Measure, values: Codes, mass: Floats) -> Floats:
        """Of the answers less the beliefs, with each draw counting for its mass."""
        seen = measure.totals(Tally.of(self.rows, values[self.rows], mass))
        return seen - measure.expected_totals(self.beliefs, mass, self.rows)

    def variance(self, residuals: Floats) -> float:
        """Of the residuals' sum.

        An ordered draw cancels what neighbours share, so their differences measure the rest
        (Wolter 2007, section 8.2). It does so only as far as the round is answered. Rows that tie
        could have come in any order, so this takes the mean over those orders.
        """
        tie, ordered = self._tie, np.sqrt(self._ordered) * residuals
        sizes = np.maximum(np.bincount(tie), 1)
        means = np.bincount(tie, ordered) / sizes
        within = (1 + 1 / sizes[tie]) @ (ordered - means[tie]) ** 2
        between = np.square(np.diff(means, prepend=0, append=0)).sum() / 2
        return float(within + between + (1 - self._ordered) @ residuals**2)
