"""A sheet as Label Studio's tasks, with the labeling config that shows them."""

from __future__ import annotations

import json
import re
from collections.abc import Collection
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import pyarrow as pa

from fewlabels.exchange.cells import ANNOTATION, KEY, LABEL, free_names
from fewlabels.exchange.label_studio_exports import UNSURE
from fewlabels.labels.base import CANT_TELL_MARK, LabelType
from fewlabels.values.display import as_json, as_words, column_values
from fewlabels.values.images import image_uri
from fewlabels.values.nested import is_nested
from fewlabels.values.text import as_text, is_text, match_class, meaning_of

FIELDS, ANCHOR = "fields", "row"
MOST_INLINE_CHOICES = 12
_LETTERS, _UNSURE_KEY = "qwetasdfgzxvbyiopjklnm", "c"  # those that Label Studio leaves free
# What the config names, and what an export adds to a task's data.
_RESERVED = (
    *(KEY, LABEL, UNSURE, FIELDS, ANCHOR, ANNOTATION),
    *("id", "annotator", "created_at", "updated_at", "lead_time", "agreement", "history"),
    *("ground_truth", "accept"),
)
_IMAGE_ADDRESS = re.compile(
    r"data:image/(png|jpeg|gif|webp);.*"
    r"|((https?|s3|gs|azure-blob)://|/data/)\S+\.(png|jpe?g|gif|webp|bmp|avif)(\?\S*)?",
    re.IGNORECASE,
)


def holds_images(column: pa.ChunkedArray) -> bool:
    """Give it the frame's whole column, so that every batch gets the same config."""
    values = column_values(column.slice(0, 1000).drop_null().slice(0, 20))
    return any(image_uri(v) or (isinstance(v, str) and _IMAGE_ADDRESS.fullmatch(v)) for v in values)


def tasks_and_config(
    sheet: pa.Table,
    label_type: LabelType,
    image_positions: Collection[int],
    sides: Collection[int] = (),
) -> tuple[bytes, bytes]:
    """`image_positions` and a pair's `sides` count from the column after the label."""
    rows = sheet.drop_columns([KEY, LABEL])
    # A config refers to data as $name, where the name is ASCII and has no spaces or dots.
    names = free_names(
        [re.sub(r"\W", "_", n, flags=re.ASCII) for n in rows.column_names], _RESERVED
    )
    data: dict[str, list[Any]] = {KEY: sheet[KEY].to_pylist()}
    fields: dict[str, list[str]] = {}
    view, pair = Element("View"), Element("View", style="display: flex; gap: 2em")
    for position, (title, name) in enumerate(zip(rows.column_names, names, strict=True)):
        values, is_image = column_values(rows[title]), position in image_positions
        words = [(is_image and image_uri(value)) or as_words(value) for value in values]
        if position == 0:
            data[name] = words
        if is_image or position in sides or (position > 0 and is_text(rows[title].type)):
            data[name] = words
            place = SubElement(pair, "View", style="flex: 1") if position in sides else view
            SubElement(place, "Header", value=_literal(title), size="5")
            SubElement(place, "Image" if is_image else "Text", name=name, value=f"${name}")
        else:
            fields[title] = words
            if is_nested(rows[title].type):  # whole, for a config of the owner's own
                data[name] = as_json(values)
    if fields:
        data[FIELDS] = _records(fields)
        SubElement(view, "Table", name=FIELDS, value=f"${FIELDS}")
    if sides:
        view.append(pair)
    small = SubElement(view, "View", style="font-size: 0.8em; opacity: 0.6")
    SubElement(small, "Text", name=ANCHOR, value=f"${KEY}")
    _add_controls(view, label_type)
    indent(view)
    tasks = [{"data": one} for one in _records(data)]
    config = tostring(view, encoding="unicode")
    return f"{json.dumps(tasks, ensure_ascii=False, indent=1)}\n".encode(), f"{config}\n".encode()


def _records(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _add_controls(view: Element, label_type: LabelType) -> None:
    classes, is_choice = label_type.offered, label_type.control == "choice"
    if not is_choice:
        # Its Number box changes what is being typed, so that 1.05 ends up as 15.
        one_line = {"rows": "1", "maxSubmissions": "1", "editable": "true"}
        SubElement(view, "TextArea", one_line, name=LABEL, toName=ANCHOR, placeholder="A number")
    choices = SubElement(
        view, "Choices", name=LABEL if is_choice else UNSURE, toName=ANCHOR, choice="single"
    )
    if is_choice:
        choices.set("required", "true")
        choices.set("layout", "inline" if len(classes) <= MOST_INLINE_CHOICES else "select")
    unsure = "can't tell" if match_class("can't tell", classes) is None else CANT_TELL_MARK
    for name, key in _hotkeys(list(dict.fromkeys([*map(as_text, classes), unsure]))).items():
        choice = SubElement(choices, "Choice", {"hotkey": key} if key else {}, value=_literal(name))
        if "$" in name:
            choice.set("alias", name)  # which is what an export then holds


def _hotkeys(names: list[str]) -> dict[str, str | None]:
    """Left alone, they go by position, so that with classes 0 and 1 the key 1 would record 0.

    A digit is its own key. Beside numbers, other classes get letters, so that 2 never means 10.
    """
    *classes, unsure = names
    meanings = [meaning_of(name) for name in classes]
    has_numbers = not all(isinstance(meaning, str) for meaning in meanings)
    free = iter(_LETTERS if has_numbers else f"1234567890{_LETTERS}")
    keys: dict[str, str | None] = {}
    for name, meaning in zip(classes, meanings, strict=True):
        is_digit = meaning in range(10) and str(int(meaning)) not in keys.values()
        keys[name] = str(int(meaning)) if is_digit else next(free, None)
    return keys | {unsure: _UNSURE_KEY}


def _literal(text: str) -> str:
    """Label Studio would read $name as a variable."""
    return as_words(text).replace("$", "\N{FULLWIDTH DOLLAR SIGN}")
