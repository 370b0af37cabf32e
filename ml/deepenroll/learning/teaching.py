"""Trains the network on lessons."""

from collections.abc import Callable, Sequence
from random import Random

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from ml.deepenroll.entailment.links import Links
from ml.deepenroll.entailment.network import Judged
from ml.deepenroll.entailment.tensors import summed, tensor
from ml.deepenroll.learning.lessons import UNLABELLED, Lesson
from ml.deepenroll.matcher import Matcher

LEARNING_RATE = 8e-3
WARMING_SHARE = 0.05
LESSONS_A_STEP = 2
LINKED_SHARE = 0.03  # Of all pairings of a criterion and an entry, those that are alike enough to be aligned.
UNAIDED_SHARE = 0.2  # The network is needed where the terminology is silent, so it must often do without.
REFINING_PASSES = 4
REMINDERS = 3  # Lessons of the clause check for each of a person's, so that a few labels do not undo the rest.
ATTENTION_WEIGHT, TRIAL_WEIGHT, AUXILIARY_WEIGHT = 0.5, 0.2, 0.05
AUXILIARY_SHARE = 0.25  # Of the lessons. It costs as much as the rest of the patient embedding.


def least_likeness(lessons: Sequence[Lesson]) -> float:
    """Each encoder has a scale of its own."""
    cosines = [(one.charts.vectors @ one.premises.vectors.T).flatten().cpu().numpy() for one in lessons[:200]]
    return round(float(np.quantile(np.concatenate(cosines), 1 - LINKED_SHARE)), 3)


def teach(matcher: Matcher, lessons: Sequence[Lesson], passes: int, random: Random) -> None:
    _teach(matcher, shuffled(lessons, passes, random), LEARNING_RATE, random)


def refine(matcher: Matcher, from_people: Sequence[Lesson], from_clauses: Sequence[Lesson], random: Random) -> None:
    steps = REFINING_PASSES * list(from_people)
    steps += random.choices(from_clauses, k=REMINDERS * len(steps)) if from_clauses else []
    _teach(matcher, shuffled(steps, 1, random), LEARNING_RATE / 5, random)


def shuffled(lessons: Sequence[Lesson], passes: int, random: Random) -> list[Lesson]:
    return [lesson for _ in range(passes) for lesson in random.sample(lessons, len(lessons))]


def descend(model: nn.Module, lessons: Sequence[Lesson], loss: Callable[[Lesson], Tensor], rate: float) -> None:
    parameters, firsts = list(model.parameters()), range(0, len(lessons), LESSONS_A_STEP)
    optimiser = torch.optim.AdamW(parameters, betas=(0.9, 0.98), weight_decay=0.05, fused=True)
    model.train()
    for first in tqdm(firsts, f"Training {type(model).__name__}", mininterval=5):
        done = (first + 1) / (len(lessons) + 1)
        optimiser.param_groups[0]["lr"] = rate * min(done / WARMING_SHARE, 1) * (1 - done)
        optimiser.zero_grad()
        torch.stack([loss(lesson) for lesson in lessons[first : first + LESSONS_A_STEP]]).mean().backward()
        optimiser.step()
    model.eval()


def sit(matcher: Matcher, lesson: Lesson, *, unaided: bool = False) -> tuple[Judged, Links, Tensor]:
    """The network's answers, with the links and the visits' vectors that they came from."""
    network, (pairs, links) = matcher.network, lesson.aligned(matcher.settings.least_likeness, unaided=unaided)
    embedded = network.embedding(lesson.charts)
    return network(network.prepare(pairs), embedded, pairs, links), links, embedded.visits


def verdict_losses(logits: Tensor, verdicts: np.ndarray) -> Tensor:
    """The cross-entropy of each cell, or 0 where it has no label."""
    labels = tensor(verdicts)
    losses = functional.cross_entropy(
        logits.flatten(0, -2), labels.flatten(), reduction="none", ignore_index=UNLABELLED
    )
    return losses.view_as(labels)


def _teach(matcher: Matcher, steps: Sequence[Lesson], rate: float, random: Random) -> None:
    def loss(lesson: Lesson) -> Tensor:
        judged, links, visits = sit(matcher, lesson, unaided=random.random() < UNAIDED_SHARE)
        misplaced, embedding = _misplaced(judged, links, lesson), matcher.network.embedding
        by_cell = verdict_losses(judged.criteria, lesson.verdicts) + ATTENTION_WEIGHT * misplaced
        auxiliary = embedding.auxiliary_loss(lesson.charts, visits) if random.random() < AUXILIARY_SHARE else 0
        return (
            (tensor(lesson.balance) * by_cell).sum() / max(lesson.balance.sum(), 16)
            + TRIAL_WEIGHT * verdict_losses(judged.trials[0], lesson.trial_verdicts).mean()
            + AUXILIARY_WEIGHT * auxiliary
        )

    descend(matcher.network, steps, loss, rate)


def _misplaced(judged: Judged, links: Links, lesson: Lesson) -> Tensor:
    """[C, P] the loss of attention that is not on the evidence or, where a record is silent, on "nothing relevant"."""
    is_evidence, shape = tensor(lesson.evidence)[links.criteria, links.entries], lesson.verdicts.shape
    on_evidence = summed(judged.on_links * is_evidence, links.cells, lesson.verdicts.size).view(shape)
    elsewhere = torch.where(tensor(lesson.silent), judged.on_nothing, 1 - judged.on_nothing)
    return -torch.log(torch.where(on_evidence > 0, on_evidence, elsewhere) + 1e-6)
