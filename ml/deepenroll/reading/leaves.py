"""The clauses that a phrase makes."""

import re
from dataclasses import replace

from ml.deepenroll.clauses import (
    Age,
    Ask,
    Defining,
    Finding,
    Healthy,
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
    Unless,
    all_of,
    ambiguous,
    any_of,
    negated,
)
from ml.deepenroll.reading.grammar.limits import range_of
from ml.deepenroll.reading.phrases import OTHER, PEOPLE, Phrase, in_years, names_a_value
from ml.deepenroll.reading.tokens import Role, Token, Tokens, has, position_of, text_of, without
from ml.deepenroll.rules import aged, is_a_study, is_defined_by_a_value, is_listed, level_in, rules, says
from ml.language.terminology import Mention, Term, allergy_to, terminology
from ml.language.units import convert
from ml.records import Kind, Sex

_IN_THE_PAST = re.compile(r"\b(?:received|took|taken|had)\b", re.I)
_FOR_LIFE = re.compile(r"\b(?:never|lifelong|lifetime)\b", re.I)
_ACUTE = re.compile(r"\b(?:acute|unstable|ACS|AMI)\b", re.I)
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
        return Unknown(phrase.text) if against else _qualified(Healthy(), without(words, Role.HEALTHY))
    if has(words, Role.RELATION):
        illnesses = [one for one in phrase.mentions if one.term.kind is Kind.CONDITION and one.term.known]
        return any_of([Unknown(phrase.text), *(_finding(phrase, one, words) for one in illnesses)])
    if phrase.analytes and (tested := _tested(phrase, without(words, Role.LABEL), against)):
        return tested
    words += phrase.counted
    if not phrase.mentions:
        return (not against and _of_age(phrase)) or _nameless(phrase, words)
    if phrase.positive is not None and not any(mention.term.known for mention in phrase.mentions):
        test = terminology().term_for_phrase(phrase.mentions[0].term.name, Kind.MEASUREMENT)
        return _qualified(Result(test, phrase.positive, phrase.window), words)  # Silence is no negative result.
    found = _findings(phrase, words)
    is_denied = phrase.positive is False or phrase.is_denied or (not against and _is_tagged_as_denied(phrase))
    return negated(found) if is_denied else found


def _is_tagged_as_denied(phrase: Phrase) -> bool:
    """As by "quit" or "avoided". The word also stays as a qualifier, so a slip of the tagger's fails nobody."""
    names = [token.place for token in phrase.tokens if token.role is Role.TERM]
    words = [token.place for token in phrase.leading if token.role is Role.WORD]
    return any(word.tags("Negation") and word.belongs_to(name) > 0.5 for word in words for name in names[:1])


def _qualified(node: Node, words: Tokens) -> Node:
    return Qualified((node,), text_of(words)) if words else node


def _tested(phrase: Phrase, words: Tokens, against: bool) -> Node | None:
    """A clause on the phrase's analyte, or None if its name has another meaning that fits better."""
    analyte = _owner_of_the_value(phrase)
    own = [
        mention
        for mention in phrase.mentions
        if analyte in _panel(mention.term) or mention.meaning(Kind.MEASUREMENT) == analyte
    ]
    others = [mention for mention in phrase.mentions if mention not in own]
    is_given = phrase.has(Role.TREATMENT) and own[0].meaning(Kind.MEDICATION)
    if phrase.ranges and not is_given:
        # In "QTc > 480 ms on the ECG" the value is proof enough of the study.
        others = [one for one in others if not is_a_study(one.term)]
        words = without(words, Role.ABNORMAL, Role.TO, Role.NORMAL, *([Role.DEGREE] if others else []))
        words = [] if text_of(words) == "on" else words
        words += [Token(Role.WORD, one.term.name) for one in others if one.term.kind is Kind.MEASUREMENT]
        named = [_finding(phrase, one, []) for one in others if not is_defined_by_a_value(one.term)]
        value = _in_range(phrase, analyte, against != phrase.has(Role.OUTSIDE))
        if phrase.has(Role.OUTSIDE):
            value, words = negated(value), without(words, Role.OUTSIDE, Role.NORMAL)
        if others and not named:
            value = Defining((value, any_of(_finding(phrase, one, []) for one in others)))
        return _qualified(all_of([*named, value]), words)
    is_judged = phrase.has(Role.NORMAL, Role.ABNORMAL) or (phrase.positive is not None and own[0].term == analyte)
    if not is_judged and (others or own[0].others):
        return None
    # In "HER2-negative breast cancer" the patient has the cancer, whatever the result.
    typed = [
        one for one in others if phrase.positive is not None and terminology().is_a(one.term, terminology()["tumor"])
    ]
    words = words + [Token(Role.WORD, one.term.name) for one in others if one not in typed]
    if phrase.positive is not None:
        result: Node = Result(analyte, phrase.positive, phrase.window)
        shown = [terminology()[name] for name, test in rules("clinical")["shown_by"].items() if test == analyte.id]
        if phrase.positive:
            result = any_of([result, *(Finding(term, Tense.NOW, phrase.window) for term in shown)])
        elif analyte.sex:
            lacks_it = (negated(Finding(term, Tense.NOW)) for term in shown)
            result = any_of([negated(IsSex(analyte.sex)), all_of([result, *lacks_it])])
        if typed:
            return all_of([*(_finding(phrase, one, words) for one in typed), result])
        return _qualified(result, without(words, Role.FOR))
    if beyond := _beyond_normal(phrase, analyte):
        return _qualified(beyond, without(words, Role.ABNORMAL))
    if is_judged and all(term.normal_high or term.normal_low for term in _panel(analyte)):
        normal = all_of(_within_normal(phrase, term) for term in _panel(analyte))
        is_normal = phrase.has(Role.NORMAL) and not phrase.has(Role.OUTSIDE)
        return _qualified(normal if is_normal else negated(normal), without(words, Role.NORMAL, Role.OUTSIDE))
    return Unknown(phrase.text, needs_value=phrase.has(Role.NUMBER))


