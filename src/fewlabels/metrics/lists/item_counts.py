"""What a label of tags or spans adds to a model's counts of right, wrong and missed items."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from fewlabels.metrics.lists.mistakes import Counted, Listed
from fewlabels.questions.lists.imagined import (
    N_IMAGINED,
    Imagination,
    Lattice,
    are_imagined,
    fraction,
)
from fewlabels.questions.lists.items import CLASS_MASK, ItemList, items_of, spread_out
from fewlabels.records import Bools, Codes, Floats, Ints, Items, Outputs
from fewlabels.values.odds import logit

# Only a starting point, which the labels then weigh.
USUAL_PRECISION, SUREST = 0.75, 0.05  # the chance of an item with no score; no item is surer
REPLACED = 0.7  # the chance that a wrong item stands in place of a missed one
USUAL_MISSES, FEWEST_MISSES = 0.15, 0.1  # beside those: for each predicted item, and in any row
IF_EMPTY = 0.8  # the fewest misses in a row with no predicted item, where most rows have one
FOUND_BY_OTHER = 0.7  # the chance that a miss is an item that a later model has
RECENT, MOST_KEPT = 4, 100_000  # arrays of labels, and the size of each
NO_ITEMS = Items(*np.zeros((2, 0), np.intp))

_NUMBERS = np.arange(N_IMAGINED)
_ROW_BITS, _BLOCK = 24, 2048
_GOLDEN = (5**0.5 - 1) / 2


def _mixed(rows: Ints, keys: Ints) -> Any:
    """One number for an item of a row. They rise with the rows, which makes searches quick."""
    checksum = keys.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(_ROW_BITS)
    return rows.astype(np.uint64) << np.uint64(64 - _ROW_BITS) | checksum


def _merged(parts: Sequence[Items]) -> Items:
    return Items(*map(np.concatenate, zip(*parts, strict=True)))


class ItemCounts(Imagination):
    """One model's mistakes, on real labels and on the imagined ones."""

    def __init__(self, label_type: ItemList, outputs: Outputs, first: Outputs) -> None:
        self.n_classes, self.n_rows = len(label_type.classes), len(outputs.prediction)
        self.predicted = items_of(outputs.prediction)
        self.classes = (self.predicted.keys & CLASS_MASK).astype(np.int16)
        self.n_predicted = np.bincount(self.predicted.rows, minlength=self.n_rows)
        self._starts = np.cumsum(self.n_predicted) - self.n_predicted
        self._label_type, self._first, self._is_first = label_type, first, outputs is first
        self._recent: dict[Any, tuple[Listed, Codes]] = {}

    @cached_property
    def _guess(self) -> _FirstGuess:
        items = self.predicted if self._is_first else items_of(self._first.prediction)
        return _FirstGuess(self._label_type, self._first, items)

    @cached_property
    def _index(self) -> tuple[Any, Ints]:
        order = np.argsort(mixed := _mixed(*self.predicted))
        return np.append(mixed[order], np.uint64(2**64 - 1)), np.append(order, -1)

    def _find(self, rows: Ints, keys: Ints) -> Ints:
        """Each item's place among the predicted ones, or -1."""
        (known, order), mixed = self._index, _mixed(rows, keys)
        at = np.searchsorted(known, mixed)
        return np.where(known[at] == mixed, order[at], -1)

    def on_labels(self, rows: Ints, labels: Codes) -> Listed:
        """Each cell of a table asks about the same few answers, so the last ones are kept."""
        key = rows.tobytes(), labels.shape, labels.tobytes()  # by identity, so `labels` must live
        if (found := self._recent.get(key)) is None:
            found = self._on_labels(rows, labels), labels.copy()
            if labels.size <= MOST_KEPT:
                self._recent = dict([*self._recent.items(), (key, found)][-RECENT:])
        return found[0]

    def _on_labels(self, rows: Ints, labels: Codes) -> Listed:
        shape, of_cell = (len(labels), len(rows)), np.repeat(rows, len(labels))
        items = items_of(np.broadcast_to(labels, shape).T.ravel())
        places, sizes = self._find(of_cell[items.rows], items.keys), self.n_predicted[of_cell]
        # Each cell has all of its row's predicted items, which are wrong unless the label has them.
        cells, shift = np.repeat(np.arange(len(sizes)), sizes), np.cumsum(sizes) - sizes
        shift -= self._starts[of_cell]
        is_wrong, hit = np.ones(len(cells), bool), places >= 0
        is_wrong[shift[items.rows[hit]] + places[hit]] = False
        own = np.flatnonzero(is_wrong)
        wrong = Items(cells[own], self.classes[own - shift[cells[own]]])
        return Listed.of(wrong, Items(items.rows[~hit], items.keys[~hit]), shape, self.n_classes)

    @cached_property
    def on_nothing(self) -> Listed:
        """On an empty label, all predicted items are wrong."""
        return Listed.of(self.predicted, NO_ITEMS, (1, self.n_rows), self.n_classes)

    def on_strangers(self, labels: Sequence[Items], positive: int | None) -> Listed:
        """On the prediction, and then on labels of every row that share no item with it."""
        size = len(labels) + 1
        own = slice(None) if positive is None else self.classes == positive
        cells = (self.predicted.rows[own, None] * size + np.arange(1, size)).ravel()
        missed = _merged([Items(rows * size + n, keys) for n, (rows, keys) in enumerate(labels, 1)])
        wrong = Items(cells, np.repeat(self.classes[own], size - 1))
        return Listed.of(wrong, missed, (size, self.n_rows), self.n_classes)

    @cached_property
    def on_imagined(self) -> Listed:
        guess, first = self._guess, self._guess.items
        if self._is_first:
            is_wrong, drawn = guess.is_dropped.copy(), guess.missed(None)
        else:
            places, kept = self._find(*first), ~guess.is_dropped
            is_wrong = np.ones((len(self.classes), N_IMAGINED), bool)
            is_wrong[places[places >= 0]] = guess.is_dropped[places >= 0]
            own = ~np.isin(np.arange(len(self.classes)), places)
            item, label = np.nonzero(kept & (places < 0)[:, None])
            lacking = Items(first.rows[item] * N_IMAGINED + label, first.keys[item])
            drawn = _merged([guess.missed(Items(*(x[own] for x in self.predicted))), lacking])
        drawn = self._label_type.without_repeats(drawn)
        # One that is drawn as a miss may be a predicted item, unless it is in no model's place.
        seen = np.zeros(self.n_rows, np.int64)  # a bit for each class spares most of the search
        np.bitwise_or.at(seen, self.predicted.rows, 1 << (self.predicted.keys & 63))
        may_hit = seen[drawn.rows // N_IMAGINED] >> (drawn.keys & 63) & 1
        placed = np.flatnonzero((may_hit > 0) & (drawn.keys >= 0))
        places = self._find(drawn.rows[placed] // N_IMAGINED, drawn.keys[placed])
        hits = placed[places >= 0]
        is_wrong[places[places >= 0], drawn.rows[hits] % N_IMAGINED] = False
        item, label = np.divmod(np.flatnonzero(is_wrong), N_IMAGINED)
        wrong = Items(self.predicted.rows[item] * N_IMAGINED + label, self.classes[item])
        missed = Items(*(np.delete(x, hits) for x in drawn))
        return Listed.of(wrong, missed, (N_IMAGINED, self.n_rows), self.n_classes)

    @cached_property
    def counted_on_imagined(self) -> Counted:
        may_hit = (self._label_type.imagined_keys(*np.zeros((2, 1), np.intp)) >= 0).any()
        if may_hit or not self._is_first:
            return self.on_imagined.counted()
        guess = self._guess  # none of its misses can be a predicted item, whatever its class
        counts = np.array([guess.by_row(guess.is_dropped).T, guess.n_missed.T], np.float64)
        return Counted(counts)

    def traits(self, rows: Ints, labels: Codes) -> Floats:
        if are_imagined(labels):
            mistakes = self.counted_on_imagined.of_rows(rows)
        else:
            mistakes = self.on_labels(rows, labels).counted()
        traits: Floats = mistakes.counts / self._scale(rows)
        return traits

    def _scale(self, rows: Ints) -> Floats:
        return np.sqrt(np.maximum(self.n_predicted[rows] / 2, 1))

    def marks(self, rows: Ints, traits: Floats) -> list[Bools]:
        """By the label's length. In many pools none is empty, or most have just one item."""
        surplus = np.rint((traits[1] - traits[0]) * self._scale(rows))
        length = self.n_predicted[rows] + surplus
        return [length == 0, length == 1, surplus == 0]

    def predictors(self, others: Sequence[Outputs]) -> list[Floats]:
        guess, sizes = self._guess, self.n_predicted
        doubt = np.bincount(guess.items.rows, -logit(guess.chance, 1e-5), self.n_rows)
        return [sizes == 0, np.log1p(sizes), doubt / np.maximum(sizes, 1), np.log(guess.misses)]


def _cut_short(sizes: Ints, lengths: Floats) -> Floats:
    """The items that a text's length calls for and the model did not give, beyond chance.

    Models skip long texts, or read only their start.
    """
    usual = lengths * sizes.sum() / max(lengths.sum(), 1)
    shortfall: Floats = usual - 2 * np.sqrt(usual) - sizes
    return shortfall


class _FirstGuess:
    """How likely the first model's items are to be right, and how many it misses."""

    def __init__(self, label_type: ItemList, outputs: Outputs, items: Items) -> None:
        self._label_type, self.items = label_type, items
        rows, classes, n_rows = items.rows, items.keys & CLASS_MASK, len(outputs.prediction)
        self._sizes = sizes = np.bincount(rows, minlength=n_rows)
        chance = np.full(len(rows), np.nan) if outputs.item_scores is None else outputs.item_scores
        self.misses: Floats = FEWEST_MISSES + USUAL_MISSES * sizes
        shares = np.bincount(classes, minlength=len(label_type.classes)) + 1.0
        shares = (shares + shares.mean() / 10)[None]
        if outputs.proba is not None:
            chance, others = outputs.proba[classes, rows], np.nan_to_num(outputs.proba.T)
            others[rows, classes] = 0
            replacing = REPLACED * np.bincount(rows, np.nan_to_num(1 - chance), n_rows)
            self.misses = np.maximum(others.sum(1) - replacing, FEWEST_MISSES)
            shares = others + FEWEST_MISSES / 2 * shares / shares.sum()
        self.misses = np.maximum(self.misses, IF_EMPTY * np.mean(sizes > 0) * (sizes == 0))
        if outputs.lengths is not None:
            self.misses = np.maximum(self.misses, _cut_short(sizes, outputs.lengths))
        self.chance: Floats = np.where((chance >= 0) & (chance <= 1), chance, USUAL_PRECISION)
        # Row i's classes part the range from i to i + 1 by their shares; one line may serve all.
        self._edges = shares.cumsum(1) / shares.sum(1)[:, None] + np.arange(len(shares))[:, None]

    def _is_unlucky(self, share: float) -> Bools:
        """(items, labels): whether its uniform number is below that share of its chance of being
        wrong, whose log odds rise with the label's hardness.
        """
        places = np.arange(self._sizes.max(initial=0))[:, None]
        luck = Lattice(0, places, 2 + places).uniform(_NUMBERS) / share
        least = np.where(luck < 1, logit(luck, 1e-12), np.inf) - Lattice(1, 0, 0).normal(_NUMBERS)
        doubts, places = -logit(self.chance, SUREST)[:, None], spread_out(self._sizes)[1]
        blocks = (slice(start, start + _BLOCK) for start in range(0, len(places) + 1, _BLOCK))
        return np.vstack([doubts[block] > least.take(places[block], 0) for block in blocks])

    def by_row(self, of_items: Bools) -> Ints:
        counts, has_items = np.zeros((len(self._sizes), N_IMAGINED), np.int32), self._sizes > 0
        starts = (np.cumsum(self._sizes) - self._sizes)[has_items]
        pairs = of_items.astype(np.int32).view(np.int64)  # two counts are added at once
        counts[has_items] = np.add.reduceat(pairs, starts).view(np.int32)
        return counts

    @cached_property
    def is_dropped(self) -> Bools:
        """(items, labels): which imagined labels lack each item."""
        return self._is_unlucky(1)

    @cached_property
    def n_missed(self) -> Ints:
        """(rows, labels): how many other items each has."""
        wealth, rounding = Lattice(3, 0, 5).normal(_NUMBERS), Lattice(2, 0, 1).uniform(_NUMBERS)
        misses = self.misses[:, None] * np.exp(0.8 * wealth - 0.8**2 / 2)
        misses += self.by_row(self._is_unlucky(REPLACED))
        counts: Ints = (misses + rounding).astype(np.intp)
        return counts

    def missed(self, only_later: Items | None) -> Items:
        """Those other items, by cell as in `Listed`. Some are those that only a later model has."""
        (cells, nth), n_rows = spread_out(self.n_missed.ravel()), len(self.misses)
        rows = cells // N_IMAGINED

        def uniform(stream: int) -> Floats:
            lattice = Lattice(stream, np.arange(n_rows)[:, None], 2 + stream, own=True)
            return fraction(lattice.uniform(_NUMBERS).ravel()[cells] + nth * _GOLDEN)

        n_lines, n_classes = self._edges.shape
        line = rows if n_lines > 1 else 0
        keys = np.searchsorted(self._edges.ravel(), line + uniform(4)) - line * n_classes
        keys = self._label_type.imagined_keys(np.clip(keys, 0, n_classes - 1), nth)
        if only_later is not None:
            n_later = np.bincount(only_later.rows, minlength=n_rows)
            shared = np.flatnonzero((uniform(5) < FOUND_BY_OTHER) & (nth < n_later[rows]))
            turn = (nth + cells % N_IMAGINED)[shared] % n_later[rows[shared]]
            keys[shared] = only_later.keys[(np.cumsum(n_later) - n_later)[rows[shared]] + turn]
        return Items(cells, keys)
