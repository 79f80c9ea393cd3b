"""The mean loss of very many slices at once, with tests and bounds that hold far out in the tail.

A search tests each slice at a level such as 1 in 10,000, where a normal approximation fails: five
errors in ten labels look impossible to it. So a share counts as binomial, on an effective number of
labels (after Korn and Graubard 1998), and another loss as gamma (after Fay and Feuer 1997).
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import special

from fewlabels.inference.totals import Evidence
from fewlabels.metrics.row_means import RowMean
from fewlabels.records import Floats, is_cant_tell

TINY = 1e-100
CONTINUITY = 0.25  # of an error. Half of one would come close to Fisher's test, which is wasteful.


class Sums(NamedTuple):
    """Of each row, or over the rows of each slice."""

    n_labels: Floats
    label_mass: Floats  # the pool's weight that a label stands for, and its square
    label_mass_squared: Floats
    size: Floats  # the known weight
    weight: Floats  # estimated, of the rows that can be labeled
    loss: Floats
    # The variance of `loss - mean * weight` is a quadratic in the mean.
    weight_weight: Floats
    weight_loss: Floats
    loss_loss: Floats

    @property
    def mean(self) -> Floats:
        return np.maximum(self.loss / np.maximum(self.weight, TINY), 0)

    @property
    def variance(self) -> Floats:
        squares = (
            self.loss_loss - 2 * self.mean * self.weight_loss + self.mean**2 * self.weight_weight
        )
        return np.maximum(squares / np.maximum(np.square(self.weight), TINY), TINY)

    @property
    def n_even(self) -> Floats:
        """As many labels of equal weight would tell as much (Kish)."""
        return np.maximum(self.label_mass**2 / np.maximum(self.label_mass_squared, TINY), 1)


class Shares:
    """Losses that are 0 or 1."""

    def counts(self, sums: Sums) -> tuple[Floats, Floats]:
        """Errors and others, among the plain labels that would give the same variance."""
        mean, n = np.minimum(sums.mean, 1), sums.n_even
        share = (n * mean + 0.5) / (n + 1)  # half an error more, so that none is no certainty
        n = np.minimum(share * (1 - share) / (sums.variance + 0.5 / (n + 1) ** 2), sums.n_labels)
        return n * mean, n * (1 - mean)

    def quantile(self, sums: Sums, chance: float) -> Floats:
        """Jeffreys' bound on the mean."""
        errors, others = self.counts(sums)
        return np.asarray(special.betaincinv(errors + 0.5, others + 0.5, chance))

    def p_value(self, inside: Sums, rest: Sums) -> Floats:
        """That the loss is no higher inside, by the likelihood ratio of the two-by-two table."""
        table = np.array([self.counts(inside), self.counts(rest)])
        expected = table.sum(1)[:, None] * table.sum(0) / np.maximum(table.sum((0, 1)), TINY)
        excess = np.maximum(table[0, 0] - expected[0, 0] - CONTINUITY, 0)
        table = np.maximum(expected + excess * np.array([[1, -1], [-1, 1]])[..., None], 0)
        deviance = 2 * special.rel_entr(table, expected).sum((0, 1))
        return np.asarray(special.ndtr(-np.sqrt(np.maximum(deviance, 0))))


class Amounts:
    """Losses of any size."""

    def __init__(self, whole: Sums) -> None:
        self.shape_per_label = whole.mean**2 / whole.variance / np.maximum(whole.n_labels, 1)

    def shape(self, sums: Sums) -> Floats:
        """No more even than the pool's losses: a few labels easily miss the large ones."""
        shape = np.minimum(sums.mean**2 / sums.variance, self.shape_per_label * sums.n_labels)
        return np.maximum(np.where(sums.mean > 0, shape, 0), 0.1)

    def quantile(self, sums: Sums, chance: float) -> Floats:
        shape = self.shape(sums)
        return np.asarray(sums.mean / shape * special.gammaincinv(shape + (chance > 0.5), chance))

    def p_value(self, inside: Sums, rest: Sums) -> Floats:
        """The rest is given one more typical loss, as it may have had none."""
        shape = self.shape_per_label * rest.n_labels
        pooled = (inside.loss + rest.loss) / np.maximum(inside.weight + rest.weight, TINY)
        ratio = inside.mean / np.maximum((shape * rest.mean + pooled) / (shape + 1), TINY)
        return np.asarray(special.fdtrc(2 * self.shape(inside), 2 * (shape + 1), ratio))


def loss_gradient(measure: RowMean) -> Floats:
    """Makes a row's contribution its weighted loss, which is 0 at best."""
    return np.array([measure.limits[1], -1.0] if measure.direction > 0 else [0.0, 1.0])


def row_sums(evidence: Evidence, measure: RowMean) -> Floats:
    """The fields of `Sums`: (rows, fields)."""
    sums = Sums(*(columns := np.zeros((len(Sums._fields), len(measure.weight)))))
    of_weight, of_loss = np.array([1.0, 0.0]), loss_gradient(measure)

    def add_products(rows: slice | np.ndarray, times: Floats, weight: Floats, loss: Floats) -> None:
        sums.weight_weight[rows] += (times * weight * weight).sum(0)
        sums.weight_loss[rows] += (times * weight * loss).sum(0)
        sums.loss_loss[rows] += (times * loss * loss).sum(0)

    behind = evidence.d + evidence.judged.excess / np.maximum(evidence.d, 1)  # a judge's sample too
    for tally in evidence.tallies:
        weight, loss = (
            measure.contributions(tally.rows, tally.labels, g) for g in (of_weight, of_loss)
        )
        sums.weight[tally.rows] += (tally.mass * weight).sum(0)
        sums.loss[tally.rows] += (tally.mass * loss).sum(0)
        # The frame counts as a sample even when it is the whole pool: some slice of a pool is
        # always the worst, and that is no weakness of the model.
        add_products(tally.rows, tally.mass * behind[tally.rows], weight, loss)
    draws = evidence.draws
    weight, loss = (draws.residuals(measure, g, evidence.values) for g in (of_weight, of_loss))
    add_products(draws.rows, draws.weight**2 * draws.unsampled[None], weight, loss)
    mass = measure.weight * evidence.answer_mass * ~is_cant_tell(evidence.values)
    sums.n_labels[:], sums.label_mass[:], sums.label_mass_squared[:] = mass > 0, mass, mass**2
    sums.size[:] = evidence.d * measure.weight
    return np.ascontiguousarray(columns.T)
