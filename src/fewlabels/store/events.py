"""Answers, corrections, undos and seed labels. They are only ever appended."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from fewlabels.records import CANT_TELL, Labels
from fewlabels.store.database import Database

Kind = Literal["answer", "correction", "undo", "seed"]


class Event(NamedTuple):
    number: int
    row: int
    kind: Kind
    value: float  # the label's code; an undo has none, and so has `CANT_TELL`
    labeler: str | None
    time: float
    blind: bool


def select_events(database: Database, clause: str, *values: object) -> list[Event]:
    """SQLite stores NaN, which `CANT_TELL` is, as NULL."""
    rows = database.query(f"SELECT {', '.join(Event._fields)} FROM event {clause}", *values)
    return [
        Event(number, row, kind, CANT_TELL if value is None else value, *rest)
        for number, row, kind, value, *rest in rows
    ]


def last_event(database: Database) -> int:
    return int(database.value("SELECT coalesce(max(number), 0) FROM event"))


def read_events(database: Database) -> list[Event]:
    return select_events(database, "ORDER BY number")


def events_of(database: Database, row: int) -> list[Event]:
    return select_events(database, "WHERE row = ? ORDER BY number", row)


def standing_answer(database: Database, row: int) -> Event | None:
    events = events_of(database, row)
    return events[-1] if events and events[-1].kind != "undo" else None


def has_answer(database: Database, row: int) -> bool:
    return standing_answer(database, row) is not None


def append_event(
    database: Database, row: int, kind: Kind, value: float, labeler: str | None, blind: bool
) -> None:
    database.query(
        "INSERT INTO event (row, kind, value, labeler, time, blind) VALUES (?, ?, ?, ?, ?, ?)",
        *(row, kind, value, None if labeler is None else str(labeler), time.time(), blind),
    )


class Replay:
    """The answers that stand after the events applied so far."""

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.standing: dict[int, Event] = {}
        self.undone: dict[int, Event] = {}
        self._seeds: set[int] = set()
        for event in events:
            self.apply(event)

    def apply(self, event: Event) -> None:
        if event.kind == "undo":
            self.undone[event.row] = self.standing.pop(event.row)
            self._seeds.discard(event.row)
            return
        self.undone.pop(event.row, None)
        self.standing[event.row] = event
        if event.kind == "seed":
            self._seeds.add(event.row)
        elif event.kind == "answer":
            self._seeds.discard(event.row)

    def labels(self) -> Labels:
        return self._as_labels(list(self.standing.values()))

    def withdrawn(self) -> Labels:
        return self._as_labels(list(self.undone.values()))

    def _as_labels(self, events: Sequence[Event]) -> Labels:
        return Labels(
            np.array([event.row for event in events], np.intp),
            np.array([event.value for event in events], np.float64),
            np.array([event.row in self._seeds for event in events], bool),
        )
