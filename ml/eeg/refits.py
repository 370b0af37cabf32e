"""The anchor classifiers that a site has fitted to its own reports. The shipped checkpoint has none."""

from collections.abc import Mapping, Sequence
from functools import cache

import torch
from torch import Tensor

from ml.runtime import load_checkpoint
from ml.studies import ANCHORS, Modality

NAMES = ANCHORS[Modality.EEG]
SILENT_SCORE = 0.1  # What a detector that found nothing counts as.


@cache
def site_refits() -> dict[str, tuple[Tensor, float]]:
    """A weight for each of `inputs_of`, and a bias."""
    stored = load_checkpoint("eeg")[1].get("site", {})
    return {anchor: (torch.tensor(weight), bias) for anchor, (weight, bias) in stored.items()}


def inputs_of(scores: Mapping[str, float | None], embedding: Sequence[float]) -> Tensor:
    """Each detector's logit, then the embedding."""
    detected = torch.tensor([SILENT_SCORE if (score := scores.get(name)) is None else score for name in NAMES])
    return torch.cat([detected.logit(eps=0.01), torch.tensor(embedding)])


def site_logits(inputs: Tensor) -> Tensor:
    """[..., anchors]: the site's where it has a classifier, and otherwise the detector's."""
    logits = inputs[..., : len(NAMES)].clone()
    for anchor, (weight, bias) in site_refits().items():
        logits[..., NAMES.index(anchor)] = inputs @ weight + bias
    return logits


def site_scores(scores: Mapping[str, float | None], embedding: Sequence[float]) -> dict[str, float]:
    chances = site_logits(inputs_of(scores, embedding)).sigmoid().tolist()
    return {anchor: chances[NAMES.index(anchor)] for anchor in site_refits()}
