"""The posterior dominant rhythm, whose frequency is the first thing that a report states."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ml.eeg.epochs import in_band, spectra

PAIRS = (("P3", "O1"), ("P4", "O2"), ("T5", "O1"), ("T6", "O2"))
BLOCK_SECONDS = 20
# Band ratios alone would call open eyes slowing, so a rhythm must stand clear of the spectrum below and above it.
MIN_TIMES_SLOWER_POWER = 1.5
MIN_TIMES_FASTER_POWER = 8.0
PLAUSIBLE_MICROVOLTS = (2, 300)


@dataclass(frozen=True)
class Rhythm:
    """`microvolts` is peak to peak. `theta_share` is the part of the power from 4 to 13 Hz that lies below 8."""

    hz: float
    microvolts: float
    theta_share: float


def rhythms_in(microvolts: NDArray) -> list[Rhythm]:
    """One for each 20 s of the posterior channels, [channels, samples], in which there is a clear rhythm."""
    hz, power = spectra(microvolts)
    blocks = np.array_split(power.mean(axis=0), max(1, round(power.shape[1] / BLOCK_SECONDS)))
    return [rhythm for block in blocks if (rhythm := _rhythm(hz, np.median(block, axis=0)))]


def waking_rhythm(rhythms: Sequence[Rhythm]) -> Rhythm | None:
    """Drowsiness slows the rhythm, so it is read from the most alert part of the recording."""
    alert = sorted(rhythms, key=lambda rhythm: rhythm.theta_share)[: 1 + min(len(rhythms) // 4, 10)]
    return sorted(alert, key=lambda rhythm: rhythm.hz)[len(alert) // 2] if alert else None


def _rhythm(hz: NDArray, power: NDArray) -> Rhythm | None:
    peak = hz[np.argmax(power * hz * ((hz >= 4.5) & (hz <= 13)))]
    near = abs(hz - peak) <= 1
    height, size = power[abs(hz - peak) <= 0.5].mean(), 2 * np.sqrt(2 * power[near].sum())
    slower, faster = power[(hz >= peak / 2) & (hz <= peak - 2)].mean(), np.median(power[(hz >= 14) & (hz <= 25)])
    clear = height > MIN_TIMES_SLOWER_POWER * slower and height > MIN_TIMES_FASTER_POWER * faster
    if not clear or not PLAUSIBLE_MICROVOLTS[0] < size < PLAUSIBLE_MICROVOLTS[1]:
        return None
    theta_share = in_band(hz, power, 4, 8) / in_band(hz, power, 4, 13)
    return Rhythm(float(np.average(hz[near], weights=power[near])), float(size), float(theta_share))
