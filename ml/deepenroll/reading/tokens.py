"""A criterion's text as tokens, each with the part that it plays."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from functools import cache
from itertools import product
from typing import Any

from ml.deepenroll.rules import rules
from ml.language.datafiles import listed
from ml.language.sentences import sentence_spans
from ml.language.terminology import Mention, terminology
from ml.language.units import unit_at
from ml.language.words import key_of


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
    DEGREE = auto()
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


Tokens = list[Token]

_ESCAPE = re.compile(r"\\+([^\w\s]|_)")
_PIECE = re.compile(
    r"(?P<marker>(?:^|(?<=[:;,.] )|(?<= and )|(?<= or ))\(?(?:[a-h]|i{1,3}|iv|\d)\)(?=[ A-Za-z]))"
    r"|(?P<number>\d{1,3}(?:[, ]000|,\d{3})+(?!\d)|\d+,\d\d?(?= ?(?:[x×%]|m?g/|mmol|times))"
    r"|\d+(?:[.·]\d+)?|(?<!\w)\.\d+)"
    r"|[^\W\d_][^\W_]*|\S"
)
_HYPHEN_IN_WORD = re.compile(r"(?<=[^\W\d])[-‐‑](?=[^\W\d])|(?<=\d)-(?=[a-z]{3})|[\"'’“”®™]")
_NUMERAL_RANGE = re.compile(r"\b(I{1,3})-(I{2,3}|IV)\b")
_TIMES = re.compile(r"(?<=[\d ])([xX])(?=ULN|\d)")
_MARKER_WITH_A_STOP = re.compile(r"(?<=\b[a-h\d])\.\)")
_CHOICE = re.compile(r"\(([^()]*)\)|\[([^\[\]]*)\]|(\S+)")
_NUMERALS = {"I": 1, "II": 2, "III": 3, "IV": 4}
_PUNCTUATION = {",": Role.COMMA, "/": Role.SLASH, ":": Role.COLON, ";": Role.SEMICOLON, "•": Role.SEMICOLON}
_PUNCTUATION |= dict.fromkeys("([{", Role.OPEN) | dict.fromkeys(")]}", Role.CLOSE) | {".": Role.FILLER}
_SPACE_AT_PUNCTUATION = re.compile(r" (?=[,.:;)])|(?<=\() ")
_ENTRY = ""  # The key under which a node of the phrase tree holds its role and value.


def plain_text(text: str) -> str:
    """On one line, without the registry's Markdown escapes."""
    return " ".join(_ESCAPE.sub(r"\1", text).split())


def text_of(tokens: Sequence[Token]) -> str:
    words = [text for token in tokens for text in (token.lead * (token is not tokens[0]), token.text) if text]
    return _SPACE_AT_PUNCTUATION.sub("", " ".join(words))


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


def words_of(text: str) -> Iterator[Token]:
    """Terms, listed wording, numbers, punctuation and unknown words, with a stop between sentences."""
    text = _MARKER_WITH_A_STOP.sub(")", text)
    text = _TIMES.sub(r" \1 ", _NUMERAL_RANGE.sub(r"\1 - \2", _without_idioms(plain_text(text))))
    for number, (start, end) in enumerate(sentence_spans(text)):
        if number:
            yield Token(Role.STOP, ".")
        yield from _sentence_words(text[start:end])


def _without_idioms(text: str) -> str:
    for idiom, plainer in _idioms():
        text = idiom.sub(plainer, text)
    return text


@cache
def _idioms() -> list[tuple[re.Pattern[str], str]]:
    return [(re.compile(pattern, re.I), plainer) for pattern, plainer in rules("idioms")["idioms"]]


def _sentence_words(text: str) -> Iterator[Token]:
    mentions = _mentions_from(text, 0)
    pieces = _pieces(text)
    keys = [key_of(piece[0]) for piece in pieces]
    done = 0
    for position, piece in enumerate(pieces):
        start = piece.start()
        if start < done:
            continue
        if mentions and mentions[-1].start < start:
            # Listed wording took the first words of a term, as "current or former" does from "former smoker".
            mentions = (
                _mentions_from(text, start) if mentions[-1].end > start else [m for m in mentions if m.start >= start]
            )
        mention = mentions.pop() if mentions and mentions[-1].start == start else None
        role, value, length = _longest_entry(keys, position)
        if role is Role.COMPARISON_AFTER and _longest_entry(keys, position + 1)[2] >= length > 1:
            role, value, length = _longest_entry(keys[: position + 1], position)  # "Or less than", not "or less".
        done = pieces[position + length - 1].end()
        if piece["marker"]:
            role = Role.SEMICOLON
        elif mention and (mention.end > done or role is Role.WORD or (mention.end == done and role is Role.LABEL)):
            role, value, done = Role.TERM, mention, mention.end
        elif piece["number"] and length == 1:
            is_period = _longest_entry(keys, position + 1)[0] is Role.TIME_UNITS
            unit = "" if is_period else _unit_after(text, done)
            role, value, done = Role.NUMBER, (_number(piece[0]), unit.strip(" -")), done + len(unit)
        elif role is Role.WORD and piece[0] in _NUMERALS:
            role, value = Role.NUMBER, (_NUMERALS[piece[0]], "")
        elif role is Role.WORD:
            role = _PUNCTUATION.get(piece[0], role)
        yield Token(role, text[start:done], value)


def _mentions_from(text: str, start: int) -> list[Mention]:
    """Last first."""
    return terminology().mentions(" " * start + text[start:])[::-1]


def _unit_after(text: str, position: int) -> str:
    found = unit_at(text, position)
    unit = text[position : found[1]] if found else ""
    return unit[:-1] if unit.count(")") > unit.count("(") else unit


def _pieces(text: str) -> list[re.Match[str]]:
    return list(_PIECE.finditer(_HYPHEN_IN_WORD.sub(" ", text)))


def _number(text: str) -> float:
    return float(re.sub(r"[, ](?=\d{3})", "", text).replace(",", ".").replace("·", "."))


def _longest_entry(keys: list[str], first: int) -> tuple[Role, Any, int]:
    node, best = _phrase_tree(), (Role.WORD, None, 1)
    for position in range(first, len(keys)):
        if keys[position] not in node:
            break
        node = node[keys[position]]
        if _ENTRY in node:
            role, value = node[_ENTRY]
            best = (role, value, position - first + 1)
    return best


@cache
def _phrase_tree() -> dict[str, Any]:
    root: dict[str, Any] = {}
    for phrase, role, value in _entries():
        node = root
        for piece in _pieces(phrase):
            node = node.setdefault(key_of(piece[0]), {})
        node[_ENTRY] = (role, value)
    return root


def _entries() -> Iterator[tuple[str, Role, Any]]:
    wording = rules("wording")
    for table in ("plain", "logic", "quantity", "time", "clause"):
        for name, entries in wording[table].items():
            yield from ((phrase, Role[name.upper()], None) for phrase in _spelled_out(entries))
    for table in ("comparison", "comparison_after", "time_units", "age_group"):
        for value, entries in wording[table].items():
            yield from ((phrase, Role[table.upper()], value) for phrase in _spelled_out(entries))
    yield from ((word, Role.NUMBER, (number, "")) for word, number in wording["numbers"].items())


def _spelled_out(entries: str) -> Iterator[str]:
    for entry in listed(entries):
        choices = [
            (needed or word).split("|") if not optional else ["", *optional.split("|")]
            for needed, optional, word in _CHOICE.findall(entry)
        ]
        yield from map(" ".join, product(*choices))
