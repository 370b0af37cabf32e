"""One member of a list, such as "severe asthma in the past year", and the clause that it makes."""

from dataclasses import dataclass, field, replace

from ml.deepenroll.clauses import (
    DAYS_IN,
    Age,
    Ask,
    Finding,
    IsSex,
    Limit,
    Measure,
    Node,
    Qualified,
    Range,
    Result,
    Scale,
    Tense,
    Unknown,
    Window,
    all_of,
    ambiguous,
    any_of,
    negated,
)
from ml.deepenroll.quantities import is_period, range_of
from ml.deepenroll.rules import is_defined_by_a_value, rules
from ml.deepenroll.tokens import Role, Token, Tokens, has, position_of, text_of, without
from ml.language.terminology import Mention, Term, allergy_to, terminology
from ml.language.units import convert
from ml.records import Kind, Sex

SEXES = {Role.MALE: Sex.MALE, Role.FEMALE: Sex.FEMALE}
PEOPLE = (Role.PERSON, Role.MALE, Role.FEMALE, Role.ADULT, Role.CHILD, Role.CHILDBEARING)
_NORMAL = Range(Limit(1, scale=Scale.LOWER), Limit(1, scale=Scale.UPPER))
_LABORATORY_UNITS = ("/l", "/dl", "/ml", "/mm", "/min", "/mcl", "/ul", "hg", "ms", "%")
_HIGHEST_SCORE = 5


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
    leading: Tokens = field(default_factory=list)  # Words not understood, before the first term and after it.
    trailing: Tokens = field(default_factory=list)
    asides: list[Token] = field(default_factory=list)

    def has(self, *roles: Role) -> bool:
        return has(self.tokens, *roles)

    def leads_with(self, *roles: Role) -> bool:
        """Whether one of these comes before any term."""
        position = position_of(self.tokens, Role.TERM, *roles)
        return position is not None and self.tokens[position].role is not Role.TERM

    @property
    def analytes(self) -> list[Term]:
        return [term for mention in self.mentions if (term := mention.meaning(Kind.MEASUREMENT))]

    @property
    def sex(self) -> Sex | None:
        return next((SEXES[token.role] for token in self.tokens if token.role in SEXES), None)


def read_phrase(tokens: Tokens) -> Phrase:
    phrase = Phrase(tokens)
    age_at = _age_position(tokens)
    for position, token in enumerate(tokens):
        if position == age_at:
            phrase.age = in_years(token.value[0])
        elif not (token.role is Role.AGE and age_at is not None) and not _takes(phrase, token):
            (phrase.trailing if phrase.mentions else phrase.leading).append(token)
    if phrase.window and phrase.has(Role.BEGAN):
        phrase.window = replace(phrase.window, onset=True)
    return phrase


def in_years(span: Range) -> Range:
    return Range(*(limit and replace(limit, unit=limit.unit or "year") for limit in (span.low, span.high)))


def people_of(phrase: Phrase) -> list[Node]:
    """What it says of sex and age."""
    people: list[Node] = [IsSex(phrase.sex)] if phrase.sex else []
    years = rules("clinical")
    if phrase.has(Role.CHILDBEARING) and phrase.sex is not Sex.MALE:
        fertile = Age(Range(*(Limit(limit, unit="year") for limit in years["childbearing_years"])))
        people += [IsSex(Sex.FEMALE), Qualified((fertile,), "of childbearing potential")]
    if phrase.age:
        people.append(Age(phrase.age))
    elif phrase.has(Role.ADULT, Role.CHILD):
        operator, limits = (">=", years["adult_years"]) if phrase.has(Role.ADULT) else ("<=", years["child_years"])
        people.append(ambiguous(*(Age(range_of(operator, Limit(limit, unit="year"))) for limit in limits)))
    return people


def clause_of(phrase: Phrase, *, any_will_do: bool) -> Node | None:
    """What it says besides sex and age. `any_will_do` is how to join the members of a panel such as blood pressure."""
    words = [*phrase.leading, *phrase.trailing]
    if phrase.has(Role.ASK) and not any(mention.term.kind is Kind.CONDITION for mention in phrase.mentions):
        return Ask(text_of(phrase.tokens))
    if phrase.has(Role.RELATION):
        return Unknown(text_of(phrase.tokens))
    if phrase.analytes and (tested := _tested(phrase, words, any_will_do)):
        return tested
    words += [token for token in phrase.tokens if token.role is Role.RANGE and phrase.ranges and token not in words]
    if not phrase.mentions:
        return _unlisted(phrase, words)
    findings = [_finding(phrase, mention, words) for mention in phrase.mentions]
    found = all_of(findings)
    return negated(found) if phrase.positive is False or phrase.has(Role.NON) > (Role.NON in _roles(words)) else found


