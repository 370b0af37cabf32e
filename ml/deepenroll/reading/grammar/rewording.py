"""Puts words into the order and the form that the later rules expect."""

import re
from dataclasses import replace

from ml.deepenroll.bounds import DAYS_IN
from ml.deepenroll.reading.grammar.limits import FLIPPED
from ml.deepenroll.reading.grammar.rewriting import Rules, merged, values_of
from ml.deepenroll.reading.lexing import words_of
from ml.deepenroll.reading.tokens import Role, Token, Tokens, has, roles_of, text_of, without
from ml.deepenroll.rules import rules, says
from ml.language.terminology import Mention, terminology
from ml.records import Kind

RULES = Rules()
_WHO = "(PERSON | MALE | FEMALE | AGE_GROUP)"
_AN_AGE = re.compile(r"\bage\b", re.I)
_TAKES_AN_OBJECT = re.compile(r"\b(?:with|by|has|have|had|having|(?:to|as)(?= a))(?: the| an?(?: \w+){0,2})?\Z", re.I)


@RULES.on("COMMA? (EXAMPLES | DEFINED) (COMMA | COLON)*")
def _without_pauses(run: Tokens) -> Tokens:
    return without(run, Role.COMMA, Role.COLON)


@RULES.on("TERM [^TERM COMPARISON COMPARISON_AFTER]{0,8} (COMPARISON | COMPARISON_AFTER)")
def _better_or_worse(run: Tokens) -> Tokens | None:
    """Listed as if more were better, which on some scales it is not."""
    if not re.search("better|worse", run[-1].text, re.I) or not says("lower_is_better", run[0].value.term.id):
        return None
    return [*run[:-1], replace(run[-1], value=FLIPPED[run[-1].value])]


@RULES.on("(?<= COMPARISON | BETWEEN | AND | TO) TO NUMBER")
def _below_zero(run: Tokens) -> Tokens | None:
    dash, (number, unit) = run[0], run[1].value
    is_a_minus = dash.text in "-–" and dash.place.end == run[1].place.start
    return [replace(run[1], text=f"-{run[1].text}", value=(-number, unit), lead=dash.lead)] if is_a_minus else None


@RULES.on("MUST NUMBER TIME_UNITS AGE (?! COMPARISON_AFTER | TO | AND | OR)")
def _must_be_of_age(run: Tokens) -> Tokens | None:
    is_of_age = run[2].value == "year" and run[1].value[0] in rules("clinical")["ages_of_majority"]
    return [run[0], Token(Role.COMPARISON, "", ">="), *run[1:]] if is_of_age and run[1].lead == "be" else None


@RULES.on("(BEFORE | SINCE) NUMBER TIME_UNITS TERM")
def _before_a_week_of_gestation(run: Tokens) -> Tokens | None:
    if run[-1].value.term.id != "gestational age":
        return None
    return [replace(run[0], role=Role.COMPARISON, value="<" if run[0].role is Role.BEFORE else ">="), *run[1:]]


@RULES.on("COMPARISON AGE_GROUP")
def _under_age(run: Tokens) -> Tokens | None:
    if run[1].value != "adult" or not _AN_AGE.search(run[1].text):
        return None
    return merged(Role.AGE_GROUP, run, "child" if run[0].value == "<" else "adult")


@RULES.on("(^ | .) WORD{0,2} (AGE_GROUP | MALE | FEMALE) (?! TERM | LABEL | PERSON | CHILDBEARING)")
def _someone_else(run: Tokens) -> Tokens | None:
    """As in "lives with an infant", "brought by an adult" and "teachers of children"."""
    *before, who = run
    lead_in = " ".join(filter(None, [run[0].lead if before else "", text_of(before), who.lead]))
    is_an_object = _TAKES_AN_OBJECT.search(lead_in) or (has(before[-1:], Role.WORD) and who.lead == "of")
    return merged(Role.OTHER_PERSON, run, None) if is_an_object and not _AN_AGE.search(who.text) else None


