"""The mistakes that a model makes on some (candidates, rows) labels of tags or spans.

They are of two kinds: predicted items that a label lacks, and its items that were not predicted.
Their counts are linear in the labels' mass, so a table of them gives totals and contributions.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fewlabels.questions.lists.items import CLASS_MASK, spread_out
from fewlabels.records import Floats, Ints, Items, of_rows


class Counted(NamedTuple):
    """Of all classes together."""

    counts: Floats  # (kinds, candidates, rows)

    def of_rows(self, rows: Ints) -> Counted:
        return Counted(self.counts.take(rows, 2))

    def of_labels(self, numbers: Ints) -> Counted:
        return Counted(of_rows(self.counts, numbers))

    def totals(self, chances: Floats, mass: Floats) -> Floats:
        """(kinds, 1), with each label counting for its chance times its row's mass."""
        totals: Floats = self.counts.reshape(2, -1) @ (chances * mass).reshape(-1, 1)
        return totals

    def values(self, worth: Floats) -> Floats:
        """(candidates, rows), given what a mistake of each kind is worth."""
        return (worth[:, 0] @ self.counts.reshape(2, -1)).reshape(self.counts.shape[1:])


class _Index:
    """Finds the entries that have some keys, without a pass over the others."""

    def __init__(self, keys: Ints, n_keys: int) -> None:
        self._order, self._sizes = np.argsort(keys, kind="stable"), np.bincount(keys, None, n_keys)
        self._starts = np.cumsum(self._sizes) - self._sizes

    def of_one(self, key: int) -> Ints:
        return self._order[self._starts[key] :][: self._sizes[key]]

    def of(self, keys: Ints) -> tuple[Ints, Ints]:
        """For each of their entries, which of the keys it has and where it is."""
        owners, within = spread_out(self._sizes[keys])
        return owners, self._order[self._starts[keys][owners] + within]


@dataclass(frozen=True)
class Listed:
    """One by one."""

    cells: Ints  # `row * candidates + candidate`
    keys: Ints  # twice its class, and 1 more for a miss
    shape: tuple[int, int]  # candidates and rows
    n_classes: int

    @classmethod
    def of(cls, wrong: Items, missed: Items, shape: tuple[int, int], n_classes: int) -> Listed:
        """Each item has its cell in place of its row."""
        keys = np.concatenate([wrong.keys, missed.keys], dtype=np.int16, casting="unsafe")
        keys = 2 * (keys & CLASS_MASK)
        keys[len(wrong.keys) :] += 1
        return cls(np.concatenate([wrong.rows, missed.rows]), keys, shape, n_classes)

    @cached_property
    def rows(self) -> Ints:
        return self.cells // max(self.shape[0], 1)

    @cached_property
    def _labels(self) -> Ints:
        return self.cells - self.rows * self.shape[0]

    @cached_property
    def _by_class(self) -> _Index:
        return _Index(self.keys >> 1, self.n_classes)

    @cached_property
    def _by_row(self) -> _Index:
        return _Index(self.rows, self.shape[1])

    @cached_property
    def _places(self) -> Ints:
        """In a (candidates, rows) array."""
        return self._labels * self.shape[1] + self.rows

    def counted(self) -> Counted:
        counts = np.bincount(2 * self.cells + (self.keys & 1), None, 2 * math.prod(self.shape))
        return Counted(counts.reshape(*self.shape[::-1], 2).T.astype(np.float64, "C"))

    def of_class(self, code: int) -> Listed:
        own = self._by_class.of_one(code)
        return Listed(self.cells[own], self.keys[own] & 1, self.shape, 1)

    def of_rows(self, rows: Ints) -> Listed:
        (owners, own), size = self._by_row.of(rows), self.shape[0]
        cells = owners * size + self._labels[own]
        return Listed(cells, self.keys[own], (size, len(rows)), self.n_classes)

    def of_labels(self, numbers: Ints) -> Listed:
        (own, labels), size = np.nonzero(self._labels[:, None] == numbers), len(numbers)
        cells = self.rows[own] * size + labels
        return Listed(cells, self.keys[own], (size, self.shape[1]), self.n_classes)

    def totals(self, chances: Floats, mass: Floats) -> Floats:
        """(kinds, classes)."""
        amounts = chances.take(self._places) * mass[self.rows]
        return np.bincount(self.keys, amounts, 2 * self.n_classes).astype(float).reshape(-1, 2).T

    def values(self, worth: Floats) -> Floats:
        """(candidates, rows), given what a mistake of each kind and class is worth."""
        sums = np.bincount(self._places, worth.T.take(self.keys), math.prod(self.shape))
        return sums.astype(np.float64, copy=False).reshape(self.shape)
