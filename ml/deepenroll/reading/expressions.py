"""What a run of tokens claims about a patient: negation, "with", examples, definitions and nested lists."""

import re
from collections.abc import Callable
from dataclasses import replace

from ml.deepenroll.clauses import (
    AnyOf,
    Ask,
    AtLeast,
    Clause,
    Defining,
    Finding,
    Measure,
    Node,
    Tense,
    Unknown,
    Window,
    all_of,
    ambiguous,
    any_of,
    clauses_in,
    negated,
    rewritten,
)
from ml.deepenroll.reading.effort import counted
from ml.deepenroll.reading.elaborations import (
    DESCRIBES_A_VALUE,
    SAYS_NOTHING,
    defined,
    elaborated,
    has_values,
    inheriting,
    qualify,
    under_a_heading,
)
from ml.deepenroll.reading.lists import read_list
from ml.deepenroll.reading.members import JOINERS
from ml.deepenroll.reading.phrases import PEOPLE, SEXES, borrows_a_word, names_a_value, read_phrase
from ml.deepenroll.reading.tokens import Role, Token, Tokens, has, position_of, split_at, text_of, without
from ml.deepenroll.reading.unlisted import names_something
from ml.deepenroll.rules import is_a_study, says
from ml.records import Kind

# Reads one item of a nested list as a whole sentence; the flag says whether the list rules patients out.
ItemReader = Callable[[Tokens, bool], Node]

_CHECKABLE = (Role.TERM, Role.RANGE, Role.ITEMS, Role.AGE, Role.AGE_GROUP, Role.CHILDBEARING, Role.HEALTHY, *SEXES)
_UNINFORMATIVE = (Role.WORD, Role.LABEL, Role.NUMBER, Role.TO, Role.FOR, Role.WITH, Role.BETWEEN, *JOINERS)
_MOST_UNTAGGED_WORDS = 2
_MOST_WITHS = 5
_VALUES = (Role.RANGE, Role.NUMBER, Role.NORMAL)
_LOOSE_ENDS = (*JOINERS, Role.WITH, Role.BUT, Role.SEMICOLON, Role.STOP, Role.TO)


def is_checkable(tokens: Tokens) -> bool:
    return has(tokens, *_CHECKABLE) or any(is_checkable(token.value) for token in tokens if token.role is Role.GROUP)


