"""The grammar of quantities: runs of tokens become ranges, time windows and counts, and brackets become groups."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache

from ml.deepenroll.clauses import DAYS_IN, Limit, Range, Scale, Window
from ml.deepenroll.reading.lexing import words_of
from ml.deepenroll.reading.tokens import Role, Token, Tokens, has, roles_of, text_of, without
from ml.deepenroll.rules import says
from ml.language.terminology import Mention, terminology
from ml.records import Kind

DEEPEST_BRACKETS = 4
_PERIOD = chr(0x100)  # Stands for a range whose unit is one of time.
_FLIPPED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "="}
_HIGHEST_SCORE = 10
_LONGEST_DAYS = 100_000
_LOWEST_PRESSURE = 40  # Below this a pair of numbers is a dose or an acuity.

Rewrite = Callable[[Tokens], Tokens | None]
_GRAMMAR: list[tuple[re.Pattern[str], Rewrite]] = []


def tokens_of(text: str) -> Tokens:
    """The tokens that the parser reads: no filler, and brackets nested."""
    return list(_tokens_of(text))


@lru_cache(maxsize=1_024)
def _tokens_of(text: str) -> Tokens:
    """Headings and qualifiers come again and again."""
    return _grouped(list(words_of(text)))


def range_of(operator: str, limit: Limit) -> Range:
    limit = replace(limit, inclusive="=" in operator)
    return Range(None if "<" in operator else limit, None if ">" in operator else limit)


def is_period(token: Token) -> bool:
    return token.role is Role.RANGE and all(limit.unit in DAYS_IN for limit in token.value[0].limits)


def days_of(period: Token) -> tuple[int | None, int | None]:
    """The least and the most days in a period, each rounded outwards."""
    span: Range = period.value[0]
    least, most = (
        min(limit.value * DAYS_IN[limit.unit], _LONGEST_DAYS) if limit else None for limit in (span.low, span.high)
    )
    if least is not None and least == most:
        return math.ceil(least), math.ceil(least)
    return None if least is None else math.floor(least), None if most is None else math.ceil(most)


def _grouped(words: Tokens) -> Tokens:
    stack: list[Tokens] = [[]]
    closing = [Token(Role.CLOSE)] * DEEPEST_BRACKETS
    for word in (*words, *closing):
        if word.role is Role.OPEN and len(stack) <= DEEPEST_BRACKETS:
            stack.append([])
        elif word.role is Role.CLOSE and len(stack) > 1:
            inside = stack.pop()
            stack[-1] += _as_group(inside, stack[-1])
        elif word.role not in (Role.OPEN, Role.CLOSE):
            stack[-1].append(word)
    return _rewritten(stack[0])


def _as_group(inside: Tokens, before: Tokens) -> Tokens:
    """Nothing, where the brackets only restate what came before them, as in "six (6)"."""
    said = without(inside, Role.FILLER, Role.ANCHOR)
    if not said or (before and roles_of(said) == [before[-1].role] and said[0].value == before[-1].value):
        return []
    return [Token(Role.GROUP, f"({text_of(inside)})", _rewritten(inside))]


def _rewritten(words: Tokens) -> Tokens:
    tokens = _without_filler(list(_counted(words)))
    letters = _letters(tokens)
    for pattern, rewrite in _GRAMMAR:
        for found in reversed(list(pattern.finditer(letters))) if pattern.search(letters) else ():
            if (new := rewrite(tokens[found.start() : found.end()])) is not None:
                tokens[found.start() : found.end()] = new
                letters = letters[: found.start()] + _letters(new) + letters[found.end() :]
    return without(tokens, Role.ANCHOR)


def _without_filler(words: Tokens) -> Tokens:
    tokens, lead = [], []
    for word in words:
        if word.role is Role.FILLER:
            lead.append(word.text)
        else:
            tokens.append(replace(word, lead=" ".join(lead)) if lead else word)
            lead = []
    return tokens


def _counted(words: Tokens) -> Iterator[Token]:
    """Mark "any of the following" and "at least two of" before their small words are dropped as filler."""
    for position, word in enumerate(words):
        before, after = words[max(0, position - 3) : position], without(words[position + 1 : position + 4], Role.FILLER)
        said = {earlier.text.lower() for earlier in before}
        if (
            word.role is Role.FOLLOWING
            and said & {"any", "either", "all", "both", "each"}
            and not has(before, Role.NUMBER)
        ):
            yield Token(Role.COUNT, word.text, 1 if said & {"any", "either"} else None)
        elif (
            word.text == "of"
            and _ends_in_a_count(before)
            and not has(after, Role.FOLLOWING)
            and not has(after[:1], Role.NUMBER)
        ):
            yield replace(word, role=Role.FOLLOWING)
        else:
            yield word


def _ends_in_a_count(words: Tokens) -> bool:
    """As "at least 2" and "two or more" do, but not "type 2" or "ECOG at least 2"."""
    roles = roles_of(words)
    if roles[-2:] in ([Role.COMPARISON, Role.NUMBER], [Role.NUMBER, Role.COMPARISON_AFTER]):
        return Role.TERM not in roles and not _values(words, Role.NUMBER)[-1][1]
    return roles[-1:] == [Role.NUMBER] and words[-1].text.lower() in ("one", "two", "three")


def _letters(tokens: Tokens) -> str:
    return "".join(_PERIOD if is_period(token) else chr(0x100 + token.role) for token in tokens)


def _rule(pattern: str) -> Callable[[Rewrite], Rewrite]:
    """Rules apply in the order written. A pattern is a regular expression over roles; returning None declines."""
    letters = re.sub(r"[A-Z_]+", lambda name: _PERIOD if name[0] == "PERIOD" else chr(0x100 + Role[name[0]]), pattern)

    def register(rewrite: Rewrite) -> Rewrite:
        _GRAMMAR.append((re.compile(letters, re.VERBOSE), rewrite))
        return rewrite

    return register


def _values(run: Tokens, *roles: Role) -> list:
    return [token.value for token in run if token.role in roles]


def _one(role: Role, run: Tokens, value: object) -> Tokens:
    return [Token(role, text_of(run), value, run[0].lead, run[0].place.through(run[-1].place))]


def _limits(run: Tokens) -> list[Limit]:
    """Each number's limit. A unit or a limit of normal also covers the bare numbers before it."""
    limits: list[Limit] = []
    for token in run:
        if token.role is Role.NUMBER:
            limits.append(Limit(token.value[0], unit=token.value[1]))
        elif token.role is Role.TIME_UNITS:
            limits[-1] = replace(limits[-1], unit=token.value)
        elif token.role in (Role.UPPER, Role.LOWER, Role.NORMAL):
            last = limits.pop() if limits else Limit(1)
            scale = Scale.LOWER if token.role is Role.LOWER else Scale.UPPER
            limits.append(Limit(last.value / 100 if last.unit == "%" else last.value, scale=scale))
    return _sharing_units(limits)


