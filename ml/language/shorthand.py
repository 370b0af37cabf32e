"""What clinicians write only in notes: "f/c", "BUN/Cr 48/2.3", "32w4d", "20 mg bid", "no PMH"."""

import re
from collections.abc import Iterator, Sequence

from ml.language.datafiles import any_of, settings
from ml.language.terminology import Mention, Term, terminology
from ml.language.units import convert
from ml.language.values import Value
from ml.records import Quantity

_RULES = settings("shorthand")
_TERMS = [(re.compile(pattern), ids) for pattern, ids in _RULES["terms"].items()]
_FEW = rf"(?<!to )(?<!or )(?<!than )(?<!of )(?<!and )(?<!ty )(?<!\d )\b{any_of(_RULES['few'])}"
_VALUES = [(re.compile(pattern.replace("{few}", _FEW)), ids) for pattern, ids in _RULES["values"].items()]
_NORMAL = [(re.compile(pattern), ids) for pattern, ids in _RULES["normal"].items()]
_NONE_AT_ALL = [(re.compile(pattern), term_id) for term_id, pattern in _RULES["none_at_all"].items()]
_PAIR = re.compile(
    rf"\b({any_of(_RULES['pairs'])})(?::| of| was| were)? ([\d.]{{1,6}}) ?/ ?(\d{{1,4}}(?:\.\d+)?)", re.I
)
_DOSE = re.compile(
    r" \(?(?:at |of )?(?P<amount>\d{1,4}(?:\.\d{1,3})?) ?(?P<unit>mg|mcg|g)\b(?! ?/ ?(?!d(?:ay)?\b))"
    r"(?: (?:po|iv|sc|orally|by mouth|tablets?|tabs?)\b){0,2} ?",
    re.I,
)
_FREQUENCIES = [(re.compile(rf"(?:{pattern})(?!\w)", re.I), times) for pattern, times in _RULES["doses_a_day"].items()]
_AS_NEEDED = re.compile(r",? (?:prn|as needed|as required)\b", re.I)
_MILLIGRAMS = {"mg": 1, "mcg": 0.001, "g": 1000}
_AN_AMOUNT = re.compile(r"\d|pack|cig|drink|beer|glass")


def with_shorthand(sentence: str, mentions: Sequence[Mention]) -> list[Mention]:
    """The mentions, with shorthand in place of any that lie inside it. One span may name several terms."""
    kept = list(mentions)
    spans: list[tuple[int, int]] = []
    for pattern, term_ids in _TERMS:
        for found in pattern.finditer(sentence):
            start, end = found.span()
            if not any(first < end and start < last for first, last in spans):
                spans.append((start, end))
                kept = [mention for mention in kept if not (start <= mention.start and mention.end <= end)]
                kept += (Mention(start, end, terminology()[term_id]) for term_id in term_ids)
    return sorted(kept, key=lambda mention: mention.start)


def shorthand_values(sentence: str) -> Iterator[Value]:
    if not _AN_AMOUNT.search(sentence):
        return
    for pattern, term_ids in _VALUES:
        for found in pattern.finditer(sentence):
            yield from _values(found, found.groups(), term_ids)
    for found in _PAIR.finditer(sentence):
        if found[2].replace(".", "", 1).isdecimal():
            yield from _values(found, found.groups()[1:], _RULES["pairs"][found[1].lower()])


def none_at_all(sentence: str) -> Iterator[tuple[Term, re.Match[str]]]:
    """Each heading that the sentence denies whole, as "takes no medications" does."""
    return ((terminology()[term_id], found) for pattern, term_id in _NONE_AT_ALL if (found := pattern.search(sentence)))


def denied_by_normal(sentence: str) -> Iterator[tuple[Term, re.Match[str]]]:
    """What a normal finding denies, as "the lungs are clear" does an opacity."""
    for pattern, term_ids in _NORMAL:
        if found := pattern.search(sentence):
            yield from ((terminology()[term_id], found) for term_id in term_ids)


def dose_after(sentence: str, position: int) -> Quantity | None:
    """In mg/d where the sentence says how often it is taken, and else in mg."""
    if not (dose := _DOSE.match(sentence, position)):
        return None
    amount = float(dose["amount"]) * _MILLIGRAMS[dose["unit"].lower()]
    for pattern, times in _FREQUENCIES:
        if (often := pattern.match(sentence, dose.end())) and not _AS_NEEDED.match(sentence, often.end()):
            return Quantity(amount * times, amount * times, "mg/d")
    return Quantity(amount, amount, "mg")


def _values(found: re.Match[str], numbers: Sequence[str], term_ids: Sequence[str]) -> list[Value]:
    """All of them or none: one implausible number shows that the order was misread."""
    values = []
    for words, term_id in zip(numbers, term_ids, strict=True):
        number, term = float(_RULES["few"].get(words.lower(), words)), terminology()[term_id]
        unit = "" if term.usual else term.unit
        if convert(number, unit, term) is None:
            return []
        values.append(Value(*found.span(), term, Quantity(number, number, unit)))
    return values
