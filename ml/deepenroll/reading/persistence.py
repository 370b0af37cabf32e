"""One value does not show that something is persistent, sustained or found on two occasions."""

import re
from dataclasses import replace

from ml.deepenroll.clauses import Branch, Finding, Measure, Node, Qualified
from ml.deepenroll.reading.caution import doubted
from ml.deepenroll.reading.tokens import Tokens, whole_text
from ml.deepenroll.rules import is_defined_by_a_value, rules
from ml.language.terminology import terminology
from ml.records import Kind


def with_persistence(tree: Node, tokens: Tokens) -> Node:
    """Such words may stand anywhere in the sentence, so they are taken to be about each of its values."""
    said = re.finditer(rules("clinical")["more_than_once"], whole_text(tokens), re.I)
    words = next((found[0] for found in said if not _is_of_a_diagnosis(found)), "")
    return _unsettled(tree, words) if words else tree


def _is_of_a_diagnosis(words: re.Match[str]) -> bool:
    """As in "persistent asthma with an FEV1 below 60%"."""
    return any(
        one.start <= words.end() + 1 and one.end > words.end() and one.term.kind is Kind.CONDITION
        for one in terminology().mentions(words.string)
        if not (is_defined_by_a_value(one.term) or one.term.symptom)
    )


def _unsettled(node: Node, words: str) -> Node:
    if isinstance(node, Measure):
        return Qualified((node,), words)
    if isinstance(node, Finding) and is_defined_by_a_value(node.term):
        return doubted(node)
    if isinstance(node, Branch) and not isinstance(node, Qualified):
        return replace(node, parts=tuple(_unsettled(part, words) for part in node.parts))
    return node