def _sharing_units(limits: list[Limit]) -> list[Limit]:
    given = next((limit for limit in reversed(limits) if limit.unit or limit.scale), limits[-1])
    return [one if one.unit or one.scale else replace(one, unit=given.unit, scale=given.scale) for one in limits]


@_rule("COMMA? (EXAMPLES | DEFINED) (COMMA | COLON)*")
def _without_pauses(run: Tokens) -> Tokens:
    return without(run, Role.COMMA, Role.COLON)


@_rule("TERM [^TERM COMPARISON COMPARISON_AFTER]{0,8} (COMPARISON | COMPARISON_AFTER)")
def _better_or_worse(run: Tokens) -> Tokens | None:
    """Listed as if more were better, which on some scales it is not."""
    if not re.search("better|worse", run[-1].text, re.I) or not says("lower_is_better", run[0].value.term.id):
        return None
    return [*run[:-1], replace(run[-1], value=_FLIPPED[run[-1].value])]


@_rule("COMPARISON_AFTER AGE? NUMBER")
def _another_comparison(run: Tokens) -> Tokens | None:
    """ "Below 50 or above 110" is not "50 or above"."""
    joiner, _, sign = run[0].text.partition(" ")
    if not sign:
        return None
    return [Token(Role[joiner.upper()], joiner), Token(Role.COMPARISON, sign, run[0].value[0]), *run[1:]]


@_rule("(?<= TERM | NUMBER | WORD) TREATMENT (WORD | NUMBER | TO | LABEL){1,6} (?! COMPARISON)")
def _on_a_scale(run: Tokens) -> Tokens | None:
    """As in "above 4 on a 0-10 rating scale"."""
    return [] if run[0].text == "on" and any(says("in_a_scale", token.text) for token in run) else None


