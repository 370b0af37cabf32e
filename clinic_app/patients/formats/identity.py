"""Whether two descriptions under one id can be the same person, and what they say together."""

import re
import unicodedata
from dataclasses import replace

from ml.records import Days, Person, Sex

OWN_ID = ""  # The issuer of an id that the sending system gave without naming itself.
NOTE_AGE_SLACK_DAYS = 5 * 365  # The age in an undated note may be an old one.
OLDEST_YEARS = 120


def disagreement(known: Person, new: Person) -> str:
    """What shows that these are two people, as "another birth date"; empty if nothing does."""
    if known.born and new.born:
        slack_days = NOTE_AGE_SLACK_DAYS if known.estimated or new.estimated else 0
        if _days_apart(known.born, new.born) > slack_days:
            return "another age" if slack_days else "another birth date"
    if _are_registered_apart(known, new) and known.name and new.name and not share_name(known, new):
        return "another name"  # Twins share a birth date, a surname and sometimes a family's number.
    issuers = _issued(known).keys() & _issued(new).keys()
    if any(_issued(known)[issuer].isdisjoint(_issued(new)[issuer]) for issuer in issuers):
        return "another record number"
    if issuers and share_birthday(known, new):
        return ""  # With both to go on, a new name or sex is a correction.
    if Sex.UNKNOWN not in (known.sex, new.sex) and known.sex != new.sex:
        return "another sex"
    if _name_parts(known) and _name_parts(new) and not _name_parts(known) & _name_parts(new):
        return "another name"
    if not share_birthday(known, new) and known.name and new.name and not share_name(known, new):
        return "another name"
    return ""


def share_birthday(known: Person, new: Person) -> bool:
    return known.born is not None and known.born == new.born and known.born.earliest == known.born.latest


def share_name(known: Person, new: Person) -> bool:
    """In any order and letter case, and with or without middle names."""
    shorter, longer = sorted((_name_parts(known), _name_parts(new)), key=len)
    return bool(shorter) and shorter <= longer


def merged(known: Person, new: Person) -> Person:
    """The newer description corrects the older, but a note never outranks a registration and death is never undone."""
    first, second = (known, new) if new.estimated else (new, known)
    registered_births = [person.born for person in (first, second) if person.born and not person.estimated]
    born = min(registered_births, key=lambda days: days.latest - days.earliest, default=first.born or second.born)
    # A day that the patient cannot have lived to see is a slip of the keyboard, not a shifted date.
    days = [
        day for day in (known.as_of, new.as_of) if day and (not born or day.year - born.latest.year <= OLDEST_YEARS)
    ]
    return replace(
        known,
        name=first.name or second.name,
        sex=second.sex if first.sex == Sex.UNKNOWN else first.sex,
        born=born,
        dead=known.dead or new.dead,
        died=new.died or known.died,
        as_of=max(days, default=known.as_of),
        identifiers=tuple(dict.fromkeys(known.identifiers + new.identifiers)),
        estimated=not registered_births and (known.estimated or new.estimated),
    )


def search_form(name: str) -> str:
    """Without capitals or accents, which people leave out when they type."""
    return "".join(c for c in unicodedata.normalize("NFKD", name.casefold()) if not unicodedata.combining(c))


def _days_apart(one: Days, other: Days) -> int:
    return max((one.earliest - other.latest).days, (other.earliest - one.latest).days)


def _are_registered_apart(one: Person, other: Person) -> bool:
    first, second = ({value for issuer, value in each.identifiers if issuer == OWN_ID} for each in (one, other))
    return bool(first and second) and first.isdisjoint(second)


def _issued(person: Person) -> dict[str, set[str]]:
    issued: dict[str, set[str]] = {}
    for issuer, identifier in person.identifiers:
        if issuer != OWN_ID:
            issued.setdefault(issuer, set()).add(identifier)
    return issued


def _name_parts(person: Person) -> set[str]:
    return set(re.findall(r"[^\W_]{2,}|[^\x00-\x7f]", search_form(person.name)))
