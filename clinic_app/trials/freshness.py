"""Whether a trial's results still hold."""

from dataclasses import dataclass
from datetime import date
from enum import StrEnum

from django.utils import timezone

from clinic_app.patients.cohorts import records_version
from clinic_app.trials.models import Trial, TrialQuerySet
from ml.language import site_vocabulary

# All that `freshness_of` reads of a trial.
FRESHNESS_FIELDS = (
    *("corrections", "attempted_on", "error", "version__number"),
    *(f"screening__{name}" for name in ("version_number", "corrections", "records_version", "as_of", "vocabulary")),
)


@dataclass(frozen=True)
class Inputs:
    """What every screening depends on, beside its trial."""

    records_version: int
    as_of: date
    vocabulary: str

    @classmethod
    def now(cls) -> "Inputs":
        return cls(records_version(), timezone.localdate(), site_vocabulary.version())

    def __str__(self) -> str:
        return f"{self.as_of}/{self.records_version}/{self.vocabulary}"

    def due(self) -> TrialQuerySet:
        """A failed attempt counts as made, so that it is not repeated until something changes."""
        return Trial.objects.all().exclude(attempted_on=str(self))


class State(StrEnum):
    CURRENT = "current"
    SCREENING = "screening"
    FAILED = "failed"


@dataclass(frozen=True)
class Freshness:
    state: State
    changed: tuple[str, ...]  # Since the stored results: "criteria", "records", "date", "vocabulary".
    error: str = ""


def freshness_of(trial: Trial, inputs: Inputs) -> Freshness:
    changed: tuple[str, ...] = ()
    if stored := getattr(trial, "screening", None):
        is_same = {
            "criteria": (stored.version_number, stored.corrections) == (trial.current.number, trial.corrections),
            "records": stored.records_version == inputs.records_version,
            "date": stored.as_of == inputs.as_of,
            "vocabulary": stored.vocabulary == inputs.vocabulary,
        }
        changed = tuple(what for what, same in is_same.items() if not same)
    if trial.attempted_on != str(inputs):
        return Freshness(State.SCREENING, changed)
    return Freshness(State.FAILED if trial.error else State.CURRENT, changed, trial.error)
