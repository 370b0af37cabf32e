"""Stored results joined to the patients they are about. Whoever shows them records the read."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from django.db.models import BinaryField, F
from django.db.models.functions import Substr

from clinic_app.accounts.models import User
from clinic_app.patients.models import Patient
from clinic_app.trials.freshness import Inputs, freshness_of
from clinic_app.trials.models import Trial
from clinic_app.trials.results import RANK, Results
from ml.deepenroll.standings import Tier


@dataclass(frozen=True)
class Match:
    """`standings` and `attention` have an entry for each criterion."""

    rank: int
    patient: Patient
    tier: Tier
    score: float
    standings: list[int]
    attention: list[float]


@dataclass(frozen=True)
class Fit:
    trial: Trial
    tier: Tier
    score: float
    url: str
    is_current: bool


def places_of(results: Results, *, tier: Tier | None = None, patient_ids: Sequence[int] | None = None) -> list[int]:
    """Places in the ranking, from 0, of the patients who are asked for."""
    is_wanted = np.ones(len(results.ranking), bool)
    if tier is not None:
        is_wanted &= results.ranking["tier"] == tier
    if patient_ids is not None:
        is_wanted &= np.isin(results.ranking["patient"], patient_ids)
    return np.flatnonzero(is_wanted).tolist()


def matches_at(results: Results, places: Sequence[int], *, user: User) -> list[Match]:
    """Someone whose death was recorded after the screening is left out at once."""
    ranks = results.ranking[list(places)].tolist()
    patients = Patient.objects.visible_to(user).filter(dead=False).in_bulk([patient_id for patient_id, *_ in ranks])
    return [
        Match(
            rank=place + 1,
            patient=patients[patient_id],
            tier=Tier(tier),
            score=round(score, 4),
            standings=results.cells[place]["standing"].tolist(),
            attention=(results.cells[place]["attention_percent"] / 100).tolist(),
        )
        for place, (patient_id, tier, score) in zip(places, ranks, strict=True)
        if patient_id in patients
    ]


def match_of(results: Results, patient_id: int, *, user: User) -> Match | None:
    return next(iter(matches_at(results, places_of(results, patient_ids=[patient_id]), user=user)), None)


def trials_for(patient: Patient) -> list[Fit]:
    """The trials for which this patient is eligible or possible, best first. One without criteria fits nobody."""
    if patient.dead:
        return []
    # Rankings are best first, so these two tiers are the first bytes of each.
    length = (F("screening__eligible") + F("screening__possible")) * RANK.itemsize
    heads = (
        Trial.objects.exclude(version__eligibility="")
        .annotate(length=length, head=Substr("screening__ranking", 1, length, output_field=BinaryField()))
        .filter(length__gt=0)
    )
    found = {}
    for trial_id, head in heads.values_list("pk", "head").iterator(chunk_size=50):
        ranking = np.frombuffer(head, RANK)
        for _, tier, score in ranking[ranking["patient"] == patient.pk].tolist():
            found[trial_id] = Tier(tier), round(score, 4)
    inputs = Inputs.now()
    fits = [
        Fit(
            trial,
            *found[trial.pk],
            url=f"{trial.get_absolute_url()}?patient={patient.pk}",
            is_current=not freshness_of(trial, inputs).changed,
        )
        for trial in Trial.objects.all().with_counts().in_bulk(found).values()
    ]
    return sorted(fits, key=lambda fit: (-fit.tier, -fit.score, fit.trial.pk))
