"""Tables as the bytes of a CSV, TSV, JSON Lines, xlsx or Parquet file."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from fewlabels.exchange.cells import cell, guarded
from fewlabels.questions.base import LabelType
from fewlabels.values.display import as_json, as_words, column_values
from fewlabels.values.images import data_uri

SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet")


def table_bytes(
    table: pa.Table, suffix: str, answers: Mapping[str, LabelType] | None = None
) -> bytes:
    """`answers` are the columns that make it a sheet to fill in."""
    if suffix == ".xlsx":
        from fewlabels.exchange.workbook import workbook_bytes

        return workbook_bytes(table, answers or {})
    if suffix == ".parquet":
        columns = list(map(_for_parquet, table.columns))
        pq.write_table(pa.table(columns, table.column_names), content := io.BytesIO())
        return content.getvalue()
    if suffix == ".jsonl":
        rows = (as_json(row, data_uri) for row in _rows(table))
        objects = (dict(zip(table.column_names, row, strict=True)) for row in rows)
        return "".join(f"{json.dumps(one, ensure_ascii=False)}\n" for one in objects).encode()
    text = csv_text(table, "\t" if suffix == ".tsv" else ",")
    # Excel needs a byte-order mark to read and keep UTF-8. Scripts do better without one.
    is_ascii = text.isascii() and all(one.is_typed_in_ascii for one in (answers or {}).values())
    return text.encode("ascii" if is_ascii else "utf-8-sig")


def _for_parquet(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Parquet has no type for a database's intervals and unions, so those go as text."""
    try:
        pq.write_table(pa.table({"": column.slice(0, 0)}), io.BytesIO())
    except pa.ArrowNotImplementedError:
        return pa.chunked_array([list(map(as_words, column_values(column)))], pa.string())
    return column


def csv_text(table: pa.Table, delimiter: str = ",") -> str:
    rows = (table.column_names, *_rows(table))
    cells = ([_csv_cell(guarded(cell(value), delimiter)) for value in row] for row in rows)
    return "".join(f"{delimiter.join(row)}\n" for row in cells)


def _csv_cell(value: Any) -> str:
    """The csv module would quote its own delimiter only, and not the others that programs try."""
    text = "" if value is None else re.sub(r"\r\n?", "\n", str(value))
    return '"' + text.replace('"', '""') + '"' if re.search(r'[,;\t\n"]', text) else text


def _rows(table: pa.Table) -> Iterator[tuple[Any, ...]]:
    return zip(*map(column_values, table.columns), strict=True)
