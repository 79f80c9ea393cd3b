"""A search of the columns, and of pairs of them, for slices where the model does worse.

Each slice is tested against the rest of the pool, and the tests share the error rate (a weighted
Bonferroni bound). The shares go by the columns and by where labels fell, not by what they say.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fewlabels.analysis.estimates import estimate, usual_metrics
from fewlabels.analysis.failures.conditions import Conditions, conditions_of
from fewlabels.analysis.failures.losses import Amounts, Shares, Sums, row_sums
from fewlabels.errors import FewlabelsError
from fewlabels.inference.estimation import noted
from fewlabels.metrics.row_means import MeanMetric, RowMean
from fewlabels.records import Bools, Floats, Ints
from fewlabels.results import Estimate, Note, figures, without_count
from fewlabels.snapshot.quantity import Quantity, Slice, measure_of, metric_of
from fewlabels.snapshot.snapshot import Snapshot

FEWEST_LABELS = 10  # in a slice, and outside it
SINGLES_SHARE = 0.6  # of the error rate; pairs have the rest
MOST_PAIRED = 20  # columns: those that stand out most by themselves
PAIR_WORTH = 0.8  # so that a second condition is named only if it adds something
MOST_WEIGHED, MOST_REPORTED = 200, 10


class Candidate(NamedTuple):
    alpha: float  # its part of the error rate
    sums: Floats
    parts: tuple[tuple[Conditions, int], ...]

    @property
    def name(self) -> str:
        return " and ".join(column.names[index] for column, index in self.parts)

    def rows(self) -> Bools:
        return np.asarray(np.all([column.rows(index) for column, index in self.parts], axis=0))


def weak_slices(
    snapshot: Snapshot, quantity: Quantity, columns: Sequence[str] | None
) -> list[Estimate]:
    snapshot.label_type.require("weak slices")
    quantity = _of_a_loss(snapshot, quantity)
    measure, conditions = measure_of(snapshot, quantity), conditions_of(snapshot, columns)
    assert isinstance(measure, RowMean)
    search = Search(row_sums(snapshot.evidence, measure), measure.metric.is_share)
    candidates = sorted(
        search.run(conditions, 1 - quantity.level), key=search.explained, reverse=True
    )
    found: list[Estimate] = []
    free = np.ones(len(measure.weight), bool)
    for one in candidates[:MOST_WEIGHED]:
        rows = one.rows()
        # It must not owe its place to the rows of a weaker slice.
        inside = search.by_row[rows & free].sum(0)
        if search.p_values(inside[None], search.by_row[free].sum(0))[0] > one.alpha:
            continue
        own = estimate(snapshot, replace(quantity, slice=Slice(one.name, rows)))
        if result := _reported(own, search, measure, rows, one.alpha):
            found.append(result)
            free &= ~rows
        if len(found) == MOST_REPORTED:
            break
    return found


def _of_a_loss(snapshot: Snapshot, quantity: Quantity) -> Quantity:
    """By default, the first of the study's usual metrics that can be searched."""
    if quantity.metric is None:
        usual = snapshot.label_type.usual_metrics(False)
        options = [replace(quantity, metric=name) for name in (*usual_metrics(snapshot), *usual)]
    else:
        options = [quantity]
    for option in options:
        metric = metric_of(snapshot, option)
        if isinstance(metric, MeanMetric) and metric.needs_model and metric.direction:
            return option
    raise FewlabelsError(
        f"The search needs a metric that gives each row a loss, such as accuracy, brier or mae, "
        f"and {metric.name} does not. For its slices, use `estimate --by COLUMN --worst-first` "
        "(Study.estimate_by)."
    )


