"""Thresholds and ranges, with those that differ by sex."""

import re
from dataclasses import replace
from itertools import pairwise

from ml.deepenroll.bounds import DAYS_IN, Limit, Range
from ml.deepenroll.reading.grammar.limits import HIGHEST_SCORE, is_period, limits_of, range_of, sharing_units
from ml.deepenroll.reading.grammar.rewriting import Rules, merged, unwritten, values_of
from ml.deepenroll.reading.tokens import Role, Token, Tokens, has, roles_of, text_of, without
from ml.deepenroll.rules import measurement_named, rules, says
from ml.language.terminology import Mention
from ml.records import Kind

RULES = Rules()
_LOWEST_PRESSURE = 40  # Below this a pair of numbers is a dose or an acuity.


@RULES.on("NUMBER SLASH NUMBER COMPARISON_AFTER")
def _out_of_a_total(run: Tokens) -> Tokens | None:
    return [run[0], run[-1]] if _is_a_total(run[0].value[0], run[2]) else None


def _is_a_total(score: float, total: Token) -> bool:
    return says("totals", total.text) and score < total.value[0]


@RULES.on("COMPARISON NUMBER SLASH NUMBER (FOR | TREATMENT)? (MALE | FEMALE | PERSON) (SLASH (MALE | FEMALE))?")
def _one_for_each_sex(run: Tokens) -> Tokens | None:
    """As in "above 450/470 ms for men/women"."""
    sexes = [Role.FEMALE if word.lower()[0] in "wfg" else Role.MALE for word in re.findall(r"\w{3,}", text_of(run[4:]))]
    if len(sexes := sexes[-2:]) < 2 or sexes[0] is sexes[1]:
        return None
    ranges = (merged(Role.RANGE, run[:4], (range_of(run[0].value, limit),))[0] for limit in limits_of(run))
    first, second = ([span, Token(sex, sex.name.lower())] for span, sex in zip(ranges, sexes, strict=True))
    return [*first, Token(Role.COMMA, ","), *second]


@RULES.on("TERM? (COMPARISON NUMBER SLASH NUMBER | NUMBER SLASH NUMBER COMPARISON_AFTER)")
def _blood_pressure(run: Tokens) -> Tokens | None:
    operator = values_of(run, Role.COMPARISON, Role.COMPARISON_AFTER)[0]
    systolic, diastolic = limits_of(run)
    if not systolic.value > diastolic.value >= _LOWEST_PRESSURE:
        return None
    named = [token for token in run if token.role is Role.TERM]
    if not (named and named[0].value.meaning(Kind.MEASUREMENT)):
        named.append(unwritten("blood pressure"))
    return named + merged(
        Role.RANGE, without(run, Role.TERM), (range_of(operator, systolic), range_of(operator, diastolic))
    )


@RULES.on(
    "(?<! TO) (?<! BETWEEN) (COMPARISON)? NUMBER ((COMMA | OR | SLASH | AND)+ NUMBER)+ (?! TIME_UNITS | TIMES | TO)"
)
def _listed_scores(run: Tokens) -> Tokens | None:
    limits = limits_of(run)
    values = [limit.value for limit in limits]
    steps = {later - earlier for earlier, later in pairwise(values)}
    if not steps <= {0.5, 1} or values[-1] > HIGHEST_SCORE or limits[0].unit:
        return None
    return merged(Role.RANGE, run, (Range(limits[0], limits[-1]),)) if run[0].value in ("=", (values[0], "")) else None


@RULES.on("""
    (BETWEEN AGE? COMPARISON? NUMBER TIME_UNITS? AGE? (AND | TO | (?= COMPARISON))
    | NUMBER TIME_UNITS? (?= COMPARISON NUMBER)
    | COMPARISON? NUMBER TIME_UNITS? AGE? TO+
    | AGE NUMBER AND)
    COMPARISON? NUMBER (TIME_UNITS | TIMES? (UPPER | LOWER))?
""")
def _from_to(run: Tokens) -> Tokens | None:
    low, high = limits_of(run)
    operators = values_of(run, Role.COMPARISON)
    if not has(run, Role.TO, Role.AND) and not re.search(r"\bup ?(?:to|until)", text_of(run), re.I):
        return None
    if high.value < low.value <= 0:  # A T-score "between -1 and -2.5".
        low, high = high, low
    if low.unit == high.unit and low.value > high.value:
        return None
    span = Range(replace(low, inclusive=">" not in operators), replace(high, inclusive="<" not in operators))
    return [token for token in run if token.role is Role.AGE] + merged(Role.RANGE, run, (span,))


