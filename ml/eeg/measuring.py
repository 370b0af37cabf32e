"""Takes every measurement, and the embedding, in one pass over a recording. Only summaries are kept."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from ml.eeg import bad_channels, posterior, seizures, spindles, transients
from ml.eeg.epochs import RATE_HZ, epochs, in_band, spectra
from ml.eeg.montages import (
    BIPOLAR_PAIRS,
    ELECTRODES,
    MIN_ELECTRODES_IN_AVERAGE,
    Montage,
    as_recorded,
    differences,
    electrodes_in,
    montages_of,
    scalp_electrodes,
)
from ml.eeg.network import Encodings
from ml.eeg.positions import SIDES
from ml.eeg.recording import Recording
from ml.eeg.spectrogram import Spectrogram
from ml.eeg.whole_head import nearest_average

INTERVAL_SECONDS = 30  # As sleep is scored.
QUARTER_HERTZ_KEPT = 100


@dataclass(frozen=True, eq=False)
class Interval:
    """About half a minute. Spectra are medians over it, a quarter of a hertz apart up to 25 Hz."""

    start_seconds: float
    seconds: float
    electrodes: NDArray  # [19, frequencies], against the average; zero if it is missing or bad.
    bipolar: NDArray  # [frequencies], the median channel; zero with none.
    theta_to_beta: float  # At the centre of the head; NaN with no channel there.
    rhythms: list[posterior.Rhythm]
    spindles: list[spindles.Spindle]
    vertex_waves: list[float]
    spikes: list[tuple[float, str]]
    bad: tuple[str, ...]
    slowing_logit: float = np.nan  # The network's, for the epoch that holds this interval.

    @property
    def end_seconds(self) -> float:
        return self.start_seconds + self.seconds


@dataclass(frozen=True, eq=False)
class Measured:
    """`centre` names the channel in which sleep was looked for, if any. `embedding` is the mean over the epochs."""

    intervals: list[Interval]
    bursts: list[seizures.Run]
    seizures: list[seizures.Run]
    flat_seconds: float
    electrodes: list[str]
    has_sides: bool
    centre: str | None
    embedding: NDArray
    spectrogram: str


def measure(recording: Recording) -> Measured | None:
    """`None` if no epoch has any signal."""
    meter, flat_seconds = _Meter(recording), 0.0
    for start, signals in epochs(recording, as_recorded(meter.average.signals)):
        if not bad_channels.flat(signals).all():
            meter.add(start, signals)
        else:
            flat_seconds += signals.shape[1] / RATE_HZ
    if not meter.intervals:
        return None
    candidates, bursts = seizures.runs_in(meter.voltages)
    embeddings, logits = meter.encodings.finish()
    return Measured(
        intervals=[
            replace(interval, slowing_logit=of_epoch["Generalized Slowing"])
            for intervals, of_epoch in zip(meter.intervals, logits, strict=True)
            for interval in intervals
        ],
        seizures=candidates,
        bursts=bursts,
        flat_seconds=flat_seconds,
        electrodes=list(compress(ELECTRODES, meter.present)),
        has_sides=meter.has_sides,
        centre=next(iter(meter.centre.labels), None),
        embedding=np.average(embeddings, axis=0, weights=[len(part.times) for part in meter.voltages]),
        spectrogram=meter.spectrogram.png(),
    )


class _Meter:
    def __init__(self, recording: Recording) -> None:
        self.average, self.centre = nearest_average(recording), differences(recording, spindles.PAIRS)
        self.present = np.isin(ELECTRODES, scalp_electrodes(recording))
        # Chains that run only across the head cannot tell a wave on one side from its opposite on the other.
        is_linked = not {Montage.BIPOLAR, Montage.EAR, Montage.AVERAGE}.isdisjoint(montages_of(recording))
        self.has_fields = is_linked and bool(self.present.sum() >= MIN_ELECTRODES_IN_AVERAGE)
        self.has_sides = self.has_fields and {-1, 1} <= set(SIDES[self.present])
        self.pairs = [tuple(label.split("-")) for label in differences(recording, BIPOLAR_PAIRS).labels]
        self.ends = np.array([[ELECTRODES.index(name) for name in pair] for pair in self.pairs], int).reshape(-1, 2)
        self.leads = np.array([(electrodes_in(signal.label) or "?")[0] for signal in self.average.signals])
        self.spectrogram = Spectrogram(recording.seconds, 1 + self.has_sides)
        self.intervals: list[list[Interval]] = []  # For each epoch.
        self.voltages: list[seizures.Voltages] = []
        self.encodings = Encodings()

    def add(self, start: float, signals: NDArray) -> None:
        scalp = self.average.weights @ signals
        flat = np.isin(ELECTRODES, self.leads[bad_channels.flat(signals).mean(axis=1) > 0.5])
        bad = flat | bad_channels.noisy(scalp, self.present)
        scalp, sound = bad_channels.repaired(scalp, self.present, bad), self.present & ~bad
        hz, electrodes = spectra(scalp)
        bipolar = spectra(scalp[self.ends[:, 0]] - scalp[self.ends[:, 1]])[1]
        self.encodings.add(scalp)
        self.intervals.append([])
        self.voltages.append(seizures.voltages_in(hz, bipolar, electrodes, start))
        panels = [electrodes[self.present & (side == SIDES)] for side in (-1, 1)] if self.has_sides else []
        self.spectrogram.add(start, np.array([panel.mean(axis=0) for panel in panels or [spectra(signals)[1]]]))

        centre = self._centre(signals, bad)
        bursts = [] if centre is None else spindles.spindles_in(centre, start)
        spikes = transients.spikes_in(scalp, sound) if self.has_fields else []
        vertex_waves = transients.vertex_waves_in(scalp, sound) if self.has_fields else []
        back = [row for row, pair in enumerate(self.pairs) if pair in posterior.PAIRS and sound[self.ends[row]].all()]
        labels, seconds = ["-".join(self.pairs[row]) for row in back], signals.shape[1] // RATE_HZ
        for part in np.array_split(np.arange(seconds), max(1, round(seconds / INTERVAL_SECONDS))):
            first, last = int(part[0]), int(part[-1]) + 1
            self.intervals[-1].append(
                Interval(
                    start_seconds=start + first,
                    seconds=last - first,
                    electrodes=_typical(electrodes[:, first:last]) * sound[:, None],
                    bipolar=np.median(_typical(bipolar[:, first:last]), axis=0) if self.pairs else np.zeros(1),
                    theta_to_beta=np.nan
                    if centre is None
                    else _theta_to_beta(centre[first * RATE_HZ : last * RATE_HZ]),
                    rhythms=posterior.rhythms_in(hz, bipolar[back, first:last], labels, start + first) if back else [],
                    spindles=[burst for burst in bursts if first <= burst.start_seconds - start < last],
                    vertex_waves=[start + at for at in vertex_waves if first <= at < last],
                    spikes=[(start + at, electrode) for at, electrode in spikes if first <= at < last],
                    bad=tuple(compress(ELECTRODES, bad)),
                )
            )

    def _centre(self, signals: NDArray, bad: NDArray) -> NDArray | None:
        unusable = set(compress(ELECTRODES, bad))
        rows = (row for row, label in enumerate(self.centre.labels) if unusable.isdisjoint(label.split("-")))
        return next((self.centre.weights[row] @ signals for row in rows), None)


def _typical(power: NDArray) -> NDArray:
    return np.median(power[..., :QUARTER_HERTZ_KEPT], axis=-2).astype(np.float32)


def _theta_to_beta(microvolts: NDArray) -> float:
    hz, power = spectra(microvolts)
    return float(np.median(in_band(hz, power, 4, 7)) / (np.median(in_band(hz, power, 17, 24)) + 1e-6))
