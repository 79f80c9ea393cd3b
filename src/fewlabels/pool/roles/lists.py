"""Pools whose predictions are lists: of tags, or of spans in a text."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

import pyarrow as pa

from fewlabels.errors import FewlabelsError
from fewlabels.pool.request import PoolRequest
from fewlabels.pool.sources.parts import Pool
from fewlabels.questions.base import LabelType
from fewlabels.questions.lists.items import as_python
from fewlabels.questions.lists.offsets import is_span
from fewlabels.questions.lists.spans import Spans
from fewlabels.questions.lists.tags import Tags
from fewlabels.questions.naming import READ_AS_TAGS, joined_tags
from fewlabels.values.columns import Column, is_list
from fewlabels.values.text import listed, quoted

_FEW_ROWS = 10
_TOKEN_TAG = re.compile(r"O|[BIESLU]-.+")


def with_list_type(pool: Pool, request: PoolRequest) -> PoolRequest:
    """With tags or spans as its label type, if the first predictions are such lists."""
    name = pool.find(next(iter(request.predictions), "" if request.question else "prediction"))
    if name is None and request.model is None and not request.predictions:
        request.label_type.require("no model", place=pool.name)
    cells = pool.first_cells(name) if name and request.model is None else pa.nulls(0)
    label_type = request.label_type
    if request.infers_label_type:
        label_type = _inferred(pool, request, str(name), cells)

    def texts() -> dict[str, Column]:
        taken = (name, pool.find(request.id or "id"), *map(pool.find, request.predictions))
        names = (pool.need(one, "show") for one in request.show or pool.schema.names)
        columns = {one: pool.first_cells(one) for one in names if one not in taken}
        return {one: column for one, column in columns.items() if column.type == pa.string()}

    label_type = label_type.with_text(texts, cells, bool(request.show), pool.name)
    show = None if request.show is None else [*request.show, *label_type.shown_columns]
    return replace(request, label_type=label_type, show=show)


def _inferred(pool: Pool, request: PoolRequest, name: str, cells: Column) -> LabelType:
    values, synonyms = list(map(as_python, cells.to_pylist())), request.label_type.synonyms
    items = [item for value in values if isinstance(value, list) for item in value]
    if is_list(cells.type) and pa.types.is_struct(kind := cells.type.value_type):
        items.append(dict.fromkeys(kind.names))  # so that the first rows may all be empty
    if items and all(map(is_span, items)):
        return Spans(synonyms=synonyms)
    if _are_tags(values, items):
        _refuse_token_tags(pool, items)
        _refuse_ranked_classes(pool, name, values)
        return Tags(synonyms=synonyms)
    if not request.judges and (None in values or "" in values) and joined_tags(values):
        raise FewlabelsError(
            f'{pool.name}: "{name}" has empty cells, and predictions such as '
            f"{quoted(joined_tags(values))}. {READ_AS_TAGS} If they are classes, fill in the "
            "empty cells."
        )
    return request.label_type


def _are_tags(values: list[Any], items: list[Any]) -> bool:
    lists = [value for value in values if isinstance(value, list)]
    is_plain = all(isinstance(item, str | int) for item in items)
    return (
        bool(lists) and is_plain and len(lists) == sum(value not in (None, "") for value in values)
    )


def _refuse_token_tags(pool: Pool, items: list[Any]) -> None:
    if "O" in items and len(set(items)) > 1 and all(_TOKEN_TAG.fullmatch(str(x)) for x in items):
        raise FewlabelsError(
            f"{pool.name}: the predictions have a tag for each token "
            f"({listed(list(dict.fromkeys(items)), 4)}). Join the tokens into spans such as "
            '{"start": 0, "end": 4, "label": "City"}, which count the characters of the text.'
        )


def _refuse_ranked_classes(pool: Pool, name: str, values: list[Any]) -> None:
    """As a zero-shot classifier gives them: every class in every row, the likeliest first."""
    orders = {tuple(value or ()) for value in values}
    if len(values) > _FEW_ROWS and len(orders) > 1 and len(set(map(frozenset, orders))) == 1:
        raise FewlabelsError(
            f'{pool.name}: every row of "{name}" lists the same classes, in another order. If the '
            f'first is the prediction, name "{name}.0" with prediction= (--prediction).'
        )
