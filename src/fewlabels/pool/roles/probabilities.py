"""Each class's probability, known as numbers that add up to 1 and go with the prediction."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.pool.roles.records import add_fields
from fewlabels.pool.sources.parts import Pool
from fewlabels.records import Floats, Ints, Label
from fewlabels.values import limits
from fewlabels.values.class_scores import class_scores
from fewlabels.values.columns import (
    Column,
    distinct,
    infer_type,
    is_embedding,
    is_number,
    to_numbers,
)
from fewlabels.values.nested import is_nested, nested_values
from fewlabels.values.odds import share_in_order
from fewlabels.values.paths import PROBA, fields_at, split_path
from fewlabels.values.text import as_text, match_class, texts

_SAMPLE_ROWS, _HEAD_ROWS = 2_000, 32
_ROUNDING = 0.02
_AGREEMENT = 0.95
_APART = 0.99  # with two classes the threshold may be anywhere, so it goes by the order
_TOKEN = re.compile(r"[^\W\d_]+|\d+|.", re.DOTALL)


class _Candidate(NamedTuple):
    columns: dict[str, Column]
    labels: list[str]  # what each column's name or place suggests
    are_named: bool  # so the labels are sure to be classes


def find_probabilities(
    arrays: dict[str, Column],
    names: Sequence[str],
    prediction: Column,
    given_classes: Sequence[Label] | None,
) -> dict[str, str]:
    """For each class, as text, its column among `names` or within one. Adds those to `arrays`."""
    predicted, index = distinct(texts(prediction))
    classes, best = predicted.to_pylist(), 0.0
    found: dict[str, Column] = {}
    by_class: dict[str, str] = {}
    for candidate in (*_in_cells(arrays, names), *_across_columns(arrays, names)):
        if len(candidate.columns) < max(len(classes), 2):
            continue
        step = len(index) * len(candidate.columns) // (1 << 23) + 1
        chances = np.array([to_numbers(column)[::step] for column in candidate.columns.values()])
        own = [match_class(label, candidate.labels) for label in classes]
        order = _by_predictions(np.nan_to_num(chances), index[::step], own)
        if order and (fit := _fit(np.nan_to_num(chances), index[::step], order)) > best:
            labels = _labels(candidate, classes, order, own, given_classes)
            best, found = fit, candidate.columns
            by_class = {label: name for label, name in zip(labels, found, strict=True) if label}
    arrays |= {name: found[name] for name in by_class.values()}
    return by_class


def may_hold_probabilities(pool: Pool, names: Sequence[str]) -> tuple[str, ...]:
    """Those of the columns that are worth reading for `find_probabilities`, by the first rows."""
    head, decimal = pool.head(names, _HEAD_ROWS), pool.parts[0].decimal
    arrays = {
        name: infer_type(column, decimal) if name in pool.untyped else column
        for name, column in zip(names, head.columns, strict=True)
    }
    add_fields(arrays, names, decimal)
    candidates = (*_in_cells(arrays, list(arrays)), *_across_columns(arrays, list(arrays)))
    stored = set(names)
    paths = (split_path(path, stored) for one in candidates for path in one.columns)
    return tuple(dict.fromkeys(path[0] for path in paths if path))


def _in_cells(arrays: Mapping[str, Column], names: Sequence[str]) -> Iterator[_Candidate]:
    """A list, Spark's vector, or classes beside their scores."""
    for name in (name for name in names if is_nested(arrays[name].type)):
        column = arrays[name]
        first = [class_scores(cell) for cell in nested_values(column.drop_null()[:20])]
        if not first or not all(
            one and _add_up(np.array([*one.values()])[:, None]) for one in first
        ):
            continue
        if is_embedding(column.type):  # at Arrow's speed
            labels = list(map(str, range(pc.max(pc.list_value_length(column)).as_py())))
            columns = dict(zip(labels, fields_at(column, labels), strict=True))
        else:
            cells = list(map(class_scores, nested_values(column)))
            labels = list({label: None for cell in cells for label in cell or ()})
            columns = {
                PROBA + label: pa.array(
                    [cell and cell.get(label, 0.0) for cell in cells], "float64"
                )
                for label in labels[: limits.MAX_CLASSES]
            }
        if _add_up(np.array([to_numbers(one[:_SAMPLE_ROWS]) for one in columns.values()])):
            are_named = not all(label.isdecimal() for label in labels)
            yield _Candidate({f"{name}.{p}": one for p, one in columns.items()}, labels, are_named)


