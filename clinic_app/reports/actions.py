from collections.abc import Iterable, Sequence
from pathlib import Path

from django.core.files import File
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from clinic_app.accounts import audit
from clinic_app.accounts.models import User
from clinic_app.jobs import actions as jobs
from clinic_app.jobs.models import Job
from clinic_app.patients.actions import file_note
from clinic_app.patients.models import Patient
from clinic_app.reports.models import MODALITIES, Precedent, Report, Study
from ml.errors import BadInput
from ml.language.terminology import terminology
from ml.studies import Modality

STUDIES_JOB, ANALYSIS_JOB, ARCHIVE_JOB = "studies", "analysis", "archive"


class Conflict(BadInput):
    """The report is no longer what its writer last saw. `report` is how it stands."""

    def __init__(self, message: str, report: Report) -> None:
        super().__init__(message)
        self.report = report


def import_studies(*, by: User, files: Sequence[File] = (), paths: Iterable[Path] = (), enqueue: bool = True) -> Job:
    return jobs.submit(STUDIES_JOB, title="Upload studies", by=by, files=files, paths=paths, enqueue=enqueue)


def import_reports(
    *, modality: str, by: User, files: Sequence[File] = (), paths: Iterable[Path] = (), enqueue: bool = True
) -> Job:
    title, arguments = f"Import past {MODALITIES[modality]} reports", {"modality": modality}
    return jobs.submit(ARCHIVE_JOB, title=title, by=by, files=files, paths=paths, arguments=arguments, enqueue=enqueue)


@transaction.atomic
def analyse_again(*, study: Study, by: User) -> Job:
    Study.objects.filter(pk=study.pk).update(encoded=None, analysis_error="")
    audit.record(audit.Action.CHANGED, f"analysis of {study}", by=by, patient_ids=[study.patient_id])
    return jobs.submit(ANALYSIS_JOB, title=f"Analyse {study}", by=by, arguments={"study": study.pk})


@transaction.atomic
def assign_patient(*, study: Study, patient: Patient, by: User) -> None:
    """A signed study can be given its first patient, but not moved to another."""
    study.refresh_from_db()
    if study.patient_id == patient.pk:
        return
    if study.patient_id and study.report.signed_at:
        raise BadInput("The report is signed, so its study cannot be moved to another patient.")
    audit.record(audit.Action.CHANGED, f"patient of {study}", by=by, patient_ids=[study.patient_id, patient.pk])
    Study.objects.filter(pk=study.pk).update(patient=patient, doubt="", assigned_by=by, edition=F("edition") + 1)
    study.refresh_from_db()
    Precedent.objects.filter(report=study.report).update(private=_private_words(study), is_indexed=False)


@transaction.atomic
def save_draft(*, study: Study, findings: str, impression: str, anchors: list[str], revision: int, by: User) -> Report:
    """`revision` is the one that the writer started from. Raises Conflict if the report has moved on."""
    report = _unchanged_report(study, revision)
    report.findings, report.impression, report.anchors = findings, impression, anchors
    report.revision, report.saved_at, report.saved_by = revision + 1, timezone.now(), by
    report.save()
    audit.record(audit.Action.CHANGED, f"draft of {study}", by=by, patient_ids=[study.patient_id])
    return report


@transaction.atomic
def sign(*, study: Study, revision: int, edition: int, by: User) -> Report:
    """Freeze the report, if its text (`revision`) and its patient and views (`edition`) are those the signer saw."""
    study.refresh_from_db()
    report = _unchanged_report(study, revision)
    if study.edition != edition:
        raise Conflict("The study's patient or views changed after you opened it; check them, then sign.", report)
    if not (report.findings.strip() and report.impression.strip()):
        raise BadInput("Write both the findings and the impression before you sign.")
    report.signed_at, report.signed_by = timezone.now(), by
    report.save()
    Precedent.objects.create(
        key=str(report),
        report=report,
        modality=study.modality,
        findings=report.findings,
        impression=report.impression,
        anchors=report.anchors,
        author=by.username,
        private=_private_words(study),
    )
    audit.record(audit.Action.SIGNED, str(report), by=by, patient_ids=[study.patient_id])
    return report


def add_to_record(*, study: Study, by: User) -> None:
    """Make a signed report evidence for trial matching. Safe to repeat."""
    report = study.report
    assert study.patient
    assert report.signed_at
    terminology()  # Loaded now, rather than while the database is locked.
    file_note(
        patient=study.patient,
        source=f"{study.kind} report {study.pk}",
        text=f"{report.findings}\n{report.impression}",
        written=study.performed_on or timezone.localdate(report.signed_at),
        by=by,
    )
    Study.objects.filter(pk=study.pk).update(is_in_record=True)


def _unchanged_report(study: Study, revision: int) -> Report:
    report = Report.objects.select_for_update().get(study=study)
    if report.signed_at:
        raise Conflict("The report has been signed, and can no longer be changed.", report)
    if report.revision != revision:
        raise Conflict("Another version of the draft was saved meanwhile; read it first.", report)
    return report


def _private_words(study: Study) -> list[str]:
    words = [study.accession, study.stated_identity.get("name"), study.stated_identity.get("identifier")]
    if study.modality == Modality.EEG:
        words.append(study.description)  # A plain EDF's free text about the patient, often their name.
    if study.patient:
        words += [study.patient.name, *study.patient.identifiers.values_list("value", flat=True)]
    return [word for word in words if word]
