"""One trial against a cohort."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
from numpy.typing import NDArray

from ml.deepenroll.attention import Attended, attention_by_visit
from ml.deepenroll.check import Checked, assess, check
from ml.deepenroll.cohort import Cohort
from ml.deepenroll.criteria import Criterion, read_criteria
from ml.deepenroll.matcher import Matcher, with_matcher
from ml.deepenroll.protocols import Protocols
from ml.deepenroll.relevance.profiles import Signals
from ml.deepenroll.relevance.topics import topic_texts
from ml.deepenroll.standings import Assessment, Reason, Standing
from ml.deepenroll.trial import Trial


@dataclass(frozen=True)
class Screening:
    """One trial against P rows of a cohort, in the order of `rows`. C is the number of criteria."""

    criteria: tuple[Criterion, ...]
    rows: NDArray[np.intp]  # [P] indexes into `Cohort.people`.
    standings: NDArray[np.int8]  # [P, C] values of `Standing`.
    attention: NDArray[np.float32]  # [P, C] from 0 to 1.
    tiers: NDArray[np.int8]  # [P] values of `Tier`.
    ceilings: NDArray[np.int8]  # [P] the best tier that each could have, were every criterion passed.
    scores: NDArray[np.float32]  # [P] from 0 to 1, comparable across patients and trials.
    signals: Signals  # What the scores were made from, each [P].


@dataclass(frozen=True)
class Explanation:
    assessment: Assessment
    attention: float
    attended: tuple[Attended, ...]


def screen(
    trial: Trial,
    cohort: Cohort,
    as_of: date,
    rows: Sequence[int] | None = None,
    *,
    criteria: Sequence[Criterion] | None = None,
    matcher: Matcher | None = None,
) -> Screening:
    """Judge `rows`, or everyone. `criteria` stand in for the trial's own, as when a coordinator has corrected them."""
    criteria = read_criteria(trial) if criteria is None else tuple(criteria)
    everyone = np.arange(len(cohort.people))
    chosen = everyone if rows is None else np.asarray(rows, np.intp)
    if not np.array_equal(chosen, everyone):
        cohort = cohort.alone(chosen[0]) if len(chosen) == 1 else cohort.only(chosen)
    checked = check_all(criteria, cohort, as_of)
    found = with_matcher(lambda model: Protocols([trial], [criteria], model).judge(cohort, as_of, checked), matcher)
    by_patient = found.standings.T, found.opinion.attention.T, found.tiers[0], found.ceilings[0], found.scores[0]
    return Screening(criteria, chosen, *by_patient, {name: values[0] for name, values in found.signals.items()})


def check_all(criteria: Sequence[Criterion], cohort: Cohort, as_of: date) -> Checked:
    """As [criteria, patients]."""
    standings, reasons = np.empty((2, len(criteria), len(cohort.people)), np.int8)
    for number, criterion in enumerate(criteria):
        checked = check(criterion, cohort, as_of)
        standings[number], reasons[number] = checked.standings, checked.reasons
    return Checked(standings, reasons)


def assessments(screening: Screening, index: int, cohort: Cohort, as_of: date) -> tuple[Assessment, ...]:
    """The standings of `screening.rows[index]`, with their evidence."""
    checked = (assess(criterion, cohort, screening.rows[index], as_of) for criterion in screening.criteria)
    return tuple(
        found if found.standing == standing else replace(found, standing=Standing(standing), reason=Reason.MODEL_ONLY)
        for found, standing in zip(checked, screening.standings[index], strict=True)
    )


def explain(
    trial: Trial, cohort: Cohort, row: int, as_of: date, *, criteria: Sequence[Criterion] | None = None
) -> tuple[Explanation, ...]:
    """For each criterion, the evidence and what the network looked at."""
    screening = screen(trial, cohort, as_of, [row], criteria=criteria)
    attended = attention_by_visit(screening.criteria, cohort, row, as_of).strongest()
    return tuple(map(Explanation, assessments(screening, 0, cohort, as_of), screening.attention[0].tolist(), attended))


def read_ahead(trials: Sequence[Trial]) -> None:
    """Encode many trials' texts in large batches, which is quicker than one trial at a time."""
    criteria = [criterion.text for trial in trials for criterion in read_criteria(trial)]
    topics = [text for trial in trials for text in topic_texts(trial)]
    with_matcher(lambda model: model.encoder.encode(criteria + topics))
