"""A label that is a rating: any number from the lowest point of a scale to the highest."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.errors import FewlabelsError
from fewlabels.questions.base import CANT_TELL_MARK, BadLabel
from fewlabels.questions.numbers import LARGEST_VALUE, Numbers
from fewlabels.questions.uses import NEED_CLASSES
from fewlabels.records import Codes, Ints
from fewlabels.values.arguments import as_list
from fewlabels.values.columns import Column
from fewlabels.values.text import is_text, parse_number, quoted

_PERCENT = "[%\uff05]"


@dataclass(frozen=True)
class Scale(Numbers):
    """A model's or a judge's rating may lie outside the scale. A label may not."""

    low: float = 0.0
    high: float = 1.0

    name = "scale"
    study_kind = "a study of ratings"
    control = "scale"
    unfit = NEED_CLASSES
    has_bounded_errors = True
    worst_case = "all at the far end of the scale"
    made_by = "scale"

    @classmethod
    def between(cls, ends: Any) -> Scale:
        """From the user's `scale=`."""
        numbers = [parse_number(end, ".") for end in as_list(ends)]
        usable = [x for x in numbers if x is not None and abs(x) < LARGEST_VALUE]
        if len(numbers) != 2 or len(usable) != 2 or not usable[0] < usable[1]:
            raise FewlabelsError(
                f"scale is {str(ends)[:60]}. Give the lowest rating and then the highest, as in "
                "scale=(1, 5) (--scale 1,5)."
            )
        return cls(low=usable[0], high=usable[1])

    @property
    def limits(self) -> tuple[float, float]:
        return self.low, self.high

    @property
    def arguments(self) -> dict[str, Any]:
        return {"scale": self.limits}

    def without_unit(self, column: Column) -> Column:
        """80% is 0.8 only on a scale that stops at 1."""
        if self.high > 1 and is_text(column.type):
            return pc.replace_substring_regex(column.cast(pa.string()), _PERCENT, "")
        return column

    def _code(self, label: Any) -> float:
        if isinstance(label, str) and self.high > 1:
            label = re.sub(_PERCENT, "", label)
        if isinstance(label, str):
            label = re.sub(rf"\s*(/|out of)\s*{re.escape(f'{self.high:g}')}\s*$", "", label)
        # 1,234 is a decimal on a scale that stops short of a thousand.
        mark = ("," if "," in str(label) else ".") if max(-self.low, self.high) < 1000 else None
        number = parse_number(label, mark)
        if number is not None and self.low <= number <= self.high:
            return number
        fault = "is not a number on" if number is None else "is off"
        problem = f"{quoted(label)} {fault} this study's scale, {self.low:g} to {self.high:g}."
        remedy = f'Give a number in that range, or answer "{CANT_TELL_MARK}" for "can\'t tell".'
        raise BadLabel(f"label {problem}", remedy, f"{problem} {remedy}")

    def wrong_labels(self, prediction: Codes, positive: int | None, error: float) -> Codes:
        return np.where(2 * prediction > self.low + self.high, self.low, self.high)

    def nearest_labels(self, prediction: Codes) -> Codes:
        nearest: Codes = np.clip(prediction, *self.limits)
        return nearest

    def extreme_labels(self, prediction: Codes, error: float) -> Codes:
        return np.vstack([self.nearest_labels(prediction), *self.other_labels(prediction, error)])

    def other_labels(self, prediction: Codes, error: float) -> list[Codes]:
        return [np.add.outer(self.limits, np.zeros(len(prediction)))]

    def surprising_error(self, labels: Codes, rows: Ints | slice, prediction: Codes) -> float:
        return self.high - self.low

    def usual_metrics(self, has_positive: bool) -> tuple[str, ...]:
        return ("mean", "mae", "kappa")

    def agreement_metrics(self, has_positive: bool) -> tuple[str, ...]:
        return ("kappa", "mae")
