"""Finding studies: one to open, the next to read, and a patient's own."""

from collections.abc import Iterable
from datetime import date

from django.db.models import Q
from django.shortcuts import get_object_or_404

from clinic_app.accounts import audit
from clinic_app.accounts.models import User
from clinic_app.patients.models import Patient
from clinic_app.reports.models import CRITICAL, UNIDENTIFIED, UNSIGNED, Status, Study, StudyFile, StudyQuerySet


def open_study(pk: int | str, *, by: User, reading: str = "") -> Study:
    """The one way to a study's contents, which leaves an audit event. `reading` names the part, such as "trace"."""
    study = get_object_or_404(Study.objects.visible_to(by), pk=pk)
    record_reading([study], f"{reading} of {study}" if reading else str(study), by=by)
    return study


def record_reading(studies: Iterable[Study], what: str, *, by: User) -> None:
    audit.record(audit.Action.READ, what, by=by, patient_ids=[study.patient_id for study in studies])


def studies_of(patient: Patient, *, by: User, besides: Study | None = None) -> list[Study]:
    """Latest first, and the undated last. Empty for a role that may not read studies."""
    found = Study.objects.visible_to(by).in_brief().filter(patient=patient).prefetch_related("files", "report__addenda")
    latest_first = sorted(found, key=lambda study: (study.performed_on or date.min, study.pk), reverse=True)
    studies = [study for study in latest_first if study != besides]
    if studies:
        record_reading(studies, f"studies of patient {patient.pk}", by=by)
    return studies


def others_of(study: Study, *, by: User) -> list[Study]:
    return studies_of(study.patient, by=by, besides=study) if study.patient else []


def priors_among(others: Iterable[Study], study: Study) -> list[Study]:
    """Those of the study's modality that did not come after it."""
    return [
        other
        for other in others
        if other.modality == study.modality
        and other.status != Status.RETRACTED
        and (other.performed_on or date.min) <= (study.performed_on or date.max)
    ]


def matching(studies: StudyQuerySet, words: str, *, by: User) -> StudyQuerySet:
    """By patient, accession number or file name. Each way has an index of its own, so no other study's row is read."""
    every = Study.objects.order_by()
    patients = Patient.objects.visible_to(by).filter(pk__in=every.values("patient")).matching(words)
    found = (
        every.filter(patient__in=patients)
        .values("pk")
        .union(
            every.filter(accession__iexact=words).values("pk"),
            StudyFile.objects.filter(name__icontains=words).order_by().values("study"),
            all=True,
        )
    )
    return studies.filter(pk__in=found)


def status_counts(*, modality: str, most_signed: int | None = None, by: User) -> dict[str, int]:
    """The signed are nearly every study that the clinic ever had, so their count can be stopped at `most_signed`.

    It takes a query each, since one for all would join them all.
    """
    studies = Study.objects.visible_to(by)
    counted = Status.WAITING.value, Status.DRAFT.value, UNIDENTIFIED, CRITICAL
    counts = {status: studies.listed(status, modality).count() for status in counted}
    counts[UNSIGNED] = unsigned = counts[Status.WAITING] + counts[Status.DRAFT]
    every = studies.listed("", modality).order_by().values("modality")  # One index answers it, with no join.
    return counts | {Status.SIGNED: every[: most_signed and unsigned + most_signed].count() - unsigned}


def next_study(*, after: Study, modality: str, by: User) -> Study | None:
    """The next on the worklist, going round to its top, and passing over colleagues' drafts."""
    free = Q(report__saved_by=None) | Q(report__saved_by=by)
    studies = Study.objects.visible_to(by).listed(UNSIGNED, modality).filter(free).exclude(pk=after.pk)
    return studies.in_brief().filter(pk__gt=after.pk).first() or studies.in_brief().first()
