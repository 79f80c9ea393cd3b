"""Opening, creating and locking the SQLite file."""

from __future__ import annotations

import secrets
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Any

from fewlabels.errors import FewlabelsError
from fewlabels.store import migration
from fewlabels.store.blobs import PACKED, packed
from fewlabels.store.schema import APPLICATION_ID, FORMAT_VERSION, SCHEMA
from fewlabels.values.arguments import sqlite_uri
from fewlabels.values.permissions import restrict

LOCK_WAIT_SECONDS = 60
_CAUSES = {
    sqlite3.SQLITE_FULL: "the disk is full. Free some space and try again",
    sqlite3.SQLITE_IOERR: "the disk failed or is full. Check it and try again",
    sqlite3.SQLITE_READONLY: "it, or its folder, is read-only. Make it writable, or work on a copy",
    sqlite3.SQLITE_CANTOPEN: "it cannot be opened. Check that its folder exists and is writable",
    sqlite3.SQLITE_BUSY: "another program keeps it locked. Close that program and try again",
    sqlite3.SQLITE_NOTADB: "this is not a study file. Give the file that `init` made",
    sqlite3.SQLITE_CORRUPT: "the file is damaged or cut short. Restore it from a copy",
}


class StorageFailed(FewlabelsError):
    """The file or its disk is at fault, and not what was to be read or written."""


