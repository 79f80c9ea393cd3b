"""Rounds, their queues, and who holds which row."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from fewlabels.inference.drawing import Draw
from fewlabels.records import Round
from fewlabels.store.database import Database
from fewlabels.store.events import Event, Replay, last_event

# A queued draw is "passed" when its row turns out to be out or answered already.
State = Literal["queued", "shown", "passed"]


class DrawRecord(NamedTuple):
    round: int
    position: int
    row: int
    probability: float
    key: str
    state: State
    holder: str | None
    shown_at: float | None
    expires_at: float | None  # when an unanswered row returns to the queue; None is never
    blind: bool


class RoundRecord(NamedTuple):
    number: int
    frame: int
    fit: int
    last_event: int
    scale: float
    vouched: bool  # a random sample that the user brought


def count_rounds(database: Database) -> int:
    return int(database.value("SELECT coalesce(max(number) + 1, 0) FROM round"))


def count_shown(database: Database) -> int:
    return int(database.value("SELECT count(*) FROM draw WHERE state = 'shown'"))


def count_reached(database: Database) -> int:
    """Draws that were shown or passed over."""
    return int(database.value("SELECT count(*) FROM draw WHERE state != 'queued'"))


def write_round(
    database: Database,
    frame: int,
    fit: int,
    draw: Draw,
    keys: Sequence[str],
    is_random_sample: bool = False,
) -> None:
    number = count_rounds(database)
    database.query(
        "INSERT INTO round (number, frame, fit, last_event, scale, vouched, time) "
        "VALUES (?, ?, ?, ?, ?, ?, ?)",
        *(
            number,
            frame,
            fit,
            0 if is_random_sample else last_event(database),
            draw.scale,
            is_random_sample,
            time.time(),
        ),
    )
    queue = zip(draw.rows.tolist(), draw.probability.tolist(), keys, strict=True)
    state = "passed" if is_random_sample else "queued"
    database.each(
        "INSERT INTO draw (round, position, row, probability, key, state) "
        "VALUES (?, ?, ?, ?, ?, ?)",
        [(number, position, *entry, state) for position, entry in enumerate(queue)],
    )


def random_sample_rows(database: Database) -> list[int]:
    rows = database.query(
        "SELECT row FROM draw WHERE round IN (SELECT number FROM round WHERE vouched)"
    )
    return [row for (row,) in rows]


def _select(database: Database, clause: str, *values: object) -> list[DrawRecord]:
    rows = database.query(f"SELECT {', '.join(DrawRecord._fields)} FROM draw {clause}", *values)
    return [DrawRecord(*row) for row in rows]


def read_draws(database: Database) -> list[DrawRecord]:
    return _select(database, "ORDER BY round, position")


def queued(database: Database) -> list[DrawRecord]:
    return _select(database, "WHERE state = 'queued' ORDER BY round, position")


def expired(database: Database, limit: int) -> list[DrawRecord]:
    return _select(
        database, "WHERE expires_at <= ? ORDER BY expires_at LIMIT ?", time.time(), limit
    )


def outstanding(database: Database) -> list[DrawRecord]:
    """Rows that were handed out and have no answer."""
    return _select(
        database,
        "WHERE state = 'shown' AND coalesce((SELECT kind FROM event WHERE event.row = draw.row "
        "ORDER BY number DESC LIMIT 1), 'undo') = 'undo' ORDER BY round, position",
    )


def shown_draw(database: Database, row: int) -> DrawRecord | None:
    """The one draw by which this row was handed out, if it was."""
    return next(iter(_select(database, "WHERE row = ? AND state = 'shown'", row)), None)


def update_draw(database: Database, draw: DrawRecord) -> None:
    database.query(
        "UPDATE draw SET state = ?, holder = ?, shown_at = ?, expires_at = ?, blind = ? "
        "WHERE round = ? AND position = ?",
        *(draw.state, draw.holder, draw.shown_at, draw.expires_at, draw.blind),
        *(draw.round, draw.position),
    )


def read_round_records(database: Database) -> list[RoundRecord]:
    rows = database.query(f"SELECT {', '.join(RoundRecord._fields)} FROM round ORDER BY number")
    return [RoundRecord(*row) for row in rows]


def as_rounds(
    records: Sequence[RoundRecord], draws: Sequence[DrawRecord], events: Sequence[Event]
) -> tuple[Round, ...]:
    queues: dict[int, list[DrawRecord]] = {}
    for draw in draws:
        queues.setdefault(draw.round, []).append(draw)
    rounds, replay, applied = [], Replay(), 0
    for record in records:
        while applied < len(events) and events[applied].number <= record.last_event:
            replay.apply(events[applied])
            applied += 1
        queue = queues[record.number]
        rounds.append(
            Round(
                record.frame,
                record.fit,
                answered_before=np.fromiter(() if record.vouched else replay.standing, np.intp),
                scale=record.scale,
                rows=np.array([draw.row for draw in queue]),
                probability=np.array([draw.probability for draw in queue]),
                reached=sum(draw.state != "queued" for draw in queue),
                shown=np.array([draw.state == "shown" for draw in queue]),
            )
        )
    return tuple(rounds)
