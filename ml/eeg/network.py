"""CLARA's EEG encoder: a small depthwise CNN over one epoch."""

from functools import cache

import torch
from torch import Tensor, nn

from ml.eeg.montages import ELECTRODES
from ml.runtime import device, load_checkpoint

EMBEDDING_WIDTH = 64
TEMPORAL_FILTERS, SPATIAL_FILTERS_EACH, KERNEL_SAMPLES = 8, 2, 64
TYPICAL_MICROVOLTS = 20
DROPOUT = 0.1


class EpochEncoder(nn.Module):
    """[epochs, 19, samples] in microvolts to [epochs, 64]. An epoch may be shorter than a minute."""

    def __init__(self) -> None:
        super().__init__()
        width = TEMPORAL_FILTERS * SPATIAL_FILTERS_EACH
        self.temporal = nn.Parameter(torch.randn(TEMPORAL_FILTERS, KERNEL_SAMPLES) / KERNEL_SAMPLES**0.5)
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
        features = self.blocks(self.filtered(torch.asinh(microvolts / TYPICAL_MICROVOLTS)))
        # A rhythm shows in the mean and a rare event in the maximum, wherever in the minute it falls.
        return self.dense(torch.cat([features.mean(-1), features.amax(-1)], dim=1).log1p())

    def filtered(self, signals: Tensor) -> Tensor:
        """The temporal and the depthwise spatial convolution. They commute, and this order is far less work."""
        samples = signals.shape[-1]
        kernels = self.temporal.repeat_interleave(SPATIAL_FILTERS_EACH, dim=0)
        spectrum = torch.fft.rfft(self.spatial @ signals) * torch.fft.rfft(kernels, samples).conj()
        return torch.fft.irfft(spectrum, samples)[..., : samples - KERNEL_SAMPLES + 1]


@cache
def trained_encoder() -> EpochEncoder:
    encoder = EpochEncoder()
    encoder.load_state_dict(load_checkpoint("eeg")[0])
    return encoder.to(device()).eval()
