"""One question's answers to a row, as a labeler at the page gives them and may know them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from fewlabels.errors import FewlabelsError, about_question
from fewlabels.questions.base import BadLabel, same_code
from fewlabels.records import CANT_TELL, Code, is_cant_tell
from fewlabels.store import events
from fewlabels.store import progress as queries
from fewlabels.store.events import Answer, Event, Purpose
from fewlabels.store.standing import in_force, own_answers, person, standing_answer
from fewlabels.study.file import StudyFile
from fewlabels.study.labeling import recording
from fewlabels.study.labeling.pairs import turned
from fewlabels.values.text import as_text
from fewlabels.web.tickets import NotYours

TAKEN_OVER = "Someone else has changed this answer since, and theirs stands. Nothing was recorded."
ANSWERED_SINCE = "Not saved: you have changed this row since, in another tab or on another device."


@dataclass(frozen=True)
class Answers:
    file: StudyFile
    review: bool
    labeler: str
    row: int

    def events(self) -> list[Event]:
        return events.events_of(self.file.database, self.row, self.review)

    def since(self, seen: int) -> list[Event]:
        """The labeler's own, after that event."""
        return [e for e in self.events() if e.number > seen and e.labeler == self.labeler]

    def own(self) -> Event | None:
        return own_answers(in_force(self.events())).get(person(self.labeler))

    def changeable(self) -> Event | None:
        return queries.answer_of(self.file.database, self.labeler, self.review, self.row)

    def standing(self) -> Event | None:
        """Unless it is a vote: no labeler learns anything of another's."""
        standing = standing_answer(in_force(self.events()))
        return None if standing is None or standing.purpose == "vote" else standing

    def give(self, value: Code, comment: str | None, seen: int, delayed: bool) -> None:
        since = self.since(seen)
        if any(e.kind != "undo" and same_code(e.value, value) for e in since):
            return
        if own := self.own():
            if self.changeable() is None:
                raise NotYours(TAKEN_OVER)
            if since:
                raise NotYours(ANSWERED_SINCE)
        is_overtaken = delayed and any(e.number > seen for e in in_force(self.events()))
        if self.review and is_overtaken:
            raise NotYours(TAKEN_OVER)
        purpose: Purpose = "review" if self.review else "opinion" if is_overtaken else "label"
        comment = comment or ("" if own and own.comment else None)  # which takes that one back
        answer = Answer(self.row, value, "Your answer", self.labeler, purpose, comment=comment)
        recording.record(self.file, [answer], keep_repeats=True)

    def text(self, answer: Event) -> Any:
        """A label that is a list stays one."""
        if is_cant_tell(answer.value):
            return None
        label = self.file.label(turned(self.file.settings, self.row, answer.value))
        return label if isinstance(label, list | tuple) else as_text(label)

    def coded(self, label: Any) -> Code:
        settings, cells = self.file.settings, self.file.cells(self.row)
        with about_question(settings.question):
            try:
                code = CANT_TELL if label is None else settings.label_type.code_on(label, cells)
            except BadLabel as error:
                raise FewlabelsError(error.for_labeler) from None
        return turned(settings, self.row, code)
