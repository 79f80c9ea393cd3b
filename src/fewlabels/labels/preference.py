"""A label that says which of a row's two answers is better, if either is."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

from fewlabels.errors import NOTHING_RECORDED, FewlabelsError
from fewlabels.labels.base import CANT_TELL_MARK, BadLabel
from fewlabels.labels.classes import Classes
from fewlabels.records import Label
from fewlabels.values.text import match_class, quoted


@dataclass(frozen=True)
class Preference(Classes):
    classes: tuple[Label, ...] = ("a", "b", "tie")

    name = "preference"
    study_kind = "a study of pairs"

    def _code(self, label: Any) -> float:
        if (code := match_class(label, self.classes)) is None:
            raise BadLabel(
                f"label {quoted(label)} does not say which of the pair is better.",
                f'Answer a, b or tie, or "{CANT_TELL_MARK}" for "can\'t tell".',
            )
        return float(code)

    def with_class(self, name: Any) -> Self:
        if match_class(name, self.classes) is not None:
            return self
        raise FewlabelsError(
            f"A pair's labels are a, b and tie, so {quoted(name)} cannot be one. {NOTHING_RECORDED}"
        )

    def usual_metrics(self, has_positive: bool) -> tuple[str, ...]:
        return ("win_rate", "accuracy", "kappa")
