"""A study file read as arrays, with what never changes kept in memory."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from fewlabels.inference.totals import Evidence
from fewlabels.pool.roles.outputs import read_hint, read_outputs, read_weight
from fewlabels.records import Features, Fit, Floats, Frame, History, Ints, Label, Outputs
from fewlabels.store import designs, draws, events, rows
from fewlabels.store.database import Database
from fewlabels.store.settings import Settings, parse_settings
from fewlabels.values.text import as_text, parse_label, texts

T = TypeVar("T")
CACHED_FITS = 40


class StudyFile:
    """Every read goes to the file, since other processes write to it too.

    Rows, frames and fits are only ever appended, so what is derived from them can be kept.
    """

    def __init__(self, database: Database, derived: dict[Hashable, Any] | None = None) -> None:
        self.database = database
        self.pool: Any = None  # the pool as given, while it is at hand: a table has no address
        self.model: Any = None  # likewise, as a study stores no code
        self._derived = {} if derived is None else derived  # studies of equal rows may share it
        self._own: dict[Hashable, Any] = {}
        self._stored_fit = lru_cache(CACHED_FITS)(lambda n: designs.read_fit(database, n))

    @staticmethod
    def _kept(cache: dict[Hashable, Any], name: Hashable, version: Any, make: Callable[[], T]) -> T:
        entry = cache.get(name)
        if entry is None or entry[0] != version:
            entry = cache[name] = (version, make())
        value: T = entry[1]
        return value

    def _from_rows(self, name: Hashable, make: Callable[[], T], *depends_on: Any) -> T:
        return self._kept(self._derived, name, (self.n_rows, *depends_on), make)

    def forget(self) -> None:
        """Drop what was read inside a transaction that has been rolled back."""
        self._derived, self._own = {}, {}
        self._stored_fit.cache_clear()

    @property
    def settings(self) -> Settings:
        stored = self.database.query("SELECT name, value FROM setting")
        return self._kept(self._own, "settings", stored, lambda: parse_settings(stored))

    @property
    def n_rows(self) -> int:
        return rows.count_rows(self.database)

    def column(self, name: str) -> pa.ChunkedArray:
        return self._from_rows(
            ("column", name), lambda: rows.read_column(self.database, name, self.n_rows)
        )

    def schema(self) -> pa.Schema:
        return self.take([], rows.column_names(self.database)).schema

    def take(self, numbers: Sequence[int] | Ints, names: Sequence[str]) -> pa.Table:
        indices = pa.array(numbers, pa.int64())
        return pa.table({name: self.column(name).take(indices) for name in names})

    def rows_by_id(self) -> dict[str, int]:
        """From an id's text (see `as_text`) to its row."""

        def index() -> dict[str, int]:
            ids = texts(self.column(self.settings.roles.id)).to_pylist()
            return {text: row for row, text in enumerate(ids) if text}

        return self._from_rows("ids", index)

    @property
    def ids_are_positions(self) -> bool:
        """Whether the pool had no id column."""
        return self.settings.origin.get("keys", {}).get("id", "") is None

    def find_row(self, id_: Any) -> int | None:
        """The row with this id. "101.0", as pandas saves ids beside a gap, is 101."""
        index = self.rows_by_id()
        row = index.get(as_text(id_))
        if row is None and pa.types.is_integer(self.column(self.settings.roles.id).type):
            return index.get(as_text(parse_label(id_)))
        return row

    def label(self, value: float | None) -> Label | None:
        """A coded label as the user knows it; None for "can't tell"."""
        classes = self.settings.classes
        if value is None or np.isnan(value):
            return None
        return classes[int(value)] if classes else float(value)

    def outputs(self, model: int = 0) -> Outputs:
        columns, classes = self.settings.roles.models[model], self.settings.classes
        return self._from_rows(
            ("outputs", model), lambda: read_outputs(self.column, columns, classes), classes
        )

    def weight(self) -> Floats:
        name = self.settings.roles.weight
        return self._from_rows(
            "weight",
            # Outside rows need no weight of their own.
            lambda: read_weight(self.column(name).fill_null(1)) if name else np.ones(self.n_rows),
        )

    def hint(self) -> Floats | None:
        name, classes = self.settings.roles.hint, self.settings.classes
        if name is None:
            return None
        return self._from_rows("hint", lambda: read_hint(self.column(name), classes), classes)

    def features(self) -> Features:
        from fewlabels.pool.features.build import build_features

        def build() -> Features:
            n_rows, first = self.n_rows, rows.count_first_rows(self.database)
            return build_features(
                lambda name: rows.read_column(self.database, name, n_rows),
                self.settings.roles.features,
                n_rows,
                first,
            )

        return self._from_rows("features", build)

    def method_cache(self) -> dict[str, Any]:
        settings, n_frames = self.settings, designs.count_frames(self.database)
        return self._from_rows("method", dict, settings.roles, settings.classes, n_frames)

    def frame(self, number: int | None = None) -> Frame:
        """A frame by its number, or the current one."""
        n_rows = self.n_rows
        index = designs.count_frames(self.database) - 1 if number is None else number
        return self._kept(
            self._own,
            ("frame", index),
            n_rows,
            lambda: designs.read_frame(self.database, index, n_rows),
        )

    def fit(self, number: int) -> Fit:
        """As stored: rows added since are not in it."""
        return self._stored_fit(number)

    def replay(self) -> events.Replay:
        return events.Replay(events.read_events(self.database))

    def history(self, last_event: int | None = None) -> History:
        """The study as it stands, or with its answers only up to an event."""
        database = self.database
        with database.reading():
            n_rows, log = self.n_rows, events.read_events(database)
            frames = tuple(map(self.frame, range(designs.count_frames(database))))
            rounds, latest = (
                draws.read_rounds(database, log, last_event),
                designs.latest_fit(database, last_event),
            )
            if last_event is not None:
                log = [event for event in log if event.number <= last_event]
        replay = events.Replay(log)
        return History(
            frames,
            rounds,
            replay.labels(),
            replay.withdrawn(),
            lambda number: designs.widened(self.fit(number), n_rows),
            None if latest is None else latest.number,
        )

    def evidence(self) -> Evidence:
        database = self.database
        with database.reading():
            version = (
                events.last_event(database),
                designs.count_frames(database),
                designs.latest_fit(database),
                database.value("SELECT count(*) FROM draw WHERE state != 'queued'"),
            )
            kept = self._own.get("evidence")
            history = kept[1].history if kept and kept[0] == version else self.history()
        return self._kept(self._own, "evidence", version, lambda: Evidence(history))
