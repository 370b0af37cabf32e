"""What each kind of clinical resource says, as facts."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from typing import Any

from clinic_app.patients.formats.fhir.attachments import text_in
from clinic_app.patients.formats.fhir.datatypes import (
    codes_of,
    concept_of,
    days_of,
    label_of,
    moment_of,
    period_of,
    quantity_of,
    result_of,
    timing_of,
)
from clinic_app.patients.formats.fhir.documents import Json
from clinic_app.patients.formats.fhir.references import Directory, Visit
from ml.language.notes import read_note
from ml.records import Concept, Days, Fact, Kind, Person, Status, Subject

VOID_STATUSES = {"entered-in-error", "cancelled", "superseded", "registered", "declined"}
UNCERTAIN_STATUSES = {"unconfirmed", "provisional", "differential", "preliminary", "partial"}
STATUSES = {
    **dict.fromkeys(("active", "recurrence", "relapse", "in-progress"), Status.ACTIVE),
    **dict.fromkeys(("inactive", "remission", "resolved", "completed", "stopped"), Status.ENDED),
    **dict.fromkeys(("intended", "draft", "preparation"), Status.PLANNED),
    **dict.fromkeys(("refuted", "not-taken", "not-done"), Status.ABSENT),
}
PLANNING_INTENTS = {"proposal", "plan", "option"}
HOME_CATEGORIES = {"community", "outpatient", "discharge", "patientspecified"}
NOTHING_KNOWN = re.compile(r"no (known|current) |nk[df]?a$|none( known)?$", re.IGNORECASE)
NOTHING_KNOWN_CODES = {"716186003", "409137002", "429625007", "428607008", "716184000", "160245001", "787481004"}


class NothingSaid(Exception):
    """A sound resource that gives no fact. The message says why."""


@dataclass(slots=True)
class Record:
    """One resource, with what its references lead to."""

    resource: Json
    source: str
    person: Person
    visit: Visit | None
    directory: Directory
    today: date
    notes_seen: dict[int, str]

    def fact(self, concept: Concept | None, *date_fields: str, **fields: Any) -> Fact:
        if concept is None:
            raise ValueError("nothing is named")
        visit = self.visit.id if self.visit else ""
        recorded = self.recorded(*date_fields)
        return Fact(self.person.id, concept, recorded=recorded, visit=visit, source=self.source, **fields)

    def recorded(self, *date_fields: str) -> date | None:
        for field in date_fields:
            if days := days_of(self.resource.get(field)):
                return days.earliest
        return self.visit.last_day if self.visit else None


def void_status(resource: Json) -> str:
    """The status, if any, by which the resource takes back what it says. This one gate serves every kind."""
    for status in (_status(resource), resource.get("docStatus"), *_states(resource, "verificationStatus")):
        if status in VOID_STATUSES:
            return status
    return ""


def _status(resource: Json) -> str:
    return resource.get("status", "").strip().lower()


def _states(resource: Json, field: str) -> list[str]:
    if not (codeable := resource.get(field)):
        return []
    return [state.lower().replace(" ", "-") for state in (*codes_of(codeable), label_of(codeable))]


def _finding(kind: Kind, codeable: Json | None) -> Concept | None:
    concept = concept_of(kind, codeable)
    if concept and (NOTHING_KNOWN.match(concept.name) or NOTHING_KNOWN_CODES & set(codes_of(codeable))):
        raise NothingSaid("They say only that none is known.")
    return concept


def _problem(record: Record, concept: Concept | None, unstated: Status) -> Fact:
    resource, born = record.resource, record.person.born
    verification = _states(resource, "verificationStatus")
    has_abated = any(value for field, value in resource.items() if field.startswith("abatement"))
    stated = (STATUSES[state] for state in verification + _states(resource, "clinicalStatus") if state in STATUSES)
    return record.fact(
        concept,
        "recordedDate",
        status=next(stated, Status.ENDED if has_abated else unstated),
        certain=UNCERTAIN_STATUSES.isdisjoint(verification),
        start=moment_of(resource, "onset", born),
        end=moment_of(resource, "abatement", born) if has_abated else None,
    )


def _condition(record: Record) -> Iterator[Fact]:
    yield _problem(record, _finding(Kind.CONDITION, record.resource.get("code")), Status.MENTIONED)


def _allergy(record: Record) -> Iterator[Fact]:
    substances = (reaction.get("substance") for reaction in record.resource.get("reaction") or ())
    cause = record.resource.get("code") or next(filter(None, substances), None)
    yield _problem(record, _finding(Kind.ALLERGY, cause), Status.ACTIVE)


def _family_history(record: Record) -> Iterator[Fact]:
    relative = label_of(record.resource.get("relationship"))
    for condition in record.resource.get("condition") or ():
        concept = _finding(Kind.CONDITION, condition.get("code"))
        yield record.fact(concept, "date", status=Status.MENTIONED, subject=Subject.FAMILY, result=relative)


def _procedure(record: Record) -> Iterator[Fact]:
    resource = record.resource
    start, end = timing_of(resource, "performed", record.person.born)
    status = STATUSES.get(_status(resource), Status.MENTIONED)
    yield record.fact(
        concept_of(Kind.PROCEDURE, resource.get("code")),
        status=status,
        certain=_status(resource) != "stopped",  # Abandoned part way, so it may not count as done.
        start=start,
        end=end or (start if status == Status.ENDED else None),
    )


def _observation(record: Record) -> Iterator[Fact]:
    resource = record.resource
    if any(
        focus.get("reference", "").startswith(("Patient/", "RelatedPerson/")) for focus in resource.get("focus", ())
    ):
        raise NothingSaid("They are about someone other than the patient.")
    start, end = timing_of(resource, "effective", record.person.born)
    specimen, certain = record.directory.specimen(resource), _status(resource) not in UNCERTAIN_STATUSES
    for holder in (resource, *(resource.get("component") or ())):
        quantity = quantity_of(holder)
        result = "" if quantity else result_of(holder)
        if quantity or result:
            concept = concept_of(Kind.MEASUREMENT, holder.get("code"))
            yield record.fact(
                concept,
                "issued",
                certain=certain,
                start=start or end,
                quantity=quantity,
                result=result,
                specimen=specimen,
            )


def _medication(record: Record) -> Iterator[Fact]:
    resource, visit = record.resource, record.visit
    dosages = resource.get("dosageInstruction") or resource.get("dosage") or [{}]
    dosage = dosages if isinstance(dosages, dict) else dosages[0]
    status = _drug_status(resource)
    inpatient = _is_inpatient(resource, status, visit)
    start, end = _drug_period(resource, dosage, has_stopped=status == Status.ENDED)
    if inpatient and status == Status.ENDED and not end and visit and visit.last_day and visit.is_over:
        end = Days.on(max(visit.last_day, start.latest if start else date.min))
    concept = record.directory.drug(resource)
    if concept and NOTHING_KNOWN.match(concept.name):
        raise NothingSaid("They say only that none is known.")
    route = label_of(dosage.get("route"))
    dates = ("authoredOn", "dateAsserted", "whenHandedOver")
    yield record.fact(concept, *dates, status=status, start=start, end=end, route=route, inpatient=inpatient)


def _drug_status(resource: Json) -> Status:
    if resource.get("doNotPerform"):
        return Status.ABSENT
    is_reported = resource.get("reportedBoolean") or "reportedReference" in resource  # US Core's "the patient takes".
    if resource.get("intent") in PLANNING_INTENTS and not is_reported:
        return Status.PLANNED
    if resource["resourceType"] == "MedicationDispense" and _status(resource) == "completed":
        return Status.MENTIONED  # The handing over is complete, not the course.
    return STATUSES.get(_status(resource), Status.MENTIONED)


def _is_inpatient(resource: Json, status: Status, visit: Visit | None) -> bool:
    given = resource.get("category") or []
    categories = {code for category in ([given] if isinstance(given, dict) else given) for code in codes_of(category)}
    if "inpatient" in categories:
        return True
    # A statement lists what the patient takes at home, and an order still active after discharge went home too.
    if not visit or resource["resourceType"] == "MedicationStatement" or categories & HOME_CATEGORIES:
        return False
    return visit.in_hospital and not (status == Status.ACTIVE and visit.is_over)


def _drug_period(resource: Json, dosage: Json, *, has_stopped: bool) -> tuple[Days | None, Days | None]:
    start, end = timing_of(resource, "effective", None)
    if resource["resourceType"] == "MedicationStatement" and "effectivePeriod" not in resource:
        return start, None  # One date says when it was being taken, not when it stopped.
    dosed_from, dosed_until = period_of(dosage.get("timing", {}).get("repeat", {}).get("boundsPeriod"))
    valid_from, valid_until = period_of(resource.get("dispenseRequest", {}).get("validityPeriod"))
    start = start or dosed_from or valid_from or days_of(resource.get("authoredOn"))
    end = end or dosed_until or (valid_until if has_stopped else None)
    return start, (start if start and end and end.latest < start.earliest else end)  # Stopped before its first dose.


def _immunization(record: Record) -> Iterator[Fact]:
    given = moment_of(record.resource, "occurrence", None)
    concept = concept_of(Kind.MEDICATION, record.resource.get("vaccineCode"))
    status = STATUSES.get(_status(record.resource), Status.MENTIONED)
    yield record.fact(concept, "recorded", status=status, start=given, end=given)


def _document(record: Record) -> Iterator[Fact]:
    attachments = [content.get("attachment") or {} for content in record.resource.get("content") or ()]
    yield from _note(record, text_in(attachments), record.recorded("date"))


def _report(record: Record) -> Iterator[Fact]:
    resource = record.resource
    text = text_in(resource.get("presentedForm") or ()) or resource.get("conclusion", "")
    made = moment_of(resource, "effective", None)
    conclusions = resource.get("conclusionCode") or ()
    for conclusion in conclusions:
        certain = _status(resource) not in UNCERTAIN_STATUSES
        concept = concept_of(Kind.CONDITION, conclusion)
        yield record.fact(concept, "effectiveDateTime", "issued", status=Status.MENTIONED, certain=certain)
    if text or not conclusions:
        yield from _note(record, text, made.earliest if made else record.recorded("issued"))


def _note(record: Record, text: str, written: date | None) -> Iterator[Fact]:
    if not text.strip():
        raise NothingSaid("They hold no text. Results are read from their observations; PDFs and links are not read.")
    written = written or record.person.as_of or record.today
    if record.notes_seen.setdefault(hash((record.person.id, text, written)), record.source) != record.source:
        raise NothingSaid("Another resource holds the same note.")
    visit = record.visit.id if record.visit else ""
    yield from read_note(text, patient=record.person.id, written=written, source=record.source, visit=visit).facts


READERS: dict[str, Callable[[Record], Iterator[Fact]]] = {
    "AllergyIntolerance": _allergy,
    "Condition": _condition,
    "DiagnosticReport": _report,
    "DocumentReference": _document,
    "FamilyMemberHistory": _family_history,
    "Immunization": _immunization,
    "MedicationAdministration": _medication,
    "MedicationDispense": _medication,
    "MedicationRequest": _medication,
    "MedicationStatement": _medication,
    "Observation": _observation,
    "Procedure": _procedure,
}
