"""Time windows, and the many ways of saying "when the trial starts"."""

import re

from ml.deepenroll.bounds import Window
from ml.deepenroll.reading.grammar.limits import days_of, is_period, limits_of, range_of
from ml.deepenroll.reading.grammar.rewriting import Rules, merged, values_of
from ml.deepenroll.reading.tokens import Role, Token, Tokens, has
from ml.deepenroll.rules import says
from ml.language.terminology import terminology
from ml.records import Kind

RULES = Rules()


@RULES.on("NUMBER TIME_UNITS")
def _exact_period(run: Tokens) -> Tokens:
    within = [Token(Role.WITHIN)] if run[0].lead.lower() in ("in", "in the") else []
    return within + merged(Role.RANGE, run, (range_of("=", limits_of(run)[0]),))


@RULES.on("PERIOD")
def _in_less_than(run: Tokens) -> Tokens | None:
    is_within = run[0].lead.lower() == "in" and not run[0].value[0].low
    return [Token(Role.WITHIN), run[0]] if is_within else None


@RULES.on("TERM ANCHOR")
def _screening_for_it(run: Tokens) -> Tokens | None:
    """Nobody has cancer for having had "cancer screening"."""
    is_a_test = (
        run[1].text.lower() == "screening" and not run[1].lead and "tumor" in terminology().lineage(run[0].value.term)
    )
    return merged(Role.WORD, run, None) if is_a_test else None


@RULES.on("ANCHOR (WORD | TERM | TREATMENT | LABEL){1,3}")
def _anchor_with_its_drug(run: Tokens) -> Tokens | None:
    """As in "before the first dose of pembrolizumab"."""
    is_unfinished = re.search("(?: of|dose|administration|infusion|injection)$", run[0].text, re.I)
    is_its_object = run[1].lead.lower() in ("", "of", "the")
    return run[:1] if is_unfinished and is_its_object and not _names_an_illness(run) else None


def _names_an_illness(run: Tokens) -> bool:
    return any(one.term.kind in (Kind.CONDITION, Kind.MEASUREMENT) for one in values_of(run, Role.TERM))


@RULES.on("(WITHIN | LAST)+ EVER? PERIOD (BEFORE | EVER | LAST | BETWEEN)? ANCHOR*")
def _within(run: Tokens) -> Tokens | None:
    _, most = days_of(next(filter(is_period, run)))
    return merged(Role.WINDOW, run, Window(None, most)) if most else None


@RULES.on("PERIOD (SINCE | BETWEEN (?= TERM | LAST | EVER | BEGAN)) LAST?")
def _since(run: Tokens) -> Tokens | None:
    least, most = days_of(run[0])
    if least is not None and most in (None, least):
        return merged(Role.CLEAR_FOR, run, Window(None, least))
    return merged(Role.WINDOW, run, Window(least, most))


@RULES.on("(FOR | DURATION)+ PERIOD DURATION? ((BEFORE | EVER | LAST) ANCHOR+)? | PERIOD (DURATION | EVER (?! ANCHOR))")
def _lasting(run: Tokens) -> Tokens | None:
    if is_period(run[0]) and run[-1].text.lower() == "previously":
        return None
    least, most = days_of(next(filter(is_period, run)))
    return merged(Role.WINDOW, run, Window(least) if least == most else Window(least, most, onset=True))


@RULES.on("PERIOD (BEFORE | EVER | LAST) ANCHOR*")
def _ago(run: Tokens) -> Tokens:
    least, most = days_of(run[0])
    return merged(Role.WINDOW, run, Window(None if least == most else least, most))


@RULES.on("""
    WINDOW BEFORE?
    (WORD | TREATMENT | LABEL | NUMBER | ANCHOR | BEGAN | TIMES | TIME_UNITS | DEGREE | TERM | PLANNED){1,6} (?! TERM)
""")
def _unlisted_anchor(run: Tokens) -> Tokens | None:
    """As in "within 4 weeks of the start of induction"."""
    joint = re.search(r"(?:\bof|before|prior to|preceding|from)(?: the)? ?$", f"{run[0].text} {run[1].lead}", re.I)
    is_joined = joint or has(run[1:2], Role.BEFORE)
    is_an_anchor = has(run, Role.ANCHOR, Role.TIME_UNITS) or any(says("in_an_anchor", token.text) for token in run[1:])
    return run[:1] if is_joined and is_an_anchor and not _names_an_illness(run) else None


@RULES.on(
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


@RULES.on("(BEFORE | EVER | BETWEEN | TREATMENT | FOR | TO) ANCHOR+ | ANCHOR ((AND | OR | SLASH) ANCHOR)+")
def _as_of_today(run: Tokens) -> Tokens | None:
    return None if run[0].role is Role.EVER and run[0].text.lower() != "prior" else []
