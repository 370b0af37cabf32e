"""One thing with another: "diabetes with retinopathy", "gout on allopurinol", "asthma not treated"."""

import re
from itertools import pairwise

from ml.deepenroll.clauses import Finding, Measure, Node, Unknown, all_of, ambiguous, any_of
from ml.deepenroll.reading.caution import doubted
from ml.deepenroll.reading.descriptions import stands_alone
from ml.deepenroll.reading.elaborations import SAYS_NOTHING, beyond_values, defined, has_values, qualify
from ml.deepenroll.reading.joining import besides
from ml.deepenroll.reading.members import JOINERS
from ml.deepenroll.reading.phrases import PEOPLE, SEXES, borrows_a_word
from ml.deepenroll.reading.runs import Reader, is_checkable, trimmed
from ml.deepenroll.reading.tokens import Role, Token, Tokens, has, position_of, split_at, text_of, without
from ml.deepenroll.reading.unlisted import names_something
from ml.deepenroll.rules import are_related, is_a_study, is_usual_for, says
from ml.deepenroll.walks import clauses_in, findings_in
from ml.records import Kind

_MOST_WITHS = 5
_LONGEST_NAME = 4
_HAVING = re.compile("suffer|having|present|living with", re.I)
_TREATED = re.compile("treat|manag", re.I)


def read_with(read: Reader, tokens: Tokens, against: bool) -> Node | None:
    at = next((at for at in range(1, len(tokens)) if _begins_with(tokens, at)), None)
    if at is None:
        return None
    left, right = tokens[:at], tokens[at + (tokens[at].role is Role.WITH) :]
    if tokens[at].role is Role.WITH and has(without(left, Role.PERSON)[-1:], Role.OR, Role.AND):
        return read(left + right, against)  # "With gout or with asthma".
    is_named = is_checkable(right) or (tokens[at].role is Role.WITH and has(left[-1:], *PEOPLE))
    is_named |= not against and tokens[at].role is Role.WITH and len(right) <= _LONGEST_NAME and names_something(right)
    if not is_named and has(left, Role.TERM):
        end = len(tokens) - len(right) + (position_of(right, *JOINERS) or len(right))
        return read([*left, Token(Role.DESCRIBING, text_of(tokens[at:end])), *tokens[end:]], against)
    if not is_checkable(left) and not has(left, Role.ASK) and not (names_something(left) and not against):
        return _after_unknown_words(read, left, right, against)
    if len(split_at(tokens, Role.WITH, Role.NOT)) > _MOST_WITHS and has(tokens, *_dividers(against)):
        # Each "with" doubles the possible readings, so only the terms are kept.
        members = (read(run, against) for run in split_at(tokens, Role.WITH, Role.NOT) if trimmed(run))
        return any_of([Unknown(text_of(tokens)), *(qualify(node, "with") for node in members)])
    return _paired(read, tokens, left, right, against)


def _paired(read: Reader, tokens: Tokens, left: Tokens, right: Tokens, against: bool) -> Node:
    first, second = read(left, against), read(right, against)
    if not has(right, Role.NOT):
        second = besides(first, second)
    if _TREATED.search(text_of(right[:2])) and _may_be_for_something_else(second, first):
        second = doubted(second)
    is_defined = has_values(second) and has(left[-1:], Role.TERM) and not has(right, Role.AGE, Role.NOT)
    together = defined(first, second) if is_defined and _is_uniform(second) else all_of([first, second])
    # "A with B or C" may be "A with (B or C)" or "(A with B) or C"; likewise "A or B with C".
    start = max((place + 1 for place, token in enumerate(left) if token.role in _dividers(against)), default=0)
    end = position_of(right, *_dividers(against)) or len(right)
    if (not has(left, Role.TERM) and not has(right, *PEOPLE)) or _is_uniform(second) or has(right[:1], Role.NOT):
        end = len(right)
    if against and has(right[:1], Role.NOT):
        end = _end_of_denial(right)
    if start > 1 and borrows_a_word(left[start - 2]):
        start = 0  # It shares its noun with the next, as in "liver or kidney disease with anaemia".
    if not has(left[start:], Role.TERM, Role.WORD, Role.LABEL, Role.TREATMENT, *SEXES) or not has(
        left[:start], Role.TERM, *SEXES
    ):
        start = 0
    if (start, end) == (0, len(right)):
        return together
    apart = (left[:start], tokens[start : len(tokens) - len(right) + end], right[end:])
    alternatives = any_of(read(run, against) for run in apart if trimmed(run))
    is_parallel = (
        has(right[end:], Role.WITH)
        or (has(right[:1], Role.NOT) and end < len(right))
        or has(left[-2:], Role.FOR)
        or (against and has(left[:start], Role.COMMA) and end == len(right) and not has_values(second))
    )
    if is_parallel:
        return alternatives
    seams = [(left[: start - 1], left[start:])] * bool(start) + [(right[:end], right[end + 1 :])] * (end < len(right))
    if all(_are_of_one_list(*seam, against=against) for seam in seams):
        return together
    if against and all(_are_apart(*seam) for seam in seams) and not has_values(alternatives):
        return doubted(alternatives)
    return ambiguous(together, alternatives)


