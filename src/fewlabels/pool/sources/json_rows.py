"""The objects of a JSON file, one at a time: one a line, one after another, or in an array."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from fewlabels.errors import FewlabelsError
from fewlabels.pool.sources.files import DataFile
from fewlabels.pool.sources.text_rows import text_lines
from fewlabels.values import limits
from fewlabels.values.text import quoted

Row = dict[str, Any]

_CHUNK = 1 << 20
_ARRAY = re.compile(r"\s*\[\s*([{\[\]]|$)")  # as against a line that is a list of scores
_SPREAD = re.compile(r"\s*\{\s*\n")
_NEXT = re.compile(r"[^\s,]")


def json_objects(
    file: DataFile, encoding: str, columns: Sequence[str] | None, is_row: Callable[[Row], bool]
) -> Iterator[tuple[int, Row]]:
    """Each with its number. `columns` names the values of rows that are no objects."""
    values = _values(file, encoding)
    first = list(islice(values, 2))
    if len(first) == 1 and isinstance(first[0][1], dict) and file.ending == ".json":
        first = list(enumerate(_rows_within(first[0][1], file, is_row), 1))
    for number, value in chain(first, values):
        if isinstance(value, dict):
            yield number, value
        elif columns and len(columns) == 1:
            yield number, {columns[0]: value}
        elif columns and isinstance(value, list) and len(value) == len(columns):
            yield number, dict(zip(columns, value, strict=True))
        else:
            raise FewlabelsError(
                f"{file.name}, row {number}: this is JSON, but no object with names for its "
                "values. Name them with columns= (--columns), or give one name to the whole."
            )


def _rows_within(whole: Row, file: DataFile, is_row: Callable[[Row], bool]) -> list[Any]:
    """A file that is one object is one row, or holds the rows, as in {"predictions": [...]}."""
    lists = [v for v in whole.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
    if len(tables := [rows for rows in lists if is_row(rows[0])] or lists) == 1 and (
        is_row(tables[0][0]) or not is_row(whole)
    ):
        return tables[0]
    if whole and all(isinstance(value, list | dict) for value in whole.values()):
        raise FewlabelsError(
            f"{file.name}: this JSON is one object of columns, and not an object for each row. "
            'Write it by rows; in pandas, with to_json(orient="records").'
        )
    return [whole]


def _values(file: DataFile, encoding: str) -> Iterator[tuple[int, Any]]:
    with io.TextIOWrapper(file.stream(), encoding) as text:
        start = text.read(_CHUNK)
        line, _, rest = start.lstrip().partition("\n")
        is_list_a_line = line.rstrip().endswith("]") and rest.lstrip().startswith("[")
        is_array = _ARRAY.match(start) is not None and not is_list_a_line
        if is_array or _SPREAD.match(start):
            yield from enumerate(_spread_values(text, start, is_array, file.name), 1)
            return
    for number, line in enumerate(text_lines(file, encoding), 1):
        if line.strip():
            try:
                yield number, json.loads(line)
            except (ValueError, RecursionError):
                raise FewlabelsError(
                    f"{file.name}, row {number}: {quoted(line)} is not a whole JSON object. "
                    "Correct or remove it; if it is the last line, the file may be cut short."
                ) from None


def _spread_values(text: io.TextIOBase, held: str, is_array: bool, name: str) -> Iterator[Any]:
    """Values that take any number of lines. Little more than one is held at a time."""
    decode, at, number = json.JSONDecoder().raw_decode, held.index("[") + 1 if is_array else 0, 1
    while True:
        at = found.start() if (found := _NEXT.search(held, at)) else len(held)
        try:
            value, end = decode(held, at)
        except (ValueError, RecursionError) as error:
            if is_array and held[at : at + 1] == "]" and not (held[at + 1 :] + text.read()).strip():
                return
            is_long = len(held) - at > 4 * limits.MAX_CELL_BYTES
            if not is_long and (more := text.read(max(_CHUNK, len(held) - at))):
                held, at = held[at:] + more, 0
                continue
            if at == len(held) and not is_array:
                return
            raise FewlabelsError(
                f"{name}, row {number}: this is not whole JSON "
                f"({getattr(error, 'msg', 'it is nested too deeply')}), or it is past the limit of "
                f"{limits.MAX_CELL_BYTES >> 18} MiB. Correct it; if the file was cut short, copy "
                "it again."
            ) from None
        yield value
        at, number = end, number + 1
