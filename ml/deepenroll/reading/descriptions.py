"""Words that describe a finding, such as "that needs insulin or diet", are closed up so that no part is read alone."""

from dataclasses import replace

from ml.deepenroll.reading.members import JOINERS
from ml.deepenroll.reading.phrases import PEOPLE, TENSES, names_a_value
from ml.deepenroll.reading.tokens import Role, Token, Tokens, has, position_of, roles_of, text_of, without
from ml.deepenroll.rules import is_listed, says
from ml.records import Kind

_ENDS = (
    Role.SEMICOLON,
    Role.EXCEPT,
    Role.ITEMS,
    Role.COLON,
    Role.COUNT,
    Role.DEFINED,
    Role.ALLOWED,
    Role.FORBIDDEN,
    Role.MUST,
    Role.MUST_NOT,
    Role.IF,
    Role.BUT,
)
_NAMES_SOMETHING = (Role.TERM, Role.WORD, Role.LABEL, Role.TREATMENT)


def with_descriptions_closed_up(tokens: Tokens) -> Tokens:
    tidy: Tokens = []
    at = 0
    while at < len(tokens):
        token, end = tokens[at], at + 1
        if token.text.lower() in ("that", "which") and (
            has(tidy[-1:], *PEOPLE, Role.AGE) or roles_of(tidy[-2:]) == [Role.AGE, Role.RANGE]
        ):
            token = replace(token, role=Role.WITH)
        elif _begins_a_description(tokens, at):
            end = _end_of_description(tokens, at)
            said = tokens[at:end]
            if token.text.lower() in ("that", "which") and not without(said[1:], Role.WINDOW, Role.EVER, Role.BEGAN):
                at += 1  # "Gout that has been diagnosed for a year".
                continue
            if any(map(names_a_value, said)) and has(said, Role.RANGE):
                end = at + 1
            else:
                end -= has(said[-1:], Role.WINDOW)
                place = token.place.through(tokens[end - 1].place)
                token = Token(Role.DESCRIBING, text_of(tokens[at:end]), None, token.lead, place)
        tidy.append(token)
        at = end
    return tidy


def _begins_a_description(tokens: Tokens, at: int) -> bool:
    token, before = (
        tokens[at],
        without(tokens[:at], Role.COMMA, Role.GROUP, Role.WINDOW, Role.FOLLOWING, Role.COUNT)[-1:],
    )
    if not has(before, *_NAMES_SOMETHING) or (has(before, Role.TREATMENT) and token.text.lower().startswith("requir")):
        return False
    if token.role is Role.NOT and token.text.lower() == "not":  # "Not suitable for surgery".
        return has(tokens[at + 1 : at + 2], Role.WORD, Role.RELATION, Role.DESCRIBING) and not has(
            before, Role.TREATMENT
        )
    return token.role is Role.DESCRIBING


def _end_of_description(tokens: Tokens, start: int) -> int:
    """That of a vague subject runs on, as in "any condition that affects the liver, kidneys or heart"."""
    subject = tokens[max((at + 1 for at in range(start) if tokens[at].role in JOINERS), default=0) : start]
    is_vague = bool(subject) and not has(subject, Role.TERM)
    for at in range(start + 1, len(tokens)):
        token = tokens[at]
        # The brackets of "diabetes needing drugs (insulin)" are part of the description.
        is_of_the_treatment = at == start + 2 and not is_vague and says("drugs", tokens[at - 1].text)
        is_its_examples = token.role is Role.GROUP and has(token.value, Role.TERM) and not is_of_the_treatment
        if token.role in (*_ENDS, Role.EXAMPLES) or is_its_examples:
            return at - has(tokens[at - 1 : at], *JOINERS)
        if token.role in JOINERS and not _goes_on(tokens, start, at, is_vague=is_vague):
            return at
    return len(tokens)


def stands_alone(token: Token) -> bool:
    return token.role is Role.TERM and is_listed(token.value.term, "stand_alone")


def _goes_on(tokens: Tokens, start: int, joint: int, *, is_vague: bool) -> bool:
    after = tokens[joint + 1 + has(tokens[joint + 1 : joint + 2], *JOINERS) :]
    member = after[: position_of(after, *JOINERS)]
    if has(member, Role.OPINION) or has(tokens[start:joint], Role.OPINION) or joint == start + 1:
        return True
    starts_afresh = has(member[:1], *TENSES, *PEOPLE, Role.NOT, Role.AGE) or has(member, Role.DESCRIBING, Role.RANGE)
    starts_afresh |= has(member[:1], Role.ASK) and tokens[joint].role is not Role.AND
    starts_afresh |= has(member[:1], Role.TREATMENT) and roles_of(tokens[joint : joint + 2]) == [Role.COMMA, Role.AND]
    if starts_afresh or has(tokens[start:joint], Role.WINDOW):
        return False
    is_of_the_first = not has(without(tokens[:start], Role.PERSON)[:-1], *JOINERS)
    names_an_effect = any(one.role is Role.TERM and one.value.term.symptom for one in tokens[start:joint])
    if (
        is_of_the_first
        and (tokens[start].is_a_cause or names_an_effect)
        and has(tokens[joint:], Role.OR, Role.AND)
        and not has(member, Role.WINDOW, Role.WITH)
        and not any(map(stands_alone, member))
    ):
        return True  # "Flutter caused by fever, alcohol or thyroid disease".
    kinds = [{one.value.term.kind for one in run if one.role is Role.TERM} for run in (tokens[start:joint], member)]
    is_a_comma = tokens[joint].role is Role.COMMA
    if kinds[1]:
        are_treatments = Kind.CONDITION not in kinds[0] | kinds[1] and bool(kinds[0])
        return are_treatments or (
            not is_a_comma and (is_vague or kinds[0] == kinds[1] or Kind.CONDITION not in kinds[1])
        )
    if kinds[0] and Kind.CONDITION not in kinds[0] and not any(one.place.tags("Condition") for one in member):
        return True  # Another treatment, whose name is not listed.
    is_a_noun = len(member) == 1 and is_of_the_first and not kinds[0]  # "That affects strength, balance or gait".
    labels = ("Condition", "Drug", "Procedure") if is_a_comma else ("Condition",)
    return is_vague or is_a_noun or not any(one.place.tags(*labels) for one in member)
