"""A criterion's text as tokens, each with the part that it plays."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import Any

from ml.deepenroll.reading.tags import Place
from ml.language.words import with_plain_letters


class Role(IntEnum):
    """Up to `OPINION`, each is a list in data/wording.toml."""

    FILLER = auto()
    PERSON = auto()
    LABEL = auto()
    ANCHOR = auto()
    AND = auto()
    OR = auto()
    WITH = auto()
    BUT = auto()
    NOT = auto()
    NON = auto()
    IF = auto()
    MUST = auto()
    MUST_NOT = auto()
    FORBIDDEN = auto()
    ALLOWED = auto()
    EXCEPT = auto()
    REGARDLESS = auto()
    EXAMPLES = auto()
    DEFINED = auto()
    MEANS = auto()
    FOLLOWING = auto()
    COMPARISON = auto()  # The value is the operator.
    COMPARISON_AFTER = auto()
    TO = auto()
    BETWEEN = auto()
    TIMES = auto()
    UPPER = auto()
    LOWER = auto()
    NORMAL = auto()
    TIME_UNITS = auto()  # The value is a key of `DAYS_IN`.
    WITHIN = auto()
    LAST = auto()
    BEFORE = auto()
    SINCE = auto()
    FOR = auto()
    DURATION = auto()
    BEGAN = auto()
    EVER = auto()
    NOW = auto()
    AGE = auto()
    MALE = auto()
    FEMALE = auto()
    AGE_GROUP = auto()  # The value is a key of `age_groups` in data/clinical.toml.
    CHILDBEARING = auto()
    OTHER_PERSON = auto()
    FAMILY = auto()
    OWN_OR_FAMILY = auto()
    ALLERGY = auto()
    POSITIVE = auto()
    NEGATIVE = auto()
    OUTSIDE = auto()
    NAIVE = auto()
    ABNORMAL = auto()
    TREATMENT = auto()
    HEALTHY = auto()
    PLANNED = auto()
    DEGREE = auto()  # The value is a `Grade`, if it is one.
    RECENT = auto()
    DESCRIBING = auto()
    RELATION = auto()
    ASK = auto()
    OPINION = auto()

    WORD = auto()  # In no list.
    TERM = auto()  # The value is a `Mention`.
    NUMBER = auto()  # The value is the number and its unit.
    RANGE = auto()  # The value is a tuple of `Range`: two for a blood pressure, else one.
    WINDOW = auto()  # The value is a `Window`.
    CLEAR_FOR = auto()  # "At least 4 weeks since"; the value is the `Window` that must be clear.
    COUNT = auto()  # "Two of the following"; the value is how many, or None for all.
    GROUP = auto()  # The value is the tokens in a pair of brackets.
    ITEMS = auto()  # The value is the tokens of each item in a nested list.
    COMMA = auto()
    SLASH = auto()
    COLON = auto()
    SEMICOLON = auto()
    STOP = auto()
    OPEN = auto()
    CLOSE = auto()


@dataclass(frozen=True, slots=True)
class Token:
    role: Role
    text: str = ""
    value: Any = None
    lead: str = ""  # The filler before it, kept so that words can be quoted as they were written.
    place: Place = field(default=Place(), compare=False)

    @property
    def is_a_cause(self) -> bool:
        return self.role is Role.DESCRIBING and bool(_CAUSE.match(self.text))


Tokens = list[Token]

_CAUSE = re.compile("due to|caused by|secondary to|resulting from|attributable to|induced by", re.I)
_POSSESSIVE = re.compile(r"(?<=[a-z]) s\b")
_ESCAPE = re.compile(r"\\+([^\w\s]|_)")
_SPACE_AT_PUNCTUATION = re.compile(r" (?=[,.:;)])|(?<=\() ")


def plain_text(text: str) -> str:
    """On one line, without the registry's Markdown escapes."""
    return " ".join(_ESCAPE.sub(r"\1", with_plain_letters(text)).split())


def text_of(tokens: Sequence[Token]) -> str:
    words = [text for token in tokens for text in (token.lead * (token is not tokens[0]), token.text) if text]
    return _POSSESSIVE.sub("'s", _SPACE_AT_PUNCTUATION.sub("", " ".join(words)))


def whole_text(tokens: Sequence[Token]) -> str:
    """With the filler before the first token."""
    return f"{tokens[0].lead} {text_of(tokens)}".lstrip() if tokens else ""


def roles_of(tokens: Sequence[Token]) -> list[Role]:
    return [token.role for token in tokens]


def has(tokens: Sequence[Token], *roles: Role) -> bool:
    return any(token.role in roles for token in tokens)


def position_of(tokens: Sequence[Token], *roles: Role) -> int | None:
    return next((position for position, token in enumerate(tokens) if token.role in roles), None)


def without(tokens: Sequence[Token], *roles: Role) -> Tokens:
    return [token for token in tokens if token.role not in roles]


def split_at(tokens: Sequence[Token], *roles: Role) -> list[Tokens]:
    runs: list[Tokens] = [[]]
    for token in tokens:
        if token.role in roles:
            runs.append([])
        else:
            runs[-1].append(token)
    return [run for run in runs if run]
