"""The clauses that a phrase makes."""

import re

from ml.deepenroll.bounds import Limit, Range, Tense
from ml.deepenroll.clauses import (
    Age,
    Ask,
    Finding,
    Healthy,
    IsSex,
    Node,
    Qualified,
    Result,
    Unknown,
    Unless,
    all_of,
    ambiguous,
    any_of,
    negated,
)
from ml.deepenroll.reading.findings import as_finding, finding_of, findings_of
from ml.deepenroll.reading.grammar.limits import range_of
from ml.deepenroll.reading.grouping import tokens_of
from ml.deepenroll.reading.phrases import PEOPLE, Phrase, in_years
from ml.deepenroll.reading.tokens import Role, Tokens, has, position_of, text_of, without
from ml.deepenroll.reading.values import qualified, value_of
from ml.deepenroll.rules import aged, is_a_study, rules, says
from ml.language.terminology import Term, terminology
from ml.records import Kind, Sex

_LONGEST_UNTAGGED_NAME = 3
_LABORATORY_UNITS = ("/l", "/dl", "/ml", "/mm", "/mm3", "/min", "/mcl", "/ul", "hg", "ms", "msec", "%")


def people_of(phrase: Phrase) -> list[Node]:
    """What it says of sex and age."""
    people: list[Node] = [IsSex(phrase.sex)] if phrase.sex else []
    if phrase.has(Role.CHILDBEARING) and phrase.sex is not Sex.MALE:
        surely, possibly = map(aged, rules("clinical")["childbearing_years"])
        is_an_age = any(token.role is Role.CHILDBEARING and token.text.endswith(" age") for token in phrase.tokens)
        fertile = ambiguous(surely, possibly) if is_an_age else Qualified((possibly,), "of childbearing potential")
        people += [IsSex(Sex.FEMALE), fertile]
    groups = [token.value for token in phrase.tokens if token.role is Role.AGE_GROUP]
    if phrase.age:
        people.append(Age(phrase.age))
    elif groups:
        people.append(any_of(ambiguous(*map(aged, rules("clinical")["age_groups"][group])) for group in groups))
    return people


def clause_of(phrase: Phrase, *, against: bool) -> Node | None:
    """What it says besides sex and age. `against` is true where it rules patients out."""
    words = [*phrase.leading, *phrase.trailing]
    if phrase.window:
        words = without(words, Role.RECENT)
    if phrase.has(Role.ASK) and not any(mention.term.kind is Kind.CONDITION for mention in phrase.mentions):
        asked = text_of([token for token in phrase.tokens if token.role is Role.ASK])
        return Ask(asked, is_presumed=bool(re.search(rules("clinical")["presumed_until_asked"], asked, re.I)))
    if has(words, Role.HEALTHY) and not phrase.mentions:
        # Whoever is to judge it, the record can show that they are not.
        said = [one for one in without(words, Role.HEALTHY) if not has(tokens_of(one.text), Role.OPINION)]
        return Unknown(phrase.text) if against else qualified(Healthy(), said)
    if has(words, Role.RELATION):
        return _related(phrase, words, against)
    if phrase.analytes and (tested := value_of(phrase, without(words, Role.LABEL), against)):
        return tested
    words += phrase.counted
    if not phrase.mentions:
        return (not against and _of_age(phrase)) or _nameless(phrase, words)
    if phrase.positive is not None and all(not one.term.known or is_a_study(one.term) for one in phrase.mentions):
        test = terminology().term_for_phrase(phrase.mentions[0].term.name, Kind.MEASUREMENT)
        return qualified(Result(test, phrase.positive, phrase.window), words)  # Silence is no negative result.
    implied = [term for token in phrase.trailing if token.role is Role.DESCRIBING for term in token.value or ()]
    found = findings_of(phrase, words)
    if implied:
        found = all_of([any_of(Finding(term, Tense.EVER, family=phrase.family) for term in implied), found])
    is_denied = phrase.positive is False or phrase.is_denied or (not against and _is_tagged_as_denied(phrase))
    return negated(found) if is_denied else found


def _related(phrase: Phrase, words: Tokens, against: bool) -> Node:
    """ "Risk of bleeding" and "contraindication to heparin" are not about having what they name."""
    illnesses = [one for one in phrase.mentions if one.term.kind is Kind.CONDITION and one.term.known]
    if against and illnesses:
        return any_of(finding_of(phrase, one, words) for one in illnesses)
    relation = words[position_of(words, Role.RELATION) or 0]
    rest = without(words, Role.RELATION, Role.TO, Role.FOR, Role.TREATMENT)
    if len(phrase.mentions) == 1:
        name = phrase.mentions[0].term.name
    else:
        after = phrase.tokens[position_of(phrase.tokens, Role.RELATION) :]
        rest = [token for token in after if token in rest or token.role is Role.TERM]
        is_a_name = not without(rest, Role.WORD, Role.LABEL, Role.TERM) and len(rest) <= _LONGEST_UNTAGGED_NAME
        name, rest = text_of(rest) if is_a_name else "", []
    is_a_risk = "risk" in relation.text.lower()
    is_of_an_illness = all(one.term.kind is Kind.CONDITION for one in phrase.mentions)
    if not name or not says("recorded_relations", relation.text) or (is_a_risk and not is_of_an_illness):
        return Unknown(phrase.text)
    name = f"risk of {name}" if is_a_risk else f"contraindication to {name}"
    related = as_finding(phrase, Term(f"phrase:{name.lower()}", name, Kind.CONDITION, known=False), rest)
    allergens = [
        one for one in phrase.mentions if phrase.allergy and (one.meaning(Kind.MEDICATION) or not one.term.known)
    ]
    return any_of([*(finding_of(phrase, one, []) for one in allergens), related])


def _is_tagged_as_denied(phrase: Phrase) -> bool:
    """As by "quit" or "avoided". The word also stays as a qualifier, so a slip of the tagger's fails nobody."""
    names = [token.place for token in phrase.tokens if token.role is Role.TERM]
    words = [token.place for token in phrase.leading if token.role is Role.WORD]
    return any(word.tags("Negation") and word.belongs_to(name) > 0.5 for word in words for name in names[:1])


def _of_age(phrase: Phrase) -> Node | None:
    """ "18 years of age" has lost its sign, which was nearly always "at least". So it fails nobody."""
    if not phrase.has(Role.AGE) or without(phrase.tokens, Role.AGE, Role.RANGE, *PEOPLE) or not phrase.ranges:
        return None
    span = in_years(phrase.ranges[0])
    if span not in (range_of("=", Limit(years, unit="year")) for years in rules("clinical")["ages_of_majority"]):
        return None
    return Unless((Age(Range(span.low)), Unknown("the sign is missing")))


def _nameless(phrase: Phrase, words: Tokens) -> Node | None:
    if not words and not phrase.has(Role.ALLERGY, Role.WINDOW, Role.FAMILY, Role.POSITIVE, Role.NEGATIVE):
        return None
    limits = [limit for span in phrase.ranges for limit in span.limits]
    return Unknown(
        text_of(words) if phrase.age else phrase.text,
        any(limit.scale or limit.unit.lower().endswith(_LABORATORY_UNITS) for limit in limits),
    )
