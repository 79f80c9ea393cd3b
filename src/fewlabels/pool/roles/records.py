"""Columns of records: the prediction within one, and their fields as columns of their own."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

import pyarrow as pa

from fewlabels.errors import FewlabelsError
from fewlabels.pool.sources.parts import Pool
from fewlabels.values.class_scores import class_scores
from fewlabels.values.columns import Column
from fewlabels.values.images import embedded_bytes
from fewlabels.values.nested import JSON, is_nested, nested_values
from fewlabels.values.paths import PROBA, TOP_CLASS, TOP_SCORE, field_paths, typed_fields
from fewlabels.values.text import as_text, listed, match_class, quoted

_PREDICTION = re.compile(r"(?i)(predicted_?)?(label|class|category|value)|prediction|predicted")
_PRINTED = re.compile(r"\s*[\[(].*[\s,].*[\])]\s*", re.DOTALL)
_FEW_CLASSES = 20
_SAMPLE_ROWS = 2_000
_MOST_FIELDS = 200  # a record with more has keys that are data, such as users' names


def prediction_within(pool: Pool, name: str, has_classes: bool) -> str:
    """The path of the prediction in a column of records or of classes' scores; else `name`."""
    cells = _nested_cells(pool, name)
    if not cells:
        _refuse_printed_lists(pool, name)
        return name
    scores = [class_scores(cell) for cell in cells]
    fields = (
        [key for key, v in cells[0].items() if _is_plain(v)] if isinstance(cells[0], dict) else []
    )
    if len(named := [key for key in fields if _PREDICTION.fullmatch(key)]) == 1:
        return f"{name}.{named[0]}"
    if has_classes and all(one and _exclude_each_other(one) for one in scores):
        return f"{name}.{TOP_CLASS}"
    if isinstance(cells[0], dict):
        paths = [TOP_CLASS] * all(scores) + field_paths(pool.first_cells(name)) or ["label"]
        raise FewlabelsError(
            f'{pool.name}: column "{name}" holds records, not one prediction a row. Name the field '
            f"with prediction= (--prediction): {listed([f'{name}.{path}' for path in paths])}."
        )
    return name


def _refuse_printed_lists(pool: Pool, name: str) -> None:
    """Each would be a class of its own. Bins such as "(0, 10)" are classes, and recur."""
    cells = pool.first_cells(name).drop_null()
    values = cells.to_pylist() if cells.type == pa.string() else []
    if len(set(values)) > max(len(values) / 2, _FEW_CLASSES) and all(
        map(_PRINTED.fullmatch, values)
    ):
        raise FewlabelsError(
            f'{pool.name}: column "{name}" holds printed arrays or tuples, such as '
            f"{quoted(values[0])}. Save the class and each score in a column of its own."
        )


def score_within(pool: Pool, name: str, pos_label: Any) -> str:
    """Of a score for each class: the positive one's of two, or else the highest."""
    scores = [class_scores(cell) for cell in _nested_cells(pool, name)]
    if not (scores and all(scores)):
        return name
    classes = sorted({label for one in scores for label in one or ()})
    is_complete = all(len(one or ()) == 2 for one in scores) and len(classes) == 2
    positive = match_class(1 if classes == ["0", "1"] else as_text(pos_label), classes)
    if is_complete and positive is not None:
        return f"{name}.{PROBA}{classes[positive]}"
    return f"{name}.{TOP_SCORE}"


def _nested_cells(pool: Pool, name: str) -> list[Any]:
    """A column's first lists or records; none, if it holds anything else."""
    kind = pool.with_paths([name]).schema.field(name).type
    if not (is_nested(kind) or kind == pa.string()):
        return []
    cells = pool.first_cells(name).drop_null()
    values = list(nested_values(cells))
    n_blank = cells.to_pylist().count("") if kind == pa.string() else 0
    return [] if values.count(None) > n_blank else [v for v in values if v is not None]


def _is_plain(value: Any) -> bool:
    return not isinstance(value, list | dict)


def _exclude_each_other(scores: dict[str, float]) -> bool:
    """As against a score for each of several tags. Named classes may be only the likeliest."""
    values, is_named = scores.values(), next(iter(scores)) != "0"
    if not is_named and len(scores) == 1:
        return False
    return min(values) >= 0 and (0 if is_named else 0.98) <= sum(values) <= 1.02


def add_fields(
    arrays: dict[str, Column], names: Iterable[str], decimal: str | None
) -> dict[str, list[str]]:
    """Adds the fields of those columns that hold records, and gives each record's fields."""
    fields = {}
    for name in names:
        column = arrays[name]
        if not (
            pa.types.is_struct(column.type) or pa.types.is_map(column.type) or column.type == JSON
        ):
            continue
        sample = column.take(list(range(0, len(column), len(column) // _SAMPLE_ROWS + 1)))
        paths = field_paths(sample)
        is_image = any(map(embedded_bytes, nested_values(sample[:20]))) or set(paths) == {
            "bytes",
            "path",
        }
        if not 0 < len(paths) <= _MOST_FIELDS or is_image:
            continue
        fields[name] = [f"{name}.{path}" for path in paths]
        new = [path for path in paths if f"{name}.{path}" not in arrays]
        arrays |= zip(
            [f"{name}.{path}" for path in new], typed_fields(column, new, decimal), strict=True
        )
    return fields
