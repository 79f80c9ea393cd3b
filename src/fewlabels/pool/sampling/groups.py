"""Choosing whole groups from a pool in which a group's rows may lie anywhere."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.errors import FewlabelsError
from fewlabels.pool.roles.groups import checked_ranks
from fewlabels.pool.sources.parts import Part, Pool
from fewlabels.pool.sources.scan import Batches, Scanner, row_hashes
from fewlabels.records import Ints
from fewlabels.values import limits
from fewlabels.values.columns import CellError, distinct, refuse_first
from fewlabels.values.text import quoted, texts

Hashes = Any  # of 64 bits, which stand for the groups and also put them in a random order


class ChosenGroups(NamedTuple):
    positions: Ints  # of their rows
    n_groups: int  # in the pool


class _Counted(NamedTuple):
    groups: Hashes  # sorted
    sizes: Ints
    certain: Hashes


@dataclass(frozen=True)
class GroupScan:
    """Reads the group column twice, and holds two numbers for each group."""

    column: str
    ranks: tuple[str, ...]
    seed: int
    certain: Ints  # sorted positions of rows whose groups are kept in any case

    def choose(self, pool: Pool, scanner: Scanner, frame_size: int) -> ChosenGroups:
        """A uniform sample of the groups, with about `frame_size` rows."""
        schema, counts = pool.select([self.column, *self.ranks]), list[_Counted]()
        for counted in scanner.map(self._count, pool, schema, "Counting groups"):
            counts = _with_counts(counts, counted)
        groups, sizes, certain = _merged(counts)
        if sizes.max() > limits.MAX_GROUP_ROWS:
            raise self._too_large(pool, scanner, groups[sizes.argmax()], int(sizes.max()))
        # By the mean size, since stopping at a number of rows would favour small groups.
        n_kept = max(frame_size * len(groups) // int(sizes.sum()), 2)
        kept = np.union1d(np.setdiff1d(groups, certain, assume_unique=True)[:n_kept], certain)
        if len(kept) == len(groups):
            return ChosenGroups(np.arange(sizes.sum()), len(groups))
        return ChosenGroups(self._positions(pool, scanner, kept), len(groups))

    def _hashes(self, column: pa.Array) -> Hashes:
        missing = f'the group in "{self.column}" is missing. Fill it in, or remove the row.'
        if pa.types.is_integer(column.type):
            refuse_first(column.is_null().to_numpy(zero_copy_only=False), missing)
            return row_hashes(column.to_numpy(), self.seed)
        values, index = distinct(column)
        names = texts(values)
        lengths = pc.binary_length(names).to_numpy()
        refuse_first(lengths[index] == 0, missing)
        joined = pc.binary_join(pa.ListArray.from_arrays([0, len(names)], names), "")[0]
        letters, starts = np.frombuffer(joined.as_buffer(), np.uint8), np.cumsum(lengths) - lengths
        placed = 256 * (np.arange(len(letters)) - np.repeat(starts, lengths)) + letters
        return row_hashes(np.add.reduceat(row_hashes(placed, 0), starts), self.seed)[index]

    def _count(self, part: Part, batches: Batches) -> _Counted:
        found = [_Counted(np.zeros(0, np.uint64), np.zeros(0, np.int64), np.zeros(0, np.uint64))]
        for start, batch in batches:
            try:
                hashes = self._hashes(batch[self.column])
                for name in self.ranks:
                    checked_ranks(batch[name], name, part.decimal)
            except CellError as error:
                raise error.at(part.place(start + error.index)) from None
            at = self.certain - part.start - start
            certain = hashes[at[(at >= 0) & (at < len(hashes))]]
            found = _with_counts(found, _Counted(*np.unique(hashes, return_counts=True), certain))
        return _merged(found)

    def _positions(self, pool: Pool, scanner: Scanner, groups: Hashes) -> Ints:
        def find(part: Part, batches: Batches) -> list[Ints]:
            return [
                part.start + start + np.flatnonzero(np.isin(self._hashes(batch[0]), groups))
                for start, batch in batches
            ]

        found = scanner.map(find, pool, pool.select([self.column]), "Finding groups")
        return np.concatenate([positions for part in found for positions in part])

    def _too_large(self, pool: Pool, scanner: Scanner, group: Any, size: int) -> FewlabelsError:
        for part in pool.parts:
            for batch in part.batches(pool.select([self.column])):
                if len(rows := np.flatnonzero(self._hashes(batch[0]) == group)):
                    first = int(self._positions(pool, scanner, np.array([group]))[0])
                    return FewlabelsError(
                        f"{pool.place(first)}: group {quoted(batch[0][int(rows[0])])} has {size:,} "
                        f"rows, past the limit of {limits.MAX_GROUP_ROWS:,}. A group is labeled in "
                        "one sitting: keep its top rows, or name a finer column with group= "
                        "(--group)."
                    )
        return pool.parts[0].changed()


def _with_counts(counts: list[_Counted], more: _Counted) -> list[_Counted]:
    """Merged whenever they have doubled, since scattered groups come up again and again."""
    first, *later = counts = [*counts, more]
    return [_merged(counts)] if sum(len(c.groups) for c in later) > len(first.groups) else counts


def _merged(counts: list[_Counted]) -> _Counted:
    groups, sizes, certain = map(np.concatenate, zip(*counts, strict=True))
    groups, which = np.unique(groups, return_inverse=True)
    return _Counted(groups, np.bincount(which, sizes).astype(np.int64), np.unique(certain))
