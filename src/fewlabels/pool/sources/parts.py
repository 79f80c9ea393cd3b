"""A pool as columns and parts. A part is a run of rows that any thread or process can read."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from fewlabels.errors import FewlabelsError
from fewlabels.pool.sources.files import DataFile, list_files, public_name, reading
from fewlabels.pool.sources.text_files import Needed, TextFile
from fewlabels.values import limits
from fewlabels.values.columns import ARROW_ERRORS, as_plain, as_table, plain_type
from fewlabels.values.text import find_name, fold, listed

IN_MEMORY = "the table"
_PART_ROWS = 1 << 19
_BATCH_ROWS = 1 << 17
_BATCH_BYTES = 16 << 20


@dataclass(frozen=True)
class Part:
    """Some row groups of a Parquet file, a whole text file, or a slice of a table."""

    content: pa.Table | TextFile | tuple[int, ...]
    file: DataFile | None
    columns: dict[str, int]  # where the content has each of the pool's columns
    n_rows: int | None  # a text file's is not known until it has been read
    first_in_file: int = 0
    start: int = 0  # the first row's position in the pool, once the parts before are counted

    @property
    def name(self) -> str:
        return self.file.name if self.file else IN_MEMORY

    @property
    def decimal(self) -> str | None:
        return self.content.decimal if isinstance(self.content, TextFile) else None

    def place(self, row: int) -> str:
        """Where the part's row is, for a message."""
        if isinstance(self.content, TextFile):
            return self.content.place(row)
        return f"{self.name}, row {self.first_in_file + row + 1}"

    def changed(self) -> FewlabelsError:
        return FewlabelsError(
            f"{self.name}: it changed while it was being read. Try again once nothing writes to it."
        )

    def batches(self, schema: pa.Schema, batch_rows: int = _BATCH_ROWS) -> Iterator[pa.RecordBatch]:
        """The part's rows in order, with the columns and types of `schema`."""
        stored = [name for name in schema.names if name in self.columns]
        keys = dict(self.file.partition) if self.file else {}
        with reading(self.name):
            for arrays in self._read([self.columns[name] for name in stored] or [0], batch_rows):
                found, n_rows = dict(zip(stored, arrays, strict=False)), len(arrays[0])
                for name in set(schema.names) - set(stored):
                    found[name] = pa.repeat(pa.scalar(keys[name], pa.string()), n_rows)
                if n_rows and schema:
                    yield pa.record_batch([as_plain(found[f.name], f.type) for f in schema], schema)
                elif n_rows:  # no column is wanted, only the number of rows
                    yield pa.record_batch({"": arrays[0]}).select([])

    def _read(self, columns: list[int], batch_rows: int) -> Iterator[list[pa.Array]]:
        if isinstance(self.content, TextFile):
            yield from self.content.batches(columns, batch_rows)
        elif self.file is None:
            table: pa.Table = self.content
            yield from (batch.columns for batch in table.select(columns).to_batches(batch_rows))
        else:
            with self.file.filesystem.open_input_file(self.file.path) as stream:
                # Arrow's defaults buffer whole row groups, which takes several times the memory.
                buffer = max(1 << 14, min(1 << 20, _BATCH_BYTES // len(columns)))
                parquet = pq.ParquetFile(stream, pre_buffer=False, buffer_size=buffer)
                all_names = parquet.schema_arrow.names
                names = [all_names[i] for i in columns]
                for batch in parquet.iter_batches(batch_rows, self.content, names, False):
                    yield batch.select(names).columns


@dataclass(frozen=True)
class Pool:
    name: str
    schema: pa.Schema
    untyped: frozenset[str]  # columns that come as text, whatever their values are
    parts: tuple[Part, ...]

    @property
    def n_rows(self) -> int | None:
        counts = [part.n_rows for part in self.parts if part.n_rows is not None]
        return sum(counts) if len(counts) == len(self.parts) else None

    def find(self, name: str) -> str | None:
        return find_name(name, self.schema.names)

    def select(self, names: Sequence[str]) -> pa.Schema:
        return pa.schema([self.schema.field(name) for name in dict.fromkeys(names)])

    def counted(self, counts: Sequence[int]) -> Pool:
        """With every part's number of rows, and so with every row's position."""
        parts, start = [], 0
        for part, n_rows in zip(self.parts, counts, strict=True):
            parts.append(replace(part, n_rows=n_rows, start=start))
            start += n_rows
        return replace(self, parts=tuple(parts))

    def place(self, position: int) -> str:
        part = next(part for part in reversed(self.parts) if part.start <= position)
        return part.place(position - part.start)

    def row_bytes(self, schema: pa.Schema) -> float:
        """A row's size in memory, going by the start of a few parts."""
        sizes = [1.0]
        for i in {0, len(self.parts) // 2, len(self.parts) - 1}:
            if (batch := next(self.parts[i].batches(schema, 256), None)) is not None:
                sizes.append(batch.nbytes / batch.num_rows)
        return max(sizes)


def batch_rows_for(row_bytes: float) -> int:
    return max(1, min(_BATCH_ROWS, int(_BATCH_BYTES / row_bytes)))


def open_pool(source: Any, needed: Needed = (), decimal: str | None = None) -> Pool:
    """Lists a source's files and reads their headers. `needed` tells a header from a title."""
    if isinstance(source, Pool):
        return source
    if not isinstance(source, str | os.PathLike):
        table = as_table(source)
        schema, columns = _named(table.schema, IN_MEMORY)
        parts = []
        for start in range(0, max(table.num_rows, 1), _PART_ROWS):
            rows = table.slice(start, _PART_ROWS)
            parts.append(Part(rows, None, columns, rows.num_rows, start, start))
        return Pool(IN_MEMORY, schema, frozenset(), tuple(parts))
    files = list_files(source)
    with ThreadPoolExecutor(8) as threads:
        pools = list(threads.map(lambda file: _open_file(file, needed, decimal), files))
    pool = _joined(public_name(source), pools)
    return pool if pool.n_rows is None else pool.counted([p.n_rows or 0 for p in pool.parts])


def column_names(header: Sequence[str], place: str) -> dict[str, int]:
    """Each column's name without stray spaces, and its index. Nameless columns are left out."""
    if len(header) > limits.MAX_COLUMNS:
        raise FewlabelsError(
            f"{place}: {len(header):,} columns are past the limit of {limits.MAX_COLUMNS:,}. "
            "Leave some out, or store an embedding as one column of lists."
        )
    columns: dict[str, int] = {}
    for i, cell in enumerate(header):
        name = cell.strip().lstrip("\ufeff")
        if "\0" in name:
            raise FewlabelsError(f"{place}: its header is not readable text. Save it as UTF-8.")
        if name in columns:
            raise FewlabelsError(f'{place}: two columns are named "{name}". Rename or remove one.')
        if name and not name.startswith("__index_level_"):  # pandas' unnamed index
            columns[name] = i
    if not columns:
        raise FewlabelsError(f"{place}: it is empty. It needs a header and at least one row.")
    return columns


def _named(schema: pa.Schema, place: str) -> tuple[pa.Schema, dict[str, int]]:
    columns = column_names(schema.names, place)
    return pa.schema([(n, plain_type(schema.field(i).type)) for n, i in columns.items()]), columns


def _open_file(file: DataFile, needed: Needed, decimal: str | None) -> Pool:
    keys = [key for key, _ in file.partition]
    if file.format == "parquet":
        with reading(file.name), file.filesystem.open_input_file(file.path) as stream:
            parquet = pq.ParquetFile(stream)
            schema, columns = _named(parquet.schema_arrow, file.name)
        parts, groups, first, n_rows = [], [], 0, 0
        for group in range(parquet.num_row_groups):
            groups.append(group)
            n_rows += parquet.metadata.row_group(group).num_rows
            if n_rows >= _PART_ROWS or group == parquet.num_row_groups - 1:
                parts.append(Part(tuple(groups), file, columns, n_rows, first))
                groups, first, n_rows = [], first + n_rows, 0
        parts = parts or [Part((), file, columns, 0)]
        untyped = []
    else:
        needed = [[name for name in names if not find_name(name, keys)] for names in needed]
        text = TextFile.open(file, needed, decimal)
        columns = column_names(text.names, file.name)
        schema = pa.schema([(name, pa.string()) for name in columns])
        parts, untyped = [Part(text, file, columns, None)], list(columns)
    for key in keys:
        if key not in columns:
            schema = schema.append(pa.field(key, pa.string()))
            untyped.append(key)
    return Pool(file.name, schema, frozenset(untyped), tuple(parts))


def _joined(name: str, files: Sequence[Pool]) -> Pool:
    """The files as one pool, with the first one's spelling of the columns."""
    first = files[0]
    schema, parts = first.schema, list(first.parts)
    exact, folded = set(schema.names), {fold(column): column for column in schema.names}
    for file in files[1:]:
        own = file.schema.names
        names = {n: n if n in exact else folded.get(fold(n), n) for n in own}
        lacks, adds = exact - set(names.values()), set(names.values()) - exact
        cause = None
        if lacks or adds:
            cause = " and ".join(
                f"it {verb} {listed(sorted(which))}"
                for verb, which in (("lacks", lacks), ("adds", adds))
                if which
            )
        elif {names[column] for column in file.untyped} != first.untyped:
            cause = "one has typed columns and the other has text"
        else:
            other = pa.schema([field.with_name(names[field.name]) for field in file.schema])
            try:
                schema = pa.unify_schemas([schema, other], promote_options="permissive")
            except ARROW_ERRORS as error:
                cause = str(error)
        if cause:
            raise FewlabelsError(
                f"{file.name}: its columns disagree with those of {first.name}: {cause}. "
                "Give every file the same columns, or choose the pool's files with a glob."
            )
        columns = {names[column]: i for column, i in file.parts[0].columns.items()}
        parts += [replace(part, columns=columns) for part in file.parts]
    return Pool(name, schema, first.untyped, tuple(parts))
