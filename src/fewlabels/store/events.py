"""Answers, corrections, undos, seed labels and drafts. They are only ever appended."""

from __future__ import annotations

import json
import math
import time
from typing import Any, Literal, NamedTuple

from fewlabels.records import CANT_TELL, Code
from fewlabels.store.database import Database
from fewlabels.store.settings import read_settings

Kind = Literal["answer", "correction", "undo", "seed"]
Purpose = Literal[
    "label",  # replaces the row's earlier answers
    "vote",  # replaces only its labeler's own
    "opinion",  # is kept, and never stands
    "settled",  # is a label that several opinions came to, and so nobody's own
    "review",  # is an expert's, in the second phase
]
Draft = dict[int, float]  # codes, by each member's place in its group


class Answer(NamedTuple):
    """As it was given, before it is recorded as an event."""

    row: int
    value: Code  # the label's code
    place: str  # where the user gave it, for messages
    labeler: str | None = None
    purpose: Purpose = "label"  # in a study with overlap, all but a review are votes
    member: int | None = None  # set when it is for one of a group's rows alone
    saw_output: bool = False  # a tool showed its labeler the prediction
    comment: str | None = None


class Event(NamedTuple):
    number: int
    row: int
    kind: Kind
    value: Code  # the label's code; an undo has none, and so has `CANT_TELL`
    labeler: str | None
    time: float
    blind: bool
    purpose: Purpose = "label"
    undoes: int | None = None  # the event that an undo withdraws. None is all of the row's so far.
    comment: str | None = None


def may_stand(name: str, review: bool = False) -> str:
    """SQL for: the event called `name` is an answer of that phase, and has not been undone."""
    purposes = "'review'" if review else "'label', 'vote', 'settled'"
    return (
        f"{name}.kind != 'undo' AND {name}.purpose IN ({purposes}) AND NOT EXISTS (SELECT 1 FROM "
        f"event AS undo WHERE undo.row = {name}.row AND undo.kind = 'undo' AND undo.number > "
        f"{name}.number AND coalesce(undo.undoes, {name}.number) = {name}.number)"
    )


def is_answered(row: str, by: str = "1") -> str:
    """SQL for: that row has an answer to every question, among the events that `by` picks."""
    return (
        f"(SELECT count(DISTINCT question) FROM event WHERE event.row = {row} AND {by} AND "
        f"{may_stand('event')}) > (SELECT max(question) FROM setting)"
    )


def to_stored(database: Database, code: Code) -> Code | str:
    """SQLite stores NaN, which `CANT_TELL` is, as NULL."""
    return read_settings(database).label_type.stored(code)


def from_stored(database: Database, values: list[Any]) -> list[Code]:
    read = read_settings(database).label_type.from_stored
    return [CANT_TELL if value is None else read(value) for value in values]


def select_events(database: Database, clause: str, *values: object) -> list[Event]:
    """Of the database's question."""
    query = f"SELECT {', '.join(Event._fields)} FROM event WHERE question = ? AND {clause}"
    rows = database.query(query, database.question, *values)
    codes = from_stored(database, [row[3] for row in rows])
    return [Event._make((*r[:3], code, *r[4:])) for r, code in zip(rows, codes, strict=True)]


def last_event(database: Database) -> int:
    return database.last("event")


def read_events(database: Database, review: bool = False) -> list[Event]:
    return select_events(database, "(purpose = 'review') = ? ORDER BY number", review)


def events_of(database: Database, row: int, review: bool = False) -> list[Event]:
    clause = "row = ? AND (purpose = 'review') = ? ORDER BY number"
    return select_events(database, clause, row, review)


def answered_rows(database: Database, among: str = "event") -> list[int]:
    """Those that have an answer to every question, among the rows of a table."""
    query = f"SELECT row FROM (SELECT DISTINCT row FROM {among}) AS met WHERE "
    return [row for (row,) in database.query(query + is_answered("met.row"))]


def append_event(
    database: Database,
    row: int,
    kind: Kind,
    value: Code,
    labeler: str | None,
    blind: bool,
    purpose: Purpose = "label",
    undoes: int | None = None,
    comment: str | None = None,
) -> None:
    cells = kind, to_stored(database, value), comment, labeler, time.time(), blind, purpose, undoes
    database.insert("event", None, row, database.question, *cells)


def read_drafts(database: Database, row: int | None = None) -> list[tuple[int, Draft]]:
    """The labels of groups that are not complete, each with its group's row, the latest last."""
    clause, values = ("", ()) if row is None else ("WHERE row = ?", (row,))
    found = database.query(f"SELECT row, labels FROM draft {clause} ORDER BY number", *values)
    return [
        (row, {member: CANT_TELL if code is None else code for member, code in json.loads(text)})
        for row, text in found
    ]


def append_draft(database: Database, row: int, draft: Draft, labeler: str | None) -> None:
    labels = [
        (member, None if math.isnan(code) else code) for member, code in sorted(draft.items())
    ]
    database.insert("draft", None, row, json.dumps(labels), labeler, time.time())
