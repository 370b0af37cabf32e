"""What a run of tokens claims about a patient: negation, "with", examples, definitions and nested lists."""

from collections.abc import Callable
from dataclasses import replace

from ml.deepenroll.clauses import (
    Age,
    Ask,
    AtLeast,
    Clause,
    Finding,
    IsSex,
    Measure,
    Node,
    Qualified,
    Result,
    Tense,
    Unknown,
    Window,
    all_of,
    ambiguous,
    any_of,
    clauses_in,
    is_understood,
    negated,
    rewritten,
)
from ml.deepenroll.lists import JOINERS, read_list
from ml.deepenroll.phrases import PEOPLE, SEXES, read_phrase
from ml.deepenroll.quantities import tokens_of
from ml.deepenroll.rules import is_defined_by_a_value
from ml.deepenroll.tokens import Role, Token, Tokens, has, position_of, split_at, text_of, without
from ml.language.terminology import allergy_to, terminology
from ml.records import Kind

# Reads one item of a nested list as a whole sentence; the flag says whether the list rules patients out.
ItemReader = Callable[[Tokens, bool], Node]

SAYS_NOTHING = (Role.PERSON, Role.LABEL, Role.FOLLOWING, Role.COUNT, Role.WITH, Role.FOR, Role.COLON, Role.DEFINED)
SAYS_NOTHING += (Role.EXAMPLES, Role.STOP, Role.TO, Role.TIMES, *JOINERS)
_CHECKABLE = (Role.TERM, Role.RANGE, Role.ITEMS, Role.AGE, Role.ADULT, Role.CHILD, Role.CHILDBEARING, *SEXES)
_DESCRIBES_A_VALUE = (
    *SAYS_NOTHING,
    Role.NORMAL,
    Role.ABNORMAL,
    Role.DEGREE,
    Role.NOW,
    Role.EVER,
    Role.BEGAN,
    Role.WINDOW,
)


def qualify(node: Node, words: str) -> Node:
    """Mark every clause as depending on words that were not understood."""

    def change(clause: Clause) -> Node:
        if isinstance(clause, Finding):
            return replace(clause, qualifiers=tuple(dict.fromkeys((*clause.qualifiers, words))))
        return Qualified((clause,), words) if isinstance(clause, Measure | Result | Age | IsSex) else clause

    return rewritten(node, change) if words else node


def is_checkable(tokens: Tokens) -> bool:
    return has(tokens, *_CHECKABLE) or any(is_checkable(token.value) for token in tokens if token.role is Role.GROUP)


