"""What the members of a list share: a threshold, a window, a tense, a result, an allergy."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise

from ml.deepenroll.bounds import Limit, Range, Tense
from ml.deepenroll.reading.phrases import TENSES, Neighbours, Phrase, in_years, may_be_an_age
from ml.deepenroll.reading.tokens import Role, Token, has, without
from ml.language.terminology import terminology
from ml.records import Kind

_RESULTS = (Role.POSITIVE, Role.NEGATIVE)


def share(phrases: list[Phrase], neighbours: list[Neighbours]) -> None:
    _share_thresholds(phrases)
    for earlier, later, _ in neighbours:
        _share_forwards(earlier, later)
    for earlier, later, _ in reversed(neighbours):
        _share_backwards(earlier, later)
    _share_results(phrases)
    _share_normality(phrases)


def _share_thresholds(phrases: list[Phrase]) -> None:
    """ "AST and ALT below 80" has one range for two tests; "potassium below 3 or above 6" one test for two ranges."""
    for later, earlier in pairwise(reversed(phrases)):
        is_bare = not earlier.ranges and not earlier.has(Role.NUMBER, Role.NORMAL, Role.ABNORMAL, *_RESULTS)
        is_a_multiple = any(span.low and span.low.scale for span in later.ranges) and not later.has(Role.ABNORMAL)
        is_bare |= is_a_multiple and not earlier.ranges and earlier.has(Role.ABNORMAL)  # "Raised AST or ALT (> 2 ULN)".
        # In "men or non-pregnant women aged 18 to 65" the age is of both. In "men, or women over 55" it is not.
        if earlier.is_only_people and not earlier.age and earlier.sex and later.sex and later.has(Role.NON):
            earlier.age = later.age
        if is_bare and earlier.analytes and later.analytes and later.ranges:
            earlier.ranges, earlier.trailing = later.ranges, earlier.trailing + later.trailing
    for earlier, later in pairwise(phrases):
        if later.mentions or later.age:
            continue
        is_a_bare_number = later.ranges and not later.leading and not later.ranges[0].limits[0].unit
        if earlier.age and is_a_bare_number and may_be_an_age(later.ranges[0]):
            later.age, later.ranges = in_years(later.ranges[0]), ()
        elif earlier.analytes and earlier.ranges and not has(later.tokens[:1], Role.WORD, Role.LABEL):
            numbers = [token.value for token in later.leading if token.role is Role.NUMBER]
            if not later.ranges and later.sex and len(numbers) == 1 and len(earlier.ranges[0].limits) == 1:
                later.ranges = (_changed(earlier.ranges[0], partial(replace, value=numbers[0][0], unit=numbers[0][1])),)
                later.leading = without(later.leading, Role.NUMBER)
            if later.ranges and (earlier.analytes[-1].known or later.ranges[0].limits[0].unit[:1] != "/"):
                later.mentions, later.leading = list(earlier.mentions), earlier.leading + later.leading
                earlier.ranges, later.ranges = _sharing_a_unit(earlier.ranges, later.ranges)


def _changed(span: Range, change: Callable[[Limit], Limit]) -> Range:
    return Range(*(limit and change(limit) for limit in (span.low, span.high)))


def _sharing_a_unit(*groups: tuple[Range, ...]) -> list[tuple[Range, ...]]:
    unit = next((limit.unit for group in groups for span in group for limit in span.limits if limit.unit), "")

    def filled(limit: Limit) -> Limit:
        return limit if limit.unit or limit.scale else replace(limit, unit=unit)

    return [tuple(_changed(span, filled) for span in group) for group in groups]


def _share_forwards(earlier: Phrase, later: Phrase) -> None:
    def reaches(*roles: Role) -> bool:
        return earlier.leads_with(*roles) or not earlier.has(*roles)

    later.allergy |= earlier.allergy and reaches(Role.ALLERGY)
    later.family |= earlier.family and not later.has(Role.EVER)
    if not later.goes_on_from(earlier):
        return
    is_dated = has(later.leading, Role.RECENT) and earlier.tense is Tense.NOW
    if not is_dated and not any(token.text == "planned" for token in later.leading):  # "Past or planned surgery".
        later.tense = later.tense or earlier.tense
    if not later.window and reaches(Role.WINDOW, Role.RANGE):
        later.window = earlier.window
    if later.positive is None and reaches(*_RESULTS):
        later.positive = earlier.positive


def _share_backwards(earlier: Phrase, later: Phrase) -> None:
    if earlier.is_only_people:
        return
    ends_with_it = not (later.mentions and later.leads_with(Role.WINDOW))
    takes_a_window = not (earlier.window or earlier.ranges) and earlier.tense is not Tense.NOW
    if ends_with_it and takes_a_window and (earlier.has(Role.EVER) or not later.starts_afresh):
        earlier.window = later.window
    if later.starts_afresh:
        return
    if not has(without(later.tokens, Role.DEGREE)[:1], Role.ALLERGY):
        earlier.allergy |= later.allergy and not earlier.has(Role.TREATMENT)
    if earlier.positive is None and not later.leads_with(*_RESULTS):
        earlier.positive = later.positive


def _share_normality(phrases: list[Phrase]) -> None:
    """ "Normal sodium, potassium and creatinine" asks it of each."""
    for earlier, later in pairwise(phrases):
        normal = [token for token in earlier.leading if token.role in (Role.NORMAL, Role.ABNORMAL)]
        if normal and not earlier.ranges and later.analytes and not without(later.tokens, Role.TERM, Role.GROUP):
            later.tokens, later.leading = normal + later.tokens, normal + later.leading


def _share_results(phrases: list[Phrase]) -> None:
    """ "Negative for HIV and hepatitis B" does not ask for hepatitis B, though "and" shares nothing else."""
    if any(phrase.positive is False for phrase in phrases):
        for phrase in phrases:
            terms = (mention.term for mention in phrase.mentions)
            is_a_screen = any(one.positive is False and "screen" in one.text for one in phrases) and not phrase.has(
                Role.TREATMENT
            )
            are_tested = [
                "infection" in terminology().lineage(term) or (is_a_screen and term.kind is Kind.MEDICATION)
                for term in terms
            ]
            if phrase.positive is None and are_tested == [True] and not phrase.ranges and not phrase.has(*TENSES):
                phrase.positive = False
                phrase.trailing = [*phrase.trailing, Token(Role.WORD, "with the other results")]
