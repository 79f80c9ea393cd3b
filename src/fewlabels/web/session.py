"""What a labeler can do: take a row, answer, undo, and look back.

Nothing is kept in memory between requests, so a server that is killed and started again carries
on where it was. Every method returns only after its transaction is on disk.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from fewlabels.errors import FewlabelsError
from fewlabels.questions.base import BadLabel, same_code
from fewlabels.records import CANT_TELL, is_cant_tell
from fewlabels.store import draws, events
from fewlabels.store import progress as queries
from fewlabels.store.events import Event, Purpose
from fewlabels.store.standing import in_force, own_answers, person, standing_answer
from fewlabels.study.file import StudyFile
from fewlabels.study.labeling import queue, recording
from fewlabels.study.labeling.pairs import turned
from fewlabels.study.labeling.review import hand_out_reviews
from fewlabels.values.text import as_text
from fewlabels.web.rows.views import Json, RowViews
from fewlabels.web.tickets import NotYours, Tickets

LEASE_SECONDS = 150.0  # a browser wakes a hidden tab only once a minute
HISTORY_PAGE = 30
_TAKEN_OVER = "Someone else has changed this answer since, and theirs stands. Nothing was recorded."
_ANSWERED_SINCE = "Not saved: you have changed this row since, in another tab or on another device."
_CHANGED_SINCE = "This answer has changed since. Nothing was undone."


@dataclass(frozen=True)
class LabelingSession:
    file: StudyFile
    views: RowViews
    blind: bool = True
    lease: float = LEASE_SECONDS
    review: bool = False

    def current(self, labeler: str) -> Json:
        """The row that the labeler already holds, or else the next in the queue."""
        with self.file.database.writing():
            row = self._take(labeler)
        return self._turn(labeler, row)

    def revisit(self, labeler: str, ticket: str) -> Json:
        """A row from the labeler's history."""
        with self.file.database.writing():
            row = self._tickets.redeem(labeler, ticket).row
            if self._changeable(labeler, row) is None:
                raise NotYours("This answer has since been undone, or changed by someone else.")
            self._note_unblinding(labeler, row)
        return self._turn(labeler, row)

    def answer(self, labeler: str, ticket: str, label: Any, delayed: bool = False) -> Json:
        """Record an answer, however late or often it comes, and move on.

        The reply's `saved` is read back from the file. A `delayed` answer was given some time
        ago, so it does not overrule one that has come since the row was shown.
        """
        with self.file.database.writing():
            row, seen = self._tickets.redeem(labeler, ticket)
            value, past = self._coded(row, label), self._events(row)
            since = [e for e in past if e.number > seen and e.labeler == labeler]
            if not any(e.kind != "undo" and same_code(e.value, value) for e in since):
                if self._own(labeler, row):
                    if self._changeable(labeler, row) is None:
                        raise NotYours(_TAKEN_OVER)
                    if since:
                        raise NotYours(_ANSWERED_SINCE)
                is_overtaken = delayed and any(e.number > seen for e in in_force(past))
                self._record(labeler, row, value, is_overtaken)
            outcome = self._outcome(labeler, row, value)
            following = self._take(labeler)
        return self._turn(labeler, following) | outcome

    def undo(self, labeler: str, ticket: str) -> Json:
        """Withdraw an answer, so that what stood before stands again, and show its row."""
        database = self.file.database
        with database.writing():
            row, seen = self._tickets.redeem(labeler, ticket)
            since = [e.kind for e in self._events(row) if e.number > seen and e.labeler == labeler]
            if since[:1] != ["undo"]:
                if since or (answer := self._changeable(labeler, row)) is None:
                    raise NotYours(_CHANGED_SINCE)
                recording.undo(self.file, answer)
                for draw in draws.open_draws(database, row, self.review):
                    if draw.expires_at == 0:
                        queue.give(self.file, [draw], labeler, self.lease, self.blind)
            following = self._take(labeler) if since[1:] else row
        return self._turn(labeler, following) | (
            {"superseded": _CHANGED_SINCE} if since[1:] else {}
        )

    def renew(self, labeler: str, ticket: str | None) -> Json:
        """Extend the labeler's leases, and say whether the ticket's row is still among them."""
        with self.file.database.writing():
            row = None if ticket is None else self._tickets.redeem(labeler, ticket).row
            held = self._renewed(labeler)
        return {"held": row in held, "progress": self._progress(labeler)}

    def history(self, labeler: str, offset: int) -> Json:
        database = self.file.database
        with database.reading():
            found = queries.answers_of(database, labeler, self.review, HISTORY_PAGE + 1, offset)
            entries = [(event.row, self._entry(event, labeler)) for event in found[:HISTORY_PAGE]]
        return {
            "answers": [entry | self.views.summary(row) for row, entry in entries],
            "more": len(found) > HISTORY_PAGE,
        }

    @property
    def _tickets(self) -> Tickets:
        return Tickets(self.file.database, self.review)

    def _events(self, row: int) -> list[Event]:
        return events.events_of(self.file.database, row, self.review)

    def _own(self, labeler: str, row: int) -> Event | None:
        return own_answers(in_force(self._events(row))).get(person(labeler))

    def _changeable(self, labeler: str, row: int) -> Event | None:
        return queries.answer_of(self.file.database, labeler, self.review, row)

    def _standing(self, row: int) -> Event | None:
        """Unless it is a vote: no labeler learns anything of another's."""
        standing = standing_answer(in_force(self._events(row)))
        return None if standing is None or standing.purpose == "vote" else standing

    def _record(self, labeler: str, row: int, value: float, is_overtaken: bool) -> None:
        purpose: Purpose = "review" if self.review else "opinion" if is_overtaken else "label"
        if self.review and is_overtaken:
            raise NotYours(_TAKEN_OVER)
        answer = events.Answer(row, value, "Your answer", labeler, purpose)
        recording.record(self.file, [answer], keep_repeats=True)

    def _outcome(self, labeler: str, row: int, value: float) -> Json:
        own, standing = self._own(labeler, row), self._standing(row)
        if own is None:
            return {"saved": None, "superseded": _ANSWERED_SINCE}
        others = {answer.labeler for answer in in_force(self._events(row))} - {labeler}
        return {
            "saved": {"label": self._text(own), "shared": bool(standing and others)},
            "overruled": standing is not None and not same_code(standing.value, own.value),
            "superseded": None if same_code(own.value, value) else _ANSWERED_SINCE,
        }

    def _take(self, labeler: str) -> int | None:
        if held := self._renewed(labeler):
            self._note_unblinding(labeler, held[0])
            return held[0]
        terms: Json = {"labeler": labeler, "lease": self.lease, "blind": self.blind}
        if self.review:
            handed = hand_out_reviews(self.file, 1, **terms)
        else:
            handed = queue.hand_out(self.file, 1, wait_for_fit=False, **terms)
        return handed[0].row if handed else None

    def _renewed(self, labeler: str) -> list[int]:
        held = draws.leased(self.file.database, labeler, self.review)
        for draw in held:
            queue.hold(self.file, draw, self.lease)
        return [draw.row for draw in held]

    def _note_unblinding(self, labeler: str, row: int) -> None:
        """For a row that was first handed out by a blind server."""
        if not self.blind:
            shown = draws.shown_draws(self.file.database, row, self.review)
            for draw in [draw for draw in shown if draw.holder == labeler] or shown:
                draws.update_draw(self.file.database, draw._replace(blind=False))

    def _turn(self, labeler: str, row: int | None) -> Json:
        database = self.file.database
        with database.reading():
            last = queries.answers_of(database, labeler, self.review, 1)
            turn = {
                "last": self._entry(last[0], labeler) if last else None,
                "progress": self._progress(labeler),
            }
            if row is None:
                return {"row": None, **turn}
            own = self._changeable(labeler, row)
            state = {
                "ticket": self._tickets.issue(labeler, row),
                "own": own and {"label": self._text(own)},
                "answered": bool(own or self._standing(row)),
            }
        return {"row": state | self.views.full(row, self.blind), **turn}

    def _progress(self, labeler: str) -> Json:
        own, total = queries.count_answers(self.file.database, labeler, self.review)
        return {"own": own, "total": total, "n_classes": len(self.file.label_type.offered)}

    def _entry(self, event: Event, labeler: str) -> Json:
        return {"ticket": self._tickets.issue(labeler, event.row), "label": self._text(event)}

    def _text(self, answer: Event) -> Any:
        """A label that is a list stays one."""
        if is_cant_tell(answer.value):
            return None
        label = self.file.label(turned(self.file.settings, answer.row, answer.value))
        return label if isinstance(label, list | tuple) else as_text(label)

    def _coded(self, row: int, label: Any) -> float:
        try:
            code = (
                CANT_TELL
                if label is None
                else self.file.label_type.code_on(label, self.file.cells(row))
            )
        except BadLabel as error:
            raise FewlabelsError(error.for_labeler) from None
        return turned(self.file.settings, row, code)