@_rule("COMPARISON? NUMBER COMPARISON_AFTER? NUMBER? (LABEL | WORD)? FOLLOWING")
def _count(run: Tokens) -> Tokens | None:
    count, unit = _values(run, Role.NUMBER)[0]
    if unit or not 1 <= count <= _HIGHEST_SCORE or any("<" in sign for sign in _values(run, Role.COMPARISON)):
        return None
    return _one(Role.COUNT, run, int(count) + (">" in _values(run, Role.COMPARISON)))


@_rule("(COMPARISON NUMBER | NUMBER COMPARISON_AFTER) WORD? LABEL+ (GROUP | COLON)")
def _count_of_features(run: Tokens) -> Tokens | None:
    """As in "two or more risk factors (gout, asthma, obesity)"."""
    listed = run[-1].value if run[-1].role is Role.GROUP else []
    if not re.search("factor|feature|comorbid|condition|criteri", text_of(run[:-1] if listed else run), re.I):
        return None
    if not (count := _count(run)) or not (has(listed, Role.COMMA) or has(run[-1:], Role.COLON)):
        return None
    return [*count, Token(Role.COLON, ":"), *without(listed, Role.EXAMPLES, Role.DEFINED)]


@_rule("NUMBER SLASH NUMBER COMPARISON_AFTER")
def _out_of_a_total(run: Tokens) -> Tokens | None:
    return [run[0], run[-1]] if _is_a_total(run[0].value[0], run[2]) else None


def _is_a_total(score: float, total: Token) -> bool:
    return says("totals", total.text) and score < total.value[0]


@_rule("(?<! NUMBER) (?<! TIME_UNITS) COMPARISON TERM NUMBER")
def _sign_before_the_name(run: Tokens) -> Tokens | None:
    return [run[1], run[0], run[2]] if run[1].value.meaning(Kind.MEASUREMENT) else None


@_rule("NUMBER TIME_UNITS AND? NUMBER TIME_UNITS")
def _weeks_and_days(run: Tokens) -> Tokens | None:
    (weeks, _), (days, _) = _values(run, Role.NUMBER)
    if _values(run, Role.TIME_UNITS) != ["week", "day"] or days >= DAYS_IN["week"]:
        return None
    return [*_one(Role.NUMBER, run, (round(weeks + days / DAYS_IN["week"], 2), "")), replace(run[1], text="")]


@_rule("(UPPER | LOWER) TIMES NUMBER")
def _multiple_written_backwards(run: Tokens) -> Tokens:
    return run[::-1]


@_rule("NUMBER? (WITHIN | LAST)+ TIME_UNITS")
def _the_last_year(run: Tokens) -> Tokens:
    if roles_of(run[:2]) == [Role.NUMBER, Role.LAST] and not run[1].lead and " " not in run[1].text:
        return [run[1], run[0], run[-1]]  # "The 3 previous months".
    return [*run[:-1], Token(Role.NUMBER, "", (1, "")), run[-1]]


@_rule("NUMBER TIME_UNITS? COMPARISON (TERM | AGE) (?= COMPARISON NUMBER)")
def _limit_before_the_name(run: Tokens) -> Tokens | None:
    if "<" not in run[-2].value:
        return None
    return [run[-1], replace(run[-2], value=_FLIPPED[run[-2].value]), *run[:-2]]


@_rule("COMPARISON NUMBER SLASH NUMBER (FOR | TREATMENT)? (MALE | FEMALE | PERSON) (SLASH (MALE | FEMALE))?")
def _one_for_each_sex(run: Tokens) -> Tokens | None:
    """As in "above 450/470 ms for men/women"."""
    sexes = [Role.FEMALE if word.lower()[0] in "wfg" else Role.MALE for word in re.findall(r"\w{3,}", text_of(run[4:]))]
    if len(sexes := sexes[-2:]) < 2 or sexes[0] is sexes[1]:
        return None
    ranges = (_one(Role.RANGE, run[:4], (range_of(run[0].value, limit),))[0] for limit in _limits(run))
    first, second = ([span, Token(sex, sex.name.lower())] for span, sex in zip(ranges, sexes, strict=True))
    return [*first, Token(Role.COMMA, ","), *second]


