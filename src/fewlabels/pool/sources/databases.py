"""A table or a query of SQLite, DuckDB or PostgreSQL, read once and with no right to write."""

from __future__ import annotations

import re
import secrets
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa
import pyarrow.fs as pafs

from fewlabels.errors import FewlabelsError
from fewlabels.origin import ReadOptions
from fewlabels.pool.sources.addresses import public_name, without_secrets
from fewlabels.pool.sources.files import DataFile
from fewlabels.pool.sources.parts import Pool
from fewlabels.pool.sources.streams import stream_pool
from fewlabels.values.arguments import sqlite_uri
from fewlabels.values.columns import as_table
from fewlabels.values.text import find_name, is_text, listed

_BATCH_ROWS = 4_096
_TABLES = """
    SELECT table_schema, table_name FROM information_schema.tables
    WHERE table_schema NOT IN ('information_schema', 'pg_catalog') ORDER BY 1, 2
"""


class _Database(Protocol):
    errors: tuple[type[Exception], ...]
    connection: Any

    def tables(self) -> list[tuple[str, str]]:
        """Each table's or view's schema and name."""

    def columns(self, select: str) -> dict[str, bool]:
        """Each column of the result, and whether Arrow has no type for it."""

    def batches(self, select: str) -> Iterator[pa.RecordBatch]: ...


class _SQLite:
    """Arrow's driver fixes a column's type by its first rows, and SQLite's cells each have their
    own. So Python's driver reads them, a batch at a time.
    """

    errors: tuple[type[Exception], ...] = (sqlite3.Error,)

    def __init__(self, path: str) -> None:
        self.connection = sqlite3.connect(sqlite_uri(path, "ro"), uri=True)

    def tables(self) -> list[tuple[str, str]]:
        return self.connection.execute(
            "SELECT 'main', name FROM sqlite_master "
            "WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite!_%' ESCAPE '!' ORDER BY 2"
        ).fetchall()

    def columns(self, select: str) -> dict[str, bool]:
        return {column[0]: False for column in self.connection.execute(select).description}

    def batches(self, select: str) -> Iterator[pa.RecordBatch]:
        cursor = self.connection.execute(select)
        names = [column[0] for column in cursor.description]
        while rows := cursor.fetchmany(_BATCH_ROWS):
            yield from as_table(dict(zip(names, zip(*rows, strict=True), strict=True))).to_batches()


class _DuckDB:
    def __init__(self, path: str) -> None:
        duckdb = need_extra("duckdb", "duckdb", "DuckDB")
        self.errors: tuple[type[Exception], ...] = (duckdb.Error,)
        spills = Path(tempfile.gettempdir(), f"fewlabels-{secrets.token_hex(8)}")  # it tidies up
        config = {"memory_limit": "400MB", "temp_directory": str(spills)}
        self.connection = duckdb.connect(config=config | {"autoinstall_known_extensions": False})
        self._duckdb, self._path = duckdb, path

    def tables(self) -> list[tuple[str, str]]:
        path = self._path.replace("'", "''")
        self.connection.execute(f"ATTACH '{path}' AS pool (READ_ONLY); USE pool")
        return list(self.connection.execute(_TABLES).fetchall())

    def columns(self, select: str) -> dict[str, bool]:
        if len(self.connection.extract_statements(select)) != 1:
            raise self._duckdb.InvalidInputException("it is more than one statement")
        found = self.connection.execute(select).description
        return {name: str(kind) in ("JSON", "HUGEINT") for name, kind, *_ in found}

    def batches(self, select: str) -> Iterator[pa.RecordBatch]:
        yield from self.connection.sql(select).to_arrow_reader(_BATCH_ROWS)


