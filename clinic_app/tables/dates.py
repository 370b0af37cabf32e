"""Dates as people spell them."""

import calendar
import re
from contextlib import suppress
from datetime import date, timedelta
from functools import lru_cache

from ml.records import Days

MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_abbr) if name}
EXCEL_EPOCH, UNIX_EPOCH = date(1899, 12, 30), date(1970, 1, 1)
YEARS = range(1850, 2300)
# What databases put in a date that must have a value.
NO_DATE = (
    *("0001", "1753-01-01", "1899-12-30", "1899-12-31", "1900-01-01"),
    *("2099-12-31", "2999-12-31", "4712-12-31", "9999"),
)
# As an end, these say that there is none, and not that it is unknown. The last is Excel's number for 2099-12-31.
NEVER = re.compile(r"2099|2999|4712|9999|73050")
# A form's empty mask, zero as a spreadsheet shows it in a column of dates, and pandas' word for none.
BLANK_DATE = re.compile(r"[-0/.,_ ]+|00:00:00|12:00:00 AM|(0?0[-/. ](0?1|Jan)|0?1[-/.]0?0)[-/. ](19)?00|1900-01-00|NaT")
CLOCK = re.compile(
    r"(?:[ ,T]+|(?<=\d{4}):)(?:at )?(\d\d?):(\d\d)(?::(\d\d))?(?:[.,]\d+)? ?(?:([ap])\.?m\.?)?"
    r" ?(?:Z|UTC|(?-i:[A-Z]{2,3}T)|[-+][\d:]+)?$",
    re.IGNORECASE,
)
# "09.30", "09h30" and "0930" are times only after a whole date.
BARE_CLOCK = re.compile(r"^(\d{8}|\d+[-/.]\w+[-/.]\d+ )([01]?\d|2[0-3])[.h]?([0-5]\d)(?:\.?([0-5]\d))?(?!\d)")
WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ", re.IGNORECASE)
DAY_AND_MONTH = re.compile(r"(\d\d?)[-/. ]+(\d\d?)[-/. ]+(\d{4}|\d\d)(?!\d)")
DAY_NUMBER = re.compile(r"(\d{5})(?:[.,](\d+))?")
PLAIN_DAY = re.compile(r"\d{4}-\d\d-\d\d[ T]?")
FILLERS = ("st", "nd", "rd", "th", "of")


def day_first_in(text: str) -> bool | None:
    """What "25/03/1960" shows about the order of day and month. "04/03/2020" shows nothing."""
    found = DAY_AND_MONTH.match(text)
    first, second = (int(found[1]), int(found[2])) if found else (0, 0)
    return None if (first > 12) == (second > 12) else first > 12


@lru_cache(maxsize=50_000)
def needs_order(text: str) -> bool:
    found = DAY_AND_MONTH.match(text)
    return bool(found and found[1].zfill(2) != found[2].zfill(2) and max(int(found[1]), int(found[2])) <= 12)


@lru_cache(maxsize=50_000)
def plain_day(opening: str) -> Days | None:
    """The day of a cell whose first 11 characters are "2026-03-25" and at most the start of a time."""
    with suppress(ValueError):
        if PLAIN_DAY.fullmatch(opening) and (day := date.fromisoformat(opening[:10])).year in YEARS:
            return None if opening.startswith(NO_DATE) else Days.on(day)
    return None


@lru_cache(maxsize=1000)
def without_clock(text: str) -> str:
    """There are far fewer days than moments to work out."""
    return CLOCK.sub("", _with_colons(text))


@lru_cache(maxsize=50_000)
def days_in(text: str, day_first: bool, latest_year: int) -> Days | None:
    """ "1960" and "March 2020" are ranges. A two-digit year is the last such up to `latest_year`. Raises ValueError."""
    text = WEEKDAY.sub("", text)
    if day_number := DAY_NUMBER.fullmatch(text):
        return plain_day(str(EXCEL_EPOCH + timedelta(int(day_number[1]))))
    if re.fullmatch(r"\d{8}", text):
        text = f"{text[:4]}-{text[4:6]}-{text[6:]}"
    if re.search(r"[^\w\s,./-]", text):
        raise ValueError("not a date")
    parts = [part for part in re.findall(r"\d+|[^\W\d]+", text.lower()) if part not in FILLERS]
    year, month, day = _year_month_day(parts, day_first)
    if len(year) not in (2, 4):
        raise ValueError("no year")
    number = int(year) if len(year) == 4 else latest_year - (latest_year - int(year)) % 100
    if f"{number:04}-{month:02}-{day:02}".startswith(NO_DATE):
        return None
    if number not in YEARS:
        raise ValueError("no such year")
    return span_of(number, month, day)


def span_of(year: int, month: int = 0, day: int = 0) -> Days:
    """The whole month where the day is 0, and the whole year where the month is too. Raises ValueError."""
    if day:
        return Days.on(date(year, month, day))
    first, last = month or 1, month or 12
    return Days(date(year, first, 1), date(year, last, calendar.monthrange(year, last)[1]))


@lru_cache(maxsize=20_000)
def instant_in(text: str, day: date) -> int | None:
    """In seconds since 1970, by the clock as written. Midnight is what systems write for an unknown time."""
    if clock := CLOCK.search(_with_colons(text), 6):
        hour = int(clock[1]) % 12 + 12 * (clock[4].lower() == "p") if clock[4] else int(clock[1])
        seconds = 3600 * hour + 60 * int(clock[2]) + int(clock[3] or 0)
    else:
        seconds = round(float(f"0.{found[2]}") * 86_400) if (found := DAY_NUMBER.fullmatch(text)) and found[2] else 0
    return (day - UNIX_EPOCH).days * 86_400 + seconds if seconds else None


def _with_colons(text: str) -> str:
    return text if ":" in text else BARE_CLOCK.sub(lambda at: f"{at[1]} {at[2]}:{at[3]}:{at[4] or '00'}", text)


def _year_month_day(parts: list[str], day_first: bool) -> tuple[str, int, int]:
    """The month or day is 0 where none is given."""
    named = [MONTHS.get(part[:3], -1) for part in parts if part.isalpha()]
    match named, [part for part in parts if not part.isalpha()]:
        case [month], [year] if month > 0 and len(year) == 4:
            return year, month, 0
        case [month], [first, second] if month > 0:
            year, day = (first, second) if len(first) == 4 else (second, first)
            return year, month, int(day) or -1
        case [], [year] if len(year) == 4:
            return year, 0, 0
        case [], [first, second] if 4 in (len(first), len(second)):
            year, figures = (first, second) if len(first) == 4 else (second, first)
            return year, int(figures) or -1, 0
        case [], [year, figures, day] if len(year) == 4:
            return year, int(figures), int(day) or -1
        case [], [first, second, year]:
            is_day_first = int(first) > 12 or (day_first and int(second) <= 12)
            day, figures = (first, second) if is_day_first else (second, first)
            return year, int(figures), int(day) or -1
    raise ValueError("not a date")
