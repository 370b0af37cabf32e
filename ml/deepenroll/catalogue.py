"""One patient against many loaded trials."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ml.deepenroll.cohort import Cohort
from ml.deepenroll.criteria import Criterion, read_criteria
from ml.deepenroll.forest import Forest
from ml.deepenroll.matcher import Matcher, with_matcher
from ml.deepenroll.protocols import Protocols
from ml.deepenroll.relevance.profiles import Signals
from ml.deepenroll.trial import Trial


@dataclass(frozen=True)
class Prospects:
    """What `screen` gives one patient for each of T trials, in the catalogue's order."""

    tiers: NDArray[np.int8]  # [T]
    scores: NDArray[np.float32]  # [T]
    standings: list[NDArray[np.int8]]  # One for each of a trial's criteria.
    signals: Signals  # Each [T].


class Catalogue:
    """Loading reads and encodes every trial, so keep one for as long as the trials stay as they are."""

    def __init__(
        self,
        trials: Sequence[Trial],
        criteria: Sequence[Sequence[Criterion]] | None = None,
        *,
        matcher: Matcher | None = None,
    ) -> None:
        criteria = [read_criteria(trial) for trial in trials] if criteria is None else criteria
        self._matcher, self._protocols = matcher, cache(lambda model: Protocols(trials, criteria, model))
        self._roles = with_matcher(self._protocols, matcher).roles
        self._forest = Forest(self._roles.criteria)

    def screen(self, cohort: Cohort, row: int, as_of: date) -> Prospects:
        patient = cohort.alone(row)
        checked = self._forest.check(patient, as_of)
        found = with_matcher(lambda model: self._protocols(model).judge(patient, as_of, checked), self._matcher)
        standings = [found.standings[first:end, 0] for first, end in pairwise(self._roles.bounds.tolist())]
        signals = {name: values[:, 0] for name, values in found.signals.items()}
        return Prospects(found.tiers[:, 0], found.scores[:, 0], standings, signals)