@RULES.on("""
    COMPARISON AGE? NUMBER TIME_UNITS AGE? COMPARISON_AFTER (?! NUMBER)
    | COMPARISON NUMBER COMPARISON_AFTER (?! NUMBER) | NUMBER COMPARISON_AFTER TIMES UPPER
    | COMPARISON AGE? NUMBER (TIME_UNITS | TIMES? COMPARISON? (UPPER | LOWER) | TIMES? NORMAL)?
    | COMPARISON (UPPER | LOWER)
    | NUMBER (TIME_UNITS AGE? | TIMES? (UPPER | LOWER))? COMPARISON_AFTER TIME_UNITS?
    | NUMBER TIMES COMPARISON UPPER | WITHIN NUMBER TIMES (UPPER | NORMAL)
""")
def _one_sided(run: Tokens) -> Tokens:
    operator = next(iter(values_of(run, Role.COMPARISON, Role.COMPARISON_AFTER)), "<=")
    ages = [token for token in run if token.role is Role.AGE]
    if not ages and re.search("older|younger|age of|turned|not yet", text_of(run), re.I):
        ages = [Token(Role.AGE)]
    return ages + merged(Role.RANGE, without(run, Role.AGE), (range_of(operator, limits_of(run)[0]),))


@RULES.on("TERM [^TERM RANGE]{0,4} COMPARISON NORMAL")
def _on_the_harmless_side(run: Tokens) -> Tokens | None:
    """ "Creatinine < normal" and "platelets > normal" do not say which limit they mean, so no range is made."""
    test = run[0].value.meaning(Kind.MEASUREMENT)
    tests = rules("clinical")["panels"].get(test.id, [test.id]) if test else []
    feared = rules("clinical")["feared_when_low" if run[-2].value in ("<=", ">") else "feared_when_high"]
    is_unclear = run[-2].value != "=" and "within" not in run[-1].text.lower() and any(one in feared for one in tests)
    return [*run[:-2], *merged(Role.NUMBER, run[-2:], (1, "× normal"))] if is_unclear else None


@RULES.on("COMPARISON NORMAL")
def _beside_normal(run: Tokens) -> Tokens | None:
    if "within" in run[1].text.lower() or run[0].value == "=":
        return None
    return _one_sided([run[0], replace(run[1], role=Role.UPPER if run[0].value in ("<=", ">") else Role.LOWER)])


@RULES.on("RANGE GROUP")
def _limit_for_one_sex(run: Tokens) -> Tokens | None:
    """ "Above 1.4 (1.2 for women)" gives the first limit to men."""
    inside = without(run[1].value, Role.FOR, Role.IF, Role.COLON, Role.PERSON)
    own, sex = without(inside, Role.MALE, Role.FEMALE), without(inside, Role.NUMBER, Role.RANGE)
    span = run[0].value[0]
    if len(own) != 1 or roles_of(sex) not in ([Role.MALE], [Role.FEMALE]) or len(span.limits) > 1:
        return None
    if own[0].role is Role.NUMBER:
        limit = replace(span.limits[0], value=own[0].value[0], unit=own[0].value[1] or span.limits[0].unit)
        own = merged(Role.RANGE, own, (Range(span.low and limit, span.high and limit),))
    other = Role.MALE if sex[0].role is Role.FEMALE else Role.FEMALE
    return [run[0], Token(other, other.name.lower()), Token(Role.COMMA, ","), *own, *sex]


@RULES.on("TERM RANGE SEMICOLON FOR? (MALE | FEMALE) (COMMA | COLON)? RANGE")
def _same_test_for_the_other_sex(run: Tokens) -> Tokens:
    return [*run[:-1], run[0], run[-1]]


@RULES.on("(?<= TERM) DESCRIBING RANGE | COUNT NUMBER (?= COLON | ITEMS)")
def _without_an_idle_word(run: Tokens) -> Tokens | None:
    """As in "a BMI that exceeds 30" and "two of the following four:"."""
    return run[:1] if run[0].role is Role.COUNT else run[1:] if run[0].text.lower() in ("that", "which") else None


@RULES.on("RANGE SLASH NUMBER")
def _one_of_a_pair(run: Tokens) -> Tokens | None:
    """Such as an acuity of 20/40. A score out of its total, as in "at least 24/30", is the score."""
    return run[:1] if _is_a_total(run[0].value[0].limits[0].value, run[2]) else merged(Role.WORD, run, None)


@RULES.on("RANGE (GROUP | OR NUMBER (?! MALE | FEMALE | FOR | IF | WITH | TO | TIMES))")
def _restated_in_other_units(run: Tokens) -> Tokens | None:
    match run[2:] or run[1].value:
        case [Token(Role.NUMBER, value=(_, unit))] | [Token(Role.RANGE, value=(Range(limits=(Limit(unit=unit), *_)),))]:
            return run[:1] if unit and unit != run[0].value[0].limits[0].unit else None
    return None


@RULES.on("AGE? (RANGE | PERIOD) AGE? AND AGE? (RANGE | PERIOD) AGE?")
def _ages_without_their_signs(run: Tokens) -> Tokens | None:
    """Text that has been pasted may turn both "≥" and "≤" into "="."""
    (first, *_), (second, *_) = values_of(run, Role.RANGE)
    if not has(run, Role.AGE) or first.low != first.high or second.low != second.high:
        return None
    low, high = sharing_units([first.low, second.high])
    is_a_span = low.unit == high.unit and low.value < high.value
    return [Token(Role.AGE, "age"), *merged(Role.RANGE, run, (Range(low, high),))] if is_a_span else None


