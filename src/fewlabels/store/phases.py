"""The further phases: the rows drawn for judges and for review, and what each judge said."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from fewlabels.inference.drawing import Wave
from fewlabels.records import OUTSIDE, Code, Frame
from fewlabels.store.blobs import unpack_arrays
from fewlabels.store.database import Database
from fewlabels.store.draws import DrawRecord, add_queue
from fewlabels.store.events import from_stored, to_stored


def count_review_waves(database: Database) -> int:
    return database.count("review_round")


def write_judge_wave(database: Database, wave: Wave, number: int) -> bool:
    """False if someone else has drawn the wave of that number, counting from 0."""
    with database.writing():
        if is_next := database.count("judge_round") == number:
            arrays = {"chance": wave.chance, "queue": wave.queue}
            database.insert("judge_round", None, time.time(), arrays)
    return is_next


def write_review_wave(database: Database, wave: Wave, key_of: Callable[[int], str]) -> None:
    """Its rows go out to people, so its queue is stored as draws."""
    frame, number = wave.frame, count_review_waves(database)
    assert frame is not None
    rows = np.flatnonzero(frame.d)
    arrays = {"rows": rows, "sizes": frame.sizes, "chance": wave.chance[rows]}
    arrays |= {"stratum": frame.stratum[rows], "d": frame.d[rows]}
    database.insert("review_round", number, frame.sample, time.time(), arrays)
    keys = map(key_of, wave.queue.tolist())
    add_queue(database, "review", number, wave.queue, wave.chance[wave.queue], keys)


def read_judge_waves(database: Database, n_rows: int) -> list[Wave]:
    """Rows that were added since a draw had no chance in it."""
    blobs = database.query("SELECT arrays FROM judge_round ORDER BY number")
    return [
        Wave(np.append(one["chance"], np.zeros(n_rows))[:n_rows], one["queue"])
        for one in (unpack_arrays(blob) for (blob,) in blobs)
    ]


def read_review_waves(database: Database, draws: Sequence[DrawRecord], n_rows: int) -> list[Wave]:
    """Those that the draws are from."""
    waves, query = [], "SELECT sample, arrays FROM review_round WHERE number = ?"
    for number, queue in groupby(draws, lambda draw: draw.round):
        [(sample, blob)] = database.query(query, number)
        arrays = unpack_arrays(blob)
        stratum, d, chance = np.full(n_rows, OUTSIDE), np.zeros(n_rows), np.zeros(n_rows)
        for whole, name in ((stratum, "stratum"), (d, "d"), (chance, "chance")):
            whole[arrays["rows"]] = arrays[name]
        frame = Frame(stratum, arrays["sizes"], d, sample)
        waves.append(Wave(chance, np.array([draw.row for draw in queue]), frame))
    return waves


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
