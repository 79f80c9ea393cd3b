"""The rows that were drawn for judges, and what each judge said of them."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fewlabels.inference.drawing import Wave
from fewlabels.records import Code
from fewlabels.store.blobs import pack_arrays, unpack_arrays
from fewlabels.store.database import Database
from fewlabels.store.events import from_stored, to_stored


class Verdict(NamedTuple):
    row: int
    value: Code  # `CANT_TELL` if the judge's answer was no label
    confidence: float | None = None


def count_waves(database: Database) -> int:
    return int(database.value("SELECT count(*) FROM judge_round"))


def write_wave(database: Database, wave: Wave) -> None:
    blob = pack_arrays({"chance": wave.chance, "queue": wave.queue}, database.path is not None)
    database.query("INSERT INTO judge_round (time, arrays) VALUES (?, ?)", time.time(), blob)


def read_waves(database: Database, n_rows: int) -> list[Wave]:
    """Rows that were added since a draw had no chance in it."""
    blobs = database.query("SELECT arrays FROM judge_round ORDER BY number")
    return [
        Wave(np.append(one["chance"], np.zeros(n_rows))[:n_rows], one["queue"])
        for one in (unpack_arrays(blob) for (blob,) in blobs)
    ]


def last_verdict(database: Database) -> int:
    """Its number. Verdicts are only ever appended."""
    return int(database.value("SELECT coalesce(max(number), 0) FROM verdict"))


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
