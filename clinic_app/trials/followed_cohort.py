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
    """Everyone as they were when last loaded, and beside them the few who have changed since.

    The large cohort is never altered, so its links and the network's reading of it stay cached.
    """

    def __init__(self) -> None:
        self._loaded_for: tuple[Path, str] | None = None
        self._everyone: Part | None = None
        self._parts: list[Part] = []
        self._loaded_version = self._version = 0

    def parts(self, inputs: Inputs) -> list[Part]:
        """Each living patient is in just one part."""
        clinic = settings.DATA_DIR, inputs.vocabulary
        if self._everyone and self._loaded_for == clinic:
            if self._version == inputs.records_version:
                return self._parts
            changed = changed_since(self._loaded_version)
            if len(changed) <= FEW_PATIENTS_SHARE * len(self._everyone.rows):
                self._parts = [self._everyone.among(changed, invert=True), Part.loaded(changed)]
                self._version = inputs.records_version
                return self._parts
        self._everyone, self._parts = None, []  # First, so that two copies are never in memory at once.
        self._everyone = Part.loaded(None)
        self._parts, self._loaded_for = [self._everyone], clinic
        self._loaded_version = self._version = inputs.records_version
        return self._parts
