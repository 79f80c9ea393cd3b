"""What the owner's view shows. It is worked out in a process of its own."""

from __future__ import annotations

import math
from typing import Any

from fewlabels.inference.measure import Measure
from fewlabels.inference.totals import Evidence
from fewlabels.records import Estimate
from fewlabels.reporting.convergence import Point, convergence
from fewlabels.store import draws, events
from fewlabels.study import estimates
from fewlabels.study.ledger import Ledger
from fewlabels.study.measures import make_measure
from fewlabels.values.text import as_text

CONFIDENCE_LEVEL = 0.95
CURVE_GROWTH = 1.1


class _PinnedLedger(Ledger):
    """Gives evidence that was worked out beforehand.

    No answer can be saved during a read transaction, and estimates ask for the evidence in one.
    """

    pinned: Evidence

    def evidence(self) -> Evidence:
        return self.pinned


class Results:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = _PinnedLedger(ledger.database)
        self._course: tuple[int, list[Point]] = (0, [])
        self._figures: tuple[Any, dict[str, Any]] = (None, {})

    def __call__(self) -> dict[str, Any]:
        ledger, database = self._ledger, self._ledger.database
        with database.reading():
            log, n_out = events.read_events(database), len(draws.outstanding(database))
            version = (len(log), ledger.settings, ledger.n_rows)
        if version != self._figures[0]:
            self._figures = version, self._work_out()
        return self._figures[1] | _counts(log) | {"n_outstanding": n_out}

    def _work_out(self) -> dict[str, Any]:
        ledger = self._ledger
        with ledger.database.reading():
            history = ledger.history()
            measures = [make_measure(ledger, name) for name in estimates.usual_metrics(ledger)]
        ledger.pinned = Evidence(history)
        found = [estimates.estimate_measure(ledger, one, CONFIDENCE_LEVEL) for one in measures]
        has_matrix = ledger.settings.classes and ledger.pinned.shares
        return {
            "estimates": [_described(estimate) for estimate in found],
            "curve": self._curve(measures[0], found[0], len(history.labels.rows)),
            "confusion": self._confusion() if has_matrix else [],
        }

    def _curve(self, measure: Measure, now: Estimate, n_answers: int) -> list[dict[str, Any]]:
        """Its earlier points are an estimate each, so they are redone only now and then."""
        then, points = self._course
        if not points or not then <= n_answers <= CURVE_GROWTH * then:
            then, points = n_answers, convergence(self._ledger, measure, CONFIDENCE_LEVEL)
            self._course = then, points
        latest = [(points[-1][0] + n_answers - then, now)] if points else []
        return [{"n_answers": n, **_point(estimate)} for n, estimate in (*points[:-1], *latest)]

    def _confusion(self) -> list[dict[str, Any]]:
        cells = estimates.confusion_matrix(self._ledger, None, CONFIDENCE_LEVEL).to_pylist()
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
