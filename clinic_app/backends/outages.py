"""Tells an outage of the database or the file store from a fault of ours. The same work can succeed later."""

import errno
import sqlite3

from django.db import InterfaceError, OperationalError

MESSAGE = "The server cannot reach its database or its file store. What was saved before is safe. Try again shortly."
STATUS, RETRY_SECONDS = 503, 10
POSTGRESQL_LIMIT_EXCEEDED = "54"


def is_cause_of(error: BaseException | None) -> bool:
    return is_store_down(error) or _is_database_down(error)


def is_store_down(error: BaseException | None) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.EIO, errno.ESTALE)


def _is_database_down(error: BaseException | None) -> bool:
    """Both drivers also use `OperationalError` for a statement that could never run."""
    if not isinstance(error, OperationalError | InterfaceError):
        return False
    code, state = (getattr(error.__cause__, name, None) for name in ("sqlite_errorcode", "sqlstate"))
    return code != sqlite3.SQLITE_ERROR and not str(state).startswith(POSTGRESQL_LIMIT_EXCEEDED)
