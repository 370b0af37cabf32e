"""Prepare a sentence's tokens: open brackets that belong to it, and close up words that must not be read one by one."""

import re
from dataclasses import replace

from ml.deepenroll.reading.descriptions import with_descriptions_closed_up
from ml.deepenroll.reading.means import without_means
from ml.deepenroll.reading.members import JOINERS
from ml.deepenroll.reading.phrases import PEOPLE, SEXES
from ml.deepenroll.reading.runs import is_checkable
from ml.deepenroll.reading.tokens import Role, Token, Tokens, has, position_of, roles_of, text_of, without
from ml.deepenroll.rules import says
from ml.records import Kind

_BELONGS_INLINE = (Role.WINDOW, Role.FOR, Role.EVER, Role.NOW, Role.OR, Role.DEGREE, *PEOPLE)
_ENDS_AN_ITEM = (Role.TERM, Role.WORD, Role.GROUP, Role.WINDOW, Role.RANGE, Role.LABEL)
_SURE = 0.7
_COUNTS_BACK = re.compile(r"\b(?:of|before|prior to|preceding)(?: the| an?| their)?\Z", re.I)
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
    tidy = without_means(_without_digression(_opened(tokens)))
    tidy = _with_health_closed_up(tidy)
    tidy = [replace(token, role=Role.WORD) if _names_a_service(tidy, at) else token for at, token in enumerate(tidy)]
    gives_an_age = has(tidy, Role.AGE) or (has(tidy, Role.RANGE) and not has(tidy, Role.TERM))
    groups = [at for at, token in enumerate(tidy) if token.role is Role.AGE_GROUP]
    if gives_an_age or (len({tidy[at].value for at in groups}) > 1 and groups[-1] - groups[0] >= len(groups)):
        tidy = [replace(token, role=Role.PERSON) if token.role is Role.AGE_GROUP else token for token in tidy]
    tidy = [_as_planned(tidy, at) for at in range(len(tidy))]
    tidy = _closed_up(_closed_up(tidy, Role.OTHER_PERSON), Role.ASK)
    return with_descriptions_closed_up(list(map(_as_tagged, tidy)) if has(tidy, Role.TERM) else tidy)


