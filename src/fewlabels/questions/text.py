"""A label that is a text: a transcript, or a field read from a document."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fewlabels.questions.base import (
    CANT_TELL_MARK,
    FIRST_ERRORS,
    BadLabel,
    LabelType,
    Scanned,
    is_blank,
)
from fewlabels.records import CANT_TELL, Bools, Cells, Code, Codes, Compound, Floats, Ints, Outputs
from fewlabels.values.columns import CellError, Column
from fewlabels.values.nested import is_nested
from fewlabels.values.text import as_text, is_text, quoted, texts

LONGEST = 30_000  # characters: a sheet's cell holds no more, and distances cost the square
EMPTY = "(empty)"  # as typed in a sheet, where an empty cell is no answer
ALL_WRONG = Compound(None)  # as long as the prediction or, if that is empty, the mean one
_ALIKE = 60  # of 100: two transcripts of one sound are more alike than this


@dataclass(frozen=True)
class Text(LabelType):
    name = "text"
    study_kind = "a study of texts"
    how_to_type = f"Write the text itself, or {EMPTY} if there is none"
    is_typed_in_ascii = False
    default_metric = "wer"
    ceiling_is = "the most words (for cer, characters) that a true text can have"

    def is_missing(self, label: Any) -> bool:
        return is_blank(label) and not isinstance(label, str)

    def _plain_code(self, label: Any) -> Code:
        """Someone may well have said "can't tell", so here only the mark means that."""
        return CANT_TELL if as_text(label) == CANT_TELL_MARK else self._code(label)

    def _code(self, label: Any) -> Code:
        if isinstance(label, list | tuple | dict | bytes | np.ndarray):
            raise BadLabel(f"{quoted(label)} is not a text.", f"{self.how_to_type}.")
        text = label if isinstance(label, str) else as_text(label)
        text = unicodedata.normalize("NFC", text).replace("\r\n", "\n").strip()
        if len(text) > LONGEST:
            raise BadLabel(
                f"the text has {len(text):,} characters, and {LONGEST:,} are the most.",
                "Cut long recordings or documents into rows of their own.",
            )
        return Compound("" if text.casefold() == EMPTY else text)

    def _label(self, code: Code) -> Any:
        return code.content

    def words(self, code: Code, row: Cells) -> str:
        return code.content or EMPTY

    def differences(self, label: Code, prediction: Code) -> list[tuple[str, str]]:
        from rapidfuzz.distance import Levenshtein

        said, heard = label.content.split(), prediction.content.split()
        return [
            (
                " ".join(said[one.src_start : one.src_end]),
                " ".join(heard[one.dest_start : one.dest_end]),
            )
            for one in Levenshtein.opcodes(said, heard)
        ]

    def scan_predictions(self, column: Column, name: str, decimal: str | None) -> Scanned:
        if is_nested(column.type) and len(column):
            raise CellError(0, f'"{name}" holds no texts. Name a field of it, as in "{name}.text".')
        return super().scan_predictions(column, name, decimal)

    def code_guesses(self, column: Column) -> Codes:
        """A model that heard nothing has predicted the empty text."""
        return super().code_guesses(texts(column))

    def could_be_labels(self, column: Column, predictions: Column) -> bool | None:
        from rapidfuzz import fuzz, process

        if not is_text(column.type):
            return None
        pairs = (
            [as_text(cell).lower() for cell in x[:200].to_pylist()] for x in (column, predictions)
        )
        return bool(np.median(process.cpdist(*pairs, scorer=fuzz.ratio)) > _ALIKE) or None

    def wrong_labels(self, prediction: Codes, positive: int | None, error: float) -> Codes:
        return np.full(len(prediction), ALL_WRONG)

    def extreme_labels(self, prediction: Codes, error: float) -> Codes:
        return np.vstack(
            [super().extreme_labels(prediction, error), *self.other_labels(prediction, error)]
        )

    def other_labels(self, prediction: Codes, error: float) -> list[Codes]:
        return [np.full((1, len(prediction)), Compound(""))]

    def rank_errors(self, labels: Codes, rows: Ints, outputs: Outputs) -> tuple[Floats, str]:
        pairs = ([text.split() for text in contents(x)] for x in (labels, outputs.prediction[rows]))
        return edits(*pairs), FIRST_ERRORS + "those with most words wrong"

    def indicators(self, prediction: Codes) -> Bools:
        lengths = np.fromiter(map(len, contents(prediction)), np.int64)
        columns: Bools = lengths[:, None] > np.quantile(lengths, [0.25, 0.5, 0.75])
        return columns

    def usual_metrics(self, has_positive: bool) -> tuple[str, ...]:
        return ("wer", "cer", "accuracy")


def contents(codes: Codes) -> list[Any]:
    return [code.content for code in codes.ravel().tolist()]


def edits(first: Sequence[Sequence[str]], second: Sequence[Sequence[str]]) -> Floats:
    """Levenshtein's distance within each pair, be they texts or lists of words."""
    from rapidfuzz import process
    from rapidfuzz.distance import Levenshtein

    found: Floats = process.cpdist(first, second, scorer=Levenshtein.distance, dtype=np.float64)
    return found.ravel()
