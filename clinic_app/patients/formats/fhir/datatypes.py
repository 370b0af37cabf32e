"""FHIR's data types as our values. Each raises ValueError or TypeError on what FHIR does not allow."""

import math
import re
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

import orjson

from clinic_app.patients.formats.fhir.documents import Json
from clinic_app.patients.formats.values import bounds, concept_from, wording
from clinic_app.tables.dates import NO_DATE, span_of
from ml.records import Concept, Days, Kind, Quantity

UCUM = "http://unitsofmeasure.org"
DAYS_IN_UNIT = {
    "a": 365.25,
    "year": 365.25,
    "yr": 365.25,
    "mo": 30.44,
    "month": 30.44,
    "wk": 7,
    "week": 7,
    "d": 1,
    "day": 1,
}
PARTIAL_DATE = re.compile(r"(\d{4})(?:-(0[1-9]|1[0-2]))?")
WRITTEN_NUMBER = re.compile(r"([<>]=?|[≤≥])?\s*(-?\d+(?:\.\d+)?)\s*(%|[^\s\d/]{1,6}/[^\s/]+(?:/1\.73 ?m2)?)?")
NAME_AS_CODE = "medication-name"  # MIMIC's code system whose codes are the drugs' names.


def text_of(codeable: Json | None) -> str:
    if not codeable:
        return ""
    if text := codeable.get("text"):
        return text.strip()
    codings = codeable.get("coding") or ()
    names = (c.get("code") if c.get("system", "").endswith(NAME_AS_CODE) else c.get("display") for c in codings)
    return next(filter(None, names), "").strip()


def codes_of(codeable: Json | None) -> list[str]:
    return [str(coding["code"]) for coding in (codeable or {}).get("coding") or () if "code" in coding]


def label_of(codeable: Json | None) -> str:
    return text_of(codeable) or next(iter(codes_of(codeable)), "")


def concept_of(kind: Kind, codeable: Json | None) -> Concept | None:
    return _concept(kind, orjson.dumps(codeable)) if codeable else None


@lru_cache(maxsize=20_000)
def _concept(kind: Kind, written: bytes) -> Concept | None:
    """Writing a concept out again is the quickest way to tell that it has been seen."""
    codeable = orjson.loads(written)
    codings = tuple([(c.get("system", ""), c["code"]) for c in codeable.get("coding") or () if "code" in c])
    return concept_from(kind, text_of(codeable), codings)


@lru_cache(maxsize=1000)
def days_of(written: str | None) -> Days | None:
    """The day as written, whatever its time zone."""
    return _days(written[:10]) if written and not written.startswith(NO_DATE) else None


@lru_cache(maxsize=1000)
def instant_of(written: str) -> int | None:
    """In seconds since 1970. Midnight is what systems write for a time that they do not know."""
    try:
        moment = datetime.fromisoformat(written)
    except ValueError:
        return None
    is_timed = moment.hour or moment.minute or moment.second
    return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()) if is_timed else None


@lru_cache(maxsize=100_000)
def _days(written: str) -> Days:
    if not (partial := PARTIAL_DATE.fullmatch(written)):
        return Days.on(date.fromisoformat(written))
    return span_of(int(partial[1]), int(partial[2] or 0))


def period_of(period: Json | None) -> tuple[Days | None, Days | None]:
    return (days_of(period.get("start")), days_of(period.get("end"))) if period else (None, None)