def _opened(tokens: Tokens) -> Tokens:
    tidy: Tokens = []
    for at, token in enumerate(tokens):
        if token.role is Role.GROUP and token.text.lower().endswith(" only)"):
            tidy.append(replace(token, value=[Token(Role.IF, token.text)]))  # "(Asthma group only)".
        elif token.role is Role.GROUP and (not without(token.value, *_BELONGS_INLINE) or _is_the_value_of(token, tidy)):
            tidy += token.value
        elif token.role is Role.GROUP and _is_idle(token):
            continue
        elif token.role is Role.GROUP:
            tidy.append(replace(token, value=without_means(token.value)))
        elif token.role is Role.CHILDBEARING and roles_of(tidy[-2:]) in (
            [Role.FEMALE, Role.AND],
            [Role.FEMALE, Role.WITH],
        ):
            tidy[-1] = token
        elif has(tidy[-1:], *_ENDS_AN_ITEM) and _begins_an_item(tokens[at : at + 2], tidy):
            tidy += [Token(Role.SEMICOLON), token]  # A new item, in a list that has lost its line breaks.
        elif token.role is Role.NOT and token.text.lower() == "never":
            tidy += [token, Token(Role.EVER)]
        elif token.text.lower() == "off" and not has(tokens[at + 1 : at + 2], Role.TERM, Role.TREATMENT, Role.EVER):
            tidy.append(replace(token, role=Role.WORD))
        elif token.text.lower() == "when" and has(tidy[-1:], Role.RANGE) and has(tokens[at + 1 : at + 2], Role.WORD):
            tidy.append(replace(token, role=Role.DESCRIBING))  # "Above 95% when awake".
        elif token.text.lower() == "eligible" and not tidy and has(tokens[1:2], *PEOPLE):
            continue
        elif token.role is Role.ALLOWED and has(tidy[-1:], Role.DESCRIBING):
            tidy.append(replace(token, role=Role.WORD))  # "Surgery that may have needed a graft".
        elif token.text.lower() == "required" and has(tidy[-1:], Role.WITH):
            tidy.append(replace(token, role=Role.EVER))  # "Those who required dialysis".
        elif token.role is Role.MUST and has(tidy[-1:], Role.WITH, Role.DESCRIBING):
            tidy.append(replace(token, role=Role.WORD))  # "Those who must take warfarin".
        elif token.role is Role.NAIVE and has(tidy[-1:], Role.TERM) and not has(tidy[-2:-1], *JOINERS):
            goes_on = has(tokens[at + 1 : at + 2], Role.TERM, Role.DEGREE, *PEOPLE) and is_checkable(tokens[at + 1 :])
            tidy[-1:] = [Token(Role.NOT), Token(Role.EVER), tidy[-1], *[Token(Role.BUT)] * goes_on]
        elif (
            token.text.lower() == "free"
            and has(tidy[-1:], Role.TERM, Role.TREATMENT)
            and not has(tidy[-2:-1], *JOINERS)
            and not has(tokens[at:], Role.OR)  # The denial would spread to "or on a steady dose".
        ):
            tidy[-1:] = [Token(Role.NOT), tidy[-1]]
        elif token.role is Role.NAIVE and token.text.lower().endswith(" to"):
            tidy += [Token(Role.NOT), Token(Role.EVER)]
        elif token.role is Role.NAIVE:
            tidy.append(replace(token, role=Role.RELATION))
        elif token.role is Role.CLEAR_FOR and not has(tidy, Role.TERM):
            tidy += [Token(Role.NOT), replace(token, role=Role.WINDOW)]
        else:
            tidy.append(token)
    return tidy


def _begins_an_item(words: Tokens, before: Tokens) -> bool:
    is_a_threshold = words[0].text[:1].isupper() and roles_of(words) == [Role.TERM, Role.RANGE]
    if is_a_threshold and has(before, Role.NOT) and has(before[-1:], Role.TERM) and before[-1].text.islower():
        return True  # "No renal disease Creatinine below 2".
    is_after_a_sentence = (
        before[-1].text[-1:].islower() and not before[-1].text.istitle() and not has(before, Role.COLON)
    )
    opening = words[0].lead or words[0].text
    if is_after_a_sentence and opening[:1].isupper() and says("begins_an_item", opening.partition(" ")[0]):
        return True
    return words[0].text in ("No", "Not") or (
        words[0].text in ("Negative", "Fertile") and has(words[1:], Role.TERM, *PEOPLE)
    )


def _is_idle(group: Token) -> bool:
    """As "(with or without aura)" and "(confirmed by biopsy)" are."""
    is_only_means = has(group.value[:1], Role.MEANS) and len(without_means([Token(Role.WORD), *group.value])) == 1
    is_a_footnote = roles_of(group.value) == [Role.NUMBER] and not group.value[0].value[1]
    is_a_comment = says("comments", re.split(r"\W+", group.text)[1])
    is_only_means |= roles_of(group.value) == [Role.BEGAN] and "diagnos" in group.text.lower()
    return is_only_means or is_a_footnote or is_a_comment or has(group.value[:1], Role.REGARDLESS)


def _names_a_service(tokens: Tokens, at: int) -> bool:
    """As in "seen by a child psychiatrist", which says nothing sure of the patient's age."""
    is_an_adjective = tokens[at].text.lower() in ("child", "childrens", "pediatric", "paediatric", "geriatric", "adult")
    return is_an_adjective and has(tokens[:at], Role.WORD, Role.TERM) and has(tokens[at + 1 : at + 2], Role.WORD)