@_rule("TERM? (COMPARISON NUMBER SLASH NUMBER | NUMBER SLASH NUMBER COMPARISON_AFTER)")
def _blood_pressure(run: Tokens) -> Tokens | None:
    operator = _values(run, Role.COMPARISON, Role.COMPARISON_AFTER)[0]
    systolic, diastolic = _limits(run)
    if not systolic.value > diastolic.value >= _LOWEST_PRESSURE:
        return None
    named = [token for token in run if token.role is Role.TERM]
    if not (named and named[0].value.meaning(Kind.MEASUREMENT)):
        named.append(Token(Role.TERM, "", Mention(0, 0, terminology()["blood pressure"])))
    return named + _one(
        Role.RANGE, without(run, Role.TERM), (range_of(operator, systolic), range_of(operator, diastolic))
    )


@_rule("(?<! TO) (?<! BETWEEN) (COMPARISON)? NUMBER ((COMMA | OR | SLASH | AND)+ NUMBER)+ (?! TIME_UNITS | TIMES | TO)")
def _listed_scores(run: Tokens) -> Tokens | None:
    limits = _limits(run)
    values = [limit.value for limit in limits]
    if values != [values[0] + step for step in range(len(values))] or values[-1] > _HIGHEST_SCORE or limits[0].unit:
        return None
    return _one(Role.RANGE, run, (Range(limits[0], limits[-1]),)) if run[0].value in ("=", (values[0], "")) else None


@_rule("""
    (BETWEEN AGE? COMPARISON? NUMBER TIME_UNITS? AGE? (AND | TO | (?= COMPARISON))
    | NUMBER TIME_UNITS? (?= COMPARISON NUMBER)
    | COMPARISON? NUMBER TIME_UNITS? AGE? TO+
    | AGE NUMBER AND)
    COMPARISON? NUMBER (TIME_UNITS | TIMES? (UPPER | LOWER))?
""")
def _from_to(run: Tokens) -> Tokens | None:
    low, high = _limits(run)
    operators = _values(run, Role.COMPARISON)
    if not has(run, Role.TO, Role.AND) and not re.search(r"\bup ?(?:to|until)", text_of(run), re.I):
        return None
    if low.unit == high.unit and low.value > high.value:
        return None
    span = Range(replace(low, inclusive=">" not in operators), replace(high, inclusive="<" not in operators))
    return [token for token in run if token.role is Role.AGE] + _one(Role.RANGE, run, (span,))


@_rule("""
    COMPARISON AGE? NUMBER TIME_UNITS AGE? COMPARISON_AFTER (?! NUMBER)
    | COMPARISON AGE? NUMBER (TIME_UNITS | TIMES? COMPARISON? (UPPER | LOWER) | TIMES? NORMAL)?
    | COMPARISON (UPPER | LOWER)
    | NUMBER (TIME_UNITS AGE? | TIMES? (UPPER | LOWER))? COMPARISON_AFTER TIME_UNITS?
    | NUMBER TIMES COMPARISON UPPER | WITHIN NUMBER TIMES (UPPER | NORMAL)
""")
def _one_sided(run: Tokens) -> Tokens:
    operator = next(iter(_values(run, Role.COMPARISON, Role.COMPARISON_AFTER)), "<=")
    ages = [token for token in run if token.role is Role.AGE]
    if not ages and re.search("older|younger|age of|turned|not yet", text_of(run), re.I):
        ages = [Token(Role.AGE)]
    return ages + _one(Role.RANGE, without(run, Role.AGE), (range_of(operator, _limits(run)[0]),))


@_rule("RANGE GROUP")
def _limit_for_one_sex(run: Tokens) -> Tokens | None:
    """ "Above 1.4 (1.2 for women)" gives the first limit to men."""
    inside = without(run[1].value, Role.FOR, Role.IF, Role.COLON, Role.PERSON)
    own, sex = without(inside, Role.MALE, Role.FEMALE), without(inside, Role.NUMBER, Role.RANGE)
    span = run[0].value[0]
    if len(own) != 1 or roles_of(sex) not in ([Role.MALE], [Role.FEMALE]) or len(span.limits) > 1:
        return None
    if own[0].role is Role.NUMBER:
        limit = replace(span.limits[0], value=own[0].value[0], unit=own[0].value[1] or span.limits[0].unit)
        own = _one(Role.RANGE, own, (Range(span.low and limit, span.high and limit),))
    other = Role.MALE if sex[0].role is Role.FEMALE else Role.FEMALE
    return [run[0], Token(other, other.name.lower()), Token(Role.COMMA, ","), *own, *sex]


