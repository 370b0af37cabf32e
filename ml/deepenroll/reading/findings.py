"""The clause for a condition, drug, procedure or allergy that a phrase names."""

import re
from dataclasses import replace

from ml.deepenroll.bounds import Tense, Window
from ml.deepenroll.clauses import Finding, Node, Unknown, all_of, any_of, negated
from ml.deepenroll.reading.phrases import OTHER, Phrase
from ml.deepenroll.reading.tokens import Role, Token, Tokens, has, position_of, roles_of, text_of, without
from ml.deepenroll.rules import is_listed, rules, says
from ml.language.terminology import Mention, Term, allergy_to, terminology
from ml.records import Kind

_IN_THE_PAST = re.compile(r"\b(?:received|took|taken|had)\b", re.I)
_FOR_LIFE = re.compile(r"\b(?:never|lifelong|lifetime)\b", re.I)
_ACUTE = re.compile(r"\b(?:acute|unstable|ACS|AMI)\b", re.I)


def findings_of(phrase: Phrase, words: Tokens) -> Node:
    """Several terms in one phrase are related in a way that is not understood."""
    if len(phrase.mentions) == 1:
        return finding_of(phrase, phrase.mentions[0], words)
    first = position_of(phrase.tokens, Role.TERM) or 0
    if has(phrase.trailing[:1], Role.DESCRIBING):
        return finding_of(phrase, phrase.mentions[0], phrase.leading + without(phrase.tokens[first + 1 :], Role.WINDOW))
    term, *others = (mention.term for mention in phrase.mentions)
    # As in "anthracycline-based chemotherapy".
    if all(other == term or (term.kind is Kind.MEDICATION and terminology().is_a(term, other)) for other in others):
        return finding_of(phrase, phrase.mentions[0], words)
    if (
        len(others) == 1
        and not (term.kind is Kind.MEDICATION and has(words, Role.RANGE, Role.NUMBER))
        and terminology().is_a(others[0], term)
    ):
        return finding_of(phrase, phrase.mentions[1], without(words, Role.TO))  # "Admitted to intensive care".
    if len(others) == 1 and term.kind is Kind.MEDICATION and terminology().is_a(others[0], term) and phrase.ranges:
        named = finding_of(phrase, phrase.mentions[1], words)  # "Steroids above 10 mg of prednisone".
        return any_of([named, finding_of(phrase, phrase.mentions[0], [Token(Role.WORD, "at a like dose")])])
    return all_of(finding_of(phrase, mention, _the_rest(phrase, mention, words)) for mention in phrase.mentions)


def _the_rest(phrase: Phrase, mention: Mention, words: Tokens) -> Tokens:
    """All that the phrase says besides one of its terms, which qualifies that term."""
    others = [token for token in phrase.tokens if token.role is Role.TERM and token.value is not mention]
    if mention is not phrase.mentions[0]:
        words = [token for token in words if token.role is not Role.DEGREE or token not in phrase.leading]
    said = [token for token in phrase.tokens if token in words or token in others]
    return [token for token in words if token not in said] + [
        replace(one, role=Role.WORD) if one in others else one for one in said
    ]