def _end_of_denial(tokens: Tokens) -> int:
    """ "Fertile women without contraception, pregnancy" does not rule out those who are not pregnant."""
    for at, (joiner, first) in enumerate(pairwise(tokens)):
        if (joiner.role is Role.COMMA and stands_alone(first)) or (joiner.role is Role.OR and first.role is Role.WITH):
            return at
    return len(tokens)


def _may_be_for_something_else(treatments: Node, illnesses: Node) -> bool:
    pairs = ((one.term, illness.term) for one in findings_in(treatments) for illness in findings_in(illnesses))
    return any(illness.kind is Kind.CONDITION and not is_usual_for(one, illness) for one, illness in pairs)


def _after_unknown_words(read: Reader, left: Tokens, right: Tokens, against: bool) -> Node:
    """What comes first may change everything: "hospitalised with pneumonia", "at risk while on warfarin"."""
    times = [token for token in left if token.role in (Role.EVER, Role.NOW, Role.WINDOW)]
    denial = right[:1] if has(right[:1], Role.NOT) else []
    rest = read(denial + times + right[len(denial) :], against)
    words = without(left, *SAYS_NOTHING, Role.EVER, Role.NOW, Role.WINDOW, Role.BEGAN, Role.TREATMENT)
    if words and has(left[-1:], Role.PERSON) and not has(left, *JOINERS) and not against:
        return all_of([read(left, against), rest])  # "Ambulatory patients with gout".
    if has_values(rest):
        words = beyond_values(words)
    return qualify(rest, text_of(words))


def _begins_with(tokens: Tokens, at: int) -> bool:
    """Whether a "with" stands here, or is implied as in "diabetes on insulin" and "gout not treated"."""
    if tokens[at].role in (Role.WITH, Role.NOT):
        return True
    if at == 1 and tokens[0].role in PEOPLE and _HAVING.match(tokens[1].lead):
        return True  # "Men suffering from gout or asthma".
    skipped = at > 1 and (tokens[at - 1].role in (Role.GROUP, *PEOPLE) or tokens[at - 1].text.endswith("controlled"))
    before = tokens[at - 1 - skipped]
    after = without(tokens[at : at + 4], Role.NOW)
    follows_a_condition = before.role is Role.TERM and before.value.term.kind is Kind.CONDITION
    terms = [token.value.term for token in after[: position_of(after, *JOINERS)] if token.role is Role.TERM]
    is_a_second_fact = has(after[:1], Role.TREATMENT) or text_of(after[:1]) == "planned"
    is_a_second_fact |= has(after[:1], Role.RELATION) and says("suits_a_treatment", after[0].text)
    is_a_second_fact |= has(tokens[at - 1 : at], *PEOPLE) and tokens[at].role is Role.TERM and bool(tokens[at].lead)
    return follows_a_condition and is_a_second_fact and not all(map(is_a_study, terms))


def _dividers(against: bool) -> tuple[Role, ...]:
    return (Role.OR, Role.COMMA) if against else (Role.OR,)


def _are_apart(first: Tokens, second: Tokens) -> bool:
    """Whether the words on either side of an "or" are plainly separate items."""
    return has(first + second, Role.COMMA) or has(second, Role.EVER, Role.NOW, Role.PERSON, Role.WINDOW, Role.DEGREE)


def _are_of_one_list(first: Tokens, second: Tokens, *, against: bool) -> bool:
    if _are_apart(first, second) or has(first + second, Role.RANGE):
        return False
    terms = [token.value.term for token in first + second if token.role is Role.TERM]
    if len(terms) < 2 or not against or all(term.symptom or term.kind is not Kind.CONDITION for term in terms):
        return len({term.kind for term in terms}) <= 1
    return are_related(terms)


def _is_uniform(node: Node) -> bool:
    """Whether it is all values or all drugs, and so one list."""
    clauses = clauses_in(node)
    are_drugs = all(isinstance(one, Finding) and one.term.kind is Kind.MEDICATION for one in clauses)
    return are_drugs or all(isinstance(one, Measure) for one in clauses)