class Expressions:
    def __init__(self, read_item: ItemReader) -> None:
        self._read_item = read_item

    def read(self, tokens: Tokens, *, against: bool) -> Node | None:
        """None if the tokens say nothing. `against` is true where the claim rules patients out."""
        tokens = _trimmed(tokens)
        if not tokens:
            return None
        for reader in (self._lead_in, self._opposites, self._negation, self._examples, self._with):
            if node := reader(tokens, against):
                return node
        return read_list(tokens, lambda head, aside: self._aside(head, aside, against), against=against)

    def _or_unknown(self, tokens: Tokens, against: bool) -> Node:
        return self.read(tokens, against=against) or Unknown(text_of(tokens))

    def _lead_in(self, tokens: Tokens, against: bool) -> Node | None:
        """Words that lead to a list or a definition: "two of the following", "anaemia, defined as", "Age:"."""
        at = position_of(tokens, Role.COUNT, Role.COLON, Role.DEFINED, Role.ITEMS)
        if at is None or (has(tokens[:1], Role.NOT) and is_checkable(tokens[:at])):
            return None
        colon = position_of(tokens[at:], Role.COLON, Role.ITEMS)
        cut = at + (colon or 0) if not is_checkable(tokens[at : at + (colon or 0)]) else at
        head, body = tokens[: cut + (tokens[cut].role is not Role.ITEMS)], tokens[cut:]
        body = body[1:] if body[0].role is not Role.ITEMS else body
        plain_head = without(head, Role.COUNT, Role.COLON, Role.DEFINED, Role.FOLLOWING)
        if len(body) == 1 and body[0].role is Role.ITEMS and len(body[0].value) == 1:
            body = body[0].value[0] if has(body[0].value[0][:1], Role.RANGE, Role.NUMBER, Role.NORMAL) else body
        if not body:
            return self.read(plain_head, against=against)
        if has(body[:1], Role.RANGE, Role.NUMBER, Role.NORMAL, *SEXES) and not has(head, Role.RANGE, Role.COUNT):
            return self.read(plain_head + body, against=against)
        if has(plain_head, Role.NOT) and not is_checkable(plain_head):
            counted = [Token(Role.COUNT, "", 1)] if not has(head, Role.COUNT) else []
            return negated(
                self._or_unknown(
                    without(head, Role.NOT)[:-1] + counted + head[-1:] * (head[-1].role is not Role.NOT) + body, True
                )
            )
        counts = [token.value for token in head if token.role is Role.COUNT]
        return self._led(head, plain_head, self._body(body, counts, against), against)

    def _body(self, body: Tokens, counts: list[int | None], against: bool) -> Node:
        if body[0].role is Role.ITEMS:
            items = body[0].value
        elif has(body, Role.SEMICOLON):
            items = split_at(body, Role.SEMICOLON)
        elif counts and counts[0] != 1:
            items = split_at(body, Role.COMMA) if has(body, Role.COMMA) else split_at(body, *JOINERS)
            items[-1:] = split_at(items[-1], Role.AND, Role.OR) if items else []
        elif counts:
            items = [[Token(Role.OR, token.text) if token.role in (Role.COMMA, Role.AND) else token for token in body]]
        else:
            items = [body]
        return self.joined(items, counts, against=against) if items else Unknown(text_of(body))

    def joined(self, items: list[Tokens], counts: list[int | None], *, against: bool) -> Node:
        """Whole sentences, joined as their count or their own "and" and "or" say."""
        edges = {token.role for item in items for token in (*item[:1], *without(item, Role.SEMICOLON)[-1:])}
        nodes = [self._read_item(trimmed, against) for item in items if (trimmed := _trimmed(item))]
        if not nodes:
            return Unknown(" ".join(map(text_of, items)))
        count = counts[0] if counts else 1 if Role.OR in edges and Role.AND not in edges else None
        if count and count > len(nodes):
            return Unknown(f"{count} of {', '.join(map(text_of, items))}")
        if count:
            return any_of(nodes) if count == 1 else AtLeast(tuple(nodes), count)
        if Role.OR in edges or (against and (Role.AND in edges or counts)):
            return ambiguous(all_of(nodes), any_of(nodes))
        if against:
            return any_of(nodes)
        are_alternatives = not counts and Role.AND not in edges and all(_is_diagnosis(node) for node in nodes)
        return ambiguous(all_of(nodes), any_of(nodes)) if are_alternatives else all_of(nodes)

    def _led(self, head: Tokens, plain_head: Tokens, body: Node, against: bool) -> Node:
        if not is_checkable(plain_head):
            phrase = read_phrase(without(plain_head, *SAYS_NOTHING))
            body = _inheriting(body, phrase.tense, phrase.window, allergy=phrase.allergy, family=phrase.family)
            words = without(phrase.leading, Role.TREATMENT, *(_DESCRIBES_A_VALUE if _has_values(body) else ()))
            return qualify(body, text_of(words + phrase.asides))
        if has(plain_head[-2:], Role.WITH, Role.AND) or (
            has(head, Role.COUNT) and not has(head, Role.EXAMPLES) and not against
        ):
            return all_of([self._or_unknown(plain_head, against), body])
        if has(plain_head[-1:], Role.OR):
            return any_of([self._or_unknown(plain_head, against), body])
        kept = without(plain_head, Role.EXAMPLES)
        return _explained(self._or_unknown(kept, against), body, kept, examples=has(head, Role.EXAMPLES))

    def _opposites(self, tokens: Tokens, against: bool) -> Node | None:
        """Split where a negation begins or ends: "stable angina and no stents", "not pregnant and aged over 18"."""
        for at, token in enumerate(tokens[1:-1], start=1):
            following = split_at(tokens[at + 1 :], *JOINERS)[:1]
            if token.role not in (*JOINERS, Role.BUT) or not following or has(tokens[at + 1 : at + 2], *JOINERS):
                continue
            ends = has(tokens[:1], Role.NOT) and (
                has(following[0], Role.AGE, Role.ASK)
                and token.role is not Role.OR
                or (token.role is Role.AND and has(following[0], Role.RANGE, Role.NORMAL, Role.NEGATIVE))
            )
            if token.role is Role.BUT or ends or following[0][0].role is Role.NOT:
                sides = [side for run in (tokens[:at], tokens[at + 1 :]) if (side := self.read(run, against=against))]
                if token.role is Role.COMMA and against and len(sides) > 1:
                    return ambiguous(all_of(sides), any_of(sides))
                return (any_of if token.role in (Role.OR, Role.SLASH) else all_of)(sides) if sides else None
        return None

    def _negation(self, tokens: Tokens, against: bool) -> Node | None:
        if tokens[0].role is not Role.NOT:
            return None
        if not is_checkable(tokens) and (against or has(tokens, Role.ASK)):
            return (Ask if has(tokens, Role.ASK) else Unknown)(text_of(tokens))
        return negated(rewritten(self._or_unknown(tokens[1:], True), _clear_for))

    def _examples(self, tokens: Tokens, against: bool) -> Node | None:
        at = position_of(tokens, Role.EXAMPLES)
        if not at:
            return None
        head, examples = _trimmed(tokens[:at]), tokens[at:]
        if sum(token.role is Role.WINDOW for token in tokens) == 1 and examples[-1].role is Role.WINDOW:
            head.append(examples[-1])
        return self.read([*head, Token(Role.GROUP, text_of(examples), examples)], against=against)

    def _with(self, tokens: Tokens, against: bool) -> Node | None:
        at = next((at for at in range(1, len(tokens)) if _begins_with(tokens, at)), None)
        if at is None:
            return None
        left, right = tokens[:at], tokens[at + (tokens[at].role is Role.WITH) :]
        if has(left[-1:], *JOINERS) or has(left[-1:], Role.PERSON) * has(left[-2:-1], *JOINERS):
            # "With gout or with asthma", "patients with gout or those with asthma".
            return (
                self.read(left + right, against=against)
                if not has(right[:1], Role.NOT)
                else self._opposites(_trimmed(left) + [t for t in left[-2:] if t.role in JOINERS] + right, against)
            )
        if not is_checkable(right) and has(left, Role.TERM):
            end = position_of(right, *JOINERS) or len(right)
            described = [Token(Role.DESCRIBING, text_of(tokens[at : len(tokens) - len(right) + end]))]
            return self.read(left + described + right[end:], against=against)
        if not is_checkable(left) and not has(left, Role.ASK):
            # What comes first may change everything: "hospitalised with pneumonia", "at risk while on warfarin".
            words = without(left, *SAYS_NOTHING, Role.EVER, Role.NOW, Role.BEGAN, Role.TREATMENT)
            rest = self.read([token for token in left if token.role in (Role.EVER, Role.NOW)] + right, against=against)
            if not rest or not words:
                return rest
            if has(left, *JOINERS) or not has(left[-1:], Role.PERSON) or against:
                return qualify(rest, text_of(words))
            return all_of([self._or_unknown(left, against), rest])
        first, second = self._or_unknown(left, against), self.read(right, against=against)
        if not second:
            return first
        if has(left, Role.ALLERGY, Role.FAMILY) or not _has_values(second):
            together = all_of([first, second])
        else:
            together = _explained(first, second, left, examples=False)
        # "A with B or C" may be "A with (B or C)" or "(A with B) or C"; likewise "A or B with C".
        start = max((at + 1 for at, token in enumerate(left) if token.role is Role.OR), default=0)
        end = position_of(right, Role.OR, *([Role.COMMA] if against else [])) or len(right)
        if not has(left, Role.TERM) and not has(right, *PEOPLE) or _is_uniform(second) or has(right[:1], Role.NOT):
            end = len(right)
        if (start, end) == (0, len(right)):
            return together
        apart = (left[:start], tokens[start : len(tokens) - len(right) + end], right[end:])
        alternatives = any_of(node for run in apart if (node := self.read(run, against=against)))
        return alternatives if has(right[end:], Role.WITH) else ambiguous(together, alternatives)

    def _aside(self, head: Node | None, aside: Token, against: bool) -> Node:
        """Words in brackets, or after "such as"."""
        examples = has(aside.value[:1], Role.EXAMPLES)
        inside = aside.value[1:] if has(aside.value[:1], Role.EXAMPLES, Role.DEFINED) else aside.value
        if head is None:
            return self._or_unknown(inside, against)
        if not is_checkable(inside):
            is_abbreviation = len(inside) == 1 and sum(map(str.isupper, inside[0].text)) > 1
            return (
                head if examples or is_abbreviation or not without(inside, *SAYS_NOTHING) else qualify(head, aside.text)
            )
        if _restates_in_other_units(head, inside):
            return head
        if not has(inside, Role.TERM, Role.AGE):
            return head if examples else qualify(head, aside.text)
        body = self._or_unknown(inside, against or examples or not has(inside, Role.RANGE))
        return _explained(head, body, [], examples=examples)


