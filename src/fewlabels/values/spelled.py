"""A cell as a Python value, and as a person would write it."""

from __future__ import annotations

import json
from typing import Any

import pyarrow as pa

from fewlabels.values.nested import python_values
from fewlabels.values.text import as_text

SHORT = 40  # characters that fit a cell of the grid


def cell_value(cell: pa.Scalar) -> Any:
    if pa.types.is_floating(cell.type) and cell.is_valid:
        return float(cell.cast(pa.string()).as_py())  # a float32's 0.1, not 0.10000000149
    try:
        return cell.as_py()
    except (ValueError, OverflowError):  # a time that Python's datetime cannot hold
        return python_values(pa.repeat(cell, 1))[0]


def unpacked(value: Any) -> Any:
    """The list or record that a text holds as JSON, as in a CSV file; else the value itself."""
    if not isinstance(value, str) or not value.lstrip().startswith(("[", "{")):
        return value
    try:
        found = json.loads(value, strict=False)
        json.dumps(found, ensure_ascii=False).encode()  # half of an emoji cannot be sent on
    except (ValueError, RecursionError):
        return value
    return found


def spelled_out(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, dict):
        return "\n".join(f"{key}: {spelled_out(item)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        parts = [spelled_out(item) for item in value]
        is_short = all(len(part) <= SHORT and "\n" not in part for part in parts)
        return (", " if is_short else "\n\n").join(parts)
    return as_text(value)
