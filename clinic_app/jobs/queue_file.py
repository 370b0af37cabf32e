"""huey's queue in an SQLite file, for a clinic with no Redis."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huey.storage import SqliteStorage

DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


class QueueFile(SqliteStorage):
    """A file that is lost or damaged is made anew. The jobs that it held are queued again from their rows."""

    @contextmanager
    def db(self, commit: bool = False, close: bool = False) -> Iterator[sqlite3.Cursor]:
        try:
            with super().db(commit, close=True) as cursor:  # Another process may replace the file before the next call.
                yield cursor
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF in DAMAGED:
                Path(self.filename).unlink(missing_ok=True)
            raise

    def _create_connection(self) -> sqlite3.Connection:
        connection = super()._create_connection()
        try:
            connection.executescript(";".join(self.ddl))
        except sqlite3.DatabaseError:
            connection.close()
            raise
        return connection
