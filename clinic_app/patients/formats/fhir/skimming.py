"""Most lines of an export tell a survey only whom they are about, and when. It is quick to decode only that."""

from collections import defaultdict
from operator import attrgetter
from typing import Any

import msgspec

from clinic_app.files.documents import checked_json
from clinic_app.patients.formats.fhir.datatypes import days_of
from clinic_app.patients.formats.fhir.facts import READERS
from clinic_app.patients.formats.fhir.people import DATE_FIELDS
from clinic_app.patients.formats.fhir.references import LISTED_TYPES
from clinic_app.patients.formats.note_dates import SHIFTED_YEARS
from clinic_app.patients.formats.values import DEATH_OBSERVATIONS


class _Reference(msgspec.Struct):
    reference: str


class _Coding(msgspec.Struct):
    code: str = ""


class _Codeable(msgspec.Struct):
    coding: tuple[_Coding, ...] = ()


class _Undated(msgspec.Struct, rename="camel"):
    resource_type: str
    subject: _Reference | None = None
    patient: _Reference | None = None
    code: _Codeable = msgspec.field(default_factory=_Codeable)


_Resource: Any = msgspec.defstruct("Resource", [(name, str | None, None) for name in DATE_FIELDS], bases=(_Undated,))
_resources_in, _dates_of = msgspec.json.Decoder(_Resource).decode_lines, attrgetter(*DATE_FIELDS)


def skimmed(lines: str) -> dict[str, int] | None:
    """The references to patients, each with its number of dates.

    None if the lines have more to tell: something that facts refer to, a death, a shifted date or any fault.
    """
    dates_by_reference: dict[str, int] = defaultdict(int)
    try:
        for resource in _resources_in(checked_json(lines)):
            if resource.resource_type in READERS:
                day = days_of(next(filter(None, _dates_of(resource)), None))
                if day and day.latest.year in SHIFTED_YEARS:
                    return None
                for coding in resource.code.coding:
                    if coding.code in DEATH_OBSERVATIONS:
                        return None
                dates_by_reference[(resource.subject or resource.patient).reference] += day is not None
            elif resource.resource_type in LISTED_TYPES or resource.resource_type == "Bundle":
                return None
    except (AttributeError, RecursionError, ValueError, msgspec.DecodeError):
        return None
    return dates_by_reference
