"""Prepare a sentence's tokens: open brackets that belong to it, and close up words that must not be read one by one."""

from dataclasses import replace

from ml.deepenroll.reading.lists import JOINERS
from ml.deepenroll.reading.phrases import PEOPLE, SEXES
from ml.deepenroll.reading.tokens import Role, Token, Tokens, has, position_of, roles_of, text_of, without
from ml.records import Kind

_BELONGS_INLINE = (Role.WINDOW, Role.FOR, Role.EVER, Role.NOW, Role.OR, Role.DEGREE, *PEOPLE)
_ENDS_A_DIGRESSION = (
    Role.COMMA,
    Role.SEMICOLON,
    Role.WINDOW,
    Role.EXCEPT,
    Role.ITEMS,
    Role.ALLOWED,
    Role.FORBIDDEN,
    Role.MUST,
    Role.MUST_NOT,
)


def tidied(tokens: Tokens) -> Tokens:
    tidy = _without_digression(_opened(tokens))
    tidy = [replace(token, role=Role.WORD) if _names_a_service(tidy, at) else token for at, token in enumerate(tidy)]
    gives_an_age = has(tidy, Role.AGE) or (has(tidy, Role.RANGE) and not has(tidy, Role.TERM))
    if gives_an_age or len({token.value for token in tidy if token.role is Role.AGE_GROUP}) > 1:
        tidy = [replace(token, role=Role.PERSON) if token.role is Role.AGE_GROUP else token for token in tidy]
    return _closed_up(_closed_up(tidy, Role.OTHER_PERSON), Role.ASK)


def _opened(tokens: Tokens) -> Tokens:
    tidy: Tokens = []
    for token in tokens:
        if token.role is Role.GROUP and (not without(token.value, *_BELONGS_INLINE) or _is_the_value_of(token, tidy)):
            tidy += token.value
        elif token.role is Role.GROUP and has(token.value[:1], Role.REGARDLESS):
            continue
        elif token.role is Role.CHILDBEARING and roles_of(tidy[-2:]) in (
            [Role.FEMALE, Role.AND],
            [Role.FEMALE, Role.WITH],
        ):
            tidy[-1] = token
        elif token.role is Role.NOT and token.text == "No" and has(tidy[-1:], Role.TERM, Role.WORD, Role.GROUP):
            tidy += [Token(Role.SEMICOLON), token]  # A new item, in a list that has lost its line breaks.
        elif token.role is Role.NOT and token.text.lower() == "never":
            tidy += [token, Token(Role.EVER)]
        elif token.role is Role.MUST and has(tidy[-1:], Role.WITH, Role.DESCRIBING):
            tidy.append(replace(token, role=Role.WORD))  # "Those who must take warfarin".
        elif token.role is Role.NAIVE and has(tidy[-1:], Role.TERM) and not has(tidy[-2:-1], *JOINERS):
            tidy[-1:] = [Token(Role.NOT), Token(Role.EVER), tidy[-1]]
        elif token.text.lower() == "free" and has(tidy[-1:], Role.TERM) and not has(tidy[-2:-1], *JOINERS):
            tidy[-1:] = [Token(Role.NOT), tidy[-1]]
        elif token.role is Role.NAIVE:
            tidy.append(replace(token, role=Role.RELATION))
        elif token.role is Role.CLEAR_FOR and not has(tidy, Role.TERM):
            tidy += [Token(Role.NOT), replace(token, role=Role.WINDOW)]
        else:
            tidy.append(token)
    return tidy


def _names_a_service(tokens: Tokens, at: int) -> bool:
    """As in "seen by a child psychiatrist", which says nothing sure of the patient's age."""
    is_an_adjective = tokens[at].text.lower() in ("child", "childrens", "pediatric", "paediatric", "geriatric", "adult")
    return is_an_adjective and has(tokens[:at], Role.WORD, Role.TERM) and has(tokens[at + 1 : at + 2], Role.WORD)


def _is_the_value_of(group: Token, before: Tokens) -> bool:
    """As in "HbA1c (7 to 10%)" and "adults (18 years or older)"."""
    only_values = not without(group.value, Role.RANGE, Role.AGE, Role.FOR, *JOINERS, *SEXES)
    return only_values and has(group.value, Role.RANGE) and not has(before, Role.RANGE)


def _without_digression(tokens: Tokens) -> Tokens:
    """Drop "with or without metformin"."""
    if (at := position_of(tokens, Role.REGARDLESS)) is None:
        return tokens
    return tokens[:at] + tokens[at + (position_of(tokens[at:], *_ENDS_A_DIGRESSION) or len(tokens)) :]


def _closed_up(tokens: Tokens, role: Role) -> Tokens:
    """Make one token of "unwilling to stop warfarin or aspirin", and of "female partner who is pregnant"."""
    if (first := position_of(tokens, role)) is None:
        return tokens
    start = first
    if role is Role.OTHER_PERSON:
        while has(tokens[max(0, start - 1) : start], *PEOPLE, Role.TERM):
            start -= 1
        if start > 1 and tokens[start - 1].role in JOINERS and tokens[start - 2].role in PEOPLE:
            start -= 2  # "Children or parents who ...".
    end = next((at for at in range(first + 1, len(tokens)) if _resumes(tokens, first, at, role)), len(tokens))
    closed = Token(
        Role.ASK if has(tokens[start:end], Role.ASK) else role, text_of(tokens[start:end]), lead=tokens[start].lead
    )
    rest = (
        [replace(tokens[end], role=Role.WITH), *tokens[end + 1 :]] if has(tokens[end:][:1], Role.FOR) else tokens[end:]
    )
    return [*tokens[:start], closed, *_closed_up(rest, role)]


def _resumes(tokens: Tokens, first: int, at: int, role: Role) -> bool:
    token = tokens[at]
    if token.role is Role.SEMICOLON:
        return not has(tokens[first:at], Role.COLON)
    if token.role is Role.FOR and tokens[first].text.lower() in ("scheduled", "planned"):
        return at > first + 1 and has(tokens[at + 1 : at + 3], Role.TERM)  # "Scheduled for surgery for gallstones".
    if token.role not in JOINERS:
        return token.role in (Role.FORBIDDEN, Role.ALLOWED) and at == len(tokens) - 1
    after = tokens[at + 1 :]
    member = without(after[: position_of(after, *JOINERS)], Role.NOW, Role.NOT, *PEOPLE)
    term = member[0].value.term if roles_of(member) == [Role.TERM] else None
    is_pregnant_or_the_like = bool(term and term.sex and term.kind is Kind.CONDITION)
    return role is Role.ASK and (is_pregnant_or_the_like or (has(member, Role.AGE) and has(member, Role.RANGE)))
