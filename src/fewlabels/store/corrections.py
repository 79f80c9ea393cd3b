"""Corrections: beliefs that a large round's estimate subtracts in place of its fit's."""

from __future__ import annotations

from typing import NamedTuple

from fewlabels.records import Beliefs
from fewlabels.store.blobs import pack_arrays, unpack_arrays
from fewlabels.store.database import Database
from fewlabels.store.designs import belief_arrays, beliefs_from


class Correction(NamedTuple):
    number: int
    round: int
    last_event: int
    n_answers: int  # of the round, which it learned from


def read_corrections(database: Database) -> list[Correction]:
    """Oldest first. A round's last one holds."""
    query = "SELECT number, round, last_event, n_answers FROM correction WHERE question = ?"
    return sorted(Correction(*row) for row in database.query(query, database.question))


def read_beliefs(database: Database, number: int) -> Beliefs:
    blob = database.value("SELECT arrays FROM correction WHERE number = ?", number)
    return beliefs_from(unpack_arrays(blob))


def write_correction(
    database: Database, round_: int, last_event: int, n_answers: int, beliefs: Beliefs
) -> None:
    blob = pack_arrays(belief_arrays(beliefs), database.path is not None)
    database.query(
        "INSERT INTO correction VALUES (NULL, ?, ?, ?, ?, ?)",
        database.question,
        round_,
        last_event,
        n_answers,
        blob,
    )


def open_rounds(database: Database, fewest: int) -> list[int]:
    """Drawn rounds that may yet get a correction: large ones, with none from all their answers."""
    rows = database.query(
        "SELECT number FROM (SELECT *, (SELECT max(position) + 1 FROM draw WHERE round = number) "
        "AS size FROM round WHERE NOT vouched) AS drawn WHERE size >= ?1 AND 4 * size >= "
        "(SELECT count(*) FROM event WHERE kind != 'seed' AND question = ?2 AND event.number <= "
        "last_event) AND NOT EXISTS (SELECT 1 FROM correction WHERE round = drawn.number AND "
        "n_answers = size AND question = ?2)",
        *(fewest, database.question),
    )
    return [number for (number,) in rows]
