"""Files of earlier formats. No other module knows them.

Each table of today's is a query over the old file. To read, temporary views and tables stand in
for those that differ, and hide the file's own. The first write stores what the queries give.
"""

from __future__ import annotations

import sqlite3
from contextlib import closing
from typing import NamedTuple

from fewlabels.store.schema import FORMAT_VERSION, SCHEMA

# Format 2 kept the content of a list in a table of its own, under a checksum.
_LISTS = "label"
_ANSWER = f"coalesce((SELECT content FROM main.{_LISTS} WHERE code = value), value)"


class _Change(NamedTuple):
    table: str
    definitions: list[str]  # of the table, and then of its indexes
    rows: str | None  # a query over the old file; None if it has no such table


def _definitions(connection: sqlite3.Connection) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    query = "SELECT tbl_name, sql FROM main.sqlite_master WHERE sql IS NOT NULL ORDER BY type DESC"
    for table, sql in connection.execute(query):
        found.setdefault(table, []).append(sql)
    return found


def _defaults(connection: sqlite3.Connection, table: str) -> dict[str, str]:
    columns = connection.execute(f"PRAGMA main.table_info({table})")
    return {name: default or "NULL" for _, name, _, _, default, _ in columns}


def _changes(connection: sqlite3.Connection) -> list[_Change]:
    old, changes = _definitions(connection), []
    with closing(sqlite3.connect(":memory:")) as new:
        new.executescript(SCHEMA)
        for table, definitions in _definitions(new).items():
            if definitions == old.get(table):
                continue
            columns = _defaults(new, table) | {name: name for name in _defaults(connection, table)}
            if table == "event" and _LISTS in old:
                columns["value"] = _ANSWER
            values = ", ".join(f"{columns[name]} AS {name}" for name in _defaults(new, table))
            rows = f"SELECT {values} FROM main.{table}" if table in old else None
            changes.append(_Change(table, definitions, rows))
    return changes


def add_stand_ins(connection: sqlite3.Connection) -> None:
    for table, (definition, *_), rows in _changes(connection):
        empty = definition.replace("TABLE", "TEMP TABLE", 1)
        connection.execute(f"CREATE TEMP VIEW {table} AS {rows}" if rows else empty)


def drop_stand_ins(connection: sqlite3.Connection) -> None:
    query = "SELECT type, name FROM temp.sqlite_master WHERE type != 'index'"
    for kind, name in connection.execute(query).fetchall():
        connection.execute(f"DROP {kind} temp.{name}")


def migrate(connection: sqlite3.Connection) -> None:
    """Call in a transaction, with no stand-ins."""
    connection.execute("PRAGMA defer_foreign_keys = ON")
    changes = _changes(connection)
    moved = [change for change in changes if change.rows]
    statements = [
        *(f"CREATE TEMP TABLE old_{table} AS {rows}" for table, _, rows in moved),
        *(f"DROP TABLE {change.table}" for change in moved),
        *(definition for change in changes for definition in change.definitions),
        *(f"INSERT INTO {table} SELECT * FROM old_{table}" for table, _, _ in moved),
    ]
    for statement in statements:
        connection.execute(statement)
    drop_stand_ins(connection)
    connection.execute(f"DROP TABLE IF EXISTS {_LISTS}")
    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
