"""Facts as database rows and back. They are too many for model instances."""

from datetime import date
from functools import lru_cache
from sys import intern
from typing import Any

from clinic_app.patients.models import parse_days
from ml.records import Concept, Days, Fact, Quantity, Status, Subject

Row = tuple[Any, ...]
COLUMNS = (
    *("patient_id", "concept_id", "status", "certain", "subject", "start", "end", "recorded"),
    *("low", "high", "unit", "normal_low", "normal_high"),
    *("result", "specimen", "route", "inpatient", "visit", "quote", "instant", "source"),
)
NO_QUANTITY = (None, None, "", None, None)
STATUSES = {status.value: status for status in Status}
SUBJECTS = {subject.value: subject for subject in Subject}
PLAIN = {member: member.value for member in (*Status, *Subject)}  # The driver binds a plain string or int much faster.


def row_from(fact: Fact, patient_id: int, concept_id: int, source: str) -> Row:
    start, end, recorded, value = fact.start, fact.end, fact.recorded, fact.quantity
    return (
        patient_id,
        concept_id,
        PLAIN[fact.status],
        int(fact.certain),
        PLAIN[fact.subject],
        start and _printed(start.earliest, start.latest),
        end and _printed(end.earliest, end.latest),
        recorded and _printed(recorded, recorded),
        *((value.low, value.high, value.unit, value.normal_low, value.normal_high) if value else NO_QUANTITY),
        fact.result,
        fact.specimen,
        fact.route,
        int(fact.inpatient),
        fact.visit,
        fact.quote,
        fact.instant,
        source,
    )


def fact_from(row: Row, patient: str, concept: Concept) -> Fact:
    status, certain, subject, start, end, recorded, low, high, unit, normal_low, normal_high = row[2:13]
    result, specimen, route, inpatient, visit, quote, instant, source = row[13:21]
    recorded_days = parse_days(recorded)
    return Fact(
        patient,
        concept,
        STATUSES[status],
        certain,
        SUBJECTS[subject],
        parse_days(start),
        parse_days(end),
        recorded_days.earliest if recorded_days else None,
        None if low is None else Quantity(low, high, intern(unit), normal_low, normal_high),
        result,
        specimen,
        route,
        inpatient,
        intern(visit),
        quote,
        source,
        instant,
    )


@lru_cache(maxsize=100_000)
def _printed(earliest: date, latest: date) -> str:
    return str(Days(earliest, latest))
