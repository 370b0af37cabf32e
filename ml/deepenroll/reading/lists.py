"""A list joined by commas, "and" and "or": what its members share, and the logic that joins them."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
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
from ml.deepenroll.reading.leaves import clause_of, people_of
from ml.deepenroll.reading.phrases import SEXES, Phrase, in_years, names_a_value, read_phrase
from ml.deepenroll.reading.quantities import is_period
from ml.deepenroll.reading.tokens import Role, Token, Tokens, has, text_of, without
from ml.deepenroll.rules import is_listed, rules
from ml.records import Kind, Sex

JOINERS = (Role.COMMA, Role.AND, Role.OR, Role.SLASH)
_TENSES = (Role.EVER, Role.LAST, Role.NOW)
_MODIFIERS = (*_TENSES, Role.DEGREE, Role.RECENT, Role.BEGAN, Role.TREATMENT, Role.ALLERGY, Role.PERSON, Role.WINDOW)
_AFTERTHOUGHTS = (Role.DESCRIBING, Role.FOR, Role.WINDOW, Role.GROUP, Role.BEFORE)
_RESULTS = (Role.POSITIVE, Role.NEGATIVE)
_OTHER = re.compile(r"\b(?:an)?other\b", re.I)
_CAUSE = re.compile(r"\b(?:due to|caused by|secondary to|resulting from)\b", re.I)
_PRIOR = re.compile(r"(?:prior|previous) (?!history)", re.I)
_PLACE = re.compile(r"\b(?:of|in|at)\b")

Member = tuple[Role, Tokens]  # With the word that joins it to the one before.
AsideReader = Callable[[Node | None, Token], Node]


def read_list(tokens: Tokens, read_aside: AsideReader, *, against: bool) -> Node | None:
    """`against` is true where the list rules patients out, so that a bare comma means "or"."""
    members = _with_fragments_attached(_members(tokens))
    phrases = [read_phrase(run) for _, run in members]
    if phrases:
        # Later in a list, "other" only sets a member apart from those before it.
        phrases[0].is_other = any(_OTHER.search(token.lead) for token in phrases[0].tokens)
    _share_thresholds(phrases)
    neighbours = [
        pair
        for pair, (joiner, _) in zip(pairwise(phrases), members[1:], strict=True)
        if against or joiner is not Role.AND
    ]
    for earlier, later in neighbours:
        _share_forwards(earlier, later)
    for earlier, later in reversed(neighbours):
        _share_backwards(earlier, later)
    _share_sites(phrases)
    _share_nouns(phrases)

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
        is_panel = bool(phrase.ranges) and not against  # "AST/ALT below 80" needs both.
        joined.append((joiner if joiner is not Role.SLASH else Role.AND if is_panel else Role.OR, node))
    return _joined(joined, against) if joined else None


def _members(tokens: Tokens) -> list[Member]:
    members: list[Member] = [(Role.COMMA, [])]
    for position, token in enumerate(tokens):
        joiner, run = members[-1]
        if token.role in JOINERS and not run:
            members[-1] = (joiner if token.role is Role.COMMA else token.role), run
        elif token.role in JOINERS:
            members.append((token.role, []))
        elif _starts_another_threshold(run, token, tokens[position + 1 : position + 2]):
            members.append((Role.COMMA, [token]))
        else:
            run.append(token)
    return [(joiner, run) for joiner, run in members if without(run, Role.PERSON)]


def _starts_another_threshold(run: Tokens, token: Token, after: Tokens) -> bool:
    """As when the commas are missing from "ALT < 80 AST < 80" or "men > 450 women > 470"."""
    if not has(run, Role.RANGE):
        return False
    if token.role is Role.RANGE:
        return has(run[-1:], *SEXES)
    return (names_a_value(token) or (token.role in SEXES and has(run, *SEXES))) and has(after, Role.RANGE)


def _with_fragments_attached(members: list[Member]) -> list[Member]:
    """Put "severe" back with the "or chronic pain" after it, and ", poorly controlled" with what came before."""
    held = members[:1]
    for number, (joiner, run) in enumerate(members[1:], start=2):
        before = held[-1][1]
        is_adjective = [token.role for token in without(before, *_MODIFIERS)] == [
            Role.WORD
        ] and joiner is not Role.COMMA
        leads_in = not without(before, *_MODIFIERS) or (
            is_adjective and has(run[:1], Role.WORD) and has(run, Role.TERM)
        )
        is_afterthought = has(run[:1], *_AFTERTHOUGHTS) and not has(run, Role.RANGE, *SEXES)
        is_its_value = has(run[:1], Role.RANGE) and names_a_value(before[-1]) and not has(before, Role.RANGE)
        if leads_in or is_afterthought or is_its_value or (number == len(members) and not without(run, *_MODIFIERS)):
            word = joiner.name.lower() if joiner in (Role.AND, Role.OR) else ""
            before += [replace(run[0], lead=f"{word} {run[0].lead}".strip()), *run[1:]]
        else:
            held.append((joiner, run))
    return held


def _share_thresholds(phrases: list[Phrase]) -> None:
    """ "AST and ALT below 80" has one range for two tests; "potassium below 3 or above 6" one test for two ranges."""
    for later, earlier in pairwise(reversed(phrases)):
        is_bare = not earlier.ranges and not earlier.has(Role.NUMBER, Role.NORMAL, Role.ABNORMAL, *_RESULTS)
        if is_bare and earlier.analytes and later.analytes and later.ranges:
            earlier.ranges, earlier.trailing = later.ranges, earlier.trailing + later.trailing
    for earlier, later in pairwise(phrases):
        if later.mentions or later.age:
            continue
        if earlier.age and later.ranges and not later.leading and not later.ranges[0].limits[0].unit:
            later.age, later.ranges = in_years(later.ranges[0]), ()
        elif earlier.analytes and earlier.ranges and not has(later.tokens[:1], Role.WORD, Role.LABEL):
            numbers = [token.value for token in later.leading if token.role is Role.NUMBER]
            if not later.ranges and later.sex and len(numbers) == 1 and len(earlier.ranges[0].limits) == 1:
                later.ranges = (_changed(earlier.ranges[0], partial(replace, value=numbers[0][0], unit=numbers[0][1])),)
                later.leading = without(later.leading, Role.NUMBER)
            if later.ranges:
                later.mentions, later.leading = list(earlier.mentions), earlier.leading + later.leading
                earlier.ranges, later.ranges = _sharing_a_unit(earlier.ranges, later.ranges)


def _changed(span: Range, change: Callable[[Limit], Limit]) -> Range:
    return Range(*(limit and change(limit) for limit in (span.low, span.high)))


def _sharing_a_unit(*groups: tuple[Range, ...]) -> list[tuple[Range, ...]]:
    unit = next((limit.unit for group in groups for span in group for limit in span.limits if limit.unit), "")

    def filled(limit: Limit) -> Limit:
        return limit if limit.unit or limit.scale else replace(limit, unit=unit)

    return [tuple(_changed(span, filled) for span in group) for group in groups]


def _share_forwards(earlier: Phrase, later: Phrase) -> None:
    """Where it is unclear how far a word reaches, it reaches far, which makes a finding harder to establish."""

    def reaches(*roles: Role) -> bool:
        return earlier.leads_with(*roles) or not earlier.has(*roles)

    later.allergy |= earlier.allergy and reaches(Role.ALLERGY)
    later.family |= earlier.family and not later.has(Role.EVER)
    is_only_people = not later.mentions and not later.leading
    # "Pain due to injury or prior surgery" goes on listing causes.
    is_a_cause = _CAUSE.search(text_of(earlier.leading + earlier.trailing)) and _PRIOR.match(text_of(later.tokens))
    if (later.has(*_TENSES, Role.PERSON) and not is_a_cause) or later.ranges or is_only_people:
        return
    later.tense = later.tense or earlier.tense
    if not later.window and reaches(Role.WINDOW, Role.RANGE):
        later.window = earlier.window
    if later.positive is None and reaches(*_RESULTS):
        later.positive = earlier.positive
    if earlier.ranges and earlier.analytes:
        return
    if len(earlier.mentions) > 1:
        shared = [Token(Role.DESCRIBING, text_of(earlier.tokens))]  # "Anaemia as a result of colitis or ulcers".
    elif earlier.mentions:
        # "Treatment for gout or asthma", and "antibiotics for cellulitis or pneumonia".
        shared = earlier.leading + [token for token in earlier.trailing if token.role in (Role.FOR, Role.DESCRIBING)]
    else:
        shared = without(
            earlier.leading, Role.WORD, Role.LABEL, Role.NUMBER, Role.ASK, Role.OTHER_PERSON, Role.ABNORMAL
        )
        if later.has(Role.ALLERGY):
            shared = without(shared, Role.RELATION)  # "Contraindication or allergy to heparin".
    later.leading = (without(shared, Role.DEGREE) if has(later.leading, Role.DEGREE) else shared) + later.leading


def _share_backwards(earlier: Phrase, later: Phrase) -> None:
    starts_afresh = later.leads_with(*_TENSES, Role.PERSON)
    ends_with_it = not (later.mentions and later.leads_with(Role.WINDOW))
    takes_a_window = not (earlier.window or earlier.ranges) and earlier.tense is not Tense.NOW
    if ends_with_it and takes_a_window and (earlier.has(Role.EVER) or not starts_afresh):
        earlier.window = later.window
    if starts_afresh:
        return
    if not later.leads_with(Role.ALLERGY):
        earlier.allergy |= later.allergy and not earlier.has(Role.TREATMENT)
    if later.allergy and any(is_listed(mention.term, "reactions") for mention in earlier.mentions):
        earlier.trailing += without(later.tokens, Role.ALLERGY)  # "Anaphylaxis or allergy to iron".
    if earlier.positive is None and not later.leads_with(*_RESULTS):
        earlier.positive = later.positive
    if not (earlier.ranges or earlier.has(Role.WINDOW) or (later.ranges and later.analytes)):
        described = [token for token in later.leading if token.role is Role.DESCRIBING and token in later.tokens]
        if later.has(Role.ASK) and not has(later.tokens[:1], Role.ASK):
            described = [token for token in later.tokens if token.role is Role.ASK]
        periods = [token for token in later.tokens if later.ranges and is_period(token) and later.mentions]
        if not earlier.trailing and (shared := described + later.trailing + periods):
            earlier.trailing = shared if earlier.mentions else [Token(Role.DESCRIBING, text_of(shared))]


def _share_sites(phrases: list[Phrase]) -> None:
    """ "Infection" is not every infection in "skin rash or infection", nor in "infection or scars of the arm"."""
    general = rules("clinical")["often_of_a_site"]
    before: Tokens = []
    for number, phrase in enumerate(phrases):
        if phrase.leading or phrase.trailing or [mention.term.id in general for mention in phrase.mentions] != [True]:
            own = without(phrase.tokens, *_TENSES, Role.PERSON, Role.WINDOW)
            words = text_of(own).lower().split()
            is_unlisted = not phrase.mentions and has(phrase.leading, Role.WORD, Role.LABEL)
            is_one_procedure = len(words) == 1 and [one.term.kind for one in phrase.mentions] == [Kind.PROCEDURE]
            if not is_one_procedure:  # "Vascular stenting, angioplasty or surgery".
                before = own if len(words) > 1 and (words[-1] in general or is_unlisted) else []
            continue
        rest = (token for later in phrases[number + 1 :] for token in later.leading[1:])
        after = [token for token in rest if _PLACE.search(token.lead) or token.text == "on"]
        phrase.trailing = after + ([] if phrase.has(*_TENSES) else before)


def _share_nouns(phrases: list[Phrase]) -> None:
    """ "Sedative or alcohol abuse" does not rule out all who take a sedative."""
    noun: Tokens = []
    for phrase in reversed(phrases):
        last_word = text_of(without(phrase.tokens, Role.WINDOW, Role.GROUP)).lower().rpartition(" ")[2]
        if last_word in rules("clinical")["said_of_a_drug"]:
            noun = [] if phrase.leads_with(*_TENSES, Role.PERSON) else [Token(Role.DEGREE, last_word)]
        elif [mention.term.kind for mention in phrase.mentions] == [Kind.MEDICATION] and not phrase.has(Role.TREATMENT):
            phrase.trailing = phrase.trailing or noun
        else:
            noun = []


def _node(phrase: Phrase, read_aside: AsideReader, against: bool) -> Node | None:
    people, clause = people_of(phrase), clause_of(phrase, against=against)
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
    people = (IsSex,) if against else (IsSex, Age)
    describes_person = all(isinstance(one, people) for one in clauses_in(nodes[0]))
    if describes_person and members[1][0] in ((Role.COMMA,) if against else (Role.COMMA, Role.AND)):
        return all_of([nodes[0], _joined(members[1:], against)])
    if joiners >= {Role.AND, Role.OR}:
        both = all_of(map(any_of, _runs(members, Role.AND)))
        if not against:
            return ambiguous(any_of(map(all_of, _runs(members, Role.OR))), both)
        either = any_of(map(_both_or_either, _runs(members, Role.OR, Role.COMMA)))
        return either if Role.COMMA in joiners and members[-1][0] is Role.OR else ambiguous(either, both)
    has_sex = any(isinstance(node, IsSex) for node in nodes)
    if Role.OR in joiners or (against and Role.COMMA in joiners and not has_sex):
        return any_of(nodes)
    named = [node for node in nodes if all(isinstance(one, Finding | Unknown) for one in clauses_in(node))]
    return all_of(nodes) if not against and (Role.AND in joiners or len(named) < 2) else _both_or_either(nodes)


def _both_or_either(nodes: list[Node]) -> Node:
    """ "Pregnant and nursing women" are two groups, yet "diabetes and retinopathy" is one."""
    return ambiguous(all_of(nodes), any_of(nodes))


def _runs(members: list[tuple[Role, Node]], *between: Role) -> list[list[Node]]:
    runs: list[list[Node]] = []
    for joiner, node in members:
        if joiner in between or not runs:
            runs.append([])
        runs[-1].append(node)
    return runs
