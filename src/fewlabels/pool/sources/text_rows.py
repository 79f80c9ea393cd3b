"""The rows of CSV and xlsx files, one at a time, with their cells as typed."""

from __future__ import annotations

import codecs
import csv
import io
import re
import zipfile
from collections.abc import Iterator

from fewlabels.errors import FewlabelsError
from fewlabels.pool.sources.files import DataFile, refuse_large
from fewlabels.values import limits
from fewlabels.values.text import cell_text, parse_number

Record = tuple[int, list[str]]  # a row's number as a spreadsheet shows it, and its cells

UTF_8 = "utf_8_sig"  # with a byte-order mark or without

_CHUNK_BYTES = 1 << 20
_ENCODINGS = ("utf_8", "utf_16", "cp1252")


def checked_encoding(name: str) -> str:
    try:
        "".encode(name)
        b"\0\0\0\0".decode(name, "ignore")
    except (LookupError, TypeError):
        raise FewlabelsError(
            f'encoding is "{name}", which is not known. Give one such as "utf-8", "cp1251" or '
            '"shift_jis".'
        ) from None
    return UTF_8 if codecs.lookup(name).name in ("utf-8", "utf-8-sig") else name


def find_encoding(file: DataFile) -> str:
    """Judged by the first stretch that is not plain ASCII."""
    from charset_normalizer import from_bytes

    with file.stream() as stream:
        for _ in range(limits.MAX_SMALL_FILE_BYTES // _CHUNK_BYTES):
            if not (chunk := stream.read(_CHUNK_BYTES)).isascii() or not chunk:
                break
        if more := stream.read(_CHUNK_BYTES):  # ends at a line's end, not within a character
            chunk += more.partition(b"\n")[0]
            chunk = (
                chunk[: len(chunk) & ~1] if chunk.startswith((b"\xff\xfe", b"\xfe\xff")) else chunk
            )
    # Data is no prose, so any reading that decodes is allowed, and the strictest one wins.
    matches = from_bytes(chunk, cp_isolation=list(_ENCODINGS), threshold=100)
    fitting = [name for match in matches for name in match.could_be_from_charset]
    if not fitting:
        raise FewlabelsError(
            f"{file.name}: this is not text in UTF-8, UTF-16 or Windows-1252. "
            "Name its encoding with encoding= (--encoding), or save it as CSV in UTF-8."
        )
    return min(fitting, key=_ENCODINGS.index).replace("utf_8", UTF_8)


def text_lines(file: DataFile, encoding: str) -> Iterator[str]:
    most = 4 * limits.MAX_CELL_BYTES
    with io.TextIOWrapper(file.stream(), encoding, newline="") as text:
        while line := text.readline(most):
            if len(line) == most:
                raise FewlabelsError(
                    f"{file.name}: a line is past the limit of {most >> 20} MiB. Shorten its cells."
                )
            yield line


def csv_records(file: DataFile, encoding: str, delimiter: str, width: int) -> Iterator[Record]:
    """Given the table's width, it does not let a stray quote swallow the rows after it."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_CELL_BYTES))
    raw: list[str] = []  # the lines of the row in hand

    def lines() -> Iterator[str]:
        for line in text_lines(file, encoding):
            raw.append(line)
            yield line

    number, spaced, before_quote = 1, f"{delimiter} ", re.compile(rf'(^|[{delimiter}]) +"')
    try:
        for cells in csv.reader(lines(), delimiter=delimiter, skipinitialspace=True):
            whole = "".join(raw)
            if spaced in delimiter + whole and not before_quote.search(whole):
                cells = next(csv.reader(raw, delimiter=delimiter))  # spans count those spaces
            rows = [cells]
            if width and len(raw) > 1:
                rows = _rows_of_lines(raw, delimiter, width) or rows
            for row in rows:
                yield number, row
                number += 1
            raw.clear()
    except csv.Error as error:
        if "limit" in str(error):
            raise FewlabelsError(
                f"{file.name}, row {number}: a cell is past the limit of "
                f"{limits.MAX_CELL_BYTES >> 20} MiB. Shorten it, or close its quotes."
            ) from error
        raise FewlabelsError(
            f"{file.name}, row {number}: a cell opens a quote that is not closed, and so runs into "
            'the next rows. Close the quote; a quote within quotes is written twice ("").'
        ) from error


def _rows_of_lines(lines: list[str], delimiter: str, width: int) -> list[list[str]] | None:
    """Lines that quotes join: None if they are one row, or else each line's cells.

    Many tab-separated files know no quotes, so there a line that is a whole row is one.
    """
    rows = [line.rstrip("\r\n").split(delimiter) for line in lines]
    filled = [row for row in rows if row != [""]]
    if width > 1 and len(filled) > 1 and all(len(row) == width for row in filled):
        has_numbers = any(
            all(parse_number(cell, ".") is not None for cell in column)
            for column in zip(*filled, strict=True)
        )
        is_tabbed = delimiter == "\t" and all(row[0] for row in filled)  # and not just indented
        if is_tabbed and (has_numbers or width > 2):
            return rows
        if is_tabbed or has_numbers:
            raise csv.Error
    list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    return None


def sheets(file: DataFile) -> Iterator[tuple[str, tuple[Record, ...]]]:
    """Each worksheet's name and rows."""
    from python_calamine import CalamineError, CalamineWorkbook

    refuse_large(file.name, file.size)
    content = io.BytesIO(file.read_whole())
    if zipfile.is_zipfile(content):
        entries = zipfile.ZipFile(content).infolist()
        refuse_large(file.name, sum(entry.file_size for entry in entries))
    content.seek(0)
    try:
        workbook = CalamineWorkbook.from_filelike(content)
        for name in workbook.sheet_names:
            rows = workbook.get_sheet_by_name(name).to_python(skip_empty_area=False)
            yield (
                name,
                tuple((i, [cell_text(cell) for cell in row]) for i, row in enumerate(rows, 1)),
            )
    except CalamineError as error:
        raise OSError(error) from error