@_rule("TERM RANGE SEMICOLON FOR? (MALE | FEMALE) (COMMA | COLON)? RANGE")
def _same_test_for_the_other_sex(run: Tokens) -> Tokens:
    return [*run[:-1], run[0], run[-1]]


@_rule("(?<= TERM) DESCRIBING RANGE | COUNT NUMBER (?= COLON | ITEMS)")
def _without_an_idle_word(run: Tokens) -> Tokens | None:
    """As in "a BMI that exceeds 30" and "two of the following four:"."""
    return run[:1] if run[0].role is Role.COUNT else run[1:] if run[0].text.lower() in ("that", "which") else None


@_rule("TERM GROUP")
def _numbered_types(run: Tokens) -> Tokens | None:
    """As in "diabetes (type 1 or 2)"."""
    if not re.fullmatch(r"\((?:either )?type(?:s| |type|or|and|[,/\dI])+\)", run[1].text, re.I):
        return None
    names = [
        tokens_of(f"type {number.text} {run[0].text}") for number in words_of(run[1].text) if number.role is Role.NUMBER
    ]
    is_each_a_term = names and all(roles_of(name) == [Role.TERM] for name in names)
    return [token for name in names for token in (Token(Role.OR, "or"), *name)][1:] if is_each_a_term else None


@_rule("RANGE SLASH NUMBER")
def _one_of_a_pair(run: Tokens) -> Tokens | None:
    """Such as an acuity of 20/40. A score out of its total, as in "at least 24/30", is the score."""
    return run[:1] if _is_a_total(run[0].value[0].limits[0].value, run[2]) else _one(Role.WORD, run, None)


@_rule("RANGE GROUP")
def _restated_in_other_units(run: Tokens) -> Tokens | None:
    match run[1].value:
        case [Token(Role.NUMBER, value=(_, unit))] | [Token(Role.RANGE, value=(Range(limits=(Limit(unit=unit), *_)),))]:
            return run[:1] if unit and unit != run[0].value[0].limits[0].unit else None
    return None


@_rule("BETWEEN? (RANGE | PERIOD) AGE? (AND | BUT | COMMA | TO)* AGE? (RANGE | PERIOD)")
def _two_sided(run: Tokens) -> Tokens | None:
    first, second = _values(run, Role.RANGE)
    lows = [span.low for span in (*first, *second) if span.low]
    highs = [span.high for span in (*first, *second) if span.high]
    if len(lows) != 1 or len(highs) != 1 or is_period(run[-1]) > (first[0].limits[0].unit in ("", *DAYS_IN)):
        return None
    low, high = _sharing_units([*lows, *highs])
    if (low.unit, low.scale) == (high.unit, high.scale) and low.value >= high.value:
        return None
    return [token for token in run if token.role is Role.AGE] + _one(Role.RANGE, run, (Range(low, high),))


@_rule("(TERM | AGE) COLON (RANGE | PERIOD)")
def _labelled_value(run: Tokens) -> Tokens | None:
    return without(run, Role.COLON) if run[0].role is Role.AGE or run[0].value.meaning(Kind.MEASUREMENT) else None


@_rule("(WITHIN | BETWEEN) RANGE")
def _within_a_range(run: Tokens) -> Tokens | None:
    return run[1:] if len(run[1].value[0].limits) > 1 else None


@_rule("AGE (OUTSIDE | NOT) (RANGE | PERIOD)")
def _age_outside(run: Tokens) -> Tokens | None:
    span = run[2].value[0]
    if not (span.low and span.high):
        return None
    below, above = (
        _one(Role.RANGE, run, (_the_other_side(side),)) for side in (Range(span.low), Range(None, span.high))
    )
    return [run[0], *below, Token(Role.OR, "or"), run[0], *above]


@_rule("(?<= TERM | GROUP) MUST_NOT RANGE | (?<= TERM) NOT RANGE")
def _outside(run: Tokens) -> Tokens:
    must = [replace(run[0], role=Role.MUST)] if run[0].role is Role.MUST_NOT else []
    if len(run[1].value[0].limits) > 1:
        return [*must, replace(run[0], role=Role.OUTSIDE), run[1]]
    return must + _one(Role.RANGE, run, tuple(map(_the_other_side, run[1].value)))


