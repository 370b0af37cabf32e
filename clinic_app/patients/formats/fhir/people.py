"""Patient resources, and the signs elsewhere in a record of death or shifted dates."""

import re
from collections.abc import Iterator

from clinic_app.patients.formats.fhir.datatypes import codes_of, days_of, text_of
from clinic_app.patients.formats.fhir.documents import Json
from clinic_app.patients.formats.identity import OWN_ID
from clinic_app.patients.formats.values import DEATH_CERTIFICATION, DEATH_OBSERVATIONS, SEXES
from ml.records import Days, Person, Sex

# Social security, licence and passport numbers are not needed. A family can share an insurance or account number.
UNKEPT_IDENTIFIER_TYPES = {"SS", "SB", "DL", "PPN", "TAX", "MB", "SN", "AN", "VN"}
PLACEHOLDER = re.compile(r"[\W_0x]*|[9 -]{6,}|unk(nown)?|none|null|n/?a|pending|redacted", re.IGNORECASE)
UNKEPT_ISSUERS = {"http://hl7.org/fhir/sid/us-ssn", "urn:oid:2.16.840.1.113883.4.1"}
DEATH_DISPOSITIONS = {"exp", "expired", "died", "dead", "20", "40", "41", "42"}
DATE_FIELDS = ("effectiveDateTime", "authoredOn", "performedDateTime", "recordedDate", "onsetDateTime", "dateAsserted")


def person_of(patient: Json, own_id: str) -> Person:
    died = days_of(patient.get("deceasedDateTime"))
    return Person(
        id=own_id,
        name=_name(patient.get("name") or []),
        sex=SEXES.get(patient.get("gender", "").lower(), Sex.UNKNOWN),
        born=days_of(patient.get("birthDate")),
        dead=died is not None or patient.get("deceasedBoolean") in (True, "true") or "_deceasedDateTime" in patient,
        died=died,
        identifiers=(*_identifiers(patient), (OWN_ID, own_id)),
    )


def shows_death(resource: Json) -> bool:
    if resource["resourceType"] == "Observation":
        for coding in resource.get("code", {}).get("coding", ()):
            if coding.get("code") in DEATH_OBSERVATIONS:
                return "dataAbsentReason" not in resource
    if resource["resourceType"] != "Encounter":
        return False
    disposition = resource.get("hospitalization", {}).get("dischargeDisposition")
    if disposition and DEATH_DISPOSITIONS & {word.lower() for word in (*codes_of(disposition), text_of(disposition))}:
        return True
    return any(DEATH_CERTIFICATION in codes_of(kind) for kind in resource.get("type") or ())


def own_day(resource: Json) -> Days | None:
    if resource["resourceType"] == "Encounter":
        period = resource.get("period") or {}
        return days_of(period.get("end") or period.get("start"))
    for field in DATE_FIELDS:
        if written := resource.get(field):
            return days_of(written)
    return None


def _name(names: list[Json]) -> str:
    current = [name for name in names if name.get("use") not in ("old", "maiden")] or names
    name = next((name for name in current if name.get("use") == "official"), current[0] if current else {})
    parts = (name.get("given") or [], name.get("family") or [])
    words = [word for part in parts for word in ([part] if isinstance(part, str) else part) if word]
    return " ".join((" ".join(words) or name.get("text", "")).split())


def _identifiers(patient: Json) -> Iterator[tuple[str, str]]:
    """Medical record numbers first, since the first is the one shown."""
    given = [(each, codes_of(each.get("type"))) for each in patient.get("identifier") or ()]
    for identifier, types in sorted(given, key=lambda pair: "MR" not in pair[1]):
        issuer = identifier.get("system") or identifier.get("assigner", {}).get("display") or OWN_ID
        value = str(identifier.get("value") or "").strip()
        if (
            not PLACEHOLDER.fullmatch(value)
            and issuer not in UNKEPT_ISSUERS
            and UNKEPT_IDENTIFIER_TYPES.isdisjoint(types)
        ):
            yield issuer.strip(), value
