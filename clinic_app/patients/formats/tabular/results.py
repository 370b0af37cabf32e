"""A test's result as a table writes it: "7.5", "> 60", "7,5 %", "0-2", "120/80", "negative"."""

import re
from functools import partial

from clinic_app.patients.formats.values import NothingSaid, Unusable, bounds, concept_from, wording
from clinic_app.tables import Row
from clinic_app.tables.cells import MISSING_NUMBERS, NO_VALUE
from ml.records import Concept, Fact, Kind, Quantity

_FIGURE = r"[-−+]?[\d.,]*\d(?:[ '’]\d{3}(?!\d))*(?:[.,]\d+)?(?:[eE][-+]\d\d?)?"
_UNIT = r"%|°? ?[CF]|(?:x ?10|×|10[*^]|[a-zµμ/])[^\s]{0,14}(?:/1\.73 ?m[2²])?"
_FLAG = r"(?: +\(?(?:[HL]+|high|low)\)?| *\(?\*+\)?)?"
WRITTEN = re.compile(rf"([<>]=?|[≤≥=])? *({_FIGURE})(?: *(?:-|–|to) *({_FIGURE}))? *({_UNIT})?{_FLAG}", re.IGNORECASE)
LONGEST_WRITTEN = 60
FLAGS = ("H", "L", "HH", "LL", "high", "High", "HIGH", "low", "Low", "LOW")  # "7.5 H" is a high value, in no unit.
NORMAL_RANGE = re.compile(rf"(?:({_FIGURE}) *(?:-|–|to) *({_FIGURE})|[<≤]=? *({_FIGURE})|[>≥]=? *({_FIGURE})).*")
PRESSURES = re.compile(r"(\d{2,3}) */ *(\d{2,3})(?: *mm ?hg)?", re.IGNORECASE)
BLOOD_PRESSURE = re.compile(r"blood pressure|\b(ni)?bp\b", re.IGNORECASE)
PRESSURE_CONCEPTS = [
    concept_from(Kind.MEASUREMENT, name, (("loinc", code),))
    for name, code in (("Systolic blood pressure", "8480-6"), ("Diastolic blood pressure", "8462-4"))
]
NO_RESULT = NO_VALUE - {"none"} | {"pending", "awaited", "to follow", "tbc", "not done", "not tested", "cancelled"}
Limits = tuple[float | None, float | None]


def measured(
    patient: str, concept: Concept, row: Row, dated: str, visit: str = "", specimen: str = ""
) -> partial[Fact]:
    """Makes a measurement once it is given its result."""
    days = row.days(dated)
    instant = row.instant(dated, days)
    return partial(Fact, patient, concept=concept, start=days, visit=visit, specimen=specimen, instant=instant)


def measurements(
    row: Row,
    column: str,
    fact: partial[Fact],
    *,
    unit: str = "",
    normal: Limits = (None, None),
    text: str | None = None,
) -> list[Fact]:
    """The result that is in the column, or in `text` if that stands in for it."""
    text = row[column] if text is None else text
    if (number := row.figure(column, text)) is not None and number not in MISSING_NUMBERS:
        return [fact(quantity=Quantity(number, number, unit, *normal))]
    if number or text.lower() in NO_RESULT or not text.strip("_"):
        raise NothingSaid("They hold no value.")
    if text.startswith("#"):
        raise Unusable("Their result is a spreadsheet's error, or a column too narrow to show it.")
    if (pressures := PRESSURES.fullmatch(text)) and BLOOD_PRESSURE.search(fact.keywords["concept"].name):
        paired = zip(PRESSURE_CONCEPTS, map(float, pressures.groups()), strict=True)
        return [fact(concept=concept, quantity=Quantity(mmhg, mmhg, "mm[Hg]")) for concept, mmhg in paired]
    if len(text) <= LONGEST_WRITTEN and (quantity := _written(row, column, text, unit, normal)):
        if quantity.low in MISSING_NUMBERS:
            raise NothingSaid("They hold no value.")
        return [fact(quantity=quantity)]
    return [fact(result=wording(" ".join(text.split())))]


def normal_range(row: Row, column: str) -> Limits:
    if not (found := NORMAL_RANGE.fullmatch(row[column][:LONGEST_WRITTEN])):
        return None, None
    return row.figure(column, found[1] or found[4] or ""), row.figure(column, found[2] or found[3] or "")


def _written(row: Row, column: str, text: str, unit: str, normal: Limits) -> Quantity | None:
    if not (found := WRITTEN.fullmatch(text)) or (first := row.figure(column, found[2])) is None:
        return None
    own_unit = "" if (found[4] or "") in ("", *FLAGS) else found[4]
    if own_unit and own_unit != unit:
        unit, normal = own_unit, normal if not unit else (None, None)
    if not found[3]:
        return Quantity(*bounds(first, found[1]), unit, *normal)
    second = row.figure(column, found[3])
    return Quantity(first, second, unit, *normal) if second is not None and first <= second and not found[1] else None
