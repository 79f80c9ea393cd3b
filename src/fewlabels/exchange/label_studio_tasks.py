"""A sheet as Label Studio's tasks, with the labeling config that shows them."""

from __future__ import annotations

import json
import re
from collections.abc import Collection
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import pyarrow as pa

from fewlabels.exchange.cells import KEY, LABEL, free_names
from fewlabels.exchange.label_studio_exports import (
    ANCHOR,
    FIELDS,
    RESERVED,
    control_names,
    is_one_choice,
    unsure_name,
)
from fewlabels.exchange.layout import Layout
from fewlabels.questions.base import CANT_TELL_MARK, LabelType
from fewlabels.study.file import StudyFile
from fewlabels.study.labeling.queue import visible_rows
from fewlabels.values.conversation import Part, Turn, read_conversation
from fewlabels.values.display import as_json, as_words, column_values
from fewlabels.values.images import SOUND_SUFFIX, media_uri
from fewlabels.values.nested import is_nested
from fewlabels.values.text import as_text, is_text, match_class, meaning_of

MOST_INLINE_CHOICES = 12
_LETTERS, _UNSURE_KEY = "qwetasdfgzxvbyiopjklnm", "c"  # those that Label Studio leaves free
_ONE_TEXT = {"rows": "1", "maxSubmissions": "1", "editable": "true"}
_SOUND_ADDRESS = re.compile(
    rf"data:audio/.*|((https?|s3|gs|azure-blob)://|/data/)\S+{SOUND_SUFFIX}(\?\S*)?$", re.IGNORECASE
)
_IMAGE_ADDRESS = re.compile(
    r"data:image/(png|jpeg|gif|webp);.*"
    r"|((https?|s3|gs|azure-blob)://|/data/)\S+\.(png|jpe?g|gif|webp|bmp|avif)(\?\S*)?",
    re.IGNORECASE,
)


def _is_media(value: Any) -> bool:
    patterns = (_IMAGE_ADDRESS, _SOUND_ADDRESS) if isinstance(value, str) else ()
    return bool(media_uri(value)) or any(pattern.fullmatch(value) for pattern in patterns)


def tasks_and_config(file: StudyFile, sheet: pa.Table, layout: Layout) -> tuple[bytes, bytes]:
    rows, controls = sheet.drop_columns([KEY, *layout.blank]), control_names(layout.answers)
    pair, shown = file.settings.roles.pair, visible_rows(file, []).column_names
    sides = range(rows.num_columns)[-2:] if pair else range(0)
    # What a column holds goes by the frame's first rows, so that every batch gets the same config.
    stored = [*enumerate(n for n in shown if n not in pair), *zip(sides, pair[:1] * 2, strict=True)]
    seen = {at: column_values(file.flat(n)[:1000].drop_null()[:20]) for at, n in stored}
    reserved = [*RESERVED, *layout.reserved, *controls, *map(unsure_name, controls)]
    texts = free_names(
        [n for one in layout.answers.values() for n in one.shown_columns], layout.reserved
    )
    # A config refers to data as $name, where the name is ASCII and has no spaces or dots.
    names = free_names([re.sub(r"\W", "_", n, flags=re.ASCII) for n in rows.column_names], reserved)
    data: dict[str, list[Any]] = {KEY: sheet[KEY].to_pylist()}
    fields: dict[str, list[str]] = {}
    marked = ANCHOR
    view, both = Element("View"), Element("View", style="display: flex; gap: 2em")
    for position, (title, name) in enumerate(zip(rows.column_names, names, strict=True)):
        values, cells = column_values(rows[title]), seen.get(position, ())
        is_image = any(map(_is_media, cells))
        words = [(is_image and media_uri(value)) or as_words(value) for value in values]
        if position == 0:
            data[name] = words
        is_chat = not is_image and any(read_conversation(cell) is not None for cell in cells)
        is_whole = is_nested(rows[title].type) and not is_image and position not in sides
        if is_whole:  # for a config of the owner's own
            data[name] = as_json(values)
        if not (
            is_image or is_chat or position in sides or (position and is_text(rows[title].type))
        ):
            fields[title] = words
            continue
        place = SubElement(both, "View", style="flex: 1") if position in sides else view
        SubElement(place, "Header", value=_literal(title), size="5")
        if title in texts:
            # Letter for letter, but for the one that Label Studio would not count.
            data[name], marked = [(text or "").replace("\r", " ") for text in values], name
            SubElement(place, "Text", name=name, value=f"${name}")
        elif is_chat:
            [turns] = free_names([f"{name}_turns"], [*names, *data])
            data[turns] = list(map(_turns, values))
            SubElement(place, "Paragraphs", name=turns, value=f"${turns}", layout="dialogue")
        else:
            data[name] = words
            medium = "Audio" if any(map(_SOUND_ADDRESS.match, words)) else "Image"
            SubElement(place, medium if is_image else "Text", name=name, value=f"${name}")
    if fields:
        data[FIELDS] = _records(fields)
        SubElement(view, "Table", name=FIELDS, value=f"${FIELDS}")
    if sides:
        view.append(both)
    small = SubElement(view, "View", style="font-size: 0.8em; opacity: 0.6")
    SubElement(small, "Text", name=ANCHOR, value=f"${KEY}")
    taken: set[str | None] = set()
    for (title, label_type), name in zip(layout.answers.items(), controls, strict=True):
        if title != LABEL:
            SubElement(view, "Header", value=title, size="4")
        _add_controls(view, label_type, name, marked, taken)
    if layout.offers_comment:
        SubElement(
            view, "TextArea", _ONE_TEXT, name=layout.comment, toName=ANCHOR, placeholder="Comment"
        )
    indent(view)
    tasks = [{"data": one} for one in _records(data)]
    config = tostring(view, encoding="unicode")
    return f"{json.dumps(tasks, ensure_ascii=False, indent=1)}\n".encode(), f"{config}\n".encode()


