"""An earlier study's labels, brought into the next as rows from outside its pool.

Such a row has its label, the models' outputs and its features as numbers, but none of its cells.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.errors import FewlabelsError
from fewlabels.methods.base import trust_in_outside
from fewlabels.pool.features.blocks import evenly
from fewlabels.pool.roles.outputs import read_verdicts
from fewlabels.questions.base import BadLabel
from fewlabels.questions.lists.groups import as_lists
from fewlabels.records import (
    Bools,
    Code,
    Codes,
    Features,
    Floats,
    Ints,
    ModelColumns,
    codes_by_row,
    is_cant_tell,
)
from fewlabels.results import counted
from fewlabels.snapshot.members import sizes_of
from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.store import events, rows
from fewlabels.study.additions.changes import changes
from fewlabels.study.additions.seeds import lost_columns
from fewlabels.study.file import StudyFile
from fewlabels.study.like import Earlier
from fewlabels.values.columns import CellError, Column, ColumnOf, convert, to_numbers
from fewlabels.values.credentials import masked
from fewlabels.values.text import find_name, listed, match_class

MOST_CARRIED = 1500  # a fit's cost grows with the cube of its labels
LEAST_TRUST = 0.25
BRIDGE_ROWS = 3000


def carry_labels(file: StudyFile, earlier: Earlier, pool_columns: Sequence[str]) -> list[str]:
    """Call in the transaction that makes the study. Gives what the user should hear."""
    old, name = earlier.snapshot, earlier.name
    if old.settings.question or file.settings.question:
        return [f"Set up like {name}. Labels are not passed on where there are questions."]
    kinds = old.label_type.study_kind, file.label_type.study_kind
    if kinds[0] != kinds[1]:
        raise FewlabelsError(
            f"{name} is {kinds[0]}, and this would be {kinds[1]}. Leave out like= (--like)."
        )
    changed = changes(file, old, pool_columns)
    numbers, codes, n_contradicted = _remembered(old)
    codes = np.array([_recoded(file, old, code) for code in codes.tolist()])
    fits = ~is_cant_tell(codes) & _has_known_predictions(file, old, numbers)
    numbers, codes = numbers[fits][-MOST_CARRIED:], codes[fits][-MOST_CARRIED:]
    table = _as_new_rows(file, old, numbers) if len(numbers) else None
    added, lost = numbers[:0], list[str]()
    if table is not None:
        features, lost = _features(file, old, numbers)
        added = rows.append_rows(file.database, table, -np.ones_like(numbers), features)
        lost = [
            n for n in lost_columns(file, added) if n not in file.settings.roles.features
        ] + lost
    for row, code in zip(added.tolist(), codes.tolist(), strict=False):
        events.append_event(file.database, row, "seed", code, None, True)

    notes = [f"Set up like {name}, which passes on {counted(len(added), 'label')}.", *changed]
    if n_contradicted:
        notes.append(f"Its labels contradicted {n_contradicted:,} older ones, which are left out.")
    if n_unfit := len(fits) - int(fits.sum()) * (table is not None):
        notes.append(f"{counted(n_unfit, 'label')} of it do not fit these classes or models.")
    if lost:
        notes.append(f"Its labels help less: there, {listed(lost)} was missing or of another kind.")
    return notes


def _remembered(old: Snapshot) -> tuple[Ints, Codes, int]:
    """Its labeled rows and their codes, oldest first; and how many its own labels contradict."""
    labels, reviews = old.replay.labels(), old.reviews.labels()
    values = codes_by_row(old.n_rows, labels, reviews)
    numbers = labels.rows[~is_cant_tell(values[labels.rows])]
    is_outside, history = old.is_outside()[numbers], old.history()
    older, own = numbers[is_outside], numbers[~is_outside]
    fit = None if history.latest_fit is None else history.fit(history.latest_fit)
    kept = own if fit and trust_in_outside(fit) < LEAST_TRUST else np.append(older, own)
    return kept, values[kept], len(numbers) - len(kept)


def _recoded(file: StudyFile, old: Snapshot, code: Code) -> Code:
    """NaN for a label that the new study cannot take."""
    with suppress(BadLabel):
        return file.label_type.code(old.label(code))
    return np.nan


def _has_known_predictions(file: StudyFile, old: Snapshot, numbers: Ints) -> Bools:
    known = np.ones(len(numbers), bool)
    for model in old.settings.roles.models:
        if not model.is_judge and model.prediction != model.rank:
            column = old.take(numbers, [model.prediction])[0]
            known &= ~is_cant_tell(file.label_type.code_guesses(column))
    return known


def _features(file: StudyFile, old: Snapshot, numbers: Ints) -> tuple[Floats, list[str]]:
    """Those that the rows would have in the new study, and the columns that they lack for that.

    A row that was itself carried has only the earlier study's features. A linear map translates
    those, fitted on rows of the earlier pool, whose features both studies can work out.
    """
    inside = np.flatnonzero(~old.is_outside())
    carried = old.carried_features()
    bridge = inside[evenly(len(inside), BRIDGE_ROWS if carried else 200)]
    both = np.append(bridge, numbers)
    columns, lost = {}, []
    for name in file.settings.roles.features:
        new, found = file.column(name), find_name(name, old.column_names)
        column = old.column(found).take(both) if found else pa.nulls(len(both), new.type)
        columns[name] = column = masked(convert(column, new.type))
        if column[: len(bridge)].null_count / len(bridge) > new.null_count / len(new) + 0.5:
            lost.append(name)
    table = pa.table(columns)
    values = _side_by_side(file.feature_maker().apply(table.column, len(both)))
    seen, values = values[: len(bridge)], values[len(bridge) :]
    for which, given in carried:
        made = old.feature_maker().apply(lambda name: old.column(name).take(bridge), len(bridge))
        before, is_own = _side_by_side(made), (which.start <= numbers) & (numbers < which.stop)
        if given.shape[1] == before.shape[1]:
            x, middle = before - before.mean(axis=0), seen.mean(axis=0)
            weights = np.linalg.solve(x.T @ x + np.eye(x.shape[1]), x.T @ (seen - middle))
            values[is_own] = (
                given[numbers[is_own] - which.start] - before.mean(0)
            ) @ weights + middle
    values[:, -1] = np.clip(values[:, -1], 0, 1)
    # Three digits are enough to learn from, and too few to give back a number that names someone.
    return values.astype(np.float16), lost


def _side_by_side(features: Features) -> Floats:
    return np.column_stack([features.values, features.missing_share]).astype(np.float64)


def _as_new_rows(file: StudyFile, old: Snapshot, numbers: Ints) -> pa.Table | None:
    """With the models' outputs and nothing else. None if a model has no predictions for them."""
    roles, label_type, schema = file.settings.roles, file.label_type, file.schema()

    def taken(name: str) -> pa.ChunkedArray:
        return old.column(name).take(pa.array(numbers, pa.int64()))

    words = [name for name in roles.features if schema.field(name).type == pa.string()]
    columns: dict[str, Column] = dict.fromkeys(words, pa.repeat("", len(numbers)))
    if roles.hint and (found := find_name(roles.hint, old.column_names)):
        columns[roles.hint] = read_verdicts(taken(found), label_type)
    for name, text in zip(label_type.shown_columns, old.label_type.shown_columns, strict=False):
        # Spans are places in a text, whose length is all that counts.
        columns[name] = pc.binary_repeat("_", pc.utf8_length(taken(text)).cast(pa.int64()))
    for index, model in enumerate(roles.models):
        # A model of a new name takes the place of the one that stood there, or of the first.
        alike = [one for one in old.settings.roles.models if _kind(one) == _kind(model)]
        same = [one for one in alike if one.prediction == model.prediction]
        if before := next(iter(same or alike[index:] or alike), None):
            try:
                columns |= _outputs(file, model, old, before, taken)
            except CellError:
                return None
        elif not model.is_judge:
            return None
    sizes = np.array(sizes_of(old, numbers.tolist()))
    for name in set(label_type.member_columns) - columns.keys():
        kind = schema.field(name).type.value_type
        columns[name] = as_lists(pa.nulls(int(sizes.sum()), kind), sizes)
    return pa.table(
        [
            convert(columns[field.name], field.type)
            if field.name in columns
            else pa.nulls(len(numbers), field.type)
            for field in schema
        ],
        schema=schema,
    )


