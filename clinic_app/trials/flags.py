"""Flags the overrides and statuses whose evidence has changed. The worker does this after each screening."""

from clinic_app.patients.cohorts import load_cohort
from clinic_app.trials.evidence import fingerprint_of, flag_of
from clinic_app.trials.models import Case, Override, Status
from clinic_app.trials.results import Results
from ml.deepenroll.check import assess


def refresh(results: Results) -> None:
    """A decision that was made again meanwhile is left alone."""
    columns = {column.id: column for column in results.columns}
    overrides = list(Override.objects.filter(case__trial=results.trial).select_related("case").order_by("case"))
    cohort = load_cohort({override.case.patient_id for override in overrides})
    rows = {int(person.id): row for row, person in enumerate(cohort.people)}
    for override in overrides:
        column, row, flag = columns.get(override.criterion_id), rows.get(override.case.patient_id), ""
        if column and row is not None:
            assessment = assess(column.criterion, cohort, row, results.screening.as_of)
            flag = flag_of(override, column, fingerprint_of(assessment))
        if flag != override.flag:
            Override.objects.filter(pk=override.pk, at=override.at).update(flag=flag)

    cases = list(results.trial.cases.exclude(status__in=[Status.TO_REVIEW, Status.DECLINED]).select_related("patient"))
    for case, place in zip(cases, results.recorded.places_of([case.patient_id for case in cases]), strict=True):
        if (flag := _status_flag(case, results, place)) != case.flag:
            Case.objects.filter(pk=case.pk, updated_at=case.updated_at).update(flag=flag)


def _status_flag(case: Case, results: Results, place: int) -> str:
    if case.obstacles is None:
        return ""
    if place < 0:
        return "The patient has died." if case.patient.dead else "The patient's record has been removed."
    now = {column.id for column in results.columns if results.recorded.obstacles[place, column.index]}
    if case.status == Status.SCREEN_FAILURE:
        return "Nothing on record stands against them any more." if case.obstacles and not now else ""
    added = [column.code for column in results.columns if column.id in now - set(case.obstacles)]
    return f"The record now stands against them on {', '.join(added)}." if added else ""
