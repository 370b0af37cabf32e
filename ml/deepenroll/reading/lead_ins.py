"""Words that lead to a list or a definition, and how the items after them are joined."""

import re
from dataclasses import replace

from ml.deepenroll.clauses import AnyOf, AtLeast, Defining, Finding, Node, Unknown, all_of, ambiguous, any_of, negated
from ml.deepenroll.reading.caution import doubted
from ml.deepenroll.reading.elaborations import (
    SAYS_NOTHING,
    beyond_values,
    elaborated,
    has_values,
    headed,
    inheriting,
    qualify,
    under_a_heading,
)
from ml.deepenroll.reading.members import JOINERS
from ml.deepenroll.reading.phrases import PEOPLE, SEXES, read_phrase
from ml.deepenroll.reading.runs import VALUES, Reader, is_checkable, trimmed
from ml.deepenroll.reading.tokens import Role, Tokens, has, position_of, split_at, text_of, without
from ml.deepenroll.reading.unlisted import names_something
from ml.deepenroll.rules import is_listed
from ml.deepenroll.walks import findings_in
from ml.language.terminology import terminology
from ml.records import Kind

_GROUPS = re.compile(r"\b(?:(?:sub)?groups|cohorts|arms|categories)\b", re.I)


def read_lead_in(read: Reader, read_item: Reader, tokens: Tokens, against: bool) -> Node | None:
    """As in "two of the following", "anaemia, defined as", "Age:"."""
    at = position_of(tokens, Role.COUNT, Role.COLON, Role.DEFINED, Role.ITEMS)
    if at is None or (has(tokens[:1], Role.NOT) and is_checkable(tokens[:at])):
        return None
    colon = at + (position_of(tokens[at:], Role.COLON, Role.ITEMS) or 0)
    cut = at if is_checkable(tokens[at:colon]) else colon
    cut += tokens[cut].role is not Role.ITEMS
    head, body = tokens[:cut], tokens[cut:]
    counts = [token.value for token in head if token.role is Role.COUNT]
    name = without(head, Role.COUNT, Role.COLON, Role.DEFINED, Role.FOLLOWING)
    if has(body[:1], Role.ITEMS) and len(body[0].value) == 1 and has(without(body[0].value[0], Role.AGE)[:1], *VALUES):
        body = without(body[0].value[0], Role.STOP)
    if has(body, Role.AGE) and not without(name, Role.AGE):  # "Age: men aged 30 to 75".
        name = []
    value = without(body, Role.AGE) if has(name, Role.AGE) else body
    stands_apart = against and has(name, Role.TERM) and _is_a_sentence(body) and not has(body, Role.RANGE)
    if not body or (has(value[:1], *VALUES, *SEXES) and not (counts or stands_apart or has(name, Role.RANGE))):
        return read(name + body, against)
    if has(name, Role.NOT) and not is_checkable(name):
        return negated(_led(without(name, Role.NOT), _body(read_item, body, [1], True)))
    if against and _is_a_title(head, body):
        return _body(read_item, body, counts, against)
    is_open = not counts and not against  # Nothing says how many of its items are needed.
    illustrates = is_open and has(head[-1:], Role.EXAMPLES) and "incl" not in head[-1].text.lower()
    counts = [1] if is_open and _GROUPS.search(text_of(head)) else counts
    listed = _body(read_item, body, counts, against)
    if illustrates:  # No example is needed, and one value among several may not be enough.
        enough = listed if has_values(listed) else _body(read_item, body, [1], against)
        listed = enough if is_checkable(name) and enough is not listed else any_of([enough, Unknown(text_of(head))])
    if not is_checkable(name):
        return _led(name, listed)
    examples = has(name, Role.EXAMPLES)
    named = read(without(name, Role.EXAMPLES), against)
    if has(name[-2:], Role.WITH, Role.AND) or (counts and not examples and not against):
        return all_of([named, listed])
    if has(name[-1:], Role.OR):
        return any_of([named, listed])
    is_announced = examples or counts or has(head, Role.COLON, Role.DEFINED, Role.FOLLOWING)
    if not is_announced and findings_in(named) and not _are_cases_of(listed, named):
        return any_of([doubted(named), listed]) if against else all_of([named, listed])  # Further items.
    named = doubted(named) if against and counts and not examples else named  # "Any of these heart diseases:".
    whole = elaborated(named, listed, examples=examples, against=against)
    # "Surgery or trauma: any that could affect the results" begins with a title, which rules nobody out.
    is_titled = against and has(head[-1:], Role.COLON) and has(body, Role.DESCRIBING) and not (examples or counts)
    return ambiguous(whole, listed) if is_titled else whole


