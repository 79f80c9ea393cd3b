"""Whether labels and predictions may call the same classes by different names or numbers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fewlabels.records import Codes, Label
from fewlabels.values.text import quoted

_FEWEST_ROWS = 20
_ROWS_A_CLASS = 3  # with fewer, some renumbering fits by luck
_MOSTLY = 0.7
_MOST_NAMED = 4


class Renumbering(NamedTuple):
    pairs: dict[int, int]  # a predicted class, and the other class that its rows are labeled
    before: float  # the share of the rows on which the two agree
    after: float

    def words(self, names: Sequence[Label]) -> str:
        pairs = [
            f"label {quoted(names[label])} goes with prediction {quoted(names[predicted])}"
            for predicted, label in self.pairs.items()
        ]
        return ", ".join(pairs[:_MOST_NAMED]) + ", and so on" * (len(pairs) > _MOST_NAMED)


def renumbering(labels: Codes, prediction: Codes) -> Renumbering | None:
    """One under which classes that are nearly always wrong would be mostly right."""
    known = ~np.isnan(labels)
    labels, prediction = labels[known].astype(np.intp), prediction[known].astype(np.intp)
    if np.count_nonzero(labels != prediction) < _MOSTLY * _FEWEST_ROWS:
        return None
    codes, index = np.unique(np.concatenate([prediction, labels]), return_inverse=True)
    counts = np.zeros((len(codes), len(codes)), np.int32)
    np.add.at(counts, tuple(index.reshape(2, -1)), 1)
    sizes, astray = counts.sum(1), (counts - np.diag(np.diag(counts))).max(1)
    if np.count_nonzero(2 * astray > sizes) < 2:  # as nearly always, which spares a slow import
        return None
    from scipy.optimize import linear_sum_assignment

    _, best = linear_sum_assignment(counts + np.eye(len(codes)) / 2, maximize=True)
    after = counts[np.arange(len(codes)), best]
    moved = np.flatnonzero((best != np.arange(len(codes))) & (sizes > 0))
    n_rows, n_sure = sizes[moved].sum(), np.count_nonzero(2 * after[moved] > sizes[moved])
    is_enough = n_rows >= max(_FEWEST_ROWS, _ROWS_A_CLASS * len(moved)) and n_sure > 1
    is_mended = after[moved].sum() > _MOSTLY * n_rows and 4 * counts[moved, moved].sum() < n_rows
    if not (is_enough and is_mended):
        return None
    pairs = dict(zip(codes[moved].tolist(), codes[best[moved]].tolist(), strict=True))
    return Renumbering(pairs, float(counts.trace() / len(labels)), float(after.sum() / len(labels)))
