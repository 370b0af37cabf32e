"""The logic that a list's commas, "and" and "or" stand for."""

from dataclasses import replace
from itertools import pairwise

from ml.deepenroll.clauses import Age, Ask, Finding, IsSex, Measure, Node, Result, Unknown, all_of, ambiguous, any_of
from ml.deepenroll.reading.caution import doubted
from ml.deepenroll.reading.phrases import OTHER
from ml.deepenroll.reading.tokens import Role
from ml.deepenroll.rules import are_related
from ml.deepenroll.walks import clauses_in, findings_in, with_findings
from ml.language.terminology import terminology
from ml.records import Kind


def joined_by_their_words(members: list[tuple[Role, Node]], against: bool) -> Node:
    joiners = {joiner for joiner, _ in members[1:]}
    nodes = [node for _, node in members]
    if len(nodes) == 1:
        return nodes[0]
    # In "women, 55 to 75 years, with gout or asthma" the first members describe the same person as the rest.
    people = (IsSex,) if against else (IsSex, Age)
    describes_person = all(isinstance(one, people) for one in clauses_in(nodes[0]))
    if describes_person and members[1][0] in ((Role.COMMA,) if against else (Role.COMMA, Role.AND)):
        return all_of([nodes[0], joined_by_their_words(members[1:], against)])
    if joiners >= {Role.AND, Role.OR}:
        return _mixed(members, against)
    has_sex = any(isinstance(node, IsSex) for node in nodes)
    if Role.OR in joiners or (against and ((Role.COMMA in joiners and not has_sex) or _are_alike(nodes))):
        return any_of(nodes)
    return _ruling_out_both(nodes) if against else _needing_all(nodes, joiners)


def besides(earlier: Node, later: Node) -> Node:
    """One drug is not both of "aspirin and another antiplatelet"."""
    named = [one.term for one in findings_in(earlier)]

    def change(finding: Finding, wanted: bool) -> Node:
        if finding.term.kind is not Kind.MEDICATION or set(finding.qualifiers) - {OTHER}:
            return finding  # "Prednisone and a stable steroid dose" says more of the same drug.
        cases = [term for term in named if term != finding.term and terminology().is_a(term, finding.term)]
        return replace(finding, excepting=(*finding.excepting, *cases))

    return with_findings(later, change)


def _mixed(members: list[tuple[Role, Node]], against: bool) -> Node:
    """With both "and" and "or"."""
    nodes, has_commas = [node for _, node in members], any(joiner is Role.COMMA for joiner, _ in members[1:])
    both = all_of(map(any_of, _runs(members, Role.AND)))
    if not against:
        either = any_of(map(all_of, _runs(members, Role.OR)))
        return both if _is_or_between_likes(members) else ambiguous(either, both)
    if has_commas and all(map(_is_only_names, nodes[-2:])):
        members = [*members[:-1], (Role.OR, nodes[-1])]  # "A or B, C and D": the "and" only ends the list.
    either = any_of(map(_ruling_out_both, _runs(members, Role.OR, Role.COMMA)))
    if has_commas and members[-1][0] is Role.OR:
        return either
    return any_of(map(doubted, nodes)) if _are_separate_groups(nodes) else ambiguous(either, both)


def _needing_all(nodes: list[Node], joiners: set[Role]) -> Node:
    """Nobody needs all of "melanoma, lung cancer and lymphoma", and perhaps not both of "gout, asthma"."""
    known = [node for node in nodes if _is_only_names(node) and any(one.term.known for one in findings_in(node))]
    if (
        Role.COMMA in joiners
        and len(known) > 2
        and all(isinstance(node, Finding | Unknown) for node in nodes)
        and _are_related(known)
    ):
        return any_of(nodes)
    is_a_bare_list = Role.AND not in joiners and len(known) > 1 and len(set(map(_sort_of, known))) == 1
    return ambiguous(all_of(nodes), any_of(nodes)) if is_a_bare_list and _is_only_names(nodes[0]) else all_of(nodes)


def _is_or_between_likes(members: list[tuple[Role, Node]]) -> bool:
    """Then it binds tighter than "and": "diabetes and retinopathy or neuropathy"."""
    joiners = [joiner for joiner, _ in members[1:]]
    if (joiners.count(Role.AND) > 1 and Role.OR in joiners[1:-1]) or Role.COMMA in joiners:
        return False  # "A and B or C and D".
    named = [one for _, node in members for one in clauses_in(node) if isinstance(one, Finding | Measure)]
    if len({one.term for one in named}) < len(named):
        return False  # "A, or A and B".
    if joiners[-1] is not Role.OR and any(isinstance(one, Measure) for one in named):
        return False  # A value that was wrongly taken to be needed would fail someone.
    pairs = [(first, second) for (_, first), (joiner, second) in pairwise(members) if joiner is Role.OR]
    return all(_sort_of(first) == _sort_of(second) for first, second in pairs)


def _sort_of(node: Node) -> object:
    last = clauses_in(node)[-1]
    return last.term.kind if isinstance(last, Finding) else type(last)


def _is_only_names(node: Node) -> bool:
    return all(isinstance(one, Finding | Unknown) for one in clauses_in(node))


def _ruling_out_both(nodes: list[Node]) -> Node:
    """ "Heart and lung disease" are two groups, yet "diabetes and retinopathy" may be one."""
    if len(nodes) > 1 and _are_separate_groups(nodes):
        return any_of(map(doubted, nodes))
    return ambiguous(all_of(nodes), any_of(nodes))


def _are_separate_groups(nodes: list[Node]) -> bool:
    has_tests = any(isinstance(one, Measure | Result) for node in nodes for one in clauses_in(node))
    if has_tests or any(isinstance(node, IsSex | Age) for node in nodes):
        return False
    if len(nodes) == 2 and isinstance(nodes[1], Ask):
        return False  # "Smokes and is unable to stop".
    terms = [own[-1].term for own in map(findings_in, nodes) if own]
    kinds = {term.kind for term in terms if term.known}
    if len(kinds) > 1 or kinds == {Kind.MEDICATION}:
        return False  # "Diabetes and on insulin", "warfarin and aspirin".
    is_loose = len(terms) < len(nodes) or any(term.broad or not term.known for term in terms)
    return is_loose or len(nodes) > 2 or kinds != {Kind.CONDITION} or _are_related(nodes)


def _are_related(nodes: list[Node]) -> bool:
    terms = [findings_in(node)[-1].term for node in nodes]
    return terms[0].kind is Kind.CONDITION and are_related(terms)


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
