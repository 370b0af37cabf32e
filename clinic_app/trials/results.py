"""A trial's stored results, with what people have decided laid over them."""

import logging
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from django.conf import settings
from django.db import transaction

from clinic_app.trials.columns import Column
from clinic_app.trials.models import CLOSED, Case, Cells, Override, Screening, Status, Trial
from ml.deepenroll.planning.grid import Flags, Grid
from ml.deepenroll.trial import Trial as Protocol
from ml.errors import BadInput

TRIALS_KEPT_IN_MEMORY = 6

Overrides = tuple[tuple[int, int, int], ...]  # Patient, criterion's id, standing.
logger = logging.getLogger(__name__)


class NotScreened(BadInput):
    def __init__(self) -> None:
        super().__init__("This trial has no results yet. Wait until it has been screened.")


@dataclass(frozen=True)
class Results:
    """`recorded` is as the records alone have it. `grid` has the overrides too, and is what people are shown."""

    screening: Screening
    columns: list[Column]
    recorded: Grid
    grid: Grid

    @property
    def trial(self) -> Trial:
        return self.screening.trial

    @cached_property
    def statuses(self) -> dict[int, Status]:
        """By patient, for those who are no longer just to review."""
        decided = Case.objects.filter(trial=self.trial).exclude(status=Status.TO_REVIEW).order_by()
        by_value = {status.value: status for status in Status}
        return {patient: by_value[status] for patient, status in decided.values_list("patient", "status")}

    def status_of(self, patient_id: int) -> Status:
        return self.statuses.get(patient_id, Status.TO_REVIEW)

    @cached_property
    def is_open(self) -> Flags:
        """[P] those who have not declined, enrolled or failed screening."""
        return ~self.grid.among([patient for patient, status in self.statuses.items() if status in CLOSED])

    @cached_property
    def to_call(self) -> Flags:
        return self.grid.is_candidate & self.is_open & self.has_criteria

    @cached_property
    def indexes(self) -> dict[int, int]:
        """Of the columns, by criterion."""
        return {column.id: column.index for column in self.columns}

    @property
    def has_criteria(self) -> bool:
        """Beyond the registry's limits on age and sex, which would put half the clinic on the call list."""
        return any(column.span for column in self.columns)

    def protocol(self) -> Protocol:
        """The version that was screened."""
        return self.trial.versions.get(number=self.screening.version_number).protocol()

    def day(self, days_ahead: int) -> date:
        return self.screening.as_of + timedelta(days=days_ahead)

    def column(self, criterion_id: int) -> Column:
        if criterion_id in self.indexes:
            return self.columns[self.indexes[criterion_id]]
        raise BadInput("The trial no longer has that criterion. Load its criteria again.")

    def place_of(self, patient_id: int) -> int | None:
        places = np.flatnonzero(self.grid.rows["patient"] == patient_id)
        return int(places[0]) if len(places) else None


def results_of(trial: Trial) -> Results:
    """Raises `NotScreened` until the first screening ends, and while damaged results are being replaced."""
    screening = Screening.objects.filter(trial=trial).first()
    if screening is None:
        raise NotScreened
    screening.trial = trial
    key = settings.DATA_DIR, trial.pk, screening.stamp
    try:
        stored = _stored(*key)
    except (Cells.DoesNotExist, zlib.error, TypeError) as damage:
        logger.warning("The results of trial %s are damaged, so it will be screened again", trial.pk)
        with transaction.atomic():
            Trial.objects.filter(pk=trial.pk).mark_due()
            screening.delete()
        raise NotScreened from damage
    return Results(screening, *stored, _overridden(*key, screening.basis, overrides_of(trial)))


def overrides_of(trial: Trial) -> Overrides:
    given = Override.objects.filter(case__trial=trial).order_by("pk")
    return tuple(given.values_list("case__patient", "criterion", "standing"))


def with_overrides(grid: Grid, columns: Sequence[Column], overrides: Iterable[tuple[int, int, int]]) -> Grid:
    indexes = {column.id: column.index for column in columns}
    return grid.overridden((patient, indexes[of], standing) for patient, of, standing in overrides if of in indexes)


@lru_cache(maxsize=TRIALS_KEPT_IN_MEMORY)
def _stored(clinic: Path, trial_id: int, stamp: str) -> tuple[list[Column], Grid]:
    cells = Cells.objects.get(pk=trial_id)
    return [Column(**fields) for fields in cells.criteria], Grid.unpacked(bytes(cells.grid))


@lru_cache(maxsize=TRIALS_KEPT_IN_MEMORY)
def _overridden(clinic: Path, trial_id: int, stamp: str, basis: str, overrides: Overrides) -> Grid:
    columns, grid = _stored(clinic, trial_id, stamp)
    foreseen = Case.objects.filter(trial=trial_id, foresight__basis=basis).values_list("patient", "foresight")
    lacking = {patient: rows for patient, rows in foreseen if rows and len(rows["turns"]) == len(columns)}
    return with_overrides(grid.with_foresight(lacking), columns, overrides)
