"""Generalised and focal slowing, from the spectra of intervals in which the patient is awake."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from ml.eeg.epochs import in_band
from ml.eeg.measuring import QUARTER_HERTZ_KEPT, Interval
from ml.eeg.montages import ELECTRODES
from ml.eeg.positions import BY_THE_EYES, MIRRORS, SIDES, neighbours

HZ = np.arange(QUARTER_HERTZ_KEPT) / 4
SLOW_HZ, FAST_HZ = (1.5, 7.5), (8, 25)
# Each gives a logit of 0 at its threshold: theta's share of the power from 1 to 25 Hz, delta's RMS voltage, and the
# network's own logit, which learnt on events far plainer than real ones.
THETA_SHARE, LOGITS_A_SHARE = 0.30, 30
DELTA_MICROVOLTS, LOGITS_A_DOUBLING = 15, 3
NETWORK_LOGIT = -1.0
MIN_DELTA_SHARE = 0.25  # Loud noise has as much delta, among everything else.
MIN_ELECTRODES_FOR_NETWORK = 16
FOCAL_TIMES_MIRROR, NEIGHBOUR_TIMES_MIRROR, FOCAL_MICROVOLTS = 1.8, 1.3, 8
MIN_SHARE_OF_INTERVALS = 0.2


@dataclass(frozen=True)
class Slowing:
    """`logit` passes 0 at the threshold. `electrode` is where a focal slowing is highest."""

    logit: float
    hz: float
    intervals: Sequence[Interval]
    electrode: str = ""

    @property
    def band(self) -> str:
        return "delta" if self.hz < 4 else "theta"


def generalized(awake: Sequence[Interval], *, with_network: bool) -> Slowing:
    """In the interval a quarter of the way from the most alert, so that unnoticed drowsiness does not count."""
    logits = [_spectral_logit(interval.bipolar) for interval in awake]
    if with_network:
        logits = [(own + each.slowing_logit - NETWORK_LOGIT) / 2 for own, each in zip(logits, awake, strict=True)]
    chosen = int(np.argsort(logits)[len(logits) // 4])
    return Slowing(logits[chosen], _slow_peak(awake[chosen].bipolar), [awake[chosen]])


def focal(awake: Sequence[Interval]) -> Slowing | None:
    """Slow waves at one electrode and a neighbour, well above those at their mirror images, for much of the time."""
    power = np.array([interval.electrodes for interval in awake])
    voltages, fast = (np.sqrt(in_band(HZ, power, *band)) for band in (SLOW_HZ, FAST_HZ))
    ratios = _times_mirror(voltages)
    has_field = ratios[:, neighbours(voltages.any(axis=0))].max(axis=2) > NEIGHBOUR_TIMES_MIRROR
    slowed = (ratios > FOCAL_TIMES_MIRROR) & (voltages > FOCAL_MICROVOLTS) & has_field
    # Where the mirror is low at every frequency, the fault may be on that side.
    slowed &= ratios > FOCAL_TIMES_MIRROR * _times_mirror(fast)
    # A reference carries a focus, weakly, to far electrodes, so it is placed where it most exceeds its mirror.
    excesses = (voltages - voltages[:, MIRRORS]) * (ratios > 0)
    slowed[:, BY_THE_EYES] = excesses[:, BY_THE_EYES] = 0
    slowed &= SIDES[excesses.argmax(axis=1), None] == SIDES
    slowed &= slowed.mean(axis=0) >= MIN_SHARE_OF_INTERVALS
    if not slowed.any():
        return None
    clearest = int((voltages * slowed).sum(axis=0).argmax())
    when = slowed[:, clearest]
    peak = int(excesses[when].sum(axis=0).argmax())
    excess = (power[when, peak] - power[when, MIRRORS[peak]]).mean(axis=0)
    logit = LOGITS_A_DOUBLING * float(np.log2(np.median(ratios[when, clearest]) / FOCAL_TIMES_MIRROR))
    return Slowing(logit, _slow_peak(excess), list(compress(awake, when)), ELECTRODES[peak])


def _times_mirror(voltages: NDArray) -> NDArray:
    return np.divide(voltages, voltages[:, MIRRORS], np.zeros_like(voltages), where=voltages[:, MIRRORS] > 0)


def _spectral_logit(power: NDArray) -> float:
    delta, theta, whole = (float(in_band(HZ, power, *band)) + 1e-9 for band in ((1, 4), (4, 8), (1, 25)))
    by_voltage = LOGITS_A_DOUBLING * float(np.log2(delta**0.5 / DELTA_MICROVOLTS))
    by_delta = min(by_voltage, LOGITS_A_SHARE * (delta / whole - MIN_DELTA_SHARE))
    return max(LOGITS_A_SHARE * (theta / whole - THETA_SHARE), by_delta)


def _slow_peak(power: NDArray) -> float:
    """To half a hertz. Power falls with frequency in any EEG, which is allowed for."""
    return round(2 * float(HZ[np.argmax(power * HZ * ((HZ >= 1) & (SLOW_HZ[1] >= HZ)))])) / 2
