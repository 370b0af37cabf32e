"""Codes, bounds and words that mean the same in every record format."""

import math
import re
from functools import lru_cache

from ml.records import MAX_IDENTIFIER_CHARACTERS, Code, Concept, Days, Fact, Kind, Sex, Status, System

MAX_WORDING_CHARACTERS = 10_000  # Of what a fact is about, or its result.
# The first pattern found in a code system's name or URI names it. One name serves ICD-9's diagnoses and procedures.
SYSTEM_PATTERNS = [
    (r"snomed|^sct$|\.6\.96$", System.SNOMED),
    (r"loinc|\.6\.1$", System.LOINC),
    (r"rxnorm$|rxnorm/|rxcui|\.6\.88$", System.RXNORM),
    (r"icd-?10-?pcs|procedure-icd10|cms\.gov/.*icd10|\.6\.4$", System.ICD10_PROCEDURE),
    (r"icd-?9.*proc|procedure-icd9|\.6\.104$", System.ICD9_PROCEDURE),
    (r"icd-?10|\.6\.90$|\.6\.3$", System.ICD10),
    (r"icd-?9|\.6\.103$|\.6\.42$|\.6\.2$", System.ICD9),
]
SEXES = {
    **dict.fromkeys(("female", "f", "woman", "girl"), Sex.FEMALE),
    **dict.fromkeys(("male", "m", "man", "boy"), Sex.MALE),
}
UNCERTAIN_STATUSES = {"unconfirmed", "provisional", "differential", "preliminary", "partial"}
VOID_STATUSES = {"entered-in-error", "cancelled", "superseded", "registered", "declined"}
STATUSES = {
    **dict.fromkeys(("active", "recurrence", "relapse", "in-progress"), Status.ACTIVE),
    **dict.fromkeys(("inactive", "remission", "resolved", "completed", "stopped"), Status.ENDED),
    **dict.fromkeys(("intended", "draft", "preparation"), Status.PLANNED),
    **dict.fromkeys(("refuted", "not-taken", "not-done"), Status.ABSENT),
}
NOTHING_KNOWN = re.compile(r"no (known|current) |nk[df]?a$|none( known)?$", re.IGNORECASE)
NOTHING_KNOWN_CODES = {"716186003", "409137002", "429625007", "428607008", "716184000", "160245001", "787481004"}
DEATH_CERTIFICATION = "308646001"
DEATH_OBSERVATIONS = {"69453-9", "79378-6", "81956-5"}  # Its cause, and its date.
INTRAVENOUS = re.compile(r"intravenous|\biv(pb?)?\b|47625008", re.IGNORECASE)
HOSPITAL_STAY = Concept(Kind.PROCEDURE, "Hospitalization", (Code(System.SNOMED, "32485007"),))
INTENSIVE_CARE = Concept(Kind.PROCEDURE, "ICU admission", (Code(System.SNOMED, "305351004"),))
EMERGENCY_VISIT = Concept(Kind.PROCEDURE, "Emergency visit", (Code(System.SNOMED, "50849002"),))


class NothingSaid(Exception):
    """A sound record that gives no fact. The message says why."""


class Unusable(ValueError):
    """A record that cannot be read, so that its earlier version stands. The message says why."""


@lru_cache(maxsize=100_000)
def concept_from(kind: Kind, name: str, codings: tuple[tuple[str, str], ...] = ()) -> Concept | None:
    """`codings` pairs the name or URI of a code system with a code."""
    codes = tuple(Code(_system(system, kind), str(code).strip()) for system, code in codings if code != "")
    return Concept(kind, wording(name or codes[0].value), codes) if name or codes else None


def wording(text: str) -> str:
    if len(text) > MAX_WORDING_CHARACTERS:
        raise Unusable(f"Their name or result has more than {MAX_WORDING_CHARACTERS:,} characters; send it as a note.")
    return text


def identifier(text: str) -> str:
    if len(text) > MAX_IDENTIFIER_CHARACTERS:
        raise Unusable(f"Their id has more than {MAX_IDENTIFIER_CHARACTERS} characters.")
    return text


def stay(patient: str, setting: Concept, start: Days | None, end: Days | None, visit: str, source: str = "") -> Fact:
    status = Status.ENDED if end else Status.ACTIVE
    return Fact(patient, setting, status, start=start, end=end, inpatient=True, visit=visit, source=source)


def unless_nothing_known(concept: Concept | None) -> Concept | None:
    if concept and (NOTHING_KNOWN.match(concept.name) or any(c.value in NOTHING_KNOWN_CODES for c in concept.codes)):
        raise NothingSaid("They say only that none is known.")
    return concept


def bounds(number: float | str, comparator: str | None) -> tuple[float, float]:
    value = float(number)
    if not math.isfinite(value):
        raise ValueError("not a number")
    if not comparator or comparator == "=":
        return value, value
    match comparator:
        case "<":
            return -math.inf, math.nextafter(value, -math.inf)
        case "<=" | "≤":
            return -math.inf, value
        case ">":
            return math.nextafter(value, math.inf), math.inf
        case ">=" | "≥":
            return value, math.inf
    raise ValueError("unknown comparator")


def _system(name: str, kind: Kind) -> System:
    name = name[:MAX_IDENTIFIER_CHARACTERS].lower().replace(" ", "")
    system = next((system for pattern, system in SYSTEM_PATTERNS if re.search(pattern, name)), System.OTHER)
    return System.ICD9_PROCEDURE if (system, kind) == (System.ICD9, Kind.PROCEDURE) else system
