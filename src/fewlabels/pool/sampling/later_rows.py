"""Rows that join a study later: they get its columns and types, and may fill strata of its own."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.pool.roles.outputs import read_verdicts
from fewlabels.pool.roles.predict import run_model
from fewlabels.pool.sampling.frame_table import by_threshold
from fewlabels.pool.sampling.gather import Rows, smallest_hashes
from fewlabels.pool.sampling.survey import check_roles
from fewlabels.pool.sources.parts import Part, Pool
from fewlabels.pool.sources.scan import Scanner
from fewlabels.questions.base import LabelType
from fewlabels.records import Ints, Label, ModelColumns, Roles
from fewlabels.values.columns import CellError, Column, convert, refuse_first, to_numbers
from fewlabels.values.credentials import masked
from fewlabels.values.paths import column_at
from fewlabels.values.text import as_text, fold, match_class, parse_label, texts

_CHUNK_BYTES = 32 << 20  # more than a batch, since features are dear to set up


def conform(
    table: pa.Table, roles: Roles, label_type: LabelType, like: pa.Schema, decimal: str | None
) -> pa.Table:
    """A feature that is absent, or of another type, becomes null.

    So does an id that the frame's type cannot hold, such as "old-7" beside integers.
    """
    given = dict(zip(table.column_names, table.columns, strict=True))
    folded = {fold(name): column for name, column in given.items()}
    arrays = {name: given.get(name, folded.get(fold(name))) for name in like.names}
    arrays |= {
        name: column_at(table, name) for name in arrays if arrays[name] is None and "." in name
    }
    for judge in (model for model in roles.models if model.is_judge):
        if (verdicts := arrays[judge.prediction]) is not None:
            arrays[judge.prediction] = read_verdicts(verdicts, label_type, roles.pair, decimal)
    amounts = roles.columns_with(holds="amounts", is_input=False)
    for model in (model for model in roles.models if not model.is_judge):
        for name in filter(None, [model.score, *model.proba, *amounts]):
            if arrays.get(name) is not None:
                numbers = to_numbers(arrays[name], decimal, name=name)
                arrays[name] = pa.array(numbers, from_pandas=True)
        if arrays[model.prediction] is None and model is not roles.models[0]:
            # Only rows outside the frame lack it, and they are in no estimate.
            arrays[model.prediction] = arrays[roles.models[0].prediction]
        elif table.num_rows:
            arrays[model.prediction] = _predictions(arrays, model, label_type, decimal)
    columns = []
    for field in like:
        if (column := arrays[field.name]) is None:
            columns.append(pa.nulls(table.num_rows, field.type))
            continue
        converted = convert(column, field.type, decimal)
        if field.name == roles.id:  # "007" must not turn into another row's 7
            converted = pc.if_else(pc.equal(texts(converted), texts(column)), converted, None)
        elif field.name not in {*roles.kept_as_given, *label_type.shown_columns}:
            converted = masked(converted, field.name)
        columns.append(converted)
    return pa.table(columns, schema=like)


def _predictions(
    arrays: Mapping[str, Column | None],
    model: ModelColumns,
    label_type: LabelType,
    decimal: str | None,
) -> Column:
    name, column, score = model.prediction, arrays[model.prediction], arrays.get(model.score or "")
    if model.threshold is not None and model.score_class is not None and score is not None:
        refuse_first(np.isnan(to_numbers(score)), f'the score in "{model.score}" is missing.')
        return by_threshold(score, model.threshold, label_type.classes, model.score_class)
    if column is None:
        needed = name if model.threshold is None else model.score
        raise CellError(
            0, f'a row from outside the pool needs its own "{needed}". Add that column.'
        )
    if all(arrays.get(other) is not None for other in label_type.shown_columns):
        column = label_type.on_rows(column, arrays.__getitem__)
    return label_type.column_of(label_type.code_predictions(column, name, decimal))


@dataclass(frozen=True)
class RowShape:
    """What a study's rows are like."""

    roles: Roles
    label_type: LabelType
    like: pa.Schema
    decimal: str | None
    model: Any  # to run on the rows, if the first frame's predictions came from it
    may_add_classes: bool

    def to_read(self) -> list[str]:
        """The columns that the pool must have, beside the id."""
        main = next(iter(self.roles.models), ModelColumns(""))
        made: Sequence[str | None] = [main.prediction] * (main.threshold is not None)
        if self.model is not None:
            made = [main.prediction, main.score, *main.proba]
        scores = [main.score] * (self.model is None)
        names = dict.fromkeys(filter(None, [*self.like.names, *scores]))
        return [name for name in names if name not in (self.roles.id, *made)]

    def apply(self, table: pa.Table) -> tuple[pa.Table, RowShape]:
        """The rows as the study stores them, and the shape with any class that is new in them."""
        roles, table = self.roles, table if self.model is None else self._predicted(table)
        label_type = replace(self.label_type, classes=self._classes_with(table))
        table = conform(table, roles, label_type, self.like, self.decimal)
        blank = np.asarray(texts(table[roles.id])) == ""
        refuse_first(blank, f'the id in "{roles.id}" is missing, or not of the other ids\' type.')
        check_roles(table, roles, None)
        return table, replace(self, label_type=label_type)

    def _predicted(self, table: pa.Table) -> pa.Table:
        roles, main = self.roles, self.roles.models[0]
        inputs = {
            name: convert(table[name], self.like.field(name).type, self.decimal)
            for name in (roles.id, *roles.features)
        }
        outputs, _ = run_model(self.model, pa.table(inputs), roles.id, main.prediction)
        return pa.table({name: table[name] for name in (roles.id, *self.to_read())} | outputs)

    def _classes_with(self, table: pa.Table) -> tuple[Label, ...]:
        """A sample may have missed a class that the model seldom predicts."""
        classes = self.label_type.classes
        for model in self.roles.models if self.may_add_classes else ():
            if model.threshold is None and not model.is_judge:
                name = model.prediction
                scanned = self.label_type.scan_predictions(table[name], name, self.decimal)
                for text in map(as_text, scanned.labels):
                    if match_class(text, classes) is None:
                        label = text if isinstance(classes[0], str) else parse_label(text)
                        classes += (label,) * (type(label) is type(classes[0]))
        return classes


