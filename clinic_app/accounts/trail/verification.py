"""Walks the chain, and names the first event that is not as it was written."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import Any, NamedTuple

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast
from orjson import JSONDecodeError, loads

from clinic_app.accounts.trail.chain import CONTENT, Head, content_digest, link_digest
from clinic_app.accounts.trail.models import AuditEvent, Mention
from ml.errors import BadInput

EVENTS_AT_ONCE = 500


class BrokenChain(BadInput):
    pass


class _Stored(NamedTuple):
    id: int
    position: int
    digest: str
    content: str  # The digest of what it holds now.
    is_findable: bool

    def follows(self, digest: str) -> bool:
        return self.digest == link_digest(digest, self.id, self.content)


def verify(noted: Head | None = None) -> Head:
    """Returns the head, or raises `BrokenChain`. `noted` is an earlier head, kept elsewhere. It changes nothing."""
    head, last = Head(), "the start of the trail"
    for event, following in pairwise(chain(_linked(), [None])):
        assert event
        if trouble := _trouble_with(event, following, head, last):
            raise BrokenChain(trouble)
        head, last = Head(event.position, event.digest), f"event {event.id}"
        if noted and noted.position == head.position and noted != head:
            raise BrokenChain(f"The trail was rewritten at or before {last}: it does not lead to the noted head.")
    for event in _read(AuditEvent.objects.filter(position__isnull=True).order_by()):
        if event.digest != event.content:
            raise BrokenChain(f"Event {event.id} was inserted, or altered before it was linked.")
    if noted and noted.position > head.position:
        raise BrokenChain(f"The trail was cut off after {last}: {noted.position - head.position:,} or more are gone.")
    return head


def _trouble_with(event: _Stored, following: _Stored | None, head: Head, last: str) -> str:
    name = f"Event {event.id}"
    if following and following.follows(head.digest):
        return f"{name} was inserted after {last}."
    if event.follows(head.digest):
        if event.position != head.position + 1:
            return f"{name} was moved from position {head.position + 1} to {event.position}."
        return "" if event.is_findable else f"{name} is intact, but the index of its patients was altered."
    if (missing := event.position - head.position - 1) > 0:
        return (
            f"{missing:,} {'event was' if missing == 1 else 'events were'} removed between {last} and event {event.id}."
        )
    return f"{name} was altered or forged, or no longer follows what it was written after ({last} comes before it now)."


def _linked() -> Iterator[_Stored]:
    linked, after = AuditEvent.objects.filter(position__isnull=False).order_by("position"), -1
    while some := _read(linked.filter(position__gt=after)[:EVENTS_AT_ONCE]):
        yield from some
        after = some[-1].position


def _read(events: QuerySet[AuditEvent]) -> list[_Stored]:
    # As text, since whoever altered it may have left something that is not JSON.
    rows = list(events.values_list("id", "position", "digest", *CONTENT[:-1], Cast("patient_ids", TextField())))
    mentions: dict[int, dict[int, str]] = defaultdict(dict)
    of_these = Mention.objects.filter(event__in=[row[0] for row in rows])
    for event_id, start, offsets in of_these.values_list("event", "start", "offsets"):
        mentions[event_id][start] = offsets
    return [_stored(mentions[row[0]], *row) for row in rows]


def _stored(mentions: dict[int, str], event_id: int, position: int, digest: str, *content: Any) -> _Stored:
    try:
        patients = loads(content[-1])
        is_findable = mentions == Mention.rows_for(patients)
        return _Stored(event_id, position, digest, content_digest(*content[:-1], patients), is_findable)
    except (JSONDecodeError, TypeError, AttributeError):
        return _Stored(event_id, position, digest, "unreadable", False)
