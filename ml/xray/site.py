"""The X-ray model's part in `ml.site_anchors`."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import torch
from torch import Tensor
from tqdm import tqdm

from ml.devices import device
from ml.errors import BadInput
from ml.linear import Refit
from ml.runtime import load_checkpoint, save_checkpoint
from ml.xray.analysis import objection, trained_network
from ml.xray.network import CHANNELS, NAMES, REGIONS, prepared, regions
from ml.xray.reading import read_film
from ml.xray.training import ANCHOR_PENALTY

PENALTY = ANCHOR_PENALTY


def assessed() -> list[str]:
    return trained_network()[1]["assessed"]


@torch.no_grad()
def features_of(paths: Sequence[Path]) -> tuple[list[int], Tensor, Tensor]:
    """Which files are frontal chest films, and for each its regions' activations and its logits."""
    (lower, trained), settings = trained_network()
    usable, features, logits = [], [torch.empty(0, CHANNELS * REGIONS)], [torch.empty(0, len(NAMES))]
    for number, path in enumerate(tqdm(paths, "Films", disable=None)):
        with suppress(BadInput):
            if not objection(film := read_film(path, shrunk=True)):
                outputs = trained(activations := lower(prepared(film.image())[None].to(device())))
                if outputs.chest_likeness[0] >= settings["min_chest_likeness"]:
                    usable.append(number)
                    features.append(regions(activations).cpu())
                    logits.append(outputs.logits.cpu())
    return usable, torch.cat(features), torch.cat(logits)


def save_refits(refits: Mapping[str, Refit], output: Path) -> None:
    """Each folds into the two linear layers that already give its logit."""
    stored, settings = load_checkpoint("xray")
    tensors = {name: tensor.float() if name.startswith("from_") else tensor for name, tensor in stored.items()}
    for anchor, refit in refits.items():
        row = NAMES.index(anchor)
        for name in ("from_embedding.weight", "from_embedding.bias", "from_regions.weight", "from_regions.bias"):
            tensors[name][row] *= refit.old_weight
        tensors["from_regions.weight"][row] += refit.weight
        tensors["from_regions.bias"][row] += refit.bias
    settings["assessed"] = [name for name in NAMES if name in refits or name in settings["assessed"]]
    save_checkpoint("xray", output, tensors, settings)
    trained_network.cache_clear()
