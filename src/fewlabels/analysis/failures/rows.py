"""The labeled rows, and the errors among them."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from fewlabels.analysis.export import label_column
from fewlabels.metrics.registry import with_model
from fewlabels.records import Codes, Ints, codes_by_row, is_cant_tell
from fewlabels.snapshot.members import pool_rows, sizes_of, spots
from fewlabels.snapshot.quantity import Quantity, binding_of, model_index
from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.snapshot.systems import folded

NO_TEST_SET = (
    "These rows were not drawn uniformly, so by themselves they are no test set. "
    'Weighted by "weight" (sample_weight= in scikit-learn), they stand for the pool.'
)
NO_WEIGHTS = (
    "No drawn row has a label yet. Seed labels are no test set, and no weight makes them one."
)


def labeled_rows(snapshot: Snapshot) -> pa.Table:
    """After a review, those with the expert's labels, which the estimates are then about."""
    evidence = snapshot.evidence
    labels = evidence.history.labels.usable()
    labels = labels.where(~snapshot.is_outside()[labels.rows])
    weight = (evidence.answer_mass * folded(snapshot, snapshot.weight()))[labels.rows]
    own = {"weight": pa.array(weight, mask=np.full(len(weight), not evidence.shares))}
    table = _table(snapshot, labels.rows, labels.values, own, snapshot.column_names)
    return table.replace_schema_metadata({"note": NO_TEST_SET if evidence.shares else NO_WEIGHTS})


def known_errors(snapshot: Snapshot, quantity: Quantity) -> tuple[Ints, Codes, str]:
    """The pool's rows with a label that is not the prediction, those labels, and their order."""
    snapshot.label_type.require("errors")
    outputs = with_model(binding_of(snapshot, quantity), "A list of errors").outputs
    first, reviewed = snapshot.before_review.evidence, snapshot.reviews.labels()
    values = codes_by_row(snapshot.n_rows, first.history.labels, reviewed)
    rows = first.pool_rows[~is_cant_tell(values[first.pool_rows])]
    labels = values[rows]
    is_wrong = labels != outputs.prediction[rows]
    if outputs.has_verdict is not None:
        is_wrong &= outputs.has_verdict[rows]
    badness, order = snapshot.label_type.rank_errors(labels, rows, outputs)
    chosen = np.flatnonzero(is_wrong)[np.argsort(-badness[is_wrong], kind="stable")]
    return rows[chosen], labels[chosen], order


def error_rows(snapshot: Snapshot, quantity: Quantity) -> pa.Table:
    rows, labels, _ = known_errors(snapshot, quantity)
    roles = snapshot.settings.roles
    model = roles.models[number := model_index(snapshot, quantity.model)]
    names = filter(None, [model.prediction, model.score, *roles.show, *roles.keep])
    own = {}
    pairs = zip(labels.tolist(), snapshot.outputs(number).prediction[rows].tolist(), strict=True)
    if any(marked := [_marked(snapshot.label_type.differences(*pair)) for pair in pairs]):
        own["differences"] = pa.array(marked)
    return _table(snapshot, rows, labels, own, names)


def _marked(pieces: list[tuple[str, str]]) -> str:
    """As in "the [cat -> hat] sat [down -> ]", from the label to the prediction."""
    return " ".join(said if said == heard else f"[{said} -> {heard}]" for said, heard in pieces)


def _table(
    snapshot: Snapshot, rows: Ints, codes: Codes, own: dict[str, pa.Array], names: Iterable[str]
) -> pa.Table:
    """A pool's column that has the name of one of ours becomes "pool_<name>"."""
    if any(comments := list(map(snapshot.comment, rows.tolist()))):
        own = {**own, "comment": pa.array(comments, pa.string())}
    owners = np.repeat(np.arange(len(rows)), sizes_of(snapshot, rows.tolist()))
    own = {name: column.take(owners) for name, column in own.items()}
    members = (member for _, member in spots(snapshot, rows.tolist()))
    codes = np.array(list(map(snapshot.label_type.of_member, codes[owners], members)))
    labels = list(map(snapshot.label_type.of_pool_rows.label, codes.tolist()))
    pool = pool_rows(snapshot, rows.tolist(), list(names))
    id_ = pool.column_names[0]
    columns = {id_: pool[id_], "label": label_column(labels), **own}
    for name in pool.column_names[1:]:
        free = name
        while free in columns:
            free = f"pool_{free}"
        columns[free] = pool[name]
    return pa.table(columns).filter(pa.array(~is_cant_tell(codes)))
