"""Whether the patient is awake, drowsy or asleep in each interval.

Slow activity alone may be illness, so it counts as sleep only where spindles prove that the patient slept.
"""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import find_objects, label, median_filter

from ml.eeg.measuring import Interval

SPINDLES_THAT_MEAN_SLEEP, WITHIN_SECONDS = 4, 180
# Theta outgrows beta as one falls asleep. Recorders differ, so it is also held against this patient's own sleep.
MIN_THETA_TO_BETA, SHARE_OF_OWN_SLEEP = 3.5, 0.3
DROWSY_TIMES_OWN_WAKING = 1.5
SLOWEST_WAKING_HZ = 8.0


class State(IntEnum):
    AWAKE = 0
    DROWSY = 1
    ASLEEP = 2


def most_spindles_in_a_run(intervals: Sequence[Interval]) -> int:
    """Stray bursts add up over a long recording; true spindles cluster."""
    onsets = np.array([spindle.start_seconds for interval in intervals for spindle in interval.spindles])
    return int((np.searchsorted(onsets, onsets + WITHIN_SECONDS) - np.arange(len(onsets))).max(initial=0))


def states_of(intervals: Sequence[Interval]) -> NDArray[np.int_]:
    """A `State` for each. Drowsy is the way into sleep, or the loss of a normal waking rhythm to theta."""
    ratios = np.nan_to_num([interval.theta_to_beta for interval in intervals])
    spindles = np.array([len(interval.spindles) for interval in intervals])
    has_rhythm = np.array([any(r.hz >= SLOWEST_WAKING_HZ for r in interval.rhythms) for interval in intervals])
    alert, states = has_rhythm & (spindles < 2), np.full(len(intervals), State.AWAKE)
    if most_spindles_in_a_run(intervals) >= SPINDLES_THAT_MEAN_SLEEP:
        threshold = max(MIN_THETA_TO_BETA, SHARE_OF_OWN_SLEEP * float(np.median(np.repeat(ratios, spindles))))
        sleeping = median_filter((((ratios > threshold) | (spindles >= 2)) & ~alert).astype(np.uint8), 3)
        for (run,) in find_objects(label(sleeping)[0]):
            states[run] = np.where(spindles[run].cumsum() > 0, State.ASLEEP, State.DROWSY)
    elif alert.any():
        threshold = max(MIN_THETA_TO_BETA, DROWSY_TIMES_OWN_WAKING * float(np.median(ratios[alert])))
        states[~alert & (ratios > threshold)] = State.DROWSY
    return states
