"""Reading a study's pool again, once it is known to be the same, for what its frame lacks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pyarrow as pa

from fewlabels.errors import FewlabelsError, OutOfReach
from fewlabels.origin import FileMark, ScanOrigin
from fewlabels.pool.sampling.frame_table import refuse_duplicates
from fewlabels.pool.sampling.gather import Gatherer, Rows
from fewlabels.pool.sampling.later_rows import conform
from fewlabels.pool.sampling.strata import Strata
from fewlabels.pool.sampling.survey import Keys, Survey, Surveyor
from fewlabels.pool.sources.columnar import with_class_numbers
from fewlabels.pool.sources.opening import open_pool
from fewlabels.pool.sources.parts import Part, Pool
from fewlabels.pool.sources.scan import Scanner
from fewlabels.questions.base import LabelType
from fewlabels.records import Roles
from fewlabels.values.columns import convert, counted_texts, distinct, placing
from fewlabels.values.text import listed, texts

_MOST_STRATA = 100_000


def file_marks(pool: Pool, signatures: Mapping[str, int]) -> tuple[FileMark, ...]:
    marks: dict[str, FileMark] = {}
    for part in pool.parts:
        n_rows = (part.n_rows or 0) + (marks[part.name].rows if part.name in marks else 0)
        name = PurePosixPath(part.name).name
        marks[part.name] = FileMark(name, part.file_size, n_rows, f"{signatures[part.name]:x}")
    return tuple(marks.values())


def reopen_pool(
    source: Any,
    origin: ScanOrigin,
    names: Sequence[str],
    label_type: LabelType,
    ids: Sequence[str] = (),
) -> tuple[Pool, Survey]:
    """A study's pool, counted, with those of `names` that are paths into its columns.

    The survey has the rows with these `ids` apart.
    """
    keys = origin.keys.names()
    try:
        pool = open_pool(source, [keys], origin.options).with_paths([*keys, *names])
    except FewlabelsError as error:
        raise OutOfReach(str(error)) from error
    pool = with_class_numbers(pool, keys, label_type)
    if lacking := [name for name in keys if name not in pool.schema.names]:
        raise _changed(pool.name, f"it lacks {listed(lacking)}")
    if origin.ids_are_positions:  # the study's "id" is then no column of the pool
        pool = replace(pool, schema=pool.select([n for n in pool.schema.names if n != "id"]))
    pool, survey, signatures = Surveyor(Keys.of(origin.keys, label_type), ids).survey(
        pool, Scanner()
    )
    _check_unchanged(origin, pool, signatures)
    return pool, survey


def _changed(name: str, cause: str) -> FewlabelsError:
    return FewlabelsError(
        f"{name}: this is not the pool that the study was made from: {cause}. "
        "Give the original with pool= (--pool), or start a new study."
    )


def _check_unchanged(origin: ScanOrigin, pool: Pool, signatures: Mapping[str, int]) -> None:
    before, now = origin.files, file_marks(pool, signatures)
    if len(before) != len(now):
        odd = {file.name for file in before} ^ {file.name for file in now}
        example = f" (see {min(odd)})" if odd else ""
        raise _changed(pool.name, f"it had {len(before)} files and has {len(now)}{example}")
    for name, old, new in zip(signatures, before, now, strict=True):
        if old.rows != new.rows:
            raise _changed(name, f"it had {old.rows:,} rows and has {new.rows:,}")
        if old.signature != new.signature:
            raise _changed(name, "its ids, predictions or scores differ")
        if old.name == new.name and old.bytes != new.bytes:
            raise _changed(name, f"it had {old.bytes:,} bytes and has {new.bytes:,}")


def find_rows(
    source: Any,
    origin: ScanOrigin,
    roles: Roles,
    label_type: LabelType,
    ids: Sequence[Any],
    *,
    like: pa.Schema,
) -> Rows:
    """Reads the pool again for the rows with these ids."""
    keys, sought = Keys.of(origin.keys, label_type), texts(ids).to_pylist()
    pool, survey = reopen_pool(source, origin, like.names, label_type, sought)
    if not len(positions := survey.certain(sought, keys)):
        return Rows.none(like)
    if origin.model_was_run:
        raise FewlabelsError(
            f"{pool.place(positions[0])}: this row is not in the frame, so the model was never "
            "run on it. Give such seed labels to create_study with labels=."
        )
    lookup = Strata(dict(origin.strata)).lookup() if origin.strata else None
    n_strata = sum(len(cuts) + 1 for _, cuts in origin.strata or [("", [])])
    gatherer = Gatherer(keys, lookup, np.zeros(n_strata), positions, 0)
    rows = gatherer.gather(pool, pool.in_order([*like.names, *keys.names()]), Scanner())
    if absent := [m.prediction for m in roles.models[1:] if m.prediction not in pool.schema.names]:
        raise FewlabelsError(
            f"{pool.place(positions[0])}: this row is not in the frame, so the added model "
            f'"{absent[0]}" has no prediction for it. Add such seed labels before adding a model.'
        )
    table = rows.table if keys.id else rows.table.append_column(roles.id, pa.array(positions))
    refuse_duplicates(table[roles.id], positions, pool)
    with placing(lambda row: pool.place(positions[row])):
        return replace(rows, table=conform(table, roles, label_type, like, pool.parts[0].decimal))


def count_values(
    source: Any, origin: ScanOrigin, label_type: LabelType, name: str, kind: pa.DataType
) -> Counter[str]:
    """Reads the pool again, for how many rows have each value of a column, as text of this type."""
    pool, _ = reopen_pool(source, origin, [name], label_type)

    def count(batch: pa.RecordBatch, part: Part, first: int) -> Counter[str]:
        return counted_texts(*distinct(convert(batch[0], kind, part.decimal)))

    def merge(some: Counter[str], more: Counter[str]) -> Counter[str]:
        if len(counts := some + more) > _MOST_STRATA:
            raise FewlabelsError(
                f'{pool.name}: "{name}" has over {_MOST_STRATA:,} values, too many for strata.'
            )
        return counts

    schema = pool.select([pool.need(name, "stratum")])
    return Scanner().fold(count, merge, Counter, pool, schema, "Counting")
