"""What people type to find a patient."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from clinic_app.patients.formats.identity import search_form

MOST_TERMS = 8
MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
TERM = re.compile(rf"(?:\d\d? {MONTH}|{MONTH} \d\d?),? \d{{4}}\b|[^\s,]+")
DATE_FORMATS = ("%d %m %Y", "%m %d %Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %m %d")
# Unicode does not count these as letters with accents.
ON_ANY_KEYBOARD = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "'": "", "’": ""})


def plain_name(name: str) -> str:
    return search_form(name).translate(ON_ANY_KEYBOARD)


def terms_in(words: str) -> list[str]:
    """Words, except that a date such as "14 Mar 1961" stays whole."""
    return TERM.findall(search_form(words))[:MOST_TERMS]


def births_meant(term: str) -> Iterator[str]:
    """How a stored birth date may begin. 03/04/1961 is either day, as the results show which each patient's is."""
    if term[0].isdigit():
        yield term
    for layout in DATE_FORMATS:
        with suppress(ValueError):
            yield datetime.strptime(re.sub(r"[/.,-]", " ", term), layout).date().isoformat()
