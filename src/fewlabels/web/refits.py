"""When to refit: as late as still has the fit ready before the queue runs dry.

Later is better, since the fit then learns from more of the round's labels. Once a round is
enough, since a fit is only used to draw one, and each is stored for good.
"""

from __future__ import annotations

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from itertools import pairwise

from fewlabels.errors import FewlabelsError
from fewlabels.store import designs, events
from fewlabels.store import progress as queries
from fewlabels.study.file import StudyFile
from fewlabels.study.labeling.queue import next_round_size

MARGIN = 1.5  # on the answers expected while a fit runs

logger = logging.getLogger("fewlabels")


class Refits:
    def __init__(self, file: StudyFile, refit: Callable[[], None]) -> None:
        self._file, self._refit = file, refit
        self._answer_times: deque[float] = deque(maxlen=10)
        self._fit_seconds = 3.0  # a guess, until one has been timed
        self._failed_at: int | None = None
        self._wake, self._closed = threading.Event(), False
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def start(self) -> None:
        """Returns once there is a fit to draw from."""
        if self._is_due():
            self._timed_refit()
        self._thread.start()

    def note_answer(self) -> None:
        self._answer_times.append(time.monotonic())
        self._wake.set()

    def close(self) -> None:
        self._closed = True
        self._wake.set()

    def _watch(self) -> None:
        while self._wake.wait() and not self._closed:
            self._wake.clear()
            last_event = None
            try:
                last_event = events.last_event(self._file.database)
                if self._is_due():
                    self._timed_refit()
            except FewlabelsError as error:
                self._failed_at = last_event
                if not self._closed:
                    logger.warning("A refit failed, so rows come from the last fit. %s", error)

    def _timed_refit(self) -> None:
        start = time.monotonic()
        self._refit()
        self._fit_seconds = time.monotonic() - start

    def _is_due(self) -> bool:
        database = self._file.database
        with database.reading():
            latest, last_event = designs.latest_fit(database), events.last_event(database)
            if latest is None or not designs.is_of_every_row(database, latest):
                return True
            n_queued = queries.count_queued(database)
        half_round = math.ceil(next_round_size(self._file) / 2)
        is_stale = last_event - max(latest.last_event, self._failed_at or 0) >= half_round
        return is_stale and n_queued <= min(self._answers_during_a_fit() + 1, half_round)

    def _answers_during_a_fit(self) -> float:
        times = list(self._answer_times)
        gaps = sorted(later - earlier for earlier, later in pairwise(times))
        usual_gap = gaps[len(gaps) // 2] if gaps else 2.0
        return MARGIN * self._fit_seconds / max(usual_gap, 1e-3)
