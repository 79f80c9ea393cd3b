"""A study's file as it is now, for what reads it in order to write."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pyarrow as pa

from fewlabels.errors import FewlabelsError
from fewlabels.metrics.label_means import ALL_PASS
from fewlabels.records import Cache
from fewlabels.snapshot.members import sizes_of
from fewlabels.snapshot.passing import AllQuestions
from fewlabels.snapshot.rows import Kept, StudyRows
from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.store import (
    events,
    progress,
    rows,
)
from fewlabels.store.database import Database
from fewlabels.store.settings import write_settings
from fewlabels.store.standing import Replay, person
from fewlabels.values.text import find_name, listed, quoted


class StudyFile(StudyRows):
    """Every read of what can change goes to the file, since other processes write to it too."""

    def __init__(self, database: Database, from_rows: Cache | None = None) -> None:
        super().__init__(database, Kept(database, from_rows))
        self.database = database
        self.pool: Any = None  # the pool as given, while it is at hand: a table has no address
        self.model: Any = None  # likewise, as a study stores no code
        self.reads_pool: bool | None = None  # at its stored address; None until that is asked
        self._last: tuple[Any, Snapshot] | None = None
        self._others: dict[int, StudyFile] = {}

    def questions(self) -> list[StudyFile]:
        """The same file as each question sees it, which is like a study of that one alone."""
        views = []
        for number in range(len(self.all_settings)):
            if number != self.database.question and number not in self._others:
                self._others[number] = StudyFile(self.database.about(number), self._kept.from_rows)
            view = self._others.get(number, self)
            view.pool, view.reads_pool = self.pool, self.reads_pool
            views.append(view)
        return views

    def about(self, question: str | None, needed_for: str = "") -> StudyFile:
        """For one question. Left out, it is the first, unless it is `needed_for` something."""
        if question is None and not (needed_for and self.all_settings[1:]):
            return self
        names = self.question_names
        if (found := question and find_name(str(question), names)) in names:
            return self.questions()[names.index(found)]
        if not names:
            raise FewlabelsError("This study was not given questions. Leave out question=.")
        problem = f"{quoted(question)} is not a question of this study"
        if question is None:
            problem = f"{needed_for} is for one question"
        raise FewlabelsError(f"{problem}. Name one with question= (--question): {listed(names)}.")

    def snapshot_for(self, question: str | None, metric: Any, needed_for: str = "") -> Snapshot:
        """Of one question, or of all together if the metric is about that."""
        if metric != ALL_PASS.name or question is not None or not self.question_names:
            return self.about(question, needed_for).snapshot()
        with self.database.reading():
            return AllQuestions([view.snapshot() for view in self.questions()])

    def replay(self, review: bool = False) -> Replay:
        return Replay(events.read_events(self.database, review), self.label_type.as_votes)

    def known_name(self, labeler: Any) -> str | None:
        """As the study already spells it, whatever capitals or spaces were typed this time."""
        if labeler is None:
            return None
        name, names = str(labeler), progress.labeler_names(self.database)
        if name in names:
            return name
        return next((known for known in names if person(known) == person(name)), name)

    def add_column(self, name: str, values: pa.Array) -> None:
        """From a value for each row or, where those are groups, for each of their members."""
        sizes = sizes_of(self, range(self.n_rows))
        label_type, values = self.label_type.with_column(name, values, sizes)
        write_settings(self.database, replace(self.settings, label_type=label_type))
        rows.write_column(self.database, name, pa.chunked_array([values]))

    def snapshot(self) -> Snapshot:
        """The same one as before, with its evidence, if nothing but leases has changed."""
        database = self.database
        with database.reading():
            if database.is_writing:
                return Snapshot(database, self._kept)
            version = self.settings, self.n_rows, progress.version(database)
            if self._last is None or self._last[0] != version:
                self._last = version, Snapshot(database, self._kept)
            return self._last[1]

    @contextmanager
    def adding(self) -> Iterator[None]:
        """A transaction that adds rows, columns, frames or fits, which a rollback takes back."""
        try:
            with self.database.writing():
                yield
        except BaseException:
            for view in (self, *self._others.values()):
                view._kept.from_rows.clear()
                view._kept = Kept(view.database, view._kept.from_rows)
            raise
