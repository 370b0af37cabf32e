"""Named locks that hold across threads, processes and machines, and are freed when their holder dies.

With SQLite everything runs on one machine, so they are files. With PostgreSQL they are its advisory locks.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from hashlib import blake2b

from django.conf import settings
from django.db import DatabaseError, connection
from django.db.backends.base.base import BaseDatabaseWrapper
from filelock import FileLock, Timeout


@contextmanager
def held(name: str) -> Iterator[None]:
    """Waits for the lock, which may be held over many transactions. It is not re-entrant."""
    with _lock(name, waits=True):
        yield


def held_if_free(name: str) -> AbstractContextManager[bool]:
    """Gives `False` at once, and holds nothing, if someone else has the lock."""
    return _lock(name, waits=False)


@contextmanager
def held_by_request(name: str) -> Iterator[None]:
    """`held`, on the thread's own connection, which must stay open meanwhile. They do not nest.

    Requests that each needed a second connection could empty the pool, and all wait for each other.
    """
    with _advisory_lock(connection, _number(name), waits=True) if _is_postgresql() else held(name):
        yield


def until_commit(name: str) -> None:
    """Waits for the lock, and holds it to the end of the transaction. It does not exclude `held` of the same name.

    It is for a read and a write that have no row to lock. With SQLite, a transaction already excludes all others.
    """
    assert connection.in_atomic_block
    if _is_postgresql():
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_number(f"until commit: {name}")])


def _lock(name: str, *, waits: bool) -> AbstractContextManager[bool]:
    return (_lock_on_own_connection if _is_postgresql() else _file_lock)(_number(name), waits)


@contextmanager
def _lock_on_own_connection(number: int, waits: bool) -> Iterator[bool]:
    """The thread's may be closed or rolled back meanwhile."""
    with closing(connection.copy()) as session, _advisory_lock(session, number, waits) as is_ours:
        yield is_ours


@contextmanager
def _advisory_lock(session: BaseDatabaseWrapper, number: int, waits: bool) -> Iterator[bool]:
    with session.cursor() as cursor:
        try:
            cursor.execute(
                "SELECT true, pg_advisory_lock(%s)" if waits else "SELECT pg_try_advisory_lock(%s)", [number]
            )
            yield cursor.fetchone()[0]
        finally:
            with suppress(DatabaseError):  # The lock went with the connection.
                cursor.execute("SELECT pg_advisory_unlock_all()")


@contextmanager
def _file_lock(number: int, waits: bool) -> Iterator[bool]:
    path = settings.DATA_DIR / "locks" / f"{number:x}.lock"
    lock = FileLock(path, blocking=waits)
    with ExitStack() as stack:
        with suppress(Timeout):
            stack.enter_context(lock)
            stack.callback(path.unlink, missing_ok=True)  # While it is held: whoever waits for it then starts again.
        yield lock.is_locked


def _is_postgresql() -> bool:
    return connection.vendor == "postgresql"


def _number(name: str) -> int:
    return int.from_bytes(blake2b(name.encode(), digest_size=7).digest())
