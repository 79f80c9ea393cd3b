"""A label that is one of some classes. Its code is the class's index."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fewlabels.errors import NOTHING_RECORDED, FewlabelsError
from fewlabels.questions.base import (
    CANT_TELL_MARK,
    FIRST_ERRORS,
    MOST_INDICATORS,
    BadLabel,
    Scanned,
    Seen,
    SheetCell,
    is_blank,
    no_prediction,
    says_cant_tell,
)
from fewlabels.questions.naming import READ_AS_TAGS, find_classes, joined_tags
from fewlabels.questions.renumbering import renumbering
from fewlabels.questions.single import Single
from fewlabels.records import Bools, Codes, Floats, Ints, Label, Outputs
from fewlabels.values import limits
from fewlabels.values.columns import (
    CellError,
    Column,
    ColumnOf,
    distinct,
    from_codes,
    is_number,
    refuse_first,
    to_codes,
)
from fewlabels.values.nested import parse_nested
from fewlabels.values.paths import PROBA
from fewlabels.values.text import (
    as_text,
    fold,
    listed,
    match_class,
    meaning_of,
    parse_label,
    quoted,
    text_list,
    texts,
)
from fewlabels.values.verdicts import is_failure, is_filler

_IF_NEW = "If it is a new class, add it with --new-class (new_classes=)."


@dataclass(frozen=True)
class Classes(Single):
    name = "classes"
    study_kind = "a classification"
    control = "choice"
    unfit: ClassVar = {}
    proba_prefixes = (PROBA,)
    fewest_classes = 2
    sheet_cell = SheetCell(12, "@", "list", "={names}", "Pick a class")
    label_studio: ClassVar = {"tag": "Choices", "choice": "single"}
    label_metric = "prevalence"

    @property
    def arguments(self) -> dict[str, Any]:
        return {"classes": self.offered}

    def with_classes(self, seen: Seen) -> tuple[Self, int | None, list[str]]:
        classes, positive, notes = find_classes(seen, self.meant)
        if not (seen.classes or seen.verdicts) and (joined := joined_tags(classes)):
            notes.append(f"Predictions such as {quoted(joined)} count as one class. {READ_AS_TAGS}")
        return replace(self, classes=classes), positive, notes

    def _code(self, label: Any) -> float:
        if (code := match_class(label, self.classes)) is None or code in self.removed:
            raise BadLabel(
                f"label {self._is_no_class(label)}",
                self.remedy_for(label),
                f"{quoted(label)} is not a class of this study, whose owner can add it. "
                f"{NOTHING_RECORDED}",
            )
        return float(code)

    def remedy_for(self, value: Any) -> str:
        """For a value that is no class."""
        text = as_text(value)
        if (nested := parse_nested(text)) is not None:
            records = [one for one in (nested, *nested) if isinstance(one, dict)]
            has = f" Its fields are {listed(list(records[0]))}." if records else ""
            return f"Give one class, and not a list or a record.{has}"
        if close := get_close_matches(
            fold(text), [fold(as_text(c)) for c in self.offered], 1, 0.75
        ):
            return f"If {quoted(close[0])} is meant, correct it. {_IF_NEW}"
        if is_failure(text) or is_filler(text) or len(text.split()) > 4:
            return f'Correct it, or answer "{CANT_TELL_MARK}" for "can\'t tell".'
        return f"Correct it, or say which class it means with --synonyms (synonyms=). {_IF_NEW}"

    def _is_no_class(self, value: Any) -> str:
        return f"{quoted(value)} is not a class of this study ({listed(self.offered)})."

    def _label(self, code: float) -> Label:
        return self.classes[int(code)]

    def with_class(self, name: Any) -> Self:
        text = as_text(name)
        if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in text):
            raise FewlabelsError(
                f"A class's name cannot hold control characters. {NOTHING_RECORDED}"
            )
        known = [as_text(label) for label in self.classes]
        meanings = [meaning_of(_as_seen(label)) for label in known]
        meaning = meaning_of(_as_seen(text))
        is_letter = len(text) == 1 and text.isalpha()  # in reading print, "o" is not "O"
        if text in known or (meaning in meanings and not is_letter):
            code = known.index(text) if text in known else meanings.index(meaning)
            return replace(self, removed=tuple(other for other in self.removed if other != code))
        if is_blank(name) or not _as_seen(text) or says_cant_tell(text):
            raise FewlabelsError(f'"{name}" cannot be the name of a class. {NOTHING_RECORDED}')
        typed = text if isinstance(self.classes[0], str) else parse_label(name)
        if len(self.classes) >= limits.MAX_CLASSES:
            raise FewlabelsError(
                f"A study has at most {limits.MAX_CLASSES:,} classes. {NOTHING_RECORDED}"
            )
        return replace(self, classes=(*self.classes, typed))

    def read_cells(self, column: Column, name: str, decimal: str | None) -> list[Any]:
        return self.read_answers(column.to_pylist(), name, decimal)

    def read_answers(self, labels: list[Any], name: str, decimal: str | None) -> list[Any]:
        """Tools that allow several choices write even one as a list."""
        lists = (None if x in self.classes else parse_nested(as_text(x)) for x in labels)
        return [
            as_text(one[0] if one else "") if isinstance(one, list) and len(one) < 2 else label
            for label, one in zip(labels, lists, strict=True)
        ]

    def check_names(self, labels: Sequence[Any], predictions: Codes) -> None:
        said = list(map(as_text, labels))
        codes = {text: self.read(text) for text in dict.fromkeys(said) if text}
        if not (unknown := [text for text, code in codes.items() if code is None]):
            return
        codes |= {text: code for code, text in enumerate(unknown, len(self.classes))}
        other = renumbering(np.array(list(map(codes.get, said)), np.float64), predictions)
        if other and max(other.pairs.values()) >= len(self.classes):
            words = other.words([*self.classes, *unknown])
            cause = f"The file seems to name the classes otherwise: {words}."
        elif len(unknown) == len(codes) > 1:
            cause = "Nor is any other label of the file."
        else:
            return
        raise CellError(
            first := said.index(unknown[0]),
            f"label {self._is_no_class(labels[first])} {cause} {NOTHING_RECORDED}\nRewrite the "
            "labels in the study's classes, or say what each value means with --synonyms "
            "(synonyms=).",
        )

    def scan_predictions(self, column: Column, name: str, decimal: str | None) -> Scanned:
        values, index = self._predicted(column, name)
        labels: Sequence[Label] = text_list(values)
        if pa.types.is_floating(values.type):  # by way of text, since a 32-bit 0.1 is no 0.1
            labels = [float(label) for label in labels]
        elif pa.types.is_integer(values.type) or pa.types.is_boolean(values.type):
            labels = values.to_pylist()
        return Scanned(values, index, None, labels)

    def tidy_predictions(self, column: Column, name: str, beside: ColumnOf | None = None) -> Column:
        return self.column_of(self.code_predictions(column, name))

    def code_predictions(self, column: Column, name: str, decimal: str | None = None) -> Codes:
        values, index = self._predicted(column, name)
        codes: Ints = to_codes(values, self.classes)[index]
        if (codes < 0).any():
            row = int(codes.argmin())
            remedy = f"Correct it. {_IF_NEW}"
            raise CellError(row, f"prediction {self._is_no_class(column[row])} {remedy}")
        return codes

    def _predicted(self, column: Column, name: str) -> tuple[pa.Array, Ints]:
        values, index = _distinct_predictions(column, name)
        given = texts(values).to_pylist() if self.synonyms else []
        if (meant := list(map(self.meant, given))) == given:
            return values, index
        is_missing = np.array(meant) == CANT_TELL_MARK
        refuse_first(is_missing[index], no_prediction(name))
        values, merged = distinct(pa.array(meant))
        return values, merged[index]

    def left_over(self, total: Floats) -> Floats:
        return 1 - total

    def code_guesses(self, column: Column) -> Floats:
        codes = to_codes(column, self.classes)
        return np.where(codes >= 0, codes, np.nan)

    def first_guesses(self, verdicts: Codes, stand_ins: Codes | None = None) -> Codes:
        commonest = np.bincount(verdicts[~np.isnan(verdicts)].astype(np.intp), minlength=1).argmax()
        return np.nan_to_num(verdicts, nan=int(commonest)).astype(np.intp)

    def column_of(self, codes: Codes) -> pa.Array:
        is_class = codes < len(self.classes)  # a one-class study's wrong label is past the last
        return from_codes(pa.array(codes, pa.int64(), mask=~is_class), self.classes)

    def could_be_labels(self, column: Column, predictions: Column) -> bool | None:
        if not (is_number(column.type) or column.type in (pa.string(), pa.bool_())):
            return None
        filled = ~column.is_null(nan_is_null=True).to_numpy()
        values = column.filter(filled)
        if not 0 < len(values.unique()) <= 2 * len(self.classes):
            return None
        codes = to_codes(values, self.classes)
        if (codes >= 0).mean() <= 0.5:
            return None
        return _agree(codes, to_codes(predictions, self.classes)[filled], len(self.classes))

    def wrong_labels(self, prediction: Codes, positive: int | None, error: float) -> Codes:
        # Another row's prediction, so that errors fall on classes in proportion to their size.
        other = prediction[np.random.default_rng(0).integers(len(prediction), size=len(prediction))]
        following = self._shifted(prediction, 1) if len(self.classes) > 1 else prediction + 1
        wrong = np.where(other == prediction, following, other)
        return wrong if positive is None else np.where(prediction == positive, wrong, positive)

    def extreme_labels(self, prediction: Codes, error: float) -> Codes:
        return self.offered_codes[:, None]

    def few_labels(self) -> Codes | None:
        return self.offered_codes[:, None] if len(self.offered) == 2 else None

    def contested_labels(self, said: list[Codes], error: float, is_loss: bool) -> list[Codes]:
        return said

    def other_labels(self, prediction: Codes, error: float) -> list[Codes]:
        steps = 1 + np.arange(len(prediction)) % max(len(self.offered) - 1, 1)
        return [self._shifted(prediction, steps)[None]]

    def _shifted(self, prediction: Codes, steps: Ints | int) -> Codes:
        """The class that many places on, among those that are offered."""
        codes = self.offered_codes
        places = np.searchsorted(codes, np.arange(len(self.classes)))
        return np.tile(codes, 3).take(places.take(prediction.astype(np.intp, copy=False)) + steps)

    def rank_errors(self, labels: Codes, rows: Ints, outputs: Outputs) -> tuple[Floats, str]:
        if (confidence := outputs.confidence()) is None:
            return super().rank_errors(labels, rows, outputs)
        return np.nan_to_num(confidence[rows]), FIRST_ERRORS + "the model's most confident"

    def indicators(self, prediction: Codes) -> Bools:
        commonest = np.argsort(-np.bincount(prediction), kind="stable")[:MOST_INDICATORS]
        columns: Bools = prediction[:, None] == commonest
        return columns

    def rows_by_class(self, labels: Codes, weight: Floats | None = None) -> NDArray[Any]:
        return np.bincount(labels.astype(np.intp), weight, len(self.classes))

    def most_predicted(self, counts: Sequence[int]) -> Floats:
        most = np.full(len(self.classes), 0.0 if counts else np.inf)
        most[: len(counts)] = counts[: len(most)]
        return most

    def renumbering_note(self, labels: Codes, prediction: Codes, name: str) -> str | None:
        if (found := renumbering(labels, prediction)) is None:
            return None
        return (
            f'The labels and "{name}" seem to number or name the classes differently: '
            f"{found.words(self.classes)}. On the labeled rows they agree on {found.before:.3f}, "
            "and on those classes less than by chance; renumbered, they would agree on "
            f"{found.after:.3f}. Check both before you use any figure."
        )

    def usual_metrics(self, has_positive: bool) -> tuple[str, ...]:
        return (
            ("accuracy", "precision", "recall", "f1") if has_positive else ("accuracy", "macro_f1")
        )

    def agreement_metrics(self, has_positive: bool) -> tuple[str, ...]:
        return ("accuracy", "kappa", *("sensitivity", "specificity") * has_positive)


def _as_seen(name: str) -> str:
    """Without joiners and marks of direction, which Persian and emoji need but nobody sees."""
    return "".join(letter for letter in name if unicodedata.category(letter) != "Cf").strip()


def _distinct_predictions(column: Column, name: str) -> tuple[pa.Array, Ints]:
    if pa.types.is_nested(column.type):
        raise CellError(0, f'column "{name}" holds {column.type}. Give one prediction a row.')
    if pa.types.is_signed_integer(column.type) and not column.null_count and len(column):
        numbers = column.to_numpy()
        low, high = int(numbers.min()), int(numbers.max())
        if high - low < limits.MAX_CLASSES:  # several times faster than hashing
            index = np.subtract(numbers, low, dtype=np.intp) if low else numbers
            present = np.bincount(index) > 0 if high - low > 1 else np.ones(high - low + 1, bool)
            index = index if present.all() else (np.cumsum(present) - 1).take(index)
            return pa.array(np.flatnonzero(present) + low), index
    values, index = distinct(column)
    if (blank := pc.equal(texts(values), "")).true_count:
        refuse_first(blank.to_numpy(zero_copy_only=False)[index], no_prediction(name))
    return values, index


def _agree(codes: Ints, prediction: Ints, n_classes: int) -> bool:
    """Whether Cohen's kappa is above a half."""
    shares = [np.bincount(c + 1, minlength=n_classes + 1) / len(c) for c in (codes, prediction)]
    by_chance = shares[0] @ shares[1]
    return len(codes) >= 20 and bool((codes == prediction).mean() > (1 + by_chance) / 2)
