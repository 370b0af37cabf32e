"""Filtered channels for a span of time, at one rate."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby, islice

import numpy as np
from numpy.typing import NDArray

from ml.eeg.montages import Derivation
from ml.eeg.recording import Recording, Signal, Stretch

# Read beyond each end of the window, so that the filters have settled inside it.
MARGIN_SECONDS, MARGIN_CYCLES = 3.0, 1.5
SAMPLES_A_SECOND_AT_ONCE = 2**16


@dataclass(frozen=True)
class Band:
    """Unless `steep`, it passes 70% at each limit and falls away gently, as an EEG machine's does."""

    low_hz: float
    high_hz: float
    notches_hz: tuple[int, ...] = (50, 60)
    steep: bool = False


def read_window(
    recording: Recording, derivation: Derivation, start_seconds: float, seconds: float, rate_hz: float, band: Band
) -> NDArray[np.float32]:
    """[channels, samples], with NaN wherever nothing was recorded. Signals are filtered at their own rates."""
    times = start_seconds + np.arange(round(seconds * rate_hz)) / rate_hz
    window = np.full((len(derivation.labels), len(times)), np.nan, np.float32)
    reached = bisect_right(recording.stretches, start_seconds, key=recording.end_of)
    passed = bisect_right(recording.stretches, start_seconds + seconds, key=lambda stretch: stretch.start_seconds)
    for stretch in recording.stretches[reached:passed]:
        first, last = np.searchsorted(times, np.array([stretch.start_seconds, recording.end_of(stretch)]) - 1e-9)
        if first < last:
            offsets = times[first:last] - stretch.start_seconds
            signals = [
                row
                for alike in _batches(derivation.signals)
                for row in _filtered(recording, stretch, alike, offsets, band)
            ]
            window[:, first:last] = derivation.weights @ np.array(signals)
    return window


def _batches(signals: Iterable[Signal]) -> Iterator[list[Signal]]:
    """Signals of one rate, and few enough that a page of the densest recording takes little of the server's memory."""
    for rate_hz, alike in groupby(signals, key=lambda signal: signal.rate_hz):
        while batch := list(islice(alike, math.ceil(SAMPLES_A_SECOND_AT_ONCE / max(rate_hz, 1)))):
            yield batch


def _filtered(
    recording: Recording, stretch: Stretch, signals: list[Signal], offsets: NDArray, band: Band
) -> list[NDArray]:
    """Signals of one rate, at `offsets` seconds into the stretch."""
    from scipy.signal import sosfiltfilt

    rate_hz = signals[0].rate_hz
    margin = max(MARGIN_SECONDS, MARGIN_CYCLES / band.low_hz)
    start, end = max(0, offsets[0] - margin), offsets[-1] + margin
    skipped = int(start / recording.record_seconds)
    records = stretch.records[skipped : math.ceil(end / recording.record_seconds)]
    origin = skipped * recording.record_seconds
    part = slice(max(0, int((start - origin) * rate_hz)), math.ceil((end - origin) * rate_hz))
    samples = recording.samples(signals, records, part)
    if (sections := _filter(rate_hz, band)) is not None:
        padding = min(samples.shape[1] - 1, round(rate_hz))
        samples = sosfiltfilt(sections, samples, padtype="even", padlen=padding)
    positions, known = (offsets - origin) * rate_hz - part.start, np.arange(samples.shape[1])
    return [np.interp(positions, known, row) for row in samples]


@lru_cache(maxsize=64)
def _filter(rate_hz: float, band: Band) -> NDArray | None:
    """Each stage that the rate can carry. A slow channel, such as oximetry, is left as it is."""
    from scipy.signal import butter, iirnotch, tf2sos

    if rate_hz < 10 * band.low_hz:
        return None
    stages = []
    for kind, hz, order, outwards in (("highpass", band.low_hz, 1, 1), ("lowpass", band.high_hz, 2, -1)):
        if hz < rate_hz / 2:
            # Running forwards and back squares the gain, which moving the corner outwards makes up for.
            moved = math.atan(math.tan(math.pi * hz / rate_hz) * (2**0.5 - 1) ** (outwards / (2 * order)))
            design = (2 * order, hz) if band.steep else (order, moved * rate_hz / math.pi)
            stages.append(butter(*design, kind, fs=rate_hz, output="sos"))
    stages += [tf2sos(*iirnotch(mains, 30, fs=rate_hz)) for mains in band.notches_hz if mains < rate_hz / 2]
    return np.concatenate(stages)
