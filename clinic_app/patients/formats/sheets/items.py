"""What a cell that names a diagnosis, drug, procedure or allergy says."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date
from functools import cache, lru_cache

from clinic_app.patients.formats.sheets.guessing import PACKAGE, as_word, words
from clinic_app.patients.formats.values import (
    NOTHING_KNOWN,
    STATUSES,
    VOID_STATUSES,
    NothingSaid,
    concept_from,
)
from clinic_app.tables.cells import NO_VALUE
from ml.datafiles import read_rules
from ml.language.notes import read_note
from ml.records import Concept, Fact, Kind, Status, Subject

BETWEEN_PARTS = re.compile(r"[;|\n]|\. +(?=(?:no|not|nil|denies)\b)", re.IGNORECASE)
# A comma parts two items, but not "Diabetes, type 2" or "Metformin, 500 mg".
BETWEEN_ITEMS = re.compile(
    r",(?! ?(?:\d|type|stage|grade|class|unspecified|with|nos\b|not otherwise))(?![^()]{0,99}\))", re.I
)
ALL_DENIED = re.compile(r"denies |no .{0,500} n?or ", re.IGNORECASE)  # "No asthma, diabetes or stroke".
OWN_CUES = {Kind.MEDICATION: ("past", "drug"), Kind.ALLERGY: ("past", "allergy")}
HEDGE = re.compile(
    r"\?|\b(r/o|rule out|poss(ibl[ey])?|prob(abl[ey])?|susp(ected)?|query|likely|unconfirmed)\b", re.IGNORECASE
)
# A code's shape names its system only where no other system has that shape.
SHAPES = [
    (Kind.CONDITION, re.compile(r"[A-DF-UW-Z]\d\d(\.?\w{1,4})?|E\d\d(\.\w{1,4})?|E[1-7]\d\w{1,4}"), "icd10"),
    (Kind.CONDITION, re.compile(r"\d{3}(\.\d\d?)?|E\d{3}\.\d"), "icd9"),
    (Kind.CONDITION, re.compile(r"\d{7,18}"), "snomed"),
    (Kind.PROCEDURE, re.compile(r"\d{8,18}"), "snomed"),
    (Kind.MEASUREMENT, re.compile(r"\d{3,6}-\d"), "loinc"),
]


@lru_cache(maxsize=50_000)
def concept_in(kind: Kind, name: str, codes: str = "", system: str = "") -> Concept | None:
    """`name` may itself be a code, and `codes` several."""
    name = "" if says_nothing(name) else " ".join(name.split())
    listed = [code for code in re.split(r"[,;|\s]+", codes.upper()) if code.lower() not in NO_VALUE]
    if not listed and re.fullmatch(r"[A-Z]?\d\d[\w.-]*|\d+-\d", name, re.IGNORECASE):
        listed = [name.upper()]
    system = f"icd{system}" if system in ("9", "10") else system
    return concept_from(kind, name, tuple((system or _system(kind, code), code) for code in listed))


def says_nothing(text: str) -> bool:
    return text.lower() in NO_VALUE or as_word(text) in words("nothing") or bool(NOTHING_KNOWN.match(text))


def items_in(text: str, kind: Kind) -> Iterator[tuple[str, bool]]:
    """Each item of a list, and whether it stands clear of an earlier "no" or "Family history:"."""
    is_under_heading = False
    for part in map(str.strip, BETWEEN_PARTS.split(text)):
        is_governed = is_under_heading
        for item in [part] if ALL_DENIED.match(part) else map(str.strip, BETWEEN_ITEMS.split(part)):
            yield item, not is_governed
            if _cues(*OWN_CUES.get(kind, ())).match(item) and not says_nothing(item):
                is_governed, is_under_heading = True, is_under_heading or ":" in item


@lru_cache(maxsize=50_000)
def is_qualified(kind: Kind, name: str) -> bool:
    return bool(_cues(*OWN_CUES.get(kind, ("past",))).search(name))


def as_meant(fact: Fact, today: date) -> Iterable[Fact]:
    """ "No asthma" and "Mother had breast cancer" are not diagnoses, so such a cell is read as a note is."""
    kind, name = fact.concept.kind, fact.concept.name
    if fact.concept.codes or not is_qualified(kind, name):
        return [replace(fact, certain=False) if _is_hedged(name) else fact]
    found = read_note(name, patient=fact.patient, written=fact.recorded or today, source="", visit=fact.visit).facts
    meant = [
        replace(each, certain=fact.certain and each.certain and _is_explained(each), recorded=fact.recorded)
        for each in found
        if each.concept.kind != Kind.NOTE and (kind != Kind.ALLERGY or each.concept.kind == kind)
    ]
    return meant or [replace(fact, certain=False)]


@lru_cache(maxsize=50_000)
def _is_hedged(name: str) -> bool:
    return bool(HEDGE.search(name))


def _is_explained(noted: Fact) -> bool:
    """Whether the note reader took the cue that we saw."""
    return noted.status not in (Status.ACTIVE, Status.MENTIONED) or noted.subject == Subject.FAMILY


@cache
def _cues(*groups: str) -> re.Pattern[str]:
    listed = read_rules(PACKAGE, "words")["cues"]
    either = "|".join(listed[group] for group in ("denial", "relative", "future", *groups))
    return re.compile(rf"(?<!\w)(?:{either})(?!\w)", re.IGNORECASE)


@lru_cache(maxsize=1000)
def status_in(cell: str) -> str:
    """As FHIR would put it. Raises NothingSaid if it takes the row back."""
    listed, word = read_rules(PACKAGE, "words")["statuses"], as_word(cell)
    status = next((status for status, names in listed.items() if word in names), word.replace(" ", "-"))
    if status in VOID_STATUSES:
        raise NothingSaid(f"They are marked {status}.")
    return status


def stated_status(word: str, by_dates: Status) -> tuple[Status, bool]:
    """What a status cell makes of a course, and whether that is certain."""
    status = status_in(word)
    if status in NO_VALUE or (by_dates == Status.ENDED and STATUSES.get(status) == Status.ACTIVE):
        return by_dates, True
    return STATUSES.get(status, Status.MENTIONED), status in STATUSES


def _system(kind: Kind, code: str) -> str:
    return next((system for of_kind, shape, system in SHAPES if of_kind == kind and shape.fullmatch(code)), "")
