"""Trains the network on lessons, and then the score on graded pairs of patient and trial."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from random import Random
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from ml.deepenroll.cohort import Cohort
from ml.deepenroll.criteria import read_criteria
from ml.deepenroll.invention import Inventor
from ml.deepenroll.lessons import UNLABELLED, Judgement, Lesson, Teacher
from ml.deepenroll.matcher import Matcher, terms_named
from ml.deepenroll.network import NOTHING_SLOT, PATIENT_SLOT, Judged, Verdict
from ml.deepenroll.score_training import Grade, fit_score, graded_signals, with_unrelated
from ml.deepenroll.trial import Trial
from ml.deepenroll.visits import Records
from ml.records import Fact, Person
from ml.runtime import device

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
HELD_OUT = 8  # One in this many trials, and of patients without a person's labels.
REFINING_PASSES = 3
REMINDERS = 4  # Lessons of the clause check for each of a person's, so that a few labels do not undo the rest.
LEARNING_RATE = 3e-3


@dataclass(frozen=True)
class Material:
    trials: Sequence[Trial]
    people: Sequence[Person]
    facts: Sequence[Fact]
    judgements: Sequence[Judgement]
    grades: Sequence[Grade]
    as_of: date


@dataclass(frozen=True)
class Course:
    records: Records
    from_clauses: list[Lesson]
    from_people: list[Lesson]
    held_out: list[Lesson]


def train_matcher(
    material: Material, encoder: str = DEFAULT_ENCODER, *, epochs: int = 4, invented: int = 2000, seed: int = 0
) -> tuple[Matcher, dict[str, float]]:
    """The trained matcher, and its figures on trials and patients that it has not seen."""
    torch.manual_seed(seed)
    matcher = Matcher(encoder)
    course = prepare(matcher, material, invented, seed)
    teach(matcher, course, epochs, seed)
    refine(matcher, course, seed)
    graded = {grade.patient for grade in material.grades}
    cohort = Cohort([person for person in material.people if person.id in graded], material.facts)
    grades = with_unrelated(material.grades, seed)
    matcher.score_weights = fit_score(grades, *graded_signals(matcher, grades, cohort, material.as_of))
    return matcher, examine(matcher, course.records, course.held_out)


def prepare(matcher: Matcher, material: Material, invented: int, seed: int) -> Course:
    criteria = [read_criteria(trial) for trial in _progress(material.trials, "Reading criteria")]
    taught = [criterion for number, group in enumerate(criteria) if number % HELD_OUT for criterion in group]
    people, facts = Inventor(taught, material.as_of, Random(seed)).records(invented)
    cohort = Cohort([*material.people, *people], [*material.facts, *facts])
    records = Records(cohort, material.as_of, matcher.encoder)
    teacher, random = Teacher(cohort, records, material.as_of), np.random.default_rng(seed)
    judged = {judgement.patient for judgement in material.judgements}
    is_held_out = (random.random(len(cohort.people)) < 1 / HELD_OUT) & [p.id not in judged for p in cohort.people]
    course = Course(records, [], list(teacher.from_people(material.judgements)), [])
    for number, group in enumerate(_progress(criteria, "Labelling")):
        lessons, allowed = (course.from_clauses, ~is_held_out) if number % HELD_OUT else (course.held_out, is_held_out)
        lessons += teacher.from_clauses(group, np.flatnonzero(allowed), random)
    everything = (*course.from_clauses, *course.from_people, *course.held_out)
    matcher.encoder.encode([criterion.text for lesson in everything for criterion in lesson.criteria])
    return course


def teach(matcher: Matcher, course: Course, epochs: int, seed: int) -> None:
    random, lessons = Random(seed), course.from_clauses
    steps = [lesson for _ in range(epochs) for lesson in random.sample(lessons, len(lessons))]
    _learn(matcher, course.records, steps, LEARNING_RATE, random)


def refine(matcher: Matcher, course: Course, seed: int) -> None:
    """Go on to the lessons that people labelled."""
    random, steps = Random(seed), REFINING_PASSES * course.from_people
    steps += random.choices(course.from_clauses, k=REMINDERS * len(steps))
    _learn(matcher, course.records, random.sample(steps, len(steps)), LEARNING_RATE / 5, random)


def _learn(matcher: Matcher, records: Records, steps: Sequence[Lesson], rate: float, random: Random) -> None:
    network = matcher.network
    adapter = list(network.adapter.parameters())
    rest = [parameter for name, parameter in network.named_parameters() if not name.startswith("adapter.")]
    optimiser = torch.optim.AdamW([{"params": adapter}, {"params": rest}], weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, [rate / 10, rate], len(steps))
    network.train()
    for lesson in _progress(steps, "Training"):
        # The network is needed where the terminology is silent, so half of the time it must do without.
        judged, auxiliary_loss = _run(matcher, records, lesson, with_terminology=random.random() < 0.5)
        optimiser.zero_grad()
        (_loss(judged, lesson) + 0.03 * auxiliary_loss).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
    network.eval()


@torch.no_grad()
def examine(matcher: Matcher, records: Records, lessons: Sequence[Lesson]) -> dict[str, float]:
    """The network alone. Accuracy is balanced within each criterion that has more than one verdict."""
    cells: dict[str, list[tuple[np.ndarray, np.ndarray]]] = {}
    for lesson in lessons:
        judged, _ = _run(matcher, records, lesson, with_terminology=True)
        unaided, _ = _run(matcher, records, lesson, with_terminology=False)
        contested = lesson.balance * (lesson.balance.sum(axis=0) > 1.5)
        cites, nothing = lesson.evidence[..., :PATIENT_SLOT].any(axis=2), lesson.evidence[..., NOTHING_SLOT]
        looked_at = judged.alignment[..., :PATIENT_SLOT].argmax(dim=2, keepdim=True).cpu().numpy()
        measures: dict[str, tuple[Any, Any]] = {
            "accuracy": (_verdicts(judged.criteria) == lesson.verdicts, contested),
            "accuracy_without_terminology": (_verdicts(unaided.criteria) == lesson.verdicts, contested),
            "accuracy_by_chance": (np.ones_like(contested) / lesson.balance.sum(axis=0).clip(min=1), contested),
            "trial_accuracy": (_verdicts(judged.trial) == lesson.trial_verdicts, np.ones(len(lesson.rows))),
            "points_at_evidence": (np.take_along_axis(lesson.evidence, looked_at, axis=2)[..., 0], cites),
            "points_by_chance": (lesson.evidence.sum(axis=2) / records.lengths[lesson.rows, None].clip(min=1), cites),
            "attention_with_evidence": (judged.attention.cpu().numpy(), cites),
            "attention_without_evidence": (judged.attention.cpu().numpy(), nothing),
        }
        for name, (values, weights) in measures.items():
            cells.setdefault(name, []).append(((values * weights).sum(), weights.sum()))
    totals = {name: np.sum(pairs, axis=0) for name, pairs in cells.items()}
    return {name: round(float(total / weight), 3) for name, (total, weight) in totals.items() if weight}


def _run(matcher: Matcher, records: Records, lesson: Lesson, *, with_terminology: bool) -> tuple[Judged, Tensor]:
    network = matcher.network
    used, charts = records.charts(lesson.rows).with_own_texts()
    texts = network.adapter(records.vectors[used])
    named = records.cases_of(terms_named(lesson.criteria))[:, used] * with_terminology
    embedded, visits = network.embedding(charts, texts)
    judged = network(matcher.premises(lesson.criteria, texts, named), charts, embedded)
    return judged, network.embedding.auxiliary_loss(charts, records.vectors[used], visits)


def _loss(judged: Judged, lesson: Lesson) -> Tensor:
    verdicts, balance, evidence, trial_verdicts = (
        torch.from_numpy(array).to(device())
        for array in (lesson.verdicts, lesson.balance, lesson.evidence, lesson.trial_verdicts)
    )
    logits = judged.criteria.reshape(-1, len(Verdict))
    by_criterion = functional.cross_entropy(logits, verdicts.flatten(), reduction="none", ignore_index=UNLABELLED)
    on_evidence = judged.alignment.masked_fill(~evidence, -1e4).logsumexp(dim=2) * evidence.any(dim=2)
    by_cell = (balance * (by_criterion.view_as(balance) - on_evidence)).sum() / balance.sum().clamp(min=8)
    return by_cell + 0.2 * functional.cross_entropy(judged.trial, trial_verdicts)


def _verdicts(logits: Tensor) -> np.ndarray:
    return logits.argmax(dim=-1).cpu().numpy()


def _progress(items: Sequence, step: str) -> tqdm:
    return tqdm(items, desc=step, file=sys.stderr, mininterval=1)
