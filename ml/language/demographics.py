"""A patient's age and sex, as a case note gives them."""

import re
from datetime import date, timedelta

from ml.language.datafiles import any_of, settings
from ml.language.negation import context_of
from ml.language.times import NUMBER, PERIOD, before, number_of, times_in
from ml.records import Days, Sex

_PEOPLE = {name: frozenset(words.split()) for name, words in settings("notes")["people"].items()}
_PERSON = any_of(_PEOPLE["female"] | _PEOPLE["male"])
_OPENING = 400  # Characters. Later on, an age is as likely to be a relative's or a past one.
_OLDEST = 125

_AGE = re.compile(
    rf"(?<![\w./])(?:(?P<old>{NUMBER})[ -]{{0,3}}(?P<period>{PERIOD}|[yd])\.?[ -]{{0,3}}(?:old|of age|(?={_PERSON}\b))"
    rf"|(?P<short>{NUMBER})[ -]?(?:y[./ ]?o\.?(?=[mf]?\b)|yrs?\b(?=,? {_PERSON}\b))"
    rf"|(?<!at )(?<!the )(?<!since )(?<!by )(?<!gestational )aged? ?[:=]? ?(?P<aged>{NUMBER})\b"
    rf"(?: (?P<aged_in>{PERIOD}))?"
    rf"|(?:^|(?<=\ba )|(?<=\ban )|(?<=\bis )|(?<=: ))(?P<bare>\d{{1,3}}) ?(?=(?-i:[MF])\b|(?:fe)?male\b)"
    rf"|(?P<newborn>newborn|neonate)\b)",
    re.I | re.M,
)
_BORN = re.compile(r"\b(?:dob|d\.o\.b\.?|date of birth|birth ?date)\b ?:? ?([^\n]{6,24})", re.I)
_STATED_SEX = re.compile(r"\b(?:sex|gender) ?[:=] ?(f|m)(?:ale|emale)?\b", re.I)
_WORD = re.compile(r"[^\W\d_]+")
_AFTER_THE_PERSON = {"with", "who", "is", "was", "presents", "presented", "and", "brought", "born", "whose", "has"}


def born_in(text: str, written: date) -> Days | None:
    """The days on which someone of the stated age could have been born."""
    if (stated := _BORN.search(text, 0, _OPENING)) and (times := times_in(stated[1], written)):
        return times[0].days
    if not (found := _own_age(text)):
        return None
    if found["newborn"]:
        return Days(before(written, 28, "days"), written)
    count = number_of(found["old"] or found["short"] or found["aged"] or found["bare"])
    period = found["period"] or found["aged_in"] or "years"
    latest = before(written, count, period)
    if latest < before(written, _OLDEST, "years"):
        return None
    return Days(min(latest, before(written, int(count) + 1, period) + timedelta(1)), latest)


def sex_in(text: str) -> Sex:
    if stated := _STATED_SEX.search(text):
        return Sex.FEMALE if stated[1].lower() == "f" else Sex.MALE
    age = _own_age(text)
    for word in _WORD.findall(text[age.end() : age.end() + 80] if age else text[:40])[:8]:
        if word.lower() in _AFTER_THE_PERSON | _PEOPLE["others"]:
            break
        for sex in (Sex.FEMALE, Sex.MALE):
            if word.lower() in _PEOPLE[sex] and (age or len(word) > 1) and (age or not word.endswith("ther")):
                return sex
    # In capitals, MS and MR are diseases.
    words = [word.lower() for word in _WORD.findall(text) if word not in ("MS", "MR", "ms", "HER")]
    female, male = (sum(word in _PEOPLE[f"{sex}_pronouns"] for word in words) for sex in (Sex.FEMALE, Sex.MALE))
    if female > 2 * male:
        return Sex.FEMALE
    return Sex.MALE if male > 2 * female else Sex.UNKNOWN


def _own_age(text: str) -> re.Match[str] | None:
    ages = []
    for found in _AGE.finditer(text, 0, _OPENING):
        earlier = [word.lower() for word in _WORD.findall(text[max(0, found.start() - 20) : found.start()])]
        lead_in = text[: found.start()].rpartition(". ")[2]
        if found["aged"] and context_of(lead_in, len(lead_in), len(lead_in)).family:
            continue
        if _PEOPLE["others"].isdisjoint(earlier[-2:] if earlier[-1:] in (["a"], ["an"]) else earlier[-1:]):
            ages.append(found)
    # "A newborn, 3 days old" gives its age more exactly the second time.
    if len(ages) > 1 and ages[0]["newborn"] and ages[1]["period"] in ("day", "days"):
        return ages[1]
    return ages[0] if ages else None
