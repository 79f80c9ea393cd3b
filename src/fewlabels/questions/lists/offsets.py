"""Spans as tools write them, with offsets that are checked against the text.

Tools count in UTF-16 units or in bytes, and may take a span's last character for its end. A span's
own words prove which; where it has none, the ends of the text's words do.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

from fewlabels.values.columns import CellError
from fewlabels.values.text import parse_number, quoted

# Where a spaCy span has both, `start` counts tokens.
STARTS = ("start_char", "start", "begin", "start_offset", "startOffset", "BeginOffset")
ENDS = ("end_char", "end", "end_offset", "endOffset", "EndOffset")
CLASSES = ("label_", "label", "entity_group", "labels", "entity_type", "type", "entity", "Type")
_WORDS = ("text", "word", "Text")

Place = tuple[int, int]
# What is counted, and what to add to the end. The first is the study's own.
_COUNTINGS = [(unit, more) for unit in (None, "utf-16-le", "utf-8") for more in (0, 1)]
_FEWEST_SPANS = 3  # that prove a counting by the ends of words


def is_span(value: Any) -> bool:
    """Whether it is meant as one, however faulty."""
    if isinstance(value, dict):
        return not value.keys().isdisjoint(STARTS) and not value.keys().isdisjoint(ENDS)
    return isinstance(value, list | tuple) and len(value) == 3 and isinstance(value[2], str)


def as_record(span: Any) -> dict[str, Any]:
    if isinstance(span, dict):
        return span
    return dict(zip(("start", "end", "label"), span, strict=True))


def field_of(span: dict[str, Any], names: Sequence[str]) -> Any:
    for name in names:
        if span.get(name) is not None:
            return span[name]
    return None


def placed(cells: Sequence[Any], texts: Sequence[str | None]) -> list[Any]:
    """Each row's spans with offsets that count code points, and with no space at their ends.

    Whatever is no list of spans stays as it is, for the label type to read or refuse.
    """
    read = [list(_spans(cell)) if text else [] for cell, text in zip(cells, texts, strict=True)]
    bare = [
        (place, text)
        for spans, text in zip(read, texts, strict=True)
        for span, place in spans
        if text and place and not field_of(span, _WORDS)
    ]
    counting, result = _counting_by_word_ends(bare), list(cells)
    for row, (spans, text) in enumerate(zip(read, texts, strict=True)):
        if text and spans:
            result[row] = [
                span | _moved(span, place, text, counting, row) if place else span
                for span, place in spans
            ]
    return result


def _spans(cell: Any) -> Iterator[tuple[dict[str, Any], Place | None]]:
    if isinstance(cell, list) and all(map(is_span, cell)):
        for span in map(as_record, cell):
            start, end = (parse_number(field_of(span, names), ".") for names in (STARTS, ENDS))
            is_whole = start is not None and end is not None and start % 1 == end % 1 == 0
            yield span, (int(start or 0), int(end or 0)) if is_whole else None


def _moved(
    span: dict[str, Any], given: Place, text: str, counting: tuple[str | None, int], row: int
) -> dict[str, int]:
    place = _recounted(given, text, *counting)
    words = field_of(span, _WORDS)
    if isinstance(words, str) and words and "[UNK]" not in words and "<unk>" not in words:
        places = (_recounted(given, text, *one) for one in _COUNTINGS)
        place = next((p for p in places if p and _is_same(text[p[0] : p[1]], words)), None)
        if place is None:
            raise CellError(
                row,
                f"the span from {given[0]} to {given[1]} says that it is {quoted(words)}, but the "
                f"row's text has {quoted(text[given[0] : given[1]])} there. Check that it is about "
                "this text, count its characters from 0, and end one past the span's last.",
            )
    start, end = place or given
    if place and text[start:end].strip():
        start, end = end - len(text[start:end].lstrip()), start + len(text[start:end].rstrip())
    return {} if (start, end) == given else {STARTS[0]: start, ENDS[0]: end}


def _recounted(place: Place, text: str, unit: str | None, more: int) -> Place | None:
    """None where that leads out of the text, or into a character."""
    start, end = place[0], place[1] + more
    if unit is None or text.isascii():
        return (start, end) if 0 <= start < end <= len(text) else None
    units, size = text.encode(unit), len("a".encode(unit))
    if not 0 <= start < end <= len(units) // size:
        return None
    try:
        return len(units[: start * size].decode(unit)), len(units[: end * size].decode(unit))
    except UnicodeError:
        return None


def _is_same(found: str, words: str) -> bool:
    """A tokenizer changes case, accents and spaces, and Label Studio spells out line breaks."""

    def squeezed(text: str) -> str:
        letters = unicodedata.normalize("NFKD", text.replace("\\n", "")).casefold()
        kept = (c for c in letters if unicodedata.category(c)[0] not in "MC")
        return re.sub(r"\s|##|[\u2581\u0121]", "", "".join(kept))

    return found == words or squeezed(found) == squeezed(words)


def _counting_by_word_ends(spans: list[tuple[Place, str]]) -> tuple[str | None, int]:
    """The study's own, unless that cuts words where another counting does not."""
    own = [_recounted(place, text, None, 0) for place, text in spans]
    fits = [_is_whole_words(place, text) for place, (_, text) in zip(own, spans, strict=True)]
    best, most = _COUNTINGS[0], _FEWEST_SPANS - 1
    for counting in _COUNTINGS[1:] if fits.count(False) > most else ():
        differing = [
            (_is_whole_words(other, text), did_fit)
            for (place, text), before, did_fit in zip(spans, own, fits, strict=True)
            if (other := _recounted(place, text, *counting)) != before
        ]
        gain = sum(does_fit - did_fit for does_fit, did_fit in differing)
        if gain > max(most, 0.7 * len(differing)):
            best, most = counting, gain
    return best


def _is_whole_words(place: Place | None, text: str) -> bool:
    return place is not None and not any(
        0 < at < len(text) and text[at - 1 : at + 1].isalnum() for at in place
    )
