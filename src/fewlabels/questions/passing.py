"""The label that says whether a row passes every question of a study."""

from __future__ import annotations

from dataclasses import dataclass

from fewlabels.questions.classes import Classes
from fewlabels.records import Label


@dataclass(frozen=True)
class Passing(Classes):
    classes: tuple[Label, ...] = ("fail", "pass")
    rule: str = ""

    name = "passing"
    study_kind = "a study of several questions"

    def reading_notes(self) -> list[str]:
        return [f"A row passes if {self.rule}."]
