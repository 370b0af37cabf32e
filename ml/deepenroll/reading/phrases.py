"""One member of a list, such as "severe asthma in the past year": its tokens sorted into fields."""

import re
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ml.deepenroll.bounds import DAYS_IN, Limit, Range, Tense, Window
from ml.deepenroll.reading.grammar.limits import days_of, is_period, range_of
from ml.deepenroll.reading.tokens import Role, Token, Tokens, has, position_of, roles_of, text_of, without
from ml.deepenroll.rules import is_listed
from ml.language.terminology import Mention, Term, terminology
from ml.records import Kind, Sex

SEXES = {Role.MALE: Sex.MALE, Role.FEMALE: Sex.FEMALE}
PEOPLE = (Role.PERSON, Role.MALE, Role.FEMALE, Role.AGE_GROUP, Role.CHILDBEARING)
TENSES = (Role.EVER, Role.LAST, Role.NOW)
OTHER = "other"  # As a qualifier, it stands until the trial's own subject explains it.
_OTHER = re.compile(r"\b(?:an)?other\b", re.I)
_ONE_MORE = re.compile(r"(?:an?|another|(?:at least )?(?:one|1)(?: or more)? other)\b", re.I)
_PRIOR = re.compile(r"(?:prior|previous) (?!history)", re.I)
_BARE_AGES = [[people, Role.RANGE] for people in (Role.PERSON, Role.AGE_GROUP)]  # "Anyone under 18".
_SUBGROUP_AGE = [Role.PERSON, Role.RANGE, Role.AGE]  # "Above 60% in patients over 10 years of age".
_LEAST_BARE_AGE = 12  # A smaller number may be in months.
_SCORES = [(score, "") for score in range(5)]
_LONGEST_DURATION_DAYS = 3_653  # Past this, "asthma ≥ 12 years" is more likely an age.


@dataclass
class Phrase:
    """Fields may be filled from a neighbour: "stroke or TIA within a year" gives both the window."""

    tokens: Tokens
    mentions: list[Mention] = field(default_factory=list)
    ranges: tuple[Range, ...] = ()
    age: Range | None = None
    window: Window | None = None
    tense: Tense = Tense.PLAIN
    positive: bool | None = None
    allergy: bool = False
    family: bool = False
    is_other: bool = False
    leading: Tokens = field(default_factory=list)  # Words not understood, before the first term and after it.
    trailing: Tokens = field(default_factory=list)
    withheld_before: Tokens = field(default_factory=list)  # Its neighbours' words that may be about it too.
    withheld_after: Tokens = field(default_factory=list)
    asides: list[Token] = field(default_factory=list)

    def has(self, *roles: Role) -> bool:
        return has(self.tokens, *roles)

    def leads_with(self, *roles: Role) -> bool:
        """Whether one of these comes before any term."""
        position = position_of(self.tokens, Role.TERM, *roles)
        return position is not None and self.tokens[position].role is not Role.TERM

    def goes_on_from(self, earlier: "Phrase") -> bool:
        """Whether it is in the same breath. "Pain due to injury or prior surgery" goes on listing causes."""
        is_a_cause = any(token.is_a_cause for token in earlier.tokens) and _PRIOR.match(text_of(self.tokens))
        is_open = is_a_cause or has(earlier.tokens[-1:], Role.FOR, Role.BEFORE, Role.SINCE)
        return (
            bool((is_open or not self.has(*TENSES, Role.PERSON)) and (self.mentions or self.leading))
            and not self.ranges
        )

    @property
    def starts_afresh(self) -> bool:
        return self.leads_with(*TENSES, Role.PERSON)

    @property
    def has_other(self) -> bool:
        return any(_OTHER.search(token.lead) for token in self.tokens)

    @property
    def is_one_more(self) -> bool:
        return bool(self.tokens and _ONE_MORE.match(f"{self.tokens[0].lead} {self.text}".lstrip()))

    @property
    def is_tested(self) -> bool:
        return bool(self.analytes) or self.positive is not None

    @property
    def names(self) -> Tokens:
        return [token for token in self.tokens if token.role is Role.TERM]

    @property
    def text(self) -> str:
        return text_of(without(self.tokens, Role.GROUP))

    @property
    def analytes(self) -> list[Term]:
        return [term for mention in self.mentions if (term := mention.meaning(Kind.MEASUREMENT))]

    @property
    def is_only_people(self) -> bool:
        return not self.mentions and not self.leading and (bool(self.age) or self.has(*PEOPLE))

    @property
    def counted(self) -> Tokens:
        """Its range as words, marked where it counts what is named: "two or more strokes"."""
        ranges = [token for token in self.tokens if token.role is Role.RANGE and token.value is self.ranges]
        if not ranges or not self.mentions or any(limit.unit or limit.scale for limit in self.ranges[0].limits):
            return ranges
        after = self.tokens[self.tokens.index(ranges[0]) + 1 :][:1]
        has_a_unit = any(one.role is Role.WORD and one.place.tags("Eq-Unit") for one in after)
        is_count = ranges[0].place.use == "Minimum-Count" or (self.leads_with(Role.RANGE) and not has_a_unit)
        return [*ranges, Token(Role.TIMES, "times")] if is_count else ranges

    @property
    def sex(self) -> Sex | None:
        return next((SEXES[token.role] for token in self.tokens if token.role in SEXES), None)

    @property
    def is_denied(self) -> bool:
        """As "non-diabetic" is, and "non-diabetic nephropathy" is not."""
        ages = (Role.AGE, Role.RANGE) if _age_position(self.tokens) is not None else ()
        said = without(self.tokens, *PEOPLE, Role.TREATMENT, Role.NOW, Role.WINDOW, *ages)
        is_of_people = roles_of(self.tokens[:2]) == [Role.NON, Role.TERM] and has(self.tokens[2:3], *SEXES)
        return (is_of_people or roles_of(said) == [Role.NON, Role.TERM]) and " " not in said[1].text


