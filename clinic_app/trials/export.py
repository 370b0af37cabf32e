"""A list of patients, and the screening log, as CSV or Excel."""

from collections.abc import Iterator, Mapping, Sequence

from django.http import HttpResponse
from django.utils import timezone

from clinic_app.accounts import audit
from clinic_app.accounts.models import User
from clinic_app.files import spreadsheets
from clinic_app.files.spreadsheets import Cell, Rows
from clinic_app.patients.models import Patient
from clinic_app.trials.freshness import Inputs, freshness_of
from clinic_app.trials.matches import Lists, Match, Selection
from clinic_app.trials.models import Case, Entry, Trial
from clinic_app.trials.wording import LOOKS

FILE_TYPES = ("csv", "xlsx")
PATIENT_HEADER = ("Record number", "Name", "Age", "Sex")


def list_file(lists: Lists, selection: Selection, file_type: str) -> bytes:
    matches, what = lists.matches(lists.places(selection)), f"matches of trial {lists.results.trial.pk}, as {file_type}"
    audit.record(audit.Action.EXPORTED, what, by=lists.user, patient_ids=[match.patient.pk for match in matches])
    return _file(file_type, {"Patients": _list_rows(lists, matches)})


def list_name(lists: Lists, selection: Selection, file_type: str) -> str:
    return f"trial-{lists.results.trial.pk}-{selection.list}-{lists.results.screening.as_of}.{file_type}"


def log_file(trial: Trial, file_type: str, *, by: User) -> HttpResponse:
    """A line for each patient. A workbook also has the whole history, on a second sheet."""
    cases = list(Case.objects.log_of(trial, by).order_by("pk"))
    ids = [case.patient_id for case in cases]
    audit.record(audit.Action.EXPORTED, f"log of trial {trial.pk}, as {file_type}", by=by, patient_ids=ids)
    sheets = {"Screening log": _log_rows(trial, cases), "History": _history_rows(cases)}
    return download(f"trial-{trial.pk}-log-{timezone.localdate()}.{file_type}", _file(file_type, sheets))


def download(name: str, content: bytes) -> HttpResponse:
    media_type = spreadsheets.EXCEL_TYPE if name.endswith(".xlsx") else spreadsheets.CSV_TYPE
    return HttpResponse(content, media_type, headers={"Content-Disposition": f'attachment; filename="{name}"'})


def _file(file_type: str, sheets: Mapping[str, Rows]) -> bytes:
    return spreadsheets.as_excel(sheets) if file_type == "xlsx" else spreadsheets.as_csv(next(iter(sheets.values())))


def _about(patient: Patient) -> list[Cell]:
    return [patient.number, patient.name, patient.age, patient.sex]


def _list_rows(lists: Lists, matches: Sequence[Match]) -> Iterator[list[Cell]]:
    results, labels = lists.results, {int(standing): look.label for standing, look in LOOKS.items()}
    is_old = freshness_of(results.trial, Inputs.now()).changed
    screened = f"{results.screening.as_of}{', out of date' if is_old else ''}"
    criteria = map(str, results.columns)
    yield ["Trial", "Screened", "Rank", *PATIENT_HEADER, "Tier", "Score", "Status", "To recheck", *criteria]
    for match in matches:
        standings = [labels[standing] for standing in match.standings]
        for index, is_flagged in match.overrides.items():
            standings[index] += " (override, flagged)" if is_flagged else " (override)"
        verdict: list[Cell] = [match.tier.name.title(), match.score, match.status.label, "; ".join(match.to_recheck)]
        yield [results.trial.identifier, screened, match.rank, *_about(match.patient), *verdict, *standings]


def _log_rows(trial: Trial, cases: Sequence[Case]) -> Iterator[list[Cell]]:
    decision = ("Status", "Status date", "Status by", "Status note", "Tier then", "Obstacles then")
    yield ["Trial", "Screening number", *PATIENT_HEADER, "First entry", *decision, "Flags", "History"]
    for number, case in enumerate(cases, start=1):
        entries, last = list(case.entries.all())[::-1], case.last_status
        decided: list[Cell] = [None] * 5
        if last:
            decided = [timezone.localdate(last.at), str(last.by), last.text, last.tier_label, last.obstacles]
        history = "\n".join(f"{_when(e)} {e.by}, {' · '.join(filter(None, _what(e)))}" for e in entries)
        opening: list[Cell] = [trial.identifier, number, *_about(case.patient), timezone.localdate(entries[0].at)]
        yield [*opening, case.get_status_display(), *decided, " ".join(case.flags), history]


def _history_rows(cases: Sequence[Case]) -> Iterator[list[Cell]]:
    yield ["Screening number", "Record number", "Name", "When", "By", "Entry", "Subject", "Text"]
    for number, case in enumerate(cases, start=1):
        for entry in list(case.entries.all())[::-1]:
            yield [number, case.patient.number, case.patient.name, _when(entry), str(entry.by), *_what(entry)]


def _when(entry: Entry) -> str:
    return f"{timezone.localtime(entry.at):%Y-%m-%d %H:%M}"


def _what(entry: Entry) -> tuple[str, str, str]:
    return entry.get_kind_display(), entry.subject, entry.text
