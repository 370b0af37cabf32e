"""Electrodes that are flat, or far noisier than those around them. Either would pass for a focal finding."""

import numpy as np
from numpy.typing import NDArray

from ml.eeg.epochs import RATE_HZ
from ml.eeg.montages import MIN_ELECTRODES_IN_AVERAGE
from ml.eeg.positions import neighbours

FLAT_MICROVOLTS = 0.2
BEYOND_ANY_BRAIN_MICROVOLTS = 400  # As a median: saturation, or a wrong unit.
# A source in the brain is seen by its neighbours too; a loose electrode is alone.
MIN_TIMES_NEIGHBOURS, MIN_MEDIAN_MICROVOLTS = 4, 20


def flat(signals: NDArray) -> NDArray[np.bool_]:
    """[signals, seconds]"""
    return signals.reshape(len(signals), -1, RATE_HZ).std(axis=2) < FLAT_MICROVOLTS


def noisy(scalp: NDArray, present: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """For each of the 19 rows of `scalp`, which is in microvolts."""
    if present.sum() < MIN_ELECTRODES_IN_AVERAGE:
        return np.zeros_like(present)
    sample = scalp[:, ::7]
    size = np.median(abs(sample - np.median(sample[present], axis=0)), axis=1)
    around = np.median(size[neighbours(present)], axis=1)
    return present & (size > np.clip(MIN_TIMES_NEIGHBOURS * around, MIN_MEDIAN_MICROVOLTS, BEYOND_ANY_BRAIN_MICROVOLTS))


def repaired(scalp: NDArray, present: NDArray[np.bool_], bad: NDArray[np.bool_]) -> NDArray:
    """With each bad electrode replaced by the mean of its neighbours, and the average taken again."""
    if not bad.any() or (present & ~bad).sum() < MIN_ELECTRODES_IN_AVERAGE - 1:
        return scalp
    mended = scalp.copy()
    mended[bad] = scalp[neighbours(present & ~bad)[bad]].mean(axis=1)
    return mended - present[:, None] * mended[present].mean(axis=0)
