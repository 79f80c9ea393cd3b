"""Rounds, their queues, and who holds which row."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from fewlabels.inference.drawing import Draw
from fewlabels.records import Floats, Ints, Round
from fewlabels.store.database import Database
from fewlabels.store.events import Event, answered_rows, is_answered, last_event, may_stand
from fewlabels.store.standing import Replay

# A queued draw is "passed" when its row turns out to be out or answered already.
State = Literal["queued", "shown", "passed"]
# The tables from which a row goes out: to its first labeler, to a second, and to an expert.
Pile = Literal["draw", "second", "review"]
PILES: tuple[Pile, ...] = ("draw", "second", "review")
# What is known of a row that went out and did not come back.
Mark = Literal["at random", "offered again"]

_ANSWERS = "FROM draw JOIN event USING (row) WHERE state = 'shown' AND kind != 'seed'"
# Where a row has two labelers, one's answer does not stand in for the other's.
_IS_SECOND = (
    "EXISTS (SELECT 1 FROM second AS other WHERE other.row = event.row "
    "AND other.holder = event.labeler)"
)
_IS_DONE = {
    "draw": is_answered("draw.row", f"(event.purpose != 'vote' OR NOT {_IS_SECOND})"),
    "second": is_answered("second.row", f"(event.purpose != 'vote' OR {_IS_SECOND})"),
    "review": "EXISTS (SELECT 1 FROM event WHERE event.row = review.row AND event.question = "
    f"review.question AND {may_stand('event', review=True)})",
}


class DrawRecord(NamedTuple):
    round: int
    position: int
    row: int
    probability: float
    key: str
    state: State = "queued"
    holder: str | None = None
    shown_at: float | None = None
    expires_at: float | None = None  # when an unanswered row returns to the queue; None is never
    blind: bool = True
    pile: Pile = "draw"


_COLUMNS = ", ".join(DrawRecord._fields[:-1])


class RoundRecord(NamedTuple):
    number: int
    frame: int
    fit: int
    last_event: int
    scale: float
    vouched: bool  # a random sample that the user brought
    kept: float


def count_rounds(database: Database) -> int:
    return database.last("round", -1) + 1


def count_shown(database: Database) -> int:
    return database.count("draw WHERE state = 'shown'")


def write_round(
    database: Database,
    frame: int,
    fit: int,
    draw: Draw,
    keys: Sequence[str],
    is_random_sample: bool = False,
) -> None:
    number, known = count_rounds(database), 0 if is_random_sample else last_event(database)
    database.insert(
        "round", number, frame, fit, known, draw.scale, is_random_sample, time.time(), 1
    )
    state: State = "passed" if is_random_sample else "queued"
    add_queue(database, "draw", number, draw.rows, draw.probability, keys, state)


def add_queue(
    database: Database,
    pile: Pile,
    number: int,
    rows: Ints,
    chances: Floats,
    keys: Iterable[str],
    state: State = "queued",
) -> None:
    """The rows of a round, or of a wave of reviews, in the order in which they go out."""
    queue = enumerate(zip(rows.tolist(), chances.tolist(), keys, strict=True))
    add_draws(database, pile, [DrawRecord(number, at, *entry, state) for at, entry in queue])


def cut_queues(database: Database) -> None:
    """Drop the draws that are still queued. A queue is in random order, so what is left of its
    round is a sample too, with smaller probabilities.
    """
    shares = "SELECT round, avg(state != 'queued') AS kept FROM draw GROUP BY round HAVING kept < 1"
    for number, kept in database.query(shares):
        database.query("DELETE FROM draw WHERE round = ? AND state = 'queued'", number)
        database.query(
            "UPDATE draw SET probability = probability * ? WHERE round = ?", kept, number
        )
        database.query("UPDATE round SET kept = kept * ? WHERE number = ?", kept, number)
    database.query("DELETE FROM round WHERE kept = 0")


def random_sample_rows(database: Database) -> list[int]:
    rows = database.query(
        "SELECT row FROM draw WHERE round IN (SELECT number FROM round WHERE vouched)"
    )
    return [row for (row,) in rows]


def add_draws(database: Database, pile: Pile, added: Sequence[DrawRecord]) -> None:
    own = (database.question,) * (pile == "review")
    marks = ", ".join("?" * (len(DrawRecord._fields) - 1 + len(own)))
    database.each(f"INSERT INTO {pile} VALUES ({marks})", [draw[:-1] + own for draw in added])


def _select(database: Database, pile: Pile, clause: str, *values: object) -> list[DrawRecord]:
    """Each question has reviews of its own. The other piles serve them all."""
    own = f"(SELECT * FROM review WHERE question = {database.question}) AS " * (pile == "review")
    rows = database.query(f"SELECT {_COLUMNS}, '{pile}' FROM {own}{pile} {clause}", *values)
    return [DrawRecord(*row) for row in rows]


def _in_phase(database: Database, review: bool, clause: str, *values: object) -> list[DrawRecord]:
    """In the clause, {is_done} stands for a draw that has had its answer."""
    return [
        draw
        for pile in (PILES[2:] if review else PILES[:2])
        for draw in _select(database, pile, clause.format(is_done=_IS_DONE[pile]), *values)
    ]


def read_draws(database: Database, pile: Pile = "draw") -> list[DrawRecord]:
    return _select(database, pile, "ORDER BY round, position")


def queued(database: Database, pile: Pile = "draw") -> list[DrawRecord]:
    return _select(database, pile, "WHERE state = 'queued' ORDER BY round, position")


def answered_and_queued(database: Database) -> set[int]:
    return set(answered_rows(database, "draw WHERE state = 'queued'"))


def expired(
    database: Database, limit: int, pile: Pile = "draw", labeler: str | None = None
) -> list[DrawRecord]:
    """Those that may go to this labeler: nobody is their own second opinion."""
    clause = (
        "WHERE expires_at <= ? AND row NOT IN (SELECT row FROM second WHERE holder = ?) "
        "ORDER BY expires_at LIMIT ?"
    )
    return _select(database, pile, clause, time.time(), labeler, min(limit, 1 << 62))


def seconds_for(database: Database, labeler: str, limit: int) -> list[DrawRecord]:
    """Rows that wait for a second labeler, and that someone else has answered or has to keep."""
    clause = (
        "WHERE (state = 'queued' OR expires_at <= ?) AND EXISTS (SELECT 1 FROM draw WHERE draw.row "
        "= second.row AND draw.state = 'shown' AND draw.expires_at IS NULL AND draw.holder IS NOT "
        "?) AND NOT EXISTS (SELECT 1 FROM event WHERE event.row = second.row AND labeler = ?) "
        "ORDER BY round, position LIMIT ?"
    )
    return _select(database, "second", clause, time.time(), labeler, labeler, limit)


def outstanding(database: Database, review: bool = False) -> list[DrawRecord]:
    """Rows that were handed out and have no answer."""
    clause = "WHERE state = 'shown' AND NOT {is_done} ORDER BY round, position"
    return _in_phase(database, review, clause)


def open_draws(database: Database, row: int, review: bool = False) -> list[DrawRecord]:
    return _in_phase(database, review, "WHERE row = ? AND state = 'shown' AND NOT {is_done}", row)


def leased(database: Database, labeler: str, review: bool) -> list[DrawRecord]:
    """Unanswered rows that nobody has taken over from a labeler, the last undone first."""
    clause = "WHERE expires_at IS NOT NULL AND holder = ? ORDER BY shown_at"
    last = "SELECT coalesce(max(number), 0) FROM event WHERE row = ? AND labeler = ?"
    found = _in_phase(database, review, clause, labeler)
    return sorted(found, key=lambda draw: -database.value(last, draw.row, labeler))


def shown_and_queued(database: Database) -> dict[int, DrawRecord]:
    """The draws by which rows went to their first labeler, for those that are queued again."""
    clause = "WHERE state = 'shown' AND row IN (SELECT row FROM draw WHERE state = 'queued')"
    return {draw.row: draw for draw in _select(database, "draw", clause)}


def shown_draws(database: Database, row: int, review: bool = False) -> list[DrawRecord]:
    return _in_phase(database, review, "WHERE row = ? AND state = 'shown'", row)


def free_second(database: Database, row: int) -> DrawRecord | None:
    """The row's draw for a second labeler, unless someone has it to keep or has answered it."""
    clause = "WHERE row = ? AND (state = 'queued' OR expires_at IS NOT NULL)"
    return next(iter(_select(database, "second", clause, row)), None)


