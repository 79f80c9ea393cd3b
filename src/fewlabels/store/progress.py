"""What is asked of the study file at every answer, without replaying its events."""

from __future__ import annotations

from fewlabels.store.database import Database
from fewlabels.store.draws import PILES
from fewlabels.store.events import Event, may_stand, select_events


def _given(review: bool) -> str:
    """SQL for: an answer to a drawn row, which has not been undone."""
    is_drawn = "EXISTS (SELECT 1 FROM draw WHERE draw.row = event.row AND state = 'shown')"
    return may_stand("event", review) + ("" if review else f" AND kind != 'seed' AND {is_drawn}")


def _own(review: bool) -> str:
    """SQL for: it is a labeler's last word on its row, and nobody has overruled it."""
    return (
        "labeler = ? AND NOT EXISTS (SELECT 1 FROM event AS later WHERE later.row = event.row "
        "AND later.question = event.question "
        f"AND later.number > event.number AND {may_stand('later', review)} AND (later.labeler = "
        "event.labeler OR (later.purpose != 'vote' AND later.value IS NOT event.value))) "
        f"AND {_given(review)}"
    )


def labeler_names(database: Database) -> list[str]:
    holders = "".join(f" UNION SELECT holder FROM {table}" for table in PILES)
    rows = database.query(f"SELECT labeler FROM event{holders}")
    return [name for (name,) in rows if name is not None]


def rows_by_labeler(database: Database) -> dict[str, list[int]]:
    """The rows to which each named labeler has given a first answer that was not undone."""
    rows: dict[str, list[int]] = {}
    query = f"SELECT labeler, row FROM event WHERE labeler IS NOT NULL AND {may_stand('event')}"
    for labeler, row in database.query(query):
        rows.setdefault(labeler, []).append(row)
    return rows


def count_answers(database: Database, labeler: str, review: bool) -> tuple[int, int]:
    """Drawn rows that have an answer: from this labeler, standing or not, and from anyone."""
    given = _given(review)
    is_own = f"labeler = ? AND (purpose = 'opinion' OR (purpose != 'settled' AND {given}))"
    count = f"SELECT count(DISTINCT row) FROM event WHERE question = {database.question} AND"
    [(own, total)] = database.query(
        f"SELECT ({count} {_own(review) if review else is_own}), ({count} {given})", labeler
    )
    return own, total


def answers_of(
    database: Database, labeler: str, review: bool, limit: int, offset: int = 0
) -> list[Event]:
    """The answers that a labeler may still change, the latest first."""
    clause = f"{_own(review)} ORDER BY number DESC LIMIT ? OFFSET ?"
    return select_events(database, clause, labeler, limit, offset)


def answer_of(database: Database, labeler: str, review: bool, row: int) -> Event | None:
    """The one for this row."""
    found = select_events(database, f"row = ? AND {_own(review)}", row, labeler)
    return found[0] if found else None


def last_event_of(database: Database, row: int, review: bool) -> int:
    """For any question; 0 if it has none."""
    query = "SELECT coalesce(max(number), 0) FROM event WHERE row = ? AND (purpose = 'review') = ?"
    return int(database.value(query, row, review))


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


def version(database: Database) -> tuple[int, ...]:
    """It changes with whatever is drawn, reached, answered or fitted, but not with a lease."""
    logs = ("frame", "fit", "round", "correction", "review_round", "event", "draft", "verdict")
    reached = (f"{pile} WHERE state != 'queued'" for pile in PILES)
    return *(database.last(log, -1) for log in logs), *map(database.count, ["blank", *reached])
