"""The draws, or the frame, as a table from which someone else can redo the estimate."""

from __future__ import annotations

from datetime import UTC, datetime
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa

from fewlabels.inference.totals import Evidence
from fewlabels.metrics.measure import ALL, Measure
from fewlabels.questions.single import Single
from fewlabels.records import CANT_TELL, Codes, Floats, History, Ints, is_cant_tell
from fewlabels.snapshot.members import pool_rows, sizes_of, spots
from fewlabels.snapshot.quantity import Quantity, measure_of
from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.snapshot.systems import originals
from fewlabels.store.draws import DrawRecord

_ANSWERS = pa.list_(pa.struct(dict.fromkeys(("labeler", "label", "purpose", "time"), pa.string())))
MOST_TOTALS = 1000


def export_table(snapshot: Snapshot) -> pa.Table:
    evidence, queue = snapshot.before_review.evidence, snapshot.draws
    # Rows still queued stay secret: a round's size is in `round_size`.
    reached = [draw for draw in queue if draw.state != "queued"]
    standing, weight = snapshot.replay.standing, snapshot.weight()
    seeds = sorted(standing.keys() - {draw.row for draw in reached})
    n_seeds, rows = len(seeds), seeds + [draw.row for draw in reached]
    answers = [standing.get(row) for row in rows]

    def drawn(values: list[Any], kind: pa.DataType) -> pa.Array:
        return pa.array([None] * n_seeds + values, kind)

    history = evidence.history
    counted = {(step.number, row) for step in evidence.steps for row in step.rows.tolist()}
    round_weights = _round_weights(evidence, reached)
    frames = [history.frames[history.rounds[draw.round].frame] for draw in reached]
    steps = snapshot.evidence.steps if snapshot.is_reviewed else []
    chances = {row: p for s in steps for row, p in zip(s.rows.tolist(), s.chance, strict=True)}
    table = pa.table(
        {
            "round": drawn([draw.round for draw in reached], pa.int64()),
            "position": drawn([draw.position for draw in reached], pa.int64()),
            "key": drawn([draw.key for draw in reached], pa.string()),
            "probability": drawn([draw.probability for draw in reached], pa.float64()),
            "stands_for": pa.array(
                [evidence.frame.d[row] for row in seeds]
                + [frame.d[draw.row] for frame, draw in zip(frames, reached, strict=True)],
                pa.float64(),
            ),
            "weight": weight[rows],
            "counted": drawn([(draw.round, draw.row) in counted for draw in reached], pa.bool_()),
            "round_size": drawn([len(history.rounds[d.round].rows) for d in reached], pa.int64()),
            "round_weight": drawn(round_weights, pa.float64()),
            "labeler": pa.array([answer and answer.labeler for answer in answers], pa.string()),
            "time": pa.array(
                [answer and datetime.fromtimestamp(answer.time, UTC) for answer in answers],
                pa.timestamp("ms", "UTC"),
            ),
            "blind": pa.array([answer and bool(answer.blind) for answer in answers], pa.bool_()),
            "corrected": pa.array([a and a.kind == "correction" for a in answers], pa.bool_()),
            "answers": pa.nulls(len(rows)),  # which are each member's own
            "review_probability": pa.array([chances.get(row) for row in rows], pa.float64()),
            "in_pool": ~snapshot.is_outside()[rows],
            "answer_weight": _answer_weights(evidence, rows),
            "order": drawn(_orders(history, reached), pa.float64()),
            "belief": _beliefs(snapshot, history, reached, n_seeds),
            "comment": pa.array(map(snapshot.comment, rows), pa.string()),
        }
    )
    return _by_member(snapshot, table, rows)


def _answer_weights(evidence: Evidence, rows: list[int]) -> Floats:
    """A row that was drawn twice has it all on its first line."""
    weights, first = np.zeros(len(rows)), np.unique(np.array(rows, np.intp), return_index=True)
    weights[first[1]] = evidence.answer_mass[first[0]]
    return weights


def _orders(history: History, reached: list[DrawRecord]) -> list[float | None]:
    found: list[float | None] = []
    for number, draws in groupby(reached, lambda draw: draw.round):
        order = history.fit(history.rounds[number].fit).order
        found += [None if order is None else float(order[draw.row]) for draw in draws]
    return found


