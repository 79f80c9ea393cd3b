"""Small files that are read whole: seed labels, sheets, true labels and added models."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from fewlabels.errors import FewlabelsError
from fewlabels.pool.sources.files import DataFile, list_files, reading
from fewlabels.pool.sources.parts import column_names, open_pool
from fewlabels.pool.sources.text_files import Needed, TextFile
from fewlabels.pool.sources.text_rows import refuse_large
from fewlabels.records import Floats
from fewlabels.values import limits
from fewlabels.values.columns import CellError, to_numbers
from fewlabels.values.text import find_name, listed


@dataclass(frozen=True)
class UserTable:
    table: pa.Table  # a text file's cells are as typed, and an empty one is ""
    name: str
    place: Callable[[int], str]  # of a row of `table`: "batch.csv, row 14"
    decimal: str | None = None
    has_nameless_cells: bool = False  # filled ones under no heading, which `table` leaves out

    def find(self, name: str) -> str | None:
        """The column that `name` means, whatever its letter case."""
        return find_name(name, self.table.column_names)

    def numbers(self, name: str) -> Floats:
        """A column as numbers, with NaN for blanks and "?"."""
        name = self.find(name) or name
        try:
            return to_numbers(self.table[name], self.decimal, name=name).astype(np.float64)
        except CellError as error:
            raise error.at(self.place(error.index)) from None


def read_table(source: Any, needed: Needed, *, decimal: str | None = None) -> UserTable:
    """A file or table that has every column of at least one of the sets in `needed`."""
    files = list_files(source) if isinstance(source, str | os.PathLike) else []
    n_bytes = 0
    for file in files:
        n_bytes += _unpacked_size(file)
        refuse_large(file, n_bytes)
    if len(files) == 1 and files[0].format != "parquet" and not files[0].partition:
        found = _read_text(files[0], needed, decimal)
    else:
        pool = open_pool(source, needed, decimal)
        tables = [pa.Table.from_batches(p.batches(pool.schema), pool.schema) for p in pool.parts]
        pool = pool.counted([table.num_rows for table in tables])
        table = pa.concat_tables(tables)
        found = UserTable(table, pool.name, pool.place, decimal or pool.parts[0].decimal)
    if needed and not any(all(found.find(name) for name in names) for names in needed):
        wanted = ", or ".join(" and ".join(f'"{name}"' for name in names) for names in needed)
        raise FewlabelsError(
            f"{found.name}: it needs the columns {wanted}, but has "
            f"{listed(found.table.column_names)}. Add or rename them in the header."
        )
    return found


def _unpacked_size(file: DataFile) -> int:
    if file.format != "parquet":
        n_bytes = 0
        with reading(file.name), file.stream() as stream:
            while n_bytes <= limits.MAX_SMALL_FILE_BYTES and (chunk := stream.read(1 << 22)):
                n_bytes += len(chunk)
        return n_bytes
    with reading(file.name), file.filesystem.open_input_file(file.path) as stream:
        footer = pq.read_metadata(stream)
    return sum(footer.row_group(i).total_byte_size for i in range(footer.num_row_groups))


def _read_text(file: DataFile, needed: Needed, decimal: str | None) -> UserTable:
    text = TextFile.open(file, needed, decimal)
    columns = column_names(text.names, file.name)
    with reading(file.name):
        rows = list(text.records())
    numbers = [number for number, _ in rows]
    table = pa.table(
        {name: pa.array([row[i] for _, row in rows], pa.string()) for name, i in columns.items()}
    )
    nameless = [i for i, name in enumerate(text.names) if not name.strip()]
    return UserTable(
        table,
        file.name,
        lambda i: f"{file.name}, row {numbers[i]}",
        text.decimal,
        has_nameless_cells=any(row[i].strip() for _, row in rows for i in nameless),
    )
