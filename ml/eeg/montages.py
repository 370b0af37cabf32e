"""Which electrodes a signal's label names, and how to derive a montage's channels from the signals."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import compress, pairwise

import numpy as np
from numpy.typing import NDArray

from ml.eeg.recording import Recording, Signal

CHAINS = (
    ("Fp1", "F7", "T3", "T5", "O1"),
    ("Fp2", "F8", "T4", "T6", "O2"),
    ("Fp1", "F3", "C3", "P3", "O1"),
    ("Fp2", "F4", "C4", "P4", "O2"),
    ("Fz", "Cz", "Pz"),
)
ELECTRODES = tuple(dict.fromkeys(electrode for chain in CHAINS for electrode in chain))
BIPOLAR_PAIRS = tuple(pair for chain in CHAINS for pair in pairwise(chain))
CROSS_CHAINS = (
    ("F7", "Fp1", "Fp2", "F8"),
    ("F7", "F3", "Fz", "F4", "F8"),
    ("T3", "C3", "Cz", "C4", "T4"),
    ("T5", "P3", "Pz", "P4", "T6"),
    ("T5", "O1", "O2", "T6"),
)
# Each side against its own ear, and the midline against the left.
EAR_PAIRS = tuple((name, "A2" if name[-1] in "2468" else "A1") for name in ELECTRODES)
SPELLINGS = {name.upper(): name for name in (*ELECTRODES, "A1", "A2")} | {
    "T7": "T3",
    "T8": "T4",
    "P7": "T5",
    "P8": "T6",
    "M1": "A1",
    "M2": "A2",
}
LABEL = re.compile(rf"(?:EEG|POL)?[\W_]*({'|'.join(SPELLINGS)})(?!\d)[\W_]*([A-Z][A-Z0-9]*(?:\+[A-Z0-9]+)?)?(?s:.*)")
SECOND_BANK = re.compile(r"(?:EEG|POL)?[\W_]*B[12](?!\d)", re.IGNORECASE)
HEART = re.compile("E[CK]G", re.IGNORECASE)
COMMON_REFERENCE = "REF"
MIN_ELECTRODES_IN_AVERAGE = 8


class Montage(StrEnum):
    BIPOLAR = "bipolar"
    TRANSVERSE = "transverse"
    EAR = "ear"
    AVERAGE = "average"
    AS_RECORDED = "as recorded"


PAIRS = {
    Montage.BIPOLAR: BIPOLAR_PAIRS,
    Montage.TRANSVERSE: tuple(pair for chain in CROSS_CHAINS for pair in pairwise(chain)),
    Montage.EAR: EAR_PAIRS,
}


@dataclass(frozen=True, eq=False)
class Derivation:
    """Channels as sums of signals: `weights` is [channels, signals]."""

    labels: tuple[str, ...]
    signals: tuple[Signal, ...]
    weights: NDArray[np.float64]


def electrodes_in(label: str) -> tuple[str, str] | None:
    """A signal's electrode and its reference, or `None` if it is not at a 10-20 position."""
    if match := LABEL.fullmatch(label.upper()):
        reference = match[2] or COMMON_REFERENCE
        return SPELLINGS[match[1]], SPELLINGS.get(reference, reference)
    return None


def montages_of(recording: Recording) -> list[Montage]:
    """Those that the recording's signals allow, best first."""
    channels = {montage: len(derive(recording, montage).labels) for montage in Montage}
    # A stray channel or two of a montage would hide the rest of the head.
    enough = max(1, len(scalp_electrodes(recording)) * 2 / 3)
    return [montage for montage, count in channels.items() if count >= enough or montage is Montage.AS_RECORDED]


def derive(recording: Recording, montage: Montage) -> Derivation:
    """Channels that cannot be worked out exactly are left out."""
    if montage is Montage.AS_RECORDED:
        return as_recorded(recording.signals)
    if pairs := PAIRS.get(montage):
        return differences(recording, pairs)
    present = scalp_electrodes(recording)
    wanted = {f"{name}-Avg": against_average(name, present) for name in present}
    return solve(recording, wanted if len(present) >= MIN_ELECTRODES_IN_AVERAGE else {})


def as_recorded(signals: Sequence[Signal]) -> Derivation:
    return Derivation(tuple(signal.label for signal in signals), tuple(signals), np.eye(len(signals)))


def differences(recording: Recording, pairs: Sequence[tuple[str, str]]) -> Derivation:
    return solve(recording, {f"{first}-{second}": {first: 1, second: -1} for first, second in pairs})


def scalp_electrodes(recording: Recording) -> list[str]:
    named = {name for pair in _scalp_signals(recording) for name in pair}
    return [name for name in ELECTRODES if name in named]


def against_average(electrode: str, present: Sequence[str]) -> dict[str, float]:
    return {name: (name == electrode) - 1 / len(present) for name in present}


def _scalp_signals(recording: Recording) -> dict[tuple[str, str], Signal]:
    found: dict[tuple[str, str], Signal] = {}
    # Dense caps and depth electrodes count A1, B1, C1 and on, so their C3 is not the 10-20 system's.
    if sum(bool(SECOND_BANK.match(signal.label)) for signal in recording.signals) < 2:
        for signal in recording.signals:
            if signal.calibrated and (pair := electrodes_in(signal.label)):
                found.setdefault(pair, signal)
    return found


def solve(
    recording: Recording, wanted: dict[str, dict[str, float]], covariance: Callable[[str, str], float] | None = None
) -> Derivation:
    """Each signal is one electrode less another, so a wanted sum of electrodes is a linear system in the signals.

    A sum that they do not determine is left out or, given the `covariance` of two electrodes, estimated.
    """
    signals = _scalp_signals(recording)
    names = sorted({name for group in (ELECTRODES, *signals, *wanted.values()) for name in group})
    recorded = np.reshape([float(name == a) - (name == b) for a, b in signals for name in names], (-1, len(names)))
    targets = np.reshape([float(sum_.get(name, 0)) for sum_ in wanted.values() for name in names], (-1, len(names)))
    root = np.linalg.cholesky([[covariance(a, b) for a in names] for b in names]) if covariance else np.eye(len(names))
    weights = (targets @ root @ np.linalg.pinv(recorded @ root, rcond=1e-9)).round(12)
    kept = [bool(covariance) or np.allclose(*sums) for sums in zip(weights @ recorded, targets, strict=True)]
    return Derivation(tuple(compress(wanted, kept)), tuple(signals.values()), weights[kept])
