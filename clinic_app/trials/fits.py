"""The trials that one patient may fit."""

from dataclasses import dataclass

from django.urls import reverse

from clinic_app.accounts.models import User
from clinic_app.patients.models import Patient
from clinic_app.trials.freshness import FRESHNESS_FIELDS, Inputs, freshness_of
from clinic_app.trials.matches import SCORE_DIGITS
from clinic_app.trials.models import Case, Status, Trial
from clinic_app.trials.summaries import candidacies_of
from ml.deepenroll.standings import Tier


@dataclass(frozen=True)
class Fit:
    """`tier` is None where the patient is in the trial's log, but is neither eligible nor possible now."""

    trial: Trial
    tier: Tier | None
    score: float
    status: Status
    patient_id: int
    is_current: bool

    @property
    def url(self) -> str:
        return reverse("trials:review", args=[self.trial.pk, self.patient_id])


def trials_for(patient: Patient, user: User) -> list[Fit]:
    """Those in which they have a status, and then those for which they are eligible or possible, best first."""
    trials = Trial.objects.visible_to(user)
    found = {} if patient.dead else candidacies_of(patient.pk, trials.exclude(version__eligibility=""))
    decided = Case.objects.filter(patient=patient, trial__in=trials).exclude(status=Status.TO_REVIEW)
    statuses, inputs = dict(decided.values_list("trial", "status")), Inputs.now()

    def fit_to(trial: Trial) -> Fit:
        tier, score = found.get(trial.pk, (None, 0.0))
        status = Status(statuses.get(trial.pk, Status.TO_REVIEW))
        is_current = not freshness_of(trial, inputs).changed
        return Fit(trial, tier, round(score, SCORE_DIGITS), status, patient.pk, is_current)

    brief = Trial.objects.with_counts().only("identifier", "version__title", *FRESHNESS_FIELDS)
    fits = map(fit_to, brief.in_bulk({*found, *statuses}).values())
    return sorted(fits, key=lambda fit: (fit.trial.pk not in statuses, -(fit.tier or 0), -fit.score, fit.trial.pk))
