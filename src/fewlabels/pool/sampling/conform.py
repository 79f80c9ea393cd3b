"""Brings rows that join a study later to the columns and types of its frame."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.pool.roles.judges import read_verdicts
from fewlabels.pool.sampling.frame_table import by_threshold
from fewlabels.questions.base import LabelType
from fewlabels.records import ModelColumns, Roles
from fewlabels.values.columns import CellError, Column, convert, refuse_first, to_numbers
from fewlabels.values.credentials import masked
from fewlabels.values.paths import column_at
from fewlabels.values.text import fold, texts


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
