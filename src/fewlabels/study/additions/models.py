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
from fewlabels.pool.roles.outputs import describe_model
from fewlabels.pool.sampling.pairs import by_class
from fewlabels.pool.sources.addresses import public_name
from fewlabels.records import Codes, Ints, ModelColumns, ScoreKind, is_cant_tell
from fewlabels.snapshot.columns import study_column
from fewlabels.snapshot.members import pool_rows
from fewlabels.snapshot.targets import targets
from fewlabels.store import rows
from fewlabels.store.settings import write_settings
from fewlabels.study.additions.group_models import store_member_model
from fewlabels.study.additions.model_files import ModelRows, read_model_rows
from fewlabels.study.declaring import add_classes
from fewlabels.study.file import StudyFile
from fewlabels.study.repeats import keeping_repeats
from fewlabels.study.shown import chosen, narrow
from fewlabels.values.arguments import check_score_kind
from fewlabels.values.columns import placing, to_numbers
from fewlabels.values.paths import PROBA
from fewlabels.values.text import as_text, find_name, fold, match_class, quoted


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
    if file.label_type.is_list and score is not None:
        raise FewlabelsError(
            f"This is {file.label_type.study_kind}, which takes no score= (--score)."
        )
    if source is None:
        given = _own_columns(file, inside, prediction, score)
    else:
        given = read_model_rows(file, source, prediction, score, id, options)
    with file.adding(), keeping_repeats(file, "This model"):
        if file.n_rows != len(positions):
            raise FewlabelsError("Rows joined the study while the model was read. Try again.")
        add_classes(file, new_classes)
        spared = chosen(file)
        if file.settings.group:
            model = store_member_model(file, given, name or _default_name(file, source, given))
        else:
            coded = _coded(file, given, inside)
            name = name or _default_name(
                file, source, given, lambda n: _holds(file, n, inside, coded)
            )
            model = _store(file, name, given, inside, coded, score_kind)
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


def _coded(file: StudyFile, given: ModelRows, inside: Ints) -> Codes:
    label_type, name = file.label_type, given.prediction

    def beside(other: str) -> pa.ChunkedArray:
        return file.column(other).take(inside)

    with placing(given.place):
        column = label_type.on_rows(given.table[name].combine_chunks(), beside)
        coded = label_type.code_predictions(column, name, given.decimal)
        label_type.check_predictions(coded, name, beside)
    return coded


def _holds(file: StudyFile, name: str, inside: Ints, coded: Codes) -> bool:
    """Whether this column of the study is those predictions, with one for every other row too."""
    stored = file.label_type.code_guesses(file.column(name))
    return bool(not is_cant_tell(stored).any() and np.array_equal(stored[inside], coded))


def _default_name(
    file: StudyFile,
    source: Any,
    given: ModelRows,
    holds: Callable[[str], bool] = lambda name: False,
) -> str:
    """The column's name or, where the study uses that for something else, the file's."""
    taken = find_name(given.prediction, file.column_names)
    if taken and isinstance(source, str | os.PathLike) and not holds(taken):
        return Path(public_name(source)).name.partition(".")[0].strip("* ") or given.prediction
    return given.prediction


def _store(
    file: StudyFile,
    name: str,
    given: ModelRows,
    inside: Ints,
    coded: Codes,
    score_kind: ScoreKind | None,
) -> ModelColumns:
    settings, stored = file.settings, file.column_names
    classes, new = settings.classes, {}
    if taken := find_name(name, stored):
        is_model = taken in file.model_names
        if is_model or not _holds(file, taken, inside, coded):
            raise FewlabelsError(
                f'The study already has a {"model" if is_model else "column"} called "{taken}". '
                "Give the new model another name with name= (--name)."
            )
        name = taken
    else:
        # Seed rows from outside the pool count for nothing, and borrow the first model's.
        filled = file.outputs().prediction.copy()
        filled[inside] = coded
        new[name] = settings.label_type.column_of(filled)

    def carry(column: str, role: str) -> str:
        with placing(given.place):
            numbers = to_numbers(given.table[column], given.decimal, name=column)
        values = np.full(file.n_rows, np.nan, numbers.dtype)
        values[inside], called = numbers, f"{name}_{role}"
        while fold(called) in map(fold, stored):
            called += "_"
        new[called] = pa.array(values, from_pandas=True)
        return called

    score = given.score and carry(given.score, "score")
    proba_of = {match_class(column[len(PROBA) :], classes): column for column in given.proba}
    proba = tuple(
        carry(proba_of[code], PROBA + as_text(label)) if code in proba_of else None
        for code, label in enumerate(classes)
    )
    for column, values in new.items():
        rows.write_column(file.database, column, pa.chunked_array([values]))
    table = file.take(inside, [name, *filter(None, [score])])
    model = describe_model(table, name, score, score_kind, settings.label_type, settings.positive)
    counts = () if given.counts is None else by_class(given.counts, classes)
    return replace(model, proba=proba if any(proba) else (), counts=counts)
