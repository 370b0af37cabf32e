"""Trains the whole model: the encoder on trial text, the network on lessons, and the score on graded pairs."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from random import Random

import numpy as np
import torch
from tqdm import tqdm

from ml.datasets import HELD_OUT, is_held_out
from ml.deepenroll.cohort import Cohort
from ml.deepenroll.criteria import read_criteria
from ml.deepenroll.encoder import TextEncoder
from ml.deepenroll.learning import teaching
from ml.deepenroll.learning.adaptation import adapt, general_pairs, pairs_from, varied
from ml.deepenroll.learning.grades import Grade, contenders, fit_score, graded, priors_of, with_unrelated
from ml.deepenroll.learning.invention import Inventor
from ml.deepenroll.learning.lessons import Judgement, Lesson, from_clauses, from_people
from ml.deepenroll.matcher import Matcher, Settings
from ml.deepenroll.relevance.stems import rarity_among
from ml.deepenroll.relevance.topics import topic_words
from ml.deepenroll.scoring import SOURCES
from ml.deepenroll.trial import Trial
from ml.records import Fact, Person

PASSES = 6


@dataclass(frozen=True)
class Synthetic:
    """What the clause check makes lessons from, and how many."""

    trials: Sequence[Trial]
    people: Sequence[Person]
    facts: Sequence[Fact]
    as_of: date
    most_trials: int = 800
    invented: int = 2000

    def part(self, *, held_out: bool) -> "Synthetic":
        trials = [trial for trial in self.trials if is_held_out(trial.id) == held_out]
        people = [person for person in self.people if is_held_out(person.id) == held_out]
        share = HELD_OUT - 1 if held_out else 1
        return Synthetic(trials, people, self.facts, self.as_of, self.most_trials // share, self.invented // share)

    def lessons(self, encoder: TextEncoder) -> list[Lesson]:
        trials = varied(self.trials, Random(0))[: self.most_trials]
        criteria = [read_criteria(trial) for trial in tqdm(trials, "Reading criteria", mininterval=5)]
        texts = [criterion.text for group in criteria for criterion in group]
        people, facts = Inventor(texts, self.as_of, Random(len(texts))).records(self.invented)
        cohort, random = Cohort([*self.people, *people], [*self.facts, *facts]), np.random.default_rng(0)
        encoder.encode([*texts, *(concept.name for concept in cohort.concepts), *cohort.quote.distinct])
        groups = tqdm(criteria, "Labelling", mininterval=5)
        return [lesson for group in groups for lesson in from_clauses(group, cohort, self.as_of, encoder, random)]


@dataclass(frozen=True)
class Labelled:
    """What people have said of a cohort's patients."""

    cohort: Cohort
    judgements: Sequence[Judgement]
    grades: Sequence[Grade]


def adapted_encoder(name: str, trials: Sequence[Trial]) -> TextEncoder:
    encoder, random = TextEncoder(name), Random(0)
    adapt(encoder, list((pairs_from(trials, random) | general_pairs(random)).values()), random)
    return encoder


def taught_matcher(encoder: TextEncoder, lessons: Sequence[Lesson], passes: int, seed: int) -> Matcher:
    """One whose network has learnt from the clause check alone. It has no score yet."""
    torch.manual_seed(seed)
    matcher = Matcher(encoder, Settings(teaching.least_likeness(lessons)))
    teaching.teach(matcher, lessons, passes, Random(seed))
    return matcher


def train_matcher(encoder: TextEncoder, synthetic: Synthetic, labelled: Labelled, passes: int = PASSES) -> Matcher:
    lessons, random = synthetic.lessons(encoder), Random(0)
    matcher = taught_matcher(encoder, lessons, passes, seed=0)
    teaching.refine(matcher, list(from_people(labelled.judgements, labelled.cohort, encoder)), lessons, random)
    settings = matcher.settings
    settings.rarity = rarity_among([topic_words(trial) for trial in varied(synthetic.trials, random)])
    settings.score_weights = {source: priors_of(source) for source in SOURCES}
    found = graded(matcher, with_unrelated(labelled.grades, random), labelled.cohort)
    for source, priors in settings.score_weights.items():
        settings.score_weights[source] = fit_score(found if source == "network" else contenders(found), priors)
    return matcher