class _PostgreSQL:
    def __init__(self, uri: str) -> None:
        driver = need_extra("adbc_driver_postgresql.dbapi", "postgresql", "PostgreSQL")
        self.errors: tuple[type[Exception], ...] = (driver.Error,)
        self._driver, self.connection = driver, None
        self._uri = re.sub(r"^[^:]*", "postgresql", uri)  # SQLAlchemy's name their driver

    def tables(self) -> list[tuple[str, str]]:
        self.connection = self._driver.connect(self._uri)
        self._cursor = self.connection.cursor()
        self._cursor.execute("SET TRANSACTION READ ONLY")
        self._cursor.execute(_TABLES)
        return list(self._cursor.fetchall())

    def columns(self, select: str) -> dict[str, bool]:
        self._cursor.execute(select)
        schema = self._cursor.fetch_arrow_table().schema
        # Such as uuid, numeric and jsonb.
        return {field.name: isinstance(field.type, pa.BaseExtensionType) for field in schema}

    def batches(self, select: str) -> Iterator[pa.RecordBatch]:
        with closing(self._cursor):
            self._cursor.execute(select)
            yield from self._cursor.fetch_record_batch()


def need_extra(module: str, extra: str, what: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise FewlabelsError(
            f"Reading {what} needs another package. Install it with: "
            f"pip install 'fewlabels[{extra}]'"
        ) from error


def database_pool(source: DataFile | str, options: ReadOptions) -> Pool:
    """From a database's file, or a server's URI."""
    name, address = (public_name(source), source) if isinstance(source, str) else (source.name, "")
    errors: tuple[type[Exception], ...] = _SQLite.errors
    database = None
    try:
        database = _connect(source)
        errors = database.errors
        return _read(database, name, options)
    except errors as error:
        raise FewlabelsError(
            f"{name}: the database says: {without_secrets(str(error), address).strip()[:400]}\n"
            "Check the address, and that query= (--query) is a table's name or one SELECT."
        ) from None
    finally:
        if database is not None and database.connection is not None:
            database.connection.close()


def _connect(source: DataFile | str) -> _Database:
    if isinstance(source, str):
        return _PostgreSQL(source)
    if source.packing or source.member or not isinstance(source.filesystem, pafs.LocalFileSystem):
        raise FewlabelsError(f"{source.name}: this is a database. Put it on this disk, unpacked.")
    return _SQLite(source.path) if source.format == "sqlite" else _DuckDB(source.path)


def _read(database: _Database, name: str, options: ReadOptions) -> Pool:
    rows = _table_or_query(database.tables(), name, options.query)
    as_text = database.columns(f"SELECT * FROM {rows} LIMIT 0")
    chosen = [
        f"CAST({_quoted(column)} AS text) AS {_quoted(column)}" if cast else _quoted(column)
        for column, cast in as_text.items()
    ]
    # A later reading must find each row at the position that the study has for it.
    id_ = find_name(options.id or "id", as_text)
    order = f" ORDER BY {list(as_text).index(id_) + 1}" if id_ else ""
    select = f"SELECT {', '.join(chosen) if any(as_text.values()) else '*'} FROM {rows}{order}"
    pool = stream_pool(database.batches(select), name)
    has_no_types = isinstance(database, _SQLite)  # for dates and lists, or after an import of CSV
    untyped = {
        field.name
        for field in pool.schema
        if is_text(field.type) and (has_no_types or as_text.get(field.name))
    }
    note = (
        "The rows have no id column, so they are numbered as the database gave them, which it need "
        "not do the same way twice. To join labels from elsewhere, name an id with id= (--id)."
    )
    notes = (note,) * (not id_ and not options.id)
    return replace(pool, untyped=pool.untyped | untyped, notes=notes)


def _table_or_query(tables: list[tuple[str, str]], name: str, query: str | None) -> str:
    """What goes after FROM."""
    known = {f"{schema}.{table}": (schema, table) for schema, table in tables}
    names = [table for _, table in tables]
    known |= {table: (schema, table) for schema, table in tables if names.count(table) == 1}
    text = (query or "").strip().rstrip("; \t\r\n")
    if found := find_name(text or (names[0] if len(names) == 1 else ""), known):
        return ".".join(map(_quoted, known[found]))
    if len(text.split()) > 1:
        return f"(\n{text}\n) AS chosen"  # the line break ends a comment
    shown = [table if names.count(table) == 1 else f"{s}.{table}" for s, table in tables]
    raise FewlabelsError(
        f"{name}: "
        + f'there is no table "{text}"; ' * bool(text)
        + (f"it has the tables {listed(shown, 30)}. " if tables else "it has no tables. ")
        + "Give one's name, or a SELECT, as query= (--query)."
    )


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