@RULES.on(f"({_WHO} (COMMA | AND | OR)+)+ {_WHO} (?! MALE | FEMALE)")
def _several_kinds_of_people(run: Tokens) -> Tokens | None:
    """ "Women and children" are two groups, whereas "female and adolescent" is one person."""
    people = without(run, Role.COMMA, Role.AND, Role.OR)
    of_any_age = without(people, Role.AGE_GROUP)
    are_plural = all(one.text.lower().endswith(("en", "s")) for one in people)
    if not (of_any_age and are_plural and has(people, Role.AGE_GROUP) and has(run[-2:], Role.AND, Role.OR)):
        return None
    # In "children and patients with gout", only the words that follow say who the last group are.
    is_set_apart = people[-1].role is Role.PERSON and people[-1].text.isalpha()
    if has(of_any_age, Role.PERSON) and not is_set_apart:
        return merged(Role.PERSON, run, None)
    return [token for one in people for token in (Token(Role.OR, "or"), one)][1:]


@RULES.on("AGE_GROUP ((COMMA | AND | OR | SLASH)+ AGE_GROUP)+")
def _several_age_groups(run: Tokens) -> Tokens:
    """They describe one patient, who may be in any."""
    return [token for token in run if token.role is Role.AGE_GROUP]


@RULES.on("^ COMPARISON NUMBER TIME_UNITS (EVER | LAST | NOW)? (?= TERM)")
def _ceiling_on_treatment(run: Tokens) -> Tokens | None:
    """ "No more than 6 months of prior estrogen" does not ask for any."""
    if not says("ceilings", run[0].text) and not (
        "<" in run[0].value and run[-1].text.lower() in ("prior", "previous")
    ):
        return None
    return [Token(Role.NOT), Token(Role.DEGREE, f"for more than {text_of(run[1:3])}"), *run[3:]]


@RULES.on("COMPARISON_AFTER AGE? NUMBER")
def _another_comparison(run: Tokens) -> Tokens | None:
    """ "Below 50 or above 110" is not "50 or above"."""
    joiner, _, sign = run[0].text.partition(" ")
    if not sign:
        return None
    return [Token(Role[joiner.upper()], joiner), Token(Role.COMPARISON, sign, run[0].value[0]), *run[1:]]


@RULES.on("(?<= TERM | NUMBER | WORD) TREATMENT (WORD | NUMBER | TO | LABEL){1,6} (?! COMPARISON)")
def _on_a_scale(run: Tokens) -> Tokens | None:
    """As in "above 4 on a 0-10 rating scale"."""
    return [] if run[0].text == "on" and any(says("in_a_scale", token.text) for token in run) else None


@RULES.on("TERM GROUP")
def _numbered_types(run: Tokens) -> Tokens | None:
    """As in "diabetes (type 1 or 2)"."""
    if not re.fullmatch(r"\((?:either )?type(?:s| |type|or|and|[,/\dI])+\)", run[1].text, re.I):
        return None
    numbers = (word.text for word in words_of(run[1].text) if word.role is Role.NUMBER)
    names = [terminology().term_for_phrase(f"type {number} {run[0].text}") for number in numbers]
    if not names or not all(term.known for term in names):
        return None
    terms = (replace(run[0], text=term.name, value=Mention(0, 0, term)) for term in names)
    return [token for term in terms for token in (Token(Role.OR, "or"), term)][1:]


@RULES.on("(?<! NUMBER) (?<! TIME_UNITS) COMPARISON TERM NUMBER")
def _sign_before_the_name(run: Tokens) -> Tokens | None:
    return [run[1], run[0], run[2]] if run[1].value.meaning(Kind.MEASUREMENT) else None


