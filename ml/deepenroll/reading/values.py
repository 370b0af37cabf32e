"""The clause for a test that a phrase names: its range, its result, or its being normal."""

from dataclasses import replace

from ml.deepenroll.bounds import Limit, Range, Scale, Tense
from ml.deepenroll.clauses import (
    Defining,
    Finding,
    IsSex,
    Measure,
    Node,
    Qualified,
    Result,
    Unknown,
    all_of,
    ambiguous,
    any_of,
    negated,
)
from ml.deepenroll.reading.findings import finding_of
from ml.deepenroll.reading.grammar.limits import range_of
from ml.deepenroll.reading.phrases import Phrase, names_a_value
from ml.deepenroll.reading.tokens import Role, Token, Tokens, position_of, text_of, without
from ml.deepenroll.rules import is_a_study, is_defined_by_a_value, is_listed, level_in, rules
from ml.language.terminology import Mention, Term, terminology
from ml.language.units import convert
from ml.records import Kind


def value_of(phrase: Phrase, words: Tokens, against: bool) -> Node | None:
    """A clause on the phrase's analyte, or None if its name has another meaning that fits better."""
    analyte = _owner_of_the_value(phrase)
    own = [
        mention
        for mention in phrase.mentions
        if analyte in _panel(mention.term) or mention.meaning(Kind.MEASUREMENT) == analyte
    ]
    others = [mention for mention in phrase.mentions if mention not in own]
    if _counts_something_else(phrase, others):
        return None
    is_given = phrase.has(Role.TREATMENT) and own[0].meaning(Kind.MEDICATION)
    if phrase.ranges and not is_given:
        # In "QTc > 480 ms on the ECG" the value is proof enough of the study.
        others = [one for one in others if not is_a_study(one.term)]
        words = without(words, Role.ABNORMAL, Role.TO, Role.NORMAL)
        is_named = any(not is_defined_by_a_value(one.term) for one in others)
        before = [token for token in words if is_named and token in phrase.leading and phrase.mentions[0] in others]
        words = [token for token in words if token not in before and not (others and token.role is Role.DEGREE)]
        words = [] if text_of(words) == "on" else words
        words += [Token(Role.WORD, one.term.name) for one in others if one.term.kind is Kind.MEASUREMENT]
        named = [finding_of(phrase, one, before) for one in others if not is_defined_by_a_value(one.term)]
        value = _in_range(phrase, analyte, against != phrase.has(Role.OUTSIDE))
        if phrase.has(Role.OUTSIDE):
            value, words = negated(value), without(words, Role.OUTSIDE, Role.NORMAL)
        if others and not named:
            value = Defining((value, any_of(finding_of(phrase, one, []) for one in others)))
        return qualified(all_of([*named, value]), words)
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
            return all_of([*(finding_of(phrase, one, words) for one in typed), result])
        return qualified(result, without(words, Role.FOR))
    if beyond := _beyond_normal(phrase, analyte):
        return qualified(beyond, without(words, Role.ABNORMAL))
    if is_judged and all(term.normal_high or term.normal_low for term in _panel(analyte)):
        normal = all_of(_within_normal(phrase, term) for term in _panel(analyte))
        is_normal = phrase.has(Role.NORMAL) and not phrase.has(Role.OUTSIDE)
        words = [one for one in without(words, Role.NORMAL, Role.OUTSIDE) if one.text.lower() != "abnormal"]
        return qualified(normal if is_normal else negated(normal), words)
    return Unknown(phrase.text, needs_value=phrase.has(Role.NUMBER))


def qualified(node: Node, words: Tokens) -> Node:
    return Qualified((node,), text_of(words)) if words else node


def _counts_something_else(phrase: Phrase, others: list[Mention]) -> bool:
    """As the number does in "at least 20 transfusions of red cells"."""
    at = position_of(phrase.tokens, Role.RANGE)
    if at is None or not phrase.leads_with(Role.RANGE) or any(one.unit for one in phrase.tokens[at].value[0].limits):
        return False
    return any(token.value in others and not token.lead for token in phrase.tokens[at + 1 : at + 2])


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
    span = Range(*(limit and _without_a_slip(limit, term) for limit in (span.low, span.high)))
    # "Exceeds 50% of the upper limit" is nearly always meant as "by 50%".
    is_a_slip = span.low and span.low.scale is Scale.UPPER and span.low.value < 1 and not span.high
    if is_a_slip or not all(limit.scale or not term.known or _is_plausible(limit, term) for limit in span.limits):
        return Unknown(f"{term.name} {span}", needs_value=True)
    if phrase.window and phrase.window.least_days:
        return Qualified((Measure(term, span),), str(phrase.window))
    is_ever = phrase.tense is Tense.EVER and phrase.has(Role.EVER)  # "The last HbA1c" is no history.
    return Measure(term, span, phrase.window, Tense.EVER if is_ever else Tense.PLAIN)


def _without_a_slip(limit: Limit, term: Term) -> Limit:
    meant = rules("clinical")["unit_slips"].get(limit.unit.lower().replace(" ", ""))
    return (
        replace(limit, unit=meant) if meant and term.known and convert(limit.value, limit.unit, term) is None else limit
    )


def _is_plausible(limit: Limit, term: Term) -> bool:
    value = convert(limit.value, limit.unit, term)
    if value is None:
        return False
    factor = rules("clinical")["implausible_factor"]
    too_low = term.normal_low and 0 < value < term.normal_low / factor
    too_high = term.normal_high and value > term.normal_high * factor and not is_listed(term, "wide_ranging")
    return not (too_low or too_high)
