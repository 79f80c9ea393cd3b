"""From the rows that a scan kept to a frame's table: ids, types, classes and roles."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa

from fewlabels.errors import FewlabelsError
from fewlabels.pool.request import FrameTable, PoolRequest
from fewlabels.pool.roles.finding import Columns
from fewlabels.pool.roles.outputs import read_judges
from fewlabels.pool.roles.predict import run_model
from fewlabels.pool.roles.probabilities import find_probabilities
from fewlabels.pool.roles.records import add_fields
from fewlabels.pool.roles.scores import check_probabilities, describe_score, score_notes
from fewlabels.pool.sampling.inputs import choose_inputs, mask_credentials, without_secret_columns
from fewlabels.pool.sampling.survey import Survey, by_class
from fewlabels.pool.sources.parts import Pool
from fewlabels.questions.base import Seen
from fewlabels.records import Ints, Label, ModelColumns, Roles
from fewlabels.values.columns import (
    Column,
    distinct,
    from_codes,
    infer_type,
    placing,
    to_codes,
    to_numbers,
)
from fewlabels.values.paths import PROBA
from fewlabels.values.text import (
    as_text,
    listed,
    match_class,
    not_a_number,
    parse_number,
    quoted,
    text_list,
    texts,
)

Arrays = dict[str, Column]


def make_frame_table(
    table: pa.Table,
    positions: Ints,
    pool: Pool,
    columns: Columns,
    survey: Survey,
    request: PoolRequest,
) -> FrameTable:
    """`table` has the columns as the pool stores them, but for those of numbers."""

    def place(row: int) -> str:
        return pool.place(positions[row])

    id_, main = columns.id or "id", next(iter(columns.predictions), "")
    arrays = _typed(table, positions, pool, columns, survey.integer_ids)
    arrays |= {name: table[name] for name in request.label_type.shown_columns}
    columns, notes = without_secret_columns(arrays, columns, request, pool.name)
    predicted, span = dict(survey.predicted), survey.span if columns.score else None
    if request.model is not None:
        inputs = columns.others if columns.features is None else columns.features
        rows = pa.table({name: arrays[name] for name in (id_, *inputs)})
        outputs, kind = run_model(request.model, rows, id_, main)
        arrays |= outputs
        proba = tuple(name for name in outputs if name.startswith(PROBA))
        columns = replace(columns, score="score" if "score" in outputs else None, proba=proba)
        request = replace(request, score_kind=request.score_kind or kind)
        with placing(place):
            firsts = _model_predictions(arrays, columns, request)
        predicted = {label: int(positions[row]) for label, row in firsts.items()} | predicted
    notes += mask_credentials(arrays, columns, request)
    inherited = () if request.chosen is None else columns.show or ()
    wholes = [
        name
        for name in dict.fromkeys([*columns.others, *(columns.features or ()), *inherited])
        if name in arrays
    ]
    fields = add_fields(arrays, wholes, pool.parts[0].decimal)
    proba_of = _class_probabilities(arrays, columns, fields, request)
    columns = replace(columns, proba=tuple(proba_of.values()))
    label_type, positive, found = request.label_type.with_classes(
        Seen(
            predicted,
            survey.rows_by_prediction() if main else {},
            not pool.untyped.isdisjoint(columns.stored_predictions),
            list(proba_of),
            {name: arrays[name] for name in columns.judges},
            request.classes,
            request.pos_label,
            request.threshold,
            pool.place,
        )
    )
    classes, notes = label_type.classes, notes + found
    if request.threshold is not None and columns.score and positive is not None:
        arrays[main] = by_threshold(arrays[columns.score], request.threshold, classes, positive)
    with placing(place):
        for name in columns.predictions:
            arrays[name] = label_type.tidy_predictions(arrays[name], name, arrays.__getitem__)
    model = ModelColumns(main, threshold=request.threshold)
    if columns.score is not None:
        model = replace(model, score=columns.score, score_kind=request.score_kind)
        scores = to_numbers(arrays[columns.score])
        codes = to_codes(arrays[main], classes) if classes else positions
        model = describe_score(
            model, scores, codes, len(classes), positive, span if classes else None
        )
        notes += score_notes(model, scores, classes, positive)
    model = replace(model, proba=_proba_by_class(proba_of, classes, notes))
    with placing(place):
        chances = {name: to_numbers(arrays[name]) for name in model.proba if name}
        notes += check_probabilities(chances, label_type) if chances else []
    judges, gaps = read_judges(
        arrays, _judges(columns, request), label_type, positive, columns.pair, pool.parts[0].decimal
    )
    notes += gaps
    table = pa.table(arrays)
    features, show, said = choose_inputs(table, columns, fields, label_type, request, pool.name)
    notes += _ambiguous_numbers(table, pool, features)
    later = (
        ModelColumns(name, score, counts=by_class(survey.by_model[name], classes))
        for name, score in zip(columns.predictions[1:], columns.later_scores, strict=True)
    )
    scored = [_later_model(table, one, classes, positive) for one in later]
    models = (*[model] * bool(main), *scored, *judges)
    show = tuple(dict.fromkeys([*show, *columns.pair, *label_type.shown_columns]))
    output = show if columns.item and not columns.pair else ()
    roles = Roles(id_, models, features, show, columns.keep, output, **columns.by_role())
    used = {id_, *roles.outputs, *roles.columns_with(), *features, *show, *roles.keep}
    table = table.select([name for name in table.column_names if name in used])
    return FrameTable(table.combine_chunks(), roles, label_type, positive, (*notes, *said))


def _later_model(
    table: pa.Table, model: ModelColumns, classes: Sequence[Label], positive: int | None
) -> ModelColumns:
    if model.score is None or np.isnan(score := to_numbers(table[model.score])).all():
        return replace(model, score=None)
    codes = to_codes(table[model.prediction], classes)
    return describe_score(model, score, codes, len(classes), positive)


def _judges(columns: Columns, request: PoolRequest) -> list[ModelColumns]:
    kinds = [None if columns.predictions else request.score_kind, *[None] * len(columns.judges)]
    return [
        ModelColumns(name, score, kind, is_judge=True)
        for name, score, kind in zip(columns.judges, columns.judge_scores, kinds, strict=False)
    ]


def by_threshold(
    score: pa.ChunkedArray, threshold: float, classes: Sequence[Label], positive: int
) -> pa.Array:
    return from_codes(np.where(to_numbers(score) >= threshold, positive, 1 - positive), classes)


def refuse_duplicates(ids: pa.ChunkedArray, positions: Ints, pool: Pool) -> None:
    values, index = distinct(ids if pa.types.is_integer(ids.type) else texts(ids))
    if len(values) < len(index):
        again = int(np.argmax(index != np.arange(len(index))))
        raise FewlabelsError(
            f"{pool.place(positions[again])}: id {quoted(ids[again])} is also that of "
            f"{pool.place(positions[index[again]])}. Give every row an id of its own, or name "
            "another column with id= (--id)."
        )


def _typed(
    table: pa.Table, positions: Ints, pool: Pool, columns: Columns, integer_ids: bool
) -> Arrays:
    arrays: Arrays = {} if columns.id else {"id": pa.array(positions, pa.int64())}
    labels = (*columns.predictions, *columns.judges, *columns.columns_with(is_output=True))
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name == columns.id:
            refuse_duplicates(column, positions, pool)
            if name in pool.untyped:
                column = texts(column).cast(pa.int64() if integer_ids else pa.string())
        elif name in pool.untyped and name not in labels and column.type == pa.string():
            column = infer_type(column, pool.parts[0].decimal)
        arrays[name] = column
    return arrays


def _model_predictions(arrays: Arrays, columns: Columns, request: PoolRequest) -> dict[Label, int]:
    """Checks what the model returned, and gives each predicted class's first row."""
    main = columns.predictions[0]
    if request.threshold is not None and columns.score is None:
        raise FewlabelsError(
            "The model gives no score to compare with the threshold. Leave it out."
        )
    scanned = request.label_type.scan_predictions(arrays[main], "model", None)
    arrays[main] = request.label_type.read_predictions(arrays[main], "model", None)
    return scanned.first_rows() | request.label_type.listed_classes(arrays[main], "model")