@RULES.on("BETWEEN? (RANGE | PERIOD) AGE? (AND | BUT | COMMA | TO)* AGE? (RANGE | PERIOD)")
def _two_sided(run: Tokens) -> Tokens | None:
    first, second = values_of(run, Role.RANGE)
    lows = [span.low for span in (*first, *second) if span.low]
    highs = [span.high for span in (*first, *second) if span.high]
    if len(lows) != 1 or len(highs) != 1 or is_period(run[-1]) > (first[0].limits[0].unit in ("", *DAYS_IN)):
        return None
    low, high = sharing_units([*lows, *highs])
    least, most = (limit.value * DAYS_IN.get(limit.unit, 1) for limit in (low, high))
    if least >= most and (is_period(run[-1]) or (low.unit, low.scale) == (high.unit, high.scale)):
        return None
    return [token for token in run if token.role is Role.AGE] + merged(Role.RANGE, run, (Range(low, high),))


@RULES.on("(RANGE | PERIOD) (WORD | TERM | LABEL | TIMES){0,2} SLASH? TIME_UNITS")
def _rate(run: Tokens) -> Tokens | None:
    """ "Over 3 stools a day" is a value of its own. "Two days a week" is no duration."""
    counted, period = without(run[1:-1], Role.SLASH), run[-1]
    if not (has(run, Role.SLASH) or says("before_a_rate", period.lead)):
        return None
    span, unit = run[0].value[0], run[0].value[0].limits[0].unit
    if is_period(run[0]) or has(counted, Role.TIMES):
        unit = f"{unit or 'time'}s per {period.value}"
        return merged(Role.RANGE, run, (Range(*(one and replace(one, unit=unit) for one in (span.low, span.high))),))
    if unit or not counted:
        return None
    name = f"{text_of(counted)} per {period.value}"
    return [Token(Role.TERM, name, Mention(0, 0, measurement_named(name, "")), run[0].lead), replace(run[0], lead="")]


@RULES.on("SLASH TIME_UNITS | (?<= RANGE) SLASH (WORD | ABNORMAL)")
def _rest_of_a_unit(run: Tokens) -> Tokens | None:
    """What is left of a unit joins no list: "20 mg/d", "15/high-power field"."""
    is_attached = run[0].place.end == run[1].place.start or run[1].role is Role.TIME_UNITS
    return [replace(run[1], role=Role.WORD, value=None, lead="per")] if is_attached and not run[1].lead else None


@RULES.on("(TERM | AGE) COLON (RANGE | PERIOD)")
def _labelled_value(run: Tokens) -> Tokens | None:
    return without(run, Role.COLON) if run[0].role is Role.AGE or run[0].value.meaning(Kind.MEASUREMENT) else None


@RULES.on("(WITHIN | BETWEEN) RANGE")
def _within_a_range(run: Tokens) -> Tokens | None:
    return run[1:] if len(run[1].value[0].limits) > 1 else None


@RULES.on("(?<= AGE) TO (RANGE | PERIOD) | WITHIN PERIOD (?= AGE)")
def _led_to_an_age(run: Tokens) -> Tokens | None:
    """As in "age - 18-80" and "within 21 to 90 years of age"."""
    return run[1:] if run[0].text == "-" or len(run[1].value[0].limits) > 1 else None


@RULES.on("(?<! TERM) RANGE OR PERIOD AGE")
def _ages_that_share_their_unit(run: Tokens) -> Tokens | None:
    """As in "under 18 or over 80 years old"."""
    return None if run[0].value[0].limits[0].unit else [run[0], run[-1], *run[1:]]


@RULES.on("BETWEEN AGE? NUMBER TIME_UNITS? AGE? (?= $ | ANCHOR | WITH | COMMA)")
def _from_an_age(run: Tokens) -> Tokens | None:
    is_open_ended = run[0].text.lower() == "from" and has(run, Role.AGE)
    return _one_sided([Token(Role.COMPARISON, run[0].text, ">="), *run[1:]]) if is_open_ended else None


@RULES.on("AGE (OUTSIDE | NOT) (RANGE | PERIOD)")
def _age_outside(run: Tokens) -> Tokens | None:
    span = run[2].value[0]
    if not (span.low and span.high):
        return None
    below, above = (
        merged(Role.RANGE, run, (_the_other_side(side),)) for side in (Range(span.low), Range(None, span.high))
    )
    return [run[0], *below, Token(Role.OR, "or"), run[0], *above]


@RULES.on("(?<= TERM | GROUP) MUST_NOT RANGE | (?<= TERM) NOT RANGE")
def _outside(run: Tokens) -> Tokens:
    must = [replace(run[0], role=Role.MUST)] if run[0].role is Role.MUST_NOT else []
    if len(run[1].value[0].limits) > 1:
        return [*must, replace(run[0], role=Role.OUTSIDE), run[1]]
    return must + merged(Role.RANGE, run, tuple(map(_the_other_side, run[1].value)))


def _the_other_side(span: Range) -> Range:
    return Range(*(limit and replace(limit, inclusive=not limit.inclusive) for limit in (span.high, span.low)))