def _is_the_value_of(group: Token, before: Tokens) -> bool:
    """As in "HbA1c (7 to 10%)" and "adults (18 years or older)"."""
    only_values = not without(group.value, Role.RANGE, Role.AGE, Role.FOR, *JOINERS, *SEXES)
    return only_values and has(group.value, Role.RANGE) and not has(before, Role.RANGE)


def _without_digression(tokens: Tokens) -> Tokens:
    """Drop "with or without metformin", and the reason that is given for a rule."""
    verdict = position_of(tokens, Role.FORBIDDEN)
    if verdict and _gives_a_reason(tokens[0]) and (pause := position_of(tokens[:verdict], Role.COMMA)):
        is_its_end = has(tokens[pause + 1 : pause + 2], *PEOPLE) or has(tokens[pause + 2 : pause + 3], *PEOPLE)
        return _without_digression(tokens[pause + 1 :]) if is_its_end else tokens
    if verdict and has(tokens[:verdict], Role.TERM) and any(map(_gives_a_reason, tokens[verdict + 1 : verdict + 2])):
        proviso = position_of(tokens[verdict:], Role.IF, Role.EXCEPT, Role.BUT) or len(tokens)
        return tokens[: verdict + 1] + tokens[verdict + proviso :]
    if (at := position_of(tokens, Role.REGARDLESS)) is None:
        return tokens
    first = at + 1 + tokens[at].text.lower().endswith("ly")  # The window of "preferably within a week" goes too.
    ends = (end for end in range(first, len(tokens)) if tokens[end].role in _ENDS_A_DIGRESSION or _is_who(tokens[end]))
    rest = tokens[next(ends, len(tokens)) :]
    return tokens[: at - (has(tokens[at - 1 : at], Role.COMMA) and has(rest[:1], Role.COMMA))] + rest


def _is_who(token: Token) -> bool:
    return token.role is Role.WITH and token.text.lower().startswith("who")


def _gives_a_reason(token: Token) -> bool:
    return token.is_a_cause or token.text.lower() in ("because", "since", "owing")


def _as_planned(tokens: Tokens, at: int) -> Token:
    """A named procedure can be on record as planned. Any other plan is to ask about."""
    token = tokens[at]
    if _dates_what_came_before(tokens, at):  # Without its "before", the word would be said of the first name.
        joint = "before " if tokens[at - 1].role is Role.WINDOW else ""
        return replace(token, role=Role.WORD, text=joint + token.text, lead="")
    if token.role is not Role.PLANNED:
        return token
    after = without(tokens[at + 1 :], Role.DEGREE, Role.PLANNED, Role.TREATMENT, Role.FOR, Role.TO)[:3]
    is_named = any(
        one.value.meaning(Kind.PROCEDURE) if one.role is Role.TERM else one.place.tags("Procedure") for one in after
    )
    if is_named and not has(tokens, Role.WINDOW, Role.NOT) and "during" not in text_of(tokens):
        return replace(token, role=Role.DEGREE, text="planned")
    return replace(token, role=Role.ASK if re.search("plan|schedul|will|about", token.text, re.I) else Role.RELATION)


def _dates_what_came_before(tokens: Tokens, at: int) -> bool:
    """As the plan does in "chemotherapy within 4 weeks of planned surgery"."""
    is_a_plan = tokens[at].role is Role.PLANNED or tokens[at].text.lower() == "anticipated"
    if not (is_a_plan and has(tokens[:at], Role.TERM) and has(tokens[at - 1 : at], Role.WINDOW, Role.BEFORE)):
        return False
    return bool(_COUNTS_BACK.search(f"{tokens[at - 1].text} {tokens[at].lead}".rstrip()))


def _as_tagged(token: Token) -> Token:
    """An exception in words that are not listed, such as "barring"."""
    is_exception = token.role is Role.WORD and any(tag.chance > _SURE for tag in token.place.tags("Exception"))
    return replace(token, role=Role.EXCEPT) if is_exception else token


