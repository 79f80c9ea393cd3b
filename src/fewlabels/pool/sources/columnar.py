"""Parquet files, Arrow files and tables, with what pandas and Hugging Face note in them."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fewlabels.errors import FewlabelsError
from fewlabels.pool.sources.files import DataFile, reading
from fewlabels.pool.sources.parts import BATCH_BYTES, PART_ROWS, Content, Part, Pool, named_schema
from fewlabels.questions.base import LabelType
from fewlabels.records import Label
from fewlabels.values.columns import is_list
from fewlabels.values.text import find_name, parse_label

IN_MEMORY = "the table"


@dataclass(frozen=True)
class TableRows(Content):
    table: pa.Table

    def read(self, columns: Sequence[int], batch_rows: int) -> Iterator[list[pa.Array]]:
        return (batch.columns for batch in self.table.select(columns).to_batches(batch_rows))

    def portable(self) -> Content:
        """A slice of a table would be pickled with the whole table's memory."""
        arrays = [pa.concat_arrays(c.chunks) if c.num_chunks else c for c in self.table.columns]
        return replace(self, table=pa.table(arrays, schema=self.table.schema))


def table_pool(table: pa.Table, name: str = IN_MEMORY) -> Pool:
    schema, columns = named_schema(table.schema, name)
    parts = []
    for start in range(0, max(table.num_rows, 1), PART_ROWS):
        rows = table.slice(start, PART_ROWS)
        parts.append(Part(TableRows(rows), name, columns, rows.num_rows, start, start))
    return as_noted(Pool(name, schema, frozenset(), tuple(parts)), table.schema)


