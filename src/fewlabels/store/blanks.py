"""What is known of rows that went out and did not come back, and of the batches they went in."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

from fewlabels.store.database import Database
from fewlabels.store.draws import DrawRecord

Mark = Literal["at random", "offered again"]

_ANSWERS = "FROM draw JOIN event USING (row) WHERE state = 'shown' AND kind != 'seed'"


def mark(database: Database, draws: Iterable[DrawRecord], as_: Mark) -> None:
    database.each(
        "INSERT OR IGNORE INTO blank VALUES (?, ?, ?)", [(d.round, d.row, as_) for d in draws]
    )


def marked(database: Database, as_: Mark) -> set[tuple[int, int]]:
    """Rounds and rows."""
    return set(database.query("SELECT round, row FROM blank WHERE mark = ?", as_))


def count_marks(database: Database) -> int:
    return int(database.value("SELECT count(*) FROM blank"))


def last_answer_in_batch(database: Database, shown_at: float) -> float | None:
    time: float | None = database.value(f"SELECT max(time) {_ANSWERS} AND shown_at = ?", shown_at)
    return time


def count_answered_since(database: Database, time: float, holder: str | None) -> int:
    """Of the rows handed out after that time: to this holder, if one is named."""
    clause = "AND shown_at > ? AND holder IS coalesce(?, holder)"
    return int(database.value(f"SELECT count(DISTINCT row) {_ANSWERS} {clause}", time, holder))
