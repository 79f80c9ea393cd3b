"""A trend within one study: over the periods of a column, and for each value of another."""

from __future__ import annotations

import re
from itertools import pairwise

from fewlabels.analysis.trend import order_by_number
from fewlabels.errors import FewlabelsError
from fewlabels.snapshot.columns import crossed, shared_column, study_slices
from fewlabels.snapshot.quantity import Slice
from fewlabels.snapshot.slicing import MISSING, MOST_SLICES, OTHER, Bins, has_order
from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.values.text import listed


def periods_of(snapshot: Snapshot, by: str, bins: Bins) -> list[Slice]:
    """Oldest first. Rows with no time are left out."""
    name = shared_column(snapshot, by)
    found = study_slices(snapshot, name, MOST_SLICES if bins is None else bins)
    found = [one for one in found if one.name != MISSING]
    if len(found) < 2:
        raise FewlabelsError(f'A trend needs two periods or more, and "{name}" has {len(found)}.')
    if has_order(snapshot.column(name)):
        return found
    numbered = sorted(found, key=lambda one: list(map(int, re.findall("[0-9]+", one.name))))
    if all(order_by_number(a.name, b.name) > 0 for a, b in pairwise(numbered)):
        return numbered
    if (part := snapshot.frame().part) is not None and all(one.name != OTHER for one in found):
        arrival = {int(part[one.rows].min()): one for one in found}
        if len(arrival) == len(found):
            return [arrival[number] for number in sorted(arrival)]
    raise FewlabelsError(
        f'The order of "{name}" is unclear: {listed([one.name for one in found], 5)}. Give a '
        "column of dates, such as 2027-01-31, or of numbers."
    )


def within_each(snapshot: Snapshot, periods: list[Slice], column: str) -> dict[str, list[Slice]]:
    """For each value of the column, the periods in which it has rows."""
    each = {}
    for value in study_slices(snapshot, column):
        both = (crossed(period, value)._replace(name=period.name) for period in periods)
        each[value.name] = [one for one in both if one.rows.any()]
    return {name: own for name, own in each.items() if own}