class Neighbours(NamedTuple):
    earlier: Phrase
    later: Phrase
    joiner: Role


def read_phrase(tokens: Tokens) -> Phrase:
    phrase = Phrase(tokens)
    age_at = _age_position(tokens)
    # In "for a month within the past year" the second is the window.
    windows = [token.value for token in tokens if token.role is Role.WINDOW]
    phrase.window = min(windows, key=lambda window: bool(window.least_days), default=None)
    for position, token in enumerate(tokens):
        if position == age_at:
            phrase.age = in_years(token.value[0])
        elif (token.role is Role.AGE and age_at is not None) or (
            token.role is Role.FOR and has(tokens[position + 1 : position + 2], *PEOPLE)
        ):
            continue
        elif not _takes(phrase, token):
            (phrase.trailing if phrase.mentions else phrase.leading).append(token)
    if phrase.analytes:
        _take_score(phrase)
    elif phrase.mentions and not phrase.window:
        _take_period(phrase)
    if phrase.window and (phrase.has(Role.BEGAN, Role.DURATION) or _is_new(phrase)):
        phrase.window = replace(phrase.window, onset=True)
        phrase.leading, phrase.trailing = (without(run, Role.DURATION) for run in (phrase.leading, phrase.trailing))
    return phrase


def _is_new(phrase: Phrase) -> bool:
    return any(token.role is Role.RECENT and token.text.lower().startswith("new") for token in phrase.tokens)


def may_be_an_age(span: Range) -> bool:
    return all(not limit.scale and limit.unit in ("", *DAYS_IN) for limit in span.limits)


def in_years(span: Range) -> Range:
    return Range(*(limit and replace(limit, unit=limit.unit or "year") for limit in (span.low, span.high)))


def names_a_value(token: Token) -> bool:
    return token.role is Role.AGE or (token.role is Role.TERM and bool(token.value.meaning(Kind.MEASUREMENT)))


def borrows_a_word(token: Token) -> bool:
    """As the first term of "liver or kidney disease" does, and the second of "skin rash or ulcers"."""
    if token.role is not Role.TERM or not token.value.term.known:
        return False
    return all(mention.term != token.value.term for mention in terminology().mentions(token.text))


def _takes(phrase: Phrase, token: Token) -> bool:
    """Put the token in its field, and say whether it had one."""
    match token.role:
        case Role.TERM:
            phrase.mentions.append(token.value)
        case Role.RANGE if not phrase.ranges:
            phrase.ranges = token.value
        case Role.WINDOW:
            return token.value is phrase.window
        case Role.EVER | Role.LAST:
            phrase.tense = Tense.EVER
        case Role.SINCE if token is phrase.tokens[0] and token.text.lower() == "post":
            phrase.tense = Tense.EVER
        case Role.DESCRIBING if not (phrase.mentions or phrase.leading) and token.text.lower().startswith("requir"):
            phrase.tense = phrase.tense or Tense.NOW
        case Role.NOW:
            phrase.tense = phrase.tense or Tense.NOW
        case Role.POSITIVE | Role.NEGATIVE:
            phrase.positive = token.role is Role.POSITIVE
        case Role.ALLERGY:
            phrase.allergy = True
        case Role.FAMILY:
            phrase.family, phrase.tense = True, Tense.EVER
        case Role.GROUP:
            phrase.asides.append(token)
        case Role.TO if not token.text[:1].isalpha():
            return not phrase.has(Role.NUMBER)  # A dash.
        case Role.NON:
            return phrase.is_denied
        case Role.BEGAN if phrase.analytes and token.lead.lower().startswith("at"):
            return False  # The latest value is not the one "at diagnosis".
        case role:
            return role in (*PEOPLE, Role.BEGAN)
    return True


