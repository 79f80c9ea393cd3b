"""A pool as columns and parts. A part is a run of rows that any thread or process can read."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Protocol

import numpy as np
import pyarrow as pa

from fewlabels.errors import FewlabelsError
from fewlabels.pool.sources.files import reading
from fewlabels.values import limits
from fewlabels.values.columns import as_plain, plain_type
from fewlabels.values.nested import is_nested
from fewlabels.values.paths import (
    dotted,
    field_paths,
    field_type,
    fields_at,
    find_field,
    split_path,
)
from fewlabels.values.text import listed, parse_number

Needed = Sequence[Sequence[str]]  # a header has every name of at least one of these sets

PART_ROWS = 1 << 19
BATCH_BYTES = 16 << 20
NO_HEADER = "If the file has no header, name its columns with columns= (--columns)."
_BATCH_ROWS = 1 << 17
_LOOK_ROWS = 500
_GLANCED_BATCHES, _SEARCHED_BATCHES = 2, 400  # of so many rows, for a field that few rows have


class Content(Protocol):
    """What a kind of source provides: a run of rows, the same ones each time that it is read.

    Subclass it to get the defaults. It is pickled for a cluster.
    """

    def read(self, columns: Sequence[int], batch_rows: int) -> Iterator[list[pa.Array]]:
        """The given columns, for about so many rows at a time."""

    def place(self, row: int) -> str | None:
        """Where a row is, for a message. None where its number in the file will do."""
        return None

    def portable(self) -> Content:
        """The same rows, for another machine."""
        return self


@dataclass(frozen=True)
class Part:
    content: Content
    name: str  # of its file. A file's parts share it.
    columns: Mapping[str, int]  # where the content has each of the pool's columns
    n_rows: int | None  # a text file's is not known until it has been read
    first_in_file: int = 0
    start: int = 0  # the first row's position in the pool, once the parts before are counted
    file_size: int | None = None
    # Columns that are not stored: a key=value folder's value, or a range over the file's rows.
    constants: Mapping[str, str | range | None] = field(default_factory=dict)
    decoders: Mapping[int, Callable[[pa.Array], pa.Array] | None] = field(default_factory=dict)
    decimal: str | None = None

    def place(self, row: int, first: int = 0) -> str:
        """For a message: where the row is that comes so many after the part's row `first`."""
        row += first
        return self.content.place(row) or f"{self.name}, row {self.first_in_file + row + 1}"

    def changed(self) -> FewlabelsError:
        return FewlabelsError(
            f"{self.name}: it changed while it was being read. Try again once nothing writes to it."
        )

    def batches(self, schema: pa.Schema, batch_rows: int = _BATCH_ROWS) -> Iterator[pa.RecordBatch]:
        """The part's rows in order, with the columns and types of `schema`."""
        wanted: dict[str, dict[str, str]] = {}  # for each stored column, names by their paths in it
        for name in schema.names:
            is_constant = name in self.constants and name not in self.columns
            if not is_constant and (path := split_path(name, self.columns)):
                wanted.setdefault(path[0], {})[path[1]] = name
        indices = [self.columns[name] for name in wanted] or [0]
        first = self.first_in_file
        with reading(self.name):
            for arrays in self.content.read(indices, batch_rows):
                rows, found = slice(first, first := first + len(arrays[0])), dict[str, pa.Array]()
                for index, names, array in zip(indices, wanted.values(), arrays, strict=False):
                    decode = self.decoders.get(index)
                    found |= _fields(decode(array) if decode else array, names)
                if rows.start < rows.stop:
                    yield self._batch(schema, found, rows)

    def _batch(self, schema: pa.Schema, found: dict[str, pa.Array], rows: slice) -> pa.RecordBatch:
        n_rows = rows.stop - rows.start
        if not schema:  # no column is wanted, only the number of rows
            return pa.record_batch({"": pa.nulls(n_rows)}).select([])
        for name in set(schema.names) - found.keys():
            if isinstance(value := self.constants.get(name), range):
                found[name] = pa.array(value.start + value.step * np.arange(rows.start, rows.stop))
            else:
                kind = schema.field(name).type if value is None else pa.string()
                found[name] = pa.repeat(pa.scalar(value, kind), n_rows)
        return pa.record_batch([as_plain(found[f.name], f.type) for f in schema], schema)


def _fields(array: pa.Array, names: Mapping[str, str]) -> dict[str, pa.Array]:
    """`names` go by their paths into the column, and "" is the column itself."""
    found = {names[""]: array} if "" in names else {}
    if paths := [path for path in names if path]:
        fields = fields_at(as_plain(array, plain_type(array.type)), paths)
        found.update(zip([names[path] for path in paths], fields, strict=True))
    return found