class Expressions:
    """Each reader takes the tokens apart at one kind of word, or returns None if there is none.

    `against` is true where the claim rules patients out.
    """

    def __init__(self, read_item: ItemReader) -> None:
        self._read_item = read_item

    @counted
    def read(self, tokens: Tokens, *, against: bool) -> Node | None:
        """None if the tokens say nothing."""
        if not (tokens := _trimmed(tokens)):
            return None
        if len(tokens) > _MOST_UNTAGGED_WORDS and not without(tokens, *_UNINFORMATIVE) and not names_something(tokens):
            return Unknown(text_of(tokens))
        for reader in (
            self._either_history,
            self._lead_in,
            self._alternatives,
            self._opposites,
            self._negation,
            self._examples,
            self._with,
        ):
            if node := reader(tokens, against):
                return node
        return read_list(tokens, lambda head, aside: self._aside(head, aside, against), against=against)

    def joined(self, items: list[Tokens], counts: list[int | None], *, against: bool) -> Node:
        """Whole sentences, joined as their count or their own "and" and "or" say."""
        edges = {token.role for item in items for token in (*item[:1], *without(item, Role.SEMICOLON)[-1:])}
        nodes = [self._read_item(trimmed, against) for item in items if (trimmed := _trimmed(item))]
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

    def _or_unknown(self, tokens: Tokens, against: bool) -> Node:
        return self.read(tokens, against=against) or Unknown(text_of(tokens))

    def _either_history(self, tokens: Tokens, against: bool) -> Node | None:
        at = position_of(tokens, Role.OWN_OR_FAMILY)
        if at is None or has(tokens[:at], Role.NOT):
            return None
        rest = [replace(t, role=Role.FAMILY) if t.role is Role.OWN_OR_FAMILY else t for t in tokens[at + 1 :]]
        readings = ([*tokens[:at], replace(tokens[at], role=role), *rest] for role in (Role.EVER, Role.FAMILY))
        return any_of(self._or_unknown(reading, against) for reading in readings)

    def _lead_in(self, tokens: Tokens, against: bool) -> Node | None:
        """Words that lead to a list or a definition: "two of the following", "anaemia, defined as", "Age:"."""
        at = position_of(tokens, Role.COUNT, Role.COLON, Role.DEFINED, Role.ITEMS)
        if at is None or (has(tokens[:1], Role.NOT) and is_checkable(tokens[:at])):
            return None
        colon = at + (position_of(tokens[at:], Role.COLON, Role.ITEMS) or 0)
        cut = at if is_checkable(tokens[at:colon]) else colon
        cut += tokens[cut].role is not Role.ITEMS
        head, body = tokens[:cut], tokens[cut:]
        counts = [token.value for token in head if token.role is Role.COUNT]
        name = without(head, Role.COUNT, Role.COLON, Role.DEFINED, Role.FOLLOWING)
        if has(body[:1], Role.ITEMS) and len(body[0].value) == 1 and has(body[0].value[0][:1], *_VALUES):
            body = without(body[0].value[0], Role.STOP)
        if not body or (has(body[:1], *_VALUES, *SEXES) and not counts and not has(name, Role.RANGE)):
            return self._or_unknown(name + body, against)
        if has(name, Role.NOT) and not is_checkable(name):
            return negated(self._led(without(name, Role.NOT), self._body(body, [1], True)))
        listed = self._body(body, counts, against)
        if not is_checkable(name):
            return self._led(name, listed)
        examples = has(name, Role.EXAMPLES)
        named = self._or_unknown(without(name, Role.EXAMPLES), against)
        if has(name[-2:], Role.WITH, Role.AND) or (counts and not examples and not against):
            return all_of([named, listed])
        if has(name[-1:], Role.OR):
            return any_of([named, listed])
        whole = elaborated(named, listed, examples=examples)
        # "Surgery or trauma: any that could affect the results" begins with a title, which rules nobody out.
        is_titled = against and has(head[-1:], Role.COLON) and has(body, Role.DESCRIBING) and not (examples or counts)
        return ambiguous(whole, listed) if is_titled else whole

    def _body(self, body: Tokens, counts: list[int | None], against: bool) -> Node:
        if body[0].role is Role.ITEMS:
            items = body[0].value
        elif has(body, Role.SEMICOLON):
            items = split_at(body, Role.SEMICOLON)
        elif counts == [1]:
            joints = (
                (Role.COMMA, Role.AND)
                if has(body, Role.COMMA) and not has(body, Role.OR, Role.RANGE)
                else (Role.COMMA,)
            )
            items = [[replace(token, role=Role.OR) if token.role in joints else token for token in body]]
        elif counts:
            items = split_at(body, Role.COMMA)
            items[-1:] = split_at(items[-1], Role.AND, Role.OR) if items else []
        else:
            items = [body]
        return self.joined(items, counts, against=against)

    @staticmethod
    def _led(lead_in: Tokens, body: Node) -> Node:
        phrase = read_phrase(without(lead_in, *SAYS_NOTHING))
        body = inheriting(body, phrase.tense, phrase.window, allergy=phrase.allergy, family=phrase.family)
        words = without(phrase.leading, Role.TREATMENT, *(DESCRIBES_A_VALUE if has_values(body) else ()))
        is_a_heading = has(lead_in, Role.COUNT) and not without(words, Role.WORD) and not names_something(words)
        if has(words, Role.DESCRIBING):
            return under_a_heading(body, text_of(words))
        return qualify(body, text_of(([] if is_a_heading and len(words) < 2 else words) + phrase.asides))

    def _alternatives(self, tokens: Tokens, against: bool) -> Node | None:
        """An "OR" in capitals or after a lone comma binds last: "BMI over 30, or over 27 with gout or asthma"."""
        commas = sum(token.role is Role.COMMA for token in tokens)
        for at, token in enumerate(tokens):
            is_marked = token.text == "OR" or (commas == 1 and has(tokens[at - 1 : at], Role.COMMA))
            left, right = tokens[:at], tokens[at + 1 :]
            if token.role is not Role.OR or not is_marked or has(tokens[:1], Role.NOT) or has(right[-1:], Role.WINDOW):
                continue
            are_whole = has(left, Role.RANGE, Role.WINDOW, Role.AND) and has(right, Role.WITH, Role.AND)
            if (
                are_whole
                and not has(left, Role.WITH)
                and has(right[: position_of(right, Role.WITH, Role.AND)], Role.TERM, Role.AGE)
            ):
                return any_of(self._or_unknown(side, against) for side in (left, right))
        return None

    def _opposites(self, tokens: Tokens, against: bool) -> Node | None:
        """Split where a negation begins or ends: "stable angina and no stents", "not pregnant and aged over 18"."""
        for at, token in enumerate(tokens[:-1]):
            if token.role not in (*JOINERS, Role.BUT) or has(tokens[at + 1 : at + 2], *JOINERS):
                continue
            after = _trimmed(tokens[at + 1 :])
            member = after[: position_of(after, *JOINERS)]
            ends = has(tokens[:1], Role.NOT) and token.role is not Role.OR and has(member, Role.AGE, Role.ASK)
            ends |= (
                has(tokens[:1], Role.NOT)
                and token.role is Role.AND
                and has(member, *_VALUES, Role.NEGATIVE, Role.RELATION)
            )
            # "Off sedatives, or willing to stop them".
            ends |= (
                has(tokens[:1], Role.NOT)
                and not against
                and bool(member)
                and says("offers", member[0].text.split(" ")[0])
            )
            if token.role is Role.BUT or ends or has(member[:1], Role.NOT):
                sides = [self._or_unknown(run, against) for run in (tokens[:at], after)]
                if token.role is Role.COMMA and against:
                    return ambiguous(all_of(sides), any_of(sides))
                return (any_of if token.role in (Role.OR, Role.SLASH) else all_of)(sides)
        return None

    def _negation(self, tokens: Tokens, against: bool) -> Node | None:
        if tokens[0].role is not Role.NOT:
            return None
        if not is_checkable(tokens) and (against or has(tokens, Role.ASK)):
            return Ask(text_of(tokens), is_presumed=True) if has(tokens, Role.ASK) else Unknown(text_of(tokens))
        if has(tokens[1:2], Role.DEGREE) and says("changes", tokens[1].text) and not against:
            return Unknown(text_of(tokens), needs_value=True)  # Silence does not show that a dose stayed the same.
        return negated(rewritten(self._or_unknown(tokens[1:], True), _clear_for))

    def _examples(self, tokens: Tokens, against: bool) -> Node | None:
        if (at := position_of(tokens, Role.EXAMPLES)) is None:
            return None
        head, examples = _trimmed(tokens[:at]), tokens[at:]
        if sum(token.role is Role.WINDOW for token in tokens) == 1 and examples[-1].role is Role.WINDOW:
            head.append(examples[-1])
        if examples[-1].role is Role.DESCRIBING and re.match("that|which", examples[-1].text):
            head.append(examples[-1])
        if (more := position_of(examples[1:], Role.EXAMPLES)) and has(examples[more : more + 1], Role.WINDOW):
            head.append(examples[more])
        return self._or_unknown([*head, Token(Role.GROUP, text_of(examples), examples)], against)

    def _with(self, tokens: Tokens, against: bool) -> Node | None:
        at = next((at for at in range(1, len(tokens)) if _begins_with(tokens, at)), None)
        if at is None:
            return None
        left, right = tokens[:at], tokens[at + (tokens[at].role is Role.WITH) :]
        if tokens[at].role is Role.WITH and has(without(left, Role.PERSON)[-1:], Role.OR, Role.AND):
            return self._or_unknown(left + right, against)  # "With gout or with asthma".
        is_named = is_checkable(right) or (tokens[at].role is Role.WITH and has(left[-1:], *PEOPLE))
        if not is_named and has(left, Role.TERM):
            end = len(tokens) - len(right) + (position_of(right, *JOINERS) or len(right))
            return self._or_unknown([*left, Token(Role.DESCRIBING, text_of(tokens[at:end])), *tokens[end:]], against)
        if not is_checkable(left) and not has(left, Role.ASK) and not (names_something(left) and not against):
            return self._after_unknown_words(left, right, against)
        if len(split_at(tokens, Role.WITH, Role.NOT)) > _MOST_WITHS and has(tokens, *_dividers(against)):
            # Each "with" doubles the possible readings, so only the terms are kept.
            members = (self.read(run, against=against) for run in split_at(tokens, Role.WITH, Role.NOT))
            return any_of([Unknown(text_of(tokens)), *(qualify(node, "with") for node in members if node)])
        first, second = self._or_unknown(left, against), self._or_unknown(right, against)
        is_defined = has_values(second) and has(left[-1:], Role.TERM) and not has(right, Role.AGE, Role.NOT)
        together = defined(first, second) if is_defined and _is_uniform(second) else all_of([first, second])
        # "A with B or C" may be "A with (B or C)" or "(A with B) or C"; likewise "A or B with C".
        start = max((place + 1 for place, token in enumerate(left) if token.role in _dividers(against)), default=0)
        end = position_of(right, *_dividers(against)) or len(right)
        if (not has(left, Role.TERM) and not has(right, *PEOPLE)) or _is_uniform(second) or has(right[:1], Role.NOT):
            end = len(right)
        if start > 1 and borrows_a_word(left[start - 2]):
            start = 0  # It shares its noun with the next, as in "liver or kidney disease with anaemia".
        if not has(left[start:], Role.TERM, Role.WORD, Role.LABEL, *SEXES) or not has(left[:start], Role.TERM, *SEXES):
            start = 0
        if (start, end) == (0, len(right)):
            return together
        apart = (left[:start], tokens[start : len(tokens) - len(right) + end], right[end:])
        alternatives = any_of(self._or_unknown(run, against) for run in apart if _trimmed(run))
        is_parallel = (
            has(right[end:], Role.WITH)
            or has(left[-2:], Role.FOR)
            or (against and has(left[:start], Role.COMMA) and end == len(right) and not has_values(second))
        )
        return alternatives if is_parallel else ambiguous(together, alternatives)

    def _after_unknown_words(self, left: Tokens, right: Tokens, against: bool) -> Node:
        """What comes first may change everything: "hospitalised with pneumonia", "at risk while on warfarin"."""
        times = [token for token in left if token.role in (Role.EVER, Role.NOW, Role.WINDOW)]
        denial = right[:1] if has(right[:1], Role.NOT) else []
        rest = self._or_unknown(denial + times + right[len(denial) :], against)
        words = without(left, *SAYS_NOTHING, Role.EVER, Role.NOW, Role.WINDOW, Role.BEGAN, Role.TREATMENT)
        if words and has(left[-1:], Role.PERSON) and not has(left, *JOINERS) and not against:
            return all_of([self._or_unknown(left, against), rest])  # "Ambulatory patients with gout".
        if has_values(rest):
            words = without(words, *DESCRIBES_A_VALUE)
        return qualify(rest, text_of(words))

    def _aside(self, head: Node | None, aside: Token, against: bool) -> Node:
        """Words in brackets, or after "such as"."""
        examples = has(aside.value[:1], Role.EXAMPLES)
        inside = aside.value[1:] if has(aside.value[:1], Role.EXAMPLES, Role.DEFINED) else aside.value
        if head is None:
            return self._or_unknown(inside, against)
        if isinstance(head, Measure) and _restates_a_value(inside):
            return head
        if not has(inside, Role.TERM, Role.AGE):
            is_abbreviation = (
                0 < len(inside) <= 2 and not has(inside, Role.RANGE) and sum(map(str.isupper, inside[0].text)) > 1
            )
            return (
                head if examples or is_abbreviation or not without(inside, *SAYS_NOTHING) else qualify(head, aside.text)
            )
        if not has(inside, Role.RANGE):
            inside = [
                replace(token, role=Role.OR) if token.role in (Role.AND, Role.COMMA) else token for token in inside
            ]
        return elaborated(head, self._or_unknown(inside, against or examples), examples=examples)


