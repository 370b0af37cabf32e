"""A recording as the encoder and the detectors take it: a minute at a time, at 100 Hz."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.fft import rfft

from ml.eeg.montages import Derivation
from ml.eeg.recording import Recording
from ml.eeg.windows import Band, read_window

RATE_HZ = 100
EPOCH_SECONDS = 60
MIN_SECONDS = 8
BAND = Band(0.5, 35, steep=True)


def epochs(recording: Recording, derivation: Derivation) -> Iterator[tuple[float, NDArray[np.float32]]]:
    """(start in seconds, [channels, samples]). None spans a gap, and the last before one may be short."""
    for stretch in recording.stretches:
        end = recording.end_of(stretch)
        for start in np.arange(stretch.start_seconds, end - MIN_SECONDS + 1e-6, EPOCH_SECONDS).tolist():
            seconds = min(EPOCH_SECONDS, int(end - start + 1e-6))
            yield start, read_window(recording, derivation, start, seconds, RATE_HZ, BAND)


def spectra(microvolts: NDArray) -> tuple[NDArray, NDArray]:
    """Frequencies a quarter of a hertz apart, and the power at each in µV²: [channels, seconds - 1, frequencies]."""
    taper = np.hanning(2 * RATE_HZ).astype(np.float32)
    windows = np.lib.stride_tricks.sliding_window_view(microvolts.astype(np.float32), len(taper), axis=-1)
    padded = 2 * len(taper)
    power = abs(rfft(windows[..., ::RATE_HZ, :] * taper, padded)) ** 2 * (2 / (padded * (taper**2).sum()))
    return np.fft.rfftfreq(padded, 1 / RATE_HZ), power


def in_band(hz: NDArray, power: NDArray, low_hz: float, high_hz: float) -> NDArray:
    return power[..., (hz >= low_hz) & (hz < high_hz)].sum(axis=-1)
