"""Reading samples, and rows by their ids, from an index folder."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.fs as pafs

from fewlabels.errors import FewlabelsError
from fewlabels.pool.index.format import (
    MANIFEST,
    POSITION,
    SCHEMA,
    Folder,
    RowFile,
    parse_manifest,
    read_ids,
    read_rows,
)
from fewlabels.pool.sampling.survey import SoughtIds
from fewlabels.pool.sources.files import reading
from fewlabels.pool.sources.folders import file_info
from fewlabels.records import Ints

Run = tuple[int, int]  # in the order of all the index's rows: the first, and one past the last

_THREADS = 8  # they mostly wait for an object store
_RUNS_PER_TASK = 16


class FolderIndex:
    """The `Index` that `index` writes. Opening it checks the sizes of its files."""

    def __init__(self, folder: Folder, manifest: bytes) -> None:
        self.folder, self.manifest = folder, parse_manifest(manifest, folder)
        with reading(f"{folder.name}/{SCHEMA}"):
            stored = folder.read(SCHEMA, self.manifest.schema_checksum)
            self.schema = pa.ipc.read_schema(pa.py_buffer(stored))
        self._partition_starts = np.cumsum([0, *self.manifest.sizes])
        self._file_starts = np.cumsum([0, *(file.rows for file in self.manifest.files)])

    @classmethod
    def find(cls, folder: Folder) -> FolderIndex | None:
        """None if the folder is no index."""
        with reading(folder.name):
            if file_info(folder.filesystem, folder.path).type != pafs.FileType.Directory:
                return None
            marks = folder.filesystem.get_file_info([folder.file(MANIFEST), folder.file(SCHEMA)])
        if marks[0].is_file:
            return cls(folder, folder.read(MANIFEST))
        if marks[1].is_file:
            raise FewlabelsError(
                f"{folder.name}: this index is unfinished, as it has no {MANIFEST}. "
                "Wait for its build to end, or if that was stopped, build it again."
            )
        return None

    def __repr__(self) -> str:
        sizes = [size for size in self.manifest.sizes if size]
        n_rows = sum(sizes)
        return (
            f"<Index {self.folder.name}: {n_rows:,} rows in {len(sizes):,} "
            f"partition{'s' * (len(sizes) > 1)}, the largest with {max(sizes) / n_rows:.1%}>"
        )

    def partition_sizes(self) -> Sequence[int]:
        return tuple(self.manifest.sizes)

    def sample(self, partition: int, n: int, rng: np.random.Generator) -> pa.Table:
        sizes = self.manifest.sizes
        if not (0 <= partition < len(sizes) and 0 < n <= sizes[partition]):
            raise FewlabelsError(
                f"{self.folder.name}: partition {partition} cannot give {n} rows. "
                "Go by partition_sizes()."
            )
        rows = self.sample_each(n * (np.arange(len(sizes)) == partition), rng)
        if self.manifest.id is None:
            rows = rows.add_column(0, "id", rows[POSITION])
        return rows.drop_columns(POSITION)

    def sample_each(self, counts: Ints, rng: np.random.Generator) -> pa.Table:
        """So many rows of each partition, in the partitions' order.

        A run from a random start that wraps round gives every row the same chance, whatever
        the order. As the order is random, it is also as precise as a simple random sample.
        """
        runs: list[Run] = []
        for partition in np.flatnonzero(counts):
            first, end = self._partition_starts[partition : partition + 2].tolist()
            start = int(rng.integers(first, end))
            stop = start + int(counts[partition])
            runs += [(start, min(stop, end)), (first, first + max(stop - end, 0))]
        return self._read(runs)

    def find_ids(self, ids: Sequence[str]) -> tuple[pa.Table, Ints]:
        """The rows with these ids, and their partitions. It reads every id, and no other column."""
        sought = SoughtIds(ids)

        def search(file: RowFile) -> Ints:
            return np.flatnonzero(sought.among(read_ids(self.folder, file)))

        with ThreadPoolExecutor(min(_THREADS, pa.cpu_count())) as threads:
            found = threads.map(search, self.manifest.files)
            starts = self._file_starts[:-1]
            rows = np.concatenate([at + rows for at, rows in zip(starts, found, strict=True)])
        partitions = np.searchsorted(self._partition_starts, rows, "right") - 1
        return self._read([(row, row + 1) for row in rows.tolist()]), partitions

    def _read(self, runs: Sequence[Run]) -> pa.Table:
        pieces = [piece for run in runs for piece in self._by_file(*run)]
        tasks = groupby(range(len(pieces)), lambda i: (pieces[i][0], i // _RUNS_PER_TASK))
        with ThreadPoolExecutor(_THREADS) as threads:
            futures = []
            for (number, _), own in tasks:
                file, its_runs = self.manifest.files[number], [pieces[i][1] for i in own]
                futures.append(threads.submit(read_rows, self.folder, file, self.schema, its_runs))
        tables = (table for future in futures for table in future.result())
        return pa.concat_tables([pa.Table.from_batches([], self.schema), *tables]).combine_chunks()

    def _by_file(self, start: int, stop: int) -> Iterator[tuple[int, Run]]:
        while start < stop:
            number = int(np.searchsorted(self._file_starts, start, "right")) - 1
            first, end = self._file_starts[number : number + 2].tolist()
            yield number, (start - first, min(stop, end) - first)
            start = end
