"""Picking a study's rows out of another model's outputs, which may be larger than memory."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from operator import iadd
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.errors import FewlabelsError
from fewlabels.origin import ReadOptions
from fewlabels.pool.request import PoolRequest
from fewlabels.pool.roles.finding import find_columns
from fewlabels.pool.sampling.survey import Keys, Surveyor
from fewlabels.pool.sources.columnar import with_class_numbers
from fewlabels.pool.sources.opening import open_pool
from fewlabels.pool.sources.parts import Part, Pool
from fewlabels.pool.sources.scan import Scanner
from fewlabels.records import Ints
from fewlabels.snapshot.members import member_column, owners
from fewlabels.store import rows
from fewlabels.study.additions.joins import Mismatch, first_mismatch, witnesses
from fewlabels.study.aims import is_ranking
from fewlabels.study.file import StudyFile
from fewlabels.values.text import fold, is_text, plain_ids, quoted, texts

Found = tuple[pa.Table, Callable[[int], str]]  # rows, and where each is in its file

_MOST_KEYS, _FEW_VALUES = 10, 5


@dataclass(frozen=True)
class ModelRows:
    """A model's columns as they were given, with a row for each of the study's pool rows."""

    table: pa.Table
    prediction: str
    score: str | None
    proba: tuple[str, ...]
    place: Callable[[int], str]
    decimal: str | None
    counts: Counter[str] = field(default_factory=Counter)  # of the whole pool's predictions


def takes_ranks(file: StudyFile) -> bool:
    return is_ranking(file.settings.metrics[0])


def read_model_rows(
    file: StudyFile,
    source: Any,
    prediction: str,
    score: str | None,
    id: str | None,
    options: ReadOptions,
) -> ModelRows:
    settings = file.settings
    rank = settings.roles.models[0].rank if takes_ranks(file) else None
    pool = open_pool(source, [[prediction], [rank or prediction]], options)
    if prediction == "prediction" and rank and not pool.find(prediction):
        prediction = rank
    prediction = pool.need(prediction, "prediction")
    request = PoolRequest(predictions=[prediction], score=score, label_type=file.label_type)
    found = find_columns(pool, request)
    # Beside a prediction column of another name, "score" is probably the first model's.
    is_usual, prediction = fold(prediction) == "prediction", found.predictions[0]
    score, proba = found.score if is_usual or score else None, found.proba * is_usual
    pool = with_class_numbers(pool, [prediction], file.label_type)
    names = list(dict.fromkeys([prediction, *filter(None, [score]), *proba]))

    positions = rows.read_positions(file.database)[owners(file)]
    places = np.flatnonzero(positions >= 0)
    ids = file.flat(settings.pool_id).take(places).combine_chunks()
    go_by_position = np.array_equal(ids.to_numpy(zero_copy_only=False), positions[places])
    id_column, counts, n_pool_rows = None, Counter[str](), round(float(file.frame().d.sum()))
    if id is not None or pool.find(settings.pool_id) or not go_by_position:
        id_column = pool.need(id or settings.pool_id, "id")
    # Counts of the predictions show how many rows of each class a sampled frame lacks.
    wants_counts = bool(settings.classes) and not file.frame().is_whole_pool
    if id_column is None or wants_counts:
        keys = Keys(None, prediction, None, (), None, file.label_type)
        pool, survey, _ = Surveyor(keys).survey(pool.with_paths(names), Scanner())
        if id_column is None and survey.n_rows != n_pool_rows:
            raise FewlabelsError(
                f"{pool.name}: it has no id column, and {survey.n_rows:,} rows where the pool has "
                f"{n_pool_rows:,}. Add the ids, or give a row for each of the pool's, in its order."
            )
        if wants_counts and survey.n_rows >= n_pool_rows:
            counts = survey.rows_by_prediction()

    decimal = options.decimal or pool.parts[0].decimal
    table, place = _joined_rows(file, pool, names, id_column, ids, places, decimal)
    return ModelRows(table, prediction, score, proba, place, decimal, counts)


def _joined_rows(
    file: StudyFile,
    pool: Pool,
    names: list[str],
    id_column: str | None,
    ids: pa.Array,
    places: Ints,
    decimal: str | None,
) -> Found:
    """As `_rows_with_ids`, checked by what else the rows share with the study's at `places`.

    Rows that have no ids and are in another order are found by the column that shows it.
    """
    shared = {
        one: str(pool.find(one.name))
        for one in witnesses(file, lambda name: pool.find(name) not in (None, id_column, *names))
    }
    names = [*names, *shared.values()]

    def mismatch(table: pa.Table) -> Mismatch | None:
        columns = {one: table[name] for one, name in shared.items()}
        return first_mismatch(file, columns, places, decimal=decimal)

    table, place = _rows_with_ids(pool, names, id_column, ids)
    if (fault := mismatch(table)) is None:
        if id_column is None and not shared:
            _require_same_order(file, pool, names, ids, places)
        return table, place
    if id_column is None:
        keys = member_column(file, fault.column).take(places).combine_chunks()
        with suppress(FewlabelsError):
            found = _rows_with_ids(pool, names, pool.find(fault.column), keys)
            if mismatch(found[0]) is None:
                return found
    joined_by = f"id {quoted(ids[fault.index])}" if id_column else "that position"
    remedy = "Give the model's predictions for this pool's rows, with the pool's own ids."
    raise fault.error(place(fault.index), joined_by, remedy)


def _require_same_order(
    file: StudyFile, pool: Pool, names: list[str], ids: pa.Array, places: Ints
) -> None:
    """A column of the pool in another order shows that positions differ, whatever its name."""

    def may_be_key(kind: pa.DataType) -> bool:
        return bool(is_text(kind) or pa.types.is_integer(kind))

    others = [one.name for one in pool.schema if one.name not in names and may_be_key(one.type)]
    if not (others and file.frame().is_whole_pool):
        return
    table = _rows_with_ids(pool, others[:_MOST_KEYS], None, ids)[0]
    outputs = {n for model in file.settings.roles.models for n in (model.prediction, model.rank)}
    own = (n for n in file.column_names if n not in outputs and may_be_key(file.column(n).type))
    ours = {name: texts(member_column(file, name).take(places)) for name in own}
    in_order = {name: column.sort() for name, column in ours.items()}
    for name in others[:_MOST_KEYS]:
        theirs = texts(table[name])
        values = theirs.sort()
        alike = [one for one in ours if in_order[one] == values]
        # Two columns of a few values may well have the same counts by chance.
        is_telling = len(theirs.unique()) > _FEW_VALUES
        if alike and is_telling and not any(ours[one] == theirs for one in alike):
            raise FewlabelsError(
                f'{pool.name}: it has no id column, and its "{name}" is the pool\'s "{alike[0]}" '
                "in another order, so rows cannot be matched by position. Give the file the "
                "pool's ids or its order. If that column means something else, remove it."
            )


def _rows_with_ids(pool: Pool, names: list[str], id_column: str | None, ids: pa.Array) -> Found:
    """These columns, with the one row that has each id. With no `id_column`, ids are positions."""
    id_texts = plain_ids(ids)
    id_order = np.argsort(numbers := ids.to_numpy()) if ids.type == pa.int64() else None

    def look_up(given: pa.Array) -> Ints:
        if id_order is None or not pa.types.is_signed_integer(given.type) or given.null_count:
            typed = plain_ids(given)
            if id_order is not None:  # pandas saves whole numbers beside a gap as "101.0"
                typed = pc.replace_substring_regex(typed, r"\.0$", "")
            return np.asarray(pc.index_in(typed, id_texts).fill_null(-1))
        nearest = id_order.take(np.searchsorted(numbers, given, sorter=id_order), mode="clip")
        return np.where(numbers[nearest] == given.to_numpy(), nearest, -1)

    def pick(batch: pa.RecordBatch, part: Part, first: int) -> list[tuple[Any, Ints, Ints, Part]]:
        at = first + np.arange(batch.num_rows)
        which = look_up(batch[id_column] if id_column else pa.array(part.start + at))
        keep = np.flatnonzero(which >= 0)
        return [(batch.select(names).take(keep), which[keep], at[keep], part)]

    pool = pool.with_paths([*names, id_column])
    schema = pool.select([*names, *filter(None, [id_column])])
    pieces = Scanner().fold(pick, iadd, list, pool, schema, "Reading")
    which = np.concatenate([np.empty(0, np.intp), *(piece[1] for piece in pieces)])

    def place(index: int) -> str:
        return Part.place(*[(part, row) for _, _, at, part in pieces for row in at][index])

    counts = np.bincount(which, minlength=len(ids))
    if counts.max() > 1:
        first, again = map(place, np.flatnonzero(which == counts.argmax())[:2])
        raise FewlabelsError(
            f"{again}: id {quoted(ids[int(counts.argmax())])} is also that of {first}. Give each "
            "id one prediction."
        )
    if n_lacking := int((counts == 0).sum()):
        raise FewlabelsError(
            f"{pool.name}: it lacks {n_lacking:,} of the study's {len(ids):,} rows, such as id "
            f"{quoted(ids[int(counts.argmin())])}. Give the model's prediction for the whole pool."
        )
    table, order = pa.Table.from_batches([piece[0] for piece in pieces]), np.argsort(which)
    return table.take(order), lambda row: place(order[row])