def _across_columns(arrays: Mapping[str, Column], names: Sequence[str]) -> Iterator[_Candidate]:
    """Neighbours, or columns whose names start or end alike."""
    shares = {}
    for name in (name for name in names if is_number(arrays[name].type)):
        values = to_numbers(arrays[name][:_SAMPLE_ROWS])
        if not ((values < 0) | (values > 100)).any() and not np.isnan(values).all():
            shares[name] = values
    order, matrix = list(shares), np.array(list(shares.values()))
    groups: dict[tuple[int, str], list[int]] = {}
    for i, name in enumerate(order):
        for end in (0, -1):
            groups.setdefault((end, _TOKEN.findall(name)[end]), []).append(i)
    totals = np.concatenate([[0], np.cumsum([np.nanmean(values) for values in matrix])])
    runs = [
        range(start, stop - 1)
        for whole in (1, 100)
        for start, stop in enumerate(np.searchsorted(totals, totals + whole * 1.002, "right"))
    ]
    for group in dict.fromkeys(map(tuple, [*groups.values(), *runs])):
        if len(group) < 2 or not _add_up(matrix[group, :_HEAD_ROWS]):  # most fail this quick test
            continue
        values, chosen = matrix[group, :], [order[i] for i in group]
        if _add_up(values) and len(np.unique(values[~np.isnan(values)])) > 2:  # not one-hot
            yield _Candidate({name: arrays[name] for name in chosen}, _differences(chosen), False)


def _add_up(chances: Floats) -> bool:
    """To 1 or to 100, in all but a few rows. `chances` is (classes, rows)."""
    totals = chances.sum(axis=0)
    totals = totals[~np.isnan(totals)]
    if not len(totals) or (chances < 0).any():
        return False
    return any(np.mean(np.abs(totals / whole - 1) <= _ROUNDING) >= 0.95 for whole in (1, 100))


def _differences(names: Sequence[str]) -> list[str]:
    """What tells the names apart: cat and cow, of P(cat) and P(cow)."""
    tokens = [_TOKEN.findall(name) for name in names]
    for end in (0, -1):
        while all(len(one) > 1 for one in tokens) and len({one[end] for one in tokens}) == 1:
            for one in tokens:
                one.pop(end)
    return ["".join(one) for one in tokens]


def _by_predictions(chances: Floats, index: Ints, own: list[int | None]) -> list[int] | None:
    """Each predicted class's column: the one of its name, or else the one that is high for it."""
    if None not in own and _fit(chances, index, named := [int(i or 0) for i in own]):
        return named
    if len(own) < 2 or len(np.unique(index)) < len(own):
        return None
    means = np.array([np.bincount(index, row) for row in chances]) / np.bincount(index)
    if len(chances) == 2:
        means -= means.mean(axis=1, keepdims=True)
    order: list[int] = means.argmax(axis=0).tolist()
    return order if len(set(order)) == len(order) else None


def _fit(chances: Floats, index: Ints, order: list[int]) -> float:
    """How well the probabilities give the predictions; 0 if they may be another model's."""
    known = chances.sum(axis=0) > 0
    chances, index = chances[:, known], index[known]
    own = chances[np.array(order)[index], np.arange(len(index))]
    agreement = float(np.mean(own >= chances.max(axis=0))) if len(index) else 0.0
    if len(chances) == 2 and len(np.unique(index)) == 2:
        in_order = share_in_order(*(chances[order[1], index == code] for code in (0, 1)))
        return in_order * (in_order >= _APART)
    return agreement * (agreement >= _AGREEMENT)


def _labels(
    candidate: _Candidate,
    classes: list[str],
    order: list[int],
    own: list[int | None],
    given: Sequence[Label] | None,
) -> list[str | None]:
    """Each column's class. One that is never predicted is known only by its name or its place."""
    if own == order or candidate.are_named:
        if own != order:  # the model's names for its classes are not those of the predictions
            return [None] * len(candidate.labels)
        return list(candidate.labels)
    for names in ([*map(as_text, given or ())], sorted(map(as_text, given or ()))):
        if (
            len(names) == len(candidate.labels)
            and [match_class(c, names) for c in classes] == order
        ):
            return list(names)
    return [classes[order.index(i)] if i in order else None for i in range(len(candidate.labels))]
