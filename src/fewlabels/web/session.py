"""What a labeler can do: take a row, answer, undo, and look back.

Nothing is kept in memory between requests, so a server that is killed and started again carries
on where it was. Every method returns only after its transaction is on disk.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from fewlabels.errors import FewlabelsError
from fewlabels.questions.base import same_code
from fewlabels.records import Code
from fewlabels.store import draws
from fewlabels.store import progress as queries
from fewlabels.store.events import Event
from fewlabels.store.standing import in_force
from fewlabels.study.file import StudyFile
from fewlabels.study.labeling import queue, recording
from fewlabels.study.labeling.answers import checked_comment
from fewlabels.web.answers import ANSWERED_SINCE, Answers
from fewlabels.web.rows.views import Json, RowViews
from fewlabels.web.tickets import NotYours, Tickets

LEASE_SECONDS = 150.0  # a browser wakes a hidden tab only once a minute
HISTORY_PAGE = 30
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
            if not any(one.changeable() for one in self._answers(labeler, row)):
                raise NotYours("This answer has since been undone, or changed by someone else.")
            self._note_unblinding(labeler, row)
        turn = self._turn(labeler, row)
        turn["row"]["answered"] = True  # also if a sheet left it half done, so it can be kept
        return turn

    def answer(
        self,
        labeler: str,
        ticket: str,
        label: Any,
        delayed: bool = False,
        comment: str | None = None,
    ) -> Json:
        """Record an answer, however late or often it comes, and move on.

        The reply's `saved` is read back from the file. A `delayed` answer was given some time
        ago, so it does not overrule one that has come since the row was shown.
        """
        with self.file.database.writing():
            row, seen = self._tickets.redeem(labeler, ticket)
            asked, comment = self._answers(labeler, row), checked_comment(comment, "Your answer")
            values = [one.coded(own) for one, own in zip(asked, self._parts(label), strict=True)]
            for one, value in zip(asked, values, strict=True):
                one.give(value, comment, seen, delayed)
            outcome = self._outcome(asked, values)
            following = self._take(labeler)
        return self._turn(labeler, following) | outcome

    def undo(self, labeler: str, ticket: str) -> Json:
        """Withdraw an answer, so that what stood before stands again, and show its row."""
        database = self.file.database
        with database.writing():
            row, seen = self._tickets.redeem(labeler, ticket)
            asked = self._answers(labeler, row)
            since = max(([e.kind for e in one.since(seen)] for one in asked), key=len)
            if since[:1] != ["undo"]:
                own = [(one.file, answer) for one in asked if (answer := one.changeable())]
                if since or not own:
                    raise NotYours(_CHANGED_SINCE)
                for file, answer in own:
                    recording.undo(file, answer)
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

    @property
    def questions(self) -> list[StudyFile]:
        """Those that are asked. A review is of one."""
        return [self.file] if self.review else self.file.questions()

    def _answers(self, labeler: str, row: int) -> list[Answers]:
        return [Answers(file, self.review, labeler, row) for file in self.questions]

    def _parts(self, label: Any) -> list[Any]:
        """For each question. With several, a label has them by their names."""
        names = [file.settings.question for file in self.questions]
        if label is None or not names[1:]:
            return [label] * len(names)
        if not isinstance(label, dict) or label.keys() != set(names):
            raise FewlabelsError("Give an answer to each question. Nothing was recorded.")
        return [label[name] for name in names]

    def _described(self, asked: list[Answers], own: list[Event | None]) -> Json:
        given = [(one, event) for one, event in zip(asked, own, strict=True) if event]
        label = {one.file.settings.question: one.text(event) for one, event in given}
        comment = next((event.comment for _, event in given if event.comment), None)
        said = {"comment": comment} if comment else {}
        return {"label": label if asked[1:] else label.popitem()[1], **said}

    def _outcome(self, asked: list[Answers], values: list[Code]) -> Json:
        own = [event for one in asked if (event := one.own())]
        if len(own) < len(asked):
            return {"saved": None, "superseded": ANSWERED_SINCE}
        standing = [
            (e, mine) for one, mine in zip(asked, own, strict=True) if (e := one.standing())
        ]
        names = {answer.labeler for one in asked for answer in in_force(one.events())}
        is_saved = all(map(same_code, (event.value for event in own), values))
        return {
            "saved": self._described(asked, [*own]) | {"shared": bool(standing and len(names) > 1)},
            "overruled": not all(same_code(event.value, mine.value) for event, mine in standing),
            "superseded": None if is_saved else ANSWERED_SINCE,
        }

    def _take(self, labeler: str) -> int | None:
        if held := self._renewed(labeler):
            self._note_unblinding(labeler, held[0])
            return held[0]
        handed = queue.hand_out(
            self.file, 1, labeler, self.blind, self.review, lease=self.lease, wait_for_fit=False
        )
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
            asked = self._answers(labeler, row)
            own = [one.changeable() for one in asked]
            state = {
                "ticket": self._tickets.issue(labeler, row),
                "own": self._described(asked, own) if any(own) else None,
                "answered": all(e or one.standing() for one, e in zip(asked, own, strict=True)),
            }
        return {"row": state | self.views.full(row, self.blind), **turn}

    def _progress(self, labeler: str) -> Json:
        own, total = queries.count_answers(self.file.database, labeler, self.review)
        return {"own": own, "total": total}

    def _entry(self, event: Event, labeler: str) -> Json:
        asked = self._answers(labeler, event.row)
        own = self._described(asked, [event, *(one.changeable() for one in asked[1:])])
        return {"ticket": self._tickets.issue(labeler, event.row), **own}