class Search:
    def __init__(self, by_row: Floats, is_share: bool) -> None:
        self.by_row, self.whole, self.n_tried = by_row, by_row.sum(0), 0
        self.losses = Shares() if is_share else Amounts(Sums(*self.whole))

    def run(self, columns: Sequence[Conditions], alpha: float) -> Iterator[Candidate]:
        """The slices that are weak."""
        singles = [(one, one.holds @ self._table(one.level, one.holds.shape[1])) for one in columns]
        singles = [(one, sums) for one, sums in singles if self._is_tried(sums).any()]
        n_pairs, best = math.comb(len(singles), 2), []
        for one, sums in singles:
            share = (SINGLES_SHARE if n_pairs else 1) / len(singles)
            p_values, each = self._test(sums, alpha * share)
            best.append(p_values.min() / each)
            for index in np.flatnonzero(p_values <= each):
                yield Candidate(each, sums[index], ((one, int(index)),))
        # Pairs that are passed over keep their share, since the labels chose the others.
        paired = [singles[i][0] for i in np.sort(np.argsort(best)[:MOST_PAIRED])]
        for first, second in combinations(paired, 2):
            yield from self._pair(first, second, alpha * (1 - SINGLES_SHARE) / n_pairs)

    def _pair(self, first: Conditions, second: Conditions, alpha: float) -> Iterator[Candidate]:
        shape = first.holds.shape[1], second.holds.shape[1]
        table = self._table(first.level * shape[1] + second.level, math.prod(shape))
        down, across = np.flatnonzero(first.is_coarse), np.flatnonzero(second.is_coarse)
        sums = second.holds[across] @ np.tensordot(first.holds[down], table.reshape(*shape, -1), 1)
        p_values, each = self._test(sums := sums.reshape(-1, len(self.whole)), alpha)
        for index in np.flatnonzero(p_values <= each):
            i, j = divmod(index, len(across))
            parts = (first, int(down[i])), (second, int(across[j]))
            yield Candidate(each, sums[index], parts)

    def _table(self, level: Ints, n_levels: int) -> Floats:
        n = len(level)
        ones = sparse.csc_array((np.ones(n), level, np.arange(n + 1)), (n_levels, n))
        return np.asarray(ones @ self.by_row)

    def _is_tried(self, sums: Floats) -> Bools:
        n_labels = Sums(*sums.T).n_labels
        return np.minimum(n_labels, Sums(*self.whole).n_labels - n_labels) >= FEWEST_LABELS

    def _test(self, sums: Floats, alpha: float) -> tuple[Floats, float]:
        """Each slice's p-value, and its part of `alpha`."""
        tried, p_values = self._is_tried(sums), np.ones(len(sums))
        self.n_tried += int(tried.sum())
        p_values[tried] = self.p_values(sums[tried], self.whole)
        return p_values, alpha / max(int(tried.sum()), 1)

    def p_values(self, sums: Floats, whole: Floats) -> Floats:
        inside, rest = Sums(*sums.T), Sums(*(whole - sums).T)
        is_worse = (np.minimum(inside.weight, rest.weight) > 0) & (inside.mean > rest.mean)
        return np.where(is_worse, self.losses.p_value(inside, rest), 1.0)

    def explained(self, candidate: Candidate) -> float:
        """How much of the losses' spread lies between the slice and the rest."""
        inside, rest = Sums(*candidate.sums), Sums(*(self.whole - candidate.sums))
        between = float(inside.size * rest.size * (inside.mean - rest.mean) ** 2)
        return between * PAIR_WORTH ** len(candidate.parts)


def _reported(
    own: Estimate, search: Search, measure: RowMean, rows: Bools, alpha: float
) -> Estimate | None:
    """With the search's interval; None where even the usual one leaves it in doubt."""

    def in_units(loss: Floats) -> float:
        value = float(measure.limits[1] - loss if measure.direction > 0 else loss)
        return float(np.clip(math.sqrt(value) if measure.metric.root else value, *measure.limits))

    inside = search.by_row[rows].sum(0)
    elsewhere = in_units(Sums(*(search.whole - inside)).mean)
    if not (own.high < elsewhere if measure.direction > 0 else own.low > elsewhere):
        return None  # as when many rows were left blank
    ends = [in_units(search.losses.quantile(Sums(*inside), p)) for p in (alpha, 1 - alpha)]
    if own.low < own.high:
        low, high = min(own.low, *ends), max(own.high, *ends)
        own = without_count(replace(own, low=low, high=high))
    share = float(Sums(*inside).size / Sums(*search.whole).size)
    rest = figures(elsewhere, own.low, own.high)[0]
    searched = f"The interval allows for a search of {search.n_tried:,} slices."
    return noted(
        replace(own, _counted=""),
        Note(f"It is {share:.1%} of the pool.", "share", share),
        Note(f"Elsewhere {own.metric} is about {rest}.", "elsewhere", elsewhere),
        *[Note(searched, brief="Many slices were tried, so these intervals are wider.")]
        * (own.low < own.high),
    )
