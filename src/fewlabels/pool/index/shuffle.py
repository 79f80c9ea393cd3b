"""Sorting a pool of any size by partition, and at random within each, in bounded memory.

Each part of the pool is sorted a chunk at a time and spilled to the index's folder. Each file of
the index then gathers its range of keys from every spill. A task that runs twice writes the same
bytes, so a cluster may retry it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fewlabels.pool.index.format import POSITION, Folder, RowFile, write_rows
from fewlabels.pool.index.partitions import MAX_BITS, Partitioner
from fewlabels.pool.sources.parts import Content, Part, Pool
from fewlabels.pool.sources.scan import Batches, Scanner, row_hashes
from fewlabels.records import Floats, Ints
from fewlabels.values.text import texts

SPILLS = "_spills"
FILE_BYTES = 48 << 20  # of a chunk too. A thread holds about three times this.

# The partition, then the leading bits of the position's hash. No pool's names start with a space.
_KEY = " key"
_RANDOM_BITS = 64 - MAX_BITS
_ORDER_SEED = 0x1D8  # fixed, so that an index can be built again


@dataclass(frozen=True)
class Spill:
    name: str
    offsets: Ints  # where each file's rows start in it, and its end
    counts: Ints  # rows for each file


@dataclass(frozen=True)
class _Spilled(Content):
    """The rows of one file of the index, as they lie in the spills."""

    folder: Folder
    schema: pa.Schema
    spills: Sequence[str]
    ranges: Ints  # (spills, 2): this file's bytes in each

    def read(self, columns: Sequence[int], batch_rows: int) -> Iterator[list[pa.Array]]:
        for name, (start, end) in zip(self.spills, self.ranges.tolist(), strict=True):
            if start < end:
                with self.folder.open(name) as spill:
                    message = pa.py_buffer(spill.read_at(end - start, start))
                    batch = pa.ipc.read_record_batch(message, self.schema)
                yield batch.select(columns).columns


def file_bounds(partition_bytes: Floats) -> NDArray[np.uint64]:
    """The keys at which a new file starts, so that all come out at about `FILE_BYTES`."""
    ends = np.cumsum([0, *partition_bytes])
    n_files = math.ceil(ends[-1] / FILE_BYTES)
    at = np.interp(ends[-1] * np.arange(1, n_files) / n_files, ends, np.arange(len(ends)))
    return np.asarray(np.ldexp(at, _RANDOM_BITS), np.uint64)


@dataclass(frozen=True)
class Shuffle:
    folder: Folder
    schema: pa.Schema  # of the index's rows
    id: str | None
    partitioner: Partitioner
    bounds: NDArray[np.uint64]
    chunk_bytes: int

    def run(self, pool: Pool, scanner: Scanner) -> tuple[Ints, list[RowFile]]:
        """The partitions' sizes, and the files that were written."""
        sizes, spills = np.zeros(self.partitioner.n_partitions, np.int64), []
        for counted, written in scanner.map(self._spill_part, pool, pool.schema, "Partitioning"):
            sizes += counted
            spills += written
        names, offsets = [s.name for s in spills], np.array([s.offsets for s in spills])
        counts = np.sum([spill.counts for spill in spills], axis=0)
        keyed = self.schema.append(pa.field(_KEY, pa.uint64()))
        columns, place = {n: i for i, n in enumerate(keyed.names)}, f"{self.folder.name}/{SPILLS}"
        parts = tuple(
            Part(_Spilled(self.folder, keyed, names, offsets[:, i : i + 2]), place, columns, n)
            for i, n in enumerate(counts.tolist())
            if n
        )
        spilled = Pool(pool.name, keyed, frozenset(), parts).counted(counts[counts > 0].tolist())
        return sizes, list(scanner.map(self._write_file, spilled, keyed, "Writing"))

    def _spill_part(self, part: Part, batches: Batches) -> tuple[Ints, list[Spill]]:
        sizes = np.zeros(self.partitioner.n_partitions, np.int64)
        spills: list[Spill] = []
        chunk, n_bytes = [], 0
        for start, batch in batches:
            partition = self.partitioner.assign(batch, part)
            sizes += np.bincount(partition, minlength=len(sizes))
            chunk.append(self._keyed(batch, part.start + start, partition))
            n_bytes += chunk[-1].nbytes
            if n_bytes >= self.chunk_bytes or start + batch.num_rows == part.n_rows:
                spills.append(self._spill(f"{SPILLS}/{part.start + start}", chunk))
                n_bytes = 0
        return sizes, spills

    def _keyed(self, batch: pa.RecordBatch, first: int, partition: Ints) -> pa.RecordBatch:
        positions = np.arange(first, first + batch.num_rows, dtype=np.int64)
        key = row_hashes(positions, _ORDER_SEED) >> np.uint64(MAX_BITS)
        key |= partition.astype(np.uint64) << np.uint64(_RANDOM_BITS)
        arrays = dict(zip(batch.schema.names, batch.columns, strict=True))
        if self.id is not None and arrays[self.id].type != (
            kind := self.schema.field(self.id).type
        ):
            arrays[self.id] = texts(arrays[self.id]).cast(kind)
        return pa.record_batch(arrays | {POSITION: positions, _KEY: key})

    def _spill(self, name: str, chunk: list[pa.RecordBatch]) -> Spill:
        rows = _sorted(chunk)
        cuts = [0, *np.searchsorted(rows[_KEY].to_numpy(), self.bounds).tolist(), rows.num_rows]
        offsets = [0]
        with self.folder.create(name) as stream:
            for start, end in pairwise(cuts):
                piece = rows.slice(start, end - start).serialize() if start < end else b""
                offsets.append(offsets[-1] + stream.write(piece))
        return Spill(name, np.array(offsets), np.diff(cuts))

    def _write_file(self, part: Part, batches: Batches) -> RowFile:
        rows = _sorted([batch for _, batch in batches]).drop_columns([_KEY])
        return write_rows(self.folder, f"rows-{part.start:012}", rows, self.id or POSITION)


def _sorted(batches: list[pa.RecordBatch]) -> pa.RecordBatch:
    """Empties the list, to free its memory early."""
    rows = pa.concat_batches(batches)
    batches.clear()
    return rows.take(np.argsort(rows[_KEY].to_numpy()))
