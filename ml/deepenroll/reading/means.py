"""How a diagnosis or a value was arrived at, which a record is taken to meet."""

import re
from dataclasses import replace

from ml.deepenroll.reading.caution import A_TRACING
from ml.deepenroll.reading.members import JOINERS
from ml.deepenroll.reading.phrases import names_a_value
from ml.deepenroll.reading.tokens import Role, Token, Tokens, has, position_of, text_of, without
from ml.deepenroll.rules import is_a_study, is_listed
from ml.records import Kind

_IN_A_MEANS = (Role.WORD, Role.LABEL, Role.EVER, Role.TO, Role.BEGAN, Role.NOW)
_SHOWS = re.compile(r"\b(?:evidence|shows?|showing|showed|demonstrat\w+|proven|confirmed|consistent with)\b", re.I)
_FOUND_WITH = re.compile(r"\b(?:diagnosed|confirmed|proven|verified|documented) with\Z", re.I)


def without_means(tokens: Tokens) -> Tokens:
    """A diagnosis or value on record stands for one "confirmed by biopsy" or "according to the Rome criteria"."""
    tokens = _with_means_marked(tokens)
    if (at := next((at for at in range(len(tokens)) if _begins_a_means(tokens, at)), None)) is None:
        return tokens
    end = at + 1
    while end < len(tokens) and _is_a_means(tokens, end):
        end += 1
    means, rest = tokens[at + 1 : end], without_means(tokens[end:])
    is_of_a_value = any(map(names_a_value, tokens[:at])) and not any(map(names_a_value, means))
    sets_a_value = has(
        rest[:1], Role.RANGE, Role.NUMBER, Role.COLON, Role.ITEMS, Role.COUNT, Role.FOLLOWING, Role.POSITIVE
    )
    has_lost_its_means = not means and bool(rest) and not has(rest[:1], Role.COMMA)
    if has_lost_its_means or (sets_a_value and not is_of_a_value) or has(means, Role.COUNT):
        role = Role.DESCRIBING if has(rest[:1], Role.OPINION) else Role.DEFINED
        return [*tokens[:at], replace(tokens[at], role=role), *means, *rest]
    if not has(tokens[:at], Role.TERM, Role.WORD, Role.HEALTHY, Role.LABEL):
        return [*tokens[:at], replace(tokens[at], role=Role.WORD, text=text_of(tokens[at:end])), *rest]
    is_between_commas = has(tokens[at - 1 : at], Role.COMMA)
    return tokens[: at - is_between_commas] + rest[is_between_commas and has(rest[1:2], Role.RANGE) :]


def _with_means_marked(tokens: Tokens) -> Tokens:
    """A study is only the means in "biopsy showing cirrhosis", and so is what follows in "cirrhosis by biopsy"."""
    marked: Tokens = []
    for token in tokens:
        last = marked[-1] if marked and marked[-1].role is Role.TERM else None
        if last and _SHOWS.search(token.lead) and is_a_study(last.value.term) and not A_TRACING.search(last.text):
            marked.pop()
        elif last and last.value.term.kind is Kind.CONDITION and token.lead.partition(" ")[0] in ("by", "via"):
            is_a_way = token.role is Role.TERM or token.place.tags("Procedure", "chia:Procedure")
            if is_a_way and _is_a_way_to_look(token):
                if _may_have_caused(token, last):
                    marked += [Token(Role.DESCRIBING, token.lead), replace(token, lead="")]
                    continue
                marked.append(Token(Role.MEANS, token.lead))
        marked.append(token)
    return marked


def _may_have_caused(study: Token, illness: Token) -> bool:
    """As in "pancreatitis by ERCP"."""
    is_invasive = study.role is not Role.TERM or is_listed(study.value.term, "invasive_studies")
    return is_invasive and is_listed(illness.value.term, "complications")


def _begins_a_means(tokens: Tokens, at: int) -> bool:
    """ "Diagnosed with" does, where all that it goes on to name is studies."""
    token = tokens[at]
    if token.role not in (Role.BEGAN, Role.WITH) or not _FOUND_WITH.search(f"{token.lead} {token.text}"):
        return token.role is Role.MEANS
    terms = [one.value.term for one in tokens[at:] if one.role is Role.TERM]
    return bool(terms) and all(map(is_a_study, terms))


def _is_a_means(tokens: Tokens, at: int) -> bool:
    token = tokens[at]
    if token.role in JOINERS:
        after = tokens[at + 1 :]
        member = after[: position_of(after, *JOINERS, Role.WINDOW, Role.WITH)] or after[1:2]
        is_a_test = not without(member, *_IN_A_MEANS, Role.TERM) and all(map(_is_a_way_to_look, member))
        return (
            bool(member)
            and is_a_test
            and (member[0].lead == "by" or not any(one.place.tags("Condition", "Drug") for one in member))
        )
    if token.role is Role.GROUP:
        return not has(token.value, Role.RANGE, Role.WINDOW, Role.NOT, Role.EXCEPT, Role.ALLOWED)
    is_a_year = token.role is Role.NUMBER and not token.value[1] and not any(map(names_a_value, tokens[at - 1 : at]))
    return is_a_year or (token.role in (*_IN_A_MEANS, Role.TERM) and _is_a_way_to_look(token))


def _is_a_way_to_look(token: Token) -> bool:
    return token.role is not Role.TERM or names_a_value(token) or is_a_study(token.value.term)
