"""A list joined by commas, "and" and "or": what its members share, and the logic that joins them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise

from ml.deepenroll.clauses import (
    Age,
    Finding,
    IfThen,
    IsSex,
    Limit,
    Node,
    Range,
    Tense,
    Unknown,
    all_of,
    ambiguous,
    any_of,
    clauses_in,
)
from ml.deepenroll.phrases import SEXES, Phrase, clause_of, in_years, people_of, read_phrase
from ml.deepenroll.tokens import Role, Token, Tokens, has, without
from ml.records import Kind, Sex

JOINERS = (Role.COMMA, Role.AND, Role.OR, Role.SLASH)
_MODIFIERS = (Role.DEGREE, Role.EVER, Role.LAST, Role.NOW, Role.BEGAN, Role.TREATMENT, Role.ALLERGY)
_AFTERTHOUGHTS = (Role.DESCRIBING, Role.FOR, Role.WINDOW, Role.GROUP, Role.SINCE, Role.BEFORE, Role.REGARDLESS)

AsideReader = Callable[[Node | None, Token], Node]


def read_list(tokens: Tokens, read_aside: AsideReader, *, against: bool) -> Node | None:
    """`against` is true where the list rules patients out, so that a bare comma means "or"."""
    members = list(_members(tokens))
    joiners = [joiner for joiner, _ in members]
    phrases = [read_phrase(run) for _, run in members]
    _share_thresholds(phrases)
    if len(phrases) > 1:
        _share_wording(phrases, [against or joiner is not Role.AND for joiner in joiners])

    joined: list[tuple[Role, Node]] = []
    awaiting: Sex | None = None
    for joiner, phrase in zip(joiners, phrases, strict=True):
        if (node := _node(phrase, read_aside, against)) is None:
            continue
        if awaiting and phrase.ranges and phrase.sex not in (None, awaiting):
            # Thresholds for men and for women are one clause, whichever word joins them.
            joined[-1] = joined[-1][0], (any_of if against else all_of)([joined[-1][1], node])
            awaiting = None
            continue
        awaiting = phrase.sex if phrase.ranges else None
        if joiner is Role.SLASH:
            joiner = Role.AND if phrase.ranges and not against else Role.OR
        joined.append((joiner, node))
    return _joined(joined, against) if joined else None


def _members(tokens: Tokens) -> Iterator[tuple[Role, Tokens]]:
    """Each member with the word that joins it to the one before. Fragments stay with what they describe."""
    runs: list[tuple[Role, Tokens]] = [(Role.COMMA, [])]
    for position, token in enumerate(tokens):
        joiner, run = runs[-1]
        if token.role in JOINERS and not run:
            runs[-1] = (joiner if token.role is Role.COMMA else token.role), run
        elif token.role in JOINERS:
            runs.append((token.role, []))
        elif _starts_another_threshold(run, token, tokens[position + 1 : position + 2]):
            runs.append((Role.COMMA, [token]))
        else:
            run.append(token)
    runs = [(joiner, run) for joiner, run in runs if without(run, Role.PERSON)]

    held: list[tuple[Role, Tokens]] = []
    for joiner, run in runs:
        before = held[-1][1] if held else []
        only_modifies = not without(run, *_MODIFIERS, Role.PERSON)
        is_range_of_last = (
            has(run[:1], Role.RANGE) and has(before[-1:], Role.TERM, Role.AGE) and not has(before, Role.RANGE)
        )
        if held and not without(before, *_MODIFIERS, Role.PERSON):
            before += run
        elif held and (has(run[:1], *_AFTERTHOUGHTS) and not has(run, Role.RANGE, *SEXES)):
            before += run
        elif held and ((only_modifies and run is runs[-1][1]) or (is_range_of_last and _names_a_value(before[-1]))):
            before += run
        else:
            held.append((joiner, run))
    yield from held


def _names_a_value(token: Token) -> bool:
    return token.role is Role.AGE or (token.role is Role.TERM and bool(token.value.meaning(Kind.MEASUREMENT)))


def _starts_another_threshold(run: Tokens, token: Token, after: Tokens) -> bool:
    """As when the commas are missing from "ALT < 80 AST < 80" or "men > 450 women > 470"."""
    if not has(run, Role.RANGE):
        return False
    if token.role is Role.RANGE or token.role in SEXES:
        return has(run, *SEXES) and any(map(_names_a_value, run[:1] if token.role is Role.RANGE else run)) | has(
            after, *SEXES, Role.RANGE, Role.FOR
        )
    return _names_a_value(token) and has(after, Role.RANGE)


def _share_thresholds(phrases: list[Phrase]) -> None:
    for later, earlier in pairwise(reversed(phrases)):
        is_bare = earlier.analytes and not earlier.ranges and not earlier.has(Role.NUMBER) and earlier.positive is None
        if is_bare and later.analytes and later.ranges:
            earlier.ranges, earlier.trailing = later.ranges, earlier.trailing + later.trailing
    for earlier, later in pairwise(phrases):
        if later.mentions or later.age:
            continue
        if earlier.age and later.ranges and not later.leading and not later.ranges[0].limits[0].unit:
            later.age, later.ranges = in_years(later.ranges[0]), ()
        elif earlier.analytes and earlier.ranges:
            numbers = [token.value for token in later.leading if token.role is Role.NUMBER]
            if not later.ranges and later.sex and len(numbers) == 1 and len(earlier.ranges[0].limits) == 1:
                later.ranges = (_with_value(earlier.ranges[0], *numbers[0]),)
                later.leading = without(later.leading, Role.NUMBER)
            if later.ranges and not has(later.leading[:1], Role.WORD) * later.leads_with(Role.WORD):
                later.mentions = list(earlier.mentions)
                earlier.ranges, later.ranges = _sharing_a_unit(earlier.ranges, later.ranges)


def _with_value(span: Range, value: float, unit: str) -> Range:
    return Range(*(limit and replace(limit, value=value, unit=unit) for limit in (span.low, span.high)))


def _sharing_a_unit(*groups: tuple[Range, ...]) -> list[tuple[Range, ...]]:
    limits = [limit for group in groups for span in group for limit in span.limits]
    unit = next((limit.unit for limit in limits if limit.unit), "")

    def filled(limit: Limit | None) -> Limit | None:
        return replace(limit, unit=unit) if limit and not (limit.unit or limit.scale) else limit

    return [tuple(Range(filled(span.low), filled(span.high)) for span in group) for group in groups]


def _share_wording(phrases: list[Phrase], joined_loosely: list[bool]) -> None:
    """Where it is unclear how far a word reaches, it reaches far, which makes a finding harder to establish."""
    for number, (earlier, later) in enumerate(pairwise(phrases), start=1):
        later.allergy |= earlier.allergy and (earlier.leads_with(Role.ALLERGY) or not earlier.has(Role.ALLERGY))
        later.family |= earlier.family and not later.has(Role.EVER)
        if later.has(Role.EVER, Role.LAST, Role.NOW, Role.PERSON) or later.ranges or not joined_loosely[number]:
            continue
        later.tense = later.tense or earlier.tense
        if not later.window and (earlier.leads_with(Role.WINDOW) or not earlier.has(Role.WINDOW)):
            later.window = earlier.window
        if later.positive is None and earlier.leads_with(Role.POSITIVE, Role.NEGATIVE) | (
            not earlier.has(Role.POSITIVE, Role.NEGATIVE)
        ):
            later.positive = earlier.positive
        if not has(later.leading, Role.DEGREE) and not earlier.ranges:
            later.leading = _reaching_forward(earlier, later) + later.leading
    for number, (later, earlier) in enumerate(pairwise(reversed(phrases)), start=1):
        if not joined_loosely[-number] or later.has(Role.EVER, Role.NOW, Role.PERSON) * later.leads_with(
            Role.EVER, Role.NOW, Role.PERSON
        ):
            continue
        if not earlier.window and earlier.tense is not Tense.NOW and not later.age and not earlier.ranges:
            earlier.window = later.window if not later.leads_with(Role.WINDOW) or not later.mentions else None
        if not later.leads_with(Role.ALLERGY) or not later.mentions:
            earlier.allergy |= later.allergy and not earlier.has(Role.TREATMENT)
        if earlier.positive is None and not later.leads_with(Role.POSITIVE, Role.NEGATIVE):
            earlier.positive = later.positive
        if earlier.mentions and not earlier.trailing and not earlier.ranges and not earlier.has(Role.WINDOW):
            earlier.trailing = _reaching_back(later)


def _reaching_forward(earlier: Phrase, later: Phrase) -> Tokens:
    if earlier.mentions:
        # "Treatment for gout or asthma", and "antibiotics for cellulitis or pneumonia".
        return earlier.leading + [
            token for token in earlier.trailing if token.role in (Role.FOR, Role.DESCRIBING, Role.RELATION)
        ]
    return [token for token in earlier.leading if token.role not in (Role.WORD, Role.LABEL, Role.RANGE, Role.NUMBER)]


def _reaching_back(later: Phrase) -> Tokens:
    if later.mentions:
        return [] if later.ranges else later.trailing
    return [token for token in later.leading if token.role is Role.DESCRIBING]


def _node(phrase: Phrase, read_aside: AsideReader, against: bool) -> Node | None:
    people, clause = people_of(phrase), clause_of(phrase, any_will_do=against)
    # "Haemoglobin over 12 in men" asks nothing of women, but "pregnant women" does ask for a woman.
    is_scoped = bool(phrase.ranges and phrase.analytes) or phrase.positive is False or phrase.has(Role.FOR, Role.NON)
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
    describes_person = all(
        isinstance(one, IsSex) or (isinstance(one, Age) and not against) for one in clauses_in(nodes[0])
    )
    if describes_person and members[1][0] is not Role.OR and not (against and members[1][0] is Role.AND):
        return all_of([nodes[0], _joined(members[1:], against)])
    if joiners >= {Role.AND, Role.OR}:
        either = any_of(map(all_of, _runs(members, Role.OR)))
        both = all_of(map(any_of, _runs(members, Role.AND)))
        return ambiguous(any_of(nodes), both) if against else ambiguous(either, both)
    if Role.OR in joiners:
        return any_of(nodes)
    if Role.AND in joiners and not against:
        return all_of(nodes)
    are_values = not any(isinstance(one, Finding | Unknown | IsSex) for node in nodes for one in clauses_in(node))
    if joiners == {Role.COMMA} and against and not any(isinstance(node, IsSex) for node in nodes):
        return any_of(nodes)
    # "Pregnant and nursing women" are two groups, yet "diabetes and retinopathy" is one.
    return all_of(nodes) if are_values and not against else ambiguous(all_of(nodes), any_of(nodes))


def _runs(members: list[tuple[Role, Node]], between: Role) -> list[list[Node]]:
    runs: list[list[Node]] = []
    for joiner, node in members:
        if joiner is between or not runs:
            runs.append([])
        runs[-1].append(node)
    return runs
