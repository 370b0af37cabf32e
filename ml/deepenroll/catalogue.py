"""One patient against many loaded trials."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
from numpy.typing import NDArray

from ml.deepenroll.cohort import Cohort
from ml.deepenroll.criteria import Criterion
from ml.deepenroll.screening import screen
from ml.deepenroll.trial import Trial


@dataclass(frozen=True)
class Prospects:
    """One patient's result for each of T trials, in the catalogue's order."""

    tiers: NDArray[np.int8]
    scores: NDArray[np.float32]
    standings: list[NDArray[np.int8]]


class Catalogue:
    def __init__(self, trials: Sequence[Trial], criteria: Sequence[Sequence[Criterion]] | None = None) -> None:
        self._trials = list(zip(trials, criteria or [None] * len(trials), strict=True))

    def screen(self, cohort: Cohort, row: int, as_of: date) -> Prospects:
        alone = cohort.alone(row)
        found = [screen(trial, alone, as_of, criteria=criteria) for trial, criteria in self._trials]
        tiers, scores = np.array([one.tiers[0] for one in found]), np.array([one.scores[0] for one in found])
        return Prospects(tiers, scores, [one.standings[0] for one in found])
