"""Adding a model to a study, so that the labels already bought evaluate it too."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from fewlabels.errors import FewlabelsError
from fewlabels.origin import ReadOptions
from fewlabels.pool.roles.scores import check_places, checked_ranks, describe_score
from fewlabels.pool.sampling.survey import by_class
from fewlabels.pool.sources.addresses import public_name
from fewlabels.records import Ints, ModelColumns, ScoreKind, is_cant_tell
from fewlabels.snapshot.columns import study_column
from fewlabels.snapshot.members import member_column, owners, pool_rows, spots
from fewlabels.snapshot.targets import targets
from fewlabels.store import rows
from fewlabels.store.settings import write_settings
from fewlabels.study.additions.model_files import ModelRows, read_model_rows, takes_ranks
from fewlabels.study.declaring import add_classes
from fewlabels.study.file import StudyFile
from fewlabels.study.repeats import keeping_repeats
from fewlabels.study.shown import chosen, narrow
from fewlabels.values.arguments import check_score_kind
from fewlabels.values.columns import placing, to_numbers
from fewlabels.values.paths import PROBA
from fewlabels.values.text import as_text, find_name, match_class, quoted

Stored = tuple[pa.Array, Callable[[str], bool]]  # the outputs, and whether a column has them


def add_model(
    file: StudyFile,
    source: Any,
    *,
    prediction: str,
    name: str | None,
    score: str | None,
    score_kind: ScoreKind | None,
    id: str | None,
    new_classes: Any,
    aim_at_difference: bool,
    options: ReadOptions,
) -> str:
    check_score_kind(score_kind)
    if name is not None and not (name := str(name).strip()):
        raise FewlabelsError("The model's name is empty. Give it one, or leave name= out.")
    database = file.database
    positions = rows.read_positions(database)
    inside = np.flatnonzero(positions >= 0)
    if score is not None:
        file.label_type.require("score")
    if source is None:
        given = _own_columns(file, inside, prediction, score)
    else:
        given = read_model_rows(file, source, prediction, score, id, options)
    with file.adding(), keeping_repeats(file, "This model"):
        if file.n_rows != len(positions):
            raise FewlabelsError("Rows joined the study while the model was read. Try again.")
        add_classes(file, new_classes)
        spared = chosen(file)
        model = _store(file, given, name, source, score_kind)
        settings = file.settings
        roles = replace(settings.roles, models=(*settings.roles.models, model))
        aimed = settings.aim_at_difference or aim_at_difference
        declared = (*settings.declared_scores, *filter(None, [score_kind and model.score]))
        settings = replace(settings, roles=roles, aim_at_difference=aimed, declared_scores=declared)
        write_settings(database, settings)
        targets(file.snapshot())  # refuses an aim that this model cannot serve
        own = [name for name in (given.prediction, given.score) if name]
        narrow(file, set(spared) - {model.prediction, *own}, own * (source is None))
    return model.prediction


def _own_columns(file: StudyFile, inside: Ints, prediction: str, score: str | None) -> ModelRows:
    prediction = study_column(file, prediction)
    score = None if score is None else study_column(file, score)
    table = pool_rows(file, inside.tolist(), [prediction, *filter(None, [score])])
    return ModelRows(table, prediction, score, (), lambda row: f"Id {quoted(table[0][row])}", None)


def _store(
    file: StudyFile, given: ModelRows, name: str | None, source: Any, score_kind: ScoreKind | None
) -> ModelColumns:
    """Its default name is its column's or, where that is in use for something else, its file's."""
    with placing(given.place):
        values, is_in = (_ranks if takes_ranks(file) else _predictions)(file, given)
    taken = find_name(name or given.prediction, file.column_names)
    if not name and taken and isinstance(source, str | os.PathLike) and not is_in(taken):
        name = Path(public_name(source)).name.partition(".")[0].strip("* ")
    name = name or given.prediction
    if (taken := find_name(name, file.column_names)) is None:
        file.add_column(name, values)
    elif (is_model := taken in file.model_names) or not is_in(taken):
        raise FewlabelsError(
            f'The study already has a {"model" if is_model else "column"} called "{taken}". '
            "Give the new model another name with name= (--name)."
        )
    model = ModelColumns(name := taken or name, rank=name if takes_ranks(file) else None)
    return _with_scores(file, given, model, score_kind)


def _predictions(file: StudyFile, given: ModelRows) -> Stored:
    label_type, name = file.label_type.of_pool_rows, given.prediction
    inside, first = ~file.is_outside()[owners(file)], file.outputs().prediction

    def beside(other: str) -> pa.ChunkedArray:
        return member_column(file, other).filter(inside)

    def is_in(other: str) -> bool:
        stored = label_type.code_guesses(member_column(file, other))
        return bool(not is_cant_tell(stored).any() and np.array_equal(stored[inside], coded))

    column = label_type.on_rows(given.table[name].combine_chunks(), beside)
    coded = label_type.code_predictions(column, name, given.decimal)
    label_type.check_predictions(coded, name, beside)
    # Rows from outside the pool count for nothing, and borrow the first model's.
    filled, outside = np.empty(len(inside), coded.dtype), np.flatnonzero(file.is_outside())
    filled[~inside] = [
        file.label_type.of_member(first[r], at) for r, at in spots(file, outside.tolist())
    ]
    filled[inside] = coded
    return label_type.column_of(filled), is_in


def _ranks(file: StudyFile, given: ModelRows) -> Stored:
    """Other pools' groups count for nothing, so any order will do for them."""
    name, group = given.prediction, owners(file)
    ranks, inside = np.arange(len(group)), ~file.is_outside()[group]
    ranks[inside] = checked_ranks(given.table[name], name, given.decimal)
    check_places(ranks[inside].astype(np.float64), group[inside], name)
    values = pa.array(ranks, pa.int64())
    return values, lambda other: file.flat(other).combine_chunks() == values


def _with_scores(
    file: StudyFile, given: ModelRows, model: ModelColumns, score_kind: ScoreKind | None
) -> ModelColumns:
    classes, inside = file.settings.classes, ~file.is_outside()

    def carry(column: str, role: str) -> str:
        with placing(given.place):
            numbers = to_numbers(given.table[column], given.decimal, name=column)
        values = np.full(file.n_rows, np.nan, numbers.dtype)
        values[inside], called = numbers, f"{model.prediction}_{role}"
        while find_name(called, file.column_names):
            called += "_"
        file.add_column(called, pa.array(values, from_pandas=True))
        return called

    if given.score:
        model = replace(model, score=(score := carry(given.score, "score")), score_kind=score_kind)
        codes = file.label_type.code_predictions(file.column(model.prediction), model.prediction)
        scores = to_numbers(file.column(score))[inside]
        model = describe_score(model, scores, codes[inside], len(classes), file.settings.positive)
    proba_of = {match_class(column[len(PROBA) :], classes): column for column in given.proba}
    proba = tuple(
        carry(proba_of[code], PROBA + as_text(label)) if code in proba_of else None
        for code, label in enumerate(classes)
    )
    counts = by_class(given.counts, classes)
    return replace(model, proba=proba if any(proba) else (), counts=counts * any(counts))
