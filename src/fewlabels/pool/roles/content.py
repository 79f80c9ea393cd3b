"""What a column is to a labeler: something to read or look at, a short value, or neither."""

from __future__ import annotations

import re
from typing import Any, Literal

import pyarrow as pa

from fewlabels.pool.roles.giveaways import FEW_VALUES
from fewlabels.values.columns import Column, is_embedding
from fewlabels.values.conversation import read_conversation
from fewlabels.values.images import embedded_bytes
from fewlabels.values.nested import is_nested, python_values, texts_within
from fewlabels.values.spelled import SHORT, unpacked
from fewlabels.values.text import is_text

Kind = Literal["media", "conversation", "text", "records", "short", "vector"]

_CELLS = 100
_FEW_NUMBERS = 8
_MEDIA = re.compile(
    r"(?is)data:(image|audio)/.*|https?://\S*(image|img|photo)\S*"
    r"|[^\n]{1,1000}\.(png|jpe?g|gif|webp|bmp|avif|tiff?|wav|mp3|flac|ogg|m4a|mp4|webm)([?#]\S*)?"
)
_MEDIA_NAME = re.compile(r"(?i)image|img|photo|picture|thumbnail|audio")
_WORD = re.compile(r"[^\W\d_]")
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]{3}")  # Thai, Japanese, Chinese


def kind_of(name: str, column: Column) -> Kind:
    """Going by most of the first cells that hold anything."""
    if not (is_text(column.type) or is_nested(column.type) or pa.types.is_binary(column.type)):
        return "short"
    cells = [cell for cell in map(unpacked, python_values(column.drop_null()[:_CELLS])) if cell]
    if not cells:
        return "short"
    if is_embedding(column.type):
        is_few = sum(map(len, cells)) < _FEW_NUMBERS * len(cells)
        return "short" if is_few and "." in name else "vector"  # no cause to take a record apart

    def mostly(found: Any) -> bool:
        return 2 * sum(map(bool, found)) >= len(cells)

    if mostly(_is_media(name, cell) for cell in cells):
        return "media"
    if mostly(map(read_conversation, cells)):
        return "conversation"
    if mostly(isinstance(cell[0] if isinstance(cell, list) else cell, dict) for cell in cells):
        return "records"
    said = [" ".join(texts_within(cell)).strip() for cell in cells]
    phrases = [text for text in said if _is_phrase(text)]
    if 4 * len(phrases) < len(said):
        return "short"
    varies = len(set(phrases)) > min(len(phrases) / 2, FEW_VALUES / 2)
    is_sentence = sum(text.count(" ") for text in phrases) >= 4 * len(phrases)
    is_long = sum(map(len, phrases)) > SHORT * len(phrases)
    return "text" if varies or is_sentence or is_long else "short"


def _is_phrase(text: str) -> bool:
    return bool((len(text.split(maxsplit=1)) > 1 and _WORD.search(text)) or _UNSPACED.search(text))


def _is_media(name: str, cell: Any) -> bool:
    if isinstance(cell, list):
        return any(_is_media(name, item) for item in cell[:1])
    if isinstance(cell, dict):  # as Hugging Face stores images and sounds
        return embedded_bytes(cell) is not None or _is_media(name, cell.get("path"))
    if not isinstance(cell, str):
        return isinstance(cell, bytes)
    return bool(_MEDIA.fullmatch(cell) or (cell.startswith("http") and _MEDIA_NAME.search(name)))