def _owner_of_the_value(phrase: Phrase) -> Term:
    """Of several tests, as in "GFR by creatinine under 30", the tagger picks."""
    names = [token for token in phrase.tokens if token.role is Role.TERM and names_a_value(token)]
    at = position_of(phrase.tokens, Role.RANGE)
    if at is None or len(set(phrase.analytes)) == 1 or not names or len(_panel(phrase.analytes[0])) > 1:
        return phrase.analytes[-1]
    return max(names, key=lambda name: phrase.tokens[at].place.belongs_to(name.place)).value.meaning(Kind.MEASUREMENT)


def _panel(analyte: Term) -> list[Term]:
    return [terminology()[name] for name in rules("clinical")["panels"].get(analyte.id, ())] or [analyte]


def _in_range(phrase: Phrase, analyte: Term, against: bool) -> Node:
    ranges, panel = phrase.ranges, _panel(analyte)
    if len(ranges) != (2 if analyte.id == "blood pressure" else 1):
        return Unknown(phrase.text, needs_value=True)
    if len(ranges) == 1:
        return (any_of if against else all_of)(_measure(phrase, term, ranges[0]) for term in panel)
    # "Above 160/100" is met by either number and "below 140/90" only by both; but either is enough to be too low.
    join = any_of if ranges[0].low else all_of
    pair = [_measure(phrase, term, span) for term, span in zip(panel, ranges, strict=True)]
    return ambiguous(join(pair), any_of(pair)) if against else join(pair)


def _within_normal(phrase: Phrase, term: Term) -> Node:
    low, high = Limit(1, scale=Scale.LOWER), Limit(1, scale=Scale.UPPER)
    both = Range(low if term.normal_low else None, high if term.normal_high else None)
    # A low creatinine or ALT is outside the normal range, but is seldom what the sponsor meant to rule out.
    is_low_feared = is_listed(term, "feared_when_low") or not both.high
    lenient = replace(both, high=None) if is_low_feared else replace(both, low=None)
    return ambiguous(Measure(term, both, phrase.window), Measure(term, lenient, phrase.window))


def _beyond_normal(phrase: Phrase, term: Term) -> Measure | None:
    """As in "raised troponin" and "low albumin"."""
    levels = {level_in(token.text) for token in phrase.tokens if token.role is Role.ABNORMAL}
    if phrase.has(Role.NORMAL, Role.NUMBER) or len(_panel(term)) > 1:
        return None
    if levels == {"high"} and term.normal_high:
        return Measure(term, range_of(">", Limit(1, scale=Scale.UPPER)), phrase.window)
    if levels == {"low"} and term.normal_low:
        return Measure(term, range_of("<", Limit(1, scale=Scale.LOWER)), phrase.window)
    return None


def _measure(phrase: Phrase, term: Term, span: Range) -> Node:
    # "Exceeds 50% of the upper limit" is nearly always meant as "by 50%".
    is_a_slip = span.low and span.low.scale is Scale.UPPER and span.low.value < 1 and not span.high
    if is_a_slip or not all(limit.scale or not term.known or _is_plausible(limit, term) for limit in span.limits):
        return Unknown(f"{term.name} {span}", needs_value=True)
    if phrase.window and phrase.window.least_days:
        return Qualified((Measure(term, span),), str(phrase.window))
    is_ever = phrase.tense is Tense.EVER and phrase.has(Role.EVER)  # "The last HbA1c" is no history.
    return Measure(term, span, phrase.window, Tense.EVER if is_ever else Tense.PLAIN)