@RULES.on("NUMBER TIME_UNITS AND? NUMBER TIME_UNITS")
def _weeks_and_days(run: Tokens) -> Tokens | None:
    (weeks, _), (days, _) = values_of(run, Role.NUMBER)
    if values_of(run, Role.TIME_UNITS) != ["week", "day"] or days >= DAYS_IN["week"]:
        return None
    return [*merged(Role.NUMBER, run, (round(weeks + days / DAYS_IN["week"], 2), "")), replace(run[1], text="")]


@RULES.on("TIMES+ (?! TIMES | NUMBER | UPPER | LOWER | NORMAL | COMPARISON)")
def _footnote(run: Tokens) -> Tokens | None:
    return [] if run[0].text == "*" else None


@RULES.on("PERSON COMMA? IF (MALE | FEMALE) COMMA?")
def _if_of_one_sex(run: Tokens) -> Tokens:
    return without(run, Role.PERSON, Role.COMMA, Role.IF)


@RULES.on("^ TERM NOT $")
def _denied_at_the_end(run: Tokens) -> Tokens:
    """As in "surgery has not been performed"."""
    return run[::-1]


@RULES.on("FORBIDDEN FOR (?= EVER | TERM | DEGREE)")
def _excluded_for(run: Tokens) -> Tokens:
    return run[:1]


@RULES.on("(?<! TERM) COMPARISON TERM (?! NUMBER)")
def _under_treatment(run: Tokens) -> Tokens | None:
    is_a_treatment = run[1].value.term.kind is Kind.MEDICATION or run[1].text.endswith("therapy")
    return [replace(run[0], role=Role.TREATMENT), run[1]] if is_a_treatment and run[0].text.lower() == "under" else None


@RULES.on("(UPPER | LOWER) TIMES NUMBER")
def _multiple_written_backwards(run: Tokens) -> Tokens:
    return run[::-1]


@RULES.on("NUMBER? (WITHIN | LAST)+ TIME_UNITS")
def _the_last_year(run: Tokens) -> Tokens:
    if roles_of(run[:2]) == [Role.NUMBER, Role.LAST] and not run[1].lead and " " not in run[1].text:
        return [run[1], run[0], run[-1]]  # "The 3 previous months".
    return [*run[:-1], Token(Role.NUMBER, "", (1, "")), run[-1]]


@RULES.on("(?<= FOR) COMPARISON LAST (?= NUMBER)")
def _for_at_least_the_past(run: Tokens) -> Tokens:
    return run[:1]


@RULES.on("(COMPARISON | FOR) TIME_UNITS")
def _a_year(run: Tokens) -> Tokens | None:
    return [run[0], Token(Role.NUMBER, "", (1, "")), run[1]] if run[1].lead.lower() in ("a", "an") else None


@RULES.on("NUMBER TIME_UNITS? COMPARISON (TERM | AGE) (?= COMPARISON NUMBER)")
def _limit_before_the_name(run: Tokens) -> Tokens | None:
    if "<" not in run[-2].value:
        return None
    return [run[-1], replace(run[-2], value=FLIPPED[run[-2].value]), *run[:-2]]


@RULES.on("(ABNORMAL | WORD) RELATION TERM")
def _risk_group(run: Tokens) -> Tokens | None:
    """ "High-risk prostate cancer" is a cancer, and "high risk of prostate cancer" is not."""
    is_a_group = run[1].text.lower() == "risk" and not run[2].lead and says("risk_groups", run[0].text)
    return [*merged(Role.DEGREE, run[:2], None), run[2]] if is_a_group else None


@RULES.on(f"TERM TERM {_WHO} | TERM TERM $")
def _both_said_of_people(run: Tokens) -> Tokens | None:
    is_of_people = len(run) > 2 or run[1].text.lower().endswith(("smoker", "smokers"))
    if not (is_of_people and says("said_of_people", run[0].text)) or run[1].lead:
        return None
    return [run[0], *(run[2:] or [Token(Role.PERSON)]), Token(Role.WITH), run[1]]


