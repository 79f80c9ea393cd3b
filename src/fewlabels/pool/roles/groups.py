"""From a pool's rows to a study's groups."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from fewlabels.questions.lists.groups import as_lists, places_by_rank
from fewlabels.records import Floats, Ints
from fewlabels.values.columns import (
    CellError,
    Column,
    distinct,
    is_embedding,
    is_number,
    refuse_first,
    to_numbers,
)
from fewlabels.values.text import texts

_FOLLOWS_RANK = 0.95  # of neighbouring results, in one direction

_RANK = re.compile(r"(?i)rank|pos(ition)?(?![a-z])|place|order|index")
_POINTS = re.compile(r"(?i)point|vote|score|count|like|click|star|rating")


def checked_ranks(column: Column, name: str, decimal: str | None) -> Floats:
    ranks = to_numbers(column, decimal, name=name)
    refuse_first(
        np.isnan(ranks), f'the rank in "{name}" is missing. Fill it in, or remove the row.'
    )
    refuse_first(
        ranks != np.floor(np.clip(ranks, 0, 2**53)),
        f'"{name}" is not a whole number from 0 up. Give the rank, which is lowest for the first '
        "result, and not a score.",
    )
    return ranks


def check_places(ranks: Floats, group: Ints, name: str) -> None:
    """For a column that is new to a study. Points and votes would be read backwards.

    Ranks have that name, or count from a group's top.
    """
    places = places_by_rank(ranks, group, name)
    seconds = ranks[places == 1]
    are_from_top = 2 * np.count_nonzero(seconds <= 2) >= len(seconds)
    if not _RANK.search(name) and (_POINTS.search(name) or not are_from_top):
        raise CellError(
            0,
            f'"{name}" looks like points or votes, of which the first result has the most. Give '
            'the rank, which is lowest for the first result. If it is one, put "rank" in its name.',
        )


@dataclass(frozen=True)
class Grouping:
    """Groups come as their first rows do, and each one's rows in the order of a key."""

    group: Ints  # of each row
    order: Ints  # the rows, group by group

    @classmethod
    def by(cls, column: Column, key: Ints) -> Grouping:
        group = distinct(column if pa.types.is_integer(column.type) else texts(column))[1]
        return cls(group, np.lexsort((key, group)))

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.group)

    @cached_property
    def firsts(self) -> Ints:
        return np.unique(self.group, return_index=True)[1]

    def first_odd_row(self, column: Column) -> int | None:
        """One that differs from the first of its group."""
        if is_embedding(column.type):
            return 0
        index = distinct(column)[1]
        odd = np.flatnonzero(index != index[self.firsts][self.group])
        return int(odd[0]) if len(odd) else None

    def gather(self, table: pa.Table, varying: Collection[str]) -> pa.Table:
        return pa.table(
            {
                name: as_lists(column.take(self.order).combine_chunks(), self.sizes)
                if name in varying
                else column.take(self.firsts)
                for name, column in zip(table.column_names, table.columns, strict=True)
            }
        )


def follows_rank(column: Column, group: Ints, ranks: Iterable[Floats | Ints]) -> bool:
    """Whether it is a number that all but always rises or falls with a rank."""
    for rank in ranks if is_number(column.type) else ():
        order = np.lexsort((rank, group))
        steps = np.diff(to_numbers(column)[order])[np.diff(group[order]) == 0]
        rising, falling = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
        if max(rising, falling) > _FOLLOWS_RANK * (rising + falling) and rising + falling > 20:
            return True
    return False
