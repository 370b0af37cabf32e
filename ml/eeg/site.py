"""The EEG model's part in `ml.site_anchors`. A site's classifier reads the embedding and every detector's score."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch import Tensor
from tqdm import tqdm

from ml.eeg.analysis import CANDIDATES_ONLY, analyse
from ml.eeg.network import EMBEDDING_WIDTH
from ml.eeg.reading import read_recording
from ml.eeg.refits import NAMES, inputs_of, site_logits, site_refits
from ml.errors import BadInput
from ml.linear import Refit
from ml.runtime import load_checkpoint, save_checkpoint

PENALTY = 1.0


def assessed() -> list[str]:
    return [name for name in NAMES if name not in CANDIDATES_ONLY or name in site_refits()]


def features_of(paths: Sequence[Path]) -> tuple[list[int], Tensor, Tensor]:
    """Which files could be analysed, and for each what a site's classifier reads and its present logits."""
    usable, features = [], [torch.empty(0, len(NAMES) + EMBEDDING_WIDTH)]
    for number, path in enumerate(tqdm(paths, "EEGs", disable=None)):
        with suppress(BadInput), TemporaryDirectory() as scratch:
            if (analysis := analyse(read_recording(path, Path(scratch, "copy")), with_site=False)).embedding:
                usable.append(number)
                features.append(inputs_of(analysis.anchors, analysis.embedding)[None])
    return usable, (inputs := torch.cat(features)), site_logits(inputs)


def save_refits(refits: Mapping[str, Refit], output: Path) -> None:
    tensors, settings = load_checkpoint("eeg")
    stored = settings.setdefault("site", {})
    for anchor, refit in refits.items():
        # The old logit is itself linear in the inputs, so the two fold into one.
        weight, bias = site_refits().get(anchor, (torch.eye(len(refit.weight))[NAMES.index(anchor)], 0.0))
        stored[anchor] = [(refit.old_weight * weight + refit.weight).tolist(), refit.old_weight * bias + refit.bias]
    save_checkpoint("eeg", output, tensors, settings)
    site_refits.cache_clear()
