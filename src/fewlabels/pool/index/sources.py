"""An index folder, or a user's own index, as a study reads either."""

from __future__ import annotations

import hashlib
import os
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pyarrow as pa

from fewlabels.errors import FewlabelsError, OutOfReach
from fewlabels.origin import IndexOrigin
from fewlabels.pool.index.folder import FolderIndex
from fewlabels.pool.index.format import MANIFEST, POSITION, Folder
from fewlabels.pool.sampling.gather import Rows
from fewlabels.pool.sources.addresses import is_server, public_name
from fewlabels.pool.sources.columnar import TableRows, table_pool
from fewlabels.pool.sources.parts import Pool
from fewlabels.records import Ints
from fewlabels.values.columns import ARROW_ERRORS, as_table
from fewlabels.values.text import find_name, listed, quoted, texts

FIRST_SAMPLE = 1  # sample 0 is a scan's, which alone is sure to hold every predicted class
SMALL_FRAME_ROWS = 5_000  # the default for a method that reads the index again as it learns
_PROBE_ROWS = 32


@runtime_checkable
class Index(Protocol):
    """A pool in disjoint partitions, each of which can be sampled without reading the rest.

    `index` builds one. Any object with these two methods is one too, and `create_study` takes it
    in place of a pool.
    """

    def partition_sizes(self) -> Sequence[int]:
        """The exact number of rows in each partition. A partition may be empty."""

    def sample(self, partition: int, n: int, rng: np.random.Generator) -> Any:
        """`n` different rows of a partition, each as likely as any other, chosen with `rng`.

        Return an Arrow, pandas or Polars table with an id column. `n` is at least 1 and at most
        the partition's size. A sample that is not uniform biases every estimate, unnoticed.
        """


class IndexSource(ABC):
    """The rows that it gives have an id column, and their partitions as their strata."""

    name: str
    id: str | None  # as the user named it, now or when the index was built
    address: str | None = None
    sizes: Ints
    digest: str  # tells a changed index
    untyped: frozenset[str] = frozenset()
    decimal: str | None = None
    finds_ids = False

    @abstractmethod
    def read(self, counts: Ints, rng: np.random.Generator) -> Rows:
        """A uniform sample of so many rows of each partition."""

    @abstractmethod
    def row_bytes(self) -> float: ...

    @abstractmethod
    def changed(self) -> FewlabelsError: ...

    def find(self, ids: Sequence[str]) -> Rows:
        raise NotImplementedError

    def place(self, position: int, id_: Any) -> str:
        return f"{self.name}, id {quoted(id_)}"


class _Stored(IndexSource):
    def __init__(self, index: FolderIndex, id_: str | None) -> None:
        self._index, manifest = index, index.manifest
        self.name, self.address = index.folder.name, index.folder.address
        self.sizes, self.digest = np.array(manifest.sizes, np.int64), manifest.digest()
        self.id = id_ or manifest.id
        self._id = self.id and find_name(self.id, index.schema.names)
        # Ids stay as typed: a sample cannot tell that they would all read back from integers.
        self.untyped = frozenset(manifest.untyped) - {self._id}
        self.decimal, self.finds_ids = manifest.decimal, self._id == manifest.id

    def read(self, counts: Ints, rng: np.random.Generator) -> Rows:
        partitions = np.repeat(np.arange(len(counts)), counts)
        return self._rows(self._index.sample_each(counts, rng), partitions)

    def find(self, ids: Sequence[str]) -> Rows:
        return self._rows(*self._index.find_ids(ids))

    def _rows(self, table: pa.Table, partitions: Ints) -> Rows:
        if self._id is None and "id" not in table.column_names:
            table = table.add_column(0, "id", table[POSITION])
        return Rows(table.drop_columns(POSITION), table[POSITION].to_numpy(), partitions)

    def row_bytes(self) -> float:
        return sum(file.bytes for file in self._index.manifest.files) / int(self.sizes.sum())

    def place(self, position: int, id_: Any) -> str:
        return f"{self.name}, row {position + 1} of its pool (id {quoted(id_)})"

    def changed(self) -> FewlabelsError:
        return FewlabelsError(
            f"{self.name}/{MANIFEST}: this is not the index that the study was made from. "
            "Restore that one, or build it again from the same pool with the same options."
        )


