"""Tells a full disk from any other fault, and says so wherever it strikes. Nothing here needs the disk."""

import errno
import shutil
import sqlite3
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from clinic_app import data_folder

SHORT_MESSAGE = "The server's disk is full."
MESSAGE = f"{SHORT_MESSAGE} What was saved before is safe. Ask an administrator to make room, then try again."
FOR_COMMANDS = "The disk is full. What was saved before is safe. Make room, then run the command again."
STATUS, CLOSE_CODE = 507, 4507
NEXT_TO_NOTHING_BYTES = 2**18

NO_ROOM = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}
POSTGRESQL_DISK_FULL = "53100"

Application = Callable[[Any, Any, Any], Awaitable[None]]


class DiskFull(OSError):
    """For a check that finds too little room before anything is written."""

    def __init__(self) -> None:
        super().__init__(errno.ENOSPC, SHORT_MESSAGE)


def free_bytes() -> int:
    from django.conf import settings

    folder = settings.DATA_DIR if settings.configured else data_folder.of_clinic()
    return shutil.disk_usage(next(each for each in (folder, *folder.parents) if each.exists())).free


def is_cause_of(error: BaseException | None) -> bool:
    """Libraries wrap the system's error in their own, or replace it: SQLite may say only that it cannot open a file."""
    while error:
        if isinstance(error, OSError) and error.errno in NO_ROOM:
            return True
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
            return True
        if getattr(error, "sqlstate", None) == POSTGRESQL_DISK_FULL:
            return True
        if isinstance(error, OSError | sqlite3.OperationalError) and free_bytes() < NEXT_TO_NOTHING_BYTES:
            return True
        error = error.__cause__ or error.__context__
    return False


@contextmanager
def exit_if_full() -> Iterator[None]:
    """For commands."""
    try:
        yield
    except Exception as error:
        if is_cause_of(error):
            sys.exit(FOR_COMMANDS)
        raise


def explained(application: Application) -> Application:
    """For what no middleware sees: sockets, and a request whose body there is no room to hold."""

    async def explaining(scope: Any, receive: Any, send: Any) -> None:
        has_answered = False

        async def noting(message: dict[str, Any]) -> None:
            nonlocal has_answered
            has_answered = True
            await send(message)

        try:
            await application(scope, receive, noting)
        except Exception as error:
            if not is_cause_of(error) or (has_answered and scope["type"] == "http"):
                raise
            with suppress(OSError, RuntimeError):  # The client has gone.
                for message in _refusal(scope["type"], has_answered):
                    await send(message)

    return explaining


def _refusal(protocol: str, has_answered: bool) -> Iterator[dict[str, Any]]:
    if protocol == "http":
        yield {"type": "http.response.start", "status": STATUS, "headers": [(b"content-type", b"application/json")]}
        yield {"type": "http.response.body", "body": f'{{"detail": "{MESSAGE}"}}'.encode()}
        return
    if not has_answered:
        yield {"type": "websocket.accept"}  # A browser is told nothing of why a handshake failed.
    yield {"type": "websocket.close", "code": CLOSE_CODE, "reason": SHORT_MESSAGE}
