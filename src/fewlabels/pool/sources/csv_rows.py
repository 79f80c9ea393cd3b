"""The rows of a CSV file, a block at a time, with their cells as typed.

Arrow parses them all. It lets a stray quote swallow the rows after it, so quotes are checked first.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as pacsv

from fewlabels.errors import FewlabelsError
from fewlabels.pool.sources.files import DataFile
from fewlabels.records import Ints
from fewlabels.values import limits
from fewlabels.values.text import parse_number

SPACES = " "  # as a delimiter: any run of spaces and tabs

_FIRST_BLOCK, _BLOCK = 1 << 13, 1 << 21  # characters. A look at the header needs few.
_QUOTED = '"(?:[^"]|"")*"'


class Rows(NamedTuple):
    numbers: Ints  # as a spreadsheet shows them
    columns: list[pa.Array]  # as many as the widest row has. A shorter one gets empty cells.
    widths: Ints

    def cells(self) -> Iterator[tuple[int, list[str]]]:
        rows = zip(*(column.to_pylist() for column in self.columns), strict=True)
        for number, row, width in zip(self.numbers.tolist(), rows, self.widths, strict=True):
            yield number, list(row[:width])


def csv_blocks(file: DataFile, encoding: str, delimiter: str, width: int) -> Iterator[Rows]:
    """With a `width` of 0, for a first look, nothing is refused."""
    held, number, is_simple = b"", 1, True
    for lines in chain(_whole_lines(file, encoding), [b""]):
        held += lines
        if is_simple and held:  # so far no cell has had a line break, so no quote has done harm
            rows = _parse(held, delimiter, width or 1, number)
            if is_simple := b'"' not in held or not any(map(_may_be_open, rows.columns)):
                yield rows
                held, number = b"", number + len(rows.numbers)
        while held:
            whole, rest = _whole_rows(held, delimiter)
            if not whole and lines and _is_cut_short(rest, delimiter):
                if len(rest) <= 2 * limits.MAX_CELL_BYTES:
                    break
                if width and _as_plain_lines(rest, delimiter, width, number) is None:
                    raise _too_long(f"{file.name}, row {number}")
            rows = _parse(whole or rest, delimiter, width or 1, number)
            stray = _stray_quote(rows, delimiter, width) if b'"' in whole else None
            if width and (stray or not whole):
                if (plain := _as_plain_lines(held, delimiter, width, number)) is None:
                    raise FewlabelsError(
                        f"{file.name}, row {stray or number}: a cell opens a quote that is not "
                        "closed, and so runs into the next rows. Close the quote; a quote within "
                        'quotes is written twice ("").'
                    )
                rows, whole = plain, b""
            yield rows
            held, number = rest if whole else b"", number + len(rows.numbers)


def _whole_lines(file: DataFile, encoding: str) -> Iterator[bytes]:
    """In UTF-8, and ever more at a time."""
    size, longest = _FIRST_BLOCK, 4 * limits.MAX_CELL_BYTES
    with file.text(encoding) as text:
        while lines := text.read(size) + text.readline(longest):
            if len(lines) == size + longest:
                raise _too_long(file.name)
            yield lines.encode() + b"\n" * (lines[-1] not in "\r\n")
            size = min(4 * size, _BLOCK)


def _too_long(place: str) -> FewlabelsError:
    return FewlabelsError(
        f"{place}: a cell is past the limit of "
        f"{limits.MAX_CELL_BYTES >> 20} MiB. Shorten it, or close its quotes."
    )


def _letters(column: pa.Array) -> bytes:
    """All its cells' at once, which is far quicker to search than each."""
    return bytes(column.buffers()[2] or b"")


def _may_be_open(column: pa.Array) -> bool:
    letters = _letters(column)
    return b"\n" in letters or b"\r" in letters or _is_spaced(column, letters)


def _cell(delimiter: str) -> str:
    """Text may follow a closing quote only where the quotes hold no line break."""
    plain = rf"[^{delimiter}\r\n]*"
    start = rf'[^"{delimiter}\r\n]'
    return rf' *(?:{_QUOTED} *|"(?:[^"\r\n]|"")*"{start}{plain}|[^ {start[2:]}{plain}|)'


def _whole_rows(text: bytes, delimiter: str) -> tuple[bytes, bytes]:
    """The rows up to the first whose quotes are not closed as they should be, and the rest."""
    rows = rf"^(?:{_cell(delimiter)}(?:[{delimiter}]{_cell(delimiter)})*(?:\r\n|\r|\n))*"
    rest = pc.replace_substring_regex(pa.array([text]), rows, "", max_replacements=1)[0].as_py()
    return text[: len(text) - len(rest)], rest


