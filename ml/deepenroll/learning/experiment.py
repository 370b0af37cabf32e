"""The paper's experiment, with both trials and patients held out. Its labels come from our own clause check."""

from collections.abc import Callable, Sequence
from functools import partial
from random import Random

import numpy as np
import torch
from torch import Tensor, nn

from ml.deepenroll.encoder import TextEncoder
from ml.deepenroll.entailment.tensors import tensor
from ml.deepenroll.learning import baselines, teaching
from ml.deepenroll.learning.lessons import Lesson
from ml.deepenroll.learning.metrics import micro_f1, micro_pr_auc
from ml.deepenroll.learning.training import PASSES, taught_matcher
from ml.deepenroll.matcher import Matcher
from ml.devices import device
from ml.figures import Table

SEEDS = (0, 1, 2)
BASELINE_PASSES = 2
BASELINE_RATE = 5e-3
BASELINES: dict[str, Callable[[TextEncoder], nn.Module]] = {
    "Criterion only": baselines.CriterionOnly,
    "Logistic regression": baselines.LogisticRegression,
    "MLP": baselines.Perceptron,
    "match-LSTM": baselines.MatchLSTM,
}

Answerer = Callable[[Lesson, baselines.Cells], Tensor]


def experiment(encoder: TextEncoder, taught: Sequence[Lesson], held_out: Sequence[Lesson]) -> Table:
    results: dict[str, list[tuple[float, float]]] = {}
    for seed in SEEDS:
        models: dict[str, Answerer] = {name: _trained(make, encoder, taught, seed) for name, make in BASELINES.items()}
        matcher = taught_matcher(encoder, taught, PASSES, seed)
        models["DeepEnroll, without the terminology's links"] = partial(answers, matcher, unaided=True)
        models["DeepEnroll"] = partial(answers, matcher)
        for name, model in models.items():
            results.setdefault(name, []).append(examine(model, held_out))
    criteria, cells = (
        sum(int(count(one.contested > 0).sum()) for one in held_out) for count in (partial(np.any, axis=1), np.ravel)
    )
    return Table(
        f"The paper's experiment: {cells:,} held-out cells of {criteria:,} criteria, labelled by our own rules",
        ("Model", "Micro F1", "PR-AUC"),
        [
            [name, *(f"{runs.mean():.3f} ± {runs.std(ddof=1):.3f}" for runs in np.transpose(found))]
            for name, found in results.items()
        ],
    )


def answers(matcher: Matcher, lesson: Lesson, cells: baselines.Cells, *, unaided: bool = False) -> Tensor:
    return teaching.sit(matcher, lesson, unaided=unaided)[0].criteria[cells]


@torch.no_grad()
def examine(model: Answerer, lessons: Sequence[Lesson]) -> tuple[float, float]:
    """Micro F1 and PR-AUC. Each verdict weighs the same within a criterion, and a criterion must have two or more."""
    found = [
        (model(lesson, cells).softmax(dim=-1).cpu().numpy(), lesson.verdicts[cells], lesson.contested[cells])
        for lesson in lessons
        if len((cells := lesson.contested.nonzero())[0])
    ]
    chances, labels, weights = map(np.concatenate, zip(*found, strict=True))
    return micro_f1(chances, labels, weights), micro_pr_auc(chances, labels, weights)


def _trained(
    make: Callable[[TextEncoder], nn.Module], encoder: TextEncoder, lessons: Sequence[Lesson], seed: int
) -> nn.Module:
    torch.manual_seed(seed)
    model, random = make(encoder).to(device()), np.random.default_rng(seed)

    def loss(lesson: Lesson) -> Tensor:
        """On about two cells for each verdict of each criterion."""
        cells = (random.random(lesson.contested.shape) < 2 * lesson.contested).nonzero()
        weights = tensor(lesson.contested[cells].clip(min=0.5))
        return teaching.verdict_losses(model(lesson, cells), lesson.verdicts[cells]) @ weights / weights.sum()

    contested = [lesson for lesson in lessons if lesson.contested.max(initial=0) >= 0.5]
    teaching.descend(model, teaching.shuffled(contested, BASELINE_PASSES, Random(seed)), loss, BASELINE_RATE)
    return model
