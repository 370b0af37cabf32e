"""What each kind of clinical resource says, as facts."""

from collections.abc import Callable, Iterator
from datetime import date

from clinic_app.patients.formats.fhir.attachments import TOO_LONG, text_in
from clinic_app.patients.formats.fhir.datatypes import (
    NO_DATE,
    concept_of,
    days_of,
    instant_of,
    label_of,
    moment_of,
    period_of,
    quantity_of,
    result_of,
    timing_of,
)
from clinic_app.patients.formats.fhir.drugs import medication
from clinic_app.patients.formats.fhir.record import Record, states_of, status_of
from clinic_app.patients.formats.note_dates import own_dates
from clinic_app.patients.formats.text_notes import MAX_NOTE_BYTES
from clinic_app.patients.formats.values import STATUSES, UNCERTAIN_STATUSES, NothingSaid, Unusable, unless_nothing_known
from clinic_app.tables.cells import MISSING_NUMBERS
from ml.language.notes import read_note
from ml.records import Concept, Fact, Kind, Status, Subject


def _problem(record: Record, concept: Concept | None, unstated: Status) -> Fact:
    resource, born = record.resource, record.person.born
    verification = states_of(resource, "verificationStatus")
    abatements = (value for field, value in resource.items() if field.startswith("abatement"))
    has_abated = any(value and not str(value).startswith(NO_DATE) for value in abatements)
    stated = (STATUSES[state] for state in verification + states_of(resource, "clinicalStatus") if state in STATUSES)
    return record.fact(
        concept,
        "recordedDate",
        status=next(stated, Status.ENDED if has_abated else unstated),
        certain=UNCERTAIN_STATUSES.isdisjoint(verification),
        start=moment_of(resource, "onset", born),
        end=moment_of(resource, "abatement", born) if has_abated else None,
    )


def _condition(record: Record) -> Iterator[Fact]:
    yield _problem(
        record, unless_nothing_known(concept_of(Kind.CONDITION, record.resource.get("code"))), Status.MENTIONED
    )


def _allergy(record: Record) -> Iterator[Fact]:
    substances = (reaction.get("substance") for reaction in record.resource.get("reaction") or ())
    cause = record.resource.get("code") or next(filter(None, substances), None)
    yield _problem(record, unless_nothing_known(concept_of(Kind.ALLERGY, cause)), Status.ACTIVE)


def _family_history(record: Record) -> Iterator[Fact]:
    relative = label_of(record.resource.get("relationship"))
    for condition in record.resource.get("condition") or ():
        concept = unless_nothing_known(concept_of(Kind.CONDITION, condition.get("code")))
        yield record.fact(concept, "date", status=Status.MENTIONED, subject=Subject.FAMILY, result=relative)


def _procedure(record: Record) -> Iterator[Fact]:
    resource = record.resource
    start, end = timing_of(resource, "performed", record.person.born)
    status = STATUSES.get(status_of(resource), Status.MENTIONED)
    yield record.fact(
        concept_of(Kind.PROCEDURE, resource.get("code")),
        status=status,
        certain=status_of(resource) != "stopped",  # Abandoned part way, so it may not count as done.
        start=start,
        end=end or (start if status == Status.ENDED else None),
    )


def _observation(record: Record) -> Iterator[Fact]:
    resource = record.resource
    for focus in resource.get("focus", ()):
        if focus.get("reference", "").startswith(("Patient/", "RelatedPerson/")):
            raise NothingSaid("They are about someone other than the patient.")
    measured = resource.get("effectiveDateTime") or resource.get("effectiveInstant")
    start = days_of(measured) or next(filter(None, timing_of(resource, "effective", record.person.born)), None)
    instant = instant_of(measured or resource.get("effectivePeriod", {}).get("start", ""))
    specimen, certain = record.directory.specimen(resource), status_of(resource) not in UNCERTAIN_STATUSES
    recorded, visit = record.recorded("issued"), record.visit_id
    for holder in (resource, *(resource.get("component") or ())):
        quantity = quantity_of(holder)
        if quantity and quantity.low in MISSING_NUMBERS:
            continue
        result = "" if quantity else result_of(holder)
        if quantity or result:
            if not (concept := concept_of(Kind.MEASUREMENT, holder.get("code"))):
                raise ValueError("nothing is named")
            yield Fact(
                record.person.id,
                concept,
                certain=certain,
                start=start,
                recorded=recorded,
                quantity=quantity,
                result=result,
                specimen=specimen,
                visit=visit,
                source=record.source,
                instant=instant,
            )


def _immunization(record: Record) -> Iterator[Fact]:
    given = moment_of(record.resource, "occurrence", None)
    concept = concept_of(Kind.MEDICATION, record.resource.get("vaccineCode"))
    status = STATUSES.get(status_of(record.resource), Status.MENTIONED)
    yield record.fact(concept, "recorded", status=status, start=given, end=given)


def _document(record: Record) -> Iterator[Fact]:
    """Its `date` is when it was indexed, which for an old letter can be years after the care that it describes."""
    resource = record.resource
    attachments = [content.get("attachment") or {} for content in resource.get("content") or ()]
    began, ended = period_of(resource.get("context", {}).get("period"))
    dates = (ended, days_of(resource.get("date")), *(days_of(each.get("creation")) for each in attachments))
    earliest = min((days.earliest for days in dates if days), default=began.earliest if began else record.recorded())
    yield from _note(record, text_in(attachments), earliest)


def _report(record: Record) -> Iterator[Fact]:
    resource = record.resource
    text = text_in(resource.get("presentedForm") or ()) or resource.get("conclusion", "")
    made = moment_of(resource, "effective", None)
    conclusions = resource.get("conclusionCode") or ()
    for conclusion in conclusions:
        certain = status_of(resource) not in UNCERTAIN_STATUSES
        concept = concept_of(Kind.CONDITION, conclusion)
        yield record.fact(concept, "effectiveDateTime", "issued", status=Status.MENTIONED, certain=certain)
    if text or not conclusions:
        yield from _note(record, text, made.earliest if made else record.recorded("issued"))


def _note(record: Record, text: str, written: date | None) -> Iterator[Fact]:
    if not text.strip():
        raise NothingSaid("They hold no text. Results are read from their observations; PDFs and links are not read.")
    if len(text) > MAX_NOTE_BYTES:
        raise Unusable(TOO_LONG)
    written = written or min(own_dates(text, record.today), default=record.person.as_of or record.today)
    fingerprint = str(hash((record.person.id, text, written)))
    if record.notes_seen[fingerprint] not in (None, record.source):
        raise NothingSaid("Another resource holds the same note.")
    record.notes_seen.put(fingerprint, record.source)
    note = read_note(text, patient=record.person.id, written=written, source=record.source, visit=record.visit_id)
    yield from note.facts


READERS: dict[str, Callable[[Record], Iterator[Fact]]] = {
    "AllergyIntolerance": _allergy,
    "Condition": _condition,
    "DiagnosticReport": _report,
    "DocumentReference": _document,
    "FamilyMemberHistory": _family_history,
    "Immunization": _immunization,
    "MedicationAdministration": medication,
    "MedicationDispense": medication,
    "MedicationRequest": medication,
    "MedicationStatement": medication,
    "Observation": _observation,
    "Procedure": _procedure,
}
