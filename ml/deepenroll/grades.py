"""Severities, stages, grades and classes as numbers, read the same way in a criterion and in a record."""

import re
from collections.abc import Iterator

from ml.deepenroll.bounds import SEVERITIES, Grade, Ladder
from ml.language.words import ROMAN, with_plain_letters

_WHOLE_STEP = 0.9  # "Up to stage III" takes in IIIC.
_STEP = r"(?:(?:IV|V|I{1,3}|[0-5])(?:[A-D][1-3]?)?|(?-i:[A-D]))\b(?![.,]\d)(?! ?(?:%|(?:day|week|month|year)s?\b))"
_SEVERITY = r"(?:very severe|mild|moderate|severe)(?:ly)?\b"
_JOINT = r" ?(?:,? ?(?:and/or|or|and)\b|[,/]|-?to\b-?|through|[-–]) ?"
_ABOVE = r"≥|>/?=|=>|> ?or ?=|at least|(?:greater|higher|more) than or equal to|equal to or (?:greater|higher) than"
_BELOW = r"≤|</?=|=<|< ?or ?=|at most|up to|(?:less|lower) than or equal to|no (?:more|greater|higher|worse) than"
_SIGN = rf"{_ABOVE}|{_BELOW}|>|<|(?:greater|higher|more|worse|less|lower) than|above|below"
_NAME = r"(?:stage|grade|class)(?:e?s)?\b"
_GRADE = re.compile(
    rf"(?:(?P<sign>{_SIGN}) ?)?"
    rf"(?:\b(?P<ladder>stage|grade|class)(?:e?s)?\b[ :]*(?:of )?(?:(?P<late_sign>{_SIGN}) ?)?"
    rf"(?P<steps>{_STEP}(?:{_JOINT}(?:{_NAME} )?{_STEP})*)"
    rf"|(?<![\w-])(?P<words>{_SEVERITY}(?:{_JOINT}{_SEVERITY})*))"
    r"(?: (?:or|and) (?:(?P<up>higher|greater|above|more|worse)|(?P<down>lower|less|below|better))\b(?! than))?",
    re.I,
)


def grades_in(text: str) -> list[Grade]:
    return [grade for _, _, grade in graded_places(text)]


def graded_places(text: str) -> Iterator[tuple[int, int, Grade]]:
    """Each with its start and end. A list with a gap, such as "stage I or IV", is left out."""
    for found in _GRADE.finditer(with_plain_letters(text)):
        if found["words"]:
            ladder = Ladder.SEVERITY
            named = (word.lower().removesuffix("ly") for word in re.findall(_SEVERITY, found["words"], re.I))
            steps = [(float(SEVERITIES.index(word) + 1),) * 2 for word in named]
        else:
            ladder = Ladder(found["ladder"].lower())
            steps = _steps(re.split(_JOINT, re.sub(rf"(?i){_NAME} ", "", found["steps"]), flags=re.I))
        is_a_range = re.search(r"to|through|[-–]", found["words"] or found["steps"])
        wholes = sorted({int(low) for low, _ in steps})
        if is_a_range or wholes[-1] - wholes[0] < len(wholes):
            sign = ">=" if found["up"] else "<=" if found["down"] else (found["sign"] or found["late_sign"] or "")
            yield *found.span(), _bounded(ladder, min(steps)[0], max(steps)[1], sign)


def _steps(names: list[str]) -> list[tuple[float, float]]:
    """The least and the most that each can mean. A lone letter follows its neighbour, as in "IIIA or B"."""
    steps, whole = [], None
    for name in names:
        number, letter = re.findall(r"^(iv|v|i{1,3}|\d)?([a-d])?", name.lower())[0]
        whole = (ROMAN.get(number.upper()) or int(number)) if number else whole
        part = " abcd".index(letter) if letter else 0
        low = float(part) if whole is None else whole + part / 10
        steps.append((low, low if letter and whole is not None else low + _WHOLE_STEP))
    return steps


def _bounded(ladder: Ladder, low: float, high: float, sign: str) -> Grade:
    if not sign:
        return Grade(ladder, low, high)
    if re.fullmatch(_ABOVE, sign, re.I):
        return Grade(ladder, low, None)
    if re.fullmatch(_BELOW, sign, re.I):
        return Grade(ladder, None, high)
    step = 1 if ladder is Ladder.SEVERITY else 0.1
    is_below = re.match("<|less|lower|below", sign, re.I)
    return Grade(ladder, None, round(low - step, 1)) if is_below else Grade(ladder, round(high + step, 1), None)
