"""From whatever a user gives as rows to a `Pool`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from fewlabels.errors import FewlabelsError
from fewlabels.origin import ReadOptions
from fewlabels.pool.sources import columnar
from fewlabels.pool.sources.addresses import is_server, public_name
from fewlabels.pool.sources.databases import database_pool
from fewlabels.pool.sources.files import DataFile
from fewlabels.pool.sources.folders import Listing, is_set_aside, list_files
from fewlabels.pool.sources.parts import Needed, Pool
from fewlabels.pool.sources.saved_tables import saved_table
from fewlabels.pool.sources.streams import read_once
from fewlabels.pool.sources.text_files import text_pool
from fewlabels.values.columns import ARROW_ERRORS, as_table
from fewlabels.values.text import find_name, fold, listed

AS_FOUND = ReadOptions()


def open_pool(source: Any, needed: Needed = (), options: ReadOptions = AS_FOUND) -> Pool:
    """Lists a source's files and reads their headers. `needed` tells a header from a title."""
    found = find_rows_of(source, options)
    if isinstance(found, Listing):
        return files_pool(public_name(source), found, needed, options)
    return found


def find_rows_of(source: Any, options: ReadOptions) -> Listing | Pool:
    """The files that hold a source's rows, or the rows themselves where there are no such files."""
    found: Listing | Pool
    if not isinstance(source, str | os.PathLike):
        found = _object_pool(source)
    elif source == "":  # as from a shell's variable that is not set
        raise FewlabelsError('A path is empty. Name the file, or give "." for all in this folder.')
    elif is_server(source):
        return database_pool(os.fspath(source), options)
    else:
        found = saved_table(source) or list_files(source)
    formats = {file.format for file in found.files} if isinstance(found, Listing) else set()
    if isinstance(found, Listing) and formats & {"sqlite", "duckdb"}:
        return database_pool(found.files[0], options)
    name = found.name if isinstance(found, Pool) else public_name(source)
    if options.query is not None:
        raise FewlabelsError(f"{name}: it is no database, so leave out query= (--query).")
    if options.rows is not None and "jsonl" not in formats:
        raise FewlabelsError(f"{name}: it is no JSON file, so leave out rows= (--rows).")
    if options.columns is not None and not formats & {"csv", "jsonl", "xlsx"}:
        raise FewlabelsError(f"{name}: its columns have names, so leave out columns= (--columns).")
    return found


def _object_pool(source: Any) -> Pool:
    if isinstance(source := read_once(source), Pool):
        return source
    pool = columnar.table_pool(as_table(source))
    if hasattr(source, "reset_index") and not any(source.index.names):  # pandas
        is_position = np.array_equal(source.index, np.arange(len(source)))
        return pool if is_position else columnar.with_index_note(pool)
    return pool


def files_pool(name: str, listing: Listing, needed: Needed, options: ReadOptions) -> Pool:
    listing = _without_other_things(name, listing, needed, options)
    with ThreadPoolExecutor(8) as threads:
        pools = list(threads.map(lambda file: _open_file(file, needed, options), listing.files))
    if not (pools := [pool for pool in pools if pool.parts]):
        raise FewlabelsError(f"{name}: it is empty. It needs a header and at least one row.")
    leaves_keys_out = all(file.format == "jsonl" for file in listing.files)
    pool = _joined(name, pools, listing.may_lack_columns, leaves_keys_out)
    notes = dict.fromkeys([*listing.notes, *(note for one in pools for note in one.notes)])
    pool = replace(pool, notes=tuple(notes)[:3])
    return pool if pool.n_rows is None else pool.counted([p.n_rows or 0 for p in pool.parts])


def _without_other_things(
    name: str, listing: Listing, needed: Needed, options: ReadOptions
) -> Listing:
    """A file whose name starts with _ holds rows if it has the others' columns."""
    aside = [file for file in listing.files if is_set_aside(file, name)]
    if len(aside) in (0, len(listing.files)):
        return listing
    first = next(file for file in listing.files if file not in aside)
    ours, others = set(map(fold, _open_file(first, needed, options).schema.names)), []
    for file in aside:
        try:
            n_shared = len(ours & set(map(fold, _open_file(file, needed, options).schema.names)))
        except FewlabelsError:
            if file.format == first.format != "jsonl":
                raise
            n_shared = 0
        others += [file] * (2 * n_shared < len(ours))
    note = f"Not read, as no part of the table: {listed([Path(f.name).name for f in others], 3)}."
    files = [file for file in listing.files if file not in others]
    return replace(listing, files=files, notes=listing.notes + (note,) * bool(others))


def _open_file(file: DataFile, needed: Needed, options: ReadOptions) -> Pool:
    """A file with no columns has no parts."""
    keys = dict(file.partition)
    if file.format == "parquet":
        pool = columnar.parquet_pool(file)
    elif file.format == "arrow":
        pool = columnar.arrow_pool(file)
    else:
        needed = [[name for name in names if not find_name(name, keys)] for names in needed]
        pool = text_pool(file, needed, options)
    added = [key for key in keys if key not in pool.schema.names]
    return replace(
        pool,
        schema=pa.schema([*pool.schema, *(pa.field(key, pa.string()) for key in added)]),
        untyped=pool.untyped | set(added),
        parts=tuple(
            replace(part, file_size=file.size, constants={**keys, **part.constants})
            for part in pool.parts
        ),
    )


def _joined(name: str, files: Sequence[Pool], may_lack: bool, leave_keys_out: bool) -> Pool:
    """The files as one pool, with the first one's spelling of the columns."""
    first = files[0]
    schema, parts, untyped = first.schema, list(first.parts), first.untyped
    folded = {fold(column): column for column in schema.names}
    for file in files[1:]:
        exact = set(schema.names)
        names = {n: n if n in exact else folded.get(fold(n), n) for n in file.schema.names}
        own = set(names.values())
        own_untyped = {names[column] for column in file.untyped}
        # JSON leaves out a key that no row of a file has. Another kind of file shares few keys.
        is_alike = may_lack or (
            leave_keys_out and 2 * len(own & exact) >= min(len(own), len(exact))
        )
        cause = None
        if own != exact and not is_alike:
            cause = " and ".join(
                f"it {verb} {listed(sorted(which))}"
                for verb, which in (("lacks", exact - own), ("adds", own - exact))
                if which
            )
        elif own_untyped & exact != untyped & own:
            cause = "one has typed columns and the other has text"
        else:
            other = pa.schema([field.with_name(names[field.name]) for field in file.schema])
            try:
                schema = pa.unify_schemas([schema, other], promote_options="permissive")
            except ARROW_ERRORS as error:
                cause = str(error)
        if cause:
            raise FewlabelsError(
                f"{file.name}: its columns disagree with those of {first.name}: {cause}. "
                "Give every file the same columns, or choose the pool's files with a glob."
            )
        untyped |= own_untyped
        columns = {names[column]: i for column, i in file.parts[0].columns.items()}
        parts += [replace(part, columns=columns) for part in file.parts]
    return replace(first, name=name, schema=schema, untyped=untyped, parts=tuple(parts))
