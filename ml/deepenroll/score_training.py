"""Fits the score's two small logistic models to graded pairs of patient and trial."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from random import Random

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from ml.deepenroll.cohort import Cohort
from ml.deepenroll.matcher import Matcher
from ml.deepenroll.scoring import Signals
from ml.deepenroll.screening import read_ahead, screen
from ml.deepenroll.standings import Tier
from ml.deepenroll.trial import Trial

# Graded pairs are few, and all are of notes. So each weight is drawn towards what a coordinator would expect, and may
# not take the other sign.
PRIORS = {
    "relevant": {
        "has_condition": 1.5,
        "has_subjects": 0.5,
        "has_background": 0.5,
        "like_record": 2.0,
        "like_entry": 1.0,
        "like_presentation": 2.0,
        "inclusions_met": 0.5,
        "inclusions_named": 0.5,
        "inclusions_attended": 0.5,
    },
    "eligible": {
        "has_condition": 0.5,
        "inclusions_met": 0.5,
        "inclusions_named": 1.5,
        "inclusions_attended": 0.5,
        "presumed_failures": -2.5,
        "open_criteria": -0.5,
        "exclusions": -1.0,
        "exclusions_attended": -1.0,
        "doubts": -0.5,
        "trial_contradicted": -0.25,
    },
}
PRIOR_STRENGTH = 20.0


@dataclass(frozen=True)
class Grade:
    """Whether a trial is about the patient's problem and, where that was judged, whether they could enrol."""

    patient: str
    trial: Trial
    relevant: bool
    eligible: bool | None


def with_unrelated(grades: Sequence[Grade], seed: int) -> list[Grade]:
    """Graded trials are all near misses. Other patients' trials show what plainly irrelevant ones look like."""
    random, graded = Random(seed), {(grade.patient, grade.trial.id) for grade in grades}
    drawn = [Grade(random.choice(grades).patient, grade.trial, relevant=False, eligible=None) for grade in grades]
    return [*grades, *(grade for grade in drawn if (grade.patient, grade.trial.id) not in graded)]


def graded_signals(matcher: Matcher, grades: Sequence[Grade], cohort: Cohort, as_of: date) -> tuple[Signals, NDArray]:
    """The signals and the tier of each graded pair."""
    rows = {person.id: row for row, person in enumerate(cohort.people)}
    signals, tiers = defaultdict(list), []
    read_ahead([grade.trial for grade in grades], matcher)
    for grade in grades:
        screening = screen(grade.trial, cohort, as_of, [rows[grade.patient]], matcher=matcher)
        tiers.append(screening.tiers[0])
        for name, values in screening.signals.items():
            signals[name].append(values[0])
    return {name: np.array(values) for name, values in signals.items()}, np.array(tiers)


def fit_score(grades: Sequence[Grade], signals: Signals, tiers: NDArray) -> dict[str, dict[str, float]]:
    """The ineligible are left out, since they come last whatever their signals say."""
    labels = {"relevant": [grade.relevant for grade in grades], "eligible": [grade.eligible for grade in grades]}
    weights = {}
    for model, priors in PRIORS.items():
        outcomes = np.array(labels[model], float)
        used = ~np.isnan(outcomes) & (tiers != Tier.INELIGIBLE)
        weights[model] = _logistic({name: signals[name][used] for name in priors}, outcomes[used], priors)
    return weights


def _logistic(signals: Signals, outcomes: NDArray, priors: Mapping[str, float]) -> dict[str, float]:
    columns = np.column_stack([np.ones(len(outcomes)), *signals.values()])
    expected = np.array([0, *priors.values()])
    strength = np.array([0.01, *[PRIOR_STRENGTH] * len(priors)])

    def loss(weights: NDArray) -> tuple[float, NDArray]:
        logits, drift = columns @ weights, weights - expected
        value = (np.logaddexp(0, logits) - outcomes * logits).sum() + strength @ drift**2 / 2
        return value, columns.T @ (expit(logits) - outcomes) + strength * drift

    bounds = [(None, None), *((0, None) if prior > 0 else (None, 0) for prior in priors.values())]
    fitted = minimize(loss, expected, jac=True, bounds=bounds).x
    return dict(zip(("", *priors), fitted.round(3).tolist(), strict=True))