def _is_a_title(head: Tokens, body: Tokens) -> bool:
    """As the first words are in "Lung surgery: subjects who have had a lobectomy"."""
    is_only_names = not without(head, Role.TERM, Role.WORD, Role.LABEL, Role.COLON, Role.GROUP, *JOINERS)
    return is_only_names and _is_a_sentence(body) and _is_about(body, head)


def _is_a_sentence(body: Tokens) -> bool:
    return has(body[:1], *PEOPLE) and has(body[1:2], Role.WITH) and has(body, Role.TERM)


def _is_about(body: Tokens, head: Tokens) -> bool:
    """Or else the head may be a subgroup's name."""
    general, own = ([token.value.term for token in run if token.role is Role.TERM] for run in (head, body))
    if any(is_listed(term, "stand_alone") and term not in own for term in general):
        return False  # Pregnancy is no mere title.
    return not general or any(terminology().is_a(term, other) for term in own for other in general)


def joined(read_item: Reader, items: list[Tokens], counts: list[int | None], *, against: bool) -> Node:
    """Whole sentences, joined as their count or their own "and" and "or" say."""
    edges = {token.role for item in items for token in (*item[:1], *without(item, Role.SEMICOLON)[-1:])}
    nodes = [read_item(own, against) for item in items if (own := trimmed(item))]
    count = counts[0] if counts else 1 if Role.OR in edges and Role.AND not in edges else None
    if (count or 1) > len(nodes):
        return Unknown("; ".join(map(text_of, items)))
    if count:
        return any_of(nodes) if count == 1 else AtLeast(tuple(nodes), count)
    if against and Role.AND not in edges and not counts:
        return any_of(nodes)
    are_names = all(isinstance(node, Finding | Unknown) for node in nodes) or sum(map(_is_an_illness, nodes)) > 1
    is_unclear = against or Role.OR in edges or (are_names and not counts and Role.AND not in edges)
    return ambiguous(all_of(nodes), any_of(nodes)) if is_unclear else all_of(nodes)


def _body(read_item: Reader, body: Tokens, counts: list[int | None], against: bool) -> Node:
    if body[0].role is Role.ITEMS:
        items = body[0].value
    elif has(body, Role.SEMICOLON):
        items = split_at(body, Role.SEMICOLON)
    elif counts == [1]:
        joints = (
            (Role.COMMA, Role.AND) if has(body, Role.COMMA) and not has(body, Role.OR, Role.RANGE) else (Role.COMMA,)
        )
        items = [[replace(token, role=Role.OR) if token.role in joints else token for token in body]]
    elif counts:
        items = split_at(body, Role.COMMA)
        items[-1:] = split_at(items[-1], Role.AND, Role.OR) if items else []
    else:
        items = [body]
    return joined(read_item, items, counts, against=against)


def _led(lead_in: Tokens, body: Node) -> Node:
    phrase = read_phrase(without(lead_in, *SAYS_NOTHING))
    body = inheriting(body, phrase.tense, phrase.window, allergy=phrase.allergy, family=phrase.family)
    words = without(beyond_values(phrase.leading) if has_values(body) else phrase.leading, Role.TREATMENT)
    is_a_heading = has(lead_in, Role.COUNT) and not without(words, Role.WORD) and not names_something(words)
    if has(words, Role.DESCRIBING) or "contraindicat" in text_of(words).lower():
        return under_a_heading(body, text_of(words))
    if has(lead_in, Role.COUNT, Role.FOLLOWING) and not names_something(words):
        return qualify(headed(body, [] if is_a_heading and len(words) < 2 else words), text_of(phrase.asides))
    return qualify(body, text_of(words + phrase.asides))


def _are_cases_of(listed: Node, named: Node) -> bool:
    general = [one.term for one in findings_in(named)]
    return any(terminology().is_a(one.term, term) for one in findings_in(listed) for term in general)


def _is_an_illness(node: Node) -> bool:
    """A trial seldom needs several at once, so a list of them that gives no count may be one of alternatives."""
    names = node.parts if isinstance(node, Defining | AnyOf) else (node,)
    return any(isinstance(one, Finding) and one.term.known and one.term.kind is Kind.CONDITION for one in names)