def _is_plausible(limit: Limit, term: Term) -> bool:
    value = convert(limit.value, limit.unit, term)
    if value is None:
        return False
    factor = rules("clinical")["implausible_factor"]
    too_low = term.normal_low and 0 < value < term.normal_low / factor
    too_high = term.normal_high and value > term.normal_high * factor and not is_listed(term, "wide_ranging")
    return not (too_low or too_high)


def _findings(phrase: Phrase, words: Tokens) -> Node:
    """Several terms in one phrase are related in a way that is not understood."""
    if len(phrase.mentions) == 2 and (study := _study_that_shows_it(phrase)):
        phrase.mentions.remove(study)
        words = without(words, Role.TREATMENT)
    if len(phrase.mentions) == 1:
        return _finding(phrase, phrase.mentions[0], words)
    first = position_of(phrase.tokens, Role.TERM) or 0
    if has(phrase.trailing[:1], Role.DESCRIBING):
        return _finding(phrase, phrase.mentions[0], phrase.leading + without(phrase.tokens[first + 1 :], Role.WINDOW))
    term, *others = (mention.term for mention in phrase.mentions)
    # As in "anthracycline-based chemotherapy".
    if all(other == term or (term.kind is Kind.MEDICATION and terminology().is_a(term, other)) for other in others):
        return _finding(phrase, phrase.mentions[0], words)
    if len(others) == 1 and term.kind is not Kind.MEDICATION and terminology().is_a(others[0], term):
        return _finding(phrase, phrase.mentions[1], without(words, Role.TO))  # "Admitted to intensive care".
    if len(others) == 1 and term.kind is Kind.MEDICATION and terminology().is_a(others[0], term) and phrase.ranges:
        named = _finding(phrase, phrase.mentions[1], words)  # "Steroids above 10 mg of prednisone".
        return any_of([named, _finding(phrase, phrase.mentions[0], [Token(Role.WORD, "at a like dose")])])
    return all_of(_finding(phrase, mention, _the_rest(phrase, mention, words)) for mention in phrase.mentions)


def _study_that_shows_it(phrase: Phrase) -> Mention | None:
    """A diagnosis on record stands for "effusion on chest X-ray"."""
    studies = [one for one in phrase.mentions if is_a_study(one.term)]
    illnesses = [one for one in phrase.mentions if one.term.kind is Kind.CONDITION]
    is_plain = not phrase.has(Role.FOR, Role.DEGREE, Role.DESCRIBING, Role.WORD, Role.SINCE, Role.BEFORE)
    return studies[0] if studies and illnesses and is_plain else None


def _the_rest(phrase: Phrase, mention: Mention, words: Tokens) -> Tokens:
    """All that the phrase says besides one of its terms, which qualifies that term."""
    others = [token for token in phrase.tokens if token.role is Role.TERM and token.value is not mention]
    if mention is not phrase.mentions[0]:
        words = [token for token in words if token.role is not Role.DEGREE or token not in phrase.leading]
    said = [token for token in phrase.tokens if token in words or token in others]
    return [token for token in words if token not in said] + [
        replace(one, role=Role.WORD) if one in others else one for one in said
    ]


def _finding(phrase: Phrase, mention: Mention, words: Tokens) -> Node:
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
    if phrase.positive is not None and (term.kind is Kind.MEDICATION or says("has_no_one_test", term.id)):
        words = [*words, Token(Role.WORD, "as a test result")]
    if term.sex:  # "Postmenopausal women and men".
        words = words + [token for token in phrase.tokens if token.role is Role.PERSON and " " in token.text]
    if opposite := rules("clinical")["opposites"].get(term.id):
        denied = _as_finding(phrase, terminology()[opposite], words)
        return negated(replace(denied, tense=Tense.EVER) if _FOR_LIFE.search(phrase.text) else denied)
    if term.kind is Kind.ALLERGY or (phrase.allergy and (term.kind is Kind.MEDICATION or not term.known)):
        return _as_finding(phrase, allergy_to(term), without(words, Role.TO))
    return _as_finding(phrase, term, words + [token for token in phrase.tokens if token.role is Role.ALLERGY])


def _as_finding(phrase: Phrase, term: Term, words: Tokens) -> Finding:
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
    return Finding(term, tense, phrase.window, qualifiers, family=phrase.family, is_acute=is_acute)


def _goes_with_a_range(word: Token, words: Tokens) -> bool:
    return has(words, Role.RANGE) and (says("beside_a_count", word.text) or says("beside_a_dose", word.text))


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
