"""Follows references to the resources that give a fact its patient, visit, drug and specimen."""

import hashlib
import re
from collections.abc import Iterator
from datetime import date
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple
from urllib.parse import unquote

import orjson

from clinic_app.patients.formats.fhir.datatypes import concept_of, label_of, period_of, text_of
from clinic_app.patients.formats.fhir.documents import Json
from clinic_app.patients.formats.lookup import Lookup
from clinic_app.patients.formats.values import EMERGENCY_VISIT, HOSPITAL_STAY, Unusable, identifier
from ml.records import Concept, Kind

LISTED_TYPES = frozenset({"Patient", "Encounter", "Medication", "Specimen"})
HOSPITAL_CLASSES = {"IMP", "ACUTE", "NONAC", "OBSENC", "SS", "EMER"}
SETTINGS = {"IMP": HOSPITAL_STAY, "NONAC": HOSPITAL_STAY, "ACUTE": HOSPITAL_STAY, "EMER": EMERGENCY_VISIT}
MAX_MIXTURE_NESTING = 3
MAX_INGREDIENTS = 200
LONGEST_REFERENCE = 1000
NAMES_IN_MEMORY = 200_000
AMBIGUOUS = False  # A name with two meanings has none.
LITERAL = re.compile(r"(?:.*/)?([A-Z][A-Za-z]+)/([^/]+?)(?:/_history/.*)?")


class Visit(NamedTuple):
    id: str
    last_day: date | None
    in_hospital: bool
    is_over: bool
    is_missing: bool = False  # It is referred to, but is not in the files.


def id_of(resource: Json, full_url: str) -> str:
    """A resource sent to be created has no id yet; failing all else, its content names it."""
    given = resource.get("id")
    if given not in (None, ""):
        return identifier(str(given))
    return identifier(re.split("[:/]", full_url)[-1]) or hashlib.sha256(orjson.dumps(resource)).hexdigest()[:32]


def setting_of(encounter: Json) -> Concept | None:
    """An admission or an emergency visit, which criteria ask about. Other visits are no fact."""
    return SETTINGS.get(encounter.get("class", {}).get("code", "").upper())


def target_of(url: str) -> tuple[str, str] | None:
    """The type and id in a relative or absolute reference."""
    match = LITERAL.fullmatch(url[-LONGEST_REFERENCE:])
    return (match[1], match[2]) if match else None


class Directory:
    """What can be referred to. A bundle's own comes first, since many bundles may each have a `Medication/1`."""

    def __init__(self, outer: "Directory | None" = None) -> None:
        self._outer = outer
        self._listed = {kind: Lookup(NAMES_IN_MEMORY) for kind in LISTED_TYPES}

    def add(self, resource: Json, full_url: str) -> None:
        kind, own_id = resource["resourceType"], id_of(resource, full_url)
        value, listed = _summary(resource, own_id), self._listed[kind]
        names = [f"{kind}/{own_id}", full_url] if full_url else [f"{kind}/{own_id}"]
        if kind == "Patient":
            names += [] if full_url else [f"urn:uuid:{own_id}"]  # It would be found without this, but more slowly.
            names += map(_identifier_name, resource.get("identifier") or ())
        for name in names:
            listed.put(name, value if listed[name] in (None, value) else AMBIGUOUS)

    def patient_id(self, resource: Json) -> str | None:
        """The id that the resource gives for its patient, who need not be in these files."""
        reference = resource.get("subject") or resource.get("patient")
        if not reference:
            return None
        return self._find("Patient", reference, resource) or _id_in(reference.get("reference", ""), "Patient")

    def visit(self, resource: Json) -> Visit | None:
        reference = resource.get("encounter") or resource.get("context")
        if reference and "encounter" in reference:  # A document's context holds a list of them.
            reference = reference["encounter"][0]
        if not reference:
            return None
        if found := self._find("Encounter", reference, resource):
            return found
        visit_id = _id_in(reference.get("reference", ""), "Encounter")
        return Visit(visit_id, None, False, False, is_missing=True) if visit_id else None

    def specimen(self, resource: Json) -> str:
        reference = resource.get("specimen")
        return (
            (self._find("Specimen", reference, resource) or reference.get("display", "")).strip() if reference else ""
        )

    def drug(self, resource: Json) -> Concept | None:
        if reference := resource.get("medicationReference"):
            return self._drug(reference, resource)
        return concept_of(Kind.MEDICATION, resource.get("medicationCodeableConcept"))

    def _drug(self, reference: Json, within: Json) -> Concept | None:
        names = list(islice(self._drug_names(reference, within, 0), MAX_INGREDIENTS + 1))
        if len(names) > MAX_INGREDIENTS:
            raise Unusable(f"Their drug has more than {MAX_INGREDIENTS} ingredients.")
        code = (self._find("Medication", reference, within) or {}).get("code") or {}
        return concept_of(Kind.MEDICATION, code | {"text": " / ".join(filter(None, names))})

    def _drug_names(self, reference: Json, within: Json, depth: int) -> Iterator[str]:
        """Its name or, for a mixture that has none, those of its ingredients, which may be empty."""
        medication = self._find("Medication", reference, within) or {}
        code = medication.get("code") or {}
        name = text_of(code) or text_of({"coding": medication.get("names")}) or reference.get("display", "")
        if name or depth == MAX_MIXTURE_NESTING or not medication.get("ingredient"):
            yield name or (label_of(code) if depth else "")
            return
        for part in medication["ingredient"]:
            if "itemReference" in part:
                yield from self._drug_names(part["itemReference"], within, depth + 1)
            else:
                yield label_of(part.get("itemCodeableConcept"))

    def _find(self, kind: str, reference: Json, within: Json) -> Any:
        url, listed = reference.get("reference", ""), self._listed[kind]
        if (found := listed[url]) is not None:
            return found
        if url.startswith("#"):
            inside = (each for each in within.get("contained") or () if each.get("resourceType") == kind)
            return next((_summary(each, url) for each in inside if each.get("id") == url[1:]), None)
        known_by = not url and reference.get("identifier")
        name = _identifier_name(known_by) if known_by else _name_in(url, kind)
        return listed[name] or (self._outer._find(kind, reference, within) if self._outer else None)


def _identifier_name(given: Json) -> str:
    return f"{given.get('system', '')}|{given.get('value')}"


@lru_cache(maxsize=1000)
def _name_in(url: str, kind: str) -> str:
    is_search = url.startswith(f"{kind}?identifier=")
    return unquote(url.partition("=")[2]) if is_search else f"{kind}/{_id_in(url, kind)}"


def _id_in(url: str, kind: str) -> str | None:
    if url.startswith("urn:"):
        return url.rpartition(":")[2]
    target = target_of(url)
    return target[1] if target and target[0] == kind else None


def _summary(resource: Json, own_id: str) -> Any:
    match resource["resourceType"]:
        case "Encounter":
            start, end = period_of(resource.get("period"))
            last = end or start
            stayed_overnight = "hospitalization" in resource and end is not None and start != end
            in_hospital = stayed_overnight or resource.get("class", {}).get("code") in HOSPITAL_CLASSES
            return Visit(own_id, last.latest if last else None, in_hospital, end is not None)
        case "Medication":
            identifiers = resource.get("identifier") or ()
            names = [{"system": each.get("system", ""), "code": each.get("value")} for each in identifiers]
            return {"code": resource.get("code"), "ingredient": resource.get("ingredient"), "names": names}
        case "Specimen":
            return label_of(resource.get("type"))
    return own_id
