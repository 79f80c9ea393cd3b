"""What the owner's view shows. It is worked out in a process of its own."""

from __future__ import annotations

import math
from typing import Any

from fewlabels.analysis import estimates
from fewlabels.analysis.convergence import Point, convergence
from fewlabels.analysis.measures import make_measure
from fewlabels.inference.totals import Evidence
from fewlabels.metrics.measure import Measure
from fewlabels.records import Estimate
from fewlabels.store import draws, events
from fewlabels.study.file import StudyFile
from fewlabels.values.text import as_text

CONFIDENCE_LEVEL = 0.95
CURVE_GROWTH = 1.1


class _PinnedLedger(StudyFile):
    """Gives evidence that was worked out beforehand.

    No answer can be saved during a read transaction, and estimates ask for the evidence in one.
    """

    pinned: Evidence

    def evidence(self) -> Evidence:
        return self.pinned


class Results:
    def __init__(self, file: StudyFile) -> None:
        self._file = _PinnedLedger(file.database)
        self._course: tuple[int, list[Point]] = (0, [])
        self._figures: tuple[Any, dict[str, Any]] = (None, {})

    def __call__(self) -> dict[str, Any]:
        file, database = self._file, self._file.database
        with database.reading():
            log, n_out = events.read_events(database), len(draws.outstanding(database))
            version = (len(log), file.settings, file.n_rows)
        if version != self._figures[0]:
            self._figures = version, self._work_out()
        return self._figures[1] | _counts(log) | {"n_outstanding": n_out}

    def _work_out(self) -> dict[str, Any]:
        file = self._file
        with file.database.reading():
            history = file.history()
            measures = [make_measure(file, name) for name in estimates.usual_metrics(file)]
        file.pinned = Evidence(history)
        found = [estimates.estimate_measure(file, one, CONFIDENCE_LEVEL) for one in measures]
        has_matrix = file.settings.classes and file.pinned.shares
        return {
            "estimates": [_described(estimate) for estimate in found],
            "curve": self._curve(measures[0], found[0], len(history.labels.rows)),
            "confusion": self._confusion() if has_matrix else [],
        }

    def _curve(self, measure: Measure, now: Estimate, n_answers: int) -> list[dict[str, Any]]:
        """Its earlier points are an estimate each, so they are redone only now and then."""
        then, points = self._course
        if not points or not then <= n_answers <= CURVE_GROWTH * then:
            then, points = n_answers, convergence(self._file, measure, CONFIDENCE_LEVEL)
            self._course = then, points
        latest = [(points[-1][0] + n_answers - then, now)] if points else []
        return [{"n_answers": n, **_point(estimate)} for n, estimate in (*points[:-1], *latest)]

    def _confusion(self) -> list[dict[str, Any]]:
        cells = estimates.confusion_matrix(self._file, None, CONFIDENCE_LEVEL).to_pylist()
        return [
            {name: as_text(cell[name]) for name in ("label", "prediction")}
            | {name: _finite(cell[name]) for name in ("share", "low", "high", "n_labels")}
            for cell in cells
        ]


def _counts(log: list[events.Event]) -> dict[str, Any]:
    standing = events.Replay(log).standing.values()
    by_labeler: dict[str | None, int] = {}
    for event in standing:
        if event.kind != "seed":
            by_labeler[event.labeler] = by_labeler.get(event.labeler, 0) + 1
    return {
        "labelers": [{"name": name, "n_answers": n} for name, n in by_labeler.items()],
        "n_cant_tell": sum(event.value is None for event in standing),
    }


def _point(estimate: Estimate) -> dict[str, Any]:
    return {name: _finite(getattr(estimate, name)) for name in ("n_labels", "value", "low", "high")}


def _described(estimate: Estimate) -> dict[str, Any]:
    figure, interval = estimate._figures()
    words = {"title": estimate._title(), "figure": figure, "interval": interval}
    return {"metric": estimate.metric, **_point(estimate), **words, "notes": estimate.notes}


def _finite(number: float) -> float | None:
    return number if math.isfinite(number) else None
