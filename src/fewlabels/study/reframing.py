"""Reading a new frame for a method that wants one.

The frame is an independent sample of the pool, given all that came before.
"""

from __future__ import annotations

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fewlabels.errors import FewlabelsError, OutOfReach, explained
from fewlabels.methods.base import FramePlan, Task
from fewlabels.origin import IndexOrigin, ScanOrigin
from fewlabels.pool.index.sources import (
    FIRST_SAMPLE,
    SMALL_FRAME_ROWS,
    IndexSource,
    as_pool,
    reopen_index,
)
from fewlabels.pool.roles.outputs import main_outputs
from fewlabels.pool.sampling.frame_table import refuse_duplicates
from fewlabels.pool.sampling.gather import Rows
from fewlabels.pool.sampling.later_rows import Rescan, RowShape
from fewlabels.pool.sampling.lookup import reopen_pool
from fewlabels.questions.base import LabelType
from fewlabels.records import CERTAIN, OUTSIDE, Features, Frame, Ints, Labels
from fewlabels.store import designs, rows
from fewlabels.store.settings import write_settings
from fewlabels.study.file import StudyFile
from fewlabels.study.pool_access import pool_to_read
from fewlabels.values.columns import placing
from fewlabels.values.text import listed, quoted, texts

_GROWTH = 1.2  # of the labels from one frame to the next, since every fit covers all rows read

_log = logging.getLogger("fewlabels")


class FreshFrame(NamedTuple):
    rows: Rows  # typed like the study's, which may have some of them already
    sizes: Ints
    certain: Ints  # study rows
    label_type: LabelType
    place: Callable[[int], str]


def read_fresh_frame(
    file: StudyFile, plan: FramePlan, task: Task, labels: Labels, rng: np.random.Generator
) -> FreshFrame | None:
    """None if the study keeps to the frame that it has."""
    origin = file.settings.origin
    with _way_out(file):
        try:
            if isinstance(origin, IndexOrigin):
                if _has_grown(file, task.frame, len(labels.rows)):
                    return _read_index(file, origin, plan, task, len(labels.rows), rng)
            elif plan.may_scan:
                return _scan_pool(file, origin, plan, task, labels, rng)
        except OutOfReach as error:
            _log.warning("%s The study goes on with the rows that it has.", error)
    return None


def _way_out(file: StudyFile) -> AbstractContextManager[None]:
    return explained(
        after="\nNo label is lost. To go on with the rows that the study has, move the "
        f"{file.settings.origin.noun} away and open the study again."
    )


def store_fresh_frame(file: StudyFile, fresh: FreshFrame) -> None:
    """Call inside a transaction. A row that is read twice is one row of the study."""
    database, settings, read = file.database, file.settings, fresh.rows
    known, ids = file.rows_by_id(), texts(read.table[settings.roles.id]).to_pylist()
    numbers = np.array([known.get(id_, -1) for id_ in ids], np.intp)
    new = numbers < 0
    earlier = rows.read_positions(database)[numbers]
    clashes = ~new & (earlier >= 0) & (earlier != read.positions)
    clashes[np.setdiff1d(np.arange(len(ids)), np.unique(ids, return_index=True)[1])] = True
    if clashes.any():
        with _way_out(file):
            raise FewlabelsError(
                f"{fresh.place(int(clashes.argmax()))}: id {quoted(ids[clashes.argmax()])} is also "
                "that of another row. Give every row an id of its own, and start a new study."
            )
    sample = file.frame().sample + 1
    if len(fresh.label_type.classes) > len(settings.classes):
        write_settings(database, replace(settings, label_type=fresh.label_type))
    numbers[new] = rows.append_rows(database, read.table.filter(new), read.positions[new])
    stratum = np.full(file.n_rows, OUTSIDE)
    stratum[numbers] = read.stratum
    stratum[fresh.certain] = CERTAIN
    designs.write_frame(database, Frame.from_strata(stratum, fresh.sizes, sample))


def find_in_index(file: StudyFile, origin: IndexOrigin, source: Any, ids: list[Any]) -> Rows | None:
    """The rows with these ids, for seed labels."""
    index = reopen_index(source, origin, file.settings.roles.id)
    found = index.find(texts(ids).to_pylist())
    if not len(found.positions):
        return None
    try:
        shape = replace(_row_shape(file), may_add_classes=False)
        return _typed(found, index, shape)[0]
    except OutOfReach as error:
        raise FewlabelsError(
            f"Some ids are not in the frame. {error} Give such seed labels to create_study "
            "with labels=."
        ) from error


