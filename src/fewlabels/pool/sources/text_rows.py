"""The rows of CSV, JSON Lines and xlsx files, one at a time, with their cells as typed."""

from __future__ import annotations

import csv
import io
import json
import zipfile
from collections.abc import Iterator
from typing import Any

from fewlabels.errors import FewlabelsError
from fewlabels.pool.sources.files import DataFile
from fewlabels.values import limits
from fewlabels.values.text import cell_text

Record = tuple[int, list[str]]  # a row's number as a spreadsheet shows it, and its cells

_CHUNK_BYTES = 1 << 20
_ENCODINGS = ("utf_8", "utf_16", "cp1252")


def refuse_large(file: DataFile, n_bytes: int) -> None:
    if n_bytes > limits.MAX_SMALL_FILE_BYTES:
        raise FewlabelsError(
            f"{file.name}: unpacked, it is past the limit of {limits.MAX_SMALL_FILE_BYTES >> 20} "
            "MiB for a file that is read whole. Leave out the columns that are not needed, or "
            "split it. A pool may be of any size as Parquet, CSV or JSON Lines."
        )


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
            "Save it as CSV in UTF-8, or as Parquet."
        )
    return min(fitting, key=_ENCODINGS.index).replace("utf_8", "utf_8_sig")


def _lines(file: DataFile, encoding: str) -> Iterator[str]:
    most = 4 * limits.MAX_CELL_BYTES
    with io.TextIOWrapper(file.stream(), encoding, newline="") as text:
        while line := text.readline(most):
            if len(line) == most:
                raise FewlabelsError(
                    f"{file.name}: a line is past the limit of {most >> 20} MiB. Shorten its cells."
                )
            yield line


def csv_records(file: DataFile, encoding: str, delimiter: str, strict: bool) -> Iterator[Record]:
    """When `strict`, refuses a stray quote that would swallow the rows after it."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_CELL_BYTES))
    raw: list[str] = []  # the lines of the row in hand

    def lines() -> Iterator[str]:
        for line in _lines(file, encoding):
            raw.append(line)
            yield line

    number = 1
    try:
        for cells in csv.reader(lines(), delimiter=delimiter, skipinitialspace=True):
            if strict and len(raw) > 1:
                list(csv.reader(raw, delimiter=delimiter, skipinitialspace=True, strict=True))
            yield number, cells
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


def json_objects(file: DataFile, encoding: str) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(_lines(file, encoding), 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            row = None
        if not isinstance(row, dict):
            raise FewlabelsError(
                f"{file.name}, row {number}: this line is not a whole JSON object. "
                "Write one object a line; if the file was cut short, copy it again."
            )
        yield number, row


def sheets(file: DataFile) -> Iterator[tuple[str, tuple[Record, ...]]]:
    """Each worksheet's name and rows."""
    from python_calamine import CalamineError, CalamineWorkbook

    refuse_large(file, file.size)
    with file.stream() as stream:
        content = io.BytesIO(stream.read())
    if zipfile.is_zipfile(content):
        refuse_large(file, sum(entry.file_size for entry in zipfile.ZipFile(content).infolist()))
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