def _trimmed(tokens: Tokens) -> Tokens:
    start, end = 0, len(tokens)
    while start < end and tokens[start].role in (*JOINERS, Role.PERSON, Role.WITH, Role.BUT, Role.SEMICOLON, Role.TO):
        if tokens[start].role is Role.PERSON and has(tokens[start + 1 : start + 2], Role.RANGE, Role.AGE):
            break
        start += 1
    while start < end and tokens[end - 1].role in (*JOINERS, Role.WITH, Role.BUT, Role.SEMICOLON, Role.STOP, Role.TO):
        end -= 1
    return tokens[start:end]


def _begins_with(tokens: Tokens, at: int) -> bool:
    """Whether a "with" stands here, or is implied as in "diabetes on insulin" and "gout not treated"."""
    if tokens[at].role in (Role.WITH, Role.NOT):
        return True
    before = [token for token in tokens[:at] if token.role in (Role.TERM, *JOINERS)][-1:]
    after_a_condition = has(before, Role.TERM) and before[0].value.term.kind is Kind.CONDITION
    starts = tokens[at].role is Role.TREATMENT or (
        tokens[at].role is Role.NOW and has(tokens[at + 1 : at + 2], Role.TREATMENT)
    )
    return (
        starts
        and after_a_condition
        and not has(tokens[at - 1 : at], Role.DESCRIBING)
        and has(tokens[at : at + 4], Role.TERM)
    )


