"""Dates and durations as notes give them: "2 years ago", "since March 2019", "a 3-day history of"."""

import calendar
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

from ml.language.datafiles import any_of, settings
from ml.records import Days

_ONES, _TENS = (settings("notes")["numbers"][name].split() for name in ("words", "tens"))
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_DAYS_IN = {"h": 1 / 24, "d": 1, "w": 7, "m": 30.44, "y": 365.25}
_VAGUE = {"few": (2, 5), "several": (2, 9), "couple": (2, 3), "many": (3, 40), "a": (1, 1.5), "an": (1, 1.5)}
_LONGEST_LIFE_DAYS = 130 * 365

NUMBER = rf"(?:\d{{1,3}}(?:\.\d)?|{any_of(_TENS)}(?:[ -]{any_of(_ONES[1:10])})?|{any_of(_ONES)})"
PERIOD = r"(?:years?|yrs?|months?|mos?|weeks?|wks?|days?|hours?|hrs?)"
_AMOUNT = rf"(?:(?P<count>{NUMBER}|{any_of(_VAGUE)})(?: of)?(?:(?: ?- ?| to | or )(?P<upto>{NUMBER}))?[ -]?)"
_MONTH = r"jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
_MONTH += r"|nov(?:ember)?|dec(?:ember)?"
_YEAR = r"(?P<year>(?:19|20|21)\d\d)(?![\d/%]|[.,]\d| ?(?:mg|ml|g|u|iu|units?|cells)\b)"

_RELATIVE = re.compile(
    rf"(?:\b(?P<lead>for|x|over|since|during|within|in) ?(?:the )?(?P<recent>past |last )?"
    rf"(?:about |approximately |over |nearly |almost |a (?=few|couple))?)?"
    rf"\b{_AMOUNT}?(?P<period>{PERIOD})\b(?:['’]s?)?"
    r"(?: (?P<tail>ago|earlier|previously|prior to (?:h(?:is|er) )?(?:admission|presentation)"
    r"|history|hx|h/o|duration|of|old)\b)?",
    re.I,
)
_TERSE = re.compile(
    r"(?:(?P<lead>\bx ?|\bfor )|(?<![\w./]))"
    r"(?P<count>\d\d?) ?(?P<period>[dh]|wk?)\b(?P<of> (?:of|h/o|hx)\b)?"
)
_NAMED = re.compile(r"\b(?:recent history of|today|this morning|yesterday|last (?:night|week|month|year))\b", re.I)
_NAMED_DAYS_AGO = {"yesterday": (1, 1), "night": (0, 1), "week": (1, 13), "month": (1, 61), "year": (1, 730)}
_RECENT_DAYS = (0, 180)
_AT_AGE = re.compile(rf"\b(?P<lead>at|since) (?:the )?age (?:of )?(?P<count>{NUMBER})\b(?! ?(?:month|week|day))", re.I)
_DATES = [
    re.compile(pattern, re.I)
    for pattern in (
        r"\b(?P<year>(?:19|20|21)\d\d)-(?P<month>\d\d?)-(?P<day>\d\d?)\b",
        rf"\b(?P<first>\d\d?)[/.](?P<second>\d\d?)[/.]{_YEAR}",
        rf"\b(?P<day>\d\d?)(?:st|nd|rd|th)? (?P<month>{_MONTH})\.?,? {_YEAR}",
        rf"\b(?P<month>{_MONTH})\.? (?:(?P<day>\d\d?)(?:st|nd|rd|th)?,? |of )?{_YEAR}",
        rf"\b(?P<month>\d\d?)/{_YEAR}",
        rf"(?:\b(?:in|since|from) |\(){_YEAR}",
    )
]


@dataclass(frozen=True, slots=True)
class Time:
    start: int
    end: int
    days: Days
    leads: bool = False  # It dates what follows it, as "a 3-day history of" does.
    lasting: bool = False  # What it dates began then and has gone on since.
    over: bool = False  # What it dates lasted a while then, as in "for 4 months in 2015".


def times_in(sentence: str, written: date, born: Days | None = None) -> list[Time]:
    """The past times that a sentence gives, in order. It has been through `words.with_plain_letters`."""
    found = [*_dates(sentence), *_relative(sentence, written), *_terse(sentence, written)]
    found += [*_named(sentence, written), *_ages(sentence, born)]
    times: list[Time] = []
    for time in sorted(found, key=lambda time: (time.start, -time.end)):
        if time.days.earliest <= written and (not times or time.start >= times[-1].end):
            days = Days(time.days.earliest, min(time.days.latest, written))
            times.append(Time(time.start, time.end, days, time.leads, time.lasting))
    return times


