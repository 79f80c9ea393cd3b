"""Seed labels as the user gives them: two lists, or a file or table."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from fewlabels.errors import FewlabelsError
from fewlabels.origin import ReadOptions
from fewlabels.pool.sources.opening import AS_FOUND
from fewlabels.pool.sources.streams import read_once
from fewlabels.pool.sources.tables import UserTable, read_table
from fewlabels.questions.base import LabelType, is_blank
from fewlabels.study.additions.label_layouts import (
    LABEL,
    TOOLS_COLUMNS,
    settled,
    unsettled,
    with_plain_labels,
)
from fewlabels.study.file import StudyFile
from fewlabels.study.labeling.answers import by_question, paired
from fewlabels.study.labeling.pairs import HEADINGS
from fewlabels.values.columns import placing
from fewlabels.values.text import plain_ids


@dataclass(frozen=True)
class GivenLabels:
    ids: Sequence[Any]  # None for a row that has none
    labels: Sequence[Any]
    places: Sequence[str]
    found: UserTable | None = None  # those rows, when they came from a table
    name: str = "The seed labels"
    n_blank: int = 0

    @property
    def table(self) -> pa.Table | None:
        """A pool's predictions may be called "label" too, and these are not those."""
        return self.found and self.found.table.drop_columns(self.found.find(LABEL))

    @property
    def decimal(self) -> str | None:
        return self.found.decimal if self.found else None

    def without_blanks(self, is_missing: Callable[[Any], bool] = is_blank) -> GivenLabels:
        kept = [index for index, label in enumerate(self.labels) if not is_missing(label)]
        return replace(
            self,
            ids=[self.ids[index] for index in kept],
            labels=[self.labels[index] for index in kept],
            places=[self.places[index] for index in kept],
            found=self.found and self.found.rows(kept),
            n_blank=self.n_blank + len(self.labels) - len(kept),
        )

    def labels_for(self, label_type: LabelType) -> list[Any]:
        return settled(self.labels, label_type, self.places)


def labels_from_lists(ids: Any, labels: Any) -> GivenLabels:
    pairs = paired(ids, labels)
    places = [f"Item {index}" for index in range(len(pairs))]
    return GivenLabels([id_ for id_, _ in pairs], [label for _, label in pairs], places)


def is_none(label: Any) -> bool:
    return label is None


def labels_by_question(
    file: StudyFile,
    ids: Any,
    labels: Any,
    question: str | None,
    synonyms: Any,
    reading: ReadOptions,
) -> list[GivenLabels | None]:
    """From `add_labels`' arguments: for each of the study's questions, what they hold for it."""
    views, named = file.questions(), question and file.about(question)
    if labels is not None:
        given = labels_from_lists(ids, labels)
        if named or not file.question_names:
            return [given if view is (named or file) else None for view in views]
        every = file.all_settings
        rows = [by_question(every, *one) for one in zip(given.labels, given.places, strict=True)]
        found = [replace(given, labels=[row.get(n) for row in rows]) for n in range(len(views))]
        return [one if one.ids else None for one in (one.without_blanks(is_none) for one in found)]
    ids, columns = read_once(ids), {view: view.settings.question for view in views}
    if file.question_names:
        wanted = [[question], [LABEL]] if question else [[name] for name in file.question_names]
        table = read_table(ids, wanted, reading)
        columns = {view: name for view, name in columns.items() if table.find(str(name))}
        columns = {named: columns.get(named)} if named else columns
    return [
        labels_from_table(
            ids,
            view.settings.pool_id,
            view.label_type.of_pool_rows.with_synonyms(synonyms),
            reading,
            columns[view],
        )
        if view in columns
        else None
        for view in views
    ]


def label_cells(table: UserTable, column: str, label_type: LabelType) -> list[Any]:
    """A column of labels, ready to be coded. Numbers are read with the file's decimal mark."""
    with placing(table.place):
        return label_type.read_cells(table.table[column], column, table.decimal)


def labels_from_table(
    source: Any,
    id_name: str,
    label_type: LabelType,
    options: ReadOptions = AS_FOUND,
    question: str | None = None,
) -> GivenLabels:
    """From the column "label", or that of the `question`. Rows with an empty one are left out."""
    column = question or LABEL
    if hasattr(source, "items") and not hasattr(source, "columns") and column not in source:
        raise FewlabelsError(
            'Labels come as a file or table with the columns id and "label", or for add_labels as '
            "two lists: add_labels(ids, labels)."
        )
    found = read_table(source, [[column]], options, TOOLS_COLUMNS).renamed(column, LABEL)
    found = with_plain_labels(found, label_type, [id_name, "id"])
    if found.find("annotation_id") and found.find("lead_time"):
        raise FewlabelsError(
            f"{found.name} is an export of Label Studio, whose id column may hold its own task "
            "numbers. If its rows came from `ask`, use `tell`. Otherwise keep only the pool's id "
            "and the label."
        )
    if all(map(found.find, ("key", *HEADINGS))):
        raise FewlabelsError(
            f"{found.name} is a sheet of pairs, each in an order of its own. Use `tell` for it, "
            "with the study that it came from."
        )
    label_column, id_column = found.find("label"), found.find(id_name) or found.find("id")
    if label_column is None or label_column == id_column:
        raise FewlabelsError(f'{found.name} needs a column "label" beside the id.')
    labels = unsettled(found, label_cells(found, label_column, label_type))
    ids = plain_ids(found.table[id_column]).to_pylist() if id_column else [""] * len(labels)
    places = list(map(found.place, range(len(labels))))
    return GivenLabels(
        [id_ or None for id_ in ids], labels, places, found, found.name
    ).without_blanks(is_blank if found.is_typed else label_type.is_missing)
