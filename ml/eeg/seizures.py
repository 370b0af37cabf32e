"""Seizure candidates: runs of high-voltage theta and fast delta in more than one channel."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import find_objects, label, median_filter

from ml.eeg.epochs import in_band, spectra

BAND_HZ = (2.5, 8)  # Above blinks and the slow waves of sleep, below alpha and muscle.
MIN_SECONDS = 10
MIN_CHANNELS = 2
MIN_RMS_MICROVOLTS = 25
MIN_TIMES_BASELINE = 3
# A clip may be seizure throughout, so it has no baseline and is held to a fixed voltage.
CLIP_SECONDS, CLIP_RMS_MICROVOLTS = 90, 55
DEAD_RMS_MICROVOLTS, ARTEFACT_RMS_MICROVOLTS = 0.2, 600


@dataclass(frozen=True)
class Candidate:
    start_seconds: float
    seconds: float


def voltages_in(microvolts: NDArray) -> NDArray:
    """[channels, seconds]: the RMS voltage in the band."""
    rms = np.sqrt(in_band(*spectra(microvolts), *BAND_HZ))
    return np.pad(rms, ((0, 0), (0, 1)), mode="edge").astype(np.float32)


def longest_candidate(voltages: NDArray, times_seconds: NDArray) -> Candidate | None:
    """From `voltages_in` over a whole recording's bipolar channels, and the time of each column."""
    threshold = np.full(len(voltages), float(CLIP_RMS_MICROVOLTS))
    if len(times_seconds) > CLIP_SECONDS:
        live = (row[row > DEAD_RMS_MICROVOLTS] for row in voltages)
        baseline = np.array([np.percentile(row, 30) if row.size else 0 for row in live])
        threshold = np.maximum(MIN_RMS_MICROVOLTS, MIN_TIMES_BASELINE * baseline)
    raised = (voltages > threshold[:, None]) & (voltages < ARTEFACT_RMS_MICROVOLTS)
    sustained = median_filter((raised.sum(axis=0) >= MIN_CHANNELS).astype(np.uint8), 5)
    runs = [
        Candidate(float(times_seconds[run.start]), run.stop - run.start) for (run,) in find_objects(label(sustained)[0])
    ]
    return max((run for run in runs if run.seconds >= MIN_SECONDS), key=lambda run: run.seconds, default=None)