def _class_probabilities(
    arrays: Arrays, columns: Columns, fields: Mapping[str, list[str]], request: PoolRequest
) -> dict[str, str]:
    """The first model's, by their classes as text. Those within a cell are added to `arrays`."""
    if not columns.searched:
        return {name[len(PROBA) :]: name for name in columns.proba}
    taken = {*(columns.features or ()), *columns.outputs, columns.id, *columns.columns_with()}
    free = {*columns.searched, *chain(*fields.values())} - taken | {columns.score}
    names = [name for name in arrays if name in free]
    return find_probabilities(arrays, names, arrays[columns.predictions[0]], request.classes)


def _proba_by_class(
    names: Mapping[str, str], classes: Sequence[Label], notes: list[str]
) -> tuple[str | None, ...]:
    by_class: dict[int | None, str] = {}
    exact = {as_text(label): code for code, label in enumerate(classes)}
    for label, name in names.items():
        by_class.setdefault(exact[label] if label in exact else match_class(label, classes), name)
    proba = tuple(by_class.get(code) for code in range(len(classes)))
    if unused := sorted(set(names.values()) - set(proba)):
        notes.append(f"Not used, as no class goes by the name: {listed(unused)}.")
    if any(proba) and proba.count(None) > 1:
        notes.append(
            f"{proba.count(None)} classes have no {PROBA} column. They share what the others leave."
        )
    return proba if any(proba) else ()


def _ambiguous_numbers(table: pa.Table, pool: Pool, features: Sequence[str]) -> list[str]:
    notes = []
    for name in features:
        if name in pool.untyped and table[name].type == pa.string():
            cells = [cell for cell in text_list(table[name][:200].unique()) if cell]
            unclear = [c for c in cells if parse_number(c, pool.parts[0].decimal) is None]
            if unclear and all(parse_number(cell, ".") is not None for cell in unclear):
                notes.append(f'Column "{name}" is read as text: {not_a_number(unclear[0])}')
    return notes
