"""From a pool of any size to the frame that stands for it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from fewlabels.errors import FewlabelsError, about_question
from fewlabels.origin import KeyColumns, ScanOrigin
from fewlabels.pool.request import FrameTable, PoolRequest, PoolSample, default_frame_size
from fewlabels.pool.roles.finding import Columns, find_columns, header_needs, sharing_a_pool
from fewlabels.pool.roles.lists import with_list_type
from fewlabels.pool.sampling.frame_table import make_frame_table
from fewlabels.pool.sampling.gather import Gatherer, chance_for, smallest_hashes
from fewlabels.pool.sampling.lookup import file_marks
from fewlabels.pool.sampling.strata import allocate, choose_strata, lowest_of_top
from fewlabels.pool.sampling.survey import Keys, Survey, Surveyor, by_class, rare_pairs
from fewlabels.pool.sources.addresses import absolute_name
from fewlabels.pool.sources.columnar import are_numbers, with_class_numbers
from fewlabels.pool.sources.opening import open_pool
from fewlabels.pool.sources.parts import Pool
from fewlabels.pool.sources.scan import Scanner, open_scanner
from fewlabels.records import CERTAIN, ROLES, Frame, Ints
from fewlabels.values.text import texts

_HEAVY = 4  # times the mean weight


class RowScan:
    """A frame of rows that are drawn one by one."""

    def with_columns(self, pool: Pool, request: PoolRequest) -> PoolRequest:
        """With any that the drawing needs."""
        return request

    def choose(
        self, pool: Pool, scanner: Scanner, certain: Ints, frame_size: int
    ) -> tuple[Ints, int]:
        """The positions of the rows to keep in any case, and how many others to draw from."""
        return certain, (pool.n_rows or 0) - len(certain)


def scan_pool(source: Any, request: PoolRequest, scan: RowScan | None = None) -> PoolSample:
    """Counts the rows by their few key columns, then reads the other columns once.

    With the strata's sizes known, the second step holds little more than the frame itself.
    """
    pool, scan = open_pool(source, header_needs(request), request.read_options), scan or RowScan()
    request = scan.with_columns(pool, request)
    pool_columns, asked = tuple(pool.schema.names), [request, *request.other_questions]
    requests, found = [], []
    for one in asked:
        with about_question(one.question):
            pool, one, columns = _with_roles(pool, one)
        requests.append(one)
        found.append(columns)
    questions = list(zip(requests, sharing_a_pool(found), strict=True))
    (request, columns), *others = questions
    to_read = [name for _, one in questions for name in one.to_read()]
    pool = pool.with_paths(to_read)
    schema = pool.in_order(to_read)
    key_columns = _key_columns(columns, request)
    keys = Keys.of(key_columns, request.label_type)
    sought = texts(request.seed_ids).to_pylist()
    frame_size = request.frame_size or default_frame_size(
        pool.row_bytes(schema), [one.label_type for one in requests]
    )
    with open_scanner(request.scheduler, request.progress) as scanner:
        surveyor = Surveyor(keys, sought, columns.predictions[1:], columns)
        pool, survey, signatures = surveyor.survey(pool, scanner)
        survey = _with_telling_rows_apart(surveyor, survey, pool, scanner, frame_size)
        surveys = [survey, *(_survey_for(*one, pool, scanner) for one in others)]
        certain, n_others = scan.choose(pool, scanner, survey.certain(sought, keys), frame_size)
        strata, sizes = None, np.array([n_others])
        if n_others > frame_size:
            counts = dict(sorted(survey.counts.items()))
            strata = choose_strata(counts, frame_size)
            sizes = strata.sizes(counts)
        # Rows known by position alone are still in the counts, so there is room for them too.
        counted = np.setdiff1d(certain, survey.certain((), keys)) if strata else certain[:0]
        spare = len(counted)
        chance = chance_for(allocate(sizes, frame_size + spare) + spare, sizes)
        lookup = strata.lookup() if strata else None
        numbers = tuple({name for _, one in questions for name in one.numbers})
        predictions = {n: r.label_type for r, one in questions for n in one.stored_predictions}
        gatherer = Gatherer(keys, lookup, chance, certain, request.rng, numbers, predictions)
        rows = gatherer.gather(pool, schema, scanner)
    sizes -= np.bincount(rows.stratum[np.isin(rows.positions, counted)], minlength=len(sizes))
    rows = smallest_hashes(rows, allocate(sizes, frame_size), certain, request.rng)
    rows, tables = replace(rows, table=rows.table.combine_chunks()), []
    for given, (one, own), counted_ in zip(asked, questions, surveys, strict=True):
        with about_question(one.question):
            tables.append(make_frame_table(rows.table, rows.positions, pool, own, counted_, one))
            replace(tables[-1].label_type, synonyms=given.label_type.synonyms).check_synonyms()
    made = replace(tables[0], notes=(*pool.notes, *tables[0].notes))
    stratum = np.where(np.isin(rows.positions, certain), CERTAIN, rows.stratum).astype(np.int32)
    origin = ScanOrigin(
        source=absolute_name(source) if isinstance(source, str | os.PathLike) else None,
        n_rows=survey.n_rows,
        options=request.read_options,
        model_was_run=request.model is not None,
        files=file_marks(pool, signatures),
        keys=key_columns,
        strata=list(map(list, strata.cuts.items())) if strata else None,
    )
    sample = PoolSample(
        **vars(made),
        positions=rows.positions,
        frame=Frame.from_strata(stratum, sizes),
        origin=origin,
        pool_columns=pool_columns,
        pool=pool,
    )
    return with_questions(sample, tables[1:], surveys[1:])


def _with_roles(pool: Pool, request: PoolRequest) -> tuple[Pool, PoolRequest, Columns]:
    request = request.without({name for name in request.optional if not pool.find(name)})
    request = with_list_type(pool, request)
    columns = find_columns(pool, request)
    outputs = [*columns.predictions, *columns.judges]
    request = _with_synonyms(request, pool.class_names.get(next(iter(outputs), ""), ()))
    label_type = replace(request.label_type, classes=tuple(request.classes or ()))
    return with_class_numbers(pool, outputs, label_type), request, columns


def _survey_for(request: PoolRequest, columns: Columns, pool: Pool, scanner: Scanner) -> Survey:
    """For a later question: it checks the predictions of every row, and finds their classes."""
    keys = Keys.of(_key_columns(columns, request), request.label_type)
    with about_question(request.question):
        return Surveyor(keys, (), columns.predictions[1:]).survey(pool, scanner)[1]


def _with_synonyms(request: PoolRequest, names: Sequence[str]) -> PoolRequest:
    """A class that the pool gives a name and a number may go by either.

    An earlier study's pool may have had another order. Its classes keep their meaning.
    """
    given = request.label_type.synonyms
    own = {} if any(map(str.isdigit, names)) else {str(i): name for i, name in enumerate(names)}
    if are_numbers(request.classes or ()):
        own = {name: number for number, name in own.items() if given.keys().isdisjoint(names)}
    elif not request.inherits_synonyms:
        own |= given
    label_type = request.label_type.with_synonyms(own)
    return replace(request, label_type=label_type, pos_label=label_type.meant(request.pos_label))


def _key_columns(columns: Columns, request: PoolRequest) -> KeyColumns:
    return KeyColumns(
        id=columns.id,
        prediction=None if columns.made else next(iter(columns.predictions), None),
        score=columns.score,
        proba=() if columns.score else columns.proba,
        threshold=request.threshold if request.model is None else None,
    )


def _with_telling_rows_apart(
    surveyor: Surveyor, survey: Survey, pool: Pool, scanner: Scanner, frame_size: int
) -> Survey:
    """A frame that missed the few heavy rows, or those where models differ, could not tell."""
    weight = surveyor.named.weight
    heavy = np.inf if weight is None else _heavy_from(weight, survey, pool, frame_size)
    rare = rare_pairs(survey.pairs, survey.n_rows, frame_size)
    if survey.n_rows <= frame_size or (heavy == np.inf and not rare):
        return survey
    return replace(surveyor, heavy=heavy, rare_pairs=rare).survey(pool, scanner)[1]


def _heavy_from(column: str, survey: Survey, pool: Pool, frame_size: int) -> float:
    if not survey.total_weight:
        raise FewlabelsError(
            f'{pool.name}: every weight in "{column}" is 0. Give some row a weight.'
        )
    mean = survey.total_weight / survey.n_rows
    heavy = max(lowest_of_top(survey.weight_counts, frame_size // 4), _HEAVY * mean)
    return heavy if heavy < lowest_of_top(survey.weight_counts, 0) else np.inf


def with_questions(
    first: PoolSample, others: Sequence[FrameTable], surveys: Sequence[Survey]
) -> PoolSample:
    """Labelers see only what every question would let them see."""
    if not others:
        return first
    every = [first, *others]
    columns = {name: one.table[name] for one in reversed(every) for name in one.table.column_names}
    own: dict[str, pa.ChunkedArray] = {}
    for one in every:
        for name in {model.prediction for model in one.roles.models}:
            if not own.setdefault(name, one.table[name]).equals(one.table[name]):
                raise FewlabelsError(
                    f'Two questions read the column "{name}" in different ways. Give each its own.'
                )
    needed = {name for one in every for name in one.label_type.shown_columns}
    show = tuple(
        name
        for name in dict.fromkeys(name for one in every for name in one.roles.show)
        if name in needed or all(_shows(one.roles.show, name) for one in every)
    )
    features = tuple(n for n in first.roles.features if all(n in o.roles.features for o in others))
    first = replace(
        first,
        table=pa.table(columns | own),
        roles=replace(first.roles, show=show, features=features),
    )

    def sample_for(one: FrameTable, survey: Survey) -> PoolSample:
        models = list(one.roles.models)
        if models and not models[0].is_judge:  # as for any model that the frame was not drawn by
            counts = survey.rows_by_prediction()
            models[0] = replace(models[0], counts=by_class(counts, one.label_type.classes))
        own = {role.name: getattr(one.roles, role.name) for role in ROLES if role.is_output}
        roles = replace(first.roles, models=tuple(models), **own)
        notes = tuple(note for note in one.notes if note not in first.notes)
        return replace(
            first, roles=roles, label_type=one.label_type, positive=one.positive, notes=notes
        )

    return replace(first, other_questions=tuple(map(sample_for, others, surveys)))


def _shows(shown: Sequence[str], name: str) -> bool:
    return any(name == one or name.startswith(f"{one}.") for one in shown)
