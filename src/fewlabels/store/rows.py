"""The study's own copy of the pool rows that it uses, stored column by column."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from fewlabels.errors import FewlabelsError
from fewlabels.records import Floats, Ints
from fewlabels.store.blobs import unpack_arrays, unpack_table
from fewlabels.store.database import Database

BLOCK_BYTES = 32 << 20


def count_rows(database: Database) -> int:
    return int(database.recall("SELECT coalesce(sum(n_rows), 0) FROM addition")[0][0])


def count_first_rows(database: Database) -> int:
    """The rows that the study was created with."""
    return int(database.value("SELECT n_rows FROM addition WHERE first_row = 0"))


def append_rows(
    database: Database, table: pa.Table, positions: Ints, features: Floats | None = None
) -> Ints:
    """Add rows, with their positions in the pool (-1 when outside it), and give their numbers.

    `features` has a line for each row, and stands in for its feature columns.
    """
    first = count_rows(database)
    if table.num_rows:
        given = {} if features is None else {"features": features}
        database.insert(
            "addition", first, len(table), {"position": positions.astype(np.int64), **given}
        )
        for name in table.column_names:
            write_column(database, name, table[name], first)
    return np.arange(first, first + table.num_rows)


def write_column(database: Database, name: str, column: pa.ChunkedArray, first: int = 0) -> None:
    try:
        column.validate(full=True)  # or it would read back as damage
    except pa.ArrowInvalid as error:
        raise FewlabelsError(
            f'Column "{name}" holds a value that its type does not allow ({error}). Give it as '
            "text, or leave it out."
        ) from None
    size = max(1, len(column) * BLOCK_BYTES // max(column.nbytes, 1))
    for start in range(0, len(column), size):
        block = pa.table({name: column.slice(start, size)}).combine_chunks()
        database.insert("block", name, first + start, block)


def column_names(database: Database) -> list[str]:
    names = database.query("SELECT name FROM block WHERE first_row = 0 ORDER BY rowid")
    return [name for (name,) in names]


def read_column(database: Database, name: str, n_rows: int) -> pa.ChunkedArray:
    blocks = database.query(
        "SELECT data FROM block WHERE name = ? AND first_row < ? ORDER BY first_row", name, n_rows
    )
    tables = [unpack_table(data) for (data,) in blocks]
    return pa.concat_tables(tables, promote_options="permissive").column(0)


def read_schema(database: Database) -> pa.Schema:
    """From each column's last block, which has the widest type."""
    last = "SELECT data FROM block WHERE name = ? ORDER BY first_row DESC LIMIT 1"
    return pa.schema(unpack_table(database.value(last, n)).field(0) for n in column_names(database))


def count_bytes(database: Database) -> int:
    return int(database.value("SELECT sum(length(data)) FROM block"))


def read_features(database: Database, n_rows: int) -> Iterator[tuple[slice, Floats]]:
    """The rows that were added with `features`, and those."""
    additions = "SELECT first_row, n_rows, arrays FROM addition WHERE first_row BETWEEN 1 AND ?"
    for first, count, blob in database.query(additions, n_rows - 1):
        if "features" in (arrays := unpack_arrays(blob)):
            yield slice(first, first + count), arrays["features"]


def read_positions(database: Database) -> Ints:
    additions = database.query("SELECT arrays FROM addition ORDER BY first_row")
    return np.concatenate([unpack_arrays(arrays)["position"] for (arrays,) in additions])
