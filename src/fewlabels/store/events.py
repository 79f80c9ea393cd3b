"""Answers, corrections, undos and seed labels. They are only ever appended."""

from __future__ import annotations

import time
from collections.abc import Iterable
from typing import Literal, NamedTuple

from fewlabels.questions.lists import codebook
from fewlabels.records import CANT_TELL
from fewlabels.store.database import Database

Kind = Literal["answer", "correction", "undo", "seed"]
Purpose = Literal[
    "label",  # replaces the row's earlier answers
    "vote",  # replaces only its labeler's own
    "opinion",  # is kept, and never stands
    "settled",  # is a label that several opinions came to, and so nobody's own
    "review",  # is an expert's, in the second phase
]


class Answer(NamedTuple):
    """As it was given, before it is recorded as an event."""

    row: int
    value: float  # the label's code
    place: str  # where the user gave it, for messages
    labeler: str | None = None
    purpose: Purpose = "label"  # in a study with overlap, all but a review are votes
    member: int | None = None  # set when it is for one of a group's rows alone
    saw_output: bool = False  # a tool showed its labeler the prediction


class Event(NamedTuple):
    number: int
    row: int
    kind: Kind
    value: float  # the label's code; an undo has none, and so has `CANT_TELL`
    labeler: str | None
    time: float
    blind: bool
    purpose: Purpose = "label"
    undoes: int | None = None  # the event that an undo withdraws. None is all of the row's so far.


def may_stand(name: str, review: bool = False) -> str:
    """SQL for: the event called `name` is an answer of that phase, and has not been undone."""
    purposes = "'review'" if review else "'label', 'vote', 'settled'"
    return (
        f"{name}.kind != 'undo' AND {name}.purpose IN ({purposes}) AND NOT EXISTS (SELECT 1 FROM "
        f"event AS undo WHERE undo.row = {name}.row AND undo.kind = 'undo' AND undo.number > "
        f"{name}.number AND coalesce(undo.undoes, {name}.number) = {name}.number)"
    )


def select_events(database: Database, clause: str, *values: object) -> list[Event]:
    """SQLite stores NaN, which `CANT_TELL` is, as NULL."""
    rows = database.query(f"SELECT {', '.join(Event._fields)} FROM event {clause}", *values)
    _read_contents(database, (value for _, _, _, value, *_ in rows))
    return [
        Event(number, row, kind, CANT_TELL if value is None else value, *rest)
        for number, row, kind, value, *rest in rows
    ]


def last_event(database: Database) -> int:
    return int(database.value("SELECT coalesce(max(number), 0) FROM event"))


def read_events(database: Database, review: bool = False) -> list[Event]:
    return select_events(database, "WHERE (purpose = 'review') = ? ORDER BY number", review)


def events_of(database: Database, row: int, review: bool = False) -> list[Event]:
    clause = "WHERE row = ? AND (purpose = 'review') = ? ORDER BY number"
    return select_events(database, clause, row, review)


def has_answer(database: Database, row: int) -> bool:
    return bool(database.value(f"SELECT 1 FROM event WHERE row = ? AND {may_stand('event')}", row))


def append_event(
    database: Database,
    row: int,
    kind: Kind,
    value: float,
    labeler: str | None,
    blind: bool,
    purpose: Purpose = "label",
    undoes: int | None = None,
) -> None:
    _write_content(database, value)
    database.query(
        f"INSERT INTO event ({', '.join(Event._fields[1:])}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        *(row, kind, value, labeler, time.time(), blind, purpose, undoes),
    )


def _write_content(database: Database, code: float) -> None:
    if (content := codebook.stored_form(code)) is not None:
        database.query("INSERT OR IGNORE INTO label VALUES (?, ?)", int(code), content)


def _read_contents(database: Database, codes: Iterable[float | None]) -> None:
    """Bring into the codebook any of these that another process wrote."""
    for code in (code for code in codes if code and codebook.may_lack(code)):
        if content := database.value("SELECT content FROM label WHERE code = ?", code):
            codebook.remember(code, content)