def _has_values(node: Node) -> bool:
    return any(
        isinstance(one, Measure | Age) or (isinstance(one, Unknown) and one.needs_value) for one in clauses_in(node)
    )


def _is_diagnosis(node: Node) -> bool:
    return isinstance(node, Finding | Unknown)


def _is_uniform(node: Node) -> bool:
    """Whether it is all values or all drugs, and so one list."""
    clauses = clauses_in(node)
    are_drugs = all(isinstance(one, Finding) and one.term.kind is Kind.MEDICATION for one in clauses)
    return are_drugs or all(isinstance(one, Measure) for one in clauses)


def _clear_for(clause: Clause) -> Node:
    """ "No seizure for at least a year" is about that year, not about seizures that began before it."""
    if isinstance(clause, Finding) and clause.window and clause.window.least_days and not clause.window.most_days:
        return replace(clause, window=Window(None, clause.window.least_days))
    return clause


def _restates_in_other_units(head: Node, inside: Tokens) -> bool:
    if len(inside) != 1 or inside[0].role not in (Role.RANGE, Role.NUMBER) or not _has_values(head):
        return False
    return bool(inside[0].value[1] if inside[0].role is Role.NUMBER else inside[0].value[0].limits[0].unit)


def _inheriting(node: Node, tense: Tense, window: Window | None, *, allergy: bool, family: bool) -> Node:
    def change(clause: Clause) -> Node:
        if isinstance(clause, Measure | Result) and window and not window.least_days:
            return replace(clause, window=clause.window or window)
        if not isinstance(clause, Finding):
            return clause
        term = (
            allergy_to(clause.term)
            if allergy and (clause.term.kind is Kind.MEDICATION or not clause.term.known)
            else clause.term
        )
        return Finding(
            term, clause.tense or tense, clause.window or window, clause.qualifiers, (), clause.family or family
        )

    return rewritten(node, change)


