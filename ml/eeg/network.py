"""CLARA's EEG encoder: a small depthwise CNN over one epoch."""

from itertools import groupby

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ml.devices import PerDevice, device, falls_back, half_precision
from ml.eeg.epochs import RATE_HZ
from ml.eeg.montages import ELECTRODES
from ml.runtime import load_checkpoint

EMBEDDING_WIDTH = 64
TEMPORAL_FILTERS, SPATIAL_FILTERS_EACH, KERNEL_SAMPLES = 8, 2, 64
TYPICAL_MICROVOLTS = 20
DROPOUT = 0.1
BATCH_EPOCHS = {"cpu": 1, "cuda": 128}  # One epoch just fits a CPU's cache.
# The centre and the width of each filter before training. From noise, none ever settled on the spindles' band.
STARTING_BANDS_HZ = ((1.5, 1.2), (3, 1.2), (5.5, 1.2), (7.5, 1.2), (10, 1.2), (13.2, 1.2), (12, 8), (20, 5))


class EpochEncoder(nn.Module):
    """[epochs, 19, samples] in microvolts to [epochs, 64]. An epoch may be shorter than a minute."""

    def __init__(self) -> None:
        super().__init__()
        width = TEMPORAL_FILTERS * SPATIAL_FILTERS_EACH
        self.temporal = nn.Parameter(_band_passes())
        self.spatial = nn.Parameter(torch.randn(width, len(ELECTRODES)) / len(ELECTRODES) ** 0.5)
        self.blocks = nn.Sequential(
            nn.BatchNorm1d(width),
            nn.ReLU(),
            nn.AvgPool1d(4),
            nn.Dropout(DROPOUT),
            nn.Conv1d(width, width, 16, groups=width, bias=False),
            nn.Conv1d(width, width, 1, bias=False),
            nn.BatchNorm1d(width),
            nn.ReLU(),
            nn.AvgPool1d(8),
            nn.Dropout(DROPOUT),
        )
        self.dense = nn.Sequential(nn.BatchNorm1d(2 * width), nn.Linear(2 * width, EMBEDDING_WIDTH), nn.Tanh())

    def forward(self, microvolts: Tensor) -> Tensor:
        filtered = self.filtered(torch.asinh(microvolts / TYPICAL_MICROVOLTS))
        with half_precision():  # Not the filters: in half precision, CUDA's FFT takes only powers of two.
            features = self.blocks(filtered).float()
        # A rhythm shows in the mean and a rare event in the maximum, wherever in the minute it falls.
        return self.dense(torch.cat([features.mean(-1), features.amax(-1)], dim=1).log1p())

    def filtered(self, signals: Tensor) -> Tensor:
        """The temporal and the depthwise spatial convolution. They commute, and this order is far less work."""
        samples = signals.shape[-1]
        kernels = self.temporal.repeat_interleave(SPATIAL_FILTERS_EACH, dim=0)
        spectrum = torch.fft.rfft(self.spatial @ signals) * torch.fft.rfft(kernels, samples).conj()
        return torch.fft.irfft(spectrum, samples)[..., : samples - KERNEL_SAMPLES + 1]


def _band_passes() -> Tensor:
    seconds = (torch.arange(KERNEL_SAMPLES) - KERNEL_SAMPLES / 2) / RATE_HZ
    centres, widths = (2 * torch.pi * torch.tensor(STARTING_BANDS_HZ)).T[..., None]
    return nn.functional.normalize((centres * seconds).cos() * (-((widths * seconds) ** 2) / 2).exp())


def with_head(anchors: int) -> nn.Sequential:
    return nn.Sequential(EpochEncoder(), nn.Linear(EMBEDDING_WIDTH, anchors)).to(device())


@PerDevice
def trained_network() -> tuple[nn.Sequential, list[str]]:
    """The encoder and its head, and the anchors that the head scores."""
    tensors, settings = load_checkpoint("eeg")
    network = with_head(len(settings["anchors"]))
    network.load_state_dict(tensors)
    return network.eval(), settings["anchors"]


class Encodings:
    """Takes epochs one at a time, and encodes them in batches."""

    def __init__(self) -> None:
        self._waiting: list[NDArray] = []
        self._embeddings: list[NDArray] = []
        self._logits: list[dict[str, float]] = []

    def add(self, epoch: NDArray) -> None:
        """[19, samples] in microvolts against the average."""
        self._waiting.append(epoch)
        if len(self._waiting) >= BATCH_EPOCHS[device()]:
            self._encode_waiting()

    def finish(self) -> tuple[NDArray, list[dict[str, float]]]:
        """[epochs, 64] embeddings, and for each epoch the logit of each anchor."""
        self._encode_waiting()
        return np.concatenate(self._embeddings), self._logits

    def _encode_waiting(self) -> None:
        for _, alike in groupby(self._waiting, np.shape):
            embeddings, logits = _encode(np.array(list(alike), np.float32))
            self._embeddings.append(embeddings)
            self._logits += logits
        self._waiting.clear()


@falls_back
@torch.inference_mode()
def _encode(epochs: NDArray) -> tuple[NDArray, list[dict[str, float]]]:
    (encoder, head), anchors = trained_network()
    embeddings = encoder(torch.as_tensor(epochs, device=device()))
    return embeddings.cpu().numpy(), [dict(zip(anchors, row, strict=True)) for row in head(embeddings).tolist()]