@dataclass(frozen=True)
class Rescan:
    shape: RowShape
    strata_of: Callable[[pa.Table], Ints]
    wanted: Ints  # rows of each stratum
    certain: Ints  # positions of the rows that are in no count
    seed: int

    def run(self, pool: Pool) -> tuple[Rows, Ints]:
        """A uniform sample of each stratum, and the strata's exact sizes."""
        id_ = pool.in_order([self.shape.roles.id]).names
        schema = pool.select([*id_, *self.shape.to_read()])
        n_rows = math.ceil(_CHUNK_BYTES / pool.row_bytes(schema))
        return Scanner().fold(
            self._scan, self._merged, self._none, pool, schema, "Counting", n_rows
        )

    def _scan(self, table: pa.Table, part: Part, first: int) -> tuple[Rows, Ints]:
        positions = part.start + first + np.arange(table.num_rows)
        if self.shape.roles.id not in table.column_names:
            table = table.append_column(self.shape.roles.id, pa.array(positions))
        table, _ = replace(self.shape, decimal=part.decimal).apply(table)
        rows = Rows(table, positions, self.strata_of(table))
        rows = rows.where(~np.isin(positions, self.certain))
        return self._thinned(rows), np.bincount(rows.stratum, minlength=len(self.wanted))

    def _none(self) -> tuple[Rows, Ints]:
        return Rows.none(self.shape.like), np.zeros_like(self.wanted)

    def _merged(self, a: tuple[Rows, Ints], b: tuple[Rows, Ints]) -> tuple[Rows, Ints]:
        return self._thinned(Rows.joined([a[0], b[0]])), a[1] + b[1]

    def _thinned(self, rows: Rows) -> Rows:
        return smallest_hashes(rows, self.wanted, self.certain[:0], self.seed)
