"""Test results in running text: "EF of 25%", "BP 142/88", "HBsAg negative"."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from ml.language.datafiles import any_of, settings
from ml.language.terminology import Mention, Term, terminology
from ml.language.units import convert, unit_at
from ml.language.words import ROMAN
from ml.records import Kind, Quantity

_WORDING = settings("notes")["values"]
_RESULTS = {word: result for result, words in _WORDING["results"].items() for word in words.split()}

_NUMBER = r"(?:\d{1,3}(?:,\d{3})+|\d{1,9}(?:\.\d{1,6}|,\d{1,2}(?!\d))?|\.\d{1,6})(?!\d)"
_JOINT = (
    r"[\s:=~(),*]|-(?!\d)|\bfrom [\d.,]{1,9}\S{0,8} to\b"
    rf"|\b{any_of(_WORDING['joining'].split())}\b|\b{any_of(_WORDING['changing'].split())}(?= (?:to|at|from)\b)"
)
_JOINING = rf"(?:{_JOINT}){{0,14}}"
_SIGN = r"(?P<sign>[<>]=?|[≤≥]|(?:less|greater|more) than|below|above|over|under)"
_VALUE = re.compile(
    rf"{_JOINING}{_SIGN}? ?(?P<low>-?{_NUMBER}|(?-i:IV|I{{1,3}})\b)"
    rf"(?:%?(?: ?[-–] ?| to )(?P<high>{_NUMBER}|(?-i:IV|I{{1,3}})\b))?",
    re.I,
)
# What stands between the name and the present value in "EF was 30% in 2018 and is now 55%" and "Cr 2.1 -> 1.2".
_EARLIER_VALUE = re.compile(
    r"(?::| was| of| peaked at)? [\d.]{1,7} ?(?:%|\w{1,5}/\w{1,3})?(?: in \d{4}| initially| on admission)?,? ?"
    r"(?:-+>|→|(?:and |but )?(?=(?:is )?(?:now|currently|(?:up|down|improved|rose|fell) to) \d))",
    re.I,
)
_PRESSURE = r"(?<![\d/.])(?P<systolic>\d{2,3}) ?(?:/|over) ?(?P<diastolic>\d{2,3})(?![\d/])"
_NAMED_PRESSURE = re.compile(_JOINING + _PRESSURE, re.I)
_PRESSURE_BY_UNIT = re.compile(_PRESSURE + r" ?mm ?Hg", re.I)
_FEET_AND_INCHES = re.compile(rf"{_JOINING}(\d) ?(?:['’]|ft|feet|foot) ?(\d\d?)\b", re.I)
_SUM = re.compile(rf"{_JOINING}([1-5]) ?\+ ?([1-5])\b", re.I)
_NUMBER_FIRST = re.compile(r"(?<![\d.])(\d{1,3}(?:\.\d\d?)?)[ -]?(%|weeks?|c?m)?['’]?(?: of)?[ -]?\Z")
_CLASS = re.compile(rf"{_JOINING}(?-i:([A-C]))\b", re.I)
_RECEPTORS = re.compile(r"\b(ER|PR)(?:/(PR))?[ -]?(positive|negative|pos\b|neg\b|\+|-(?![\w-]))")
_LETTER = re.compile(rf"(?<![\w/.-])({any_of(_WORDING['letters'])})(?= ?[:=] ?\d| \d\d)")
_RESULT_AFTER = re.compile(rf"(?: tests?)?{_JOINING}?\b({any_of(_RESULTS)})\b(?! (?:for|to|at|of)\b)", re.I)
_RESULT_BEFORE = re.compile(rf"\b({any_of(_RESULTS)}) (?:for |serum |blood |urine )?\Z", re.I)
_NOT_A_RESULT = re.compile(rf"\b{any_of(_WORDING['not_a_result'].split())}\b[^,;\d]{{0,12}}\Z", re.I)
_TEMPERATURE = re.compile(
    r"\b(?:fevers?|febrile)(?: \(| (?:up )?to | of )(?P<degrees>\d{2,3}(?:\.\d)?)(?![\d.]* ?(?:day|h|w))", re.I
)
_ORDERED = re.compile(r"(?<!notable )(?<!significant )(?<!remarkable )\b(?:for|to) \Z", re.I)  # "Hold for HR < 55".
_IN_A_YEAR = re.compile(r"\bin (?:19|20)\d\d\Z")
_NEXT_LABEL = re.compile(r" (?:HR|K|Mg|C|F):? ?\d")  # In "Na 131 K 5.4", K is not "thousand".
_RESPECTIVELY = re.compile(
    rf"(?: levels| values)?(?: were| of| are)? \(?({_NUMBER}) and ({_NUMBER})(?= ?[^\s,]{{0,12}},? \(?resp)"
)
_NOT_ITS_VALUE = re.compile(
    r"/\d|[A-Za-z]|:\d\d| times| x ?ULN| and \d"
)  # A date, a time, a multiple or one of a pair.


@dataclass(frozen=True, slots=True)
class Value:
    start: int
    end: int
    term: Term
    quantity: Quantity | None = None
    result: str = ""


def values_in(sentence: str, mentions: Sequence[Mention]) -> list[Value]:
    """The sentence has been through `words.with_plain_letters`."""
    letters = [
        Mention(*found.span(), terminology()[_WORDING["letters"][found[1]]]) for found in _LETTER.finditer(sentence)
    ]
    values = [
        value
        for mention in (*mentions, *letters)
        if (term := mention.meaning(Kind.MEASUREMENT)) and not _NOT_A_RESULT.search(_just_before(sentence, mention))
        for value in _values_of(sentence, mention, term)
    ]
    if not any("blood pressure" in mention.term.id for mention in mentions):
        values += [
            value for found in _PRESSURE_BY_UNIT.finditer(sentence) for value in _pressures(found, found.start())
        ]
    if not any(value.term.id == "body temperature" for value in values):
        values += filter(None, map(_temperature, _TEMPERATURE.finditer(sentence)))
    return [*values, *_receptors(sentence), *_respectively(sentence, mentions)]


def _respectively(sentence: str, mentions: Sequence[Mention]) -> Iterator[Value]:
    """As in "AST and ALT were 80 and 95 U/L, respectively"."""
    for pair in pairwise(mentions):
        found = _RESPECTIVELY.match(sentence, pair[1].end)
        if found and sentence[pair[0].end : pair[1].start] == " and ":
            unit, end = unit_at(sentence, found.end()) or ("", found.end())
            for mention, number in zip(pair, map(_number, found.groups()), strict=True):
                if (term := mention.meaning(Kind.MEASUREMENT)) and convert(number, unit, term) is not None:
                    yield Value(mention.start, end, term, Quantity(number, number, unit))


def _receptors(sentence: str) -> Iterator[Value]:
    for found in _RECEPTORS.finditer(sentence):
        result = "positive" if found[3][0] in "p+" else "negative"
        for name in filter(None, found.group(1, 2)):
            yield Value(*found.span(), terminology()[_WORDING["receptors"][name]], result=result)


def _temperature(found: re.Match[str]) -> Value | None:
    degrees, term = float(found["degrees"]), terminology()["body temperature"]
    return Value(*found.span("degrees"), term, Quantity(degrees, degrees)) if convert(degrees, "", term) else None


def _just_before(sentence: str, mention: Mention) -> str:
    return sentence[max(0, mention.start - 30) : mention.start]


def _values_of(sentence: str, mention: Mention, term: Term) -> Iterator[Value]:
    if term.id == "blood pressure":
        if found := _NAMED_PRESSURE.match(sentence, mention.end):
            yield from _pressures(found, mention.start)
    elif term.id == "body height" and (found := _FEET_AND_INCHES.match(sentence, mention.end)):
        inches = 12 * int(found[1]) + int(found[2])
        yield Value(mention.start, found.end(), term, Quantity(inches, inches, "in"))
    elif term.id == "gleason" and (found := _SUM.match(sentence, mention.end)):
        total = int(found[1]) + int(found[2])
        yield Value(mention.start, found.end(), term, Quantity(total, total))
    elif term.id in _WORDING["classes"] and (found := _CLASS.match(sentence, mention.end)):
        yield Value(mention.start, found.end(), term, Quantity(*_WORDING["classes"][term.id][found[1]]))
    elif value := _number_before(sentence, mention, term) or _number_after(sentence, mention, term):
        yield value
    elif found := _RESULT_BEFORE.search(_just_before(sentence, mention)) or _RESULT_AFTER.match(sentence, mention.end):
        yield Value(mention.start, mention.end, term, result=_RESULTS[found[1].lower()])


def _pressures(found: re.Match[str], start: int) -> Iterator[Value]:
    if 20 <= int(found["diastolic"]) < int(found["systolic"]) <= 320:
        for name in ("systolic", "diastolic"):
            quantity = Quantity(float(found[name]), float(found[name]), "mmHg")
            yield Value(start, found.end(), terminology()[f"{name} blood pressure"], quantity)


def _number_before(sentence: str, mention: Mention, term: Term) -> Value | None:
    found = _NUMBER_FIRST.search(_just_before(sentence, mention)) if term.id in _WORDING["number_first"] else None
    if not found or not (found[2] or term.id == "pack years") or convert(1, found[2] or term.unit, term) is None:
        return None
    quantity = Quantity(float(found[1]), float(found[1]), found[2] or term.unit)
    return Value(mention.start - len(found[0]), mention.end, term, quantity)


def _number_after(sentence: str, mention: Mention, term: Term) -> Value | None:
    earlier = _EARLIER_VALUE.match(sentence, mention.end)
    if not (found := _VALUE.match(sentence, earlier.end() if earlier else mention.end)):
        return None
    is_score = terminology().is_a(term, terminology()["score"])
    is_a_threshold = found["sign"] and _ORDERED.search(sentence, 0, mention.start)
    if is_a_threshold or _IN_A_YEAR.search(found[0]) or (found["low"] in ROMAN and not is_score):
        return None
    low, high = _number(found["low"]), _number(found["high"] or found["low"])
    if low < 0 and (term.normal_low or 0) >= 0:
        low, high = -low, abs(high)  # "Glucose-120" is a dash, not a minus.
    unit, end = unit_at(sentence, found.end()) or ("", found.end())
    if _NEXT_LABEL.match(sentence, found.end()):
        unit, end = "", found.end()
    if not unit and (term.id in _WORDING["need_a_unit"] or (_NOT_ITS_VALUE.match(sentence, end) and not is_score)):
        return None
    if convert(low, unit, term) is None or convert(high, unit, term) is None:
        return None
    sign = found["sign"] or (">=" if sentence.startswith("+", end) else "")
    low, high = _bounds(sign.lower(), min(low, high), max(low, high))
    return Value(mention.start, end, term, Quantity(low, high, unit))


def _number(text: str) -> float:
    if text in ROMAN:
        return ROMAN[text]
    return float(text.replace(",", "" if re.search(r",\d{3}", text) else "."))


def _bounds(sign: str, low: float, high: float) -> tuple[float, float]:
    inclusive = sign in ("<=", ">=", "≤", "≥")
    if sign.startswith(("<", "≤", "less", "below", "under")):
        return -math.inf, high if inclusive else math.nextafter(high, -math.inf)
    if sign:
        return low if inclusive else math.nextafter(low, math.inf), math.inf
    return low, high
