"""Sleep spindles: bursts at 11 to 16 Hz over the centre of the head, against a sleeping background."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import find_objects, label, uniform_filter1d
from scipy.signal import butter, sosfiltfilt

from ml.eeg.epochs import RATE_HZ, in_band, spectra

# The first that the recording allows is used.
PAIRS = (
    *((centre, ear) for centre in ("Cz", "C3", "C4") for ear in ("A1", "A2")),
    *(("Cz", "T3"), ("C3", "T3"), ("C4", "T4"), ("Fz", "Cz"), ("Cz", "REF"), ("C3", "REF"), ("C4", "REF")),
)
BAND_HZ = (11, 16)
SIGMA = butter(4, BAND_HZ, "bandpass", fs=RATE_HZ, output="sos")
BROAD = butter(4, (4.5, 30), "bandpass", fs=RATE_HZ, output="sos")
SECONDS = (0.5, 3.0)
MIN_RMS_MICROVOLTS = 5.0
EDGE_TIMES_BACKGROUND, PEAK_TIMES_BACKGROUND = 1.9, 2.6
MIN_SIGMA_SHARE = 0.45
# Waking alpha and mu also come in bursts. Asleep, slow activity outweighs them and muscle falls quiet.
MIN_SLOW_TO_ALPHA, MIN_SLOW_TO_FAST = 2.5, 8.0


@dataclass(frozen=True)
class Spindle:
    start_seconds: float
    seconds: float
    hz: float


def spindles_in(microvolts: NDArray, start_seconds: float) -> list[Spindle]:
    """In one central channel, which begins at `start_seconds`."""
    hz, power = spectra(microvolts)
    slow, alpha, fast = (np.median(in_band(hz, power, *band)) for band in ((1, 7), (8, 11.5), (17, 30)))
    if slow <= MIN_SLOW_TO_ALPHA * alpha or slow <= MIN_SLOW_TO_FAST * fast:
        return []
    wave = sosfiltfilt(SIGMA, microvolts)
    sigma, broad = _moving_rms(wave), _moving_rms(sosfiltfilt(BROAD, microvolts))
    background = np.median(sigma)
    return [
        Spindle(start_seconds + burst.start / RATE_HZ, seconds, _frequency(wave[burst]))
        for (burst,) in find_objects(label(sigma > EDGE_TIMES_BACKGROUND * background)[0])
        if SECONDS[0] <= (seconds := (burst.stop - burst.start) / RATE_HZ) <= SECONDS[1]
        and sigma[burst].max() > max(MIN_RMS_MICROVOLTS, PEAK_TIMES_BACKGROUND * background)
        and (sigma[burst] ** 2).sum() > MIN_SIGMA_SHARE * (broad[burst] ** 2).sum()
    ]


def _frequency(wave: NDArray) -> float:
    return float(abs(np.fft.rfft(wave, 10 * RATE_HZ)).argmax() / 10)


def _moving_rms(microvolts: NDArray) -> NDArray:
    return np.sqrt(uniform_filter1d(microvolts**2, round(0.3 * RATE_HZ)).clip(0))
