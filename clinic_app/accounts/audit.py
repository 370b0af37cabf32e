"""Writes the trail of who read or changed what. docs/reference/recovery.md says what must be recorded."""

from collections.abc import Iterable
from datetime import timedelta

from django.db import connection, transaction
from django.db.models import QuerySet

from clinic_app.accounts.models import User
from clinic_app.accounts.trail import chain, visits
from clinic_app.accounts.trail.models import Action, AuditEvent, Mention

__all__ = ["Action", "record", "record_ongoing"]

# From one address. Nothing can be deleted, so a stranger must not be able to fill the disk.
MOST_ANONYMOUS_A_MINUTE = 300
FLOOD = f"over {MOST_ANONYMOUS_A_MINUTE} attempts in a minute; those beyond that rate are not listed"


def record(action: Action, what: str, *, by: User | None, patient_ids: Iterable[int | None] = ()) -> None:
    """`what` names the thing by our own ids ("study 12"), and holds no patient data itself.

    `by` is `None` for someone who is not signed in. Inside a transaction, the event stands or falls with it.
    """
    visit = visits.current()
    event = AuditEvent(by=by, username=by.username if by else "", address=visit.address[:64], action=action)
    if event.is_refusal:
        visit.is_refusal_recorded, patient_ids = True, [*patient_ids, *visit.patient_ids]
    is_anonymous = by is None or action == Action.SIGN_IN_FAILED  # Anyone can fail in a user's name.
    if is_anonymous and (recent := _alike_in_last_minute(event).count()) >= MOST_ANONYMOUS_A_MINUTE:
        if recent > MOST_ANONYMOUS_A_MINUTE:
            return
        what = FLOOD
    event.what = "".join(character if character.isprintable() else " " for character in what[:200])
    event.patient_ids = sorted({int(pk) for pk in patient_ids if pk is not None})
    event.patient_count = len(event.patient_ids)
    _append(event)


def record_ongoing(action: Action, what: str, *, by: User, patient_id: int | None) -> None:
    """For what recurs every second while someone works, and would bury the rest of the trail: one event a minute."""
    event = AuditEvent(by=by, address=visits.current().address[:64], action=action)
    patient_ids = [patient_id] if patient_id else []
    lately = _alike_in_last_minute(event).filter(what=what, at__lte=event.at)  # The clock may have been set back.
    if patient_ids not in lately.values_list("patient_ids", flat=True):
        record(action, what, by=by, patient_ids=patient_ids)


@transaction.atomic(savepoint=False)
def _append(event: AuditEvent) -> None:
    event.digest = chain.content_digest(*(getattr(event, name) for name in chain.CONTENT))
    event.save()
    rows = Mention.rows_for(event.patient_ids).items()
    Mention.objects.bulk_create(Mention(event=event, start=start, offsets=offsets) for start, offsets in rows)
    if connection.vendor == "sqlite":  # This transaction is the only writer already, and a second would cost a flush.
        chain.extend()
    else:
        transaction.on_commit(chain.extend, robust=True)


def _alike_in_last_minute(event: AuditEvent) -> QuerySet[AuditEvent]:
    alike = AuditEvent.objects.filter(by=event.by, action=event.action, address=event.address)
    return alike.filter(at__gt=event.at - timedelta(minutes=1))
