"""Whether a column gives an output away: do rows that are alike in it share the output?"""

from __future__ import annotations

import re
from collections.abc import Iterable

import numpy as np
import pyarrow.compute as pc

from fewlabels.records import Floats, Ints
from fewlabels.values.columns import Column, distinct, is_number, to_numbers
from fewlabels.values.nested import is_time
from fewlabels.values.text import text_list, texts

FEW_VALUES = 50  # a labeler could learn what each of so many stands for
_FEWEST_ROWS = 20
_ROWS_A_VALUE = 100  # with so many, the values tell all that their spelling could
_TIE_SEED = 0x71E5  # none that a made-up pool's own scores are likely to come from
_ENDS = 2_000  # characters at each end of a text
_FOLLOWS_RANK = 0.95  # of neighbouring results, in one direction


class Output:
    """What labelers must not be able to tell, ready to be held against many columns."""

    def __init__(self, column: Column) -> None:
        self.column, self._values = column, column.unique()
        known = np.flatnonzero(~np.asarray(column.is_null(nan_is_null=True)))
        self._rows = np.random.default_rng(_TIE_SEED).permutation(known)
        self._is_number, y = is_number(column.type), column.take(self._rows)
        self._y: Floats | Ints
        if self._is_number:
            _, index, counts = np.unique(to_numbers(y), return_inverse=True, return_counts=True)
            self._y = (np.cumsum(counts) - counts / 2)[index]
            self._far = 2 * self._y.var() if len(y) else 0.0
        else:
            self._y = distinct(y)[1]
            self._far = 1 - np.square(np.bincount(self._y) / len(y)).sum()

    def share_told(self, column: Column) -> float:
        """The share of the output's variation that a short column's values explain."""
        n_values = len(self._values)
        if is_number(column.type):
            share = self._explained(to_numbers(column))
            if self._is_number and n_values > FEW_VALUES and len(column.unique()) > FEW_VALUES:
                # As with max(p, 1 - p).
                return max(share, Output(column)._explained(to_numbers(self.column)))
            return share
        values, index = distinct(cells := texts(column))
        if len(values) * _ROWS_A_VALUE <= len(cells):
            return self._explained(index) * (len(values) > 1)
        most = max(FEW_VALUES, 0 if self._is_number else 2 * n_values)
        patterns = pc.replace_substring_regex(cells, "[0-9a-f]*[0-9][0-9a-f]*", "#")  # #_spam.txt
        keys: list[Floats | Ints]
        keys = [i for found, i in ((values, index), distinct(patterns)) if 1 < len(found) <= most]
        # An input that recurs always gets the same output, which tells a labeler nothing.
        if is_time(column.type) or len(values) > 0.9 * len(cells):
            keys.append(pc.rank(cells, tiebreaker="dense").to_numpy())
        if np.isnan(to_numbers(cells[:20])).mean() < 0.5:  # with some stray text
            keys.append(to_numbers(cells))
        return max([self.share_spelled(cells), *map(self._explained, keys)])

    def share_spelled(self, column: Column, always: bool = False) -> float:
        """Likewise, for whether a text is there and which of the output's values it names.

        With `always`, a text that is there on every row counts only if it names one on nearly all.
        """
        cells = texts(column)
        ends = pc.binary_join_element_wise(
            pc.utf8_slice_codeunits(cells, 0, _ENDS), pc.utf8_slice_codeunits(cells, -_ENDS), " "
        )
        key = np.asarray(pc.equal(cells, ""), np.int64)
        for word in filter(
            None, text_list(self._values) if len(self._values) <= FEW_VALUES else ()
        ):
            # A word may go on, as "passes" does. A letter or a number must stand alone.
            pattern = rf"(?i:{re.escape(word)})" if word[2:] else rf"{re.escape(word)}(\W|_|$)"
            key = 2 * key + np.asarray(pc.match_substring_regex(ends, rf"(^|\W|_){pattern}"))
        if always and np.mean(key == 0) > 0.1 and not pc.any(pc.equal(cells, "")).as_py():
            return 0.0
        return self._explained(key)

    def has_copy(self, column: Column) -> bool:
        """Of numbers, up to their scale and sign."""
        x, y = to_numbers(column), to_numbers(self.column)
        both = np.isfinite(x + y)
        with np.errstate(all="ignore"):
            return bool(both.sum() >= 5 and abs(np.corrcoef(x[both], y[both])[0, 1]) >= 0.999)

    def _explained(self, key: Floats | Ints) -> float:
        """1 - E[d(y, y')] / E[d(y, y")], or 0 where chance could give as much.

        y' is the output of the next row in the key's order, with ties shuffled, and y" that of any
        row. d is the squared difference in rank for numbers, and else whether they differ. This is
        von Neumann's ratio; for two classes it is also Chatterjee's coefficient.
        """
        if len(self._rows) < _FEWEST_ROWS or self._far <= 1e-12:
            return 0.0
        steps = np.diff(self._y[np.argsort(key[self._rows], kind="stable")])
        share = float(1 - np.mean(np.square(steps) if self._is_number else steps != 0) / self._far)
        return share if share > 3 / np.sqrt(len(self._rows)) else 0.0


def follows_rank(column: Column, group: Ints, ranks: Iterable[Floats | Ints]) -> bool:
    """Whether it is a number that all but always rises or falls with a rank."""
    for rank in ranks if is_number(column.type) else ():
        order = np.lexsort((rank, group))
        steps = np.diff(to_numbers(column)[order])[np.diff(group[order]) == 0]
        rising, falling = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
        if max(rising, falling) > _FOLLOWS_RANK * (rising + falling) and rising + falling > 20:
            return True
    return False
