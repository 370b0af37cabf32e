"""A cell's evidence, built when someone opens it from the patient's record as it is now."""

from dataclasses import dataclass, replace
from datetime import date
from functools import lru_cache
from threading import Lock
from typing import TYPE_CHECKING

from django.utils import timezone

from clinic_app.patients.cohorts import load_records
from clinic_app.patients.models import Patient
from clinic_app.trials.models import Screening
from clinic_app.trials.results import StoredCriterion, unpack
from ml.deepenroll.standings import Assessment, Reason, Standing
from ml.deepenroll.trial import Trial as Protocol
from ml.errors import BadInput
from ml.records import Fact, Person

if TYPE_CHECKING:
    from ml.deepenroll.screening import Attended, Explanation

_one_at_a_time = Lock()  # Otherwise requests that arrive together each load the models.


@dataclass(frozen=True)
class Cell:
    """`listed` is the standing in the list that the reader came from. `attention` is None without the network."""

    criterion: StoredCriterion
    listed: Standing
    assessment: Assessment
    attention: float | None = None
    attended: tuple["Attended", ...] = ()

    @property
    def differs_from_list(self) -> bool:
        return self.assessment.standing != self.listed


def clause_evidence(screening: Screening, patient: Patient, stored: StoredCriterion, listed: Standing) -> Cell:
    """Needs no network. Where the clauses leave the standing to it, its listed word is shown as such."""
    from ml.deepenroll.check import assess, check
    from ml.deepenroll.cohort import Cohort
    from ml.deepenroll.criteria import read_criteria

    criterion = read_criteria(_protocol_of(screening))[stored.index]
    cohort, today = Cohort(*load_records([patient.pk])), timezone.localdate()
    assessment = assess(criterion, cohort, 0, today)
    is_presumed = listed in (Standing.PRESUMED_PASS, Standing.PRESUMED_FAIL)
    if is_presumed and listed != assessment.standing and check(criterion, cohort, today).open_to_model[0]:
        assessment = replace(assessment, standing=listed, reason=Reason.MODEL_ONLY)
    return Cell(stored, listed, assessment)


def full_evidence(screening: Screening, patient: Patient, stored: StoredCriterion, listed: Standing) -> Cell:
    protocol = _protocol_of(screening)
    (person,), facts = load_records([patient.pk])
    with _one_at_a_time:
        explained = _explanations(protocol, person, tuple(facts), timezone.localdate())[stored.index]
    return Cell(stored, listed, explained.assessment, explained.attention, explained.attended)


def prepare(screening: Screening) -> None:
    """Load what this trial's evidence needs, so that the first cell opens as fast as the rest."""
    with _one_at_a_time:
        _explanations(_protocol_of(screening), Person("nobody"), (), timezone.localdate())


def _protocol_of(screening: Screening) -> Protocol:
    from ml.deepenroll.criteria import read_criteria

    protocol = screening.trial.versions.get(number=screening.version_number).protocol()
    if not unpack(screening).was_read_as(read_criteria(protocol)):
        raise BadInput(
            "Cohortscribe has been updated and now reads these criteria differently. Screen the trial again."
        )
    return protocol


@lru_cache(maxsize=16)
def _explanations(protocol: Protocol, person: Person, facts: tuple[Fact, ...], day: date) -> tuple["Explanation", ...]:
    """Keyed by the record itself, so it cannot go stale, and a walk along a row runs the network once."""
    from ml.deepenroll.cohort import Cohort
    from ml.deepenroll.screening import explain

    return explain(protocol, Cohort([person], facts), 0, day)
