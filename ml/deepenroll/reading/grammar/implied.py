"""Names that go unwritten, because a value or its neighbour implies them."""

from dataclasses import replace

from ml.deepenroll.reading.grammar.limits import is_period
from ml.deepenroll.reading.grammar.rewriting import Rules, merged, unwritten
from ml.deepenroll.reading.tokens import Role, Token, Tokens, roles_of
from ml.deepenroll.rules import is_defined_by_a_value, rules
from ml.language.terminology import terminology
from ml.language.units import convert, same_unit

RULES = Rules()
_HIGHEST_ECOG = 4
_LIKE_LIMITS = 2  # One test's limits for two groups differ by less than this factor.


@RULES.on("TERM (RANGE | GROUP)")
def _value_that_defines_it(run: Tokens) -> Tokens | None:
    """ "Fever above 38 °C" and "neutropenia (< 1,500/mm3)" leave the test unnamed."""
    value = run[1].value if run[1].role is Role.GROUP else run[1:]
    rule = rules("clinical")["shown_by_a_value"].get(run[0].value.term.id, {}).get("plain")
    if not rule or roles_of(value) != [Role.RANGE] or not is_defined_by_a_value(run[0].value.term):
        return None
    test, limit = terminology()[rule["value"]], value[0].value[0].limits[0]
    fits = limit.unit and convert(limit.value, limit.unit, test) is not None
    return [run[0], unwritten(test.id), *value] if fits else None


@RULES.on("TERM (PERIOD | GROUP) (?! TERM | BEFORE | EVER | LAST | SINCE | AGE)")
@RULES.on("(?<! WITHIN) (?<! LAST) PERIOD TERM")
def _weeks_of_pregnancy(run: Tokens) -> Tokens | None:
    """As in "pregnant (over 20 weeks)" and "12 to 20 weeks pregnant"."""
    if run[0].role is Role.RANGE:
        return None if run[1].lead else _weeks_of_pregnancy([run[1], replace(run[0], lead="")])
    value = run[1].value if run[1].role is Role.GROUP else run[1:]
    if run[0].value.term.id != "pregnancy" or len(value) != 1 or not is_period(value[0]):
        return None
    is_in_weeks = value[0].value[0].limits[0].unit == "week" and value[0].lead in ("", "of", "at")
    return [run[0], Token(Role.WITH), unwritten("gestational age"), *value] if is_in_weeks else None


@RULES.on("(?<! TERM) (LABEL | WITH) RANGE")
def _performance_status(run: Tokens) -> Tokens | None:
    """Its scale goes without saying where the numbers are this small. WHO's other grades begin at 1."""
    span = run[1].value[0]
    is_small = all(limit.value <= _HIGHEST_ECOG and not limit.unit for limit in span.limits)
    is_named = run[0].text.lower() == "performance" or (run[0].text == "WHO" and not (span.low and span.low.value))
    return [unwritten("ecog"), run[1]] if is_named and is_small else None


@RULES.on("(?<= TERM) RANGE (COMMA | OR | AND | SEMICOLON)+ FOR? (PERSON | AGE_GROUP) RANGE (?! AGE)")
def _limit_or_age(run: Tokens) -> Tokens | None:
    """The last number of "haematocrit below 30, or children below 25" may be either."""
    first, second = run[0].value[0], run[-1].value[0]
    one, other = first.limits[0], second.limits[0]
    is_alike = bool(first.low) == bool(second.low) and one.value / _LIKE_LIMITS < other.value < one.value * _LIKE_LIMITS
    return [*run[:-1], *merged(Role.WORD, run[-1:], None)] if is_alike and not other.unit else None


@RULES.on("AGE_GROUP GROUP")
def _years_of_an_age_group(run: Tokens) -> Tokens | None:
    """As in "adults (18-30)". A child's may be in months."""
    inside = run[1].value
    if run[0].value not in ("adult", "young_adult", "adolescent", "elderly") or roles_of(inside) != [Role.RANGE]:
        return None
    span = inside[0].value[0]
    is_bare = not span.limits[0].unit and span.low != span.high
    return [run[0], Token(Role.AGE, "aged"), *inside] if is_bare else None


@RULES.on("TERM? RANGE")
def _pack_years(run: Tokens) -> Tokens | None:
    """The unit is the only name that it is given."""
    is_named = run[0].role is Role.TERM and run[0].value.term.id == "pack years"
    if is_named or not same_unit(run[-1].value[0].limits[0].unit, "pack-years"):
        return None
    return [*run[:-1], unwritten("pack years"), run[-1]]