class Database:
    """One connection, which threads take turns on.

    The rollback journal is kept, not WAL, so that a study at rest is one file.
    """

    __slots__ = ("__dict__", "question")

    def __init__(self, path: Path | None, mode: str = "rw") -> None:
        self.path = path
        self.question = 0  # whose settings, answers and beliefs are read and written
        self.name = "The study" if path is None else str(path)
        self._lock = threading.RLock()
        self._closed = False
        self._has_stand_ins = False  # for what a file of an older format lacks
        self.is_writing = False  # so what is read may yet be rolled back
        self._recalled: dict[str, tuple[int, tuple[Any, ...]]] | None = None
        self._n_events = 0  # that this connection has inserted
        address = ":memory:" if path is None else sqlite_uri(path, mode)
        with self._explained():
            self._connection = sqlite3.connect(
                address,
                uri=True,
                timeout=LOCK_WAIT_SECONDS,
                isolation_level=None,
                check_same_thread=False,
            )
            self._connection.executescript(
                "PRAGMA trusted_schema = OFF; PRAGMA synchronous = EXTRA; PRAGMA foreign_keys = ON;"
                " PRAGMA temp_store = MEMORY;"
                " PRAGMA fullfsync = ON;"  # without it, macOS leaves a commit in the disk's cache
            )

    @classmethod
    def open(cls, path: Path) -> Database:
        if not path.is_file():
            raise FewlabelsError(f"{path}: there is no such study. Check the path, or run `init`.")
        database = cls(path)
        if database.value("PRAGMA application_id") != APPLICATION_ID:
            raise FewlabelsError(f"{path}: {_CAUSES[sqlite3.SQLITE_NOTADB]}.")
        if (version := database.value("PRAGMA user_version")) > FORMAT_VERSION:
            raise FewlabelsError(
                f"{path} has format {version}, from a newer version of fewlabels. This one reads "
                f"up to format {FORMAT_VERSION}. Upgrade fewlabels."
            )
        if database.value("SELECT count(*) FROM sqlite_master WHERE type IN ('trigger', 'view')"):
            raise FewlabelsError(
                f"{path} holds SQL triggers or views, which a study never has. Drop them first."
            )
        if version < FORMAT_VERSION:
            with database.reading():
                migration.add_stand_ins(database._connection)
            database._has_stand_ins = True
        return database

    @classmethod
    @contextmanager
    def draft(cls, path: Path | None, source: str | None = None) -> Iterator[Database]:
        """A new database, no more readable than the pool at `source`.

        A file gets its name only once it is complete, and is then closed.
        """
        scratch = path and path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
        with ExitStack() as afterwards:
            if scratch:
                afterwards.callback(scratch.unlink, missing_ok=True)
            database = cls(scratch, "rwc")
            if scratch:
                afterwards.callback(database.close)  # first, as Windows deletes no open file
                restrict(scratch, source)
            database.name = database.name if path is None else str(path)
            with database._explained():
                database._connection.executescript(
                    f"BEGIN; PRAGMA application_id = {APPLICATION_ID}; "
                    f"PRAGMA user_version = {FORMAT_VERSION}; {SCHEMA} COMMIT;"
                )
            with database.writing():
                yield database
            if path and scratch:
                database.close()
                require_free(path)
                scratch.rename(path)

    def about(self, question: int) -> Database:
        """The same connection in the same state, for another of the study's questions."""
        view = object.__new__(Database)
        view.__dict__, view.question = self.__dict__, question
        return view

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._connection.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        if self._closed:
            raise FewlabelsError(f"{self.name} is closed. Open it again with load_study.")
        try:
            yield
        except sqlite3.Error as error:
            cause = _CAUSES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
            if cause is None:
                raise
            raise StorageFailed(f"{self.name}: {cause}. Nothing was changed.") from error

    @contextmanager
    def _transaction(self, writes: bool) -> Iterator[None]:
        with self._lock, self._explained():
            if self._connection.in_transaction:
                yield
                return
            self._connection.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            try:
                self.is_writing = writes
                is_current = not self._has_stand_ins or self._bring_up_to_date(writes)
                self._recalled = {}
                yield
                self._connection.execute("COMMIT")
                self._has_stand_ins = not is_current
            finally:
                self.is_writing, self._recalled = False, None
                self._connection.rollback()

    def _bring_up_to_date(self, may_write: bool) -> bool:
        """Whether the file now has today's format, which another process may have given it.

        The migration is part of the first write's transaction, so the two stand or fall together.
        """
        is_old = self.value("PRAGMA user_version") < FORMAT_VERSION
        if is_old and not may_write:
            return False
        migration.drop_stand_ins(self._connection)
        if is_old:
            migration.migrate(self._connection)
        return True

    def reading(self) -> AbstractContextManager[None]:
        """A consistent view for as long as the block lasts."""
        return self._transaction(writes=False)

    def writing(self) -> AbstractContextManager[None]:
        """All or nothing, and on disk when the outermost block ends."""
        return self._transaction(writes=True)

    def query(self, sql: str, *values: Any) -> list[Any]:
        with self._lock:
            if self._recalled is not None:  # in a transaction, which explains any failure
                return self._connection.execute(sql, values).fetchall()
            with self.reading() if self._has_stand_ins else self._explained():
                return self._connection.execute(sql, values).fetchall()

    def recall(self, sql: str) -> tuple[Any, ...]:
        """As `query`, but within a transaction it is asked again only after a change. A new event
        is none, since they come by the thousand: never recall those.
        """
        with self._lock:
            if self._recalled is None:
                return tuple(self.query(sql))
            changes, last = self._connection.total_changes - self._n_events, self._recalled.get(sql)
            if last is None or last[0] != changes:
                last = self._recalled[sql] = changes, tuple(self.query(sql))
            return last[1]

    def value(self, sql: str, *values: Any) -> Any:
        """The first cell of the result, or None."""
        rows = self.query(sql, *values)
        return rows[0][0] if rows else None

    def each(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        with self._lock, self._explained():
            self._connection.executemany(sql, rows)

    def insert(self, table: str, *cells: Any) -> None:
        """One row. A cell may be a table, or arrays by their names, which a file compresses."""
        compress = self.path is not None
        row = [packed(cell, compress) if isinstance(cell, PACKED) else cell for cell in cells]
        self.query(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", *row)
        self._n_events += table == "event"

    def count(self, rows: str) -> int:
        """Of a table, with any condition."""
        return int(self.value(f"SELECT count(*) FROM {rows}"))

    def last(self, rows: str, if_none: int = 0) -> int:
        """Likewise, the highest number."""
        return int(self.value(f"SELECT coalesce(max(number), {if_none}) FROM {rows}"))


def require_free(path: Path) -> None:
    if path.exists():
        raise FewlabelsError(
            f"{path} already exists, and may hold labels. Open it, or choose another name."
        )
    if (journal := Path(f"{path}-journal")).exists():  # SQLite would replay it into the new study
        raise FewlabelsError(
            f"{journal} is left from a crash of an earlier study of this name. If that study was "
            "moved, move this file along with it; if it was deleted, delete this too."
        )
    if not path.parent.is_dir():
        raise FewlabelsError(f"{path}: the folder {path.parent} does not exist. Make it first.")
