"""Spikes and vertex waves: brief surface-negative peaks that stand out, and that have a field."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from ml.eeg.epochs import RATE_HZ
from ml.eeg.montages import ELECTRODES
from ml.eeg.positions import neighbours

MIN_SHARE_IN_A_NEIGHBOUR = 0.2
MAX_SHARE_IN_NEARBY_PEAKS = 0.5  # A peak among its like is part of a rhythm, or muscle.
VERTEX = ELECTRODES.index("Cz")
AFTER_WAVE_SECONDS, MIN_AFTER_WAVE_SHARE = (0.15, 0.3), 0.1


@dataclass(frozen=True)
class Shape:
    """A peak's height is taken from the higher of the points `flank_seconds` before and after it."""

    flank_seconds: float
    min_microvolts: float
    min_times_background: float
    alone_seconds: float


SPIKE = Shape(0.05, 35, 8, 0.25)
VERTEX_WAVE = Shape(0.14, 40, 4, 0.6)


def spikes_in(scalp: NDArray, present: NDArray[np.bool_]) -> list[tuple[float, str]]:
    """The time and electrode of each spike that a slow wave follows, which a heartbeat's artefact lacks."""
    first, last = (round(seconds * RATE_HZ) for seconds in AFTER_WAVE_SECONDS)
    return [
        (at / RATE_HZ, ELECTRODES[row])
        for at, row, height in _peaks(scalp, present, SPIKE)
        for after, before in [(scalp[row, at + first : at + last], scalp[row, at - last : at - first])]
        if before.mean() - after.mean() > MIN_AFTER_WAVE_SHARE * height and row != VERTEX
    ]


def vertex_waves_in(scalp: NDArray, present: NDArray[np.bool_]) -> list[float]:
    smooth = uniform_filter1d(scalp, RATE_HZ // 14)  # Takes out a spindle.
    return [at / RATE_HZ for at, row, _ in _peaks(smooth, present, VERTEX_WAVE) if row == VERTEX]


def _peaks(scalp: NDArray, present: NDArray[np.bool_], shape: Shape) -> Iterator[tuple[int, int, float]]:
    """The sample, the electrode at which it is highest, and that height."""
    flank, alone = round(shape.flank_seconds * RATE_HZ), round(shape.alone_seconds * RATE_HZ)
    heights = np.minimum(np.roll(scalp, flank, axis=1), np.roll(scalp, -flank, axis=1)) - scalp
    highest, near = heights.max(axis=0), neighbours(present)
    is_peak = (highest > shape.min_microvolts) & (highest == maximum_filter1d(highest, 2 * flank + 1))
    background = np.median(abs(heights[:, ::7]), axis=1)
    edge = RATE_HZ * 3 // 4
    for at in (np.flatnonzero(is_peak[edge:-edge]) + edge).tolist():
        row, height = int(heights[:, at].argmax()), float(highest[at])
        others = np.r_[heights[row, at - alone : at - flank], heights[row, at + flank : at + alone]]
        if (
            height > shape.min_times_background * background[row]
            and others.max() < MAX_SHARE_IN_NEARBY_PEAKS * height
            and heights[near[row], at].max() > MIN_SHARE_IN_A_NEIGHBOUR * height
        ):
            yield at, row, height