@RULES.on("WORD (NEGATIVE | POSITIVE) (?= TERM | WORD | LABEL | DEGREE | PERSON)")
def _kind_of_illness(run: Tokens) -> Tokens | None:
    """ "Node-negative breast cancer" and "gram negative sepsis" deny nothing."""
    place = run[1].place
    is_hyphenated = place.sentence and place.sentence.text[place.start - 1] == "-" and not run[0].text.isupper()
    is_one_word = run[1].text.isalpha() and (is_hyphenated or says("before_a_result", run[0].text))
    return merged(Role.WORD, run, None) if is_one_word and not run[1].lead else None


@RULES.on("ASK WORD TERM")
def _cannot_tolerate(run: Tokens) -> Tokens | None:
    is_denied = re.match("cannot|unable|inability", run[0].text, re.I) and run[1].text.lower() == "tolerate"
    is_a_drug = run[2].value.term.kind is Kind.MEDICATION
    return [*merged(Role.ALLERGY, run[:2], None), run[2]] if is_denied and is_a_drug else None


@RULES.on("RELATION TO? (OR | AND | SLASH)+ ALLERGY")
def _allergy_first(run: Tokens) -> Tokens:
    """Whichever comes first, "contraindication or allergy to" is said of the names after it."""
    return [replace(run[-1], lead=run[0].lead), Token(Role.OR, "or"), run[0]]


@RULES.on("(ALLERGY | RELATION (TO | FOR)) (TREATMENT | WORD)? ANCHOR (TREATMENT | WORD)? | ANCHOR ALLERGY")
def _the_study_drug(run: Tokens) -> Tokens | None:
    """Elsewhere it only marks the day that the trial starts."""
    kept = [token for token in run if token.role in (Role.ALLERGY, Role.RELATION, Role.TO, Role.FOR)]
    said = [token for token in run if token not in kept]
    if not re.search(r"(?:drug|treatment|medication|medicine|vaccine|intervention)s?\Z", text_of(said), re.I):
        return None
    return kept + merged(Role.TERM, said, Mention(0, 0, terminology().term_for_phrase("study drug", Kind.MEDICATION)))


@RULES.on("(WORD | LABEL)+ GROUP (?= COMPARISON | BETWEEN)")
def _named_in_brackets(run: Tokens) -> Tokens | None:
    """As in "glycohaemoglobin (HbA1c) above 7", where only the short name is known."""
    inside = run[-1].value
    is_a_test = roles_of(inside) == [Role.TERM] and inside[0].value.term.kind is Kind.MEASUREMENT
    is_as_long = is_a_test and len(run) - 1 <= sum(map(str.isupper, inside[0].text))  # Further words may narrow it.
    return inside if is_as_long and not any(token.lead for token in run[1:]) else None


@RULES.on("TERM WITH (DEGREE | NOW | WORD){0,2} TERM")
def _general_then_particular(run: Tokens) -> Tokens | None:
    """ "Infection with HIV" and "vaccination with an influenza vaccine" name one thing."""
    general, particular = run[0].value.term, run[-1].value.term
    is_a_case = general != particular and terminology().is_a(particular, general)
    return run[2:] if is_a_case and says("said_with_a_case", general.id) and run[1].text.lower() == "with" else None


@RULES.on("TERM")
def _degree_inside_a_name(run: Tokens) -> Tokens | None:
    """The terminology passes over the middle word of "pulmonary severe disease"."""
    inner = (word for word in run[0].text.lower().split()[1:-1] if word in ("severe", "serious", "significant"))
    degree = next((word for word in inner if word not in run[0].value.term.name.lower()), "")
    return [run[0], Token(Role.DESCRIBING, degree)] if degree else None


@RULES.on("NUMBER TIME_UNITS")
def _amount_in_a_period(run: Tokens) -> Tokens | None:
    """ "40 units every week" is not 40 weeks."""
    number, unit = run[0].value
    is_a_rate = unit and says("before_a_rate", run[1].lead)
    return merged(Role.NUMBER, run, (number, f"{unit} per {run[1].value}")) if is_a_rate else None
