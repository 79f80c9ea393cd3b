"""Smoothed means within strata (Katariya et al., Eq. 3 and 7), and the beliefs that they make."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewlabels.methods.base import Task
from fewlabels.methods.papers.rate_beliefs import (
    beliefs_from_chance,
    beliefs_from_moments,
    prior_moments,
    regression_losses,
)
from fewlabels.methods.papers.row_accuracy import accuracies, relevant_rows, row_accuracy
from fewlabels.questions.numbers import Numbers
from fewlabels.records import Beliefs, Floats, Ints, Labels

_PRIOR_LABELS = 2  # keep a cell that looks pure from being believed pure


@dataclass(frozen=True)
class Cells:
    """Strata, each cut into the sides of `row_accuracy.sides`. Smoothing stays within a side."""

    stratum: Ints
    side: Ints
    smoothing: Floats

    @cached_property
    def of_row(self) -> Ints:
        return self.side.astype(np.intp) * len(self.smoothing) + self.stratum

    @cached_property
    def _shape(self) -> tuple[int, int]:
        return int(self.side.max()) + 1, len(self.smoothing)

    def sums(self, rows: Ints | slice, values: Floats | None = None) -> Floats:
        """Of the values, or else the rows' count: (sides, strata)."""
        sums = np.bincount(self.of_row[rows], values, self._shape[0] * self._shape[1])
        return sums.reshape(self._shape).astype(np.float64)

    def smoothed_sums(self, rows: Ints, values: Floats | None = None) -> Floats:
        """The numerator of Eq. 7, or without values its denominator."""
        return self.sums(rows, values) @ self.smoothing.T

    def average(self, values: Floats, d: Floats) -> Floats:
        """For each cell, over all its rows."""
        sizes = self.sums(slice(None), d)
        return (self.sums(slice(None), d * values) / np.where(sizes > 0, sizes, 1)).ravel()

    def mean(self, rows: Ints, values: Floats, prior: Floats | float) -> Floats:
        """Eq. 7 for each cell, with a few made-up labels at `prior` added."""
        sums = self.smoothed_sums(rows, values) + _PRIOR_LABELS * prior
        return (sums / (self.smoothed_sums(rows) + _PRIOR_LABELS)).ravel()

    def rate(self, rows: Ints, outcomes: Floats, first_guess: float = 0.5) -> Floats:
        """The mean of 0/1 outcomes, shrunk to that of the cell's side. Never 0 or 1."""
        hits, counts = (self.sums(rows, part).sum(1, keepdims=True) for part in (outcomes, None))
        return self.mean(rows, outcomes, (hits + first_guess) / (counts + 1))

    def label_masses(self, sizes: Floats, rows: Ints, weights: Floats) -> Floats | None:
        """Eq. 3 and 7 as the number of pool rows that each labeled row stands for.

        None when a side has rows but no label.
        """
        size, labeled = self.sums(slice(None), sizes), self.smoothed_sums(rows, weights)
        if ((size > 0) & (labeled == 0)).any():
            return None
        per_label = size / np.where(labeled > 0, labeled, 1)
        return (per_label @ self.smoothing).ravel()[self.of_row[rows]]


def cell_beliefs(task: Task, cells: Cells, labels: Labels) -> Beliefs:
    if isinstance(task.label_type, Numbers):
        losses = regression_losses(task, labels)
        mean, mean_square = _loss_moments(cells, labels.rows, losses, prior_moments(task, losses))
        return beliefs_from_moments(task, mean[cells.of_row], mean_square[cells.of_row])
    right = labels.values == task.outputs.prediction[labels.rows]
    missed = None
    if (positive := task.targets[0].positive) is not None and task.n_classes > 2:
        wrong = labels.where(~right)
        is_positive = (wrong.values == positive).astype(np.float64)
        missed = cells.rate(wrong.rows, is_positive, 1 / (task.n_classes - 1))[cells.of_row]
    chance = cells.rate(labels.rows, right.astype(np.float64))[cells.of_row]
    return beliefs_from_chance(task, labels, chance, missed)


def stratum_moments(task: Task, strata: Cells, labels: Labels) -> tuple[Floats, Floats]:
    """Each stratum's mean accuracy or loss by Eq. 7, and a standard deviation that is above 0."""
    target = task.targets[0]
    labels = labels.where(relevant_rows(target)[labels.rows])
    rows, values, weights = labels.rows, accuracies(target, labels), target.weight[labels.rows]
    if row_accuracy(target).metric.is_share:
        mean = mean_square = strata.rate(rows, values)
    else:
        mean, mean_square = _loss_moments(strata, rows, values, prior_moments(task, values))
    std = np.sqrt(mean_square - mean**2)
    if len(rows):
        [mean] = strata.smoothed_sums(rows, weights * values) / strata.smoothed_sums(rows, weights)
    return mean, std


def _loss_moments(
    cells: Cells, rows: Ints, losses: Floats, prior: tuple[float, float]
) -> tuple[Floats, Floats]:
    return cells.mean(rows, losses, prior[0]), cells.mean(rows, losses**2, prior[1])
