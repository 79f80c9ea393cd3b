"""What a label of tags or spans adds to a model's counts of right, wrong and missed items."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from fewlabels.metrics.lists.imagined import (
    IMAGINED,
    N_IMAGINED,
    Imagination,
    Lattice,
    are_imagined,
)
from fewlabels.metrics.measure import ALL, Rows
from fewlabels.questions.lists.items import (
    CLASS_BITS,
    CLASS_MASK,
    ItemList,
    codes_of,
    items_of,
    key_of,
    spread_out,
)
from fewlabels.records import Bools, Codes, Floats, Ints, Items, Outputs
from fewlabels.values.odds import logit

# The columns of the counts: these two, then a block with a column for each class for each of those.
ROWS, EXACT = range(2)
TP, FP, FN, HAS = range(4)

# Only a starting point, which the labels then weigh.
USUAL_PRECISION, SUREST = 0.75, 0.05  # the chance of an item with no score; no item is surer
REPLACED = 0.7  # the chance that a wrong item stands in place of a missed one
USUAL_MISSES, FEWEST_MISSES = 0.15, 0.1  # beside those: for each predicted item, and in any row
IF_EMPTY = 0.8  # the fewest misses in a row with no predicted item, where most rows have one
FOUND_BY_OTHER = 0.7  # the chance that a miss is an item that a later model has
FEW_COLUMNS = 0.2  # of them all, which are worth picking out
_ROW_BITS = 24
_GOLDEN = (5**0.5 - 1) / 2


def item_counts(label_type: ItemList, outputs: Outputs, first: Outputs) -> ItemCounts:
    """Kept with the outputs, since imagining labels is the slow part."""
    if "counts" not in outputs.cache:
        outputs.cache["counts"] = ItemCounts(label_type, outputs, first)
    counts: ItemCounts = outputs.cache["counts"]
    return counts


def _mixed(rows: Ints, keys: Ints) -> Any:
    """One number for an item of a row. They rise with the rows, which makes searches quick."""
    checksum = keys.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(_ROW_BITS)
    return rows.astype(np.uint64) << np.uint64(64 - _ROW_BITS) | checksum


class ItemCounts(Imagination):
    def __init__(self, label_type: ItemList, outputs: Outputs, first: Outputs) -> None:
        self.n_classes, self.n_rows = len(label_type.classes), len(outputs.prediction)
        self.n_columns = 2 + 4 * self.n_classes
        self.predicted = items_of(outputs.prediction)
        self.n_predicted = np.bincount(self.predicted.rows, minlength=self.n_rows)
        self._starts = np.cumsum(self.n_predicted) - self.n_predicted
        self._known = np.sort(np.append(_mixed(*self.predicted), np.uint64(2**64 - 1)))
        self._label_type, self._first, self._rows = label_type, first, np.arange(self.n_rows)

    @cached_property
    def _guess(self) -> _FirstGuess:
        return _FirstGuess(self._label_type, self._first)

    @cached_property
    def all_misplaced(self) -> Codes:
        """For each text, a label with spans of the predicted classes, all in other places."""
        rows, place = spread_out(self.n_predicted)
        classes = np.sort(rows << CLASS_BITS | self.predicted.keys & CLASS_MASK) & CLASS_MASK
        return codes_of(Items(rows, key_of((place, place, classes))), self.n_rows)

    def columns(self, block: int, classes: Ints) -> Ints:
        return 2 + block * self.n_classes + classes

    def _count(self, rows: Ints, items: Items, wanted: Bools | None = None) -> Any:
        """A sparse line of counts for each of `rows`, among which `items.rows` are positions.

        The column `ROWS`, which would be all 1, is empty. So may be those that are not `wanted`.
        """
        from scipy.sparse import coo_array

        guesses, sizes = self.predicted.keys & CLASS_MASK, self.n_predicted
        if wanted is not None and not wanted[EXACT]:
            matters = wanted[2:].reshape(-1, self.n_classes).sum(0) > 0
            kept, own = matters[items.keys & CLASS_MASK], matters[guesses]
            items, guesses = Items(items.rows[kept], items.keys[kept]), guesses[own]
            sizes = np.bincount(self.predicted.rows[own], minlength=self.n_rows)
        mixed, classes = _mixed(rows[items.rows], items.keys), items.keys & CLASS_MASK
        hit: Bools = self._known[np.searchsorted(self._known, mixed)] == mixed
        owners, within = spread_out(sizes[rows])
        guesses = guesses[(np.cumsum(sizes) - sizes)[rows[owners]] + within]
        n_wrong = np.bincount(items.rows, np.where(hit, -1, 1), len(rows)) + sizes[rows]
        exact = np.flatnonzero(n_wrong == 0)
        present = np.sort(items.rows << CLASS_BITS | classes)
        present = present[np.diff(present, prepend=-1) > 0]
        entries: list[tuple[Ints, Ints, int]] = [
            (exact, np.full(len(exact), EXACT), 1),
            (items.rows, self.columns(TP, classes) + (FN - TP) * self.n_classes * ~hit, 1),
            (owners, self.columns(FP, guesses), 1),
            (items.rows[hit], self.columns(FP, classes[hit]), -1),
            (present >> CLASS_BITS, self.columns(HAS, present & CLASS_MASK), 1),
        ]
        line, column, value = zip(*entries, strict=True)
        at = np.concatenate(line, dtype=np.int32), np.concatenate(column, dtype=np.int32)
        values = np.repeat(np.array(value, np.float64), list(map(len, line)))
        return coo_array((values, at), (len(rows), self.n_columns))

    @cached_property
    def _imagined(self) -> Any:
        from scipy.sparse import vstack

        labels = self._guess.imagine(self.predicted)
        counts = vstack([self._count(self._rows, items).tocsr() for items in labels])
        counts.eliminate_zeros()
        return counts

    @cached_property
    def _by_column(self) -> Any:
        """In which one class's counts are found without a pass over those of the others."""
        return self._imagined.tocsc()

    def _lines(
        self, rows: Ints, labels: Codes, wanted: Bools
    ) -> Iterator[tuple[Any, Any, Rows, Rows]]:
        """Some of the labels, a matrix of counts, its line for each of them, and its columns."""
        shape = (len(labels), len(rows))
        if labels.size and are_imagined(labels):
            is_all = np.array_equal(labels, IMAGINED) and np.array_equal(rows, self._rows)
            lines = ALL if is_all else ((-1 - labels.astype(np.intp)) * self.n_rows + rows).ravel()
            if 20 * len(rows) <= self.n_rows:
                yield ..., self._imagined[lines], ALL, ALL
            elif wanted.mean() < FEW_COLUMNS:
                yield ..., self._by_column[:, wanted], lines, np.flatnonzero(wanted)
            else:
                yield ..., self._imagined, lines, ALL
            return
        labels, rows = np.broadcast_to(labels, shape), np.broadcast_to(rows, shape)
        yield ..., self._count(rows.ravel(), items_of(labels.ravel()), wanted), ALL, ALL

    def totals(self, rows: Ints, labels: Codes, mass: Floats, wanted: Bools) -> Floats:
        """Of the `wanted` columns; the others mean nothing."""
        totals = np.zeros(self.n_columns)
        for which, counts, lines, columns in self._lines(rows, labels, wanted):
            of_line = mass[which].ravel()
            if not isinstance(lines, slice):
                of_line = np.bincount(lines, of_line, counts.shape[0])
            totals[columns] += of_line @ counts
        totals[ROWS] = mass.sum()
        return totals

    def values(self, rows: Ints, labels: Codes, worth: Floats) -> Floats:
        """`worth . counts` for each candidate label of each row."""
        values = np.full((len(labels), len(rows)), worth[ROWS])
        for which, counts, lines, columns in self._lines(rows, labels, worth != 0):
            values[which] += np.atleast_1d(counts @ worth[columns])[lines].reshape(
                values.shape if which is ... else -1
            )
        return values

    def traits(self, rows: Ints, labels: Codes) -> Floats:
        worth = np.zeros((2, self.n_columns))
        for line, block in zip(worth, (FP, FN), strict=True):
            line[self.columns(block, np.arange(self.n_classes))] = 1
        counts = np.array([self.values(rows, labels, line) for line in worth])
        traits: Floats = counts / self._scale(rows)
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

    def __init__(self, label_type: ItemList, outputs: Outputs) -> None:
        self._has_places, self.items = label_type.has_places, items_of(outputs.prediction)
        rows, classes, n_rows = (
            self.items.rows,
            self.items.keys & CLASS_MASK,
            len(outputs.prediction),
        )
        chance = np.full(len(rows), np.nan) if outputs.item_scores is None else outputs.item_scores
        self.misses: Floats = FEWEST_MISSES + USUAL_MISSES * np.bincount(rows, minlength=n_rows)
        shares = np.bincount(classes, minlength=len(label_type.classes)) + 1.0
        shares = (shares + shares.mean() / 10)[None]
        if outputs.proba is not None:
            chance, others = outputs.proba[classes, rows], np.nan_to_num(outputs.proba.T)
            others[rows, classes] = 0
            replacing = REPLACED * np.bincount(rows, np.nan_to_num(1 - chance), n_rows)
            self.misses = np.maximum(others.sum(1) - replacing, FEWEST_MISSES)
            shares = others + FEWEST_MISSES / 2 * shares / shares.sum()
        sizes = np.bincount(rows, minlength=n_rows)
        self.misses = np.maximum(self.misses, IF_EMPTY * np.mean(sizes > 0) * (sizes == 0))
        if outputs.lengths is not None:
            self.misses = np.maximum(self.misses, _cut_short(sizes, outputs.lengths))
        self.chance: Floats = np.where((chance >= 0) & (chance <= 1), chance, USUAL_PRECISION)
        # Row i's classes part the range from i to i + 1 by their shares; one line may serve all.
        self._edges = shares.cumsum(1) / shares.sum(1)[:, None] + np.arange(len(shares))[:, None]

    def _missed_classes(self, rows: Ints, uniform: Floats) -> Ints:
        n_lines, n_classes = self._edges.shape
        line = rows % n_lines
        found = np.searchsorted(self._edges.ravel(), line + uniform) - line * n_classes
        classes: Ints = np.clip(found, 0, n_classes - 1)
        return classes

    def imagine(self, later: Items) -> Iterator[Items]:
        """Each imagined label of every row. Some misses are items that only `later` has."""
        items, n_rows = self.items, len(self.misses)
        only_later = ~np.isin(_mixed(*later), _mixed(*items))
        n_later = np.bincount(later.rows[only_later], minlength=n_rows)
        later_keys, later_start = later.keys[only_later], np.cumsum(n_later) - n_later
        place = spread_out(np.bincount(items.rows, minlength=n_rows))[1]
        fate, doubt = Lattice(0, place, 2 + place), -logit(self.chance, SUREST)
        hardness, rounding, wealth = Lattice(1, 0, 0), Lattice(2, 0, 1), Lattice(3, 0, 5)
        kind, sharing = (Lattice(n, np.arange(n_rows), 2 + n, own=True) for n in (4, 5))
        for number in range(N_IMAGINED):
            wrong = 1 / (1 + np.exp(-doubt - hardness.normal(number)))
            luck = fate.uniform(number) / wrong
            misses = self.misses * np.exp(0.8 * wealth.normal(number) - 0.8**2 / 2)
            misses += np.bincount(items.rows[luck < REPLACED], minlength=n_rows)
            rows, nth = spread_out((misses + rounding.uniform(number)).astype(np.intp))
            keys = self._missed_classes(rows, (kind.uniform(number)[rows] + nth * _GOLDEN) % 1)
            if self._has_places:  # places that no model has
                keys -= (nth + 1) << CLASS_BITS
            is_shared = (sharing.uniform(number)[rows] + nth * _GOLDEN) % 1 < FOUND_BY_OTHER
            is_shared &= nth < n_later[rows]
            turn = (nth + number)[is_shared] % n_later[rows[is_shared]]
            keys[is_shared] = later_keys[later_start[rows[is_shared]] + turn]
            rows = np.append(items.rows[luck >= 1], rows)
            keys = np.append(items.keys[luck >= 1], keys)
            once = np.unique(_mixed(rows, keys), return_index=True)[1]
            yield Items(rows[once], keys[once])
