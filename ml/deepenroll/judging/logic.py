"""How a branch's truth follows from its parts'. The last axis may be patients, or like branches of many trials."""

import numpy as np

from ml.deepenroll import clauses
from ml.deepenroll.clauses import Branch, Node
from ml.deepenroll.judging.verdicts import (
    FALSE,
    LIKELY,
    MISSING,
    NOT_ON_RECORD,
    NOT_UNDERSTOOD,
    OPEN,
    REASONS,
    UNLIKELY,
    Truths,
    agreed,
)


def parts_of(node: Branch, *, wanted: bool) -> list[tuple[Node, bool]]:
    """Each part, with whether its truth is in the patient's favour. "If A then B" is "not A, or B"."""
    if isinstance(node, clauses.IfThen):
        return [(clauses.negated(node.parts[0]), wanted), (node.parts[1], wanted)]
    return [(part, wanted != isinstance(node, clauses.Not)) for part in node.parts]


def combined(node: Branch, truths: Truths, reasons: Truths, *, wanted: bool) -> tuple[Truths, Truths]:
    """The truth and its reason, from those of the parts as [parts, n]."""
    match node:
        case clauses.Not():
            return -truths[0], reasons[0]
        case clauses.Defining():
            is_silent = (truths[0] == OPEN) & (reasons[0] == MISSING) & (truths[1] < OPEN) & (not wanted)
            return truths[0] - is_silent, np.where(is_silent, NOT_ON_RECORD, reasons[0])
        case clauses.AllOf():
            truth = truths.min(axis=0)
        case clauses.AnyOf() | clauses.IfThen():
            truth = truths.max(axis=0)
        case clauses.AtLeast():
            truth = np.sort(truths, axis=0)[-node.count]
        case clauses.Ambiguous():
            truth = agreed(truths.min(axis=0), truths.max(axis=0))
        case clauses.Qualified():
            truth = np.clip(truths[0], UNLIKELY, OPEN)
        case clauses.Unless():
            lifted = (truths[0] == FALSE) | (truths[1] > OPEN)
            truth = np.maximum(truths[0], np.where(lifted, np.minimum(truths[1], LIKELY), FALSE))
        case _:
            truth = np.maximum(truths[0], np.minimum(truths[1:].max(axis=0), LIKELY))
    # The reason is that of the parts which decide it or, where none does, that the criterion was not understood.
    reason = np.where(truths == truth, reasons, len(REASONS)).min(axis=0)
    return truth, np.where(reason == len(REASONS), NOT_UNDERSTOOD, reason)
