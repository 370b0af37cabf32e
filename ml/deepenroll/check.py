"""The clause check: a criterion's standing for a whole cohort at once, and its evidence for one patient."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ml.deepenroll import clauses
from ml.deepenroll.clauses import Clause, Node
from ml.deepenroll.cohort import Cohort
from ml.deepenroll.criteria import Criterion
from ml.deepenroll.judging.demographics import judge_age, judge_sex
from ml.deepenroll.judging.derived import FORMULAS, with_derived
from ml.deepenroll.judging.findings import judge_finding
from ml.deepenroll.judging.health import judge_health
from ml.deepenroll.judging.inference import can_infer, with_implied
from ml.deepenroll.judging.links import Sought
from ml.deepenroll.judging.logic import combined, parts_of
from ml.deepenroll.judging.measures import judge_measure, judge_result
from ml.deepenroll.judging.verdicts import (
    ASK_AT_VISIT,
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
)
from ml.deepenroll.standings import Assessment, Evidence, Standing
from ml.deepenroll.walks import clauses_in
from ml.language.linking import Link
from ml.language.terminology import Term

__all__ = ["REASONS", "Checked", "Matched", "assess", "check", "check_clause", "matched"]


@dataclass(frozen=True)
class Checked:
    """Both are [patients]. `reasons` index `REASONS`, and mean nothing where a standing is `PASSES` or `FAILS`."""

    standings: NDArray[np.int8]
    reasons: NDArray[np.int8]

    @property
    def open_to_model(self) -> NDArray[np.bool_]:
        """Those left unsettled for want of understanding, and not of a value."""
        return (self.reasons == NOT_UNDERSTOOD) & (abs(self.standings) < TRUE)


class Matched(NamedTuple):
    """A name under which records hold what a clause is about."""

    name: str
    link: Link
    patients: int


def check(
    criterion: Criterion,
    cohort: Cohort,
    as_of: date,
    *,
    days_ahead: ArrayLike = 0,
    assume: Mapping[Clause, int] | None = None,
) -> Checked:
    """`days_ahead`, one number or one a patient, moves the day. Clauses in `assume` take that truth, from -2 to 2."""
    verdict = _judge_criterion(criterion, Occasion(cohort, as_of, days_ahead, assume or {}))
    return Checked(verdict.truth, verdict.reason)


def check_clause(node: Node, cohort: Cohort, as_of: date, *, wanted: bool = True) -> Checked:
    """How true one part of a tree is. `wanted` is false under a `Not`, where its truth counts against the patient."""
    verdict = judge(node, Occasion(cohort, as_of), wanted=wanted)
    return Checked(verdict.truth, verdict.reason)


def assess(criterion: Criterion, cohort: Cohort, row: int, as_of: date) -> Assessment:
    """The standing that `check` gives this patient, with its evidence. The cost does not grow with the cohort."""
    verdict = _judge_criterion(criterion, Occasion(cohort.alone(row), as_of))
    standing = Standing(verdict.truth[0])
    reason = REASONS[verdict.reason[0]] if abs(standing) < TRUE else None
    return Assessment(standing, tuple(dict.fromkeys(verdict.cite(0))), reason)


def matched(
    clause: clauses.Finding | clauses.Measure | clauses.Result, cohort: Cohort, rows: ArrayLike | None = None
) -> list[Matched]:
    """The recorded names that count as the clause's term, whatever their dates and statuses. The commonest is first."""
    links = Sought.by(clause).links(cohort)
    counted, found = np.zeros(len(cohort.people), bool), []
    counted[slice(None) if rows is None else np.asarray(rows, np.intp)] = True
    for name in {cohort.concepts[number].name for number in links}:
        numbers = [number for number in cohort.named([name]) if number in links]
        has = np.zeros_like(counted)
        has[cohort.row[cohort.facts_about(numbers)[0]]] = True
        if patients := int(np.count_nonzero(has & counted)):
            found.append(Matched(name, max(links[number] for number in numbers), patients))
    return sorted(found, key=lambda one: (-one.patients, one.name))


def touches(term: Term, cohort: Cohort) -> bool:
    """Whether the records could bear on a clause about this term. If not, it is as for `Person("")` with no facts.

    That does not hold for a clause with names in `also`.
    """
    return bool(cohort.candidates(term)) or term.id in FORMULAS or can_infer(term, cohort)


def standing_until_asked(criterion: Criterion) -> int:
    """For a criterion on the visit's checklist, where no note settles it."""
    asks = [clause for clause in clauses_in(criterion.tree) if isinstance(clause, clauses.Ask)]
    return LIKELY if criterion.kind == "exclusion" or all(ask.is_presumed for ask in asks) else OPEN


def judge(node: Node, occasion: Occasion, *, wanted: bool) -> Verdict:
    """`wanted` says whether the node's truth is in the patient's favour."""
    match node:
        case clauses.Branch():
            return _judge_branch(node, occasion, wanted=wanted)
        case _ if occasion.assumed and node in occasion.assumed:
            return occasion.verdict(occasion.assumed[node], MISSING)
        case clauses.Finding():
            return judge_finding(node, occasion, wanted=wanted)
        case clauses.Measure():
            return with_implied(node, with_derived(node, judge_measure(node, occasion), occasion), occasion)
        case clauses.Result():
            return judge_result(node, occasion, wanted=wanted)
        case clauses.Healthy():
            return judge_health(occasion, node.excepting)
        case clauses.Age():
            return judge_age(node, occasion, wanted=wanted)
        case clauses.IsSex():
            return judge_sex(node.sex, occasion)
        case clauses.Unknown(needs_value=True):
            return occasion.verdict(OPEN, MISSING)
        case clauses.Ask():
            return occasion.verdict(LIKELY if wanted else UNLIKELY, ASK_AT_VISIT)
        case clauses.Remark():
            return occasion.verdict(LIKELY if wanted else UNLIKELY, NOT_ON_RECORD)
    return occasion.verdict(OPEN if wanted else UNLIKELY, NOT_UNDERSTOOD)


def _judge_criterion(criterion: Criterion, occasion: Occasion) -> Verdict:
    verdict = judge(criterion.tree, occasion, wanted=True)
    if not criterion.ask_at_visit:
        return verdict
    truth = np.where(abs(verdict.truth) < TRUE, standing_until_asked(criterion), verdict.truth)
    return occasion.verdict(truth, ASK_AT_VISIT, verdict.cite)


def _judge_branch(node: clauses.Branch, occasion: Occasion, *, wanted: bool) -> Verdict:
    parts = [judge(part, occasion, wanted=favours) for part, favours in parts_of(node, wanted=wanted)]
    truths, reasons = np.stack([part.truth for part in parts]), np.stack([part.reason for part in parts])
    truth, reason = combined(node, truths, reasons, wanted=wanted)
    if isinstance(node, clauses.Not | clauses.Defining):
        return occasion.verdict(truth, reason, parts[0].cite)
    return occasion.verdict(truth, reason, lambda row: _cited(row, truth, parts))


def _cited(row: int, truth: Truths, parts: Sequence[Verdict]) -> Iterator[Evidence]:
    """The parts that point the same way as the whole, at least as firmly. Short of a firm answer, the first as well."""
    for part in parts:
        if part.truth[row] * truth[row] >= truth[row] ** 2 or (part is parts[0] and abs(truth[row]) < TRUE):
            yield from part.cite(row)