def timing_of(resource: Json, field: str, born: Days | None) -> tuple[Days | None, Days | None]:
    """The start and end that a choice field such as `effective[x]` gives. One moment is both."""
    if moment := days_of(resource.get(field + "DateTime") or resource.get(field + "Instant")):
        return moment, moment
    if period := resource.get(field + "Period"):
        return period_of(period)
    if timing := resource.get(field + "Timing"):
        events = sorted(timing.get("event") or ())
        period = {"start": events[0], "end": events[-1]} if events else timing.get("repeat", {}).get("boundsPeriod")
        return period_of(period)
    if age := resource.get(field + "Age"):
        moment = _at_age(born, age, age)
    elif ages := resource.get(field + "Range"):
        moment = _at_age(born, ages.get("low"), ages.get("high"))
    elif year := re.fullmatch(r"\D*\b((?:19|20)\d\d)\D*", resource.get(field + "String", "")):
        moment = None if re.search(r"before|after|prior|s$", year[0], re.IGNORECASE) else days_of(year[1])
    return moment, moment


def moment_of(resource: Json, field: str, born: Days | None) -> Days | None:
    """For fields such as `onset[x]`, where a period is the range in which one event fell."""
    start, end = timing_of(resource, field, born)
    return Days(start.earliest, end.latest) if start and end else start or end


def duration_days(duration: Json | None) -> float | None:
    return duration["value"] * unit_days if duration and (unit_days := _days_in_unit(duration)) else None


def _days_in_unit(length: Json, default: str = "") -> float | None:
    return DAYS_IN_UNIT.get(length.get("code") or length.get("unit", default).lower().removesuffix("s"))


def _at_age(born: Days | None, youngest: Json | None, oldest: Json | None) -> Days | None:
    if not (born and youngest and oldest):
        return None
    unit_days = [_days_in_unit(age, default="a") for age in (youngest, oldest)]
    if not (unit_days[0] and unit_days[1]):
        return None
    return Days(
        born.earliest + timedelta(youngest["value"] * unit_days[0]),
        born.latest + timedelta((oldest["value"] + 1) * unit_days[1]),
    )


def quantity_of(holder: Json) -> Quantity | None:
    """The number in an observation's or a component's `value[x]`, with its reference range."""
    if (given := holder.get("valueQuantity")) and given.get("value") is not None:
        (low, high), unit = bounds(given["value"], given.get("comparator")), _unit(given)
    elif (whole := holder.get("valueInteger")) is not None:
        (low, high), unit = bounds(whole, None), ""
    elif ends := holder.get("valueRange"):
        low, high = (
            float(ends.get("low", {}).get("value", -math.inf)),
            float(ends.get("high", {}).get("value", math.inf)),
        )
        unit = _unit(ends.get("low") or ends["high"])
        if not low <= high or (math.isinf(low) and math.isinf(high)):
            raise ValueError("not a range")
    elif written := WRITTEN_NUMBER.fullmatch(holder.get("valueString", "").strip()):
        (low, high), unit = bounds(written[2], written[1]), written[3] or ""
    else:
        return None
    for normal in holder.get("referenceRange") or ():
        if not normal.get("type") or "normal" in codes_of(normal["type"]):
            return Quantity(low, high, unit, _limit(normal.get("low"), unit), _limit(normal.get("high"), unit))
    return Quantity(low, high, unit)


def result_of(holder: Json) -> str:
    """A `value[x]` that is not a number."""
    if "valueBoolean" in holder:
        return "yes" if holder["valueBoolean"] else "no"
    if ratio := holder.get("valueRatio"):
        return f"{ratio['numerator']['value']:g}:{ratio['denominator']['value']:g}"
    written = holder.get("valueString") or holder.get("valueDateTime") or holder.get("valueTime") or ""
    return wording(" ".join(written.split()) or label_of(holder.get("valueCodeableConcept")))


def _unit(quantity: Json) -> str:
    """`unit` is only for display, but a code from some other system means nothing to us."""
    first, second = ("code", "unit") if quantity.get("system", UCUM) == UCUM else ("unit", "code")
    return quantity.get(first, "").strip() or quantity.get(second, "").strip()


def _limit(limit: Json | None, unit: str) -> float | None:
    if limit and "value" in limit and (unit == limit.get("unit") or _unit(limit) in ("", unit)):
        return bounds(limit["value"], None)[0]
    return None
