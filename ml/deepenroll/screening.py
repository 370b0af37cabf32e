"""Screens a cohort for a trial."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
from numpy.typing import NDArray

from ml.deepenroll.check import assess, check
from ml.deepenroll.cohort import Cohort
from ml.deepenroll.criteria import Criterion, read_criteria
from ml.deepenroll.standings import Assessment, Standing, Tier
from ml.deepenroll.trial import Trial


@dataclass(frozen=True)
class Screening:
    """One trial against P rows of a cohort, in the order of `rows`. C is the number of criteria."""

    criteria: tuple[Criterion, ...]
    rows: NDArray[np.intp]  # [P] indexes into `Cohort.people`.
    standings: NDArray[np.int8]  # [P, C] values of `Standing`.
    attention: NDArray[np.float32]  # [P, C] from 0 to 1.
    tiers: NDArray[np.int8]  # [P] values of `Tier`.
    scores: NDArray[np.float32]  # [P] from 0 to 1.


@dataclass(frozen=True)
class Attended:
    """A visit or a note's sentence that the network looked at, with its share of the attention."""

    text: str
    day: date | None
    weight: float


@dataclass(frozen=True)
class Explanation:
    assessment: Assessment
    attention: float
    attended: tuple[Attended, ...]


def screen(trial: Trial, cohort: Cohort, as_of: date, rows: Sequence[int] | None = None) -> Screening:
    criteria = read_criteria(trial)
    chosen = np.arange(len(cohort.people)) if rows is None else np.asarray(rows, dtype=np.intp)
    standings = np.zeros((len(chosen), len(criteria)), np.int8)
    for column, criterion in enumerate(criteria):
        standings[:, column] = check(criterion, cohort, as_of).standings[chosen]
    counted = standings[:, [not criterion.ask_at_visit for criterion in criteria]]
    worst = counted.min(axis=1, initial=Standing.PRESUMED_PASS if trial.eligibility else Standing.UNKNOWN)
    tiers = (worst - Standing.FAILS).astype(np.int8)
    tiers[[cohort.people[row].dead for row in chosen]] = Tier.INELIGIBLE
    scores = (tiers + (counted.sum(axis=1) / max(1, 2 * counted.shape[1]) + 1) / 2) / len(Tier)
    return Screening(criteria, chosen, standings, np.zeros(standings.shape, np.float32), tiers, scores)


def explain(trial: Trial, cohort: Cohort, row: int, as_of: date) -> tuple[Explanation, ...]:
    return tuple(Explanation(assess(criterion, cohort, row, as_of), 0.0, ()) for criterion in read_criteria(trial))


def assessments(screening: Screening, index: int, cohort: Cohort, as_of: date) -> tuple[Assessment, ...]:
    return tuple(assess(criterion, cohort, screening.rows[index], as_of) for criterion in screening.criteria)


def read_ahead(trials: Sequence[Trial]) -> None:
    """Encode many trials' texts in large batches, which is quicker than one trial at a time."""
