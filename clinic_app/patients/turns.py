"""Lets long work share the database with people, who must not wait for it."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction

from clinic_app.backends import locks

MOST_ROWS, FEWEST_ROWS = 4000, 250
LONGEST_SECONDS = 0.1
# SQLite keeps no queue for its write lock. A writer who has waited less than the first time retries after the second.
RETRY_SECONDS = ((0.018, 0.01), (0.128, 0.025), (0.228, 0.05), (math.inf, 0.1))
MARGIN_SECONDS = 0.002


def lock_records() -> None:
    """To the end of the transaction, nobody else registers a patient, files a study or publishes a revision.

    Take it before locking any study.
    """
    locks.until_commit("records")


class Turns:
    """Transactions with a gap between them that no waiting writer can sleep through. `rows` keeps them short."""

    def __init__(self, *, are_rows_costly: bool = False) -> None:
        self.rows = FEWEST_ROWS if are_rows_costly else MOST_ROWS
        self._next_at = 0.0

    @contextmanager
    def take(self) -> Iterator[None]:
        # Within a transaction we hold the lock, and a gap would only hold it longer. PostgreSQL queues those who wait.
        if not connection.in_atomic_block and connection.vendor == "sqlite":
            time.sleep(max(0, self._next_at - time.monotonic()))
        with transaction.atomic():
            lock_records()
            began = time.monotonic()
            yield
        held = time.monotonic() - began
        self._next_at = began + held + MARGIN_SECONDS + next(gap for limit, gap in RETRY_SECONDS if held < limit)
        wanted = self.rows // 2 if held > LONGEST_SECONDS else self.rows + FEWEST_ROWS
        self.rows = min(MOST_ROWS, max(FEWEST_ROWS, wanted))
