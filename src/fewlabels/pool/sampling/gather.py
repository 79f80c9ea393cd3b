"""The second step of a scan: read every column, and keep the rows that the frame needs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import iadd

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.pool.sampling.strata import N_BINS, bins_of
from fewlabels.pool.sampling.survey import Keys
from fewlabels.pool.sources.parts import Part, Pool
from fewlabels.pool.sources.scan import Scanner, row_hashes
from fewlabels.questions.base import LabelType
from fewlabels.records import Bools, Floats, Ints
from fewlabels.values import limits
from fewlabels.values.columns import CellError, is_number, placing, refuse_first, to_numbers
from fewlabels.values.text import text_list


@dataclass(frozen=True)
class Rows:
    """Some of a pool's rows, in its order."""

    table: pa.Table
    positions: Ints
    stratum: Ints

    @classmethod
    def joined(cls, pieces: Sequence[Rows]) -> Rows:
        return cls(
            pa.concat_tables([rows.table for rows in pieces], promote_options="permissive"),
            np.concatenate([rows.positions for rows in pieces]),
            np.concatenate([rows.stratum for rows in pieces]),
        )

    @classmethod
    def none(cls, schema: pa.Schema) -> Rows:
        return cls(schema.empty_table(), np.zeros(0, np.int64), np.zeros(0, np.int32))

    def where(self, keep: Bools) -> Rows:
        if keep.all():
            return self
        return Rows(self.table.filter(keep), self.positions[keep], self.stratum[keep])


@dataclass(frozen=True)
class Gatherer:
    keys: Keys
    lookup: Mapping[str, Ints] | None  # the stratum by prediction and bin; None for one stratum
    chance: Floats  # for each stratum, the share of the hashes' range that is kept
    certain: Ints  # sorted positions that are kept whatever their hash
    seed: int
    # What is read here, where the file and its decimal mark are known.
    numbers: tuple[str, ...] = ()
    predictions: Mapping[str, LabelType] = field(default_factory=dict)

    def gather(self, pool: Pool, schema: pa.Schema, scanner: Scanner) -> Rows:
        if not self.chance.any():
            parts = (p for p in pool.parts if len(between(self.certain, p.start, p.n_rows or 0)))
            pool = replace(pool, parts=tuple(parts))
        return Rows.joined(scanner.fold(self._kept, iadd, list, pool, schema, "Sampling"))

    def _kept(self, batch: pa.RecordBatch, part: Part, first: int) -> list[Rows]:
        bound = np.ldexp(np.minimum(self.chance, 1 - 2**-53), 64).astype(np.uint64)
        positions = np.arange(part.start + first, part.start + first + batch.num_rows)
        strata, cells = self._cells(batch, part)
        keep = row_hashes(positions, self.seed) < bound[strata].take(cells, mode="clip")
        keep[between(self.certain, part.start + first, len(keep))] = True
        if not len(rows := np.flatnonzero(keep)):
            return []
        with placing(lambda row: part.place(int(rows[row]), first)):
            kept = self._checked(batch if keep.all() else batch.take(rows), part)
        return [Rows(kept, positions[rows], strata[cells[rows]])]

    def _cells(self, batch: pa.RecordBatch, part: Part) -> tuple[Ints, Ints]:
        """The stratum of each pair of a prediction and a bin, and each row's pair."""
        if self.lookup is None:
            return np.zeros(1, np.int32), np.zeros(batch.num_rows, np.intp)
        try:
            values, index, score, _ = self.keys.read(batch, part.decimal)
            table = np.concatenate([self.lookup[name] for name in text_list(values)])
        except (CellError, KeyError):  # the survey met neither
            raise part.changed() from None
        cells = index * np.intp(N_BINS)
        if score is not None:
            cells += bins_of(score)
        return table, cells

    def _checked(self, batch: pa.RecordBatch, part: Part) -> pa.Table:
        arrays = dict(zip(batch.schema.names, batch.columns, strict=True))
        for name, array in arrays.items():
            if array.type in (pa.string(), pa.binary()) and array.nbytes > limits.MAX_CELL_BYTES:
                refuse_first(
                    pc.binary_length(array).fill_null(0).to_numpy() > limits.MAX_CELL_BYTES,
                    f'the cell in "{name}" is past the limit of {limits.MAX_CELL_BYTES >> 20} MiB. '
                    "Shorten it, or leave the column out with features= and show=.",
                )
        for name in self.numbers:
            if not is_number(arrays[name].type):
                numbers = to_numbers(arrays[name], part.decimal, name=name)
                arrays[name] = pa.array(numbers, from_pandas=True)
        for name, label_type in self.predictions.items():
            arrays[name] = label_type.read_predictions(arrays[name], name, part.decimal)
        return pa.table(arrays) if arrays else pa.Table.from_batches([batch])


def between(positions: Ints, first: int, n_rows: int) -> Ints:
    """Those of the sorted positions that are in a run of rows, counted from its first."""
    start, stop = np.searchsorted(positions, [first, first + n_rows])
    return positions[start:stop] - first


def chance_for(wanted: Ints, sizes: Ints) -> Floats:
    """Wide enough to catch the wanted number of rows in all but one stratum in a billion."""
    return np.where(wanted > 0, (wanted + 6 * np.sqrt(wanted) + 25) / np.maximum(sizes, 1), 0)


def smallest_hashes(rows: Rows, wanted: Ints, certain: Ints, seed: int) -> Rows:
    """The certain rows, and in each stratum the wanted number of others."""
    keep = np.isin(rows.positions, certain)
    free = np.flatnonzero(~keep)
    free = free[np.lexsort((row_hashes(rows.positions[free], seed), rows.stratum[free]))]
    stratum = rows.stratum[free]
    rank = np.arange(len(free)) - np.searchsorted(stratum, stratum)
    keep[free[rank < wanted[stratum]]] = True
    return rows.where(keep)
