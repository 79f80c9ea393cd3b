"""A text file or workbook as a table: where its header is, and the rows below it."""

from __future__ import annotations

import io
import zipfile
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.errors import FewlabelsError
from fewlabels.origin import ReadOptions
from fewlabels.pool.sources.columnar import TableRows, with_index_note
from fewlabels.pool.sources.csv_rows import SPACES, Rows, csv_blocks
from fewlabels.pool.sources.files import DataFile, reading, refuse_large
from fewlabels.pool.sources.json_rows import Row, json_objects
from fewlabels.pool.sources.parts import (
    NO_HEADER,
    PART_ROWS,
    Content,
    Needed,
    Part,
    Pool,
    column_names,
)
from fewlabels.records import Bools, Ints
from fewlabels.values import limits
from fewlabels.values.paths import dotted, split_path
from fewlabels.values.text import (
    EITHER_MARK,
    cell_text,
    decimal_mark,
    fold,
    has_two_readings,
    listed,
    parse_number,
    text_list,
)

Block = tuple[Ints, list[pa.Array]]  # the rows' numbers as a spreadsheet shows them, and columns

_DELIMITERS = ",;\t|"
_FENCE = r"^\s*`{3,}\w*\s*$"  # Markdown's, round a table that was pasted
_CELLS_FOR_DECIMAL = 20_000
_JSON_ROWS = 4_096
_UNFILLED = ("Approve", "Reject")  # Mechanical Turk ends its header with these, and not its rows


@dataclass(frozen=True)
class WholeText(TableRows):
    name: str
    numbers: list[int]

    def place(self, row: int) -> str:
        return f"{self.name}, row {self.numbers[row]}"

    def has_nameless_cells(self) -> bool:
        columns = zip(self.table.column_names, self.table.columns, strict=True)
        return any(any(text_list(cells)) for name, cells in columns if not name.strip())


@dataclass(frozen=True)
class TextFile(Content):
    file: DataFile
    needed: Needed
    options: ReadOptions
    encoding: str = ""
    names: tuple[str, ...] = ()
    decimal: str | None = None

    @abstractmethod
    def blocks(self, columns: Sequence[int], n_rows: int, pad: bool = True) -> Iterator[Block]:
        """At most so many rows at a time. `pad` lets a row lack its last cells."""

    def read(self, columns: Sequence[int], batch_rows: int) -> Iterator[list[pa.Array]]:
        return (arrays for _, arrays in self.blocks(columns, batch_rows, pad=False))

    def place(self, row: int) -> str | None:
        for numbers, _ in self.blocks([], _JSON_ROWS):
            if row < len(numbers):
                return f"{self.file.name}, row {numbers[row]}"
            row -= len(numbers)
        return None

    def whole(self) -> WholeText:
        """For a small file that a person filled in, whose rows may lack their last cells."""
        columns = range(len(self.names))
        with reading(self.file.name):
            blocks = list(self.blocks(columns, PART_ROWS))
        cells = [pa.chunked_array([arrays[i] for _, arrays in blocks], "string") for i in columns]
        numbers = [number for block, _ in blocks for number in block.tolist()]
        return WholeText(pa.table(cells, list(self.names)), self.file.name, numbers)

    def first_cells(self, columns: Sequence[int], n_rows: int) -> list[list[str]]:
        found: list[list[str]] = [[] for _ in columns]
        for _, arrays in self.blocks(columns, n_rows):
            for cells, array in zip(found, arrays, strict=True):
                cells += array[: n_rows - len(cells)].to_pylist()
            if len(found[0]) == n_rows:
                break
        return found


@dataclass(frozen=True)
class _Json(TextFile):
    held: tuple[tuple[int, Row], ...] | None = None  # where the file can only be read whole

    def objects(self) -> Iterable[tuple[int, Row]]:
        if self.held is not None:
            return self.held
        return json_objects(self.file, self.encoding, self.options, lambda r: _has(r, self.needed))

    def with_names(self) -> TextFile:
        objects = self.objects()
        held = tuple(objects) if isinstance(objects, list) or self.file.packing == "eval" else None
        names = {key: None for _, row in held or objects for key in row}
        return replace(self, names=tuple(names), held=held)

    def blocks(self, columns: Sequence[int], n_rows: int, pad: bool = True) -> Iterator[Block]:
        filled = (
            one for one in self.objects() if any(v not in (None, "") for v in one[1].values())
        )
        while rows := list(islice(filled, min(n_rows, _JSON_ROWS))):
            cells = ([cell_text(row.get(self.names[i])) for _, row in rows] for i in columns)
            yield np.array([n for n, _ in rows]), [pa.array(one, pa.string()) for one in cells]


