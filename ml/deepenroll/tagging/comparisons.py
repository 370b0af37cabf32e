"""Gather the tagger's operators, values and units into comparisons, and let the grammar correct them."""

import re
from collections.abc import Iterator

from ml.deepenroll.reading.lexing import words_of
from ml.deepenroll.reading.tokens import Role
from ml.deepenroll.tagging.corpora import Comparison, Place
from ml.deepenroll.tagging.features import WORD
from ml.deepenroll.tagging.tagger import Tag
from ml.language.units import unit_at

_OPERATOR, _VALUE, _UNITS = "Eq-Operator", "Eq-Value", ("Eq-Unit", "Eq-Temporal-Unit")
_DIRECTIONS = {"<": "LT", "<=": "LTEQ", ">": "GT", ">=": "GTEQ"}
_INSIDE = re.compile(r"[\s/-]*(?:(?:of|to|per|the|a|age|aged|old)\b[\s:]*){0,3}", re.I)


def comparisons_in(text: str, tags: list[Tag]) -> Iterator[Comparison]:
    for parts in _groups(text, tags):
        if values := tuple((tag.start, tag.end) for tag in parts if tag.label == _VALUE):
            operators = tuple(_direction(text, tag) for tag in parts if tag.label == _OPERATOR)
            units = tuple((tag.start, tag.end) for tag in parts if tag.label in _UNITS)
            yield Comparison(operators, values, units or _unit_after(text, values[-1]))


def _groups(text: str, tags: list[Tag]) -> list[list[Tag]]:
    """The tagger misses many whole comparisons, and can mark no long one. So parts that touch go together too."""
    wholes = [tag for tag in tags if tag.label == "Eq-Comparison"]
    groups: list[list[Tag]] = []
    owner = None
    for part in (tag for tag in tags if tag.label in (_OPERATOR, _VALUE, *_UNITS)):
        whole = next((one for one in wholes if one.start <= part.start and part.end <= one.end), None)
        touches = bool(groups) and bool(_INSIDE.fullmatch(text, groups[-1][-1].end, part.start))
        if whole is owner if whole and owner else touches:
            groups[-1].append(part)
            owner = owner or whole
        else:
            groups.append([part])
            owner = whole
    return groups


def _direction(text: str, operator: Tag) -> str:
    signs = [word.value for word in words_of(text[operator.start : operator.end]) if word.role is Role.COMPARISON]
    return _DIRECTIONS.get(signs[0], operator.detail) if len(signs) == 1 else operator.detail


def _unit_after(text: str, value: Place) -> tuple[Place, ...]:
    found = unit_at(text, value[1])
    words = WORD.finditer(text, value[1], found[1]) if found else ()
    return tuple(word.span() for word in words if word[0] not in ("/", "-", "per"))