def _kind(model: ModelColumns) -> tuple[bool, ...]:
    return model.is_judge, model.rank is None, model.rank == model.prediction


def _outputs(
    file: StudyFile, model: ModelColumns, old: Snapshot, before: ModelColumns, taken: ColumnOf
) -> dict[str, Column]:
    """The earlier model's, under this one's names, as far as they mean the same."""
    label_type, columns = file.label_type, {model.prediction: taken(before.prediction)}
    if not model.is_judge and model.prediction != model.rank:
        given = columns[model.prediction]
        label_type.code_predictions(given, model.prediction)  # refuses what the study cannot take
        columns[model.prediction] = label_type.tidy_predictions(given, model.prediction)
    if model.rank and before.rank:
        columns[model.rank] = taken(before.rank)
    is_alike = (model.score_kind, file.label(model.score_class)) == (
        before.score_kind,
        old.label(before.score_class),
    )
    if model.score and before.score and is_alike:
        columns[model.score] = score = taken(before.score)
        if (factor := model.score_scale / before.score_scale) != 1:
            columns[model.score] = pa.array(factor * to_numbers(score), from_pandas=True)
    for label, name in zip(label_type.classes, model.proba, strict=False):
        code = match_class(label, old.settings.classes[: len(before.proba)])
        if name and code is not None and (source := before.proba[code]):
            columns[name] = taken(source)
    return columns
