"""The paired difference between two models in one metric."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from fewlabels.metrics.measure import Array, Ends, Measure, Rows
from fewlabels.metrics.row_means import RowMean
from fewlabels.records import Bools, Codes, Floats, Ints, Tally
from fewlabels.results import Note


class Difference(Measure):
    """`first` less `second`. Totals: those of the first, then those of the second."""

    direction = 0

    shares_classes = True  # a class that neither model predicts lowers both

    def __init__(self, first: Measure, second: Measure) -> None:
        self.first, self.second = first, second
        super().__init__(first.name, first.binding)
        self.undefined, self.error_power = first.undefined, first.error_power
        self.averages_classes = first.averages_classes
        self.has_thin_ratios, self.needs_labels = first.has_thin_ratios, first.needs_labels
        self.is_paired = bool(first.weight @ second.weight)
        self.is_opaque = first.is_opaque and not self.is_paired
        self.n_totals = first.n_totals + second.n_totals
        span = first.limits[1] - first.limits[0]
        self.limits = (-span, span)

    @property
    def parts(self) -> tuple[Measure, ...]:
        return self.first, self.second

    def _split(self, totals: Array) -> list[Array]:
        """Not in halves: one model may have more distinct scores, and so more totals."""
        return np.split(totals, [self.first.n_totals], axis=-1)

    def totals(self, tally: Tally) -> Floats:
        return np.concatenate([self.first.totals(tally), self.second.totals(tally)])

    def contributions(self, rows: Rows, labels: Codes, gradient: Floats) -> Floats:
        first, second = self._split(gradient)
        values = self.first.contributions(rows, labels, first)
        return values + self.second.contributions(rows, labels, second)

    def formula(self, totals: Array) -> Array:
        first, second = self._split(totals)
        difference: Array = self.first.formula(first) - self.second.formula(second)
        return difference

    def gradient(self, totals: Floats) -> Floats:
        first, second = self._split(totals)
        return np.concatenate([self.first.gradient(first), -self.second.gradient(second)])

    def feasible(self, totals: Floats, known: Floats) -> Floats:
        """One heavy row that both models miss can take each past what is possible. To hold each
        there by itself would shift their difference, so they move together.
        """
        held = self._each_feasible(totals, known)
        if not self.is_paired:
            return held
        first, second = self._split(held - totals)
        moves = self.first.joint_move(first, second), self.second.joint_move(second, first)
        return self._each_feasible(totals + np.concatenate(moves), known)

    def _each_feasible(self, totals: Floats, known: Floats) -> Floats:
        parts = zip(self.parts, self._split(totals), self._split(known), strict=True)
        return np.concatenate([measure.feasible(*pair) for measure, *pair in parts])

    def bounds(self, known: Floats, unknown: Floats) -> tuple[float, float]:
        first_known, second_known = self._split(known)
        first_low, first_high = self.first.bounds(first_known, unknown)
        second_low, second_high = self.second.bounds(second_known, unknown)
        return first_low - second_high, first_high - second_low

    def own_ends(self, totals: Floats, ends_of: Callable[[Measure], Ends]) -> Ends | None:
        parts = zip(self.parts, self._split(totals), strict=True)
        first, second = (measure.own_ends(own, ends_of) for measure, own in parts)
        return (first[0] - second[1], first[1] - second[0]) if first and second else None

    def scope(self) -> Bools:
        return self.first.scope() | self.second.scope()

    def disputed_rows(self) -> Ints:
        differ = self.first.outputs.prediction != self.second.outputs.prediction
        return np.flatnonzero(differ & (self.first.weight > 0) & self.scope())

    def moot_rows(self) -> Ints:
        first, second = self.parts
        # Other means may go by the scores, and a ratio by all its rows.
        if not (isinstance(first, RowMean) and first.metric.is_share) or first.proba.size:
            return super().moot_rows()
        agree = first.outputs.prediction == second.outputs.prediction
        return np.flatnonzero(agree & np.array_equal(first.weight, second.weight))

    def companions(self) -> list[Measure]:
        return [one for part in self.parts for one in part.companions()]

    def rare_tail(self, d: Floats) -> Bools | None:
        first, second = self.first.rare_tail(d), self.second.rare_tail(d)
        return None if first is None or second is None else first & second

    def ratio_bias(self, totals: Floats, known: Floats, unbiased: Floats) -> tuple[float, float]:
        parts = zip(self.parts, *map(self._split, (totals, known, unbiased)), strict=True)
        (down, up), (other_down, other_up) = (m.ratio_bias(*own) for m, *own in parts)
        shared = min(down, other_down) if self.shares_classes else 0.0
        return down - shared + other_up, other_down - shared + up

    def assumptions(self, known: Floats) -> list[Note]:
        return self.first.assumptions(self._split(known)[0])

    def averaged(self, totals: Floats) -> Bools:
        first, second = self._split(totals)
        return self.first.averaged(first) | self.second.averaged(second)

    def caveats(self, totals: Floats) -> list[str]:
        parts = zip(self.parts, self._split(totals), strict=True)
        return [f"{m.outputs.name}: {note}" for m, own in parts for note in m.caveats(own)]

    @property
    def tail_power(self) -> int:
        """On the same rows, the highest power of the error cancels."""
        return max(self.error_power - self.is_paired, 1)

    def possible_labels(self, rows: Ints, known: Tally) -> Codes:
        labels = [part.possible_labels(rows, known) for part in self.parts]
        return np.vstack([np.broadcast_to(x, (len(x), len(rows))) for x in labels])

    def surprises(self, known: Tally) -> Codes:
        labels = [part.surprises(known) for part in self.parts]
        labels = [np.broadcast_to(x, (len(x), len(self.weight))) for x in labels]
        return np.vstack([*labels, *self._labels_by_rank])

    @cached_property
    def _labels_by_rank(self) -> list[Codes]:
        models = [part.outputs for part in self.parts]
        return self.label_type.labels_by_rank(models) if self.is_paired else []


class SliceDifference(Difference):
    """One slice's metric less another's. The two share no row."""

    shares_classes = False  # a class may be in one slice and not in the other

    def __init__(self, first: Measure, second: Measure) -> None:
        super().__init__(first, second)
        self.weight = first.weight + second.weight
        self.binding = replace(self.binding, weight=self.weight)
        self.needs_model = first.needs_model
        self.undefined = f"in one of the two slices, {first.undefined}"

    def caveats(self, totals: Floats) -> list[str]:
        parts = zip(self.parts, self._split(totals), strict=True)
        return list(dict.fromkeys(note for part, own in parts for note in part.caveats(own)))
