"""Sleep spindles: bursts at 11 to 16 Hz over the centre of the head, against a sleeping background."""

from collections.abc import Sequence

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
SIGMA = butter(4, (11, 16), "bandpass", fs=RATE_HZ, output="sos")
BROAD = butter(4, (4.5, 30), "bandpass", fs=RATE_HZ, output="sos")
SECONDS = (0.5, 3.0)
MIN_RMS_MICROVOLTS = 5.0
EDGE_TIMES_BACKGROUND, PEAK_TIMES_BACKGROUND = 1.7, 2.6
MIN_SIGMA_SHARE = 0.45
# Waking alpha and mu also come in bursts. Asleep, slow activity outweighs them and muscle falls quiet.
MIN_SLOW_TO_ALPHA, MIN_SLOW_TO_FAST = 2.5, 8.0
DENSITY_SECONDS = 180


def looks_asleep(microvolts: NDArray) -> bool:
    hz, power = spectra(microvolts)
    slow, alpha, fast = (np.median(in_band(hz, power, *band)) for band in ((1, 7), (8, 11.5), (17, 30)))
    return bool(slow > MIN_SLOW_TO_ALPHA * alpha and slow > MIN_SLOW_TO_FAST * fast)


def spindles_in(microvolts: NDArray) -> list[tuple[float, float]]:
    """The start and end, in seconds, of each spindle in one central channel."""
    if not looks_asleep(microvolts):
        return []
    sigma, broad = (_moving_rms(sosfiltfilt(band, microvolts)) for band in (SIGMA, BROAD))
    background = np.median(sigma)
    return [
        (burst.start / RATE_HZ, burst.stop / RATE_HZ)
        for (burst,) in find_objects(label(sigma > EDGE_TIMES_BACKGROUND * background)[0])
        if SECONDS[0] <= (burst.stop - burst.start) / RATE_HZ <= SECONDS[1]
        and sigma[burst].max() > max(MIN_RMS_MICROVOLTS, PEAK_TIMES_BACKGROUND * background)
        and (sigma[burst] ** 2).sum() > MIN_SIGMA_SHARE * (broad[burst] ** 2).sum()
    ]


def most_in_a_run(onsets_seconds: Sequence[float]) -> int:
    """The most within any three minutes. Stray bursts add up over a long recording; true spindles cluster."""
    onsets = np.array(onsets_seconds)
    return int((np.searchsorted(onsets, onsets + DENSITY_SECONDS) - np.arange(len(onsets))).max(initial=0))


def _moving_rms(microvolts: NDArray) -> NDArray:
    return np.sqrt(uniform_filter1d(microvolts**2, round(0.3 * RATE_HZ)).clip(0))
