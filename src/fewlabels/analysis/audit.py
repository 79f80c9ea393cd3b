"""What lets someone else check a study: its estimate as weighted labels, and a digest of it."""

from __future__ import annotations

import hashlib
import json
from typing import Any

import numpy as np
import pyarrow as pa

from fewlabels.inference.totals import Evidence
from fewlabels.metrics.measure import ALL, Measure
from fewlabels.records import CANT_TELL, Codes, Floats, Ints
from fewlabels.snapshot.quantity import Quantity, measure_of
from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.snapshot.systems import originals
from fewlabels.values.text import texts

MOST_TOTALS = 1000


def digest(snapshot: Snapshot) -> str:
    """Of the labels and reviews that stand, and of the draws that they count for."""
    found: list[Any] = []
    for replay in (snapshot.replay, snapshot.reviews):
        rows = sorted(replay.standing)
        ids = texts(snapshot.take(rows, [snapshot.settings.roles.id]).column(0)).to_pylist()
        found.append([ids, [snapshot.label(replay.standing[row].value) for row in rows]])
    drawn = (*snapshot.draws, *snapshot.review_draws)
    standing = snapshot.replay.standing
    found.append([(d.round, d.row, d.probability) for d in drawn if d.row in standing])
    return hashlib.sha256(json.dumps(found).encode()).hexdigest()[:16]


def frame_table(snapshot: Snapshot) -> pa.Table:
    """A line for each row of the frame. Any estimate is its metric of these weighted labels."""
    evidence, roles = snapshot.evidence, snapshot.settings.roles
    scores = [model.score for model in roles.models if model.score]
    names = [*snapshot.model_names, *scores, *roles.keep]
    rows = np.flatnonzero((evidence.d + evidence.frame.d)[firsts := originals(snapshot)])
    firsts = firsts[rows]
    own = {
        "stands_for": evidence.d[firsts],
        "stratum": evidence.frame.stratum[firsts],
        "weight": snapshot.weight()[rows],
        "leverage": evidence.leverage[rows],
        "answered": evidence.answered[rows],
    }
    if snapshot.label_type.is_list:
        own["totals"] = _totals(evidence, measure_of(snapshot, Quantity()), rows)
    else:
        beliefs, column_of = evidence.beliefs, snapshot.label_type.column_of
        own["belief"] = as_beliefs(snapshot, beliefs.labels_of(rows), beliefs.probability[:, rows])
        own["label"] = column_of(np.where(evidence.answered, evidence.values, CANT_TELL)[rows])
        surprises = measure_of(snapshot, Quantity()).surprises(evidence.known)[:, rows]
        labels = column_of(surprises.T.ravel())
        own["surprises"] = pa.FixedSizeListArray.from_arrays(labels, len(surprises))
        own["counts_as"] = _weighted_labels(snapshot, evidence, firsts)
    columns = {"id": snapshot.column(roles.id).take(rows)}
    for name in names:
        heading = f"pool.{name}" if name in ("id", *own) else name
        columns[heading] = snapshot.column(name).take(rows)
    return pa.table(columns | own)


def as_beliefs(snapshot: Snapshot, labels: Codes, probability: Floats) -> pa.Array:
    """From (candidates, rows), a list for each row."""
    return _lists(snapshot, np.broadcast_to(labels, probability.shape), probability, "probability")


def _weighted_labels(snapshot: Snapshot, evidence: Evidence, rows: Ints) -> pa.Array:
    """The answer, if there is one, and then the beliefs, which a drawn row takes back."""
    believed = [tally for tally in evidence.tallies if tally.rows is ALL]
    answers = evidence.values[rows]
    labels = [np.nan_to_num(answers)[None]]
    labels += [np.broadcast_to(one.labels, one.mass.shape)[:, rows] for one in believed]
    mass: list[Floats] = [(evidence.answer_mass[rows] * ~np.isnan(answers))[None]]
    mass += [one.mass[:, rows] for one in believed]
    return _lists(snapshot, np.vstack(labels), np.vstack(mass), "rows")


def _lists(snapshot: Snapshot, labels: Codes, amounts: Floats, name: str) -> pa.Array:
    kept = amounts.T != 0
    fields = [
        snapshot.label_type.column_of(labels.T[kept]),
        pa.array(amounts.T[kept], pa.float64()),
    ]
    offsets = np.append(0, np.cumsum(kept.sum(1)))
    return pa.ListArray.from_arrays(offsets, pa.StructArray.from_arrays(fields, ["label", name]))


def _totals(evidence: Evidence, measure: Measure, rows: Ints) -> pa.Array:
    """Beliefs about lists name no labels, so this has what each row adds to the first metric."""
    if measure.n_totals > MOST_TOTALS:
        return pa.nulls(len(rows), pa.list_(pa.float64()))
    totals = np.zeros((measure.n_totals, len(evidence.d)))
    for line, unit in zip(totals, np.eye(measure.n_totals), strict=True):
        for one in evidence.tallies:
            line[one.rows] += (one.mass * measure.contributions(one.rows, one.labels, unit)).sum(0)
    return pa.FixedSizeListArray.from_arrays(totals[:, rows].T.ravel(), measure.n_totals)
