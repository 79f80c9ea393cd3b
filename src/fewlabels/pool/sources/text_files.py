"""A text file or workbook as a table: where its header is, and the rows below it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as pacsv

from fewlabels.errors import FewlabelsError
from fewlabels.origin import ReadOptions
from fewlabels.pool.sources import text_rows
from fewlabels.pool.sources.columnar import with_index_note
from fewlabels.pool.sources.files import DataFile, reading
from fewlabels.pool.sources.json_rows import json_objects
from fewlabels.pool.sources.parts import NO_HEADER, Content, Needed, Part, Pool, column_names
from fewlabels.pool.sources.text_rows import UTF_8, Record
from fewlabels.values import limits
from fewlabels.values.paths import dotted, split_path
from fewlabels.values.text import EITHER_MARK, cell_text, decimal_mark, fold, listed, parse_number

_DELIMITERS = ",;\t|"
_CELLS_FOR_DECIMAL = 20_000
_BLOCK_BYTES = 2 << 20  # Arrow reads up to 32 blocks ahead
_SLOW_BATCH_ROWS = 4_096
_FEWEST_FAST_ROWS = 512  # a look at the first rows is not worth that


@dataclass(frozen=True)
class TextFile(Content):
    file: DataFile
    encoding: str = ""
    delimiter: str = ","
    sheet: tuple[Record, ...] = ()  # a workbook can only be read whole
    names: tuple[str, ...] = ()
    header_row: int = 0
    decimal: str | None = None
    needed: Needed = ()
    columns: Sequence[str] | None = None  # the names that the user gave, in place of a header

    @classmethod
    def open(cls, file: DataFile, needed: Needed, options: ReadOptions) -> TextFile:
        """Finds the header: by the needed columns, or failing that by the table's width."""
        decimal, found = options.decimal, cls(file, needed=needed, columns=options.columns)
        if decimal not in (None, ".", ","):
            raise FewlabelsError(f'decimal is "{decimal}". Give "." or ",".')
        with reading(file.name):
            if file.format == "xlsx":
                found = _only_sheet(found)
            elif options.encoding is not None:
                found = replace(found, encoding=text_rows.checked_encoding(options.encoding))
            else:
                found = replace(found, encoding=text_rows.find_encoding(file))
            if file.format == "csv":
                found = _with_header([replace(found, delimiter=d) for d in _DELIMITERS])
            elif file.format == "jsonl":
                keys = {key: None for _, row in found.objects() for key in row}
                found = replace(found, names=tuple(keys))
            if decimal is None and found.names:
                head = islice(found.records(), _CELLS_FOR_DECIMAL // len(found.names) + 10)
                decimal = decimal_mark(zip(*(cells for _, cells in head), strict=True))
        return replace(found, decimal=decimal or (EITHER_MARK if found.delimiter == ";" else None))

    def records(self, *, pad: bool = True) -> Iterator[Record]:
        """The rows below the header, each as wide as it. Empty rows and repeated headers go."""
        header, width = list(self.names), len(self.names)
        for number, cells in self._all_records():
            if number > self.header_row and cells != header and "".join(cells).strip(" \t\xa0\x1a"):
                if "".join(cells[width:]).strip() or (len(cells) < width and not pad):
                    raise self._ragged(number, len(cells))
                yield number, cells[:width] + [""] * (width - len(cells))

    def objects(self) -> Iterator[tuple[int, dict[str, Any]]]:
        def is_row(item: dict[str, Any]) -> bool:
            return _has(list(item), self.needed)

        return json_objects(self.file, self.encoding, self.columns, is_row)

    def place(self, row: int) -> str:
        """Where a row is, counted from 0 among those of `records`."""
        number, _ = next(islice(self.records(), row, None))
        return f"{self.file.name}, row {number}"

    def read(self, columns: Sequence[int], batch_rows: int) -> Iterator[list[pa.Array]]:
        """The given columns of `records`. Arrow reads a CSV file for as long as it is regular."""
        n_read = 0
        if self.file.format == "csv" and batch_rows >= _FEWEST_FAST_ROWS:
            for batch in self._regular_batches():
                if batch is None:
                    break
                n_read += batch.num_rows
                yield batch.select(columns).columns
            else:
                return
        records = islice(self.records(pad=False), n_read, None)
        while rows := [cells for _, cells in islice(records, min(batch_rows, _SLOW_BATCH_ROWS))]:
            yield [pa.array([cells[i] for cells in rows], pa.string()) for i in columns]

    def _regular_batches(self) -> Iterator[pa.RecordBatch | None]:
        """Ends with None where the rows need `records` to be read right, or to be refused."""
        if self.encoding != UTF_8 or not self.file.is_native:
            yield None
            return
        names = [str(i) for i in range(len(self.names))]
        read = pacsv.ReadOptions(
            use_threads=False,
            block_size=_BLOCK_BYTES,
            column_names=names,
            skip_rows_after_names=self.header_row,
        )
        parse = pacsv.ParseOptions(delimiter=self.delimiter, newlines_in_values=True)
        as_text = pacsv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
        try:
            for batch in pacsv.open_csv(self.file.stream(), read, parse, as_text):
                yield batch if self._is_regular(batch) else None
        except pa.ArrowInvalid:
            yield None

    def _is_regular(self, batch: pa.RecordBatch) -> bool:
        """No row is empty or the header again, and no cell may have swallowed other rows."""
        if pc.equal(batch[0], self.names[0]).true_count:
            return False
        empty = None
        for column in batch.columns:
            if empty is None or empty.true_count:
                blank = pc.equal(pc.utf8_trim(column, " \t\xa0\x1a"), "")
                empty = blank if empty is None else pc.and_(empty, blank)
            if pc.starts_with(column, ' "').true_count:  # Arrow sees no quote after a space
                return False
            if (np.frombuffer(column.buffers()[2] or b"", np.uint8) == ord("\n")).any():
                broken = column.filter(pc.match_substring(column, "\n"))
                n_delimiters = pc.max(pc.count_substring(broken, self.delimiter)).as_py() or 0
                if n_delimiters >= len(self.names) - 1:
                    return False
        return empty is not None and not empty.true_count

    def _ragged(self, number: int, n_cells: int) -> FewlabelsError:
        remedy = (
            f"Put quotes round any cell that holds {self.delimiter!r}, or name the extra column."
            if n_cells > len(self.names)
            else "Complete or remove the row; if the file was cut short, copy it again."
        )
        if self.columns:
            return FewlabelsError(
                f"{self.file.name}, row {number}: it has {n_cells} cells, but columns= (--columns) "
                f"names {len(self.names)}. Name every column, in order."
            )
        return FewlabelsError(
            f"{self.file.name}, row {number}: the header has {len(self.names)} cells, "
            f"but this row has {n_cells}. {remedy}"
        )

    def _all_records(self) -> Iterable[Record]:
        if self.file.format == "csv":
            return text_rows.csv_records(self.file, self.encoding, self.delimiter, len(self.names))
        if self.file.format == "xlsx":
            return self.sheet
        return (
            (number, [cell_text(row.get(name)) for name in self.names])
            for number, row in self.objects()
        )


def text_pool(file: DataFile, needed: Needed, options: ReadOptions) -> Pool:
    text = TextFile.open(file, needed, options)
    columns = column_names(text.names, file.name) if text.names else {}
    schema = pa.schema([(name, pa.string()) for name in columns])
    parts = (Part(text, file.name, columns, None, decimal=text.decimal),) * bool(columns)
    notes = []
    if text.encoding == "cp1252" and options.encoding is None:
        notes.append(
            "The text is not UTF-8, and is read as Windows-1252. If its letters come out wrong, "
            "start again and name its encoding with encoding= (--encoding)."
        )
    if fraction := next((name for name in columns if (parse_number(name, ".") or 0) % 1), None):
        notes.append(f'"{fraction}" is read as the name of a column. {NO_HEADER}')
    pool = Pool(file.name, schema, frozenset(columns), parts, tuple(notes))
    return with_index_note(pool) if columns and _has_own_row_numbers(text) else pool


def _has_own_row_numbers(text: TextFile) -> bool:
    """pandas and R write their index as a first column with no name."""
    if text.names[0].strip():
        return False
    with reading(text.file.name):
        cells = [cells[0].strip() for _, cells in islice(text.records(), limits.MAX_TITLE_ROWS)]
    return any(cell and cell != str(row) for row, cell in enumerate(cells))


def _only_sheet(book: TextFile) -> TextFile:
    """Reading one of several worksheets that have the table would drop rows unseen."""
    file, needed = book.file, book.needed
    sheets = {name: replace(book, sheet=rows) for name, rows in text_rows.sheets(file)}
    tables = {name: _with_header([sheet]) for name, sheet in sheets.items()}
    filled = [n for n, t in tables.items() if _has(t.names, needed) and next(t.records(), None)]
    if len(filled) > 1:
        raise FewlabelsError(
            f"{file.name}: several worksheets have such rows ({listed(filled)}). "
            "Put them on one worksheet, or save each as a file of its own."
        )
    return tables[filled[0]] if filled else _with_header(list(sheets.values()))


def _has(cells: Sequence[str], needed: Needed) -> bool:
    """A dotted path needs only the column that it starts with."""
    names = {fold(cell) for cell in cells}

    def is_there(name: str) -> bool:
        return fold(name) in names or (
            "." in dotted(name) and bool(split_path(dotted(name), names))
        )

    return any(one and all(map(is_there, one)) for one in needed)


def _with_header(readings: Sequence[TextFile]) -> TextFile:
    """Of the ways to read a file, the one whose first rows hold the best header."""
    needed, given = readings[0].needed, readings[0].columns
    if given:
        return replace(max(readings, key=_fit_to_columns), names=tuple(given))
    best, best_rank = readings[0], (False, False, 0)
    for candidate in readings:
        head = islice(candidate._all_records(), limits.MAX_TITLE_ROWS + 1)
        filled = [(number, cells) for number, cells in head if "".join(cells).strip()]
        widths = Counter(len(cells) for _, cells in filled)
        for number, cells in filled:
            found, n_names = _has(cells, needed), sum(bool(cell.strip()) for cell in cells)
            # Unless the names tell, the header is the first row that is as wide as the table.
            usual = len(cells) > 1 and 2 * widths[len(cells)] >= max(widths.values())
            rank = (found, found or usual, n_names if found else min(n_names, 2))
            if rank > best_rank:
                best, best_rank = replace(candidate, names=tuple(cells), header_row=number), rank
            if found and usual:
                break
    return best


def _fit_to_columns(text: TextFile) -> int:
    head = islice(text._all_records(), limits.MAX_TITLE_ROWS)
    return sum(len(cells) == len(text.columns or ()) for _, cells in head)
