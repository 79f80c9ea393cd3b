"""The one door for labels from a file: seed labels, samples drawn elsewhere, sheets and exports."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fewlabels.errors import NOTHING_RECORDED, FewlabelsError
from fewlabels.pool.sources.tables import UserTable
from fewlabels.questions.base import is_blank
from fewlabels.questions.lists.items import as_python
from fewlabels.results import counted
from fewlabels.store.settings import write_settings
from fewlabels.study.additions.joins import checked_ids, first_mismatch, places_of, witnesses
from fewlabels.study.additions.label_layouts import LABEL, given_column
from fewlabels.study.file import StudyFile
from fewlabels.values.columns import CellError, Column, placing
from fewlabels.values.text import fold

Spot = tuple[int, int | None]  # a study's row and, if that is a group, its member

# The chance that so many empty lists would all come last.
_UNTOUCHED, _DOUBTFUL = 1e-4, 0.1


class Screened(NamedTuple):
    ids: list[Any]
    labels: list[Any]  # None for a row that nobody has labeled
    notes: list[str]


def add_synonyms(file: StudyFile, synonyms: Any) -> None:
    """The study keeps them, for later files too."""
    if (label_type := file.label_type.with_synonyms(synonyms)) != file.label_type:
        replace(label_type, synonyms={}).with_synonyms(synonyms).check_synonyms()
        write_settings(file.database, replace(file.settings, label_type=label_type))


def screened(
    file: StudyFile,
    found: UserTable,
    ids: Sequence[Any],
    labels: Sequence[Any],
    by_key: Sequence[Spot | None] | None = None,
    *,
    may_be_outside: bool = False,
    is_submitted: bool = False,
) -> Screened:
    """A file's ids and labels, once they have been held against the study's rows.

    `by_key` has the rows of a sheet that has keys. `is_submitted` says that the tool lists only
    rows that someone has answered.
    """

    def column_of(name: str) -> Column | None:
        is_ours = fold(name) == LABEL or (by_key and name in file.settings.roles.pair)
        return None if is_ours else given_column(found, name)

    if by_key is None:
        ids, notes = checked_ids(file, ids, column_of, found.place, found.decimal, may_be_outside)
        spots = [None if id_ is None else file.locate(id_) for id_ in ids]
        sides = dict(zip(map(fold, file.settings.roles.pair), "ab", strict=False))
        labels = [sides.get(fold(x), x) if isinstance(x, str) else x for x in labels]
    else:
        spots, notes = list(by_key), []
        shared = {w: column_of(w.name) for w in witnesses(file, lambda n: column_of(n) is not None)}
        if fault := first_mismatch(file, shared, places_of(file, spots), has_keys=True):
            remedy = "A column may have been sorted or pasted on its own. Undo that."
            raise fault.error(found.place(fault.index), "this key", remedy)
    labels, label_type = list(labels), file.label_type
    rows = [None if spot is None else spot[0] for spot in spots]
    if not is_submitted:
        notes += _drop_untouched(file, found, rows, labels)
    try:
        labels = label_type.labels_on_rows(
            labels, [None if r is None else file.cells(r) for r in rows]
        )
    except CellError as error:
        raise FewlabelsError(f"{error.at(found.place(error.index))} {NOTHING_RECORDED}") from None
    if file.model_names and not file.settings.roles.pair:
        known = [None if row is None else label for row, label in zip(rows, labels, strict=True)]
        with placing(found.place):
            label_type.check_names(known, file.outputs().prediction[[row or 0 for row in rows]])
    return Screened(list(ids), labels, notes)


def _drop_untouched(
    file: StudyFile, found: UserTable, rows: list[int | None], labels: list[Any]
) -> list[str]:
    """Tools write an empty list for a row that nobody has opened, and those rows come last."""
    given = [index for index, label in enumerate(labels) if not is_blank(label)]
    empty = as_python(file.label_type.empty_label)
    is_empty = [as_python(labels[index]) == empty for index in given]
    last = given[len(given) - [*is_empty[::-1], False].index(False) :]
    prediction = file.outputs().prediction
    n_predicted = sum(
        bool(prediction[row].content) for index in last if (row := rows[index]) is not None
    )
    if 2 * n_predicted <= len(last):  # the model sees nothing there either
        return []
    shares = (sum(is_empty) - np.arange(len(last))) / (len(given) - np.arange(len(last)))
    chance, none = float(shares.prod()), 'write "none" for its label'
    if chance < _UNTOUCHED:
        for index in last:
            labels[index] = None
        return [
            f"The last {counted(len(last), 'row')} of {found.name} are all empty, as a tool leaves "
            f"rows that nobody has opened, and were left out. If a row truly has nothing, {none}."
        ]
    if found.find("Comments") and (chance < _DOUBTFUL or len(last) == len(given)):
        raise FewlabelsError(
            f"{found.place(last[0])}: from here on every label is empty, which doccano also writes "
            f"for rows that nobody has opened. {NOTHING_RECORDED}\nExport only the approved rows. "
            f"If a row truly has nothing, {none}."
        )
    return []
