"""A pool's values in the plain forms that a file or a page can hold."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.values.images import media_type
from fewlabels.values.nested import is_time, python_values

Scalar = str | int | float | bool | None

# Control characters become their visible symbols: they would end a CSV or steer a terminal.
_SYMBOLS = {code: 0x2400 + code for code in range(0x20) if chr(code) not in "\t\n\r"}
_SYMBOLS |= dict.fromkeys((*range(0x7F, 0xA0), 0xFFFE, 0xFFFF), 0xFFFD)


def column_values(column: pa.ChunkedArray) -> list[Any]:
    if column.type == pa.float32():  # 0.1 rather than 0.10000000149
        column = column.cast(pa.string()).cast(pa.float64())
    elif pa.types.is_duration(column.type):
        column = column.cast(pa.duration("us"), safe=False)
    elif is_time(column.type):
        # Python's own types stop at microseconds and at the year 9999.
        column = pc.replace_substring_regex(column.cast(pa.string()), r"\.0+\b|\.0+(Z)", r"\1")
    return python_values(column)


def describe_bytes(content: bytes) -> str:
    return f"[{media_type(content) or 'binary'}, {len(content):,} bytes]"


def as_json(value: Any, binary: Callable[[bytes], str] = describe_bytes) -> Any:
    """`binary` stands in for bytes that are not text."""
    if isinstance(value, dict):
        return {str(name): as_json(item, binary) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item, binary) for item in value]
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeError:
            return binary(value)
    if isinstance(value, Decimal):
        return float(value) if Decimal(str(float(value))) == value else str(value)
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value if value is None or isinstance(value, str | int | float) else str(value)


def as_scalar(value: Any) -> Scalar:
    """Lists and nested values become JSON text."""
    flat: Scalar | list[Any] | dict[str, Any] = as_json(value)
    if isinstance(flat, list | dict):
        flat = json.dumps(flat, ensure_ascii=False)
    return flat.translate(_SYMBOLS) if isinstance(flat, str) else flat


def as_words(value: Any) -> str:
    scalar = as_scalar(value)
    return "" if scalar is None else str(scalar)


_RIGHT_TO_LEFT = (
    "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]"
)
_RIGHT_TO_LEFT_WORDS = re.compile(rf"{_RIGHT_TO_LEFT}(?:[ \u200c_-]*{_RIGHT_TO_LEFT})*")
_DIRECTION_CONTROLS = re.compile("[\u200f\u202a-\u202e\u2066-\u2069]")


def isolated(sentence: str) -> str:
    """With its right-to-left words set apart, or they would reorder the figures beside them."""
    return _RIGHT_TO_LEFT_WORDS.sub("\u2068\\g<0>\u2069", _DIRECTION_CONTROLS.sub("", sentence))