def _beliefs(
    snapshot: Snapshot, history: History, reached: list[DrawRecord], n_seeds: int
) -> pa.Array:
    """What each draw's round subtracts for it."""
    if not (isinstance(snapshot.label_type, Single) and reached):
        return pa.nulls(n_seeds + len(reached), pa.string())
    parts = []
    for number, draws in groupby(reached, lambda draw: draw.round):
        rows, beliefs = np.array([d.row for d in draws]), history.beliefs(history.rounds[number])
        parts.append(_as_beliefs(snapshot, beliefs.labels_of(rows), beliefs.probability[:, rows]))
    return pa.concat_arrays([pa.nulls(n_seeds, parts[0].type), *parts])


def _by_member(snapshot: Snapshot, table: pa.Table, rows: list[int]) -> pa.Table:
    """A line for each of the pool's rows, also in groups of which only some have a label yet."""
    label_type, standing, settings = (
        snapshot.label_type,
        snapshot.replay.standing,
        snapshot.settings,
    )
    waiting = [row for row in snapshot.drafts if row not in rows]
    rows = [*rows, *waiting]
    lines = np.repeat(np.arange(len(rows)), sizes_of(snapshot, rows))
    table = table.take(pa.array(lines, mask=lines >= table.num_rows))
    labels, status, answers = [], [], []
    for row, member in spots(snapshot, rows):
        code, state = snapshot.drafts.get(row, {}).get(member or 0), "outstanding"
        if row in standing:
            code = label_type.of_member(standing[row].value, member)
            state = "cant_tell" if is_cant_tell(code) else "labeled"
        labels.append(label_type.of_pool_rows.label(code))
        status.append(state)
        answers.append(_every_answer(snapshot, row, member))
    own = pool_rows(snapshot, rows, main := snapshot.model_names[:1])
    columns = {
        "id": own[0],
        "prediction": own[main[0]] if main else pa.nulls(len(own), pa.string()),
        "label": label_column(labels),
        "status": pa.array(status, pa.string()),
        **dict(zip(table.column_names, table.columns, strict=True)),
        "answers": pa.array(answers, _ANSWERS),
    }
    groups = own.drop_columns([settings.pool_id, *main]).columns
    return pa.table(columns | dict(zip(["group"], groups, strict=False)))


def _every_answer(snapshot: Snapshot, row: int, member: int | None) -> list[dict[str, Any]]:
    """Oldest first, and the expert's last. Only those that were undone are left out."""
    label_type = snapshot.label_type
    return [
        {
            "labeler": answer.labeler,
            "label": label_type.of_pool_rows.typed(label_type.of_member(answer.value, member)),
            "purpose": "seed" if answer.kind == "seed" else answer.purpose,
            "time": datetime.fromtimestamp(answer.time, UTC).isoformat(timespec="milliseconds"),
        }
        for replay in (snapshot.replay, snapshot.reviews)
        for answer in replay.answers.get(row, ())
    ]


def label_column(labels: list[Any]) -> pa.Array:
    if len({type(label) for label in labels if label is not None}) > 1:
        labels = [label if label is None else str(label) for label in labels]
    return pa.array(labels, None if any(x is not None for x in labels) else pa.string())


def _round_weights(evidence: Evidence, draws: list[DrawRecord]) -> list[float]:
    """In each row's part of the pool."""
    of_round = {s.number: w for s, w in zip(evidence.steps, evidence.part_weights, strict=True)}
    part = np.zeros(len(evidence.d), int) if evidence.frame.part is None else evidence.frame.part
    return [float(of_round[d.round][part[d.row]]) if d.round in of_round else 0.0 for d in draws]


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
    if not isinstance(snapshot.label_type, Single):
        own["totals"] = _totals(evidence, measure_of(snapshot, Quantity()), rows)
    else:
        beliefs, column_of = evidence.beliefs, snapshot.label_type.column_of
        own["belief"] = _as_beliefs(snapshot, beliefs.labels_of(rows), beliefs.probability[:, rows])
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


def _as_beliefs(snapshot: Snapshot, labels: Codes, probability: Floats) -> pa.Array:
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
