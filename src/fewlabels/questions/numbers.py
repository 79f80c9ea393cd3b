"""A label that is any number, as in a regression. Its code is the number itself."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from fewlabels.errors import NOTHING_RECORDED
from fewlabels.questions.base import (
    CANT_TELL_MARK,
    BadLabel,
    Control,
    Scanned,
    SheetCell,
    is_blank,
    no_prediction,
)
from fewlabels.questions.single import Single
from fewlabels.questions.uses import NEED_CLASSES, takes_no
from fewlabels.records import Beliefs, Bools, Code, Codes, Floats, Ints, Label, Outputs, Tally
from fewlabels.values.columns import CellError, Column, is_number, refuse_first, to_numbers
from fewlabels.values.text import as_text, is_text, parse_number, quoted
from fewlabels.values.verdicts import is_filler

LARGEST_VALUE = 1e30  # past this, the variance of a squared error is out of a float's range


@dataclass(frozen=True)
class Numbers(Single):
    name = "numbers"
    study_kind = "a regression"
    control: ClassVar[Control] = "number"
    unfit = NEED_CLASSES | takes_no(
        group="Give the lowest label and the highest with scale= (--scale)."
    )
    has_bounded_errors = False
    errors_title = "The largest errors"
    worst_case = "all as far off as the worst so far"
    default_metric = "mae"
    sheet_cell = SheetCell(
        12, "General", "custom", '=OR(ISNUMBER({cell}),{cell}="?")', "Type a number"
    )
    label_metric = "mean"

    @property
    def arguments(self) -> dict[str, Any]:
        return {}

    def _code(self, label: Any) -> float:
        number = parse_number(label)
        if number is not None and abs(number) < LARGEST_VALUE:
            return number
        fault = "is not a number" if parse_number(label, ".") is None else "can be read two ways"
        raise BadLabel(
            f"label {quoted(label)} is not a number below {LARGEST_VALUE:g} in size, "
            "which this regression needs.",
            f'Correct it, or answer "{CANT_TELL_MARK}" for "can\'t tell".',
            f"{quoted(label)} {fault}. Type it like 1250 or 1.25." if number is None else None,
        )

    def read(self, text: str) -> Code | None:
        """Accountants write -2 as (2), so that is no label where either could be meant."""
        code = super().read(text)
        is_bracketed = text.strip().startswith("(") and text.strip().endswith(")")
        return None if code and is_bracketed and super().read(f"-{code}") is not None else code

    def _label(self, code: float) -> Label:
        return float(code)

    def as_votes(self, codes: Floats) -> Floats:
        """The numbers vote together against "can't tell", and their median is the answer."""
        is_number = ~np.isnan(codes)
        return np.where(is_number, np.median(codes[is_number]), codes) if is_number.any() else codes

    def passing(self, labels: Codes, passes: Sequence[float]) -> Bools:
        high: Bools = labels >= passes[0]
        return high

    def passing_words(self, passes: Sequence[float]) -> str:
        return f"{super().passing_words(passes)} or more"

    def without_unit(self, column: Column) -> Column:
        """Labels or verdicts as typed, less a sign that only names their unit."""
        return column

    def read_cells(self, column: Column, name: str, decimal: str | None) -> list[Any]:
        column = self.without_unit(column)
        cells = column.to_pylist()
        # `code` reads what is more than a number, as in "Rating: 4".
        as_typed = [
            is_blank(cell)
            or self.meant(cell) is not cell
            or (parse_number(cell, ".") is None and self.read(as_text(cell)) is not None)
            for cell in cells
        ]
        if is_text(column.type):
            column = pa.array(cells, pa.string(), mask=np.array(as_typed, bool))
        numbers = to_numbers(column, decimal, name=name).astype(np.float64).tolist()
        return [c if keep else n for c, keep, n in zip(cells, as_typed, numbers, strict=True)]

    def read_answers(self, labels: list[Any], name: str, decimal: str | None) -> list[Any]:
        if self.has_bounded_errors:  # a scale's ends say what a mark is
            return labels
        typed = list(map(as_text, labels))
        numbers = self.read_cells(pa.chunked_array([typed], pa.string()), name, decimal)
        for row, (text, number) in enumerate(zip(typed, numbers, strict=True)):
            if text and is_blank(number):  # such as n/a, which may mean either
                raise CellError(
                    row,
                    f"label {quoted(text)} is not a number. {NOTHING_RECORDED}\nWrite "
                    f'{CANT_TELL_MARK} for "can\'t tell", or nothing for "not answered yet".',
                )
        return numbers

    def read_predictions(self, column: Column, name: str, decimal: str | None) -> Column:
        return (
            column if is_number(column.type) else pa.array(_checked_amounts(column, name, decimal))
        )

    def scan_predictions(self, column: Column, name: str, decimal: str | None) -> Scanned:
        amounts = _checked_amounts(column, name, decimal)
        return Scanned(pa.array([""]), np.zeros(len(column), np.int32), amounts)

    def code_predictions(self, column: Column, name: str, decimal: str | None = None) -> Codes:
        return _checked_amounts(column, name, decimal).astype(np.float64)

    def code_guesses(self, column: Column) -> Floats:
        numbers = to_numbers(column).astype(np.float64)
        return np.where(np.isfinite(numbers), numbers, np.nan)

    def code_verdicts(self, column: Column, decimal: str | None) -> Floats:
        column = self.without_unit(column)
        numbers = self.code_guesses(pa.array(to_numbers(column, decimal)))
        codes = self._read_again(column, numbers, self._read_rating)
        codes[np.isin(codes, self._fillers(codes))] = np.nan
        return codes

    def _read_rating(self, text: str) -> Code | None:
        if self.meant(text) != text:
            return self.read(text)
        if parse_number(text, ".") is not None:  # it is as the file's decimal mark has it
            return None
        # A judge's rating may lie off the scale.
        return Numbers().read(text) if (code := self.read(text)) is None else code

    def _fillers(self, numbers: Floats) -> list[float]:
        """Those such as -1 and 999 that lie apart from the ratings, and so stand for none."""
        values, (low, high) = np.unique(numbers[~np.isnan(numbers)]).tolist(), self.limits
        fillers = [value for value in values if value % 1 == 0 and is_filler(as_text(value))]
        if not self.has_bounded_errors and (rest := sorted({*values} - {*fillers})):
            reach = 10 * max(-rest[0], rest[-1])
            low, high = 0 if rest[0] >= 0 and rest[-1] > 1 else -reach, reach
        return [value for value in fillers if not low <= value <= high]

    def first_guesses(self, verdicts: Codes, stand_ins: Codes | None = None) -> Codes:
        given = verdicts[~np.isnan(verdicts)]
        usual = given if len(given) else np.nan_to_num(self.limits, posinf=0, neginf=0)
        return np.nan_to_num(verdicts, nan=float(np.median(usual)))

    def column_of(self, codes: Codes) -> pa.Array:
        return pa.array(codes, pa.float64(), from_pandas=True)

    def could_be_labels(self, column: Column, predictions: Column) -> bool | None:
        return False if is_number(column.type) else None

    def wrong_labels(self, prediction: Codes, positive: int | None, error: float) -> Codes:
        return prediction + error

    def extreme_labels(self, prediction: Codes, error: float) -> Codes:
        wrong = [self.wrong_labels(prediction, None, size) for size in (error, -error)]
        return np.stack([prediction, *wrong])

    def contested_labels(self, said: list[Codes], error: float, is_loss: bool) -> list[Codes]:
        """A lead in a loss is least beyond the outermost predictions."""
        said = list(map(self.nearest_labels, said))
        ends = [self.extreme_labels(end(said, 0), error) for end in (np.min, np.max)]
        return ends if is_loss else ends + said

    def recentred(self, beliefs: Beliefs, d: Floats, seen: Sequence[Tally]) -> Beliefs:
        total, size = np.sum([((t.mass * t.labels).sum(), t.mass.sum()) for t in seen], axis=0)
        mass = beliefs.probability * d
        shift = total / size - (mass * beliefs.labels).sum() / mass.sum()
        return Beliefs(np.clip(beliefs.labels + shift, *self.limits), beliefs.probability)

    def other_labels(self, prediction: Codes, error: float) -> list[Codes]:
        return [prediction + times * np.array([[error], [-error]]) for times in (1, 10, 1000)]

    def surprising_error(self, labels: Codes, rows: Ints | slice, prediction: Codes) -> float:
        largest = float(np.abs(labels - prediction[rows]).max(initial=0))
        return largest or float(prediction.std()) or 1.0

    def did_well(self, labels: Codes, prediction: Codes) -> Bools:
        errors = np.abs(labels - prediction)
        small: Bools = errors <= (np.median(errors) if len(errors) else 0)
        return small

    def rank_errors(self, labels: Codes, rows: Ints, outputs: Outputs) -> tuple[Floats, str]:
        order = "These are the labeled rows where the prediction is furthest from the label"
        return np.abs(labels - outputs.prediction[rows]), order

    def indicators(self, prediction: Codes) -> Bools:
        columns: Bools = prediction[:, None] > np.quantile(prediction, [0.2, 0.4, 0.6, 0.8])
        return columns

    def gist(self, prediction: Codes) -> Floats:
        return prediction

    def usual_metrics(self, has_positive: bool) -> tuple[str, ...]:
        return ("rmse", "mae")


def _checked_amounts(column: Column, name: str, decimal: str | None) -> Floats:
    amounts = to_numbers(column, decimal, name=name)
    refuse_first(np.isnan(amounts), no_prediction(name))
    refuse_first(np.isinf(amounts), f'the prediction in "{name}" is infinite. Correct it.')
    return amounts
