"""Fits the score's two small logistic models to graded pairs of patient and trial."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit
from tqdm import tqdm

from ml.deepenroll.catalogue import Catalogue
from ml.deepenroll.cohort import Cohort
from ml.deepenroll.criteria import Criterion
from ml.deepenroll.matcher import Matcher, Weights
from ml.deepenroll.relevance.profiles import Signals
from ml.deepenroll.scoring import LEARNT, chance
from ml.deepenroll.standings import Tier
from ml.deepenroll.trial import Trial

# Graded pairs are few, and all are of notes. So each weight is drawn towards what a coordinator would expect, and may
# not take the other sign.
PRIORS = {
    "relevant": {
        "has_condition": 1.0,
        "lacks_subject": -0.5,
        "shares_words": 1.0,
        "observes": 0.3,
        "is_urgent": 0.3,
        "narrows": -0.3,
        "names_illness": 0.7,
        "like_illness": 2.5,
        "like_entry": 1.0,
        "like_inclusion": 1.0,
        "inclusions_met": 0.5,
        "inclusions_named": 0.5,
        "inclusions_entailed": 0.5,
    },
    "eligible": {
        "has_condition": 0.5,
        "lacks_subject": -0.3,
        "shares_words": 1.0,
        "inclusions_met": 0.5,
        "inclusions_named": 1.0,
        "presumed_failures": -2.0,
        "open_criteria": -1.0,
        "exclusions": -1.0,
        "worst_doubt": -1.5,
        "contradicted": -1.0,
    },
}
PRIOR_STRENGTH = 10.0


@dataclass(frozen=True)
class Grade:
    """Whether a trial is about the patient's problem and, where that was judged, whether they could enrol."""

    patient: str
    trial: Trial
    criteria: tuple[Criterion, ...]
    as_of: date
    relevant: bool
    eligible: bool | None


class Graded(NamedTuple):
    """Each array has a value for each grade."""

    grades: Sequence[Grade]
    signals: Signals
    tiers: NDArray[np.int8]

    def outcomes(self, model: str) -> NDArray[np.float64]:
        """NaN where it was not judged."""
        return np.array([getattr(grade, model) for grade in self.grades], float)

    def only(self, chosen: NDArray[np.bool_]) -> "Graded":
        grades = [grade for grade, kept in zip(self.grades, chosen, strict=True) if kept]
        return Graded(grades, {name: values[chosen] for name, values in self.signals.items()}, self.tiers[chosen])


def with_unrelated(grades: Sequence[Grade], random: Random) -> list[Grade]:
    """Graded trials are all near misses. Other patients' trials show what plainly irrelevant ones look like."""
    graded = {(grade.patient, grade.trial.id) for grade in grades}
    drawn = [replace(one, patient=random.choice(grades).patient, relevant=False, eligible=None) for one in grades[::2]]
    return [*grades, *(grade for grade in drawn if (grade.patient, grade.trial.id) not in graded)]


def graded(matcher: Matcher, grades: Sequence[Grade], cohort: Cohort) -> Graded:
    rows, places = {person.id: row for row, person in enumerate(cohort.people)}, defaultdict(list)
    for place, grade in enumerate(grades):
        places[grade.patient, grade.as_of].append(place)
    found = Graded(grades, defaultdict(lambda: np.zeros(len(grades), np.float32)), np.zeros(len(grades), np.int8))
    for (patient, as_of), own in tqdm(places.items(), "Screening graded pairs", mininterval=5):
        catalogue = Catalogue([grades[n].trial for n in own], [grades[n].criteria for n in own], matcher=matcher)
        prospects = catalogue.screen(cohort, rows[patient], as_of)
        found.tiers[own] = prospects.tiers
        for name, values in prospects.signals.items():
            found.signals[name][own] = values
    return found


def priors_of(source: str) -> Weights:
    """For one of `scoring.SOURCES`."""
    return {
        model: {"": 0.0}
        | {n: w for n, w in priors.items() if source == "both" or (n in LEARNT) == (source == "network")}
        for model, priors in PRIORS.items()
    }


def fit_score(found: Graded, priors: Weights) -> Weights:
    fitted = {}
    for model, expected in priors.items():
        used = found.only(~np.isnan(found.outcomes(model)))
        fitted[model] = _logistic(used.signals, used.outcomes(model), expected, PRIORS[model])
    return fitted


def contenders(found: Graded) -> Graded:
    """Less the ineligible, who come last whatever their signals say."""
    return found.only(found.tiers != Tier.INELIGIBLE)


def log_loss(found: Graded, weights: Mapping[str, float], model: str) -> float:
    outcomes, chances = found.outcomes(model), chance(found.signals, weights).clip(1e-6, 1 - 1e-6)
    return float(-np.nansum(outcomes * np.log(chances) + (1 - outcomes) * np.log1p(-chances)))


def _logistic(
    signals: Signals, outcomes: NDArray, priors: Mapping[str, float], signs: Mapping[str, float]
) -> dict[str, float]:
    columns = np.column_stack([signals[name] if name else np.ones(len(outcomes)) for name in priors])
    expected, strength = np.array([*priors.values()]), np.array([PRIOR_STRENGTH if name else 0.01 for name in priors])

    def loss(weights: NDArray) -> tuple[float, NDArray]:
        logits, drift = columns @ weights, weights - expected
        value = (np.logaddexp(0, logits) - outcomes * logits).sum() + strength @ drift**2 / 2
        return value, columns.T @ (expit(logits) - outcomes) + strength * drift

    bounds = [(None, None) if not name else (0, None) if signs[name] > 0 else (None, 0) for name in priors]
    return dict(zip(priors, minimize(loss, expected, jac=True, bounds=bounds).x.round(3).tolist(), strict=True))
