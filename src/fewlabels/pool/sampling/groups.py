"""Choosing whole groups from a pool in which a group's rows may lie anywhere."""

from __future__ import annotations

from dataclasses import dataclass
from operator import iadd
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.errors import FewlabelsError
from fewlabels.pool.roles.groups import checked_ranks
from fewlabels.pool.sampling.gather import Rows, between
from fewlabels.pool.sources.parts import Part, Pool
from fewlabels.pool.sources.scan import Scanner, row_hashes
from fewlabels.records import Ints
from fewlabels.values import limits
from fewlabels.values.columns import distinct, refuse_first
from fewlabels.values.text import quoted, texts

Hashes = Any  # of 64 bits, which stand for the groups and also put them in a random order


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

    def choose(self, pool: Pool, scanner: Scanner, frame_size: int) -> tuple[Ints, int]:
        """The positions of about so many rows, in a uniform sample of groups; and how many
        groups the pool has.
        """
        schema = pool.select([self.column, *self.ranks])
        counts = scanner.fold(self._count, _with_counts, list, pool, schema, "Counting groups")
        groups, sizes, certain = _merged(counts)
        if sizes.max() > limits.MAX_GROUP_ROWS:
            first = self._rows_of(groups[[sizes.argmax()]], pool, scanner)
            raise FewlabelsError(
                f"{pool.place(first.positions[0])}: group {quoted(first.table[0][0])} has "
                f"{sizes.max():,} rows, past the limit of {limits.MAX_GROUP_ROWS:,}. A group is "
                "labeled in one sitting: keep its top rows, or name a finer column with group= "
                "(--group)."
            )
        # By the mean size, since stopping at a number of rows would favour small groups.
        n_kept = max(frame_size * len(groups) // int(sizes.sum()), 2)
        kept = np.union1d(np.setdiff1d(groups, certain, assume_unique=True)[:n_kept], certain)
        if len(kept) == len(groups):
            return np.arange(sizes.sum()), len(groups)
        return self._rows_of(kept, pool, scanner).positions, len(groups)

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

    def _count(self, batch: pa.RecordBatch, part: Part, first: int) -> list[_Counted]:
        hashes = self._hashes(batch[self.column])
        for name in self.ranks:
            checked_ranks(batch[name], name, part.decimal)
        certain = hashes[between(self.certain, part.start + first, len(hashes))]
        return [_Counted(*np.unique(hashes, return_counts=True), certain)]

    def _rows_of(self, groups: Hashes, pool: Pool, scanner: Scanner) -> Rows:
        def find(batch: pa.RecordBatch, part: Part, first: int) -> list[Rows]:
            rows = np.flatnonzero(np.isin(self._hashes(batch[0]), groups))
            return [Rows(pa.table(batch.take(rows)), part.start + first + rows, 0 * rows)]

        schema = pool.select([self.column])
        return Rows.joined(scanner.fold(find, iadd, list, pool, schema, "Finding groups"))


def _with_counts(counts: list[_Counted], more: list[_Counted]) -> list[_Counted]:
    """Merged whenever they have doubled, since scattered groups come up again and again."""
    sizes = [len(one.groups) for one in (*counts, *more)]
    return [_merged(counts + more)] if sum(sizes[1:]) > sum(sizes[:1]) else counts + more


def _merged(counts: list[_Counted]) -> _Counted:
    groups, sizes, certain = map(np.concatenate, zip(*counts, strict=True))
    groups, which = np.unique(groups, return_inverse=True)
    return _Counted(groups, np.bincount(which, sizes).astype(np.int64), np.unique(certain))
