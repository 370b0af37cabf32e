"""The clause check: a criterion's standing for a whole cohort at once, and its evidence for one patient."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
from numpy.typing import NDArray

from ml.deepenroll import clauses
from ml.deepenroll.clauses import Node
from ml.deepenroll.cohort import Cohort
from ml.deepenroll.criteria import Criterion
from ml.deepenroll.judging.demographics import judge_age, judge_sex
from ml.deepenroll.judging.derived import with_derived
from ml.deepenroll.judging.findings import judge_finding
from ml.deepenroll.judging.measures import judge_measure, judge_result
from ml.deepenroll.judging.verdicts import (
    ASK_AT_VISIT,
    FALSE,
    LIKELY,
    MISSING,
    NOT_ON_RECORD,
    NOT_UNDERSTOOD,
    OPEN,
    REASONS,
    TRUE,
    UNLIKELY,
    Occasion,
    Truths,
    Verdict,
    agreed,
)
from ml.deepenroll.standings import Assessment, Evidence, Standing


@dataclass(frozen=True)
class Checked:
    """Both are [patients]. `open_to_model` marks those left unsettled for want of understanding, not of a value."""

    standings: NDArray[np.int8]
    open_to_model: NDArray[np.bool_]


def check(criterion: Criterion, cohort: Cohort, as_of: date) -> Checked:
    verdict = _judge_criterion(criterion, Occasion(cohort, as_of))
    return Checked(verdict.truth, (verdict.reason == NOT_UNDERSTOOD) & (abs(verdict.truth) < TRUE))


def assess(criterion: Criterion, cohort: Cohort, row: int, as_of: date) -> Assessment:
    """The standing that `check` gives this patient, with its evidence. The cost does not grow with the cohort."""
    verdict = _judge_criterion(criterion, Occasion(cohort.alone(row), as_of))
    standing = Standing(verdict.truth[0])
    reason = REASONS[verdict.reason[0]] if abs(standing) < TRUE else None
    return Assessment(standing, tuple(dict.fromkeys(verdict.cite(0))), reason)


def _judge_criterion(criterion: Criterion, occasion: Occasion) -> Verdict:
    verdict = _judge(criterion.tree, occasion, wanted=True)
    if not criterion.ask_at_visit:
        return verdict
    to_ask = abs(verdict.truth) < TRUE
    asks = [clause for clause in clauses.clauses_in(criterion.tree) if isinstance(clause, clauses.Ask)]
    standing = LIKELY if criterion.kind == "exclusion" or all(ask.is_presumed for ask in asks) else OPEN
    return occasion.verdict(np.where(to_ask, standing, verdict.truth), ASK_AT_VISIT, verdict.cite)


def _judge(node: Node, occasion: Occasion, *, wanted: bool) -> Verdict:
    """`wanted` says whether the node's truth is in the patient's favour."""
    match node:
        case clauses.Finding():
            return judge_finding(node, occasion, wanted=wanted)
        case clauses.Measure():
            return with_derived(node, judge_measure(node, occasion), occasion)
        case clauses.Result():
            return judge_result(node, occasion, wanted=wanted)
        case clauses.Age():
            return judge_age(node, occasion, wanted=wanted)
        case clauses.IsSex():
            return judge_sex(node.sex, occasion)
        case clauses.Unknown(needs_value=True):
            return occasion.verdict(OPEN, MISSING)
        case clauses.Unknown():
            return occasion.verdict(OPEN if wanted else UNLIKELY, NOT_UNDERSTOOD)
        case clauses.Ask():
            return occasion.verdict(LIKELY if wanted else UNLIKELY, ASK_AT_VISIT)
        case clauses.Remark():
            return occasion.verdict(LIKELY if wanted else UNLIKELY, NOT_ON_RECORD)
        case clauses.Not(parts=(part,)):
            verdict = _judge(part, occasion, wanted=not wanted)
            return replace(verdict, truth=-verdict.truth)
        case clauses.IfThen(parts=(condition, consequence)):
            return _judge(clauses.AnyOf((clauses.negated(condition), consequence)), occasion, wanted=wanted)
    return _judge_branch(node, [_judge(part, occasion, wanted=wanted) for part in node.parts], occasion, wanted)


def _judge_branch(node: clauses.Branch, parts: Sequence[Verdict], occasion: Occasion, wanted: bool) -> Verdict:
    truths = np.stack([part.truth for part in parts])
    match node:
        case clauses.AllOf():
            truth = truths.min(axis=0)
        case clauses.AnyOf():
            truth = truths.max(axis=0)
        case clauses.AtLeast():
            truth = np.sort(truths, axis=0)[-node.count]
        case clauses.Ambiguous():
            truth = agreed(truths.min(axis=0), truths.max(axis=0))
        case clauses.Defining():
            is_silent = (truths[0] == OPEN) & (parts[0].reason == MISSING) & (truths[1] < OPEN) & (not wanted)
            return occasion.verdict(
                truths[0] - is_silent, np.where(is_silent, NOT_ON_RECORD, parts[0].reason), parts[0].cite
            )
        case clauses.Qualified():
            truth = np.clip(truths[0], UNLIKELY, OPEN)
        case clauses.Unless():
            lifted = (truths[0] == FALSE) | (truths[1] > OPEN)
            truth = np.maximum(truths[0], np.where(lifted, np.minimum(truths[1], LIKELY), FALSE))
        case _:
            truth = np.maximum(truths[0], np.minimum(truths[1:].max(axis=0), LIKELY))
    return occasion.verdict(truth, _reason(truth, truths, parts), lambda row: _cited(row, truth, parts))


def _reason(truth: Truths, truths: Truths, parts: Sequence[Verdict]) -> Truths:
    """That of the parts which decide it or, where none does, that the criterion was not understood."""
    reasons = np.where(truths == truth, np.stack([part.reason for part in parts]), len(REASONS)).min(axis=0)
    return np.where(reasons == len(REASONS), NOT_UNDERSTOOD, reasons)


def _cited(row: int, truth: Truths, parts: Sequence[Verdict]) -> Iterator[Evidence]:
    """The parts that point the same way as the whole, at least as firmly. Short of a firm answer, the first as well."""
    for part in parts:
        if part.truth[row] * truth[row] >= truth[row] ** 2 or (part is parts[0] and abs(truth[row]) < TRUE):
            yield from part.cite(row)
