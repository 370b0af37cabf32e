"""Builds the X-ray checkpoint: fine-tunes, calibrates, and decides which anchors are good enough to show."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn
from tqdm import trange

from ml.auroc import MIN_USEFUL, auroc, is_clearly_useful
from ml.devices import device
from ml.linear import fit_logistic, fit_ridge
from ml.runtime import save_checkpoint
from ml.xray.corpus import Example, Role, read_examples
from ml.xray.distortions import jittered, spoiled
from ml.xray.fine_tuning import anchor_labels, fine_tune
from ml.xray.integers import measure_ranges
from ml.xray.network import NAMES, LowerLayers, TrainedLayers, prepared, pretrained_layers, regions

EPOCHS = 5
SPOIL_ONE_FILM_IN = 8
ANCHOR_PENALTY, CHEST_PENALTY = 8.0, 1.0
MIN_CASES = 50
SHARE_OF_CHESTS_REFUSED = 0.003
BATCH = 8
FILMS_FOR_RANGES = 60


def train(data: Path, output: Path, epochs: int = EPOCHS) -> None:
    """Writes the checkpoint, whose settings hold the figures of each anchor."""
    torch.manual_seed(0)
    examples, layers = read_examples(data / "xray"), pretrained_layers()
    lower = LowerLayers(layers).to(device())
    views = [activations_of(examples, lower, change) for change in (torch.clone, jittered)]
    not_chests = activations_of(examples[::SPOIL_ONE_FILM_IN], lower, spoiled)
    trained = TrainedLayers(layers).to(device())
    trained.from_embedding = fine_tune(trained.top, examples, views, epochs)
    settings = fit_anchors(trained, examples, views[0]) | fit_chest_check(trained.chest, views, not_chests)
    save_checkpoint("xray", output, trained.state_dict(), settings)
    save_ranges(examples, output)


def save_ranges(examples: Sequence[Example], output: Path) -> None:
    """What `IntegerLowerLayers` needs. It depends on the pretrained layers, and not on training."""
    films = [e for e in examples if e.role is Role.EXTRA] or [e for e in examples if e.role is Role.TRAIN]
    sample = torch.stack([_opened(example.path) for example in films[:: max(1, len(films) // FILMS_FOR_RANGES)]])
    save_checkpoint("xray-ranges", output, measure_ranges(pretrained_layers(), sample), {"films": len(sample)})


@torch.no_grad()
def activations_of(examples: Sequence[Example], lower: LowerLayers, change: Callable[[Tensor], Tensor]) -> Tensor:
    cached = []
    for first in trange(0, len(examples), BATCH, desc="Encoding films"):
        films = torch.stack([_opened(example.path) for example in examples[first : first + BATCH]])
        cached.append(lower(change(films).to(device())).half().cpu())
    return torch.cat(cached)


def fit_anchors(trained: TrainedLayers, examples: Sequence[Example], activations: Tensor) -> dict[str, Any]:
    """Fits the linear reading, averages it with the fine-tuned one, and calibrates the two on `validation`."""
    labels = anchor_labels(examples)
    fitted, held_out = (torch.tensor([e.role is role for e in examples]) for role in (Role.TRAIN, Role.VALIDATION))
    ridge = fit_ridge(_regions(activations[fitted]), labels[fitted], ANCHOR_PENALTY)
    spread = ridge.left_out.std(dim=0) + 1e-6
    slope, intercept = fit_logistic(ridge.left_out / spread, labels[fitted])
    _assign(trained.from_regions, ridge.weight, ridge.bias)
    _rescale(trained.from_regions, slope / spread, intercept)

    with torch.no_grad():
        parts = activations[held_out].split(BATCH)
        summed = torch.cat([trained.eval()(part.to(device(), torch.float32)).logits.cpu() for part in parts])
    slope, intercept = fit_logistic(summed / 2, labels[held_out], shared_slope=True)
    _rescale(trained.from_embedding, slope / 2, intercept)
    _rescale(trained.from_regions, slope / 2, torch.zeros(len(NAMES)))

    figures = {
        name: {
            "train_cases": int(labels[fitted, column].sum()),
            "left_out_auroc": round(auroc(labels[fitted, column], ridge.left_out[:, column]), 3),
            "validation_cases": int(labels[held_out, column].sum()),
            "validation_auroc": round(auroc(labels[held_out, column], summed[:, column]), 3),
        }
        for column, name in enumerate(NAMES)
    }
    return {"assessed": [name for name in NAMES if is_useful(figures[name])], "figures": figures}


def is_useful(figures: dict[str, float]) -> bool:
    cases, left_out = int(figures["train_cases"]), figures["left_out_auroc"]
    return cases >= MIN_CASES and is_clearly_useful(left_out, cases) and figures["validation_auroc"] >= MIN_USEFUL


def fit_chest_check(layer: nn.Linear, views: Sequence[Tensor], not_chests: Tensor) -> dict[str, float]:
    """The threshold is as strict as real chest films allow, since most other pictures are unlike any it was shown."""
    chests = torch.cat([view[number :: 2 * len(views)] for number, view in enumerate(views)])
    features = _regions(torch.cat([chests, not_chests]))
    ridge = fit_ridge(features, (torch.arange(len(features)) < len(chests)).float()[:, None], CHEST_PENALTY)
    _assign(layer, ridge.weight, ridge.bias)
    return {"min_chest_likeness": float(ridge.left_out[: len(chests)].quantile(SHARE_OF_CHESTS_REFUSED))}


def _opened(path: Path) -> Tensor:
    with Image.open(path) as image:
        return prepared(image)


def _regions(activations: Tensor) -> Tensor:
    return torch.cat([regions(part.float()) for part in activations.split(BATCH)])


def _assign(layer: nn.Linear, weight: Tensor, bias: Tensor) -> None:
    layer.load_state_dict({"weight": weight, "bias": bias})


def _rescale(layer: nn.Linear, slope: Tensor, intercept: Tensor) -> None:
    _assign(layer, layer.weight.data.cpu() * slope[:, None], layer.bias.data.cpu() * slope + intercept)
