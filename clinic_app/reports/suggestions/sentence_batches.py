"""The order in which precedents reach the sentence indexes, of which each machine has its own.

Whoever changes a precedent only takes it out of its batch. Whoever next updates an index puts such rows into new
batches, one writer at a time, so that batches appear in the order of their ids and no index can skip one.
"""

from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet

from clinic_app.backends import broadcasts, locks
from clinic_app.reports.models import Precedent, PrecedentBatch
from ml.studies import Modality

REPORTS_PER_BATCH = 1000  # A report that is signed during an import waits for one batch.
IS_URGENT = Q(report__isnull=False) | Q(findings="", impression="")
TOPIC = "sentences"


def add(**fields: Any) -> None:
    Precedent.objects.create(**fields)
    broadcasts.announce(TOPIC)


def change(precedents: QuerySet[Precedent], **fields: Any) -> None:
    if precedents.update(batch=None, **fields):
        broadcasts.announce(TOPIC)


def withdraw(precedents: QuerySet[Precedent]) -> None:
    """The rows stay, so that each index knows which sentences to take out."""
    change(precedents, findings="", impression="", anchors=[])


def latest() -> str | None:
    """While this stays the same there is nothing new to index. `None` if some precedents have no batch yet."""
    if Precedent.objects.filter(batch=None).exists():
        return None
    return PrecedentBatch.objects.values_list("key", flat=True).last() or ""


def batches(modality: Modality, *, is_urgent: bool) -> QuerySet[PrecedentBatch]:
    """Of signed and withdrawn reports, or else of archives. They hold all that was committed before this call."""
    waiting = Precedent.objects.filter(IS_URGENT if is_urgent else ~IS_URGENT, modality=modality, batch=None)
    while waiting.exists():
        with transaction.atomic():
            locks.until_commit("precedent batches")
            free = waiting.select_for_update(skip_locked=True, no_key=True)  # The others are being changed again.
            if not (ids := list(free.values_list("pk", flat=True)[:REPORTS_PER_BATCH])):
                break
            batch = PrecedentBatch.objects.create(modality=modality, is_urgent=is_urgent)
            Precedent.objects.filter(pk__in=ids).update(batch=batch)
    return PrecedentBatch.objects.filter(modality=modality, is_urgent=is_urgent)
