"""The columns of a sheet that are there to be filled in."""

from __future__ import annotations

from typing import NamedTuple

from fewlabels.exchange.cells import ANNOTATION, KEY, LABEL
from fewlabels.questions.base import LabelType
from fewlabels.study.file import StudyFile
from fewlabels.values.text import find_name

COMMENT = "comment"


class Layout(NamedTuple):
    answers: dict[str, LabelType]  # "label", or a column for each question
    comment: str  # the column that is read as one
    offers_comment: bool

    @classmethod
    def of(cls, file: StudyFile, review: bool = False) -> Layout:
        """A review is of one question."""
        every = [file.settings] if review else file.all_settings
        answers = {one.question or LABEL: one.label_type.of_pool_rows for one in every}
        is_taken = find_name(COMMENT, file.column_names)  # by a pool of comments, say
        return cls(answers, "labeler_" * bool(is_taken) + COMMENT, bool(file.settings.question))

    @property
    def blank(self) -> list[str]:
        """They stand between the key and the id."""
        return [*self.answers, *[self.comment] * self.offers_comment]

    @property
    def reserved(self) -> list[str]:
        return [KEY, LABEL, ANNOTATION, *self.blank]
