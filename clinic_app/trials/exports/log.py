"""The screening log: a line for each patient and, in a workbook, the whole history on a second sheet."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from django.http import HttpResponse
from django.utils import timezone

from clinic_app.accounts import audit
from clinic_app.accounts.models import User
from clinic_app.files.spreadsheets import Cell
from clinic_app.patients.models import Patient
from clinic_app.trials.exports.files import PATIENT_HEADER, Described, described, download, written
from clinic_app.trials.models import Entry, Override, Status, Trial
from clinic_app.trials.wording import TIER_LABELS

DECISION_HEADER = ("Status date", "Status by", "Status note", "Tier then", "Obstacles then")


class _Entry(NamedTuple):
    day: date
    when: str
    by: str
    kind: str
    subject: str
    text: str
    tier: str
    obstacles: str

    def __str__(self) -> str:
        return f"{self.when} {self.by}, {' · '.join(filter(None, (self.kind, self.subject, self.text)))}"


class _Case(NamedTuple):
    patient_id: int
    status: str
    flags: list[str]
    entries: list[_Entry]  # Oldest first.


def log_file(trial: Trial, file_type: str, *, by: User) -> HttpResponse:
    cases = _cases_of(trial)
    patients = described(Patient.objects.visible_to(by), (case.patient_id for case in cases))
    cases = [case for case in cases if case.patient_id in patients]
    audit.record(audit.Action.EXPORTED, f"log of trial {trial.pk}, as {file_type}", by=by, patient_ids=patients)
    sheets = {"Screening log": _log_rows(trial, cases, patients), "History": _history_rows(cases, patients)}
    return download(f"trial-{trial.pk}-log-{timezone.localdate()}.{file_type}", written(file_type, sheets))


def _cases_of(trial: Trial) -> list[_Case]:
    """The cases are read first, so that one which is opened meanwhile cannot come without its entries."""
    cases = list(trial.cases.order_by("pk").values_list("pk", "patient", "status", "flag"))
    entries, labels = _entries_of(trial), dict(Status.choices)
    flags = defaultdict(list, {pk: [flag] for pk, *_, flag in cases if flag})
    for pk, flag in Override.objects.filter(case__trial=trial).exclude(flag="").values_list("case", "flag"):
        flags[pk].append(flag)
    return [_Case(patient, labels[status], flags[pk], entries[pk]) for pk, patient, status, _ in cases]


def _entries_of(trial: Trial) -> dict[int, list[_Entry]]:
    fields = "by", "case", "at", "kind", "subject", "text", "tier", "obstacles"
    rows = list(Entry.objects.filter(case__trial=trial).order_by("pk").values_list(*fields))
    authors = {pk: str(user) for pk, user in User.objects.in_bulk({row[0] for row in rows}).items()}
    zone, kinds, entries = timezone.get_current_timezone(), dict(Entry.Kind.choices), defaultdict(list)
    for by, case, at, kind, subject, text, tier, obstacles in rows:
        local = at.astimezone(zone)
        said = kinds[kind], subject, text, TIER_LABELS.get(tier, ""), obstacles
        entries[case].append(_Entry(local.date(), str(local)[: len("2026-01-31 23:59")], authors[by], *said))
    return entries


def _log_rows(trial: Trial, cases: list[_Case], patients: Described) -> Iterator[list[Cell]]:
    yield ["Trial", "Screening number", *PATIENT_HEADER, "First entry", "Status", *DECISION_HEADER, "Flags", "History"]
    of_a_status = Entry.Kind.STATUS.label
    for number, case in enumerate(cases, start=1):
        decided: list[Cell] = [None] * len(DECISION_HEADER)
        if last := next((entry for entry in reversed(case.entries) if entry.kind == of_a_status), None):
            decided = [last.day, last.by, last.text, last.tier, last.obstacles]
        opening = trial.identifier, number, *patients[case.patient_id], case.entries[0].day, case.status
        yield [*opening, *decided, " ".join(dict.fromkeys(case.flags)), "\n".join(map(str, case.entries))]


def _history_rows(cases: list[_Case], patients: Described) -> Iterator[list[Cell]]:
    yield ["Screening number", "Record number", "Name", "When", "By", "Entry", "Subject", "Text"]
    for number, case in enumerate(cases, start=1):
        for entry in case.entries:
            yield [number, *patients[case.patient_id][:2], entry.when, entry.by, entry.kind, entry.subject, entry.text]