@dataclass(frozen=True)
class RowGroups(Content):
    file: DataFile
    groups: tuple[int, ...]

    def read(self, columns: Sequence[int], batch_rows: int) -> Iterator[list[pa.Array]]:
        with self.file.seekable() as stream:
            # Arrow's defaults buffer whole row groups, which takes several times the memory.
            buffer = max(1 << 14, min(1 << 20, BATCH_BYTES // len(columns)))
            parquet = _parquet(stream, pre_buffer=False, buffer_size=buffer)
            all_names = parquet.schema_arrow.names
            names = [all_names[i] for i in columns]
            for batch in parquet.iter_batches(batch_rows, self.groups, names, False):
                yield batch.select(names).columns


def _parquet(stream: pa.NativeFile, **options: Any) -> pq.ParquetFile:
    """Spark's INT96 times reach the year 9999, and nanoseconds only 2262."""
    return pq.ParquetFile(stream, coerce_int96_timestamp_unit="us", **options)


def parquet_pool(file: DataFile) -> Pool:
    with reading(file.name), file.seekable() as stream:
        parquet = _parquet(stream)
        stored = parquet.schema_arrow
    if not stored:
        return Pool(file.name, stored, frozenset(), ())
    schema, columns = named_schema(stored, file.name)
    parts, groups, first, n_rows = [], [], 0, 0
    for group in range(parquet.num_row_groups):
        groups.append(group)
        n_rows += parquet.metadata.row_group(group).num_rows
        if n_rows >= PART_ROWS or group == parquet.num_row_groups - 1:
            parts.append(Part(RowGroups(file, tuple(groups)), file.name, columns, n_rows, first))
            groups, first, n_rows = [], first + n_rows, 0
    parts = parts or [Part(RowGroups(file, ()), file.name, columns, 0)]
    return as_noted(Pool(file.name, schema, frozenset(), tuple(parts)), stored)


@dataclass(frozen=True)
class ArrowFile(Content):
    """In Arrow's file format, which Feather is too, or in its stream format."""

    file: DataFile

    def read(self, columns: Sequence[int], batch_rows: int) -> Iterator[list[pa.Array]]:
        stored = sorted(set(columns))
        for batch in self.open(stored)[1]:
            for start in range(0, batch.num_rows, batch_rows):
                yield [batch[stored.index(i)][start : start + batch_rows] for i in columns]

    def open(self, columns: list[int] | None = None) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
        options = pa.ipc.IpcReadOptions(included_fields=columns, use_threads=False)
        with self.file.stream() as stream:
            has_footer = stream.read(6) == b"ARROW1"
        if not has_footer:
            reader = pa.ipc.open_stream(self.file.stream(), options=options)
            return reader.schema, iter(reader)
        reader = pa.ipc.open_file(self.file.seekable(), options=options)
        return reader.schema, map(reader.get_batch, range(reader.num_record_batches))


def arrow_pool(file: DataFile) -> Pool:
    content, n_rows = ArrowFile(file), None
    with reading(file.name):
        stored, _ = content.open()
        schema, columns = named_schema(stored, file.name)
        if _pandas_index(stored):
            n_rows = sum(batch.num_rows for batch in content.open([0])[1])
    parts = (Part(content, file.name, columns, n_rows),)
    return as_noted(Pool(file.name, schema, frozenset(), parts), stored)


def as_noted(pool: Pool, stored: pa.Schema) -> Pool:
    """With what pandas and Hugging Face note in a schema."""
    return _with_class_names(_with_pandas_index(pool, stored), stored)


def _pandas_index(stored: pa.Schema) -> list[Any]:
    return list((stored.pandas_metadata or {}).get("index_columns", ()))


def _with_pandas_index(pool: Pool, stored: pa.Schema) -> Pool:
    """pandas stores an index of evenly spaced numbers as a note, and not as a column."""
    match _pandas_index(stored):
        case [{"kind": "range", "name": name, "start": start, "stop": stop, "step": step}]:
            if len(range(start, stop, step)) != pool.n_rows:  # rows came or went since
                if find_name(str(name), ["id"]) and not pool.find("id"):
                    raise FewlabelsError(
                        f'{pool.name}: "{name}" was a pandas index that is kept only as a range, '
                        "which no longer fits these rows. Give the path of the original files, "
                        "or make it a column first; in pandas, with reset_index()."
                    )
                return pool
            if name is None:
                return pool if (start, step) == (0, 1) else with_index_note(pool)
            if find_name(name := str(name).strip(), pool.schema.names):
                return pool
            index = {name: range(start, stop, step)}
            parts = tuple(replace(part, constants=index) for part in pool.parts)
            return replace(pool, schema=pool.schema.insert(0, pa.field(name, "int64")), parts=parts)
        case ["__index_level_0__"]:
            return with_index_note(pool)
    return pool


def with_index_note(pool: Pool) -> Pool:
    note = (
        "The rows' index has no name, so it is not read, and ids are positions from 0. If labels "
        'go by that index, name it "id" first; in pandas, with rename_axis("id").'
    )
    return pool if pool.find("id") else replace(pool, notes=(*pool.notes, note))


def _item(feature: Any) -> Any:
    """That of a list's items, at any depth."""
    while isinstance(feature, list) or (
        isinstance(feature, dict) and {"_type", "feature"} <= {*feature}
    ):
        feature = feature[0] if isinstance(feature, list) else feature["feature"]
    return feature if isinstance(feature, dict) else {}


def _named(array: pa.Array, feature: Any) -> pa.Array:
    if "ClassLabel" not in str(feature := _item(feature)):
        return array
    if is_list(array.type):
        lengths = pc.list_value_length(array).fill_null(0)
        offsets = pa.array(np.append(0, np.cumsum(lengths)), pa.int32())
        return pa.ListArray.from_arrays(
            offsets, _named(array.flatten(), feature), mask=array.is_null()
        )
    if pa.types.is_struct(array.type):
        names = array.type.names
        fields = [
            _named(field, feature.get(n)) for n, field in zip(names, array.flatten(), strict=True)
        ]
        return pa.StructArray.from_arrays(fields, names, mask=array.is_null())
    if not pa.types.is_integer(array.type):
        return array
    # A row with no class has -1.
    return pa.array(feature["names"], pa.string()).take(pc.if_else(pc.less(array, 0), None, array))


def _with_class_names(pool: Pool, stored: pa.Schema) -> Pool:
    """Hugging Face stores a `ClassLabel` as a number, and the classes' names as a note."""
    note = json.loads((stored.metadata or {}).get(b"huggingface", "{}"))
    features = {
        name: feature
        for name, feature in (note.get("info", {}).get("features") or {}).items()
        if name in pool.schema.names and "ClassLabel" in str(feature)
    }
    if not features:
        return pool
    columns = pool.parts[0].columns
    decoders = {columns[name]: partial(_named, feature=one) for name, one in features.items()}
    kinds = [
        _named(pa.array([], f.type), features[f.name]).type if f.name in features else f.type
        for f in pool.schema
    ]
    return replace(
        pool,
        schema=pa.schema(zip(pool.schema.names, kinds, strict=True)),
        parts=tuple(replace(part, decoders=decoders) for part in pool.parts),
        class_names={
            name: _item(feature)["names"]
            for name, feature in features.items()
            if _item(feature).get("_type") == "ClassLabel"
        },
    )


def are_numbers(classes: Sequence[Label]) -> bool:
    return bool(classes) and all(isinstance(parse_label(label), int) for label in classes)


def with_class_numbers(pool: Pool, names: Iterable[str], label_type: LabelType) -> Pool:
    """These columns as stored, if the study's classes are numbers whose names it does not know."""
    for name in names if are_numbers(label_type.classes) else ():
        if all(n.isdigit() or n in label_type.synonyms for n in pool.class_names.get(name, ())):
            continue
        index = pool.schema.get_field_index(name)
        parts = (
            replace(p, decoders={**p.decoders, p.columns.get(name, -1): None}) for p in pool.parts
        )
        kind = pa.list_(pa.int64()) if is_list(pool.schema[index].type) else pa.int64()
        others = {other: named for other, named in pool.class_names.items() if other != name}
        schema = pool.schema.set(index, pa.field(name, kind))
        pool = replace(pool, schema=schema, parts=tuple(parts), class_names=others)
    return pool