def number_of(text: str) -> float:
    """The value of something that `NUMBER` matched."""
    if text[0].isdigit():
        return float(text)
    words = re.split("[ -]", text.lower())
    return sum(20 + 10 * _TENS.index(word) if word in _TENS else _ONES.index(word) for word in words)


def before(day: date, count: float, period: str) -> date:
    """So many years, months, weeks, days or hours earlier, by the calendar where the count is whole."""
    unit = period[0].lower()
    if count * _DAYS_IN[unit] > min(_LONGEST_LIFE_DAYS, day.toordinal() - 366):
        return date.min
    if unit in "ym" and count == int(count):
        year, month = divmod(day.year * 12 + day.month - 1 - int(count) * (12 if unit == "y" else 1), 12)
        return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))
    return day - timedelta(int(count * _DAYS_IN[unit]))


def _relative(sentence: str, written: date) -> Iterator[Time]:
    for found in _RELATIVE.finditer(sentence):
        lead, tail, count = ((found[name] or "").lower() for name in ("lead", "tail", "count"))
        ago = tail.startswith(("ago", "earlier", "previously", "prior"))
        within = lead in ("in", "within", "during") and found["recent"]
        lasting = lead in ("for", "x", "over", "since") or tail in ("history", "hx", "h/o", "duration")
        of_symptoms = tail == "of" and count and not re.match(" (?:age|gestation|life|preg)", sentence[found.end() :])
        if tail == "old" or not (ago or within or lasting or of_symptoms) or not (count or found["recent"] or ago):
            continue
        least, most = _VAGUE.get(count or ("a" if found["recent"] else "many")) or (number_of(count),) * 2
        if found["upto"]:
            most = max(most, number_of(found["upto"]))
        elif least == most:
            most += 0.5  # People round down: "2 years ago" may be two and a half.
        days = Days(before(written, most, found["period"]), before(written, 0 if within else least, found["period"]))
        leads = tail in ("history", "hx", "h/o", "of")
        yield Time(*found.span(), days, leads=leads, lasting=bool(lasting or of_symptoms))


def _terse(sentence: str, written: date) -> Iterator[Time]:
    """As in "3d of cough" and "cough x3d"."""
    for found in _TERSE.finditer(sentence):
        if found["lead"] or found["of"]:
            days = Days(*(before(written, int(found["count"]) + more, found["period"]) for more in (0.5, 0)))
            yield Time(*found.span(), days, leads=not found["lead"], lasting=True)


def _named(sentence: str, written: date) -> Iterator[Time]:
    for found in _NAMED.finditer(sentence):
        first, last = (found[0].lower().split()[place] for place in (0, -1))
        least, most = _RECENT_DAYS if first == "recent" else _NAMED_DAYS_AGO.get(last, (0, 0))
        days = Days(before(written, most, "days"), before(written, least, "days"))
        yield Time(*found.span(), days, leads=first == "recent")


def _ages(sentence: str, born: Days | None) -> Iterator[Time]:
    for found in _AT_AGE.finditer(sentence):
        if born and (age := number_of(found["count"])) < 130:
            days = Days(before(born.earliest, -age, "years"), before(born.latest, -age - 1, "years"))
            yield Time(*found.span(), days, lasting=found["lead"].lower() == "since")


def _dates(sentence: str) -> Iterator[Time]:
    for pattern in _DATES:
        for found in pattern.finditer(sentence):
            if days := _days_of(found.groupdict()):
                lasting = "since" in sentence[max(0, found.start() - 6) : found.start() + 5].lower()
                yield Time(*found.span(), days, lasting=lasting)


def _days_of(parts: dict[str, str | None]) -> Days | None:
    year, month, day = int(parts["year"] or 0), parts.get("month"), parts.get("day")
    if (first := parts.get("first")) and (second := parts.get("second")):
        # 03/04/2020 is March in one country and April in another, so it is kept as the range between them.
        readings = [_day(year, int(first), int(second)), _day(year, int(second), int(first))]
    elif not month:
        readings = [date(year, 1, 1), date(year, 12, 31)]
    else:
        number = int(month) if month.isdigit() else _MONTHS.index(month[:3].lower()) + 1
        readings = [_day(year, number, day_number) for day_number in ([int(day)] if day else (1, 28, 29, 30, 31))]
    valid = [reading for reading in readings if reading]
    return Days(min(valid), max(valid)) if valid else None


def _day(year: int, month: int, day: int) -> date | None:
    return date(year, month, day) if 1 <= month <= 12 and 1 <= day <= calendar.monthrange(year, month)[1] else None