def _has_grown(file: StudyFile, frame: Frame, n_labels: int) -> bool:
    """Since the frame came into use. The first frame is only a pilot, and is left at once."""
    if frame.sample == FIRST_SAMPLE:
        return True
    history = file.snapshot().history()
    first = next(
        (r for r in history.rounds if history.frames[r.frame].sample == frame.sample), None
    )
    return first is not None and n_labels >= _GROWTH * len(first.answered_before)


def _row_shape(file: StudyFile) -> RowShape:
    settings = file.settings
    origin = settings.origin
    if origin.model_was_run and file.model is None:
        raise OutOfReach("New rows need the model, which a study file does not hold.")
    decimal, may_add = origin.options.decimal, origin.may_lack_classes
    return RowShape(
        settings.roles, settings.label_type, file.schema(), decimal, file.model, may_add
    )


def _require_columns(shape: RowShape, names: list[str], place: str) -> None:
    if lacking := [name for name in shape.to_read() if name not in names]:
        raise OutOfReach(f"New rows need {listed(lacking)}, which {place} lacks.")


def _typed(
    read: Rows, index: IndexSource, shape: RowShape
) -> tuple[Rows, RowShape, Callable[[int], str]]:
    pool = as_pool(read, index, shape.decimal).with_paths(shape.to_read())
    _require_columns(shape, pool.schema.names, index.name)
    with placing(pool.place):
        table, shape = shape.apply(pa.Table.from_batches(pool.batches(pool.schema)))
    refuse_duplicates(table[shape.roles.id], np.arange(table.num_rows), pool)
    return replace(read, table=table), shape, pool.place


def _read_index(
    file: StudyFile,
    origin: IndexOrigin,
    plan: FramePlan,
    task: Task,
    n_labels: int,
    rng: np.random.Generator,
) -> FreshFrame:
    settings, sizes = file.settings, task.frame.sizes
    shape = _row_shape(file)
    index = reopen_index(pool_to_read(file), origin, settings.roles.id)
    partition = np.full(task.n_rows, OUTSIDE)
    for number in range(file.n_frames):
        partition = np.maximum(partition, file.frame(number).stratum[: task.n_rows])
    counts = plan.rows_by_partition(partition, max(origin.frame_size, n_labels))
    # Seed rows stand for themselves. More is read in case they come up.
    read, shape, place = _typed(index.read(counts + index.sizes - sizes, rng), index, shape)
    certain = np.flatnonzero(task.frame.stratum == CERTAIN)
    return FreshFrame(read, sizes, certain, shape.label_type, place)


def _scan_pool(
    file: StudyFile,
    origin: ScanOrigin,
    plan: FramePlan,
    task: Task,
    labels: Labels,
    rng: np.random.Generator,
) -> FreshFrame:
    settings, database = file.settings, file.database
    shape = _row_shape(file)
    pool, _ = reopen_pool(pool_to_read(file), origin, shape.to_read(), shape.label_type)
    _require_columns(shape, pool.schema.names, pool.name)
    features_of = feature_builder(file)

    def strata_of(table: pa.Table) -> Ints:
        outputs = main_outputs(table.column, settings.roles, settings.label_type)
        return plan.strata_of(features_of(table), outputs)

    n_rows = max(min(SMALL_FRAME_ROWS, rows.count_first_rows(database)), len(labels.rows))
    wanted = plan.rows_by_stratum(n_rows)

    positions = rows.read_positions(database)
    certain = np.union1d(np.flatnonzero(task.frame.stratum == CERTAIN), labels.rows[labels.is_seed])
    certain = certain[positions[certain] >= 0]
    seed = int(rng.integers(1 << 63))
    read, sizes = Rescan(shape, strata_of, wanted, positions[certain], seed).run(pool)
    return FreshFrame(
        read, sizes, certain, shape.label_type, lambda row: pool.place(int(read.positions[row]))
    )


def feature_builder(file: StudyFile) -> Callable[[pa.Table], Features]:
    """The features that any pool rows would have in the study, whose first rows set the scales."""
    fitted = file.feature_maker()
    return lambda table: fitted.apply(table.column, table.num_rows)
