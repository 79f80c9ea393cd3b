"""What the page asks of the study file at every answer, without replaying its events."""

from __future__ import annotations

from fewlabels.store.database import Database
from fewlabels.store.events import Event, select_events

_STANDING = (
    "kind IN ('answer', 'correction') "
    "AND number = (SELECT max(number) FROM event AS later WHERE later.row = event.row) "
    "AND EXISTS (SELECT 1 FROM draw WHERE draw.row = event.row AND state = 'shown')"
)


def leased_rows(database: Database, labeler: str) -> list[int]:
    """Unanswered rows that nobody has taken over from a labeler, the last undone first."""
    rows = database.query(
        "SELECT row FROM draw WHERE expires_at IS NOT NULL AND holder = ? ORDER BY "
        "(SELECT max(number) FROM event WHERE event.row = draw.row) DESC NULLS LAST, shown_at",
        labeler,
    )
    return [row for (row,) in rows]


def count_answers(database: Database, labeler: str) -> tuple[int, int]:
    """Drawn rows that have an answer: from this labeler, and from anyone."""
    [(own, total)] = database.query(
        f"SELECT total(labeler = ?), count(*) FROM event WHERE {_STANDING}", labeler
    )
    return int(own), total


def answers_of(database: Database, labeler: str, limit: int, offset: int = 0) -> list[Event]:
    """A labeler's answers that still stand, the latest first."""
    clause = f"WHERE labeler = ? AND {_STANDING} ORDER BY number DESC LIMIT ? OFFSET ?"
    return select_events(database, clause, labeler, limit, offset)


def first_round_time(database: Database) -> float | None:
    time: float | None = database.value("SELECT time FROM round WHERE number = 0")
    return time


def count_queued(database: Database) -> int:
    """Queued rows that will be shown rather than passed over."""
    return int(
        database.value(
            "SELECT count(DISTINCT row) FROM draw WHERE state = 'queued' "
            "AND NOT EXISTS (SELECT 1 FROM event WHERE event.row = draw.row) AND NOT EXISTS "
            "(SELECT 1 FROM draw AS other WHERE other.row = draw.row AND other.state = 'shown')"
        )
    )
