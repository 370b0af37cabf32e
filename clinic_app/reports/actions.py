from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from pathlib import Path

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from clinic_app.accounts import audit
from clinic_app.accounts.models import User
from clinic_app.jobs import actions as jobs
from clinic_app.jobs.models import Job
from clinic_app.patients.actions import file_note
from clinic_app.patients.models import Patient
from clinic_app.patients.turns import lock_records
from clinic_app.reports.models import (
    MODALITIES,
    Addendum,
    CriticalList,
    CriticalResult,
    Macro,
    Precedent,
    Report,
    Status,
    Study,
)
from clinic_app.reports.sections import CLINICAL, PERSONAL
from clinic_app.reports.signing import reviews
from clinic_app.reports.signing.checks import BLANK
from clinic_app.reports.signing.critical import Critical, Entry, check_entry
from clinic_app.reports.suggestions import sentence_batches
from ml.errors import BadInput
from ml.language.terminology import terminology
from ml.studies import Modality

STUDIES_JOB, ANALYSIS_JOB, ARCHIVE_JOB = "studies", "analysis", "archive"
MAX_MACROS = 500
CLOCK_SLACK = timedelta(minutes=5)


class Conflict(BadInput):
    """The report is no longer what its writer last saw. `report` is how it stands."""

    def __init__(self, message: str, report: Report) -> None:
        super().__init__(message)
        self.report = report


class NotReady(BadInput):
    """The checks found something that must be put right, or that the signer has not yet overruled."""

    def __init__(self, review: reviews.Review) -> None:
        super().__init__(" ".join(dict.fromkeys(concern.message for concern in review.concerns)))
        self.review = review


def import_studies(*, by: User, files: jobs.Files = (), paths: Iterable[Path] = (), enqueue: bool = True) -> Job:
    return jobs.submit(STUDIES_JOB, title="Upload studies", by=by, files=files, paths=paths, enqueue=enqueue)


