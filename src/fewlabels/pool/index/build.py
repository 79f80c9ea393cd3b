"""Building an index: a copy of the pool from which any partition can be sampled with no scan."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.fs as pafs

from fewlabels.errors import FewlabelsError
from fewlabels.origin import ReadOptions
from fewlabels.pool.index import shuffle
from fewlabels.pool.index.folder import FolderIndex
from fewlabels.pool.index.format import MANIFEST, PARTITIONS, POSITION, SCHEMA, Folder, Manifest
from fewlabels.pool.index.partitions import (
    MAX_BITS,
    Partitioner,
    find_combinations,
    learn_hyperplanes,
)
from fewlabels.pool.index.shuffle import SPILLS, Shuffle, file_bounds
from fewlabels.pool.index.sources import Index, open_index
from fewlabels.pool.sampling.gather import Gatherer
from fewlabels.pool.sampling.survey import Keys, Surveyor
from fewlabels.pool.sources.addresses import absolute_name
from fewlabels.pool.sources.opening import open_pool
from fewlabels.pool.sources.parts import Pool
from fewlabels.pool.sources.scan import Scanner, open_scanner
from fewlabels.questions.classes import Classes
from fewlabels.records import Floats
from fewlabels.values.arguments import column_names
from fewlabels.values.paths import PROBA
from fewlabels.values.permissions import restrict
from fewlabels.values.text import EITHER_MARK, fold, listed

_SAMPLE_ROWS = 100_000  # as in the paper
_SAMPLE_BYTES = 64 << 20


def index(
    pool: Any,
    folder: str | os.PathLike[str],
    *,
    by: str | Sequence[str] | None = None,
    features: str | Sequence[str] | None = None,
    bits: int = 7,
    id: str | None = None,
    scheduler: Any = None,
    decimal: str | None = None,
    encoding: str | None = None,
    columns: Sequence[str] | None = None,
    query: str | None = None,
    rows: str | None = None,
    progress: bool = False,
) -> Index:
    """Copy a pool into an index, from which studies start with no scan.

    Give the folder, or the result, to `create_study` in place of the pool. The pool needs no
    predictions, and the same pool and options give the same index.

    Args:
        pool: A file, folder, glob, URI or database, or a table or a stream of rows.
        folder: A path or URI that is empty or does not exist yet.
        by: Make a partition of each combination of these columns' values; a column of fractions
            is cut into 12 bands. Default: split by the features' top eigenvectors.
        features: The columns for the eigenvectors. Default: all the columns of numbers, but for
            the id and a model's outputs.
        bits: How many eigenvectors to split by, which gives up to 2**bits partitions.
        id: The column that names each row. Default: "id", or else the row's position.
        scheduler: A Dask client or scheduler address to build on. Default: threads.
        decimal: "." or ",": the decimal mark of a text file that leaves it in doubt.
        encoding: That of text files which are not in UTF-8, such as "cp1251" or "shift_jis".
        columns: The names of the columns, for a text file with no header.
        query: For a database: a table's name, or a SELECT. Default: its only table.
        rows: For a JSON file: the path of the list that holds the rows.
        progress: Show a progress bar.
    """
    by, features = column_names(by, "by"), column_names(features, "features")
    if by and features:
        raise FewlabelsError("features= (--features) is for the eigenvectors. Leave it or by= out.")
    if isinstance(bits, bool) or not isinstance(bits, int | np.integer) or not 0 < bits <= MAX_BITS:
        raise FewlabelsError(f"bits is {bits!r}. Give a whole number from 1 to {MAX_BITS}.")
    target = Folder.at(folder)
    _require_empty(target)
    if open_index(pool) is not None:
        raise FewlabelsError("The pool is an index already. Give the pool that it was made from.")
    named = [*filter(None, [id]), *by, *features]
    options = ReadOptions(
        decimal, encoding, column_names(columns, "columns") or None, query, id, rows
    )
    source = open_pool(pool, [named] if named else [["id"], ["prediction"]], options)
    id_ = source.need(id, "id") if id else source.find("id")
    by = list(dict.fromkeys(source.need(name, "by") for name in by))
    features = [source.need(name, "features") for name in features]
    source = source.with_paths([id_, *by, *features])
    if POSITION in source.schema.names:
        raise FewlabelsError(f'{source.name}: an index keeps the name "{POSITION}". Rename it.')

    with open_scanner(scheduler, progress) as scanner:
        keys = Keys(id_, None, None, (), None, Classes())
        source, survey, _ = Surveyor(keys).survey(source, scanner)
        sample = _small_sample(source, keys, scanner)
        partitioner: Partitioner
        if by:
            partitioner = find_combinations(sample, source, by, scanner)
        else:
            partitioner = learn_hyperplanes(sample, source, features or _inputs(source, id_), bits)
            if unused := [name for name in features if name not in partitioner.widths]:
                raise FewlabelsError(
                    f'{source.name}: column "{unused[0]}" holds no numbers, so it has no '
                    "eigenvectors. Leave it out, or partition by its values with by= (--by)."
                )
        schema = source.schema.append(pa.field(POSITION, pa.int64()))
        if id_ in source.untyped and survey.integer_ids:
            schema = schema.set(schema.names.index(id_), pa.field(id_, pa.int64()))
        bounds = file_bounds(_partition_bytes(sample, source, partitioner))
        sorter = Shuffle(target, schema, id_, partitioner, bounds, shuffle.FILE_BYTES)
        with _all_or_nothing(target):
            if isinstance(target.filesystem, pafs.LocalFileSystem):
                is_path = isinstance(pool, str | os.PathLike)
                restrict(Path(target.path), absolute_name(pool) if is_path else None)
            checksum = target.write(SCHEMA, schema.serialize())
            target.write(PARTITIONS, json.dumps(partitioner.describe()).encode())
            sizes, files = sorter.run(source, scanner)
            untyped = sorted(source.untyped - {id_ or ""})
            manifest = Manifest(sizes.tolist(), files, id_, untyped, _decimal(source), checksum)
            built = FolderIndex(target, manifest.to_bytes())  # checks that the files have arrived
            target.write(MANIFEST, manifest.to_bytes())
    return built


def _inputs(pool: Pool, id_: str | None) -> list[str]:
    """Leaving the outputs out lets the index serve the next model as well as this one."""
    return [
        name
        for name in pool.schema.names
        if name != id_ and fold(name) not in ("prediction", "score") and PROBA not in fold(name)
    ]


def _decimal(pool: Pool) -> str | None:
    marks = {part.decimal for part in pool.parts} - {None}
    return EITHER_MARK if len(marks) > 1 else next(iter(marks), None)


def _small_sample(pool: Pool, keys: Keys, scanner: Scanner) -> pa.Table:
    n_rows = min(_SAMPLE_ROWS, max(_SAMPLE_BYTES / pool.row_bytes(pool.schema), 50))
    chance = np.array([n_rows / (pool.n_rows or 1)])
    gatherer = Gatherer(keys, None, chance, np.zeros(0, np.int64), 0, ())
    return gatherer.gather(pool, pool.schema, scanner).table.combine_chunks()


def _partition_bytes(sample: pa.Table, pool: Pool, partitioner: Partitioner) -> Floats:
    """Estimated for the whole pool. Rows may be far longer in one partition than in another."""
    [rows] = sample.to_batches()
    partition = partitioner.assign(rows, pool.parts[0])
    counts = np.bincount(partition, minlength=partitioner.n_partitions)
    rows, ends = rows.take(np.argsort(partition)), np.cumsum(counts)
    seen = [rows.slice(end - n, n).nbytes + 16 * n for end, n in zip(ends, counts, strict=True)]
    return np.asarray(np.add(seen, 1) * ((pool.n_rows or 0) / rows.num_rows))


def _is_ours(name: str) -> bool:
    return name == SPILLS or re.fullmatch(r"_fewlabels-.*|rows-[0-9]{12}\.\w+", name) is not None


def _require_empty(folder: Folder) -> None:
    """What a build that was killed has left counts as nothing."""
    with folder.writing():
        if folder.filesystem.get_file_info(folder.path).is_file:
            raise FewlabelsError(f"{folder.name}: it is a file. Choose a new or empty folder.")
    found = folder.sizes()
    if MANIFEST in found or not all(map(_is_ours, found)):
        holds = "an index" if MANIFEST in found else listed(sorted(found), 3)
        raise FewlabelsError(
            f"{folder.name}: it already holds {holds}. Choose a new or empty folder."
        )


@contextmanager
def _all_or_nothing(folder: Folder) -> Iterator[None]:
    """After an error or Ctrl-C, the folder is empty again."""
    with folder.writing():
        _clear(folder)
        folder.filesystem.create_dir(folder.file(SPILLS))
    try:
        yield
    except BaseException:
        with suppress(OSError, FewlabelsError):
            _clear(folder)
        raise
    with suppress(OSError):
        folder.filesystem.delete_dir(folder.file(SPILLS))


def _clear(folder: Folder) -> None:
    for name in filter(_is_ours, folder.sizes()):
        filesystem = folder.filesystem
        (filesystem.delete_dir if name == SPILLS else filesystem.delete_file)(folder.file(name))