class _Own(IndexSource):
    def __init__(self, index: Index, id_: str | None) -> None:
        self._index, self.id, self._id = index, id_, id_ or "id"
        self.name = f"the index {type(index).__name__}"
        sizes = np.asarray(list(index.partition_sizes()))
        if sizes.ndim != 1 or sizes.dtype.kind not in "iu" or sizes.min() < 0 or not sizes.any():
            raise FewlabelsError(
                f"{self.name}: partition_sizes() gave [{listed(sizes.tolist())}]. "
                "Return a whole number of rows for each partition, and not all 0."
            )
        self.sizes = sizes.astype(np.int64)
        self.digest = hashlib.sha256(self.sizes.astype("<i8").tobytes()).hexdigest()

    def read(self, counts: Ints, rng: np.random.Generator) -> Rows:
        samples = [self._sample(u, n, rng) for u, n in enumerate(counts.tolist()) if n]
        try:
            table = pa.concat_tables(samples, promote_options="permissive")
        except ARROW_ERRORS as error:
            raise FewlabelsError(
                f"{self.name}: its partitions' columns disagree ({error}). Give them one schema."
            ) from error
        # Such rows have no position, so a hash of the id stands in for one.
        ids = texts(table[find_name(self._id, table.column_names)]).to_pylist()
        if len(set(ids)) < len(ids):
            raise FewlabelsError(
                f"{self.name}: id {quoted(Counter(ids).most_common(1)[0][0])} is in two "
                "partitions. Put every row in one partition, and give it an id of its own."
            )
        hashes = b"".join(hashlib.blake2b(id_.encode(), digest_size=8).digest() for id_ in ids)
        positions = (np.frombuffer(hashes, "<u8") >> np.uint64(1)).astype(np.int64)
        return Rows(table, positions, np.repeat(np.arange(len(counts)), counts))

    def _sample(self, partition: int, n: int, rng: np.random.Generator) -> pa.Table:
        table, call = as_table(self._index.sample(partition, n, rng)), f"sample({partition}, {n})"
        if (id_ := find_name(self._id, table.column_names)) is None:
            raise FewlabelsError(
                f'{self.name}: {call} has no column "{self._id}". Return the rows\' ids, and name '
                "their column with id=."
            )
        n_distinct = len(texts(table[id_]).unique())
        if not table.num_rows == n_distinct == n:
            raise FewlabelsError(
                f"{self.name}: {call} gave {table.num_rows:,} rows with {n_distinct:,} different "
                "ids. Return as many rows as asked for, drawn without replacement."
            )
        return table

    def row_bytes(self) -> float:
        n = min(int(self.sizes.max()), _PROBE_ROWS)
        return float(self._sample(int(self.sizes.argmax()), n, np.random.default_rng(0)).nbytes) / n

    def changed(self) -> FewlabelsError:
        return FewlabelsError(
            f"{self.name}: its partitions' sizes have changed since the study was made. "
            "Restore them, or reopen the study with load_study to go on without the index."
        )


def open_index(source: Any, id_: str | None = None) -> IndexSource | None:
    """None if the source is no index. `id_` is the id column, if the user named it."""
    if isinstance(source, FolderIndex):
        source = FolderIndex.find(source.folder) or source  # it may have changed since
    elif isinstance(source, str | os.PathLike) and not is_server(source):
        source = FolderIndex.find(Folder.at(source))
    if isinstance(source, FolderIndex):
        return _Stored(source, id_)
    return _Own(source, id_) if isinstance(source, Index) else None


def reopen_index(source: Any, origin: IndexOrigin, id_: str) -> IndexSource:
    """The index that a study was made from."""
    if isinstance(source, str | os.PathLike | FolderIndex):
        try:
            folder = source.folder if isinstance(source, FolderIndex) else Folder.at(source)
            manifest = folder.read(MANIFEST)
        except FewlabelsError as error:
            name = source.folder.name if isinstance(source, FolderIndex) else public_name(source)
            raise OutOfReach(f"The index at {name} is out of reach.") from error
        index: IndexSource | None = _Stored(FolderIndex(folder, manifest), id_)
    else:
        index = open_index(source, id_)
    if index is None:
        raise FewlabelsError("The study was made from an index. Give that index as pool=.")
    if index.digest != origin.digest:
        raise index.changed()
    return index


@dataclass(frozen=True)
class _ReadRows(TableRows):
    """Rows in memory, which messages trace back to the index."""

    index: IndexSource
    positions: Ints
    id_column: int | None

    def place(self, row: int) -> str:
        id_ = None if self.id_column is None else self.table.column(self.id_column)[row]
        return self.index.place(int(self.positions[row]), id_)


def as_pool(rows: Rows, index: IndexSource, decimal: str | None) -> Pool:
    pool = table_pool(rows.table, index.name)
    id_column, parts = pool.parts[0].columns.get(pool.find(index.id or "id") or ""), []
    for part in pool.parts:
        table, positions = rows.table.slice(part.start, part.n_rows), rows.positions[part.start :]
        content = _ReadRows(table, index, positions, id_column)
        parts.append(replace(part, content=content, decimal=decimal))
    return replace(pool, untyped=index.untyped, parts=tuple(parts), notes=())
