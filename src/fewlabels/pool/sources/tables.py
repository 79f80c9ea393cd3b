"""Small files that are read whole: seed labels, sheets and true labels."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from fewlabels.errors import FewlabelsError
from fewlabels.origin import ReadOptions
from fewlabels.pool.sources.addresses import public_name
from fewlabels.pool.sources.files import DataFile, reading, refuse_large
from fewlabels.pool.sources.folders import Listing
from fewlabels.pool.sources.opening import AS_FOUND, files_pool, find_rows_of
from fewlabels.pool.sources.parts import Needed, Pool
from fewlabels.pool.sources.text_files import TextFile, WholeText
from fewlabels.values.paths import column_at
from fewlabels.values.text import find_name, listed, text_list


@dataclass(frozen=True)
class UserTable:
    table: pa.Table  # a text file's cells are as typed, and an empty one is ""
    name: str
    place: Callable[[int], str]  # of a row of `table`: "batch.csv, row 14"
    decimal: str | None = None
    has_nameless_cells: bool = False  # filled ones under no heading, which `table` leaves out
    class_names: Mapping[str, Sequence[str]] = field(default_factory=dict)  # stored as numbers
    is_typed: bool = True  # so an empty text cannot be told from no value

    def find(self, name: str) -> str | None:
        """The column that `name` means, whatever its letter case."""
        return find_name(name, self.table.column_names)

    def texts(self, name: str) -> list[str]:
        """A column's cells as text. Those of a column that is not there are empty."""
        column = self.find(name)
        return text_list(self.table[column]) if column else [""] * self.table.num_rows

    def without(self, names: Iterable[str]) -> UserTable:
        found = list({*filter(None, map(self.find, names))})
        return replace(self, table=self.table.drop_columns(found))

    def renamed(self, name: str, new: str) -> UserTable:
        """In place of any column that had the new name."""
        if name == new or not (found := self.find(name)):
            return self
        return replace(self, table=self.without([new]).table.rename_columns({found: new}))

    def rows(self, kept: Sequence[int]) -> UserTable:
        table = self.table.take(pa.array(kept, pa.int64()))
        return replace(self, table=table, place=lambda row: self.place(kept[row]))


def read_table(
    source: Any, usual: Needed, options: ReadOptions = AS_FOUND, others: Needed = ()
) -> UserTable:
    """A file or table that has every column of at least one of the sets in `usual`.

    `others` will do too, but a refusal does not list them. A dotted path becomes a column.
    """
    rows, needed = find_rows_of(source, options), [*usual, *others]
    if isinstance(rows, Listing):
        n_bytes = 0
        for file in rows.files:
            refuse_large(file.name, n_bytes := n_bytes + _unpacked_size(file))
        rows = files_pool(public_name(source), rows, needed, options)
    found = _read_pool(rows, options)
    for name in dict.fromkeys(name for names in needed for name in names):
        if not found.find(name) and (column := column_at(found.table, name)) is not None:
            found = replace(found, table=found.table.append_column(name, column))
    if needed and not any(all(found.find(name) for name in names) for names in needed):
        wanted = ", or ".join(" and ".join(f'"{name}"' for name in names) for names in usual)
        raise FewlabelsError(
            f"{found.name}: it needs the columns {wanted}, but has "
            f"{listed(found.table.column_names)}. Add or rename them in the header."
        )
    return found


def _read_pool(pool: Pool, options: ReadOptions) -> UserTable:
    parts = tuple(
        replace(part, content=part.content.whole()) if isinstance(part.content, TextFile) else part
        for part in pool.parts
    )
    tables = [pa.Table.from_batches(part.batches(pool.schema), pool.schema) for part in parts]
    return UserTable(
        pa.concat_tables(tables),
        pool.name,
        replace(pool, parts=parts).counted(list(map(len, tables))).place,
        options.decimal or parts[0].decimal,
        any(isinstance(p.content, WholeText) and p.content.has_nameless_cells() for p in parts),
        pool.class_names,
        is_typed=bool(pool.untyped),
    )


def _unpacked_size(file: DataFile) -> int:
    with reading(file.name):
        if file.format != "parquet":
            return sum(map(len, file.chunks()))
        with file.seekable() as stream:
            footer = pq.read_metadata(stream)
    return sum(footer.row_group(i).total_byte_size for i in range(footer.num_row_groups))
