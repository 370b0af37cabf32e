"""Finding studies: one to open, the next to read, and a patient's own."""

from collections.abc import Iterable

from django.db.models import Count, Q
from django.shortcuts import get_object_or_404

from clinic_app.accounts import audit
from clinic_app.accounts.models import User
from clinic_app.patients.models import Patient
from clinic_app.reports.models import STATUS_FILTERS, UNSIGNED, Study


def open_study(pk: int | str, *, by: User, reading: str = "") -> Study:
    """The one way to a study's contents, which leaves an audit event. `reading` names the part, such as "trace"."""
    study = get_object_or_404(Study.objects.visible_to(by), pk=pk)
    record_reading([study], f"{reading} of {study}" if reading else str(study), by=by)
    return study


def record_reading(studies: Iterable[Study], what: str, *, by: User) -> None:
    audit.record(audit.Action.READ, what, by=by, patient_ids=[study.patient_id for study in studies])


def studies_of(patient: Patient, *, by: User, besides: Study | None = None) -> list[Study]:
    """Latest first. Empty for a role that may not read studies."""
    found = Study.objects.visible_to(by).filter(patient=patient).order_by("-performed_on", "-id")
    studies = [study for study in found if study != besides]
    if studies:
        record_reading(studies, f"studies of patient {patient.pk}", by=by)
    return studies


def status_counts(*, modality: str, by: User) -> dict[str, int]:
    counts = {status: Count("pk", filter=rule, distinct=True) for status, rule in STATUS_FILTERS.items()}
    return Study.objects.visible_to(by).listed(modality=modality).aggregate(**counts)


def next_study(*, after: Study, modality: str, by: User) -> Study | None:
    """The next on the worklist, going round to its top, and passing over colleagues' drafts."""
    free = Q(report__saved_by=None) | Q(report__saved_by=by)
    studies = Study.objects.visible_to(by).listed(UNSIGNED, modality).filter(free).exclude(pk=after.pk)
    return studies.filter(pk__gt=after.pk).first() or studies.first()
