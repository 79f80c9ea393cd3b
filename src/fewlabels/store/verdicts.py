"""What each judge said of its rows."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import NamedTuple

from fewlabels.records import Code
from fewlabels.store.database import Database
from fewlabels.store.events import from_stored, to_stored


class Verdict(NamedTuple):
    row: int
    value: Code  # `CANT_TELL` if the judge's answer was no label
    confidence: float | None = None


def last_verdict(database: Database) -> int:
    """Its number. Verdicts are only ever appended."""
    return database.last("verdict")


def write_verdicts(database: Database, judge: str, verdicts: Sequence[Verdict]) -> int:
    """A judge's first answer for a row stands. Gives the number that were new."""
    with database.writing():
        before, now = last_verdict(database), time.time()
        database.each(
            "INSERT OR IGNORE INTO verdict (question, judge, row, value, confidence, time) "
            "VALUES (?, ?, ?, ?, ?, ?)",
            [
                (database.question, judge, row, to_stored(database, value), confidence, now)
                for row, value, confidence in verdicts
            ],
        )
        return last_verdict(database) - before


def read_verdicts(database: Database, last: int) -> dict[str, list[Verdict]]:
    """Each judge's for the database's question, up to that number."""
    query = (
        "SELECT judge, row, value, confidence FROM verdict WHERE question = ? AND number <= ? "
        "ORDER BY number"
    )
    found: dict[str, list[Verdict]] = {}
    rows = database.query(query, database.question, last)
    values = from_stored(database, [row[2] for row in rows])
    for (judge, row, _, confidence), value in zip(rows, values, strict=True):
        found.setdefault(judge, []).append(Verdict(row, value, confidence))
    return found
