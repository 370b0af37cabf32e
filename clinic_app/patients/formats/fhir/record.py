"""One clinical resource, and the statuses that every kind of them shares."""

import re
from dataclasses import dataclass
from datetime import date
from typing import Any

from clinic_app.patients.formats.fhir.datatypes import codes_of, days_of, label_of
from clinic_app.patients.formats.fhir.documents import Json
from clinic_app.patients.formats.fhir.references import Directory, Visit
from ml.records import Concept, Fact, Person, Status

VOID_STATUSES = {"entered-in-error", "cancelled", "superseded", "registered", "declined"}
UNCERTAIN_STATUSES = {"unconfirmed", "provisional", "differential", "preliminary", "partial"}
STATUSES = {
    **dict.fromkeys(("active", "recurrence", "relapse", "in-progress"), Status.ACTIVE),
    **dict.fromkeys(("inactive", "remission", "resolved", "completed", "stopped"), Status.ENDED),
    **dict.fromkeys(("intended", "draft", "preparation"), Status.PLANNED),
    **dict.fromkeys(("refuted", "not-taken", "not-done"), Status.ABSENT),
}
NOTHING_KNOWN = re.compile(r"no (known|current) |nk[df]?a$|none( known)?$", re.IGNORECASE)
NOTHING_KNOWN_CODES = {"716186003", "409137002", "429625007", "428607008", "716184000", "160245001", "787481004"}


class NothingSaid(Exception):
    """A sound resource that gives no fact. The message says why."""


class Unusable(Exception):
    """A resource that cannot be read, so that its earlier version stands. The message says why."""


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
    for status in (status_of(resource), resource.get("docStatus"), *states_of(resource, "verificationStatus")):
        if status in VOID_STATUSES:
            return status
    return ""


def status_of(resource: Json) -> str:
    return resource.get("status", "").strip().lower()


def states_of(resource: Json, field: str) -> list[str]:
    if not (codeable := resource.get(field)):
        return []
    return [state.lower().replace(" ", "-") for state in (*codes_of(codeable), label_of(codeable))]


def unless_nothing_known(concept: Concept | None) -> Concept | None:
    if concept and (NOTHING_KNOWN.match(concept.name) or any(c.value in NOTHING_KNOWN_CODES for c in concept.codes)):
        raise NothingSaid("They say only that none is known.")
    return concept
