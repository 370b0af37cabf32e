"""Runs of high-voltage theta and fast delta. One that is long and rhythmic is a seizure candidate."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import find_objects, label, median_filter

from ml.eeg.epochs import in_band
from ml.eeg.montages import ELECTRODES
from ml.eeg.positions import BY_THE_EYES, MIRRORS

BAND_HZ = (2.5, 8)  # Above the slow waves of sleep, below alpha and muscle.
MIN_SECONDS = 10
MIN_CHANNELS = 2
MIN_RMS_MICROVOLTS = 25
MIN_TIMES_BASELINE = 3
# A clip may be seizure throughout, so it has no baseline and is held to a fixed voltage.
CLIP_SECONDS, CLIP_RMS_MICROVOLTS = 90, 55
DEAD_RMS_MICROVOLTS, ARTEFACT_RMS_MICROVOLTS = 0.2, 600
# Movement and noise are as high as a seizure, but have no one frequency, or have it below the band.
MIN_PEAK_TIMES_MEDIAN, MIN_TIMES_SLOWER_POWER, MIN_SHARE_RHYTHMIC = 6, 0.5, 1 / 3
EYES_TIMES_THE_REST = 1.5
BURST_SECONDS, BURST_ELECTRODES = 2, 5
FOCAL_TIMES_MIRROR = 2


@dataclass(frozen=True)
class Run:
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
    rhythmic: NDArray
    bipolar: NDArray
    electrodes: NDArray


def voltages_in(hz: NDArray, bipolar: NDArray, electrodes: NDArray, start_seconds: float) -> Voltages:
    """From spectra, [channels, seconds - 1, frequencies]."""
    band, overall = (hz >= BAND_HZ[0]) & (hz < BAND_HZ[1]), bipolar.sum(axis=0)
    columns = [hz[band][overall[:, band].argmax(axis=1)], _is_rhythmic(hz, overall)]
    columns += [np.sqrt(in_band(hz, power, *BAND_HZ)) for power in (bipolar, electrodes)]
    whole = [np.concatenate([values, values[..., -1:]], axis=-1, dtype=np.float32) for values in columns]
    return Voltages(start_seconds + np.arange(len(whole[0])), *whole)


def runs_in(parts: list[Voltages]) -> tuple[list[Run], list[Run]]:
    """From `voltages_in` over a whole recording: the seizure candidates, and other long or widespread bursts."""
    every = Voltages(
        *(np.concatenate(field, axis=-1) for field in zip(*(vars(p).values() for p in parts), strict=True))
    )
    of_the_head = ~_is_of_the_eyes(every.electrodes)
    plausible = (_is_raised(every.bipolar) & (every.bipolar < ARTEFACT_RMS_MICROVOLTS) & of_the_head).sum(axis=0)
    sustained = _spans(median_filter((plausible >= MIN_CHANNELS).astype(np.uint8), 5), every.times, MIN_SECONDS)
    seizures = [span for span in sustained if every.rhythmic[span].mean() >= MIN_SHARE_RHYTHMIC]
    # Against the average, since a bipolar chain cancels much of a generalised burst.
    high = (_is_raised(every.electrodes).sum(axis=0) >= BURST_ELECTRODES) & of_the_head
    for span in sustained:
        high[span] = span not in seizures
    bursts = _spans(high, every.times, BURST_SECONDS)
    return [_run(every, span) for span in seizures], [_run(every, span) for span in bursts]


def _is_raised(voltages: NDArray) -> NDArray:
    if voltages.shape[1] <= CLIP_SECONDS:
        return voltages > CLIP_RMS_MICROVOLTS
    live = (row[row > DEAD_RMS_MICROVOLTS] for row in voltages)
    baseline = np.array([np.percentile(row, 30) if row.size else 0 for row in live])
    return voltages > np.maximum(MIN_RMS_MICROVOLTS, MIN_TIMES_BASELINE * baseline)[:, None]


def _is_rhythmic(hz: NDArray, power: NDArray) -> NDArray:
    levelled = power * hz  # Power falls with frequency in any EEG.
    peak = levelled[:, (hz >= 2) & (hz <= 9)].max(axis=1)
    stands_out = peak > MIN_PEAK_TIMES_MEDIAN * np.median(levelled[:, (hz >= 1) & (hz <= 12)], axis=1)
    return stands_out & (in_band(hz, power, *BAND_HZ) > MIN_TIMES_SLOWER_POWER * in_band(hz, power, 0.5, BAND_HZ[0]))


def _is_of_the_eyes(voltages: NDArray) -> NDArray:
    """Blinking and fluttering lids are rhythmic, but are far higher over both eyes than anywhere else."""
    return voltages[BY_THE_EYES].min(axis=0) > EYES_TIMES_THE_REST * np.delete(voltages, BY_THE_EYES, 0).max(axis=0)


def _spans(marked: NDArray, times: NDArray, min_seconds: int) -> list[slice]:
    unbroken = marked * (np.diff(times, append=times[-1]) <= 2)  # None crosses a gap.
    return [span for (span,) in find_objects(label(unbroken)[0]) if span.stop - span.start >= min_seconds]


def _run(every: Voltages, span: slice) -> Run:
    onset = every.electrodes[:, span][:, :MIN_SECONDS].mean(axis=1)
    peak = int(onset.argmax())
    focus = ELECTRODES[peak] if 0 < FOCAL_TIMES_MIRROR * onset[MIRRORS[peak]] < onset[peak] else None
    return Run(float(every.times[span.start]), span.stop - span.start, float(np.median(every.hz[span])), focus)
