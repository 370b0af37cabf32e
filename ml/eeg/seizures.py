"""Seizure candidates: runs of high-voltage theta and fast delta in more than one channel."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import find_objects, label, median_filter

from ml.eeg.epochs import in_band
from ml.eeg.montages import ELECTRODES
from ml.eeg.positions import MIRRORS

BAND_HZ = (2.5, 8)  # Above blinks and the slow waves of sleep, below alpha and muscle.
MIN_SECONDS = 10
MIN_CHANNELS = 2
MIN_RMS_MICROVOLTS = 25
MIN_TIMES_BASELINE = 3
# A clip may be seizure throughout, so it has no baseline and is held to a fixed voltage.
CLIP_SECONDS, CLIP_RMS_MICROVOLTS = 90, 55
DEAD_RMS_MICROVOLTS, ARTEFACT_RMS_MICROVOLTS = 0.2, 600
FOCAL_TIMES_MIRROR = 2


@dataclass(frozen=True)
class Candidate:
    """`electrode` is where it starts highest, if that is clearly on one side."""

    start_seconds: float
    seconds: float
    hz: float
    electrode: str | None


@dataclass(frozen=True, eq=False)
class Voltages:
    """A column for each second: its time, the band's strongest frequency, and its RMS voltage in each channel."""

    times: NDArray
    hz: NDArray
    bipolar: NDArray
    electrodes: NDArray


def voltages_in(hz: NDArray, bipolar: NDArray, electrodes: NDArray, start_seconds: float) -> Voltages:
    """From spectra, [channels, seconds - 1, frequencies]."""
    band = (hz >= BAND_HZ[0]) & (hz < BAND_HZ[1])
    columns = [hz[band][bipolar.sum(axis=0)[:, band].argmax(axis=1)]]
    columns += [np.sqrt(in_band(hz, power, *BAND_HZ)) for power in (bipolar, electrodes)]
    whole = [np.concatenate([values, values[..., -1:]], axis=-1, dtype=np.float32) for values in columns]
    return Voltages(start_seconds + np.arange(len(whole[0])), *whole)


def candidates(parts: list[Voltages]) -> list[Candidate]:
    """From `voltages_in` over a whole recording."""
    every = Voltages(
        *(np.concatenate(field, axis=-1) for field in zip(*(vars(p).values() for p in parts), strict=True))
    )
    threshold = np.full(len(every.bipolar), float(CLIP_RMS_MICROVOLTS))
    if len(every.times) > CLIP_SECONDS:
        live = (row[row > DEAD_RMS_MICROVOLTS] for row in every.bipolar)
        baseline = np.array([np.percentile(row, 30) if row.size else 0 for row in live])
        threshold = np.maximum(MIN_RMS_MICROVOLTS, MIN_TIMES_BASELINE * baseline)
    raised = (every.bipolar > threshold[:, None]) & (every.bipolar < ARTEFACT_RMS_MICROVOLTS)
    sustained = median_filter((raised.sum(axis=0) >= MIN_CHANNELS).astype(np.uint8), 5)
    sustained[np.flatnonzero(np.diff(every.times) > 2)] = 0  # No run crosses a gap.
    runs = [run for (run,) in find_objects(label(sustained)[0]) if run.stop - run.start >= MIN_SECONDS]
    return [
        Candidate(float(every.times[run.start]), run.stop - run.start, float(np.median(every.hz[run])), focus)
        for run in runs
        for focus in [_focus(every.electrodes[:, run][:, :MIN_SECONDS].mean(axis=1))]
    ]


def _focus(voltages: NDArray) -> str | None:
    peak = int(voltages.argmax())
    return ELECTRODES[peak] if 0 < FOCAL_TIMES_MIRROR * voltages[MIRRORS[peak]] < voltages[peak] else None
