"""The day that a note gives for itself, near its top: "Date: 12 March 2019"."""

import re
from contextlib import suppress
from datetime import date, datetime

HEADER_LINES = 25
SHIFTED_YEARS = range(2090, 2300)  # De-identified sets move dates into the next century. Later years mean "no end".

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_IN_FIGURES = r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}"
_DATE = (
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}\.?,? )?"
    rf"(?P<date>{_IN_FIGURES}|{_DAY}(?: of)?[ /-]?{_MONTH},?[ /-]?\d\d(?:\d\d)?|{_MONTH} (?:{_DAY},? )?\d{{4}})(?!\d)"
)
_VISIT = r"(?:service|visit|clinic|consult(?:ation)?|encounter|exam(?:ination)?|study|assessment|discharge)"
_PAPER = r"(?:note|letter|report|summary)"
_FIELD = r"(?:^|(?<=[|;,.\d] )|(?<=  ))[#*]{0,3} ?"  # Where a field can begin, so that "Birth date" is not "date".
_THEN = r"[*\s]{0,4}[-:=–—,(]?[*\[\s]{0,6}"
_TITLE = rf"^[#* ]*(?:(?!next|last|prev|planned|follow)[a-z-]+ ){{0,3}}(?:{_PAPER}|{_VISIT})(?: on| dated)?"

# In order of trust: a letter may be typed long after the visit, and a stay's summary long after admission.
_DATELINES = [
    re.compile(pattern, re.IGNORECASE | re.MULTILINE)
    for pattern in (
        rf"{_FIELD}(?:date of {_VISIT}|{_VISIT} date|dos|date seen){_THEN}{_DATE}",
        rf"{_FIELD}(?:date(?:d|/time| and time| of {_PAPER})?|{_PAPER} date|written(?: on)?){_THEN}{_DATE}",
        rf"{_TITLE}{_THEN}{_DATE}\W*$",
        rf"(?<!:\n)(?<!birth\n)(?<!dob\n)^[#* ]*{_DATE}(?:[ ,T]+\d\d?:\d\d.{{0,12}})?[*: ]*$",
        rf"\A[#* ]*{_DATE}",
        rf"^[#* ]*(?:date of admission|admission date|dictated|signed|seen(?: in clinic)?)(?: on)?{_THEN}{_DATE}",
    )
]
_FIRST_TWO_FIGURES = re.compile(r"\b(\d\d?)[-/.](\d\d?)[-/.](?:19|20)?\d\d\b")
_DAY_FIRST, _MONTH_FIRST = ("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y")
_PLAIN = ("%Y %m %d", "%d %b %Y", "%d %b %y", "%b %d %Y", "%b %Y")


def own_dates(text: str, today: date) -> list[date]:
    """The days that the note's dateline can mean, earliest first: none, one, or two for "03/04/2020"."""
    lines = [re.sub(r"\s{2,}|\t", "  ", line.strip()[:300]) for line in text.splitlines() if line.strip()]
    header = "\n".join(lines[:HEADER_LINES])
    orders = _orders_in(text)
    for dateline in _DATELINES:
        for found in dateline.finditer(header):
            days = _readings(found["date"], _PLAIN) or _readings(found["date"], orders)
            if days := [day for day in days if day.year < SHIFTED_YEARS.start]:
                return [day for day in days if day <= today] or days
    return []


def _orders_in(text: str) -> tuple[str, ...]:
    """Another date in the note, such as 25/03/1960, may show which way round its author writes them."""
    pairs = [(int(first), int(second)) for first, second in _FIRST_TWO_FIGURES.findall(text)]
    day_first, month_first = any(a > 12 >= b for a, b in pairs), any(b > 12 >= a for a, b in pairs)
    if day_first == month_first:
        return _DAY_FIRST + _MONTH_FIRST
    return _DAY_FIRST if day_first else _MONTH_FIRST


def _readings(written: str, orders: tuple[str, ...]) -> list[date]:
    parts = [part[:3] if part.isalpha() else part for part in re.findall(r"\d+|[^\W\d]{3,}", written)]
    days = set()
    for order in orders:
        with suppress(ValueError):
            days.add(datetime.strptime(" ".join(parts), order).date())
    return sorted(days)