@dataclass(frozen=True)
class Pool:
    name: str
    schema: pa.Schema
    untyped: frozenset[str]  # columns that come as text, whatever their values are
    parts: tuple[Part, ...]
    notes: tuple[str, ...] = ()  # what the user should hear about how it was read
    class_names: Mapping[str, Sequence[str]] = field(default_factory=dict)  # stored as numbers

    @property
    def n_rows(self) -> int | None:
        counts = [part.n_rows for part in self.parts if part.n_rows is not None]
        return sum(counts) if len(counts) == len(self.parts) else None

    def find(self, name: str, n_batches: int = _GLANCED_BATCHES) -> str | None:
        """The column, or the dotted path into one, that `name` means. `with_paths` reads a path."""
        names = self.schema.names
        found = split_path(name, names)
        if found is None or found[1]:
            found = split_path(dotted(name), names)
        if found is None or not found[1]:
            return found and found[0]
        batches = islice(self.batches(self.select(found[:1]), _LOOK_ROWS), n_batches)
        path = find_field((batch[0] for batch in batches), found[1])
        return path and f"{found[0]}.{path}"

    def need(self, name: str, option: str, remedy: str = "") -> str:
        """As `find`, for a column that the user has named with the argument `option`."""
        if (found := self.find(name, _SEARCHED_BATCHES)) is not None:
            return found
        if (path := split_path(dotted(name), self.schema.names)) and (
            fields := field_paths(self.first_cells(path[0]))
        ):
            cause = f'column "{path[0]}" has no field "{path[1]}"; it has {listed(fields, 30)}'
        else:
            cause = f'there is no column "{name}"; it has {listed(self.schema.names, 30)}'
        if any(parse_number(column, ".") is not None for column in self.untyped):
            remedy = NO_HEADER
        flag = option.replace("_", "-")
        raise FewlabelsError(
            f"{self.name}: {cause}. Name the right one with {option}= (--{flag}). {remedy}".strip()
        )

    def with_paths(self, names: Iterable[str | None]) -> Pool:
        """With a column for each of the names that is a path into a column that can hold fields."""
        schema, untyped, stored = self.schema, set(self.untyped), set(self.schema.names)
        for name in dict.fromkeys(filter(None, names)):
            if name not in stored and (found := split_path(name, stored)) and found[1]:
                whole = schema.field(found[0]).type
                if is_nested(whole) or whole == pa.string():
                    kind = field_type(whole, found[1])
                    schema = schema.append(pa.field(name, kind or pa.string()))
                    untyped |= {name} if kind is None else set()
        return replace(self, schema=schema, untyped=frozenset(untyped))

    def select(self, names: Sequence[str]) -> pa.Schema:
        return pa.schema([self.schema.field(name) for name in dict.fromkeys(names)])

    def in_order(self, names: Iterable[str]) -> pa.Schema:
        """Those of these columns that the pool has."""
        return self.select(list(filter(set(names).__contains__, self.schema.names)))

    def batches(self, schema: pa.Schema, batch_rows: int = _BATCH_ROWS) -> Iterator[pa.RecordBatch]:
        return (batch for part in self.parts for batch in part.batches(schema, batch_rows))

    def head(self, names: Sequence[str], n_rows: int = _LOOK_ROWS) -> pa.RecordBatch:
        """The first rows of these columns or paths: as many as come at once, up to `n_rows`."""
        schema = self.with_paths(names).select(names)
        none = pa.record_batch([pa.nulls(0, kind) for kind in schema.types], schema)
        return next(self.batches(schema, n_rows), none)[:n_rows]

    def first_cells(self, name: str) -> pa.Array:
        return self.head([name])[0]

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
    return max(1, min(_BATCH_ROWS, int(BATCH_BYTES / row_bytes)))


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
            is_data = any(parse_number(cell, ".") is not None for cell in header)
            raise FewlabelsError(
                f'{place}: two columns are named "{name}". Rename or remove one.'
                + f" {NO_HEADER}" * is_data
            )
        if name and not name.startswith("__index_level_"):  # pandas' unnamed index
            columns[name] = i
    if not columns:
        raise FewlabelsError(f"{place}: it is empty. It needs a header and at least one row.")
    return columns


def named_schema(schema: pa.Schema, place: str) -> tuple[pa.Schema, dict[str, int]]:
    """With tidy names and plain types, and where `schema` has each column."""
    columns = column_names(schema.names, place)
    return pa.schema([(n, plain_type(schema.field(i).type)) for n, i in columns.items()]), columns