def _the_other_side(span: Range) -> Range:
    return Range(*(limit and replace(limit, inclusive=not limit.inclusive) for limit in (span.high, span.low)))


@_rule("NUMBER TIME_UNITS")
def _exact_period(run: Tokens) -> Tokens:
    within = [Token(Role.WITHIN)] if run[0].lead.lower() in ("in", "in the") else []
    return within + _one(Role.RANGE, run, (range_of("=", _limits(run)[0]),))


@_rule("ANCHOR (WORD | TERM | TREATMENT | LABEL){1,3}")
def _anchor_with_its_drug(run: Tokens) -> Tokens | None:
    """As in "before the first dose of pembrolizumab"."""
    is_unfinished = run[0].text.lower().endswith((" of", "dose", "administration", "infusion", "injection")) and run[
        1
    ].lead.lower() in ("", "of", "the")
    return (
        run[:1]
        if is_unfinished and not any(one.term.kind is Kind.CONDITION for one in _values(run, Role.TERM))
        else None
    )


@_rule("(WITHIN | LAST)+ EVER? PERIOD (BEFORE | EVER | LAST | BETWEEN)? ANCHOR*")
def _within(run: Tokens) -> Tokens | None:
    least, most = days_of(next(filter(is_period, run)))
    return _one(Role.WINDOW, run, Window(None, most)) if most and least in (None, most) else None


@_rule("PERIOD (SINCE | BETWEEN (?= TERM | LAST | EVER | BEGAN)) LAST?")
def _since(run: Tokens) -> Tokens | None:
    least, most = days_of(run[0])
    if least is not None and most in (None, least):
        return _one(Role.CLEAR_FOR, run, Window(None, least))
    return _one(Role.WINDOW, run, Window(least, most))


@_rule("(FOR | DURATION)+ PERIOD DURATION? ((BEFORE | EVER | LAST) ANCHOR+)? | PERIOD (DURATION | EVER (?! ANCHOR))")
def _lasting(run: Tokens) -> Tokens:
    least, most = days_of(next(filter(is_period, run)))
    return _one(Role.WINDOW, run, Window(least) if least == most else Window(least, most, onset=True))


@_rule("PERIOD (BEFORE | EVER | LAST) ANCHOR*")
def _ago(run: Tokens) -> Tokens:
    least, most = days_of(run[0])
    return _one(Role.WINDOW, run, Window(None if least == most else least, most))


@_rule("WINDOW BEFORE? (WORD | TREATMENT | LABEL | NUMBER | ANCHOR | BEGAN | TIMES | TIME_UNITS){1,6} (?! TERM)")
def _unlisted_anchor(run: Tokens) -> Tokens | None:
    """As in "within 4 weeks of the start of induction"."""
    is_joined = re.search(r"(?:\bof|before|prior to|preceding|from)(?: the)? ?$", f"{run[0].text} {run[1].lead}", re.I)
    is_joined = is_joined or has(run[1:2], Role.BEFORE)
    is_an_anchor = has(run, Role.ANCHOR, Role.TIME_UNITS) or any(says("in_an_anchor", token.text) for token in run[1:])
    return run[:1] if is_joined and is_an_anchor else None


@_rule(
    "(TREATMENT | BETWEEN | BEFORE)? (TIMES | TIME_UNITS | WORD) (WORD | ASK | ANCHOR | TREATMENT | LABEL | BEGAN){1,5}"
)
def _unlisted_moment(run: Tokens) -> Tokens | None:
    """As in "on the day of the first visit"."""
    first = int(run[0].role in (Role.TREATMENT, Role.BETWEEN, Role.BEFORE))
    moment, *rest = run[first:]
    if not says("moments", moment.text) or not (rest[0].lead.startswith("of") or has(rest[:1], Role.ANCHOR)):
        return None
    is_an_anchor = has(rest, Role.ANCHOR, Role.ASK) or any(says("in_an_anchor", token.text) for token in rest)
    return [] if is_an_anchor and not has(rest, Role.BEGAN) else None


@_rule("(BEFORE | EVER | BETWEEN | TREATMENT | FOR | TO) ANCHOR+ | ANCHOR ((AND | OR | SLASH) ANCHOR)+")
def _as_of_today(run: Tokens) -> Tokens | None:
    return None if run[0].role is Role.EVER and run[0].text.lower() != "prior" else []
