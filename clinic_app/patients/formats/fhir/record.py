"""One clinical resource, and the statuses that every kind of them shares."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from clinic_app.patients.formats.fhir.datatypes import codes_of, days_of, label_of
from clinic_app.patients.formats.fhir.documents import Json
from clinic_app.patients.formats.fhir.references import Directory, Visit
from clinic_app.patients.formats.lookup import Lookup
from clinic_app.patients.formats.values import VOID_STATUSES
from ml.records import Concept, Fact, Person


@dataclass(slots=True)
class Record:
    """One resource, with what its references lead to."""

    resource: Json
    source: str
    person: Person
    visit: Visit | None
    directory: Directory
    today: date
    notes_seen: Lookup

    @property
    def visit_id(self) -> str:
        return self.visit.id if self.visit else ""

    def fact(self, concept: Concept | None, *date_fields: str, **fields: Any) -> Fact:
        if concept is None:
            raise ValueError("nothing is named")
        recorded = self.recorded(*date_fields)
        return Fact(self.person.id, concept, recorded=recorded, visit=self.visit_id, source=self.source, **fields)

    def recorded(self, *date_fields: str) -> date | None:
        for field in date_fields:
            if days := days_of(self.resource.get(field)):
                return days.earliest
        return self.visit.last_day if self.visit else None


def void_status(resource: Json) -> str:
    """The status, if any, by which the resource takes back what it says. This one gate serves every kind."""
    verification = states_of(resource, "verificationStatus") if "verificationStatus" in resource else ()
    for status in (status_of(resource), resource.get("docStatus"), *verification):
        if status in VOID_STATUSES:
            return status
    return ""


def status_of(resource: Json) -> str:
    return resource.get("status", "").strip().lower()


def states_of(resource: Json, field: str) -> list[str]:
    if not (codeable := resource.get(field)):
        return []
    return [state.lower().replace(" ", "-") for state in (*codes_of(codeable), label_of(codeable))]