def _take_score(phrase: Phrase) -> None:
    """As in "ECOG 0". Any other bare number has lost its sign, as happens when text is pasted."""
    numbers = [token.value for token in phrase.trailing[:1] if token.role is Role.NUMBER]
    if not phrase.ranges and numbers and numbers[0] in _SCORES and phrase.analytes[-1].unit in ("", "points"):
        phrase.ranges = (range_of("=", Limit(numbers[0][0])),)
        phrase.trailing = phrase.trailing[1:]


def _take_period(phrase: Phrase) -> None:
    """A bare period is a window in "recent stroke (< 3 months)", and a duration in "diabetes > 1 year"."""
    periods = [token for token in phrase.tokens if is_period(token) and token.value is phrase.ranges]
    if not periods:
        return
    least, most = days_of(periods[0])
    term = phrase.mentions[-1].term
    is_recent = phrase.has(Role.RECENT) and least in (None, most)
    is_onset = phrase.has(Role.BEGAN) or (phrase.has(Role.DURATION) and term.kind is Kind.CONDITION)
    if is_recent or (least is None and (is_onset or is_listed(term, "events"))):
        phrase.window, phrase.ranges = Window(None, most), ()
    elif least and most is None and least <= _LONGEST_DURATION_DAYS and not is_listed(term, "stand_alone"):
        if not term.lapse_days or periods[0].place.use == "Duration":
            phrase.window, phrase.ranges = Window(least), ()
    elif least is None and term.kind is not Kind.MEDICATION and not term.sex:
        use = periods[0].place.use
        if use == "Temporality" or (use == "Duration" and term.kind is Kind.CONDITION):
            phrase.window, phrase.ranges = Window(None, most, onset=use == "Duration"), ()


def _age_position(tokens: Tokens) -> int | None:
    """Where the patient's own age is limited. "Gestational age" and "age at onset" are other things."""
    aged = (at for at in range(1, len(tokens)) if roles_of(tokens[at - 1 : at + 2]) == _SUBGROUP_AGE)
    at = next(aged, position_of(tokens, Role.RANGE))
    if at is None or len(tokens[at].value) > 1 or tokens[at].value[0].low == tokens[at].value[0].high:
        return None  # An exact age has lost its sign.
    if not may_be_an_age(tokens[at].value[0]):
        return None
    first = last = at
    while has(tokens[max(0, first - 1) : first], Role.AGE):
        first -= 1
    while has(tokens[last + 1 : last + 2], Role.AGE):
        last += 1
    before, after = without(tokens[:first], Role.NOW), tokens[last + 1 :]
    follows_people = has(before[-1:], *PEOPLE, Role.HEALTHY)
    limits = tokens[at].value[0].limits
    units = {limit.unit for limit in limits}
    is_age = first < last
    is_age |= "year" in units and (follows_people or not without(before + after, *PEOPLE, Role.GROUP))
    is_age |= units == {""} and roles_of(tokens) in _BARE_AGES and limits[-1].value >= _LEAST_BARE_AGE
    if any("onset" in token.text.lower() for token in after):
        return None
    if is_age and _is_plainly_an_age(tokens[first : last + 1], before, after):
        return at
    if not is_age or (before and not follows_people and not has(after[:1], *PEOPLE)):
        return None
    if has(after, Role.BEGAN) and not has(after, Role.TERM):
        return None
    return at if follows_people or not has(after[:1], Role.WORD, Role.TERM) else None


def _is_plainly_an_age(age: Tokens, before: Tokens, after: Tokens) -> bool:
    """Whatever unlisted words stand round it, as in "veterans aged 50 or over living at home"."""
    words = text_of(age).lower()
    is_an_onset = has(before + after[:1], Role.BEGAN, Role.FAMILY, Role.BEFORE, Role.SINCE, Role.EVER) or age[
        0
    ].lead.lower() in ("at", "at an", "at the", "by")
    is_of_a_thing = has(before, Role.TERM) and "aged" not in words
    return bool(re.search(r"\b(?:aged|ages of|old|older|younger|of age)\b", words)) and not (
        is_an_onset or is_of_a_thing
    )
