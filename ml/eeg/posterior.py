"""The posterior dominant rhythm, whose frequency is the first thing that a report states."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ml.eeg.epochs import in_band

PAIRS = (("P3", "O1"), ("T5", "O1"), ("P4", "O2"), ("T6", "O2"))
BLOCK_SECONDS = 15
# Band ratios alone would call open eyes slowing, so a rhythm must stand clear of the spectrum below and above it.
MIN_TIMES_SLOWER_POWER = 1.5
MIN_TIMES_FASTER_POWER = 8.0
PLAUSIBLE_MICROVOLTS = (2, 300)


@dataclass(frozen=True)
class Rhythm:
    """`microvolts` is peak to peak, in each posterior channel by its label.

    `theta_share` is the part of the power from 4 to 13 Hz that lies below 8.
    """

    start_seconds: float
    seconds: float
    hz: float
    microvolts: dict[str, float]
    theta_share: float


def rhythms_in(hz: NDArray, power: NDArray, labels: Sequence[str], start_seconds: float) -> list[Rhythm]:
    """One for each block of the posterior channels' spectra, [channels, seconds, frequencies], that has a clear one."""
    rhythms = []
    for block in np.array_split(np.arange(power.shape[1]), max(1, round(power.shape[1] / BLOCK_SECONDS))):
        typical = np.median(power[:, block].mean(axis=0), axis=0)
        if (near := _near_clear_peak(hz, typical)) is not None:
            sizes = _peak_to_peak(np.median(power[:, block][..., near].sum(axis=-1), axis=1))
            rhythms.append(
                Rhythm(
                    start_seconds=start_seconds + int(block[0]),
                    seconds=len(block),
                    hz=float(np.average(hz[near], weights=typical[near])),
                    microvolts=dict(zip(labels, sizes.tolist(), strict=True)),
                    theta_share=float(in_band(hz, typical, 4, 8) / in_band(hz, typical, 4, 13)),
                )
            )
    return rhythms


def most_alert(rhythms: Sequence[Rhythm]) -> list[Rhythm]:
    """Drowsiness slows the rhythm, so it is read where there is least theta. The slowest comes first."""
    alert = sorted(rhythms, key=lambda rhythm: rhythm.theta_share)[: 1 + min(len(rhythms) // 4, 10)]
    return sorted(alert, key=lambda rhythm: rhythm.hz)


def left_and_right(rhythms: Sequence[Rhythm]) -> tuple[float, float] | None:
    """The voltage on each side, from channels whose mirror image was measured too."""
    labels = [f"{first}-{second}" for first, second in PAIRS]
    both = [
        (rhythm.microvolts[left], rhythm.microvolts[right])
        for rhythm in rhythms
        for left, right in zip(labels[:2], labels[2:], strict=True)
        if left in rhythm.microvolts and right in rhythm.microvolts
    ]
    return tuple(np.mean(both, axis=0).tolist()) if both else None


def _near_clear_peak(hz: NDArray, power: NDArray) -> NDArray | None:
    peak = hz[np.argmax(power * hz * ((hz >= 4.5) & (hz <= 13)))]
    if not peak:
        return None
    near, height = abs(hz - peak) <= 1, power[abs(hz - peak) <= 0.5].mean()
    slower, faster = power[(hz >= peak / 2) & (hz <= peak - 2)].mean(), np.median(power[(hz >= 14) & (hz <= 25)])
    clear = height > MIN_TIMES_SLOWER_POWER * slower and height > MIN_TIMES_FASTER_POWER * faster
    plausible = PLAUSIBLE_MICROVOLTS[0] < _peak_to_peak(power[near].sum()) < PLAUSIBLE_MICROVOLTS[1]
    return near if clear and plausible else None


def _peak_to_peak(power: NDArray) -> NDArray:
    return 2 * np.sqrt(2 * power)
