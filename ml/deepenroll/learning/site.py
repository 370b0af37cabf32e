"""Learns from one site's decisions, and keeps what it learnt only if that does better on patients it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

import numpy as np
import torch

from ml.datasets import is_held_out
from ml.deepenroll.entailment.tensors import tensor
from ml.deepenroll.learning import teaching
from ml.deepenroll.learning.grades import Grade, contenders, fit_score, graded, log_loss
from ml.deepenroll.learning.lessons import Lesson, from_clauses, from_people
from ml.deepenroll.learning.training import Labelled
from ml.deepenroll.matcher import Matcher
from ml.errors import BadInput

LEAST_PATIENTS = 25
LEAST_HELD_OUT = 5
LEAST_GAIN = 0.02  # Of the held-out loss. Less may be luck.
MOST_FORGOTTEN = 0.1  # The loss that a cell labelled by the clause check may gain, on average.
LESSONS_A_TRIAL = 4


class Losses(NamedTuple):
    """Mean log losses on held-out patients. One that has nothing to be measured on is 0."""

    overrides: float
    statuses: float
    clauses: float


@dataclass(frozen=True)
class Attempt:
    matcher: Matcher
    before: Losses
    after: Losses

    @property
    def is_better(self) -> bool:
        old, new = (losses.overrides + losses.statuses for losses in (self.before, self.after))
        return new < (1 - LEAST_GAIN) * old and self.after.clauses <= self.before.clauses + MOST_FORGOTTEN


def learn_from_site(current: Matcher, decisions: Labelled) -> Attempt:
    """Overrides teach the network, and statuses the score. Raises `BadInput` if there are too few to tell."""
    patients = [person.id for person in decisions.cohort.people]
    if len(patients) < LEAST_PATIENTS or sum(map(is_held_out, patients)) < LEAST_HELD_OUT:
        raise BadInput(
            f"Only {len(patients)} patients have an override, or the status consented, enrolled or screen failure. "
            f"Learning needs at least {LEAST_PATIENTS}, with {LEAST_HELD_OUT} of them in the fifth that is held out. "
            "Try again when there are more."
        )
    torch.manual_seed(0)
    taught, held_out = (_Part(current, decisions, held_out=side) for side in (False, True))
    matcher = current.copy()
    if taught.overrides:
        teaching.refine(matcher, taught.overrides, taught.clauses, Random(0))
    if taught.grades:
        # Coordinators decide on those at the top of a list, which says little about relevance.
        weights, found = matcher.settings.score_weights["both"], graded(matcher, taught.grades, decisions.cohort)
        weights |= fit_score(contenders(found), {"eligible": weights["eligible"]})
    return Attempt(matcher, held_out.losses(current), held_out.losses(matcher))


class _Part:
    def __init__(self, matcher: Matcher, decisions: Labelled, *, held_out: bool) -> None:
        rows = [row for row, person in enumerate(decisions.cohort.people) if is_held_out(person.id) == held_out]
        self._cohort, encoder, random = decisions.cohort.only(rows), matcher.encoder, np.random.default_rng(0)
        judgements = [one for one in decisions.judgements if is_held_out(one.patient) == held_out]
        grades = [one for one in decisions.grades if is_held_out(one.patient) == held_out]
        self.grades: list[Grade] = [grade for grade in grades if grade.eligible is not None]
        self.overrides = list(from_people(judgements, self._cohort, encoder))
        trials = {grade.criteria: grade.as_of for grade in decisions.grades}
        self.clauses = [
            lesson
            for criteria, as_of in LESSONS_A_TRIAL * list(trials.items())
            for lesson in from_clauses(criteria, self._cohort, as_of, encoder, random)
        ]

    def losses(self, matcher: Matcher) -> Losses:
        found, weights = contenders(graded(matcher, self.grades, self._cohort)), matcher.settings.score_weights["both"]
        statuses = log_loss(found, weights["eligible"], "eligible") / len(found.grades) if found.grades else 0
        return Losses(_loss(matcher, self.overrides), statuses, _loss(matcher, self.clauses))


@torch.no_grad()
def _loss(matcher: Matcher, lessons: Sequence[Lesson]) -> float:
    total = sum(
        float(
            (teaching.verdict_losses(teaching.sit(matcher, one)[0].criteria, one.verdicts) * tensor(one.balance)).sum()
        )
        for one in lessons
    )
    return total / max(1, sum(float(lesson.balance.sum()) for lesson in lessons))