def import_reports(
    *, modality: str, by: User, files: jobs.Files = (), paths: Iterable[Path] = (), enqueue: bool = True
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
    """A signed study can be given its first patient. To move it to another, its report must be retracted."""
    study.lock()
    if study.patient_id == patient.pk:
        return
    if study.status == Status.RETRACTED:
        raise BadInput(f"This report was retracted; assign {study.latest}, which has its files now.")
    if study.patient_id and study.report.signed_at:
        raise BadInput("The report is signed, so its study cannot be moved to another patient; retract it first.")
    audit.record(audit.Action.CHANGED, f"patient of {study}", by=by, patient_ids=[study.patient_id, patient.pk])
    if not study.report.signed_at and (study.patient_id or study.report.begun_for_id not in (None, patient.pk)):
        Report.objects.filter(study=study).update(**dict.fromkeys(PERSONAL, ""))
    Study.objects.filter(pk=study.pk).update(patient=patient, doubt="", assigned_by=by, edition=F("edition") + 1)
    study.refresh_from_db()
    sentence_batches.change(Precedent.objects.filter(report=study.report), private=_private_words(study))


@transaction.atomic
def save_draft(
    *, study: Study, revision: int, edition: int | None = None, anchors: list[str] | None = None, by: User, **texts: str
) -> Report:
    """`revision` and `edition` are those that the writer started from. Raises Conflict if either has moved on."""
    report = _unchanged_report(study, revision, edition)
    if strays := [name for name, text in texts.items() if text and name not in report.texts]:
        raise BadInput(f"This report has no {strays[0]}; its sections are {', '.join(report.texts)}.")
    for name, text in texts.items():
        setattr(report, name, _as_typed(text))
    report.anchors = report.anchors if anchors is None else anchors
    report.begun_for_id = report.begun_for_id or study.patient_id
    report.revision, report.saved_at, report.saved_by = revision + 1, timezone.now(), by
    report.save()
    audit.record_ongoing(audit.Action.CHANGED, f"draft of {study}", by=by, patient_id=study.patient_id)
    return report


@transaction.atomic
def sign(*, study: Study, revision: int, edition: int, despite_warnings: bool = False, by: User) -> Report:
    """Freeze the report, if its text (`revision`) and its patient and views (`edition`) are those the signer saw."""
    report = _unchanged_report(study, revision, edition)
    review = reviews.review(report)
    if review.is_blocked or (review.concerns and not despite_warnings):
        raise NotReady(review)
    report.signed_at, report.signed_by, report.signed_as = timezone.now(), by, str(by)
    report.save()
    sentence_batches.add(
        key=str(report),
        report=report,
        modality=study.modality,
        findings=report.findings,
        impression=report.impression,
        anchors=report.anchors,
        author=by.username,
        private=_private_words(study),
    )
    _open_critical_results(report, review.critical)
    overruled = ", ".join(dict.fromkeys(concern.kind for concern in review.concerns))
    what = f"{report}, despite warnings ({overruled})" if overruled else str(report)
    audit.record(audit.Action.SIGNED, what, by=by, patient_ids=[study.patient_id])
    return report


@transaction.atomic
def add_addendum(*, study: Study, text: str, withdrawn: Sequence[str] = (), by: User) -> Addendum:
    """`withdrawn` sentences leave the patient's facts and the suggestions. The addendum's own become facts."""
    report = _standing_report(study, text)
    standing = set(report.all_standing_sentences())
    if not standing.issuperset(withdrawn := list(dict.fromkeys(map(_as_typed, withdrawn)))):
        raise BadInput("A sentence to withdraw is not in the report, or was withdrawn already; quote it exactly.")
    addendum = _append(report, text=text, withdrawn=withdrawn, by=by)
    if withdrawn:
        left = {name: "\n".join(report.standing_sentences()[name]) for name in CLINICAL}
        sentence_batches.change(Precedent.objects.filter(report=report), **left, anchors=[])
    _open_critical_results(report, reviews.critical_after(addendum))
    return addendum


@transaction.atomic
def retract(*, study: Study, reason: str, by: User) -> Study:
    """The report stays on file, but asserts nothing. Returns the new study under which the files wait to be read."""
    report = _standing_report(study, reason)
    _append(report, text=reason, is_retraction=True, by=by)
    sentence_batches.withdraw(Precedent.objects.filter(report=report))
    successor = Study.objects.get(pk=study.pk)
    successor.pk, successor.replaces, successor.is_in_record = None, study, False
    successor.save(force_insert=True)
    Study.objects.filter(pk=successor.pk).update(received_at=study.received_at)  # Saving has set it to now.
    Report.objects.create(study_id=successor.pk)
    study.files.update(study=successor)
    return Study.objects.get(pk=successor.pk)


@transaction.atomic
def record_telling(*, result: CriticalResult, told: str, told_at: datetime, means: str, by: User) -> None:
    if told_at > timezone.now() + CLOCK_SLACK:
        raise BadInput("That time is in the future; give the time at which they were told.")
    record = {"told": told, "told_at": told_at, "means": means, "recorded_at": timezone.now(), "recorded_by": by}
    if not CriticalResult.objects.filter(pk=result.pk).outstanding().update(**record):
        raise BadInput("Who was told has been recorded already; correct it by an addendum.")
    result.refresh_from_db()
    audit.record(audit.Action.CHANGED, str(result), by=by, patient_ids=[result.report.study.patient_id])


@transaction.atomic
def set_critical_list(*, modality: str, entries: Sequence[Entry], by: User) -> None:
    for entry in entries:
        check_entry(entry)
    own, _ = CriticalList.objects.update_or_create(modality=modality, defaults={"entries": list(entries)})
    audit.record(audit.Action.CHANGED, str(own), by=by)


@transaction.atomic
def save_macro(*, name: str, text: str, modality: str = "", by: User) -> Macro:
    """Replaces the owner's macro of that name, if there is one."""
    if by.macros.exclude(name=name.lower()).count() >= MAX_MACROS:
        raise BadInput(f"You have {MAX_MACROS} macros, which is the most; delete one first.")
    fields = {"text": _as_typed(text), "modality": modality}
    return Macro.objects.update_or_create(owner=by, name=name.lower(), defaults=fields)[0]


def add_to_record(*, study: Study, by: User) -> None:
    """Make the patient's facts say what a signed report still asserts. Safe to repeat."""
    terminology()  # Loaded now, rather than while the database is locked.
    with transaction.atomic():
        lock_records()
        study.lock()
        report = study.report
        assert study.patient
        assert report.signed_at
        file_note(
            patient=study.patient,
            source=f"{study.kind} report {study.pk}",
            text="\n\n".join(report.all_standing_sentences()),
            written=study.performed_on or study.patient.as_of or timezone.localdate(report.signed_at),
            by=by,
        )
        Study.objects.filter(pk=study.pk).update(is_in_record=True)


def _as_typed(text: str) -> str:
    """A form sends each line break as two characters, and a text area counts it as one."""
    return text.replace("\r\n", "\n")


def _unchanged_report(study: Study, revision: int, edition: int | None) -> Report:
    study.lock()
    report = study.report
    if report.signed_at:
        raise Conflict("The report has been signed, and can no longer be changed.", report)
    if edition not in (None, study.edition):
        raise Conflict("The study's patient or views changed after you opened it; open it again.", report)
    if report.revision != revision:
        raise Conflict("Another version of the draft was saved meanwhile; read it first.", report)
    return report


def _standing_report(study: Study, addition: str) -> Report:
    study.lock()
    if study.status != Status.SIGNED:
        raise BadInput(f"Only a signed report can be corrected, and this one is {study.status.label.lower()}.")
    if not addition.strip() or BLANK.search(addition):
        raise BadInput("Say what is corrected, and leave no blank in it.")
    return study.report


def _append(report: Report, *, text: str, by: User, **fields: object) -> Addendum:
    signature = {"signed_at": timezone.now(), "signed_by": by, "signed_as": str(by)}
    addendum = report.addenda.create(text=_as_typed(text), **signature, **fields)
    Study.objects.filter(pk=report.pk).update(is_in_record=False, edition=F("edition") + 1)
    what = f"retraction of {report}" if addendum.is_retraction else str(addendum)
    audit.record(audit.Action.SIGNED, what, by=by, patient_ids=[report.study.patient_id])
    return addendum


def _open_critical_results(report: Report, found: Iterable[Critical]) -> None:
    for each in found:
        due_at = timezone.now() + timedelta(minutes=each.minutes)
        report.critical_results.create(finding=each.finding, sentence=each.sentence, due_at=due_at)


def _private_words(study: Study) -> list[str]:
    words = [
        study.accession,
        study.referrer,
        study.stated_identity.get("name"),
        study.stated_identity.get("identifier"),
    ]
    if study.modality == Modality.EEG:
        words.append(study.description)  # A plain EDF's free text about the patient, often their name.
    for patient in filter(None, (study.patient, study.report.begun_for)):
        words += [patient.name, *patient.identifiers.values_list("value", flat=True)]
    return list(dict.fromkeys(filter(None, words)))
