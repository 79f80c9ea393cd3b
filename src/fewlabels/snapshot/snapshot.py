"""The study at one moment."""

from __future__ import annotations

from functools import cached_property
from itertools import takewhile

from fewlabels.inference.totals import Evidence
from fewlabels.records import History
from fewlabels.snapshot.rows import Kept, StudyRows
from fewlabels.store import designs, draws, events, rows
from fewlabels.store.database import Database
from fewlabels.store.settings import Settings, read_settings


class Snapshot(StudyRows):
    """All that can change comes from one short read, so that nobody waits for what is computed.

    Columns, frames and the rounds' fits never change, and are read when they are first needed.
    """

    def __init__(self, database: Database, kept: Kept) -> None:
        super().__init__(database, kept)
        with database.reading():
            self._settings, self._n_rows = read_settings(database), rows.count_rows(database)
            self._n_frames, self._names = (
                designs.count_frames(database),
                rows.column_names(database),
            )
            self.events, self.draws = events.read_events(database), draws.read_draws(database)
            self.rounds = draws.read_round_records(database)
            self._fits = designs.read_fit_headers(database)
            # Later fits may displace it from the file.
            self._latest = {fit.number: kept.fit(fit.number) for fit in self._fits[:1]}

    @property
    def settings(self) -> Settings:
        return self._settings

    @property
    def n_rows(self) -> int:
        return self._n_rows

    @property
    def n_frames(self) -> int:
        return self._n_frames

    @property
    def column_names(self) -> list[str]:
        return self._names

    @property
    def last_event(self) -> int:
        return self.events[-1].number if self.events else 0

    @cached_property
    def replay(self) -> events.Replay:
        return events.Replay(self.events)

    @property
    def outstanding(self) -> list[int]:
        """Rows that were handed out and have no answer."""
        standing = self.replay.standing
        return [d.row for d in self.draws if d.state == "shown" and d.row not in standing]

    @property
    def random_sample(self) -> list[int]:
        """Rows that the user brought as a random sample."""
        return [draw.row for draw in self.draws if self.rounds[draw.round].vouched]

    def history(self, last_event: int | None = None) -> History:
        """The study as it stands, or with its answers only up to an event."""
        rounds, fits, replay = self.rounds, self._fits, self.replay
        if last_event is not None:
            rounds = list(takewhile(lambda record: record.last_event < last_event, rounds))
            fits = [fit for fit in fits if fit.last_event <= last_event]
            replay = events.Replay(event for event in self.events if event.number <= last_event)
        # The evidence must not refer back to the snapshot, or only a collection would free the two.
        latest, read_fit, n_rows = self._latest, self._kept.fit, self.n_rows
        return History(
            tuple(map(self.frame, range(self.n_frames))),
            draws.as_rounds(rounds, self.draws, self.events),
            replay.labels(),
            replay.withdrawn(),
            lambda number: designs.widened(latest.get(number) or read_fit(number), n_rows),
            fits[0].number if fits else None,
        )

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(self.history())
