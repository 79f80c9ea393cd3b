"""Pools whose predictions are lists: of tags, or of spans in a text."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import pyarrow as pa

from fewlabels.errors import FewlabelsError
from fewlabels.pool.request import PoolRequest
from fewlabels.pool.sources.parts import Pool
from fewlabels.questions.lists.items import ItemList, as_python
from fewlabels.questions.lists.offsets import ENDS, is_span
from fewlabels.questions.lists.spans import Spans
from fewlabels.questions.lists.tags import Tags
from fewlabels.values.columns import is_list
from fewlabels.values.text import fold, listed, quoted

_TEXT_NAMES = ("text", "sentence", "content", "document", "body", "input")
_FEW_ROWS = 10
_TOKEN_TAG = re.compile(r"O|[BIESLU]-.+")
READ_AS_TAGS = 'To read them as lists of tags, give label_type="tags" (--label-type tags).'


def with_list_type(pool: Pool, request: PoolRequest) -> PoolRequest:
    """With tags or spans as its label type, if the first predictions are such lists."""
    label_type = request.label_type
    if not (request.infers_label_type or isinstance(label_type, ItemList)):
        return request
    name = pool.find(next(iter(request.predictions), "" if request.question else "prediction"))
    stored = name is not None and request.model is None
    cells = pool.first_cells(name) if name and stored else pa.nulls(0)
    values = [as_python(cell) for cell in cells.to_pylist()]
    items = [item for value in values if isinstance(value, list) for item in value]
    if request.infers_label_type:
        if is_list(cells.type) and pa.types.is_struct(kind := cells.type.value_type):
            items.append(dict.fromkeys(kind.names))  # so that the first rows may all be empty
        if items and all(map(is_span, items)):
            label_type = Spans(synonyms=label_type.synonyms)
        elif _are_tags(values, items):
            _refuse_token_tags(pool, items)
            _refuse_ranked_classes(pool, str(name), values)
            label_type = Tags(synonyms=label_type.synonyms)
        elif not request.judges and (None in values or "" in values) and joined_tags(values):
            raise FewlabelsError(
                f'{pool.name}: "{name}" has empty cells, and predictions such as '
                f"{quoted(joined_tags(values))}. {READ_AS_TAGS} If they are classes, fill in the "
                "empty cells."
            )
        else:
            return request
    if name is None and request.model is None and not request.predictions:
        raise FewlabelsError(
            f'{pool.name}: there is no column "prediction", and {label_type.study_kind} needs one. '
            "Name it with prediction= (--prediction). With no model, fill one with empty lists."
        )
    if isinstance(label_type, Spans) and not label_type.text:
        label_type = replace(label_type, text=_text_column(pool, request, name, values))
    show = None if request.show is None else [*request.show, *label_type.shown_columns]
    return replace(request, label_type=label_type, show=show, model_metric="This study")


def _are_tags(values: list[Any], items: list[Any]) -> bool:
    lists = [value for value in values if isinstance(value, list)]
    is_plain = all(isinstance(item, str | int) for item in items)
    return (
        bool(lists) and is_plain and len(lists) == sum(value not in (None, "") for value in values)
    )


def joined_tags(predictions: Iterable[Any]) -> str | None:
    """A prediction such as "a; b", where "a" and "b" are predictions too."""
    texts = {text.strip(): None for text in predictions if isinstance(text, str)}
    for text in texts:
        pieces = [piece.strip() for piece in re.split("[;|,]", text)]
        if len(pieces) > 1 and all(piece and piece in texts for piece in pieces):
            return text
    return None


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


def _text_column(pool: Pool, request: PoolRequest, prediction: str | None, spans: list[Any]) -> str:
    """The one column of text that is long enough for the first rows' spans, or is named like it."""
    taken = (prediction, pool.find(request.id or "id"), *map(pool.find, request.predictions))
    names = [pool.need(name, "show") for name in request.show or pool.schema.names]
    cells = {name: pool.first_cells(name) for name in names if name not in taken}
    names = [name for name, column in cells.items() if column.type == pa.string()]
    reach = list(map(_reach, spans))
    long_enough = [
        name
        for name in names
        if all(
            len(text or "") >= n for text, n in zip(cells[name].to_pylist(), reach, strict=False)
        )
    ]
    named = [name for usual in _TEXT_NAMES for name in names if fold(name) == usual]
    if request.show and long_enough:
        return long_enough[0]
    if len(found := named[:1] or long_enough or names) == 1:
        return found[0]
    raise FewlabelsError(
        f"{pool.name}: it is not clear which column has the text that the spans are in "
        f"({listed(found) or 'none holds text'}). Name it first in show= (--show)."
    )


def _reach(spans: Any) -> float:
    ends = [
        span[1] if not isinstance(span, dict) else next(span[key] for key in ENDS if key in span)
        for span in (spans if isinstance(spans, list) else ())
        if is_span(span)
    ]
    return max((end for end in ends if isinstance(end, int | float)), default=0)
