"""Rows that can be read only once, or in another order each time: queries and Arrow streams.

A scan reads its pool twice and knows a row by its position, so such rows are first copied to a
temporary folder.
"""

from __future__ import annotations

import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.fs as pafs

from fewlabels.errors import FewlabelsError
from fewlabels.pool.sources.columnar import (
    IN_MEMORY,
    ArrowFile,
    TableRows,
    as_noted,
)
from fewlabels.pool.sources.files import DataFile, reading
from fewlabels.pool.sources.parts import PART_ROWS, Content, Part, Pool, named_schema
from fewlabels.values.columns import ARROW_ERRORS, as_plain
from fewlabels.values.text import listed

_PART_BYTES = 32 << 20
_DATASET_ROWS = 1_000


class _Scratch:
    """A temporary folder that lasts as long as something refers to it."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="fewlabels-"))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


@dataclass(frozen=True)
class _Copied(ArrowFile):
    scratch: _Scratch

    @classmethod
    def of(cls, table: pa.Table, scratch: _Scratch, name: str) -> _Copied:
        path, options = str(scratch.path / name), pa.ipc.IpcWriteOptions(compression="lz4")
        try:
            with pa.ipc.new_file(path, table.schema, options=options) as file:
                file.write_table(table)
        except OSError as error:
            raise FewlabelsError(
                f"{scratch.path}: the rows cannot be copied here ({error}). Make room, or name "
                "another folder in the environment variable TMPDIR."
            ) from error
        return cls(DataFile(pafs.LocalFileSystem(), path, name, 0), scratch)

    def portable(self) -> Content:
        return TableRows(pa.Table.from_batches(self.open()[1]))


def stream_pool(batches: Iterable[pa.RecordBatch], name: str) -> Pool:
    """The first part stays in memory. A column whose type changes on the way comes as text."""
    parts: list[Part] = []
    kinds: dict[str, pa.DataType] = {}
    untyped, scratch, start = set(), None, 0
    with reading(name):
        for table in _runs(batches, name):
            content: Content = TableRows(table)
            if parts:
                scratch = scratch or _Scratch()
                content = _Copied.of(table, scratch, str(start))
            columns = {column: i for i, column in enumerate(table.column_names)}
            parts.append(Part(content, name, columns, table.num_rows, start, start))
            start += table.num_rows
            for field in table.schema:
                both = [
                    pa.schema([("", kind)]) for kind in (kinds.get(field.name), field.type) if kind
                ]
                try:
                    kinds[field.name] = pa.unify_schemas(both, promote_options="permissive")[0].type
                except ARROW_ERRORS:
                    kinds[field.name] = pa.string()
                    untyped.add(field.name)
    if not parts:
        raise FewlabelsError(f"{name}: it has no rows. Give a pool with at least one.")
    return Pool(name, pa.schema(kinds), frozenset(untyped), tuple(parts))


def _runs(batches: Iterable[pa.RecordBatch], name: str) -> Iterator[pa.Table]:
    run: list[pa.RecordBatch] = []
    n_rows = n_bytes = 0
    for batch in (batch for batch in batches if batch.num_rows):
        schema, columns = named_schema(batch.schema, name)
        if run and (n_rows >= PART_ROWS or n_bytes >= _PART_BYTES or schema != run[0].schema):
            yield pa.Table.from_batches(run).combine_chunks()
            run, n_rows, n_bytes = [], 0, 0
        arrays = [as_plain(batch[columns[field.name]], field.type) for field in schema]
        run.append(pa.record_batch(arrays, schema))
        n_rows, n_bytes = n_rows + batch.num_rows, n_bytes + run[-1].nbytes
    if run:
        yield pa.Table.from_batches(run).combine_chunks()


def read_once(source: Any) -> Any:
    """A stream, a lazy frame or a dataset as a `Pool`. Anything else stays as it is."""
    if hasattr(source, "with_format"):
        return _hugging_face_pool(source)
    if hasattr(source, "collect_batches"):  # Polars
        frames = source.collect_batches()
        return stream_pool(
            (b for frame in frames for b in frame.to_arrow().to_batches()), IN_MEMORY
        )
    if hasattr(source, "scanner"):  # Arrow's datasets
        return as_noted(stream_pool(source.to_batches(), IN_MEMORY), source.schema)
    is_in_memory = any(hasattr(source, name) for name in ("reset_index", "to_arrow", "num_rows"))
    if hasattr(source, "__arrow_c_stream__") and not is_in_memory:
        with reading(IN_MEMORY):
            reader = pa.RecordBatchReader.from_stream(source)
        return as_noted(stream_pool(reader, IN_MEMORY), reader.schema)
    return source


def _hugging_face_pool(dataset: Any) -> Pool:
    if isinstance(dataset, dict):
        if len(dataset) != 1:
            raise FewlabelsError(
                f"The dataset has the splits {listed(list(dataset))}. Give one of them, as in "
                'dataset["test"].'
            )
        [dataset] = dataset.values()
    tables = dataset.with_format("arrow").iter(_DATASET_ROWS)
    pool = stream_pool((batch for table in tables for batch in table.to_batches()), IN_MEMORY)
    return as_noted(pool, dataset.features.arrow_schema) if dataset.features else pool
