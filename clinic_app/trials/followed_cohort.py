"""The worker's copy of everyone's records, kept current by the change log."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np
from django.conf import settings
from numpy.typing import NDArray

from clinic_app.patients.cohorts import changed_since, load_cohort
from clinic_app.trials.freshness import Inputs
from ml.deepenroll.cohort import Cohort

FEW_PATIENTS_SHARE = 0.25
MOST_LATER_PARTS = 6


class Part(NamedTuple):
    cohort: Cohort
    rows: NDArray[np.intp]
    patient_ids: NDArray[np.int64]  # Of those rows.

    @classmethod
    def loaded(cls, patient_ids: Collection[int] | None) -> "Part":
        cohort = load_cohort(patient_ids, living=True)
        return cls(cohort, np.arange(len(cohort.people)), np.array([int(one.id) for one in cohort.people], np.int64))

    def among(self, patient_ids: Collection[int], *, invert: bool = False) -> "Part":
        chosen = np.isin(self.patient_ids, list(patient_ids), invert=invert)
        return Part(self.cohort, self.rows[chosen], self.patient_ids[chosen])


class FollowedCohort:
    """Everyone as they were when last loaded, and after them a part for each batch of patients who have changed.

    No cohort is ever altered, so its links and the network's reading of it stay cached.
    """

    def __init__(self) -> None:
        self._clinic: tuple[Path, str] | None = None
        self._parts: list[Part] = []
        self._version = 0

    def parts(self, inputs: Inputs) -> list[Part]:
        """Each living patient is in just one part."""
        if self._clinic != (clinic := (settings.DATA_DIR, inputs.vocabulary)):
            self._parts = []
        if self._parts and self._version != inputs.records_version:
            self._parts = self._following(changed_since(self._version))
        self._parts = self._parts or [Part.loaded(None)]
        self._clinic, self._version = clinic, inputs.records_version
        return self._parts

    def _following(self, changed: set[int]) -> list[Part]:
        """Empty once so many have changed that it is time to load everyone again."""
        first, *later = self._parts
        if len(changed) + sum(len(part.cohort.people) for part in later) > FEW_PATIENTS_SHARE * len(
            first.cohort.people
        ):
            return []
        if len(later) == MOST_LATER_PARTS:
            later.sort(key=lambda part: -len(part.rows))
            later, small = later[: MOST_LATER_PARTS // 2], later[MOST_LATER_PARTS // 2 :]
            changed = changed.union(*(part.patient_ids.tolist() for part in small))
        return [*(part.among(changed, invert=True) for part in (first, *later)), Part.loaded(changed)]
