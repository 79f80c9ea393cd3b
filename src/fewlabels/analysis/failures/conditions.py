"""The slices that a search tries: conditions on one column, which it also pairs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fewlabels.errors import FewlabelsError
from fewlabels.records import Bools, Floats, Ints
from fewlabels.snapshot.columns import row_sizes, study_column
from fewlabels.snapshot.slicing import MISSING, OTHER, cut, even_edges
from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.values.columns import is_number, plain_type

MOST_VALUES = 30
NUMBER_BINS = 10
LONGEST_VALUE = 120


class Conditions(NamedTuple):
    """A column is cut into levels, and a condition is a set of those."""

    names: list[str]
    level: Ints  # of each row
    holds: Bools  # (conditions, levels)
    is_coarse: Bools  # so that it is tried in pairs too

    def rows(self, index: int) -> Bools:
        rows: Bools = self.holds[index][self.level]
        return rows


def conditions_of(snapshot: Snapshot, columns: Sequence[str] | None) -> list[Conditions]:
    """By default of every plain column that is kept, shown or a feature."""
    roles, size = snapshot.settings.roles, row_sizes(snapshot)
    if columns is None:
        names = [*roles.keep, *roles.show, *roles.features]
    else:
        names = [study_column(snapshot, name) for name in columns]
    found = []
    for name in dict.fromkeys(names):
        column = snapshot.column(name)
        column = column.cast(kind := plain_type(column.type))
        samples = column[:100], column  # the first rows mostly settle it
        if is_number(kind) and any(len(one.unique()) > NUMBER_BINS for one in samples):
            found.append(_ranges(column, name, size))
        elif is_number(kind) or pa.types.is_temporal(kind) or kind in (pa.string(), pa.bool_()):
            found.append(_values(column, name, size))
        elif columns is not None:
            raise FewlabelsError(f'Column "{name}" holds {kind}. Search plain columns.')
    return found


def _values(column: pa.ChunkedArray, name: str, size: Floats) -> Conditions:
    values, level = cut(column, name, size, MOST_VALUES)
    kept = [index for index, value in enumerate(values) if value != OTHER]
    names = [
        f"{name} is missing" if values[i] == MISSING else f"{name} = {values[i][:LONGEST_VALUE]}"
        for i in kept
    ]
    holds = np.eye(len(values) + 1, dtype=bool)[kept]
    return Conditions(names, level % (len(values) + 1), holds, np.ones(len(kept), bool))


def _ranges(column: pa.ChunkedArray, name: str, size: Floats) -> Conditions:
    """Below and from each decile, between neighbouring ones, and missing."""
    numbers = column.cast(pa.float64(), safe=False).to_numpy()
    known = ~np.isnan(numbers) & (size > 0)
    edges = even_edges(numbers[known], size[known], NUMBER_BINS) if known.any() else np.zeros(1)
    shown, n = [f"{edge:.15g}" for edge in edges], len(edges)
    if column.type == pa.float32():
        edges = edges.astype(np.float32)
    level = np.where(known, np.searchsorted(edges, numbers, side="right"), n + 1)
    spans = {(n + 1, n + 1): f"{name} is missing"}
    for i in range(n):
        spans[0, i], spans[i + 1, n] = f"{name} < {shown[i]}", f"{name} >= {shown[i]}"
    coarse = [
        (n + 1, n + 1),
        *((0, i) for i in range(0, n, 2)),
        *((i + 1, n) for i in range(0, n, 2)),
    ]
    for i in range(1, n):
        spans[i, i] = f"{shown[i - 1]} <= {name} < {shown[i]}"
    first, last = np.array(list(spans)).T[:, :, None]
    holds = (first <= np.arange(n + 2)) & (np.arange(n + 2) <= last)
    return Conditions(list(spans.values()), level, holds, np.array([s in coarse for s in spans]))
