"""Facts from database rows. They are too many for model instances."""

from sys import intern
from typing import Any

from clinic_app.patients.formats.packing import CELLS
from clinic_app.patients.models import parse_days
from ml.records import Concept, Fact, Quantity, Status, Subject

Row = tuple[Any, ...]
COLUMNS = ("patient_id", "concept_id", *CELLS, "source")
STATUSES = {status.value: status for status in Status}
SUBJECTS = {subject.value: subject for subject in Subject}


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
