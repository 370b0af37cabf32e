"""DenseNet-121 in two parts: lower layers as pretrained, and a top that we train and ship."""

from typing import Any, NamedTuple, cast

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models import densenet121

from ml.devices import half_precision
from ml.runtime import pretrained_folder
from ml.studies import ANCHORS, Modality

PRETRAINED = "timm/densenet121.tv_in1k"
NAMES = ANCHORS[Modality.XRAY]
SIDE_PIXELS = 224
CHANNELS, CELLS_A_SIDE, REGIONS = 1024, 7, 9
EMBEDDING_WIDTH = 64


def prepared(image: Image.Image) -> Tensor:
    """[1, 224, 224] from 0 to 1. The whole film is squashed to a square, as the training films were."""
    square = image.convert("L").resize((SIDE_PIXELS, SIDE_PIXELS), Image.Resampling.BICUBIC)
    return torch.from_numpy(np.asarray(square, np.float32) / 255)[None]


def standardised(films: Tensor) -> Tensor:
    spread, mean = torch.std_mean(films, dim=(1, 2, 3), keepdim=True)
    return (films - mean) / (spread + 1e-3)  # Machines differ in brightness and contrast.


def pretrained_layers() -> Any:
    with torch.device("meta"):  # Drawing weights only to replace them takes most of a second.
        model = densenet121()
    model.load_state_dict(load_file(pretrained_folder(PRETRAINED) / "model.safetensors"), assign=True)
    return model.features.to(memory_format=torch.channels_last).eval()


class LowerLayers(nn.Module):
    """Prepared films to activations, [films, 1024, 7, 7]. Never trained, so training caches its output."""

    def __init__(self, layers: Any) -> None:
        super().__init__()
        # DenseNet pools after the transition's 1x1 convolution. Pooling first is the same sum, at a quarter the work.
        transition = layers.transition3
        self.layers = nn.Sequential(*layers[:9], transition.norm, transition.relu, transition.pool).eval()

    def forward(self, films: Tensor) -> Tensor:
        planes = standardised(films).expand(-1, 3, -1, -1).contiguous(memory_format=torch.channels_last)
        with half_precision():
            return self.layers(planes).float()


class TopLayers(nn.Module):
    """Activations to an embedding, [films, 64], through the last dense block."""

    def __init__(self, layers: Any) -> None:
        super().__init__()
        self.block = nn.Sequential(layers.transition3.conv, layers.denseblock4, layers.norm5, nn.ReLU())
        self.maps = nn.Sequential(nn.Dropout(0.2), nn.Conv2d(CHANNELS, EMBEDDING_WIDTH, 1))
        off_centre = torch.linspace(-1, 1, CELLS_A_SIDE) ** 2
        self.places = nn.Parameter(-1.5 * (off_centre[:, None] + off_centre).flatten().repeat(EMBEDDING_WIDTH, 1))
        self.norm = nn.BatchNorm1d(EMBEDDING_WIDTH)

    def forward(self, activations: Tensor) -> Tensor:
        return self.pooled(activations)[0]

    def pooled(self, activations: Tensor) -> tuple[Tensor, Tensor]:
        """The embedding, and each cell's share of its departure from the average film: [films, 64, cells]."""
        maps = self.maps(self.block(activations)).flatten(2)
        # Each map is pooled where it is strong and where it has learnt to look: a heart's size is a matter of place.
        attention, norm = (maps + self.places).softmax(dim=-1), cast(Any, self.norm)
        gain = norm.weight / (norm.running_var + norm.eps).sqrt()
        return norm((maps * attention).sum(dim=-1)), gain[:, None] * (maps - norm.running_mean[:, None]) * attention


def regions(activations: Tensor) -> Tensor:
    """[films, 9216]: the mean activations in each of three by three overlapping regions."""
    return functional.avg_pool2d(activations, 3, stride=2).flatten(1)


class Outputs(NamedTuple):
    embeddings: Tensor
    logits: Tensor  # [films, anchors]
    chest_likeness: Tensor  # Near 1 for a frontal chest film, and near 0 for anything else.
    heat: Tensor  # [films, anchors, cells]: what each cell adds to the fine-tuned reading's logit.


class TrainedLayers(nn.Module):
    """All that the checkpoint holds. An anchor's logit adds a fine-tuned reading to a linear one, which errs apart."""

    def __init__(self, layers: Any) -> None:
        super().__init__()
        self.top = TopLayers(layers)
        self.from_embedding = nn.Linear(EMBEDDING_WIDTH, len(NAMES))
        self.from_regions = nn.Linear(CHANNELS * REGIONS, len(NAMES))
        self.chest = nn.Linear(CHANNELS * REGIONS, 1)

    def forward(self, activations: Tensor) -> Outputs:
        (embeddings, shares), pooled = self.top.pooled(activations), regions(activations)
        logits = self.from_embedding(embeddings) + self.from_regions(pooled)
        return Outputs(embeddings, logits, self.chest(pooled)[:, 0], self.from_embedding.weight @ shares)