def qualified(node: Node, words: Tokens) -> Node:
    return Qualified((node,), text_of(words)) if words else node


def _roles(tokens: Tokens) -> list[Role]:
    return [token.role for token in tokens]


def _takes(phrase: Phrase, token: Token) -> bool:
    """Put the token in its field, and say whether it had one."""
    match token.role:
        case Role.TERM:
            phrase.mentions.append(token.value)
        case Role.RANGE if not phrase.ranges:
            phrase.ranges = token.value
        case Role.WINDOW if not phrase.window:
            phrase.window = token.value
        case Role.EVER | Role.LAST:
            phrase.tense = Tense.EVER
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
        case Role.NON:
            return _roles(without(phrase.tokens, *PEOPLE, Role.NOW, Role.WINDOW)) == [Role.NON, Role.TERM]
        case Role.FOR:
            return has(phrase.tokens[phrase.tokens.index(token) + 1 :][:1], *PEOPLE)
        case role:
            return role in (*PEOPLE, Role.BEGAN, Role.FOLLOWING)
    return True


def _age_position(tokens: Tokens) -> int | None:
    """Where the patient's own age is limited. "Gestational age" and "age at onset" are other things."""
    at = position_of(tokens, Role.RANGE)
    if at is None or len(tokens[at].value) > 1:
        return None
    units = {limit.scale or limit.unit for limit in tokens[at].value[0].limits}
    beside = [
        position for position in (at - 1, at + 1) if 0 <= position < len(tokens) and tokens[position].role is Role.AGE
    ]
    before, after = tokens[: min([at, *beside])], tokens[max([at, *beside]) + 1 :]
    follows_people = bool(before) and before[-1].role in PEOPLE
    if beside:
        is_age = units <= {"", *DAYS_IN}
    else:
        is_age = (
            is_period(tokens[at])
            and "year" in units
            and (follows_people or not without(before + after, *PEOPLE, Role.GROUP))
        )
    if not is_age or (before and not follows_people and not has(after[:1], *PEOPLE)):
        return None
    if has(after, Role.BEGAN) and not has(after, Role.TERM):
        return None
    return at if follows_people or not has(after[:1], Role.WORD, Role.TERM) else None


def _tested(phrase: Phrase, words: Tokens, any_will_do: bool) -> Node | None:
    """A clause on the phrase's analyte, or None if its words have another meaning that fits better."""
    mention = next(one for one in reversed(phrase.mentions) if one.meaning(Kind.MEASUREMENT))
    analyte = phrase.analytes[-1]
    others = [one for one in phrase.mentions if one is not mention]
    words = without(words, Role.LABEL)
    panel = [terminology()[name] for name in rules("clinical")["panels"].get(analyte.id, ())] or [analyte]
    ranges = phrase.ranges
    if not ranges and (score := _exact_score(words)):
        ranges, words = (score,), without(words, Role.NUMBER)
    join = any_of if any_will_do else all_of
    if ranges and not phrase.has(Role.TREATMENT) * bool(mention.meaning(Kind.MEDICATION)):
        is_pair = analyte.id == "blood pressure"
        if len(ranges) != 1 + is_pair:
            return Unknown(text_of(phrase.tokens), needs_value=True)
        measures = [_measure(phrase, term, ranges[number * is_pair]) for number, term in enumerate(panel)]
        # "Above 160/100" is met by either number, and "below 140/90" only by both.
        value = (any_of if ranges[0].low else all_of)(measures) if is_pair else join(measures)
        words = without(words, Role.ABNORMAL, *([Role.DEGREE] if others else []))
        named = [_finding(phrase, one, []) for one in others if not is_defined_by_a_value(one.term)]
        return qualified(all_of([*named, value]), words)
    if others or any(term.kind is not Kind.MEASUREMENT for term in (mention.term, *mention.others)):
        if not phrase.has(Role.NORMAL, Role.ABNORMAL) and (phrase.positive is None or mention.term is not analyte):
            return None
        words += [Token(Role.WORD, one.term.name) for one in others]
    if phrase.positive is not None:
        result: Node = Result(analyte, phrase.positive, phrase.window)
        if analyte.sex and not phrase.positive:
            result = any_of([negated(IsSex(analyte.sex)), result])
        return qualified(result, words)
    if phrase.has(Role.NORMAL, Role.ABNORMAL) and all(term.normal_high or term.normal_low for term in panel):
        normal = all_of(_within_normal(phrase, term) for term in panel)
        return (
            qualified(normal, without(words, Role.NORMAL))
            if phrase.has(Role.NORMAL)
            else qualified(negated(normal), words)
        )
    return Unknown(text_of(phrase.tokens), needs_value=phrase.has(Role.NUMBER))