@dataclass(frozen=True)
class _Grid(TextFile):
    """A CSV file or a worksheet."""

    delimiter: str = ","
    sheet: Rows | None = None  # a workbook can only be read whole
    header_row: int = 0

    def all_rows(self) -> Iterable[Rows]:
        if self.sheet is not None:
            return [self.sheet]
        return csv_blocks(self.file, self.encoding, self.delimiter, len(self.names))

    def head(self) -> list[tuple[int, list[str]]]:
        most = limits.MAX_TITLE_ROWS + 1
        tops = (Rows(n[:most], [c[:most] for c in cs], w[:most]) for n, cs, w in self.all_rows())
        return list(islice(chain.from_iterable(map(Rows.cells, tops)), most))

    def blocks(self, columns: Sequence[int], n_rows: int, pad: bool = True) -> Iterator[Block]:
        """The rows below the header. Empty rows, repeated headers and code fences go."""
        width = len(self.names)
        fewest = 0 if pad else width - len(_UNFILLED) * (self.names[-2:] == _UNFILLED)
        for numbers, arrays, widths in self.all_rows():
            dropped = _are(arrays, [""] * len(arrays)) | _are(arrays, self.names)
            if (is_alone := widths == 1).any():
                dropped |= is_alone & np.asarray(pc.match_substring_regex(arrays[0], _FENCE))
            kept = (numbers > self.header_row) & ~dropped
            is_long = ~_are(arrays[width:], [""] * len(arrays)) if arrays[width:] else False
            if len(ragged := np.flatnonzero(kept & (is_long | (widths < fewest)))):
                raise self._ragged(int(numbers[ragged[0]]), int(widths[ragged[0]]))
            arrays = [arrays[i] if kept.all() else arrays[i].filter(kept) for i in columns]
            numbers = numbers[kept]
            for at in range(0, len(numbers), n_rows):
                yield numbers[at : at + n_rows], [array[at : at + n_rows] for array in arrays]

    def _ragged(self, number: int, n_cells: int) -> FewlabelsError:
        place, width = f"{self.file.name}, row {number}", len(self.names)
        if self.options.columns:
            return FewlabelsError(
                f"{place}: it has {n_cells} cells, but columns= (--columns) names {width}. Name "
                "every column, in order."
            )
        remedy = (
            f"Put quotes round any cell that holds {self.delimiter!r}, or name the extra column."
            if n_cells > width
            else "Complete or remove the row; if the file was cut short, copy it again."
        )
        return FewlabelsError(
            f"{place}: the header has {width} cells, but this row has {n_cells}. {remedy}"
        )


def _are(columns: Sequence[pa.Array], cells: Sequence[str]) -> Bools:
    """Which rows have these cells. An empty one may hold spaces, or DOS's end of file."""
    found = np.ones(len(columns[0]), bool)
    for column, cell in zip(columns, cells, strict=False):
        found &= np.asarray(pc.equal(column if cell else pc.utf8_trim(column, " \t\xa0\x1a"), cell))
        if not found.any():
            break
    return found