def _with_health_closed_up(tokens: Tokens) -> Tokens:
    """ "Healthy" is of the person in "healthy, non-smoking men", but not in "healthy skin"."""
    tidy: Tokens = []
    for at, token in enumerate(tokens):
        after = tokens[at + 1 : at + 2]
        is_an_adjective = has(after, Role.WORD) and not after[0].lead
        if token.role is not Role.HEALTHY:
            tidy.append(token)
        elif has(after, Role.WORD, Role.LABEL) and not after[0].lead and not has(tokens[at + 2 : at + 4], *PEOPLE):
            tidy.append(replace(token, role=Role.WORD))
        elif (
            has(tokens[: at + 1], Role.NOT, Role.OR, Role.EVER)
            or has(tokens[:at], Role.TERM)
            or "otherwise" in token.text.lower()
        ):
            tidy.append(replace(token, role=Role.DEGREE))
        else:
            tidy += [token, Token(Role.AND)] if has(after, Role.TERM, Role.NON) or is_an_adjective else [token]
    return tidy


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
        elif (joint := start - has(tokens[start - 1 : start], Role.WORD) - 1) > 0 and _is_their_state(
            tokens, joint, first
        ):
            start = joint - 1
    end = next((at for at in range(first + 1, len(tokens)) if _resumes(tokens, first, at, role)), len(tokens))
    closed = Token(
        Role.ASK if has(tokens[start:end], Role.ASK) else role, text_of(tokens[start:end]), lead=tokens[start].lead
    )
    rest = (
        [replace(tokens[end], role=Role.WITH), *tokens[end + 1 :]] if has(tokens[end:][:1], Role.FOR) else tokens[end:]
    )
    # The window may be for all of "surgery or enrolment in another trial in the last month".
    said = without(tokens[start:end], Role.SEMICOLON, Role.COMMA)
    window = said[-1:] if role is Role.ASK and has(said[-1:], Role.WINDOW) and has(tokens[:start], Role.TERM) else []
    return [*tokens[:start], closed, *window, *_closed_up(rest, role)]


def _is_their_state(tokens: Tokens, joint: int, person: int) -> bool:
    """As the first word is in "pregnant or nursing partner"."""
    is_described = tokens[joint].role in JOINERS and joint + 1 < person and not tokens[joint + 1].lead
    return is_described and says("said_of_people", tokens[joint - 1].text)


def _resumes(tokens: Tokens, first: int, at: int, role: Role) -> bool:
    token = tokens[at]
    if token.role is Role.SEMICOLON:
        return not has(tokens[first:at], Role.COLON)
    if token.role is Role.FOR and tokens[first].text.lower().startswith(("scheduled", "planned")):
        return at > first + 1 and has(tokens[at + 1 : at + 3], Role.TERM)  # "Scheduled for surgery for gallstones".
    if token.role not in JOINERS:
        return token.role in (Role.FORBIDDEN, Role.ALLOWED) and at == len(tokens) - 1
    after = tokens[at + 1 :]
    member = without(after[: position_of(after, *JOINERS)], Role.NOW, Role.NOT, Role.WITH, *PEOPLE)
    term = member[0].value.term if roles_of(member) == [Role.TERM] else None
    is_pregnant_or_the_like = bool(term and term.sex and term.kind is Kind.CONDITION)
    names_an_illness = any(one.role is Role.TERM and one.value.term.kind is Kind.CONDITION for one in member)
    is_a_new_item = token.role is Role.COMMA and names_an_illness and has(member[:1], Role.EVER, Role.DEGREE)
    is_one_of_a_list = has(tokens[first - 1 : first], Role.COMMA) and has(tokens[at - 1 : at + 1], Role.COMMA)
    if is_one_of_a_list and not has(tokens[first:at], Role.TERM, Role.DESCRIBING, Role.EXAMPLES, Role.COLON):
        is_a_new_item |= has(member, Role.TERM) and (names_an_illness or has(member[:1], Role.EVER))
    return role is Role.ASK and (
        is_pregnant_or_the_like or is_a_new_item or (has(member, Role.AGE) and has(member, Role.RANGE))
    )
