"""A list joined by commas, "and" and "or": a clause for each of its members."""

from collections.abc import Callable
from itertools import pairwise, permutations

from ml.deepenroll.bounds import Range
from ml.deepenroll.clauses import (
    IfThen,
    Node,
    Unknown,
    all_of,
    any_of,
)
from ml.deepenroll.reading.borrowing import complete_bare_members
from ml.deepenroll.reading.joining import besides, joined_by_their_words
from ml.deepenroll.reading.leaves import clause_of, people_of
from ml.deepenroll.reading.members import members_of
from ml.deepenroll.reading.phrases import PEOPLE, Neighbours, Phrase, read_phrase
from ml.deepenroll.reading.reach import lend_words
from ml.deepenroll.reading.sharing import share
from ml.deepenroll.reading.tokens import Role, Token, Tokens
from ml.language.terminology import terminology
from ml.records import Sex

AsideReader = Callable[[Node | None, Token], Node]


def read_list(tokens: Tokens, read_aside: AsideReader, *, against: bool) -> Node | None:
    """`against` is true where the list rules patients out, so that a bare comma means "or"."""
    if not (members := members_of(tokens)):
        return None
    phrases = [read_phrase(run) for _, run in members]
    # Later in a list, "other" only sets a member apart from those before it.
    phrases[0].is_other = phrases[0].has_other
    pairs = (Neighbours(*pair, joiner) for pair, (joiner, _) in zip(pairwise(phrases), members[1:], strict=True))
    neighbours = [pair for pair in pairs if against or pair.joiner is not Role.AND]
    share(phrases, neighbours)
    lend_words(phrases, neighbours)
    complete_bare_members(phrases)

    joined: list[tuple[Role, Node]] = []
    awaiting: Sex | None = None
    for (joiner, _), phrase in zip(members, phrases, strict=True):
        if (node := _node(phrase, read_aside, against)) is None:
            continue
        if awaiting and phrase.ranges and phrase.sex not in (None, awaiting):
            # Thresholds for men and for women are one clause, whichever word joins them.
            joined[-1] = joined[-1][0], (any_of if against else all_of)([joined[-1][1], node])
            awaiting = None
            continue
        awaiting = phrase.sex if phrase.ranges else None
        if joined and joiner is Role.AND and phrase.is_one_more:
            node = besides(joined[-1][1], node)
        joined.append((_meant_by(joiner, phrase, phrases, against), node))
    return joined_by_their_words(joined, against) if joined else None


def _meant_by(joiner: Role, phrase: Phrase, phrases: list[Phrase], against: bool) -> Role:
    before = phrases[max(0, phrases.index(phrase) - 1)]
    if joiner is Role.SLASH:  # "AST/ALT below 80" needs both.
        is_panel = bool(before.analytes and (phrase.ranges or (phrase.analytes and phrase.positive is not None)))
        return Role.AND if is_panel and not against else Role.OR
    if joiner is Role.AND and phrase.sex and any(other.sex not in (None, phrase.sex) for other in phrases):
        return Role.OR  # "Men and postmenopausal women".
    if joiner is Role.AND and against and _are_two_reasons(before, phrase):
        return Role.OR
    # The rest of the list has been closed up with what is asked.
    return Role.OR if joiner is Role.COMMA and phrase.has(Role.ASK) and ", or " in phrase.text else joiner


def _are_two_reasons(first: Phrase, second: Phrase) -> bool:
    """ "Patients under 18 and pregnant women", "aspirin and other NSAIDs", "BMI below 18 and above 35"."""
    if first.age:
        return first.has(*PEOPLE) and bool(second.mentions) and second.has(*PEOPLE)
    if first.analytes and first.analytes == second.analytes and first.ranges and second.ranges:
        return any(_lies_below(*pair) for pair in permutations((first.ranges[0], second.ranges[0])))
    terms = [mention.term for one in (first, second) for mention in one.mentions[-1:]]
    return second.has_other and not second.is_one_more and len(terms) == 2 and terminology().is_a(*terms)


def _lies_below(lower: Range, upper: Range) -> bool:
    return bool(lower.high and upper.low and lower.high.value <= upper.low.value)


def _node(phrase: Phrase, read_aside: AsideReader, against: bool) -> Node | None:
    if phrase.has(Role.MALE) and phrase.has(Role.FEMALE):
        return Unknown(phrase.text)
    people, clause = people_of(phrase), clause_of(phrase, against=against)
    # "Haemoglobin over 12 in men" asks nothing of women, but "pregnant women" does ask for a woman.
    is_scoped = bool(phrase.ranges and phrase.analytes and (phrase.sex or not phrase.leads_with(*PEOPLE)))
    is_for_them = any(one.role is Role.FOR and two.role in PEOPLE for one, two in pairwise(phrase.tokens))
    is_scoped |= phrase.positive is False or is_for_them or (phrase.has(Role.NON) and not phrase.age)
    if clause is None and people:
        people, clause = [], all_of(people)
    for aside in phrase.asides:
        clause = read_aside(clause, aside)
    if clause is None or not people:
        return clause
    return IfThen((all_of(people), clause)) if is_scoped and not against else all_of([*people, clause])