def _exact_score(words: Tokens) -> Range | None:
    """As in "ECOG 0". Any other bare number has lost its sign, as happens when text is pasted."""
    numbers = [token.value for token in words if token.role is Role.NUMBER]
    if len(numbers) == 1 and numbers[0] in [(score, "") for score in range(_HIGHEST_SCORE)]:
        return range_of("=", Limit(numbers[0][0]))
    return None


def _within_normal(phrase: Phrase, term: Term) -> Node:
    both = Range(_NORMAL.low if term.normal_low else None, _NORMAL.high if term.normal_high else None)
    # A low creatinine or ALT is outside the normal range, but is seldom what the sponsor meant to rule out.
    lenient = replace(both, low=None) if both.high else both
    return ambiguous(Measure(term, both, phrase.window), Measure(term, lenient, phrase.window))


def _measure(phrase: Phrase, term: Term, span: Range) -> Node:
    if not all(limit.scale or _is_plausible(limit, term) for limit in span.limits):
        return Unknown(f"{term.name} {span}", needs_value=True)
    if phrase.window and phrase.window.least_days:
        return Qualified((Measure(term, span),), str(phrase.window))
    return Measure(term, span, phrase.window, Tense.EVER if phrase.tense is Tense.EVER else Tense.PLAIN)


def _is_plausible(limit: Limit, term: Term) -> bool:
    value = convert(limit.value, limit.unit, term)
    if value is None:
        return False
    factor = rules("clinical")["implausible_factor"]
    too_low = term.normal_low and 0 < value < term.normal_low / factor
    return not (too_low or (term.normal_high and value > term.normal_high * factor))


def _finding(phrase: Phrase, mention: Mention, words: Tokens) -> Node:
    kinds = [Kind.ALLERGY] * phrase.allergy + [Kind.MEDICATION] * (phrase.allergy or phrase.has(Role.TREATMENT))
    meanings = [*map(mention.meaning, kinds), mention.term, *mention.others]
    term = next((term for term in meanings if term and term.kind is not Kind.MEASUREMENT), None)
    if not term:
        return Unknown(text_of(phrase.tokens))
    if term.kind is not Kind.CONDITION:
        words = without(words, Role.TREATMENT)
    qualifiers = [token.text for token in words]
    if len(phrase.mentions) > 1 and not phrase.ranges and not qualifiers:
        qualifiers = [other.term.name for other in phrase.mentions if other is not mention]
    if phrase.allergy and term.kind in (Kind.MEDICATION, Kind.ALLERGY):
        term = allergy_to(term)
    elif phrase.allergy and phrase.has(Role.ALLERGY):
        qualifiers.append("allergy")
    elif term.kind is Kind.ALLERGY:
        return Unknown(text_of(phrase.tokens))  # A food or a material, with no word of allergy.
    return _as_finding(phrase, term, qualifiers)


def _as_finding(phrase: Phrase, term: Term, qualifiers: list[str]) -> Finding:
    tense = phrase.tense
    if tense is Tense.PLAIN and term.kind is Kind.MEDICATION and _says_it_was_given(phrase):
        tense = Tense.EVER
    return Finding(term, tense, phrase.window, tuple(qualifiers), family=phrase.family)


def _says_it_was_given(phrase: Phrase) -> bool:
    return any(token.text.lower() in ("received", "took", "taken") for token in phrase.tokens)


def _unlisted(phrase: Phrase, words: Tokens) -> Node | None:
    """A phrase with no known term can still be looked for in the record by its words."""
    name = [token for token in words if token.role in (Role.WORD, Role.LABEL, Role.ABNORMAL)]
    if phrase.allergy and not name and has(words, Role.TREATMENT):
        return _as_finding(phrase, allergy_to(terminology()["any drug"]), [])
    if not words and not phrase.has(Role.ALLERGY, Role.WINDOW, Role.FAMILY, Role.POSITIVE, Role.NEGATIVE):
        return None
    if not name or phrase.ranges or phrase.positive is False or has(words, Role.NON, Role.NORMAL, Role.OTHER_PERSON):
        limits = [limit for span in phrase.ranges for limit in span.limits]
        tested = any(limit.scale or limit.unit.lower().endswith(_LABORATORY_UNITS) for limit in limits)
        return Unknown(text_of(phrase.tokens), needs_value=tested)
    kind = Kind.ALLERGY if phrase.allergy else Kind.MEDICATION if phrase.has(Role.TREATMENT) else None
    term = terminology().term_for_phrase(text_of(name), kind)
    if term.kind is Kind.MEASUREMENT:
        return Unknown(text_of(phrase.tokens))
    return _as_finding(phrase, term, [token.text for token in without(words, Role.TREATMENT) if token not in name])
