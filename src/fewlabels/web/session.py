"""What a labeler can do: take a row, answer, undo, and look back.

Nothing is kept in memory between requests, so a server that is killed and started again carries
on where it was. Every method returns only after its transaction is on disk.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from fewlabels.errors import FewlabelsError
from fewlabels.labels.base import BadLabel, same_code
from fewlabels.records import CANT_TELL
from fewlabels.store import draws, events
from fewlabels.store import progress as queries
from fewlabels.store.events import Event
from fewlabels.study.file import StudyFile
from fewlabels.study.labeling import answers, queue
from fewlabels.values.text import as_text
from fewlabels.web import tickets
from fewlabels.web.fields import RowViews
from fewlabels.web.tickets import NotYours

Json = dict[str, Any]

LEASE_SECONDS = 150.0  # a browser wakes a hidden tab only once a minute
HISTORY_PAGE = 30
_TAKEN_OVER = "Someone else has changed this answer since, and theirs stands. Nothing was recorded."


@dataclass(frozen=True)
class LabelingSession:
    file: StudyFile
    views: RowViews
    blind: bool = True
    lease: float = LEASE_SECONDS

    def current(self, labeler: str) -> Json:
        """The row that the labeler already holds, or else the next in the queue."""
        with self.file.database.writing():
            row = self._take(labeler)
        return self._turn(labeler, row)

    def revisit(self, labeler: str, ticket: str) -> Json:
        """A row from the labeler's history."""
        database = self.file.database
        with database.writing():
            row = tickets.redeem(database, labeler, ticket).row
            standing = events.standing_answer(database, row)
            if standing is None or standing.labeler != labeler:
                raise NotYours("This answer has since been undone, or changed by someone else.")
            self._note_unblinding(row)
        return self._turn(labeler, row)

    def answer(self, labeler: str, ticket: str, label: str | None) -> Json:
        """Record an answer, however late or often it comes, and move on."""
        database = self.file.database
        with database.writing():
            row, seen = tickets.redeem(database, labeler, ticket)
            value, standing = self._coded(label), events.standing_answer(database, row)
            own = [event for event in events.events_of(database, row) if event.labeler == labeler]
            is_repeat = any(
                e.number > seen and e.kind != "undo" and same_code(e.value, value) for e in own
            )
            is_shared = standing is not None and standing.labeler != labeler
            if not is_repeat:
                if is_shared and own and own[-1].kind != "undo":
                    raise NotYours(_TAKEN_OVER)
                answers.record(self.file, [answers.Answer(row, value, "Your answer", labeler)])
            following = self._take(labeler)
        saved = {"label": self._text(value), "shared": is_shared}
        return self._turn(labeler, following) | {"saved": saved}

    def undo(self, labeler: str, ticket: str) -> Json:
        """Withdraw an answer, and show its row again."""
        database = self.file.database
        with database.writing():
            row, seen = tickets.redeem(database, labeler, ticket)
            past = events.events_of(database, row)
            later = [event for event in past if event.number > seen]
            if not any(event.kind == "undo" and event.labeler == labeler for event in later):
                if later or not past or past[-1].labeler != labeler:
                    raise NotYours("This answer has changed since. Nothing was undone.")
                if past[-1].kind != "undo":
                    answers.undo(self.file, row, labeler)
                    queue.hold(self.file, row, labeler, self.lease)
            following = self._take(labeler)
        return self._turn(labeler, following)

    def renew(self, labeler: str, ticket: str | None) -> Json:
        """Extend the labeler's leases, and say whether the ticket's row is still among them."""
        database = self.file.database
        with database.writing():
            row = None if ticket is None else tickets.redeem(database, labeler, ticket).row
            held = self._renewed(labeler)
        return {"held": row in held, "progress": self._progress(labeler)}

    def history(self, labeler: str, offset: int) -> Json:
        with self.file.database.reading():
            found = queries.answers_of(self.file.database, labeler, HISTORY_PAGE + 1, offset)
            entries = [(event.row, self._entry(event, labeler)) for event in found[:HISTORY_PAGE]]
        return {
            "answers": [entry | self.views.summary(row) for row, entry in entries],
            "more": len(found) > HISTORY_PAGE,
        }

    def _take(self, labeler: str) -> int | None:
        if held := self._renewed(labeler):
            self._note_unblinding(held[0])
            return held[0]
        handed = queue.hand_out(
            self.file, 1, labeler=labeler, lease=self.lease, blind=self.blind, wait_for_fit=False
        )
        return handed[0].row if handed else None

    def _renewed(self, labeler: str) -> list[int]:
        held = queries.leased_rows(self.file.database, labeler)
        for row in held:
            queue.hold(self.file, row, labeler, self.lease)
        return held

    def _note_unblinding(self, row: int) -> None:
        """For a row that was first handed out by a blind server."""
        if not self.blind and (draw := draws.shown_draw(self.file.database, row)):
            draws.update_draw(self.file.database, draw._replace(blind=False))

    def _turn(self, labeler: str, row: int | None) -> Json:
        database, shown = self.file.database, None
        with database.reading():
            last = queries.answers_of(database, labeler, 1)
            turn = {
                "last": self._entry(last[0], labeler) if last else None,
                "progress": self._progress(labeler),
            }
            ticket = None if row is None else tickets.issue(database, labeler, row)
        if row is not None:
            shown = {"ticket": ticket, **self.views.full(row, self.blind)}
        return {"row": shown, **turn}

    def _progress(self, labeler: str) -> Json:
        own, total = queries.count_answers(self.file.database, labeler)
        return {"own": own, "total": total, "n_classes": len(self.file.settings.classes)}

    def _entry(self, event: Event, labeler: str) -> Json:
        ticket = tickets.issue(self.file.database, labeler, event.row)
        return {"ticket": ticket, "label": self._text(event.value)}

    def _text(self, value: float) -> str | None:
        return None if math.isnan(value) else as_text(self.file.label(value))

    def _coded(self, label: str | None) -> float:
        try:
            return CANT_TELL if label is None else self.file.label_type.code(label)
        except BadLabel as error:
            raise FewlabelsError(error.for_labeler) from None