def _open_text(file: DataFile, needed: Needed, options: ReadOptions) -> TextFile:
    """Finds the header: by the needed columns, or failing that by the table's width."""
    decimal, found = options.decimal, _Grid(file, needed, options)
    if decimal not in (None, ".", ","):
        raise FewlabelsError(f'decimal is "{decimal}". Give "." or ",".')
    text: TextFile
    with reading(file.name):
        if file.format != "xlsx":
            found = replace(found, encoding=file.encoding(options.encoding, options.usual_encoding))
        if file.format == "xlsx":
            text = _only_sheet(found)
        elif file.format == "jsonl":
            text = _Json(file, needed, options, found.encoding).with_names()
        else:
            delimiters = _DELIMITERS + SPACES * bool(options.columns)
            text = _with_header([replace(found, delimiter=one) for one in delimiters])
        if decimal is None and (width := len(text.names)):
            head = text.first_cells(range(width), _CELLS_FOR_DECIMAL // width + 10)
            decimal = decimal_mark(head) or _mark_like(options.usual_decimal, head, text)
    has_semicolons = isinstance(text, _Grid) and text.delimiter == ";"
    return replace(text, decimal=decimal or (EITHER_MARK if has_semicolons else None))


def _mark_like(usual: str | None, columns: list[list[str]], text: TextFile) -> str | None:
    """An earlier pool's mark, unless this file's numbers have only the other one."""
    cells = (cell.strip("+- ") for column in columns for cell in column) if usual else ()
    marks = {cell[-4] for cell in cells if has_two_readings(cell)}
    if usual in marks or not marks:
        return usual
    has_commas = text.file.format != "xlsx" and getattr(text, "delimiter", ",") == ","
    return "." if has_commas else EITHER_MARK


def text_pool(file: DataFile, needed: Needed, options: ReadOptions) -> Pool:
    text = _open_text(file, needed, options)
    columns = column_names(text.names, file.name) if text.names else {}
    schema = pa.schema([(name, pa.string()) for name in columns])
    parts = (Part(text, file.name, columns, None, decimal=text.decimal),) * bool(columns)
    notes = []
    if text.encoding == "cp1252" and not (options.encoding or options.usual_encoding):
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
        [cells] = text.first_cells([0], limits.MAX_TITLE_ROWS)
    return any(cell.strip() not in ("", str(row)) for row, cell in enumerate(cells))


def _sheets(file: DataFile) -> Iterator[tuple[str, Rows]]:
    from python_calamine import CalamineError, CalamineWorkbook

    content = io.BytesIO(b"".join(file.chunks()))
    if zipfile.is_zipfile(content):
        refuse_large(file.name, sum(entry.file_size for entry in zipfile.ZipFile(content).filelist))
    content.seek(0)
    try:
        workbook = CalamineWorkbook.from_filelike(content)
        for name in workbook.sheet_names:
            rows = workbook.get_sheet_by_name(name).to_python(skip_empty_area=False) or [[""]]
            columns = [pa.array(map(cell_text, c), pa.string()) for c in zip(*rows, strict=True)]
            yield name, Rows(1 + np.arange(len(rows)), columns, np.full(len(rows), len(columns)))
    except CalamineError as error:
        raise OSError(error) from error


def _only_sheet(book: _Grid) -> _Grid:
    """Reading one of several worksheets that have the table would drop rows unseen."""
    sheets = {name: replace(book, sheet=rows) for name, rows in _sheets(book.file)}
    tables = {name: _with_header([sheet]) for name, sheet in sheets.items()}
    filled = [n for n, t in tables.items() if _has(t.names, book.needed) and t.place(0)]
    if len(filled) > 1:
        raise FewlabelsError(
            f"{book.file.name}: several worksheets have such rows ({listed(filled)}). "
            "Put them on one worksheet, or save each as a file of its own."
        )
    return tables[filled[0]] if filled else _with_header(list(sheets.values()))


def _has(cells: Iterable[str], needed: Needed) -> bool:
    """A dotted path needs only the column that it starts with."""
    names = {fold(cell) for cell in cells}

    def is_there(name: str) -> bool:
        return fold(name) in names or (
            "." in dotted(name) and bool(split_path(dotted(name), names))
        )

    return any(one and all(map(is_there, one)) for one in needed)


def _with_header(readings: Sequence[_Grid]) -> _Grid:
    """Of the ways to read a file, the one whose first rows hold the best header."""
    needed, given = readings[0].needed, readings[0].options.columns
    if given:
        best = max(readings, key=lambda one: sum(len(row) == len(given) for _, row in one.head()))
        return replace(best, names=tuple(given))
    best, best_rank = readings[0], (False, False, 0)
    for candidate in readings:
        filled = [(number, cells) for number, cells in candidate.head() if "".join(cells).strip()]
        widths = Counter(len(cells) for _, cells in filled)
        for number, cells in filled:
            found, n_names = _has(cells, needed), sum(bool(cell.strip()) for cell in cells)
            # Unless the names tell, the header is the first row that is as wide as the table.
            usual = len(cells) > 1 and 2 * widths[len(cells)] >= max(widths.values())
            rank = (found, found or usual, n_names if found else min(n_names, 2))
            if rank > best_rank:
                best, best_rank = replace(candidate, names=tuple(cells), header_row=number), rank
            if found and usual:
                return best
    return best