def _restates_a_value(aside: Tokens) -> bool:
    """Another name for the test, or for what its value means: "(BP)", "(severe anaemia)"."""
    is_only_a_name = not without(aside, Role.TERM, Role.WORD, Role.LABEL, Role.DEGREE)
    return is_only_a_name and (has(aside[:1], Role.DEGREE) or (len(aside) == 1 and names_a_value(aside[0])))


def _dividers(against: bool) -> tuple[Role, ...]:
    return (Role.OR, Role.COMMA) if against else (Role.OR,)


def _trimmed(tokens: Tokens) -> Tokens:
    start, end = 0, len(tokens)
    while start < end and tokens[start].role in (*_LOOSE_ENDS, Role.PERSON):
        if tokens[start].role is Role.PERSON and has(tokens[start + 1 : start + 2], Role.RANGE, Role.AGE):
            break
        start += 1
    while start < end and tokens[end - 1].role in _LOOSE_ENDS:
        end -= 1
    return tokens[start:end]


def _begins_with(tokens: Tokens, at: int) -> bool:
    """Whether a "with" stands here, or is implied as in "diabetes on insulin" and "gout not treated"."""
    if tokens[at].role in (Role.WITH, Role.NOT):
        return True
    before, after = tokens[at - 1], without(tokens[at : at + 4], Role.NOW)
    follows_a_condition = before.role is Role.TERM and before.value.term.kind is Kind.CONDITION
    terms = [token.value.term for token in after[: position_of(after, *JOINERS)] if token.role is Role.TERM]
    return follows_a_condition and has(after[:1], Role.TREATMENT) and not all(map(is_a_study, terms))


def _is_an_illness(node: Node) -> bool:
    """A trial seldom needs several at once, so a list of them that gives no count may be one of alternatives."""
    names = node.parts if isinstance(node, Defining | AnyOf) else (node,)
    return any(isinstance(one, Finding) and one.term.known and one.term.kind is Kind.CONDITION for one in names)


def _is_uniform(node: Node) -> bool:
    """Whether it is all values or all drugs, and so one list."""
    clauses = clauses_in(node)
    are_drugs = all(isinstance(one, Finding) and one.term.kind is Kind.MEDICATION for one in clauses)
    return are_drugs or all(isinstance(one, Measure) for one in clauses)


def _clear_for(clause: Clause) -> Node:
    """ "No seizure for at least a year" is about that year, not about seizures that began before it."""
    if not isinstance(clause, Finding) or clause.tense is Tense.NOW:  # "No ongoing steroids for over two weeks".
        return clause
    if clause.window and clause.window.least_days and not clause.window.most_days:
        return replace(clause, window=Window(None, clause.window.least_days))
    return clause
