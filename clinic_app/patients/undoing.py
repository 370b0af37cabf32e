"""Takes an import back. One update makes it unpublished again, and it is then cleared away as a failed one is."""

from collections.abc import Callable
from dataclasses import dataclass

from django.db.models import Q, QuerySet

from clinic_app.accounts import audit
from clinic_app.accounts.models import User
from clinic_app.jobs.models import Job
from clinic_app.patients import revisions
from clinic_app.patients.cohorts import chunks
from clinic_app.patients.models import Change, Fact, Identifier, Patient, Revision
from clinic_app.patients.turns import Turns
from ml.errors import BadInput

CHANGES_PER_TRANSACTION = 1000


@dataclass(frozen=True)
class Undone:
    removed_facts: int
    restored_facts: int
    removed_patients: int
    kept_patients: int


def obstacle(job: Job) -> str:
    """Why the import cannot be undone now, if it cannot."""
    if Revision.objects.filter(undoes=job, version__isnull=False).exists():
        return "This import has already been undone."
    if not (revision := _revision_of(job)):
        return "This import changed nothing, so there is nothing to undo."
    later = Revision.objects.filter(version__gt=revision.version, job__isnull=False)
    overlapping = later.filter(changes__patient__in=revision.changes.values("patient")).order_by("-version").first()
    if overlapping:
        return f"A later import (job {overlapping.job_id}) changed some of the same patients. Undo that one first."
    return ""


def undo(job: Job, *, by: User, on_publishing: Callable[[Undone], object] = lambda undone: None) -> Undone:
    """`on_publishing` is called inside the last transaction, and stands or falls with it."""
    with revisions.staged(origin="", by=by, undoes=job) as marker:
        if why := obstacle(job):
            raise BadInput(why)
        revision = _revision_of(job)
        assert revision
        changed = list(revision.changes.values_list("patient", flat=True))
        turns = Turns()
        for ids in chunks(changed, CHANGES_PER_TRANSACTION):
            with turns.take():
                revisions.log_changes(marker, ids)
        removed = Fact.objects.filter(added_in=revision, retired_in=None).count()
        restored = Fact.objects.filter(retired_in=revision).exclude(added_in=revision).count()
        details = {pk: before for pk, before in revision.changes.values_list("patient", "before") if before}
        with turns.take():
            newcomers = Patient.objects.filter(added_in=revision)
            kept_ids = list(_in_use(newcomers, revision).values_list("pk", flat=True))
            for ids in chunks(kept_ids):
                Identifier.objects.filter(patient__in=ids, added_in=revision).update(added_in=marker)
                Patient.objects.filter(pk__in=ids).update(added_in=marker)
            undone = Undone(removed, restored, newcomers.count(), len(kept_ids))
            Patient.save_details(details)
            revisions.publish(marker)
            Revision.objects.filter(pk=revision.pk).update(version=None)
            audit.record(audit.Action.CHANGED, f"records, by undoing {revision}", by=by, patient_ids=changed)
            on_publishing(undone)
    return undone


def _revision_of(job: Job) -> Revision | None:
    return Revision.objects.filter(job=job, version__isnull=False).first()


def _in_use(patients: QuerySet[Patient], revision: Revision) -> QuerySet[Patient]:
    """Those with a study, a decision or anything else that did not come with the import."""
    # No later import has touched them, so its millions of facts need not be searched.
    is_used, later = Q(), Revision.objects.filter(pk__gt=revision.pk, job=None)
    for relation in Patient._meta.get_fields(include_hidden=True):
        model = relation.related_model
        if relation.auto_created and isinstance(model, type) and model is not Change:
            rows = model._base_manager.filter(**{"added_in__in": later} if model in (Fact, Identifier) else {})
            is_used |= Q(pk__in=rows.values(relation.remote_field.name))  # type: ignore[union-attr]
    return patients.filter(is_used)
