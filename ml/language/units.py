"""Units as clinics write them, and conversion to each analyte's own unit.

General libraries will not do: they read K/uL as kelvin, refuse mEq/L and IU/L, and take long to load.
"""

import math
import re
from functools import cache, lru_cache
from typing import NamedTuple

from ml.language.datafiles import any_of, listed, settings
from ml.language.terms import Term

_LONGEST_UNIT = 48
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹µμ×", "0123456789uux", "\\[]()")
_ANNOTATION = re.compile(r"\{[^{}]*\}")
_BODY_SURFACE = re.compile(r"[/ x*]*(?:per )?\{?1[.,]73[ _*]?(?:m[ ^*]*2|sq ?m|m)?\}?")
_POWER_OF_TEN = re.compile(r"(?:[x*] ?)?10 ?(?:\^|\*\*?|e|(?=(?:[369]|12)(?!\d))) ?(\d{1,2})")
_DIVIDED = re.compile(r"/|\bper\b")


class _Measure(NamedTuple):
    """A unit as a multiple of base units: mg/dL is 0.01 of g/L."""

    size: float
    over: tuple[str, ...]  # The base above the line (which is "" for a count), then those below it.


def convert(value: float, unit: str, term: Term) -> float | None:
    """The value in `term.unit`, or None when the unit is unfamiliar or measures something else.

    With no unit, the size of the number decides where the analyte has `usual` ranges: haemoglobin 90 is in g/L.
    """
    if not _ANNOTATION.sub("", unit).strip():
        if not term.usual or math.isinf(value):
            return value
        unit = next((usual.unit or term.unit for usual in term.usual if usual.low <= value <= usual.high), "?")
    if not (scale := _scale(unit, term)):
        return None
    # Rounding keeps 90 g/L from landing a hair under 9 g/dL, but "> 90" must stay a hair over.
    plain = _rounded(value)
    converted = _rounded(plain * scale[0] + scale[1])
    return converted if value == plain else math.nextafter(converted, math.copysign(math.inf, value - plain))


def unit_at(text: str, position: int) -> tuple[str, int] | None:
    """The unit that follows a number ending at `position`, and where it ends."""
    found = _unit_pattern().match(text, position, position + _LONGEST_UNIT)
    return (found["unit"], found.end()) if found and _measure(found["unit"]) else None


def is_unit(text: str) -> bool:
    return bool(_spelling(text) and _measure(text))


def same_unit(first: str, second: str) -> bool:
    return _spelling(first) == _spelling(second) or (_measure(first) or first) == _measure(second)


def _scale(unit: str, term: Term) -> tuple[float, float] | None:
    if same_unit(unit, term.unit):
        return 1, 0
    for scale in term.scales:
        if same_unit(unit, scale.unit):
            return scale.factor, scale.offset
    given, wanted = _measure(unit), _measure(term.unit)
    if not given or not wanted or given.over[1:] != wanted.over[1:]:
        return None
    if given.over == wanted.over:
        return given.size / wanted.size, 0
    in_a_mole = {"mol": 1, "g": term.molar_mass, "eq": term.valence}
    source, target = in_a_mole.get(given.over[0]), in_a_mole.get(wanted.over[0])
    return (given.size / source * target / wanted.size, 0) if source and target else None


def _spelling(unit: str) -> str:
    unit = _BODY_SURFACE.sub("", unit[:_LONGEST_UNIT].lower().translate(_SUPERSCRIPTS))
    return _ANNOTATION.sub("", unit).strip(" .")


@lru_cache(maxsize=4_096)
def _measure(unit: str) -> _Measure | None:
    if unit.strip() in settings("units")["case_matters"]:
        unit = settings("units")["case_matters"][unit.strip()]
    above, *below = _DIVIDED.split(_spelling(unit))
    size = 1.0
    if power := _POWER_OF_TEN.match(above):
        size, above = 10.0 ** int(power[1]), above[power.end() :]
    parts = [_atoms().get(_squeezed(part)) for part in (above, *below)]
    if None in parts:
        return None
    top, *bottom = filter(None, parts)
    size *= top.size / math.prod(part.size for part in bottom)
    return _Measure(_rounded(size), (*top.over, *sorted(part.over[0] for part in bottom)))


def _rounded(value: float) -> float:
    return float(f"{value:.12g}")


def _squeezed(atom: str) -> str:
    return re.sub(r"[\s^*._]", "", atom)


@cache
def _atoms() -> dict[str, _Measure]:
    atoms = {"": _Measure(1, ("",))}
    for base, sizes in settings("units")["bases"].items():
        for row in listed(sizes):
            size, _, spellings = row.partition(" ")
            measure = _Measure(float(size), ("" if base == "count" else base,))
            atoms |= dict.fromkeys(map(_squeezed, spellings.split(",")), measure)
    return atoms


@cache
def _unit_pattern() -> re.Pattern[str]:
    rows = (row.partition(" ")[2] for sizes in settings("units")["bases"].values() for row in listed(sizes))
    spellings = {spelling.strip() for row in rows for spelling in row.split(",")}
    atom = any_of(map(_loosely, spellings - set(settings("units")["only_in_records"]))) + r"(?![^\W_])"
    power = r"(?:[x×*]\s?)?10\s?(?:\\?\^|\\?\*{1,2}|e)?\s?(?:[369³⁶⁹]|12|¹²|\((?:[369]|12)\))"
    below = rf"\s?(?:/|per\b)\s?(?:1[.,]73\s?(?:m\s?\\?\^?(?:[2²]|\(2\)))?|{atom})"
    return re.compile(rf"[ \-]?(?P<unit>(?:{power}\s?(?:{atom})?|{atom}|(?={below}))(?:{below}){{0,3}})", re.I)


def _loosely(spelling: str) -> str:
    """A pattern that takes "mm3" also as "mm^3" and "mm³", and "ul" as "µL"."""
    pattern = re.escape(spelling).replace(r"\ ", r"\.?\s?")
    pattern = re.sub(r"^u(?=[a-z])", "[uµμ]", pattern)
    return re.sub(
        r"[23]$", lambda digit: rf"\s?(?:\\?\^)?(?:[{digit[0]}{'²³'[int(digit[0]) - 2]}]|\({digit[0]}\))", pattern
    )
