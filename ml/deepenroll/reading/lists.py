"""A list joined by commas, "and" and "or": the logic that joins its members."""

import re
from collections.abc import Callable

from ml.deepenroll.clauses import (
    Age,
    Finding,
    IfThen,
    IsSex,
    Node,
    Unknown,
    all_of,
    ambiguous,
    any_of,
    clauses_in,
    findings_in,
)
from ml.deepenroll.reading.leaves import clause_of, people_of
from ml.deepenroll.reading.members import members_of
from ml.deepenroll.reading.phrases import PEOPLE, Phrase, read_phrase
from ml.deepenroll.reading.sharing import share
from ml.deepenroll.reading.tokens import Role, Token, Tokens
from ml.records import Kind, Sex

_OTHER = re.compile(r"\b(?:an)?other\b", re.I)

AsideReader = Callable[[Node | None, Token], Node]


def read_list(tokens: Tokens, read_aside: AsideReader, *, against: bool) -> Node | None:
    """`against` is true where the list rules patients out, so that a bare comma means "or"."""
    members = members_of(tokens)
    phrases = [read_phrase(run) for _, run in members]
    if phrases:
        # Later in a list, "other" only sets a member apart from those before it.
        phrases[0].is_other = any(_OTHER.search(token.lead) for token in phrases[0].tokens)
    share(phrases, [joiner for joiner, _ in members], against=against)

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
        if joiner is Role.AND and phrase.sex and any(other.sex not in (None, phrase.sex) for other in phrases):
            joiner = Role.OR  # "Men and postmenopausal women".
        is_panel = (
            bool(phrase.ranges or (phrase.analytes and phrase.positive is not None)) and not against
        )  # "AST/ALT below 80" needs both.
        joined.append((joiner if joiner is not Role.SLASH else Role.AND if is_panel else Role.OR, node))
    return _joined(joined, against) if joined else None


def _node(phrase: Phrase, read_aside: AsideReader, against: bool) -> Node | None:
    if phrase.has(Role.MALE) and phrase.has(Role.FEMALE):
        return Unknown(phrase.text)
    people, clause = people_of(phrase), clause_of(phrase, against=against)
    # "Haemoglobin over 12 in men" asks nothing of women, but "pregnant women" does ask for a woman.
    is_scoped = bool(phrase.ranges and phrase.analytes and (phrase.sex or not phrase.leads_with(*PEOPLE)))
    is_scoped |= phrase.positive is False or phrase.has(Role.FOR) or (phrase.has(Role.NON) and not phrase.age)
    if clause is None and people:
        people, clause = [], all_of(people)
    for aside in phrase.asides:
        clause = read_aside(clause, aside)
    if clause is None or not people:
        return clause
    return IfThen((all_of(people), clause)) if is_scoped and not against else all_of([*people, clause])


def _joined(members: list[tuple[Role, Node]], against: bool) -> Node:
    joiners = {joiner for joiner, _ in members[1:]}
    nodes = [node for _, node in members]
    if len(nodes) == 1:
        return nodes[0]
    # In "women, 55 to 75 years, with gout or asthma" the first members describe the same person as the rest.
    people = (IsSex,) if against else (IsSex, Age)
    describes_person = all(isinstance(one, people) for one in clauses_in(nodes[0]))
    if describes_person and members[1][0] in ((Role.COMMA,) if against else (Role.COMMA, Role.AND)):
        return all_of([nodes[0], _joined(members[1:], against)])
    if joiners >= {Role.AND, Role.OR}:
        both = all_of(map(any_of, _runs(members, Role.AND)))
        if not against:
            return ambiguous(any_of(map(all_of, _runs(members, Role.OR))), both)
        if Role.COMMA in joiners and all(map(_is_only_names, nodes)):
            last = len(members) - 1  # "A or B, C and D": the "and" only ends the list.
            members = [(Role.OR if at == last else joiner, node) for at, (joiner, node) in enumerate(members)]
        either = any_of(map(_both_or_either, _runs(members, Role.OR, Role.COMMA)))
        return either if Role.COMMA in joiners and members[-1][0] is Role.OR else ambiguous(either, both)
    has_sex = any(isinstance(node, IsSex) for node in nodes)
    if Role.OR in joiners or (against and ((Role.COMMA in joiners and not has_sex) or _are_alike(nodes))):
        return any_of(nodes)
    describes_one_patient = Role.AND in joiners or sum(map(_is_only_names, nodes)) < 2 or not _is_only_names(nodes[0])
    return all_of(nodes) if not against and describes_one_patient else _both_or_either(nodes)


def _is_only_names(node: Node) -> bool:
    return all(isinstance(one, Finding | Unknown) for one in clauses_in(node))


def _both_or_either(nodes: list[Node]) -> Node:
    """ "Pregnant and nursing women" are two groups, yet "diabetes and retinopathy" is one."""
    return ambiguous(all_of(nodes), any_of(nodes))


def _are_alike(nodes: list[Node]) -> bool:
    """Nobody rules out only those with both of "pregnancy and lactation", or of "hepatitis B and C"."""
    if all(isinstance(node, Age) and len(node.range.limits) == 1 for node in nodes):
        return True  # Had they met, they would be one range by now.
    findings = [findings_in(node) for node in nodes]
    terms = [own[-1].term for own in findings if own]
    if len(terms) < len(nodes):
        return False
    are_siblings = set.intersection(*(set(term.parents) for term in terms)) and terms[0].kind is not Kind.MEDICATION
    return bool(are_siblings) or all(term.sex for term in terms) or all(term.kind is Kind.ALLERGY for term in terms)


def _runs(members: list[tuple[Role, Node]], *between: Role) -> list[list[Node]]:
    runs: list[list[Node]] = []
    for joiner, node in members:
        if joiner in between or not runs:
            runs.append([])
        runs[-1].append(node)
    return runs
