"""A frame of whole groups, from a pool in which a group's rows may lie anywhere."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import iadd
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.errors import FewlabelsError
from fewlabels.pool.request import PoolRequest, PoolSample
from fewlabels.pool.roles.scores import check_places, checked_ranks
from fewlabels.pool.sampling.first_frame import RowScan, scan_pool
from fewlabels.pool.sampling.gather import Rows, between
from fewlabels.pool.sources.parts import Part, Pool
from fewlabels.pool.sources.scan import Scanner, row_hashes
from fewlabels.questions.lists.groups import Groups, as_lists
from fewlabels.records import CERTAIN, Frame, Ints, ModelColumns, Roles
from fewlabels.values import limits
from fewlabels.values.columns import (
    CellError,
    Column,
    distinct,
    is_embedding,
    is_number,
    placing,
    refuse_first,
)
from fewlabels.values.text import find_name, quoted, texts

Hashes = Any  # of 64 bits, which stand for the groups and also put them in a random order


class _Counted(NamedTuple):
    groups: Hashes  # sorted
    sizes: Ints
    certain: Hashes


@dataclass(frozen=True)
class _Chooser:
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


@dataclass
class _GroupScan(RowScan):
    """Keeps every row of some groups, and no other."""

    request: PoolRequest
    certain: Ints = field(init=False)  # positions of rows whose groups stand for themselves
    n_groups: int = field(init=False)

    def with_columns(self, pool: Pool, request: PoolRequest) -> PoolRequest:
        """The group and the ranks, by their real names."""
        group = pool.need(str(request.group), "group")
        ranks = [pool.need(name, "rank") for name in request.ranks]
        if group in (pool.find(request.id or "id"), *ranks):
            raise FewlabelsError(
                f'{pool.name}: "{group}" is the group and has another role too. Name the column '
                "that a group's rows share, such as the query's id, with group= (--group)."
            )
        score = pool.find(request.score or "score") if ranks else None
        keep = [*request.keep, group, *ranks, *filter(None, [score])]
        self.request = replace(request, group=group, ranks=ranks, keep=keep)
        return self.request

    def choose(
        self, pool: Pool, scanner: Scanner, certain: Ints, frame_size: int
    ) -> tuple[Ints, int]:
        request, self.certain = self.request, certain
        chooser = _Chooser(str(request.group), tuple(request.ranks), request.rng, certain)
        positions, self.n_groups = chooser.choose(pool, scanner, frame_size)
        return positions, 0


def scan_groups(source: Any, request: PoolRequest) -> PoolSample:
    rows = scan_pool(source, request, scan := _GroupScan(request))
    assert rows.pool is not None
    request, place = scan.request, rows.pool.place
    table, roles, group = rows.table, rows.roles, str(request.group)
    # The pool's order may tell a rank. With no rank it may matter, as a conversation's turns do.
    order = row_hashes(rows.positions, request.rng + 1) if request.ranks else rows.positions
    grouping = Grouping.by(table[group], order)
    with placing(lambda row: place(int(rows.positions[row]))):
        for name in request.ranks:
            ranks = checked_ranks(table[name], name, request.decimal)
            check_places(ranks, grouping.group, name)
            table = table.set_column(
                table.column_names.index(name), name, pa.array(ranks.astype(np.int64))
            )
        if roles.weight and (odd := grouping.first_odd_row(table[roles.weight])) is not None:
            problem = f'the weight in "{roles.weight}" differs from that of its group\'s first row.'
            raise CellError(odd, f"{problem} Give each group one weight.")

    roles = replace(roles, models=_models(table, roles, request))
    outputs = set(roles.outputs)
    varying = [
        name
        for name in table.column_names
        if name in (roles.id, *outputs)
        or (name != group and grouping.first_odd_row(table[name]) is not None)
    ]
    ids = roles.id
    roles = replace(
        roles,
        id=group,
        features=tuple(name for name in roles.features if name not in (group, *varying)),
        show=tuple(name for name in roles.show if name != group),
        keep=tuple(name for name in roles.keep if name not in (group, *outputs)),
    )
    is_certain = np.bincount(grouping.group, np.isin(rows.positions, scan.certain)) > 0
    stratum = np.where(is_certain, CERTAIN, 0).astype(np.int32)
    notes = [
        f'Each "{group}" is drawn and labeled whole, so counts of rows and of labels are of groups.'
    ]
    return replace(
        rows,
        table=grouping.gather(table, varying),
        positions=rows.positions[grouping.firsts],
        frame=Frame.from_strata(stratum, np.array([scan.n_groups - is_certain.sum()])),
        roles=roles,
        label_type=Groups.of(rows.label_type, ids, varying),
        notes=(*rows.notes, *notes),
    )


def _models(table: pa.Table, roles: Roles, request: PoolRequest) -> tuple[ModelColumns, ...]:
    """Ranks go with the predictions in their order. A rank that is left over is a model too."""
    models = list(roles.models)
    for number, rank in enumerate(request.ranks):
        if number < len(roles.models):
            models[number] = replace(models[number], rank=rank)
        else:
            score = None if number else find_name(request.score or "score", table.column_names)
            score = score if score and is_number(table[score].type) else None
            models.append(ModelColumns(rank, score, "margin" if score else None, rank=rank))
    return tuple(models)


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
