"""The objects of a JSON file, one at a time: one a line, one after another, or in an array.

Python's decoder reads them all. Arrow's refuses an array, and a key whose values differ in type;
ijson refuses NaN, and integers past 64 bits.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any

from fewlabels.errors import FewlabelsError
from fewlabels.origin import ReadOptions
from fewlabels.pool.sources.files import DataFile
from fewlabels.values import limits
from fewlabels.values.paths import dotted, value_at
from fewlabels.values.text import listed, quoted

Row = dict[str, Any]

_CHUNK = 1 << 20
# As against a list of scores on each line.
_ARRAY = re.compile(r"\s*\[\s*([{\[\]]|$)")
_LIST_A_LINE = re.compile(r"\s*\[.*\]\s*\n\s*\[")
_NEXT = re.compile(r"[^\s,]")
_DEEPEST = 4


def json_objects(
    file: DataFile, encoding: str, options: ReadOptions, is_row: Callable[[Row], bool]
) -> Iterator[tuple[int, Row]] | list[tuple[int, Row]]:
    """Each with its number. They are a list where the file is one object, which was read whole."""
    with file.text(encoding) as text:
        start = text.read(_CHUNK >> 4) + text.readline(_CHUNK)
    is_array = _ARRAY.match(start) is not None and not _LIST_A_LINE.match(start)
    values = _values(file, encoding, is_array)
    first = list(islice(values, 2))
    if options.rows is not None and file.packing != "eval":
        rows = (row for _, v in chain(first, values) for row in _rows_at(v, options.rows, file))
    elif (
        len(first) == 1
        and not is_array
        and isinstance(first[0][1], dict)
        and file.ending == ".json"
    ):
        rows = (row for row in _rows_within(first[0][1], file, is_row))
    else:
        return (_named(one, file, options) for one in chain(first, values))
    named = (_named(one, file, options) for one in enumerate(rows, 1))
    return list(named) if len(first) == 1 else named


def _named(numbered: tuple[int, Any], file: DataFile, options: ReadOptions) -> tuple[int, Row]:
    """`columns` names the values of rows that are no objects."""
    (number, value), columns = numbered, options.columns or ()
    if isinstance(value, dict):
        return numbered
    if len(columns) == 1 or (columns and isinstance(value, list) and len(value) == len(columns)):
        return number, dict(zip(columns, value if columns[1:] else [value], strict=True))
    raise FewlabelsError(
        f"{file.name}, row {number}: this is JSON, but no object with names for its "
        "values. Name them with columns= (--columns), or give one name to the whole."
    )


def _tables(value: Any, path: str = "") -> dict[str, list[Row]]:
    """The lists of objects within an object, by their paths."""
    if isinstance(value, dict) and path.count(".") < _DEEPEST:
        found = (_tables(item, f"{path}.{key}") for key, item in value.items())
        return {name: rows for tables in found for name, rows in tables.items()}
    is_table = isinstance(value, list) and value and isinstance(value[0], dict)
    return {path[1:]: value} if is_table and path else {}


def _rows_at(whole: Any, path: str, file: DataFile) -> list[Any]:
    if not isinstance(rows := value_at(whole, dotted(path)), list):
        found = listed(list(_tables(whole)))
        remedy = f"Give one of: {found}." if found else "Leave it out."
        raise FewlabelsError(f'{file.name}: rows= (--rows) is "{path}", which is no list. {remedy}')
    return rows


def _rows_within(whole: Row, file: DataFile, is_row: Callable[[Row], bool]) -> list[Any]:
    """A file that is one object is one row, or holds the rows, as in {"predictions": [...]}."""
    tables = _tables(whole)
    fitting = [path for path, rows in tables.items() if is_row(rows[0])]
    likely = [path for path in fitting or tables if path in whole]
    if len(likely) == 1 and (fitting or not is_row(whole)):
        return tables[likely[0]]
    if tables and not is_row(whole):
        best, *others = sorted(fitting or tables, key=lambda path: -len(tables[path]))
        raise FewlabelsError(
            f"{file.name}: this JSON is one object. Name the list within it that holds the rows, "
            f'as in rows="{best}" (--rows {best}).'
            + f" It also has {listed(others)}."
            * bool(others)
        )
    if whole and all(isinstance(value, list | dict) for value in whole.values()):
        raise FewlabelsError(
            f"{file.name}: this JSON is one object of columns, and not an object for each row. "
            'Write it by rows; in pandas, with to_json(orient="records").'
        )
    return [whole]


def _values(file: DataFile, encoding: str, is_array: bool) -> Iterator[tuple[int, Any]]:
    """Little more than one is held at a time. Values that are each a line go by the line."""
    decode, number = json.JSONDecoder().raw_decode, 0
    with file.text(encoding) as text:
        held = text.read(_CHUNK >> 4) + text.readline(_CHUNK)
        at, n_breaks = held.index("[") + 1 if is_array else 0, 1
        while True:
            start = found.start() if (found := _NEXT.search(held, at)) else len(held)
            n_breaks, at = n_breaks + held.count("\n", at, start), start
            row = number + (1 if is_array else n_breaks or 1)
            try:
                value, at = decode(held, at)
            except (ValueError, RecursionError) as error:
                if (
                    is_array
                    and held[at : at + 1] == "]"
                    and not (held[at + 1 :] + text.read()).strip()
                ):
                    return
                # What is only cut short goes wrong on its last line.
                is_cut = not held[getattr(error, "pos", 0) :].partition("\n")[2].strip()
                is_long = len(held) - at > limits.MAX_SMALL_FILE_BYTES
                if is_cut and not is_long and (more := text.read(max(_CHUNK, len(held) - at))):
                    held, at = held[at:] + more + text.readline(_CHUNK), 0
                    continue
                if at == len(held) and not is_array:
                    return
                cause = f"is not whole JSON ({getattr(error, 'msg', 'it is nested too deeply')})"
                if is_long:
                    cause = f"is past the limit of {limits.MAX_SMALL_FILE_BYTES >> 20} MiB"
                line = held[at : at + 99].partition("\n")[0]
                raise FewlabelsError(
                    f"{file.name}, row {row}: {quoted(line)} {cause}. "
                    "Correct or remove it; if the file was cut short, copy it again."
                ) from None
            yield (number := row), value
            n_breaks = 0
