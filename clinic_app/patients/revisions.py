"""Opens, publishes and discards revisions, so that readers see all of a change or none of it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models import QuerySet

from clinic_app.accounts.models import User
from clinic_app.backends import locks
from clinic_app.jobs.models import Job
from clinic_app.patients.cohorts import records_version
from clinic_app.patients.models import Change, Fact, Identifier, Patient, Revision
from clinic_app.patients.turns import Turns, lock_records


@contextmanager
def staged(*, origin: str, by: User, job: Job | None = None, undoes: Job | None = None) -> Iterator[Revision]:
    """A revision to fill over many transactions. Unless it is published by the end, it is discarded.

    There is one at a time, so any other unpublished revision was left by a process that died holding the lock.
    """
    with locks.held("staged revision"):
        _discard_unpublished(Revision.objects.all())
        revision = Revision.objects.create(origin=origin, by=by, job=job, undoes=undoes)
        try:
            yield revision
        finally:
            # If the database has restarted, the lock has gone, and a later revision is its new holder's.
            _discard_unpublished(Revision.objects.filter(pk__lte=revision.pk))


def log_changes(revision: Revision, patient_ids: Iterable[int]) -> None:
    Change.objects.bulk_create((Change(revision=revision, patient_id=pk) for pk in patient_ids), ignore_conflicts=True)


@transaction.atomic(savepoint=False)
def publish(revision: Revision) -> None:
    lock_records()  # So that versions become visible in order, and a reader of the change log misses none.
    revision.version = records_version() + 1
    revision.save(force_update=bool(revision.pk))  # One that was discarded meanwhile must not come back.


def _discard_unpublished(revisions: QuerySet[Revision]) -> None:
    for revision in revisions.filter(version__isnull=True):
        _empty(Fact.objects.filter(retired_in=revision), lambda rows: rows.update(retired_in=None))
        _empty(Fact.objects.filter(added_in=revision))
        _empty(Change.objects.filter(revision=revision))
        _empty(Identifier.objects.filter(added_in=revision))
        _empty(Patient.objects.filter(added_in=revision))
        revision.delete()


def _empty(rows: QuerySet, take_out: Callable[[QuerySet], object] = QuerySet.delete) -> None:
    turns = Turns(are_rows_costly=rows.model is not Fact)
    while rows.exists():
        with turns.take():
            take_out(rows.model.objects.filter(pk__in=rows.order_by().values("pk")[: turns.rows]))