def update_draw(database: Database, draw: DrawRecord) -> None:
    database.query(
        f"UPDATE {draw.pile} SET state = ?, holder = ?, shown_at = ?, expires_at = ?, blind = ? "
        "WHERE round = ? AND position = ? AND row = ?",
        *(draw.state, draw.holder, draw.shown_at, draw.expires_at, draw.blind),
        *(draw.round, draw.position, draw.row),
    )


def read_round_records(database: Database) -> list[RoundRecord]:
    rows = database.query(f"SELECT {', '.join(RoundRecord._fields)} FROM round ORDER BY number")
    return [RoundRecord(*row) for row in rows]


def as_rounds(
    records: Sequence[RoundRecord],
    draws: Sequence[DrawRecord],
    events: Sequence[Event],
    at_random: Collection[tuple[int, int]],
) -> tuple[Round, ...]:
    queues: dict[int, list[DrawRecord]] = {}
    for draw in draws:
        queues.setdefault(draw.round, []).append(draw)
    # An answer to a row that was drawn again does not show how far its first round has come.
    own = {record.number for record in records if not record.vouched}
    last_round = {
        draw.row: draw.round for draw in draws if draw.state != "queued" and draw.round in own
    }
    rounds, replay, applied = [], Replay(), 0
    for record in records:
        while applied < len(events) and events[applied].number <= record.last_event:
            replay.apply(events[applied])
            applied += 1
        before = {} if record.vouched else replay.standing
        # A row may have been drawn again for the sake of another question.
        queue = [draw for draw in queues[record.number] if draw.row not in before]
        rounds.append(
            Round(
                record.frame,
                record.fit,
                answered_before=np.fromiter(before, np.intp),
                scale=record.scale,
                rows=np.array([draw.row for draw in queue], np.intp),
                probability=np.array([draw.probability for draw in queue]),
                reached=sum(draw.state != "queued" for draw in queue),
                shown=np.array(
                    [d.state == "shown" and last_round[d.row] == d.round for d in queue], bool
                ),
                kept=record.kept,
                at_random=np.array([(draw.round, draw.row) in at_random for draw in queue], bool),
            )
        )
    return tuple(rounds)


def mark(database: Database, draws: Iterable[DrawRecord], as_: Mark) -> None:
    database.each(
        "INSERT OR IGNORE INTO blank VALUES (?, ?, ?)", [(d.round, d.row, as_) for d in draws]
    )


def marked(database: Database, as_: Mark) -> set[tuple[int, int]]:
    """Rounds and rows."""
    return set(database.query("SELECT round, row FROM blank WHERE mark = ?", as_))


def last_answer_in_batch(database: Database, shown_at: float) -> float | None:
    time: float | None = database.value(f"SELECT max(time) {_ANSWERS} AND shown_at = ?", shown_at)
    return time


def count_answered_since(database: Database, time: float, holder: str | None) -> int:
    """Of the rows handed out after that time: to this holder, if one is named."""
    clause = "AND shown_at > ? AND holder IS coalesce(?, holder)"
    return int(database.value(f"SELECT count(DISTINCT row) {_ANSWERS} {clause}", time, holder))
