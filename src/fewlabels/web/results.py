"""What the owner's view shows. It is worked out in a process of its own."""

from __future__ import annotations

import math
import re
from typing import Any

from fewlabels.analysis.agreement import agreement_tables, summary_lines, team_agreement
from fewlabels.analysis.classes import confusion_matrix, has_confusions
from fewlabels.analysis.convergence import Point, convergence
from fewlabels.analysis.estimates import applies, estimate, usual_metrics
from fewlabels.analysis.status import tally
from fewlabels.errors import FewlabelsError
from fewlabels.metrics.label_means import ALL_PASS
from fewlabels.metrics.registry import find_metric
from fewlabels.reporting.footnotes import footnotes, table_notes
from fewlabels.reporting.leaderboard import board
from fewlabels.reporting.wording import meaning
from fewlabels.results import (
    Estimate,
    briefs,
    count_sentence,
    figures_of,
    kind_of,
    notes_of,
    options_of,
    title,
)
from fewlabels.snapshot.candidates import has_battles
from fewlabels.snapshot.passing import AllQuestions, can_pass
from fewlabels.snapshot.quantity import Quantity
from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.study.file import StudyFile
from fewlabels.values.display import isolated
from fewlabels.values.text import as_text

CURVE_GROWTH = 1.1


class Results:
    """Of one question at a time, or of all together, which goes by the name of that metric."""

    def __init__(self, file: StudyFile) -> None:
        self._source = file
        self._question: str | None = None
        self._course: tuple[int, list[Point]] = (0, [])
        self._figures: tuple[Any, dict[str, Any]] = (None, {})

    def __call__(self, question: str | None = None) -> dict[str, Any]:
        file, names = self._source, self._source.question_names
        every = [view.snapshot() for view in file.questions()]
        names += [ALL_PASS.name] * bool(names[1:] and can_pass(every))
        place = names.index(question) if question in names else 0
        snapshot = every[place] if place < len(every) else AllQuestions(every)
        if (place, every) != self._figures[0]:
            self._course = self._course if question == self._question else (0, [])
            self._figures, self._question = ((place, every), self._work_out(snapshot)), question
        classes = [as_text(label) for label in snapshot.label_type.offered if snapshot in every]
        return self._figures[1] | _counts(snapshot) | {"question_names": names, "classes": classes}

    def _work_out(self, snapshot: Snapshot) -> dict[str, Any]:
        ranked = board(snapshot, Quantity())
        leader = ranked["leader"] if ranked and not snapshot.settings.roles.system else None
        found, refusals = _estimates(snapshot, leader, bool(ranked))
        has_matrix = has_confusions(snapshot)
        cells = []
        if has_matrix and snapshot.evidence.shares:
            cells = confusion_matrix(snapshot, Quantity(model=leader)).to_pylist()
        is_exact = bool(found) and found[0].low == found[0].high
        marks, notes = footnotes(found, briefs(*found[:1]))
        has_curve = found and not (refusals or ranked or snapshot.is_reviewed)
        return {
            "board": ranked,
            "estimates": [
                _described(snapshot, one) | {"mark": m} for one, m in zip(found, marks, strict=True)
            ],
            "footnotes": [{"mark": mark, "text": isolated(text)} for mark, text in notes],
            "refusals": refusals,
            "is_exact": is_exact and not snapshot.evidence.unknown.any(),
            "agreement": _team(snapshot),
            "curve": self._curve(snapshot, found[0]) if has_curve else [],
            "has_matrix": has_matrix,
            "matrix_title": has_matrix and f"Confusion matrix of {_named(snapshot, leader)}",
            "weight": snapshot.settings.roles.weight,
            "confusion": list(map(_cell, cells)),
            "confusion_notes": [
                isolated(f"In some cells: {text}" if mark else text)
                for mark, text in table_notes(cells, briefs(*found[:1])).notes
            ],
        }

    def _curve(self, snapshot: Snapshot, now: Estimate) -> list[dict[str, Any]]:
        """Its earlier points are an estimate each, so they are redone only now and then."""
        (then, points), n_answers = self._course, len(snapshot.pool_labels.rows)
        if not points or not then <= n_answers <= CURVE_GROWTH * then:
            then, points = n_answers, convergence(snapshot, Quantity())
            self._course = then, points
        latest = [(points[-1][0] + n_answers - then, now)] if points else []
        return [{"n_answers": n, **_point(one)} for n, one in (*points[:-1], *latest)]


def _estimates(
    snapshot: Snapshot, leader: str | None, is_ranked: bool
) -> tuple[list[Estimate], list[str]]:
    """The usual figures and the other models' first one; and why the study lacks any of them."""
    found, refusals = [], []
    for name in usual_metrics(snapshot):
        if has_battles(snapshot) and not find_metric(name).needs_model:
            continue
        try:
            found.append(estimate(snapshot, Quantity(name, model=leader)))
        except FewlabelsError as error:
            cause = re.split(r"(?<=\.)\s", str(error))[0]  # its remedy names options
            refusals.append(isolated(cause))
    for model in (
        snapshot.model_names[1:] if not (refusals or is_ranked) and kind_of(found[0]) else ()
    ):
        if applies(snapshot, other := Quantity(model=model)):
            found.append(estimate(snapshot, other))
    return found, refusals


def _cell(cell: dict[str, Any]) -> dict[str, Any]:
    names = {name: as_text(cell[name]) for name in ("label", "prediction")}
    return names | {name: _finite(cell[name]) for name in ("share", "low", "high", "n_labels")}


def _team(snapshot: Snapshot) -> dict[str, Any] | None:
    if (found := team_agreement(snapshot, Quantity.level)) is None:
        return None
    return {
        "summary": summary_lines(found),
        "notes": found.notes,
        "tables": agreement_tables(found),
    }


def _counts(snapshot: Snapshot) -> dict[str, Any]:
    found = tally(snapshot)
    return {
        "counts": [
            {"name": one.name, "n": one.n, "meaning": one.meaning} for one in found.counts()
        ],
        "labelers": [one._asdict() for one in found.people],
    }


def _point(estimate: Estimate) -> dict[str, Any]:
    return {name: _finite(getattr(estimate, name)) for name in ("n_labels", "value", "low", "high")}


def _named(snapshot: Snapshot, model: str | None) -> str:
    outputs = snapshot.outputs(0 if model is None else snapshot.model_names.index(model))
    return isolated(f"the {outputs.kind} “{outputs.name}”")


def _described(snapshot: Snapshot, estimate: Estimate) -> dict[str, Any]:
    figure, interval = figures_of(estimate)
    name = isolated(title(estimate.metric, estimate.pos_label, options_of(estimate)))
    whose = f"of {_named(snapshot, estimate.model)}" if kind_of(estimate) else "by the labels"
    return {
        "metric": estimate.metric,
        **_point(estimate),
        "title": f"{name} {whose}",
        "figure": figure,
        "interval": interval,
        "meaning": isolated(meaning(estimate)),
        "count": isolated(count_sentence(estimate)),
        "notes": [isolated(note.text) for note in notes_of(estimate)],
    }


def _finite(number: float) -> float | None:
    return number if math.isfinite(number) else None
