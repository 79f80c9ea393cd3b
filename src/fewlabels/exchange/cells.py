"""Column names and cells that come to no harm in a spreadsheet."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any

from fewlabels.values.display import Scalar, as_scalar
from fewlabels.values.text import fold

KEY, LABEL = "key", "label"
ANNOTATION = "annotation_id"  # the column by which an export of Label Studio is known
OF_AN_EXPORT = ("round", "probability", "round_weight")  # by which a study's own export is known
LONGEST_CELL = 32_000  # Excel holds 32,767 UTF-16 units, and spills the rest into other rows
CUT = " [cut short to fit a cell]"
# After a comma or a line break, a sign is mostly a negative number's or a list's bullet.
_FORMULA = r"(?=[ \"]*(?:=|[-+@] ?[\w.+-]*[(|]))"
_INNER_FORMULA = re.compile(rf"(;(?=[ \"]*[-+@=])|[,\n\r]{_FORMULA})")
_INNER_GUARD = re.compile(r"([;,\n\r])'(?=[ \"]*[-+@=])")


def free_names(
    names: Sequence[str], reserved: Iterable[str] = (KEY, LABEL, ANNOTATION)
) -> list[str]:
    """The names, with "pool_" before any that could be taken for a reserved or an earlier one."""
    taken, result = set(map(fold, reserved)), []
    for name in names:
        while fold(name) in taken:
            name = f"pool_{name}"
        taken.add(fold(name))
        result.append(name)
    return result


def cell(value: Any) -> Scalar:
    scalar = as_scalar(value)
    if isinstance(scalar, str) and len(units := scalar.encode("utf-16-le")) > 2 * LONGEST_CELL:
        return units[: 2 * LONGEST_CELL].decode("utf-16-le", "ignore") + CUT
    return scalar


def _starts_formula(text: str) -> bool:
    return text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))


def guarded(value: Scalar, delimiter: str) -> Scalar:
    """For CSV, where only an apostrophe keeps a spreadsheet from running text as a formula.

    One that splits on semicolons or commas, where we did not, heeds no quotes: it starts a cell at
    each such mark and each line. So those get an apostrophe too, where a formula follows.
    """
    if not isinstance(value, str):
        return value
    value = _INNER_FORMULA.sub(lambda at: at[0] + "'" * (at[1] != delimiter), value)
    return f"'{value}" if _starts_formula(value) else value


def unguarded(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    value = _INNER_GUARD.sub(r"\1", value)
    return value[1:] if value.startswith("'") and _starts_formula(value[1:]) else value
