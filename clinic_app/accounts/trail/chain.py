"""Links each event to all those before it, by SHA-256.

An event is stored with the change that it records, and linked by a short transaction of its own. Were it linked inside
the change, every request would wait for the slowest transaction, and two that lock rows could deadlock.
"""

import hashlib
import logging
import re
from datetime import UTC, datetime
from typing import NamedTuple

import orjson
from django.db import connection, transaction

from clinic_app.accounts.trail.models import AuditEvent
from ml.errors import BadInput

CONTENT = ("at", "by_id", "username", "address", "action", "what", "patient_count", "patient_ids")
LINKS_AT_ONCE = 200
LINKING_LOCK = 2**60  # Above the numbers that `locks` gives out.

logger = logging.getLogger(__name__)


class Head(NamedTuple):
    """The end of the chain at some moment. It vouches for every event up to `position`."""

    position: int = 0
    digest: str = "0" * 64

    def __str__(self) -> str:
        return f"{self.position}:{self.digest}"

    @classmethod
    def parse(cls, text: str) -> "Head":
        if not (parts := re.fullmatch(r"([0-9]{1,18}):([0-9a-f]{64})", text.strip().lower())):
            raise BadInput("A head is a number, a colon and 64 hexadecimal digits; copy the whole of it.")
        return cls(int(parts[1]), parts[2])


def content_digest(at: datetime, *rest: object) -> str:
    """Of the fields in `CONTENT`."""
    return hashlib.sha256(orjson.dumps([at.astimezone(UTC).isoformat(timespec="microseconds"), *rest])).hexdigest()


def link_digest(previous: str, event_id: int, content: str) -> str:
    return hashlib.sha256(f"{previous} {event_id} {content}".encode()).hexdigest()


def head() -> Head:
    last = AuditEvent.objects.filter(position__isnull=False).order_by("-position").values_list("position", "digest")
    return Head(*last.first() or ())


@transaction.atomic(savepoint=False)
def extend() -> None:
    """Links the events that have been committed. Nobody waits to do so: what is left is linked by the next call."""
    table = AuditEvent._meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SELECT pg_try_advisory_xact_lock(%s)", [LINKING_LOCK])
            if not cursor.fetchone()[0]:
                return
        # With an ORDER BY, a planner may walk the whole table by id.
        cursor.execute(f"SELECT id, digest FROM {table} WHERE position IS NULL LIMIT {LINKS_AT_ONCE}")
        waiting, (position, digest), links = sorted(cursor.fetchall()), head(), []
        for event_id, content in waiting:
            position, digest = position + 1, link_digest(digest, event_id, content)
            links.append((position, digest, event_id))
        cursor.executemany(f"UPDATE {table} SET position = %s, digest = %s WHERE id = %s", links)


def link_stragglers() -> None:
    """Those whose process died after committing them, or found another linking."""
    if AuditEvent.objects.filter(position__isnull=True).exists():
        extend()


def log_head() -> None:
    """A log that is sent to another machine then holds heads that nobody here can change."""
    logger.info("The audit trail's head is %s", head())
