"""Rows that went out and did not come back.

Each one that the estimate counts on widens the interval until it has an answer. So it is offered
again, but only when its batch was evidently left: someone may still be at work on it.
"""

from __future__ import annotations

import time

from fewlabels.store import draws
from fewlabels.store.draws import DrawRecord
from fewlabels.study.file import StudyFile

IDLE_SECONDS = 14 * 24 * 3600  # after which anyone's batch is left
# Labelers with no name may be many, so one's untouched batch says little until far more have come.
ANSWERS_PAST_UNTOUCHED = 100


class LeftBatches:
    """Judges batches for a labeler who asks for more. `has_moved_on` wants them to have answered
    a later batch too.
    """

    def __init__(self, file: StudyFile, labeler: str | None, has_moved_on: bool = False) -> None:
        self._database, self._labeler, self._has_moved_on = file.database, labeler, has_moved_on
        self._verdicts: dict[tuple[float, str | None], bool] = {}

    def __contains__(self, draw: DrawRecord) -> bool:
        if draw.shown_at is None or draw.expires_at is not None:  # a lease runs out by itself
            return False
        if (batch := (draw.shown_at, draw.holder)) not in self._verdicts:
            self._verdicts[batch] = self._was_left(*batch)
        return self._verdicts[batch]

    def _was_left(self, shown_at: float, holder: str | None) -> bool:
        answered_at = draws.last_answer_in_batch(self._database, shown_at)
        last = max(answered_at or shown_at, shown_at)
        if time.time() - last > IDLE_SECONDS:
            return True
        if holder not in (None, self._labeler):
            return False
        needed = int(self._has_moved_on)
        if answered_at is None:
            needed = 1 if holder else ANSWERS_PAST_UNTOUCHED
        return draws.count_answered_since(self._database, last, holder) >= needed


def take_back_gaps(file: StudyFile, labeler: str | None) -> None:
    """Put them first in the queue, once: a labeler who skips a row twice means it."""
    database, left = file.database, LeftBatches(file, labeler, has_moved_on=True)
    if not any(draw in left for draw in _first_out(file)):
        return
    gaps = _gaps(file)
    with database.writing():
        offered = draws.marked(database, "offered again")
        due = [
            d
            for d in _first_out(file)
            if d.row in gaps and d in left and (d.round, d.row) not in offered
        ]
        draws.mark(database, due, "offered again")
        for draw in due:
            draws.update_draw(database, draw._replace(expires_at=0.0))


def declare_random(file: StudyFile) -> None:
    """The user's word that chance alone left blank the rows that are out now."""
    draws.mark(file.database, [d for d in _first_out(file) if d.expires_at is None], "at random")


def outstanding(file: StudyFile, review: bool) -> list[DrawRecord]:
    """Those that widen the interval come first."""
    out = draws.outstanding(file.database, review)
    gaps = _gaps(file) if out and not review else set()
    return sorted(out, key=lambda draw: draw.row not in gaps)


def _gaps(file: StudyFile) -> set[int]:
    return {row for view in file.questions() for row in view.snapshot().evidence.gaps.tolist()}


def _first_out(file: StudyFile) -> list[DrawRecord]:
    return [draw for draw in draws.outstanding(file.database) if draw.pile == "draw"]
