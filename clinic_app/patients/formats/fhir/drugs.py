"""Orders, statements, doses and dispensings: whether a drug is being taken, where, and from when until when."""

import math
from collections.abc import Iterator
from datetime import date, timedelta

from clinic_app.patients.formats.fhir.datatypes import codes_of, days_of, duration_days, label_of, period_of, timing_of
from clinic_app.patients.formats.fhir.documents import Json
from clinic_app.patients.formats.fhir.record import Record, status_of
from clinic_app.patients.formats.fhir.references import Visit
from clinic_app.patients.formats.values import INTRAVENOUS, STATUSES, Unusable, unless_nothing_known
from ml.records import Days, Fact, Status

PLANNING_INTENTS = {"proposal", "plan", "option"}
HOME_CATEGORIES = {"community", "outpatient", "discharge", "patientspecified"}


def medication(record: Record) -> Iterator[Fact]:
    resource, visit = record.resource, record.visit
    concept = unless_nothing_known(record.directory.drug(resource))
    if not concept and "medicationReference" in resource:
        raise Unusable("Their drug is in a Medication resource that is not in these files; import the two together.")
    given = resource.get("dosageInstruction") or resource.get("dosage") or [{}]
    dosages = [given] if isinstance(given, dict) else given
    route, status = label_of(dosages[0].get("route")), _stated_status(resource)
    inpatient = _is_inpatient(resource, status, route, visit)
    start, end = _period(resource, dosages, has_stopped=status == Status.ENDED)
    if inpatient and status == Status.ENDED and not end and visit and visit.last_day and visit.is_over:
        end = Days.on(max(visit.last_day, start.latest if start else date.min))
    if status == Status.ACTIVE and not end and _has_run_out(resource, start, record.person.as_of or record.today):
        status = Status.MENTIONED
    dates = ("authoredOn", "dateAsserted", "whenHandedOver")
    yield record.fact(concept, *dates, status=status, start=start, end=end, route=route, inpatient=inpatient)


def _stated_status(resource: Json) -> Status:
    if resource.get("doNotPerform"):
        return Status.ABSENT
    is_reported = resource.get("reportedBoolean") or "reportedReference" in resource  # US Core's "the patient takes".
    if resource.get("intent") in PLANNING_INTENTS and not is_reported:
        return Status.PLANNED
    stated = status_of(resource)
    # These speak of the handing over, or of one dose at the moment of export, and not of the course.
    if stated == "in-progress" or (stated == "completed" and resource["resourceType"] == "MedicationDispense"):
        return Status.MENTIONED
    return STATUSES.get(stated, Status.MENTIONED)


def _is_inpatient(resource: Json, status: Status, route: str, visit: Visit | None) -> bool:
    given = resource.get("category") or []
    categories = {code for category in ([given] if isinstance(given, dict) else given) for code in codes_of(category)}
    if "inpatient" in categories:
        return True
    # A statement lists what the patient takes at home.
    if not visit or resource["resourceType"] == "MedicationStatement" or categories & HOME_CATEGORIES:
        return False
    went_home = status == Status.ACTIVE and visit.is_over and not INTRAVENOUS.search(route)
    return visit.in_hospital and not went_home


def _period(resource: Json, dosages: list[Json], *, has_stopped: bool) -> tuple[Days | None, Days | None]:
    """Several dosages are steps of one course, as in a taper, so it ends only when they all have."""
    start, end = timing_of(resource, "effective", None)
    if "effectivePeriod" not in resource and resource["resourceType"] == "MedicationStatement":
        end = None  # One date says when it was being taken, not when it stopped.
    repeats = [dosage.get("timing", {}).get("repeat", {}) for dosage in dosages]
    firsts, lasts = zip(*(period_of(repeat.get("boundsPeriod")) for repeat in repeats), strict=True)
    valid_from, valid_until = period_of(resource.get("dispenseRequest", {}).get("validityPeriod"))
    dosed_from = min(filter(None, firsts), key=lambda days: days.earliest, default=None)
    start = start or dosed_from or valid_from or days_of(resource.get("authoredOn"))
    lengths = [duration_days(repeat.get("boundsDuration")) for repeat in repeats]
    if not end and all(lasts):
        end = max(filter(None, lasts), key=lambda days: days.latest)
    if not end and start and all(lengths):
        length = timedelta(math.ceil(sum(filter(None, lengths))))
        end = Days(start.earliest + length, start.latest + length)
    end = end or (valid_until if has_stopped else None)
    return start, (start if start and end and end.latest < start.earliest else end)  # Stopped before its first dose.


def _has_run_out(resource: Json, start: Days | None, today: date) -> bool:
    """Many systems never close an order. Once it has expired or its supply is gone, the drug may have been stopped."""
    request = resource.get("dispenseRequest", {})
    supply_days = duration_days(request.get("expectedSupplyDuration")) or 0
    valid_until = period_of(request.get("validityPeriod"))[1]
    if valid_until and (today - valid_until.latest).days > supply_days:
        return True
    fills = 1 + request.get("numberOfRepeatsAllowed", 0)
    return bool(start and supply_days and (today - start.latest).days > fills * supply_days)
