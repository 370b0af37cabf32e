"""Words in brackets, or after "such as"."""

from dataclasses import replace

from ml.deepenroll.clauses import Measure, Node, Result, any_of
from ml.deepenroll.reading.caution import doubted
from ml.deepenroll.reading.elaborations import SAYS_NOTHING, elaborated, has_values, qualify
from ml.deepenroll.reading.inversions import doubted_if_normal
from ml.deepenroll.reading.members import JOINERS
from ml.deepenroll.reading.phrases import names_a_value
from ml.deepenroll.reading.runs import Reader, trimmed
from ml.deepenroll.reading.tokens import Role, Token, Tokens, has, without
from ml.deepenroll.rules import is_defined_by_a_value
from ml.deepenroll.walks import clauses_in, findings_in, rewritten
from ml.language.terminology import terminology


def read_aside(read: Reader, head: Node | None, aside: Token, against: bool) -> Node:
    examples = has(aside.value[:1], Role.EXAMPLES)
    inside = aside.value[1:] if has(aside.value[:1], Role.EXAMPLES, Role.DEFINED, Role.SEMICOLON) else aside.value
    if head is None:
        return read(inside, against)
    if _restates_a_value(inside, head):
        return head
    if not examples and (_is_its_abbreviation(inside, head) or _explains_its_name(inside, head)):
        return head
    if has(inside[:1], Role.OR) and has(inside, Role.TERM) and has_values(head):
        return any_of([head, doubted(read(inside, against))])  # "Over 140 (or on treatment)".
    if not has(inside, Role.TERM, Role.AGE):
        values = read(inside, against) if has(inside, Role.RANGE) else None
        if values and all(isinstance(one, Measure) for one in clauses_in(values)) and findings_in(head):
            return _defined(head, values, examples=examples, against=against)
        is_abbreviation = (
            0 < len(inside) <= 2 and not has(inside, Role.RANGE) and sum(map(str.isupper, inside[0].text)) > 1
        )
        return head if examples or is_abbreviation or not without(inside, *SAYS_NOTHING) else qualify(head, aside.text)
    if not has(inside, Role.RANGE):
        inside = _as_alternatives(trimmed(inside) or inside)
    return _defined(head, read(inside, against or examples), examples=examples, against=against)


def _defined(head: Node, aside: Node, *, examples: bool, against: bool) -> Node:
    """The brackets of "no anaemia (haemoglobin at least 10)" hold what is needed, and not what is ruled out."""
    if against and findings_in(head):
        aside = rewritten(aside, doubted_if_normal)
    return elaborated(head, aside, examples=examples, against=against)


def _is_its_abbreviation(aside: Tokens, head: Node) -> bool:
    """As in "allogeneic stem cell transplant (HSCT)", where it leaves a word out."""
    if len(aside) != 1 or aside[0].role is not Role.TERM or not aside[0].text.isupper():
        return False
    return any(terminology().is_a(one.term, aside[0].value.term) for one in findings_in(head))


def _as_alternatives(tokens: Tokens) -> Tokens:
    """A list in brackets is of alternatives. Its commas stay, since they limit the reach of its words."""
    joints = [at for at, token in enumerate(tokens) if token.role in (Role.AND, Role.OR, Role.COMMA, Role.SEMICOLON)]
    return [
        replace(token, role=Role.OR) if token.role is Role.AND or at in joints[-1:] else token
        for at, token in enumerate(tokens)
    ]


def _explains_its_name(aside: Tokens, head: Node) -> bool:
    """As in "10 pack-years (a pack-year is defined as ...)"."""
    terms = [one.term for one in clauses_in(head) if isinstance(one, Measure)]
    is_named = has(aside[:1], Role.TERM) and aside[0].value.term in terms
    return is_named and has(aside[1:2], Role.DEFINED, Role.COMPARISON) and not has(aside, Role.RANGE)


def _restates_a_value(aside: Tokens, head: Node) -> bool:
    """Other names for the test, or for what its value means: "(AST, ALT)", "(urine hCG)", "(severe anaemia)"."""
    is_a_test = any(isinstance(one, Result) for one in clauses_in(head)) or not findings_in(head)
    if not is_a_test or not any(isinstance(one, Measure | Result) for one in clauses_in(head)):
        return False
    if without(aside, Role.TERM, Role.WORD, Role.LABEL, Role.DEGREE, *JOINERS) or has(aside[:1], Role.OR):
        return False
    names = [token for token in aside if token.role is Role.TERM]
    restate = (names_a_value(name) or is_defined_by_a_value(name.value.term) for name in names)
    return has(aside[:1], Role.DEGREE) or (bool(names) and all(restate))
