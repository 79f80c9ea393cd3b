"""A table or a query of SQLite, DuckDB or PostgreSQL, read once and with no right to write.

Rows come through ADBC. SQLite's come through Python's own module instead: its cells each have a
type, and ADBC stops at the first that differs from those of a column's first rows.
"""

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
from typing import Any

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
_LISTED = "SELECT table_schema::text, table_name::text FROM information_schema.tables"
_TABLES = {
    "sqlite": "SELECT 'main', name FROM sqlite_master WHERE type IN ('table', 'view') "
    "AND name NOT LIKE 'sqlite!_%' ESCAPE '!'",
    "duckdb": _LISTED,
    "postgresql": f"{_LISTED} WHERE table_schema NOT IN ('information_schema', 'pg_catalog') "
    "UNION SELECT schemaname::text, matviewname::text FROM pg_matviews",
}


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
    kind = "postgresql" if isinstance(source, str) else source.format
    module = f"adbc_driver_{kind}.dbapi"
    driver = sqlite3 if kind == "sqlite" else need_extra(module, kind, "this database")
    try:
        arguments, first = _how_to_connect(source)
        with (
            closing(driver.connect(**arguments)) as connection,
            closing(connection.cursor()) as cursor,
        ):
            cursor.execute(first)
            return _read(cursor, kind, name, options)
    except driver.Error as error:
        raise FewlabelsError(
            f"{name}: the database says: {without_secrets(str(error), address).strip()[:400]}\n"
            "Check the address, and that query= (--query) is a table's name or one SELECT."
        ) from None


def _how_to_connect(source: DataFile | str) -> tuple[dict[str, Any], str]:
    """The driver's arguments, and the first statement."""
    if isinstance(source, str):  # SQLAlchemy's URIs name their driver
        return {"uri": re.sub(r"^[^:]*", "postgresql", source)}, "SET TRANSACTION READ ONLY"
    if source.packing or source.member or not isinstance(source.filesystem, pafs.LocalFileSystem):
        raise FewlabelsError(f"{source.name}: this is a database. Put it on this disk, unpacked.")
    if source.format == "sqlite":
        return {"database": sqlite_uri(source.path, "ro"), "uri": True}, ""
    spills = Path(tempfile.gettempdir(), f"fewlabels-{secrets.token_hex(8)}")  # DuckDB tidies up
    return {"autocommit": True}, (
        f"SET memory_limit = '400MB'; SET temp_directory = {_literal(str(spills))}; "
        "SET autoinstall_known_extensions = false; "
        f"ATTACH {_literal(source.path)} AS pool (READ_ONLY); USE pool"
    )


def _batches(cursor: Any, kind: str) -> Iterator[pa.RecordBatch]:
    if kind != "sqlite":
        yield from cursor.fetch_record_batch()
        return
    names = [column[0] for column in cursor.description]
    while rows := cursor.fetchmany(_BATCH_ROWS):
        yield from as_table(dict(zip(names, zip(*rows, strict=True), strict=True))).to_batches()


def _as_text(cursor: Any, kind: str, rows: str) -> dict[str, str | None]:
    """Each column, and for one whose values Arrow would not get right, their text in SQL."""
    cursor.execute(select := f"SELECT * FROM {rows} LIMIT 0")
    types = {column[0]: str(column[1]) for column in cursor.description}
    found: dict[str, str | None] = dict.fromkeys(types)
    cursor.fetchall()
    if kind == "sqlite":
        return found
    # Money comes in cents, and such as uuid, numeric and jsonb come with no type.
    named = ", ".join(f"pg_typeof(t.{_quoted(name)})::text" for name in types)
    cursor.execute(f"SELECT {named} FROM (SELECT 1) AS one LEFT JOIN ({select}) AS t ON true")
    for (name, arrow), own in zip(types.items(), cursor.fetchall()[0], strict=True):
        if "extension<" in arrow or own in ("money", "money[]", "numeric[]", "json", "hugeint"):
            value = _quoted(name) + own.replace("money", "::numeric") * own.startswith("money")
            found[name] = f"to_json({value})::text" if own.endswith("[]") else f"{value}::text"
    return found


def _read(cursor: Any, kind: str, name: str, options: ReadOptions) -> Pool:
    cursor.execute(f"{_TABLES[kind]} ORDER BY 1, 2")
    rows = _table_or_query(cursor.fetchall(), name, options.query)
    if kind == "duckdb":  # which would run several statements, though not within query()
        rows = f"query({_literal(f'SELECT * FROM {rows}')})"
    as_text = _as_text(cursor, kind, rows)
    chosen = [f"{cast} AS {_quoted(n)}" if cast else _quoted(n) for n, cast in as_text.items()]
    # A later reading must find each row at the position that the study has for it.
    id_ = find_name(options.id or "id", as_text)
    order = f" ORDER BY {list(as_text).index(id_) + 1}" if id_ else ""
    cursor.execute(
        f"SELECT {', '.join(chosen) if any(as_text.values()) else '*'} FROM {rows}{order}"
    )
    pool = stream_pool(_batches(cursor, kind), name)
    has_no_types = kind == "sqlite"  # for dates and lists, or after an import of CSV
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


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
