"""A label that says which of a row's two answers is better, if either is."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any, Self

from fewlabels.errors import NOTHING_RECORDED, FewlabelsError
from fewlabels.questions.base import CANT_TELL_MARK, BadLabel
from fewlabels.questions.classes import Classes
from fewlabels.records import Label
from fewlabels.values.text import as_text, fold, match_class, quoted

_SIDE = "((model|answer|response|assistant|output|option)[ _-]?)?"
_FORMS = (  # of a, b and tie
    rf"{_SIDE}a( is better| wins)?|a ?>>? ?b|b ?<<? ?a",
    rf"{_SIDE}b( is better| wins)?|b ?>>? ?a|a ?<<? ?b",
    r"tie\b.*|draw|equal|same|neither|both([ _-]?(good|bad))?|a ?= ?b|\[\[c\]\]",
)


@dataclass(frozen=True)
class Preference(Classes):
    classes: tuple[Label, ...] = ("a", "b", "tie")

    name = "preference"
    study_kind = "a study of pairs"
    label_metric = "win_rate"
    made_by = "pair"

    @property
    def arguments(self) -> dict[str, Any]:
        return {}

    def _code(self, label: Any) -> float:
        text = fold(as_text(label))
        code = next((i for i, form in enumerate(_FORMS) if re.fullmatch(form, text)), None)
        if code is None:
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