def _turns(value: Any) -> list[dict[str, str]]:
    """As the Paragraphs tag takes them."""
    turns = read_conversation(value) or [Turn("", "other", [Part(as_words(value))])]
    return [
        {"author": as_words(turn.speaker), "text": "\n\n".join(map(_said, turn.parts))}
        for turn in turns
    ]


def _said(part: Part) -> str:
    text = as_words(part.text) if part.image is None else "[image]"
    return f"[{as_words(part.title)}]\n{text}" if part.title else text


def _records(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _add_controls(
    view: Element, label_type: LabelType, own: str, target: str, taken: set[str | None]
) -> None:
    """`target` names the text that is labeled. `taken` are the keys of earlier questions."""
    classes, wanted = list(map(as_text, label_type.offered)), label_type.label_studio
    unsure = "can't tell" if match_class("can't tell", classes) is None else CANT_TELL_MARK
    keys = _hotkeys(list(dict.fromkeys([*classes, unsure])), taken)
    taken.update(keys.values())

    def control(name: str, options: list[str], tag: str, **attributes: str) -> None:
        parent = SubElement(view, tag, {"name": name, "toName": target, **attributes})
        for option in options:
            hotkey = {"hotkey": key} if (key := keys[option]) else {}
            child = SubElement(parent, tag.removesuffix("s"), hotkey, value=_literal(option))
            if "$" in option:
                child.set("alias", option)  # which is what an export then holds

    if is_one_choice(label_type):
        layout = "inline" if len(classes) <= MOST_INLINE_CHOICES else "select"
        required = str(own == LABEL).lower()
        control(own, list(keys), **wanted, required=required, layout=layout)
        return
    if wanted["tag"] == "TextArea":  # its Number box changes what is typed: 1.05 ends up as 15
        hint = label_type.how_to_type or "A number"
        SubElement(view, "TextArea", _ONE_TEXT, name=own, toName=target, placeholder=hint)
    else:
        control(own, classes, **wanted)
    control(unsure_name(own), [unsure], "Choices", choice="single")


def _hotkeys(names: list[str], taken: Collection[str | None]) -> dict[str, str | None]:
    """Left alone, they go by position, so that with classes 0 and 1 the key 1 would record 0.

    A digit is its own key. Beside numbers, other classes get letters, so that 2 never means 10.
    """
    *classes, unsure = names
    meanings = [meaning_of(name) for name in classes]
    has_numbers = not all(isinstance(meaning, str) for meaning in meanings)
    free = (key for key in "1234567890" * (not has_numbers) + _LETTERS if key not in taken)
    keys: dict[str, str | None] = {}
    for name, meaning in zip(classes, meanings, strict=True):
        is_digit = meaning in range(10) and str(int(meaning)) not in (*taken, *keys.values())
        keys[name] = str(int(meaning)) if is_digit else next(free, None)
    return keys | {unsure: next(free, None) if _UNSURE_KEY in taken else _UNSURE_KEY}


def _literal(text: str) -> str:
    """Label Studio would read $name as a variable."""
    return as_words(text).replace("$", "\N{FULLWIDTH DOLLAR SIGN}")
