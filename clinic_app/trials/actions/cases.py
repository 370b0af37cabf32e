"""Decisions about one patient for one trial. Each adds an entry to the case's history."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from clinic_app.accounts import audit
from clinic_app.accounts.models import User
from clinic_app.accounts.roles import Role
from clinic_app.patients.models import Patient
from clinic_app.trials.evidence import cells_of, cited_lines, foresight_of
from clinic_app.trials.models import Case, Entry, Override, Question, Status, Trial
from clinic_app.trials.results import results_of
from clinic_app.trials.summaries import summarise
from clinic_app.trials.wording import LOOKS
from ml.deepenroll.standings import Standing
from ml.errors import BadInput

LONGEST_TEXT = 4000


@transaction.atomic
def log_outcome(
    *, trial: Trial, patient: Patient, status: Status | None, note: str = "", was: Status | None = None, by: User
) -> Case:
    """Set a status, add a note, or both. Giving a flagged status again confirms it.

    `was` is the status that they were shown, so that a stale page cannot put someone who declined back on the list.
    """
    case, results = _case(trial, patient), results_of(trial)
    if was not in (None, case.status):
        raise BadInput(f"Someone has just set the status to “{case.get_status_display()}”. Open the patient again.")
    if status is None or (status == case.status and not case.flag):
        _enter(case, Entry.Kind.NOTE, text=_text(note, "Choose another status, or write a note."), by=by)
        return case
    if patient.dead and status in (Status.CONTACTED, Status.CONSENTED) and status != case.status:
        raise BadInput("This patient has died. If the record is wrong, correct it and import it again.")
    case.status, case.flag, case.obstacles = status, "", None if patient.dead else []
    then: dict[str, Any] = {}
    if (place := results.place_of(patient.pk)) is not None:
        (recorded,) = results.recorded.places_of([patient.pk])
        case.obstacles = [column.id for column in results.columns if results.recorded.obstacles[recorded, column.index]]
        against = (str(c) for c in results.columns if results.grid.standings[place, c.index] < Standing.UNKNOWN)
        then = {"tier": int(results.grid.rows["tier"][place]), "obstacles": "\n".join(against)}
    _enter(case, Entry.Kind.STATUS, subject=status.label, text=_text(note), by=by, **then)
    summarise(results_of(trial))
    return case


def override_cell(
    *, trial: Trial, patient: Patient, criterion_id: int, standing: Standing, reason: str, seen: str = "", by: User
) -> Override:
    """`seen` is the fingerprint of the evidence that they were shown, so that nobody overrules what they never saw."""
    reason, results = _text(reason, "Give the reason for the override."), results_of(trial)
    if standing not in Override.STANDINGS:
        raise BadInput("An override says passes, unknown or fails.")
    (cell,) = cells_of(results, patient, [column := results.column(criterion_id)])
    if seen and seen != cell.fingerprint:
        raise BadInput("The evidence has changed since you opened it. Read it again before you override it.")
    made_on = {"criterion_text": column.text, "evidence": cited_lines(cell.assessment), "fingerprint": cell.fingerprint}
    foresight = foresight_of(results, patient)
    with transaction.atomic():
        case = _case(trial, patient)
        case.foresight = foresight
        fields = {"standing": standing, "reason": reason, "flag": "", "by": by, **made_on}
        override, _ = Override.objects.update_or_create(case=case, criterion_id=column.id, defaults=fields)
        subject = f"{column}: {LOOKS[cell.assessment.standing].label} → {LOOKS[standing].label}"
        _enter(case, Entry.Kind.OVERRIDE, subject=subject, text=reason, by=by)
        summarise(results_of(trial))
    return override


@transaction.atomic
def remove_override(*, trial: Trial, patient: Patient, criterion_id: int, by: User) -> None:
    """Its criterion may have left the trial."""
    trial.lock()
    if override := Override.objects.filter(case__trial=trial, case__patient=patient, criterion=criterion_id).first():
        subject = next((str(c) for c in results_of(trial).columns if c.id == criterion_id), override.criterion_text)
        override.delete()
        _enter(_case(trial, patient), Entry.Kind.WITHDRAWAL, subject=subject, by=by)
        summarise(results_of(trial))


def possible_investigators() -> QuerySet[User]:
    return User.objects.filter(is_active=True, role=Role.CLINICIAN)


@transaction.atomic
def ask_investigator(
    *, trial: Trial, patient: Patient, text: str, criterion_id: int | None = None, to: User | None = None, by: User
) -> Question:
    """With no `to`, the team asks by other means and records the answer itself."""
    text, case = _text(text, "Write the question."), _case(trial, patient)
    about = str(results_of(trial).column(criterion_id)) if criterion_id else ""
    subject = " · ".join(filter(None, (f"To {to}" if to else "", about)))
    _enter(case, Entry.Kind.QUESTION, subject=subject, text=text, by=by)
    return Question.objects.create(case=case, criterion_id=criterion_id, text=text, to=to, by=by)


@transaction.atomic
def answer_question(*, question: Question, answer: str, by: User) -> None:
    answer = _text(answer, "Write the answer.")
    question.case.trial.lock()
    unanswered = Question.objects.unanswered().filter(pk=question.pk)
    if not unanswered.update(answer=answer, answered_by=by, answered_at=timezone.now()):
        raise BadInput("This question has been answered already. Add a note, or ask another.")
    question.refresh_from_db()
    _enter(question.case, Entry.Kind.ANSWER, subject=question.text, text=answer, by=by)


def _case(trial: Trial, patient: Patient) -> Case:
    trial.lock()  # Not just the case, since each decision also rewrites the trial's counts.
    return Case.objects.get_or_create(trial=trial, patient=patient)[0]


def _text(typed: str, if_empty: str = "") -> str:
    text = "\n".join(typed.replace("\0", "").splitlines()).strip()
    if len(text) > LONGEST_TEXT:
        raise BadInput(f"Keep it to {LONGEST_TEXT:,} characters.")
    if if_empty and not text:
        raise BadInput(if_empty)
    return text


def _enter(case: Case, kind: Entry.Kind, *, by: User, **fields: Any) -> None:
    case.save()
    case.entries.create(kind=kind, by=by, **fields)
    audit.record(
        audit.Action.CHANGED, f"{kind} in the log of trial {case.trial_id}", by=by, patient_ids=[case.patient_id]
    )
