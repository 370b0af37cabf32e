"""Flags the overrides and statuses whose evidence has changed. The worker does this after each screening."""

from datetime import timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet

from clinic_app.patients.cohorts import load_cohort
from clinic_app.patients.models import Change
from clinic_app.trials.evidence import fingerprint_of, flag_of
from clinic_app.trials.models import Case, Override, Screening, Status
from clinic_app.trials.results import Results
from ml.deepenroll.check import assess
from ml.deepenroll.standings import Standing

COMMIT_MARGIN = timedelta(minutes=1)  # A decision is stamped before others can see it, and clocks differ.


def refresh(results: Results, *, since: Screening | None = None) -> None:
    """`since` is an earlier screening from which only the records differ, so that most decisions need no look.

    A decision that was made again meanwhile is left alone.
    """
    cases = results.trial.cases.all()
    if since:
        changed = Change.objects.filter(patient=OuterRef("patient"), revision__version__gt=since.records_version)
        cases = cases.filter(Exists(changed) | Q(updated_at__gte=since.finished_at - COMMIT_MARGIN))
    _refresh_overrides(results, cases)
    _refresh_statuses(results, cases)


def _refresh_overrides(results: Results, cases: QuerySet[Case]) -> None:
    columns = {column.id: column for column in results.columns}
    overrides = list(Override.objects.filter(case__in=cases).select_related("case").order_by("case"))
    cohort = load_cohort({override.case.patient_id for override in overrides})
    rows = {int(person.id): row for row, person in enumerate(cohort.people)}
    places = results.grid.places_of([override.case.patient_id for override in overrides])
    for override, place in zip(overrides, places, strict=True):
        if column := columns.get(override.criterion_id):
            assessment = assess(column.criterion, cohort, rows[override.case.patient_id], results.screening.as_of)
            flag = flag_of(override, column, fingerprint_of(assessment))
        else:
            flag = _lapsed_flag(override, results, place)
        if flag != override.flag:
            Override.objects.filter(pk=override.pk, at=override.at).update(flag=flag)


def _refresh_statuses(results: Results, cases: QuerySet[Case]) -> None:
    decided = list(cases.exclude(status__in=[Status.TO_REVIEW, Status.DECLINED]).select_related("patient"))
    for case, place in zip(decided, results.recorded.places_of([case.patient_id for case in decided]), strict=True):
        if (flag := _status_flag(case, results, place)) != case.flag:
            Case.objects.filter(pk=case.pk, updated_at=case.updated_at).update(flag=flag)


def _lapsed_flag(override: Override, results: Results, place: int) -> str:
    """Its criterion has gone, perhaps only into other words. That matters if the patient now stands the other way."""
    if place < 0 or not results.is_open[place] or override.standing == Standing.UNKNOWN:
        return ""
    is_reversed = (override.standing == Standing.FAILS) == results.grid.is_candidate[place]
    return "An override no longer counts, since its criterion has left the trial." if is_reversed else ""


def _status_flag(case: Case, results: Results, place: int) -> str:
    if case.obstacles is None:
        return ""
    if place < 0:
        return "The patient has died." if case.patient.dead else ""
    now = {column.id for column in results.columns if results.recorded.obstacles[place, column.index]}
    if case.status == Status.SCREEN_FAILURE:
        return "Nothing on record stands against them any more." if case.obstacles and not now else ""
    added = [column.code for column in results.columns if column.id in now - set(case.obstacles)]
    return f"The record now stands against them on {', '.join(added)}." if added else ""
