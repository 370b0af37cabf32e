"""A list that has lost its lead-in reads backwards: "platelets below 100" alone seems to be what a trial needs."""

from dataclasses import replace

import numpy as np

from ml.deepenroll.clauses import Branch, IfThen, Measure, Node, Not, Qualified
from ml.deepenroll.judging.measures import compare
from ml.deepenroll.judging.verdicts import FALSE, TRUE
from ml.deepenroll.rules import rules
from ml.language.terminology import Term, terminology


def doubting_inversions(studied: tuple[Term, ...], node: Node, *, wanted: bool = True) -> Node:
    """A routine test that would rule out everyone with a normal result is believed only in a trial of that organ."""
    if isinstance(node, IfThen):
        return replace(node, parts=(node.parts[0], doubting_inversions(studied, node.parts[1], wanted=wanted)))
    if isinstance(node, Branch):
        favours = wanted != isinstance(node, Not)
        return replace(node, parts=tuple(doubting_inversions(studied, part, wanted=favours) for part in node.parts))
    is_beside_the_point = isinstance(node, Measure) and _is_beside_the_point(node.term, studied)
    return doubted_if_normal(node, wanted=wanted) if is_beside_the_point else node


def doubted_if_normal(node: Node, *, wanted: bool = False) -> Node:
    if isinstance(node, Measure) and _rules_out_normal(node, wanted):
        return Qualified((node,), "this would rule out everyone with a normal result")
    return node


def _is_beside_the_point(test: Term, studied: tuple[Term, ...]) -> bool:
    reasons = rules("clinical")["abnormal_in"].get(test.id)
    return bool(reasons and studied) and all(terminology().lineage(term).isdisjoint(reasons) for term in studied)


def _rules_out_normal(clause: Measure, wanted: bool) -> bool:
    low, high = clause.term.normal_low or 0, clause.term.normal_high or np.nan
    usual = (low + 2 * high) / 3
    return compare(clause.range, clause.term, np.array([[usual, usual, low, high]]))[0] == (FALSE if wanted else TRUE)
