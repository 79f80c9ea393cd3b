"""The mistakes that a model makes on some (candidates, rows) labels of tags or spans.

They are of two kinds: predicted items that a label lacks, and its items that were not predicted.
Their counts are linear in the labels' mass, so a table of them gives totals and contributions.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fewlabels.questions.lists.items import spread_out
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
        return np.tensordot(worth[:, 0], self.counts, 1)


class Listed(NamedTuple):
    """One by one, in the order of their rows. Each has a cell, `row * candidates + candidate`, in
    place of a row, and its class as its key.
    """

    kinds: list[Items]
    n_labels: int
    n_rows: int
    n_classes: int

    def counted(self) -> Counted:
        return Counted(np.array([self._summed(cells) for cells, _ in self.kinds]))

    def of_class(self, code: int) -> Listed:
        found = (cells.take(np.flatnonzero(classes == code)) for cells, classes in self.kinds)
        return self._replace(kinds=[Items(cells, 0 * cells) for cells in found], n_classes=1)

    def of_rows(self, rows: Ints) -> Listed:
        kinds, shift = [], (np.arange(len(rows)) - rows) * self.n_labels
        bounds = np.array([rows, rows + 1]) * self.n_labels
        for cells, classes in self.kinds:
            starts, ends = np.searchsorted(cells, bounds)
            owners, within = spread_out(ends - starts)
            places = starts[owners] + within
            kinds.append(Items(cells[places] + shift[owners], classes[places]))
        return self._replace(kinds=kinds, n_rows=len(rows))

    def of_labels(self, numbers: Ints) -> Listed:
        kinds = []
        for cells, classes in self.kinds:
            rows, labels = np.divmod(cells, self.n_labels)
            kept, place = np.nonzero(labels[:, None] == numbers)
            kinds.append(Items(rows[kept] * len(numbers) + place, classes[kept]))
        return self._replace(kinds=kinds, n_labels=len(numbers))

    def totals(self, chances: Floats, mass: Floats) -> Floats:
        """(kinds, classes)."""
        sums = np.zeros((2, self.n_classes))
        for own, (cells, classes) in zip(sums, self.kinds, strict=True):
            if len(cells):
                rows, places = self._places(cells)
                own += np.bincount(classes, chances.take(places) * mass[rows], self.n_classes)
        return sums

    def values(self, worth: Floats) -> Floats:
        """(candidates, rows), given what a mistake of each kind and class is worth."""
        cells = np.concatenate([cells for cells, _ in self.kinds])
        worths = [own[classes] for own, (_, classes) in zip(worth, self.kinds, strict=True)]
        return self._summed(cells, np.concatenate(worths))

    def _places(self, cells: Ints) -> tuple[Ints, Ints]:
        """Their rows, and their places in a (candidates, rows) array."""
        rows = cells // max(self.n_labels, 1)
        return rows, (cells - rows * self.n_labels) * self.n_rows + rows

    def _summed(self, cells: Ints, amounts: Floats | None = None) -> Floats:
        sums = np.bincount(self._places(cells)[1], amounts, self.n_labels * self.n_rows)
        return sums.astype(np.float64, copy=False).reshape(self.n_labels, self.n_rows)
