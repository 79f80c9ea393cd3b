"""Finding a study's pool again, and telling whether it is the same."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from fewlabels.errors import FewlabelsError, OutOfReach
from fewlabels.origin import FileMark, ScanOrigin
from fewlabels.pool.sampling.survey import Keys, Survey, Surveyor
from fewlabels.pool.sources.columnar import with_class_numbers
from fewlabels.pool.sources.opening import open_pool
from fewlabels.pool.sources.parts import Pool
from fewlabels.pool.sources.scan import Scanner
from fewlabels.questions.base import LabelType
from fewlabels.values.text import listed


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