def finding_of(phrase: Phrase, mention: Mention, words: Tokens) -> Node:
    kinds = [Kind.ALLERGY] * phrase.allergy + [Kind.MEDICATION] * (phrase.allergy or phrase.has(Role.TREATMENT))
    meanings = [*map(mention.meaning, kinds), mention.term, *mention.others]
    term = next((term for term in meanings if term and term.kind is not Kind.MEASUREMENT), None)
    if not term:
        return Unknown(phrase.text)
    if term.kind is not Kind.CONDITION or term.id in rules("clinical")["habits"] or term.id.endswith(" use"):
        is_also_local = says("often_local", term.id) and not term.route
        words = [
            one for one in words if one.role is not Role.TREATMENT or (is_also_local and "systemic" in one.text.lower())
        ]
    if term.kind in (Kind.CONDITION, Kind.PROCEDURE, Kind.MEDICATION):
        words = [one for one in words if one not in phrase.trailing[:1] or not says(f"after_a_{term.kind}", one.text)]
    words = [one for one in words if one not in phrase.leading[-1:] or not says("before_a_name", one.text)]
    if phrase.positive is not None and (term.kind is Kind.MEDICATION or says("has_no_one_test", term.id)):
        words = [*words, Token(Role.WORD, "as a test result")]
    if term.sex:  # "Postmenopausal women and men".
        words = words + [token for token in phrase.tokens if token.role is Role.PERSON and " " in token.text]
    if opposite := rules("clinical")["opposites"].get(term.id):
        denied = clear_for(as_finding(phrase, terminology()[opposite], words))
        return negated(replace(denied, tense=Tense.EVER) if _FOR_LIFE.search(phrase.text) else denied)
    if term.kind is Kind.ALLERGY or (phrase.allergy and (term.kind is Kind.MEDICATION or not term.known)):
        words = [one for one in without(words, Role.TO) if not says("parts_of_a_drug", one.text)]
        return as_finding(replace(phrase, is_other=False), allergy_to(term), words)
    if roles_of(phrase.leading) == [Role.NON] and (general := _unmodified(term, phrase.names)):
        return replace(as_finding(phrase, general, without(words, Role.NON)), excepting=(term,))
    return as_finding(phrase, term, words + [token for token in phrase.tokens if token.role is Role.ALLERGY])


def clear_for(finding: Finding) -> Finding:
    """ "No seizure for at least a year" is about that year, not about seizures that began before it."""
    window = finding.window
    if finding.tense is Tense.NOW or not window or not window.least_days or window.most_days:
        return finding  # The first is as in "no ongoing steroids for over two weeks".
    return replace(finding, window=Window(None, window.least_days))


def _unmodified(term: Term, names: Tokens) -> Term | None:
    """ "Non-allergic rhinitis" is any other rhinitis."""
    general = terminology().named(text_of(names).partition(" ")[2], term.kind)
    return general if general and general != term and terminology().is_a(term, general) else None


def as_finding(phrase: Phrase, term: Term, words: Tokens) -> Finding:
    tense = phrase.tense
    was_given = any(_IN_THE_PAST.search(f"{token.lead} {token.text}") for token in phrase.tokens)
    if term.past or (tense is Tense.PLAIN and was_given and term.kind is not Kind.CONDITION):
        tense = Tense.EVER
    is_acute = is_listed(term, "events") and bool(_ACUTE.search(text_of([*words, *phrase.tokens])))
    if is_acute and text_of(words).lower() == "acute":
        words = []
    counted = [token for token in words if token.role in (Role.RANGE, Role.TIMES) or _goes_with_a_range(token, words)]
    before = [token for token in words if token not in counted and token not in phrase.trailing]
    runs = (before, [token for token in words if token not in counted + before], counted)
    qualifiers = tuple(text_of(run) for run in runs if run) + (
        (OTHER,) if phrase.is_other and term.known and not says("always_other", term.id) else ()
    )
    qualifiers += ("dependence",) * _is_only_dependence(phrase, term)
    is_doubted = bool(phrase.withheld_before or phrase.withheld_after)
    is_doubted |= phrase.allergy and term.kind is Kind.PROCEDURE  # "Allergy to iron or blood products".
    return Finding(
        term, tense, phrase.window, qualifiers, family=phrase.family, is_acute=is_acute, is_doubted=is_doubted
    )


def _is_only_dependence(phrase: Phrase, term: Term) -> bool:
    """The terminology has one term for abuse and dependence, but whoever writes the second does not mean the first."""
    names = text_of(phrase.names).lower()
    is_misuse = "substance use disorder" in terminology().lineage(term)
    return is_misuse and "dependen" in names and not re.search("abuse|misuse", phrase.text, re.I)


def _goes_with_a_range(word: Token, words: Tokens) -> bool:
    return has(words, Role.RANGE) and (says("beside_a_count", word.text) or says("beside_a_dose", word.text))
