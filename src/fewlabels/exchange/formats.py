"""Tables as the bytes of a CSV, TSV, JSON Lines, xlsx or Parquet file."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from fewlabels.exchange.cells import cell, guarded
from fewlabels.labels.base import LabelType
from fewlabels.values.display import as_json, column_values
from fewlabels.values.images import data_uri

SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet")


def table_bytes(table: pa.Table, suffix: str, label_type: LabelType | None = None) -> bytes:
    """A label type makes it a sheet to fill in."""
    if suffix == ".xlsx":
        from fewlabels.exchange.workbook import workbook_bytes

        return workbook_bytes(table, label_type)
    if suffix == ".parquet":
        pq.write_table(table, content := io.BytesIO())
        return content.getvalue()
    if suffix == ".jsonl":
        rows = (as_json(row, data_uri) for row in _rows(table))
        objects = (dict(zip(table.column_names, row, strict=True)) for row in rows)
        return "".join(f"{json.dumps(one, ensure_ascii=False)}\n" for one in objects).encode()
    text = csv_text(table, "\t" if suffix == ".tsv" else ",")
    # Excel needs a byte-order mark to read and keep UTF-8. Scripts do better without one.
    is_ascii = text.isascii() and str(label_type and label_type.classes).isascii()
    return text.encode("ascii" if is_ascii else "utf-8-sig")


def csv_text(table: pa.Table, delimiter: str = ",") -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    for row in (table.column_names, *_rows(table)):
        writer.writerow(_with_plain_breaks(guarded(cell(value))) for value in row)
    return text.getvalue()


def _with_plain_breaks(value: Any) -> Any:
    """The csv module quotes only the line break that it ends rows with."""
    return value.replace("\r\n", "\n").replace("\r", "\n") if isinstance(value, str) else value


def _rows(table: pa.Table) -> Iterator[tuple[Any, ...]]:
    return zip(*map(column_values, table.columns), strict=True)
