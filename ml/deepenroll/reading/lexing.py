"""Cut a criterion into tokens: terms, listed wording, grades, numbers and punctuation."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import Any

from ml.deepenroll.bounds import Grade, Ladder
from ml.deepenroll.grades import graded_places
from ml.deepenroll.reading.tags import Place, Sentence
from ml.deepenroll.reading.tokens import Role, Token, plain_text
from ml.deepenroll.rules import rules
from ml.language.datafiles import listed
from ml.language.sentences import sentence_spans
from ml.language.terminology import Mention, terminology
from ml.language.units import unit_at
from ml.language.words import ROMAN, key_of
from ml.records import Kind

_PIECE = re.compile(
    r"(?P<marker>(?:^|(?<=[:;,.] )|(?<= and )|(?<= or ))\(?(?:[a-h]|i{1,3}|iv|\d)\)(?=[ A-Za-z]))"
    r"|\d{1,2}(?:st|nd|rd|th)\b"
    r"|(?P<number>\d{1,3}(?:[, ]000|,\d{3})+(?!\d)"
    r"|(?<![\d,])[1-9]\d,\d(?![\d,])|\d+,\d\d?(?= ?(?:[x×%]|m?g/|mmol|times))"
    r"|\d+(?:[.·]\d+)?|(?<!\w)\.\d+)"
    r"|[^\W\d_][^\W_]*|\S"
)
_HYPHEN_IN_WORD = re.compile(r"(?<=[^\W\d])[-‐‑](?=[^\W\d])|(?<=\d)-(?=[a-z]{3})|(?<=[A-Z]{2})-(?=\d)|[\"'’“”®™]")
_NUMERAL_RANGE = re.compile(r"\b(I{1,3})-(I{2,3}|IV)\b")
_TIMES = re.compile(r"(?<=[\d ])([xX])(?=ULN|\d)")
_MARKER_WITH_A_STOP = re.compile(r"(?<=\b[a-h\d])\.\)")
_CHOICE = re.compile(r"\(([^()]*)\)|\[([^\[\]]*)\]|(\S+)")
_ENDS_A_RANGE = re.compile(r"\b(?:I+|IV) ?(?:to|or|-|,) ?\Z")
_PUNCTUATION = {",": Role.COMMA, "/": Role.SLASH, ":": Role.COLON, ";": Role.SEMICOLON, "•": Role.SEMICOLON}
_PUNCTUATION |= (
    dict.fromkeys("([{", Role.OPEN) | dict.fromkeys(")]}", Role.CLOSE) | dict.fromkeys(".…†‡§_", Role.FILLER)
)
_NEAR_A_SCORE = 28  # Characters between "NYHA" and its "class III".
_INITIALS = re.compile(r" \([A-Z]{2,6}\)(?= [a-z])")
_LONGEST_NAME = 50
_LONGEST_NUMBER = 30  # A float makes infinity of a far longer one.
# Full-width forms come with text typed on Chinese and Japanese keyboards.
_PLAIN_FORMS = {0xFEE0 + code: chr(code) for code in range(0x21, 0x7F)} | {
    ord(form[0]): form[1:] for form in ("`'", "´'", "、,", "。.", "℃°C", "˚°")
}
_TITLE = re.compile(
    r"\b(?:[A-Z][a-z'-]{1,25} ){2,6}(?:Scale|Index|Inventory|Questionnaire|Instrument|Interview|Survey"
    r"|Identification Test|Institute|Society|Association|Foundation|Network|Consortium|Working Group)\b"
    r"|(?<=[a-z] )(?:Criteria in|Classification of|(?:Association|Society|Initiative) for(?: the Study of)?)"
    r"(?: [A-Z][a-z]{1,25}){1,4}"
)
_ENTRY = ""  # The key under which a node of the phrase tree holds its role and value.


def words_of(text: str) -> Iterator[Token]:
    """Terms, listed wording, numbers, punctuation and unknown words, with a stop between sentences."""
    text = _MARKER_WITH_A_STOP.sub(")", text).translate(_PLAIN_FORMS)
    text = _TIMES.sub(r" \1 ", _NUMERAL_RANGE.sub(r"\1 - \2", _without_idioms(plain_text(text))))
    for number, (start, end) in enumerate(sentence_spans(text)):
        if number:
            yield Token(Role.STOP, ".")
        yield from _sentence_words(_INITIALS.sub(_unless_inside_a_name, text[start:end]))


def _unless_inside_a_name(initials: re.Match[str]) -> str:
    """They would cut "central nervous system (CNS) metastases" in two."""
    before = initials.string[max(0, initials.start() - _LONGEST_NAME) : initials.start()]
    names = terminology().mentions(before + initials.string[initials.end() : initials.end() + _LONGEST_NAME])
    return "" if any(name.start < len(before) < name.end for name in names) else initials[0]


def _without_idioms(text: str) -> str:
    for idiom, plainer in _idioms():
        text = idiom.sub(plainer, text) if idiom.search(text) else text  # `sub` parses its template even with no match.
    return text


@cache
def _idioms() -> list[tuple[re.Pattern[str], str]]:
    return [(re.compile(pattern, re.I), plainer) for pattern, plainer in rules("idioms")["idioms"]]


def _sentence_words(text: str) -> Iterator[Token]:
    sentence = Sentence(text, _outside_titles(text, terminology().mentions(text)))
    grades = _grades(sentence)
    ungraded = text
    for start, (end, _) in grades.items():
        ungraded = ungraded[:start] + " " * (end - start) + ungraded[end:]
    mentions = _mentions_from(ungraded, 0) if grades else sentence.mentions[::-1]
    pieces = _pieces(text)
    keys = [key_of(piece[0]) for piece in pieces]
    done, follows_a_number = 0, False
    for position, piece in enumerate(pieces):
        start = piece.start()
        if start < done:
            continue
        if mentions and mentions[-1].start < start:
            # Listed wording took the first words of a term, as "current or former" does from "former smoker".
            is_cut = mentions[-1].end > start
            mentions = _mentions_from(ungraded, start) if is_cut else [one for one in mentions if one.start >= start]
        mention = mentions.pop() if mentions and mentions[-1].start == start else None
        role, value, length = _longest_entry(keys, position)
        if role is Role.COMPARISON_AFTER and length > 1:
            # Not the "or less" of "or less than", nor the "or over" of "or over-the-counter drugs".
            is_in_a_name = mentions and mentions[-1].start == pieces[position + 1].start() and not follows_a_number
            if is_in_a_name or _longest_entry(keys, position + 1)[2] >= length:
                role, value, length = _longest_entry(keys[: position + 1], position)
        if follows_a_number and role is Role.ANCHOR and _is_a_time_unit(keys, position):
            role, value, length = _longest_entry(
                keys[: position + 1], position
            )  # "30 days of screening" has no "day of".
        done = pieces[position + length - 1].end()
        if start in grades:
            role, (done, value) = Role.DEGREE, grades[start]
        elif role is Role.EXAMPLES and text[start - 1 : start] == "-" and piece[0] == "like":
            role = Role.WORD  # "Flu-like illness".
        elif piece["marker"]:
            role = Role.SEMICOLON
        elif mention and (mention.end > done or role is Role.WORD or (mention.end == done and role is Role.LABEL)):
            role, value, done = Role.TERM, mention, mention.end
        elif piece["number"] and length == 1 and len(piece[0]) <= _LONGEST_NUMBER:
            unit = "" if _is_a_time_unit(keys, position + 1) else _unit_after(text, done)
            role, value, done = Role.NUMBER, (_number(piece[0]), unit.strip(" -")), done + len(unit)
        elif role is Role.NUMBER and not _is_a_time_unit(keys, position + length):
            unit = _unit_after(text, done)
            value, done = (value[0], unit.strip(" -")), done + len(unit)
        elif role is Role.WORD and piece[0] in ROMAN and (piece[0] != "V" or _ENDS_A_RANGE.search(text, 0, start)):
            role, value = Role.NUMBER, (ROMAN[piece[0]], "")
        elif role is Role.WORD:
            role = _PUNCTUATION.get(piece[0], role)
        yield Token(role, text[start:done], value, place=Place(sentence, start, done))
        follows_a_number = role is Role.NUMBER
        if role is Role.TERM and text.count("(", start, done) > text.count(")", start, done):
            yield Token(Role.OPEN, "")  # It took in the first of "(ALT; SGPT)".


def _outside_titles(text: str, mentions: list[Mention]) -> list[Mention]:
    """Nobody need have the illness in "National Cancer Institute" or "Dyspnea Rating Questionnaire"."""
    titles = [found.span() for found in _TITLE.finditer(text)]
    return [
        one
        for one in mentions
        if one.term.kind is not Kind.CONDITION
        or not any(start <= one.start and one.end <= end for start, end in titles)
    ]


def _is_a_time_unit(keys: list[str], position: int) -> bool:
    return _longest_entry(keys[: position + 1], position)[0] is Role.TIME_UNITS


def _grades(sentence: Sentence) -> dict[int, tuple[int, Grade]]:
    """By where each starts. Left out are those inside a term's name, and a score's, as in "NYHA class III"."""
    grades = {}
    for start, end, grade in graded_places(sentence.text):
        is_in_a_name = any(one.start <= start and end <= one.end for one in sentence.mentions)
        is_a_score = grade.scale in (Ladder.CLASS, Ladder.GRADE) and any(
            one.meaning(Kind.MEASUREMENT) and one.term.unit in ("", "points")
            for one in sentence.mentions
            if start - _NEAR_A_SCORE < one.end and one.start < end + _NEAR_A_SCORE
        )
        if not is_in_a_name and not is_a_score:
            grades[start] = end, grade
    return grades


def _mentions_from(text: str, start: int) -> list[Mention]:
    """Last first."""
    return _outside_titles(text, terminology().mentions(" " * start + text[start:]))[::-1]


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
    yield from ((words, Role.NUMBER, (number, "")) for words, number in _numbers(wording["numbers"]).items())


def _numbers(plain: dict[str, float]) -> dict[str, float]:
    units = {word: number for word, number in plain.items() if number in range(1, 10)}
    tens = {word: number for word, number in plain.items() if number >= 20}
    numbers = plain | {f"{ten} {unit}": tens[ten] + units[unit] for ten, unit in product(tens, units)}
    numbers |= {f"{unit} hundred": 100 * number for unit, number in units.items()}
    numbers |= {
        f"one hundred {joint} {word}": 100 + n for word, n in numbers.items() for joint in ("", "and") if n < 100
    }
    return numbers | {f"{unit} and {one} half": number + 0.5 for unit, number in units.items() for one in ("a", "one")}


def _spelled_out(entries: str) -> Iterator[str]:
    for entry in listed(entries):
        choices = [
            (needed or word).split("|") if not optional else ["", *optional.split("|")]
            for needed, optional, word in _CHOICE.findall(entry)
        ]
        yield from map(" ".join, product(*choices))
