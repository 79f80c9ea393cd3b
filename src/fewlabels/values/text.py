"""Ids, labels and numbers, as people and programs write them."""

from __future__ import annotations

import datetime
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from functools import cache, lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.records import Label
from fewlabels.values.display import column_values
from fewlabels.values.nested import json_text, python_values

INTEGER = r"0|-?[1-9][0-9]{0,17}"  # reads back as typed, and fits in 64 bits
NO_NUMBER = frozenset({"", "?", "-", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "\\n"})
EITHER_MARK = "?"  # a file in which even 1.234 may be a thousand and more

_NUMBER = int | float | Decimal | np.number
_FRACTION, _NESTED = float | np.floating | Decimal, list | dict  # slow to make for every cell
_WHOLE = re.compile(rf"({INTEGER})(?:[.,]0{{1,2}})?")
_TWO_READINGS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
_DIGITS = {
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{group} '\u2019][0-9]{{3}})+)"
        rf"(?:[{mark}][0-9]*)?(?:e[+-]?[0-9]+)?"
    )
    for mark, group in (".,", ",.")
}


def as_text(value: Any) -> str:
    """The text by which ids match: 7, 7.0 and "7" agree, and "007" differs."""
    if isinstance(value, pa.Scalar):
        value = value.as_py()
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, _FRACTION):
        if math.isnan(value):
            return ""
        return str(int(value)) if math.isfinite(value) and value == int(value) else str(value)
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, _NESTED):
        return json_text(value)
    return "" if value is None else str(value)


def cell_text(cell: Any) -> str:
    """A value of JSON or of a workbook, as a CSV file would hold it."""
    if isinstance(cell, str):  # JSON allows half an emoji, and UTF-8 does not
        return cell if cell.isascii() else cell.encode(errors="replace").decode()
    if isinstance(cell, int):
        return str(cell)
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(" ")
    text = as_text(cell)
    # A real number must not pass for one with a thousands separator.
    return f"{text}0" if isinstance(cell, float) and has_two_readings(text.lstrip("-")) else text


def texts(array: Any) -> pa.StringArray:
    """`as_text` of every entry. A missing entry is the empty text."""
    if isinstance(array, np.ndarray) and array.dtype.kind in "iu":
        array = pa.array(array)
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    if not isinstance(array, pa.Array):
        return pa.array([as_text(value) for value in array], pa.string())
    if pa.types.is_dictionary(array.type):
        return texts(array.dictionary).take(array.indices).fill_null("")
    if pa.types.is_integer(array.type):
        return array.cast(pa.string()).fill_null("")
    if is_text(array.type):
        return pc.utf8_trim_whitespace(array.cast(pa.string())).fill_null("")
    if pa.types.is_floating(array.type):
        return texts(list(array.to_numpy(zero_copy_only=False)))
    if pa.types.is_temporal(array.type) and getattr(array.type, "unit", None) == "ns":
        return texts(column_values(array))  # Python's own types stop at microseconds
    return texts(python_values(array))


def text_list(array: pa.Array) -> list[str]:
    """`texts` as a list. For a few integers, Python is quicker than Arrow's kernels."""
    if pa.types.is_integer(array.type) and not array.null_count:
        return [str(number) for number in array.to_pylist()]
    return list(texts(array).to_pylist())


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def fold(text: str) -> str:
    """Without the differences that a person does not see or mean: case, spacing, composition."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


@lru_cache(4096)
def snake_case(name: str) -> str:
    """rawPrediction and "Raw prediction" as raw_prediction."""
    return re.sub(r"[\s.:/-]+", "_", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)))


def find_name(name: str, names: Iterable[str]) -> str | None:
    """The column that `name` means, whatever its letter case and stray spaces."""
    names = list(names)
    if name in names:
        return name
    return next((other for other in names if fold(other) == fold(name)), None)


def parse_label(value: Any) -> Label:
    """A typed class: "1" and 1.0 are 1 and "TRUE" is True, but "007", "NA" and "no" stay text."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    text = as_text(value)
    if whole := _WHOLE.fullmatch(text):
        return int(whole[1])
    if isinstance(value, float | np.floating):
        return float(text or "nan")
    return {"true": True, "false": False}.get(text.lower(), text)


def match_class(value: Any, classes: Sequence[Label]) -> int | None:
    """The class that `value` is, or else the only one that it can mean."""
    return class_matcher(*classes)(value)


