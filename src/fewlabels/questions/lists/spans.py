"""A label that marks stretches of a row's text, each with a class.

Offsets count Unicode code points from 0, and a span stops before its `end`, as a slice does.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.errors import FewlabelsError
from fewlabels.questions.base import BadLabel, is_blank, says_cant_tell
from fewlabels.questions.lists.items import (
    CLASS_BITS,
    CLASS_MASK,
    CROWDED,
    PLACE_BITS,
    Entry,
    Item,
    ItemList,
    as_python,
    code_of,
    items_of,
    key_of,
    spread_out,
    unfit_for_lists,
)
from fewlabels.questions.lists.offsets import (
    CLASSES,
    ENDS,
    STARTS,
    as_record,
    field_of,
    is_span,
    placed,
)
from fewlabels.records import (
    Cells,
    Code,
    Codes,
    Compound,
    Floats,
    Ints,
    Items,
    Outputs,
    is_cant_tell,
)
from fewlabels.values.columns import CellError, Column, ColumnOf, is_number, to_numbers
from fewlabels.values.text import as_text, fold, is_text, listed, match_class, parse_number, quoted

_TEXT_NAMES = ("text", "sentence", "content", "document", "body", "input")
_FORM = 'Give a list such as [{"start": 0, "end": 4, "label": "City"}].'
_STORED, _NUMBERS = ("start", "end", "label", "score"), ("start", "end", "score")
_NTH = re.compile(r"(.*\S)\s+#([0-9]{1,6})", re.DOTALL)


@dataclass(frozen=True)
class Spans(ItemList):
    text: str = ""  # the column that the offsets count in

    name = "spans"
    study_kind = "a study of spans"
    control = "spans"
    label_studio: ClassVar = {"tag": "Labels"}
    item_word, class_word = "span", "class"
    unfit = unfit_for_lists("spans", 'each span\'s "score"')
    has_places = True
    how_to_type = 'Write each span as "class: its words", with ; between them, or write "none"'

    @property
    def shown_columns(self) -> tuple[str, ...]:
        return (self.text,)

    def with_text(
        self,
        texts: Callable[[], dict[str, Column]],
        predictions: Column,
        in_order: bool,
        place: str,
    ) -> Self:
        """The one that is long enough for the first rows' spans, or is named like a text."""
        if self.text:
            return self
        cells, reach = texts(), [_reach(as_python(cell)) for cell in predictions.to_pylist()]
        fitting = [
            name
            for name, column in cells.items()
            if all(len(text or "") >= n for text, n in zip(column.to_pylist(), reach, strict=False))
        ]
        named = [name for usual in _TEXT_NAMES for name in cells if fold(name) == usual]
        if len(found := fitting[:in_order] or named[:1] or fitting or list(cells)) != 1:
            raise FewlabelsError(
                f"{place}: it is not clear which column has the text that the spans are in "
                f"({listed(found) or 'none holds text'}). Name it first in show= (--show)."
            )
        return replace(self, text=found[0])

    def entries(self, value: Any) -> list[Entry]:
        value = [] if self._says_none(value) else as_python(value)
        if not isinstance(value, list):
            raise BadLabel(f"{quoted(value)} is not a list of spans.", _FORM)
        return [_entry(span) for span in value]

    def code_on(self, label: Any, row: Cells) -> Code:
        text = row(self.text) or ""
        is_typed = isinstance(label, str) and not label.lstrip().startswith("[")
        if is_typed and not (is_blank(label) or says_cant_tell(label) or self._says_none(label)):
            label = [self._found(piece, text) for piece in self._pieces(label)]
        try:
            code = self.code(placed([as_python(label)], [text])[0])
        except CellError as error:
            problem, _, remedy = error.problem.rpartition(" there. ")
            raise BadLabel(f"{problem} there.", remedy) from None
        for start, end, _ in () if is_cant_tell(code) else self.items_in(code):
            if end > len(text):
                raise self._outside(start, end, len(text))
        return code

    def _pieces(self, typed: str) -> list[str]:
        """A semicolon parts two spans only if a colon follows it."""
        pieces: list[str] = []
        for piece in re.split(r"(?<=[;\n])", typed.rstrip("; \n")):
            if pieces and ":" not in piece:
                pieces[-1] += piece
            else:
                pieces.append(piece)
        return [piece.strip().removesuffix(";") for piece in pieces]

    def _found(self, piece: str, text: str) -> tuple[int, int, str]:
        """Where the text has the words of "class: words". With "words #2", their second place."""
        cuts = [(piece[: m.start()], piece[m.end() :].strip()) for m in re.finditer(":", piece)]
        known = [cut for cut in cuts if match_class(cut[0], self.classes) is not None]
        name, words = (known or cuts or [("", "")])[0]
        if not words:
            raise BadLabel(f"{quoted(piece)} is not a span.", f"{self.how_to_type}.")
        places = _places(words, text)
        if not places and (nth := _NTH.fullmatch(words)):
            places = _places(nth[1], text)[int(nth[2]) - 1 : int(nth[2])]
        if not places:
            raise BadLabel(
                f'the row\'s "{self.text}" does not have {quoted(words)}.',
                "Copy the words from it.",
            )
        if len(places) > 1:
            raise BadLabel(
                f'the row\'s "{self.text}" has {quoted(words)} {len(places)} times.',
                f"Say which is meant, as in {quoted(f'{name}: {words} #2')} for the second.",
            )
        return *places[0], name

    def on_rows(self, predictions: Column, column: ColumnOf) -> Column:
        cells = list(map(as_python, predictions.to_pylist()))
        moved = placed(cells, column(self.text).to_pylist())
        if moved == cells:
            return predictions
        return pa.array([as_text(cell) for cell in moved], pa.string())

    def labels_on_rows(self, labels: list[Any], rows: Sequence[Cells | None]) -> list[Any]:
        return placed(list(map(as_python, labels)), [row and row(self.text) for row in rows])

    def lengths(self, column: ColumnOf) -> Floats:
        return np.asarray(pc.utf8_length(column(self.text)).fill_null(0).to_numpy(), np.float64)

    def check_predictions(self, codes: Codes, name: str, column: ColumnOf) -> None:
        lengths, (rows, keys) = self.lengths(column), items_of(codes)
        start, end, _ = self._fields(keys)
        for at in np.flatnonzero(end > lengths[rows])[:1]:
            fault = self._outside(start[at], end[at], int(lengths[rows[at]]))
            raise fault.in_predictions(int(rows[at]), name)

    def _outside(self, start: int, end: int, length: int) -> BadLabel:
        return BadLabel(
            f'the span from {start} to {end} is outside its text: "{self.text}" ends at {length}.',
            "Count Unicode code points from 0, not bytes or tokens.",
        )

    def item_scores(self, column: Column) -> Floats | None:
        if column.type != self.column_of(np.empty(0)).type:  # kept as it came, and added later
            return None
        scores = pc.struct_field(pc.list_flatten(column), "score")
        return np.asarray(scores.to_numpy(zero_copy_only=False), np.float64)

    def _as_given(self, item: Item) -> Any:
        return {"start": item[0], "end": item[1], "label": self.classes[item[2]]}

    def _stored(self, places: list[Ints], names: pa.Array, scores: Floats) -> pa.Array:
        return pa.StructArray.from_arrays(
            [*places, names, pa.array(scores, from_pandas=True)], _STORED
        )

    def _places_and_scores(self, items: pa.Array) -> tuple[list[Ints], Floats] | None:
        cells = {name: pc.struct_field(items, name) for name in items.type.names}
        if not {*_STORED[:3]} <= cells.keys() <= {*_STORED}:
            return None
        numbers = [cells.get(name, pa.nulls(len(items), pa.float64())) for name in _NUMBERS]
        if not all(is_number(column.type) for column in numbers):
            return None
        start, end, score = (to_numbers(column).astype(np.float64) for column in numbers)
        is_sound = (start >= 0) & (start < end) & (end < 1 << PLACE_BITS)
        if not is_sound.all() or (start % 1 + end % 1).any():
            return None
        return [start.astype(np.int64), end.astype(np.int64)], score

    def _class_cells(self, items: pa.Array) -> pa.Array | None:
        fields = items.type.names if pa.types.is_struct(items.type) else ()
        name = next((name for name in CLASSES if name in fields), None)
        is_plain = name is not None and is_text(items.type.field(name).type)
        return pc.struct_field(items, name) if is_plain else None

    def words(self, code: Code, row: Cells) -> str:
        text = row(self.text) or ""
        spans = (f"{self.classes[c]}: {text[start:end]}" for start, end, c in self.items_in(code))
        return "; ".join(spans) or "no spans"

    def long_labels(self, predicted: Items, outputs: Outputs, positive: int | None) -> list[Items]:
        """Any text may hold as many spans as its length calls for, or be a list as crowded as the
        fullest that the model found. Each span that was found may stand in place of a missed one.
        """
        assert outputs.lengths is not None
        sizes = np.bincount(predicted.rows, minlength=len(outputs.lengths))
        rows, classes = predicted.rows, predicted.keys & CLASS_MASK
        found = np.sort(rows << CLASS_BITS | classes) & CLASS_MASK
        if positive is not None:
            rows, classes = rows[classes == positive], classes[classes == positive]
        if not len(rows):
            return []
        usual = outputs.lengths * np.mean(1 / outputs.lengths[rows]) * len(rows) / len(sizes)
        # Each span's text's spans. In a list, half of the others may be of its class too.
        beside = (np.bincount(rows)[rows] + sizes[rows]) / 2
        most, densest = np.quantile([beside, beside / outputs.lengths[rows]], CROWDED, axis=1)
        counts = np.rint(np.maximum(usual, np.minimum(most, densest * outputs.lengths)))
        owners, place = spread_out(lengths := np.maximum(counts.astype(np.intp), sizes))
        kinds = np.sort(classes)[(2 * place + 1) * len(classes) // (2 * lengths[owners])]
        kinds[(counts <= sizes)[owners]] = found[(counts <= sizes)[predicted.rows]]
        return [Items(owners, key_of((place, place, kinds)))]

    def all_missed(self, classes: list[int], most: int, prediction: Compound) -> Compound:
        return code_of((at, at, classes[at % len(classes)]) for at in range(most))

    def imagined_keys(self, classes: Ints, nth: Ints) -> Ints:
        return classes - ((nth + 1) << CLASS_BITS)


def _entry(span: Any) -> Entry:
    if not is_span(span):
        raise BadLabel(f"{quoted(span)} is not a span.", _FORM)
    span = as_record(span)
    start, end, name = (field_of(span, names) for names in (STARTS, ENDS, CLASSES))
    name = name[0] if isinstance(name, list) and len(name) == 1 else name  # Label Studio's
    start, end = (parse_number(offset, ".") for offset in (start, end))
    if start is None or end is None or start % 1 or end % 1 or isinstance(name, list | dict | None):
        raise BadLabel(f"the span {quoted(span)} needs two whole numbers and a class.", _FORM)
    if not 0 <= start < end < 1 << PLACE_BITS:
        fault = (
            "is empty" if start == end else "is reversed" if start > end else "is outside its text"
        )
        raise BadLabel(
            f"the span from {start:.0f} to {end:.0f} {fault}.",
            "Count characters from 0, and end one past the span's last character.",
        )
    if name == span.get("entity") and as_text(name).startswith(("B-", "I-")):
        raise BadLabel(
            f"{quoted(name)} tags one token, not a whole entity.",
            'Join the tokens first: in Hugging Face\'s pipeline, aggregation_strategy="simple".',
        )
    score = parse_number(span.get("score", span.get("confidence")), ".")
    return (int(start), int(end)), name, math.nan if score is None else score


def _places(words: str, text: str) -> list[tuple[int, int]]:
    """The closest matches that the text has: whole words before parts, and in the same case."""
    pattern = r"\s+".join(map(re.escape, words.split()))
    for form in (rf"(?<!\w){pattern}(?!\w)", pattern):
        for flags in (re.NOFLAG, re.IGNORECASE):
            if places := [match.span() for match in re.finditer(form, text, flags)]:
                return places
    return []


def _reach(spans: Any) -> float:
    ends = [
        span[1] if not isinstance(span, dict) else next(span[key] for key in ENDS if key in span)
        for span in (spans if isinstance(spans, list) else ())
        if is_span(span)
    ]
    return max((end for end in ends if isinstance(end, int | float)), default=0)