def _explained(head: Node, body: Node, head_tokens: Tokens, *, examples: bool) -> Node:
    """Join a name to the values that define it, or to the examples or subtypes that follow it."""
    named = [one for one in clauses_in(head) if isinstance(one, Finding)]
    last = named[-1] if named else None
    if _has_values(body) and not any(isinstance(one, Finding) and one.term.known for one in clauses_in(body)):
        return _defined(head, named, body)
    if last is None:
        is_plain = all(isinstance(one, IsSex | Age) for one in clauses_in(head))
        if is_plain or (_has_values(head) and not examples):
            return all_of([head, body]) if is_plain else ambiguous(head, all_of([head, body]))
        return any_of([head, qualify(body, text_of(head_tokens) or "the words before it")])
    body = _inheriting(body, last.tense, last.window, allergy=last.term.kind is Kind.ALLERGY, family=last.family)
    narrowed = not is_understood(body) or any(
        getattr(one, "window", None) not in (None, last.window) for one in clauses_in(body)
    )

    def change(clause: Clause) -> Node:
        if not isinstance(clause, Finding):
            return clause
        if last.term.known and clause.term.known and last.term.kind is not clause.term.kind:
            return qualify(clause, last.term.name)
        if not last.term.known and clause.term.kind is not Kind.MEDICATION and not examples:
            return qualify(clause, last.term.name)
        return replace(clause, qualifiers=tuple(dict.fromkeys((*last.qualifiers, *clause.qualifiers))))

    body = rewritten(body, change)
    if not examples and all(
        isinstance(one, Finding) and terminology().is_a(one.term, last.term) for one in clauses_in(body)
    ):
        return ambiguous(head, body) if len(named) == 1 else qualify(head, str(body))
    if not examples and last.term.known and last.term.kind is not Kind.MEDICATION:
        return ambiguous(any_of([head, body]), all_of([head, body]))
    if narrowed and last.term.known and last.term.broad and last.term.kind is Kind.CONDITION:
        head = qualify(head, "as in the examples")
    return any_of([head, body])


def _defined(head: Node, named: list[Finding], values: Node) -> Node:
    """ "Anaemia (haemoglobin < 10)" needs only the value; "type 2 diabetes (HbA1c > 7)" needs both."""

    def is_a_label(finding: Finding) -> bool:
        if finding.term.known:
            return is_defined_by_a_value(finding.term)
        return not without(tokens_of(finding.term.name), *_DESCRIBES_A_VALUE)

    def bare(clause: Clause) -> Node:
        if isinstance(clause, Finding) and not without(tokens_of(" ".join(clause.qualifiers)), *_DESCRIBES_A_VALUE):
            return replace(clause, qualifiers=())
        return clause

    if named and named[-1].window:
        values = _inheriting(values, Tense.PLAIN, named[-1].window, allergy=False, family=False)
    if all(isinstance(one, Unknown) and not one.needs_value for one in clauses_in(head)):
        words = without(tokens_of(" ".join(one.text for one in clauses_in(head))), *_DESCRIBES_A_VALUE, Role.TERM)
        return qualify(values, text_of(words))
    head = rewritten(head, bare)
    if named and len(named) == len(clauses_in(head)) and all(map(is_a_label, named)):
        return qualify(values, " ".join(word for one in clauses_in(head) for word in one.qualifiers))
    if any(not one.term.known for one in named) and len(named) == len(clauses_in(head)):
        return qualify(values, named[-1].term.name)
    return all_of([head, values])