@lru_cache(maxsize=64, typed=True)  # typed, since True equals 1
def class_matcher(*classes: Label) -> Callable[[Any], int | None]:
    """`match_class` for many values, in a time that does not grow with the classes."""
    names = list(map(as_text, classes))
    by_text = {name: code for code, name in reversed(list(enumerate(names)))}

    @cache
    def by_meaning() -> dict[Label, int | None]:
        codes: dict[Label, int | None] = {}
        for code, meaning in enumerate(map(meaning_of, names)):
            codes[meaning] = None if meaning in codes else code
        return codes

    def match(value: Any) -> int | None:
        if not (text := as_text(value)):
            return None
        return by_text[text] if text in by_text else by_meaning().get(meaning_of(text))

    return match


def meaning_of(text: str) -> Label:
    """The same for all the ways in which one class may be typed."""
    label = parse_label(re.sub(r"^\+(?=[0-9])", "", text.replace("\u2212", "-")))
    if not isinstance(label, str):
        return label  # True equals 1
    if re.fullmatch(r"-?(0|[1-9][0-9]*)[.,][0-9]+", label):
        return float(label.replace(",", "."))
    return fold(label).rstrip(".") or label


def parse_number(value: Any, decimal: str | None = None) -> float | None:
    """The number that `value` is, or None. `decimal` settles 1,234, which is otherwise None."""
    if isinstance(value, _NUMBER):
        return None if math.isnan(value) else float(value)
    text = fold(as_text(value)).replace("\u2212", "-")
    scale = 100 if text.endswith("%") else 1
    text = text.removesuffix("%").strip("$€£¥ ")
    sign = -1 if text.startswith("-") else 1
    digits = (text[1:] if text.startswith(("+", "-")) else text).lstrip("$€£¥")
    if digits in ("inf", "infinity"):
        return sign * math.inf
    if has_two_readings(digits):
        marks = {None: "." if "." in digits else "", EITHER_MARK: ""}.get(decimal, decimal or "")
    else:
        marks = ".,"
    for mark in marks:
        if _DIGITS[mark].fullmatch(digits):
            try:
                return (
                    sign * float(re.sub(rf"[^0-9e+\-{mark}]", "", digits).replace(",", ".")) / scale
                )
            except ValueError:  # no digit at all
                return None
    return None


def has_two_readings(digits: str) -> bool:
    """Whether a mark may as well be a thousands separator, as in 1,234 and 1.234."""
    return _TWO_READINGS.fullmatch(digits) is not None


def decimal_mark(columns: Iterable[Sequence[str]]) -> str | None:
    """The mark that the columns of numbers prove: `EITHER_MARK` if both, None if neither."""
    proven = set()
    for column in columns:
        bare = (
            cell.strip().strip("+-\u2212%$€£¥ \xa0") for cell in {*column} if not cell.isdecimal()
        )
        cells = {cell.lower() if cell.isascii() else fold(cell) for cell in bare} - NO_NUMBER
        marks = [m for m in ".," if all(map(_DIGITS[m].fullmatch, cells))]
        if len(marks) == 1:
            proven.add(marks[0])
    return EITHER_MARK if len(proven) == 2 else next(iter(proven), None)


def not_a_number(text: str) -> str:
    """The cause and the remedy, for a cell that `parse_number` refused."""
    if parse_number(text, ".") is not None:
        return (
            f'"{text}" may have a decimal mark or a thousands separator. '
            'Say which mark the file uses with decimal="," or decimal="." (--decimal).'
        )
    return f"{quoted(text)} is not a number. Correct it."


def quoted(value: Any) -> str:
    """A user's value, short enough for a message."""
    text = as_text(value)
    return f'"{text}"' if len(text) <= 60 else f'"{text[:57]}..."'


def listed(values: Sequence[Any], most: int = 12) -> str:
    names = ", ".join(quoted(value)[1:-1] for value in values[:most])
    return names if len(values) <= most else f"{names} and {len(values) - most:,} more"


def plain_ids(ids: Any) -> pa.StringArray:
    """`texts`, but with 100000 for the 1e+05 that R writes."""
    found = texts(ids)
    if not (
        is_short := pc.match_substring_regex(found, r"^[1-9](\.\d+)?e\+(0\d|1[0-4])$")
    ).true_count:
        return found
    return pc.replace_with_mask(found, is_short, texts(found.filter(is_short).cast(pa.float64())))
