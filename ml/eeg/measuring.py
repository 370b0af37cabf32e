"""Takes every measurement, and the embedding, in one pass over a recording."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ml.eeg import posterior, seizures, spindles
from ml.eeg.edf import Recording
from ml.eeg.epochs import epochs
from ml.eeg.montages import BIPOLAR_PAIRS, as_recorded, differences, nearest_average

FLAT_MICROVOLTS = 0.2


@dataclass(frozen=True, eq=False)
class Measured:
    """`spindles_seconds` is `None` with no central channel. `embedding` is the mean over the epochs."""

    rhythm: posterior.Rhythm | None
    spindles_seconds: list[tuple[float, float]] | None
    seizure: seizures.Candidate | None
    embedding: NDArray


def measure(recording: Recording, embed: Callable[[NDArray], NDArray]) -> Measured | None:
    """`embed` takes an epoch, [19, samples] against the average. `None` if no epoch has any signal."""
    average = nearest_average(recording)
    back, centre, bipolar = (
        differences(recording, pairs).weights for pairs in (posterior.PAIRS, spindles.PAIRS, BIPOLAR_PAIRS)
    )
    rhythms, bursts, voltages, times, embeddings, lengths = [], [], [], [], [], []
    for start, signals in epochs(recording, as_recorded(average.signals)):
        if signals.std(axis=1).max() < FLAT_MICROVOLTS:
            continue
        found = spindles.spindles_in(centre[0] @ signals) if len(centre) else []
        bursts += [(start + onset, start + end) for onset, end in found]
        if len(back) and len(found) < 2:  # A slow rhythm in sleep is no abnormality.
            rhythms += posterior.rhythms_in(back @ signals)
        voltages.append(seizures.voltages_in(bipolar @ signals))
        times.append(start + np.arange(voltages[-1].shape[1]))
        embeddings.append(embed(average.weights @ signals))
        lengths.append(signals.shape[1])
    if not lengths:
        return None
    return Measured(
        rhythm=posterior.waking_rhythm(rhythms),
        spindles_seconds=bursts if len(centre) else None,
        seizure=seizures.longest_candidate(np.concatenate(voltages, axis=1), np.concatenate(times)),
        embedding=np.average(embeddings, axis=0, weights=lengths),
    )