def _is_cut_short(text: bytes, delimiter: str) -> bool:
    row = rf"^(?:{_cell(delimiter)}[{delimiter}])* *{_QUOTED[:-1]}$"
    return bool(pc.match_substring_regex(pa.array([text]), row)[0].as_py())


def _parse(text: bytes, delimiter: str, width: int, first: int, has_quotes: bool = True) -> Rows:
    if delimiter == SPACES:
        text = re.sub(rb"(?m)^ | (?=\r|$)", b"", re.sub(rb"[ \t]+", b" ", text))
    odd: dict[int, dict[int, str]] = {}  # the rows of each other width, by their index

    def set_aside(row: Any) -> str:
        odd.setdefault(row.actual_columns, {})[row.number - 1] = row.text
        return "skip"

    def read(data: bytes, width: int) -> pa.Table:
        names = [str(i) for i in range(width)]
        return pacsv.read_csv(
            pa.BufferReader(data),
            pacsv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
            pacsv.ParseOptions(
                delimiter=delimiter,
                quote_char='"' if has_quotes else False,
                newlines_in_values=has_quotes and b'"' in data,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pacsv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )

    table = read(text, width)
    widths = np.full(table.num_rows + sum(map(len, odd.values())), width)
    if odd:
        others = [
            read("\n".join([*rows.values(), ""]).encode(), n) for n, rows in list(odd.items())
        ]
        for n, rows in odd.items():
            widths[list(rows)] = n
        order = np.concatenate([np.flatnonzero(widths == n) for n in (width, *odd)])
        table = pa.concat_tables([table, *others], promote_options="default").take(order.argsort())
    columns = [
        column.fill_null("").combine_chunks() if odd else column.chunk(0)
        for column in table.columns
    ]
    if has_quotes and b'"' in text and any(_is_spaced(one, _letters(one)) for one in columns):
        # Arrow sees no quote after a space.
        spaced = rf'(?<![^{delimiter}\r\n]) *("(?:[^"]++|"")*+")'.encode()
        tight = re.sub(spaced, itemgetter(1), text)
        if tight != text:
            return _parse(tight, delimiter, width, first)
    return Rows(first + np.arange(len(widths)), columns, widths)


def _is_spaced(column: pa.Array, letters: bytes) -> bool:
    return b'"' in letters and bool(pc.match_substring_regex(column, '^ +"').true_count)


def _stray_quote(rows: Rows, delimiter: str, width: int) -> int | None:
    """A row whose quotes join lines that each look like a whole row."""
    for column in rows.columns if width > 1 else ():
        broken = np.flatnonzero(pc.match_substring(column, "\n"))
        counts = np.asarray(pc.count_substring(column.take(broken), delimiter))
        broken = broken[counts >= width - 1]
        part = Rows(
            rows.numbers[broken], [c.take(broken) for c in rows.columns], rows.widths[broken]
        )
        for number, cells in part.cells():
            lines = [line for line in re.split(r"\r?\n", delimiter.join(cells)) if line]
            if len(lines) > 1 and all(line.count(delimiter) == width - 1 for line in lines):
                table = [line.split(delimiter) for line in lines]
                is_tabbed = delimiter == "\t" and all(row[0] for row in table)  # not just indented
                if is_tabbed or _has_numbers(table):
                    return number
    return None


def _has_numbers(table: list[list[str]]) -> bool:
    columns = zip(*table, strict=True)
    return any(all(parse_number(cell, ".") is not None for cell in column) for column in columns)


def _as_plain_lines(text: bytes, delimiter: str, width: int, first: int) -> Rows | None:
    """Many tab-separated files know no quotes, so there a line that is a whole row is one."""
    if delimiter != "\t":
        return None
    lines = [line.split("\t") for line in re.split("[\r\n]", text.decode()) if '"' in line]
    if any(len(line) != width for line in lines) or not (width > 2 or _has_numbers(lines)):
        return None
    rows = _parse(text, delimiter, width, first, has_quotes=False)
    for i, column in enumerate(rows.columns):
        bare = pc.replace_substring(pc.utf8_slice_codeunits(column, 1, -1), '""', '"')
        rows.columns[i] = pc.if_else(pc.match_substring_regex(column, f"^{_QUOTED}$"), bare, column)
    return rows
