"""All 19 electrodes against their average, estimated from whatever a file recorded. Fit for analysis, not display."""

import math

from ml.eeg.montages import ELECTRODES, Derivation, against_average, scalp_electrodes, solve
from ml.eeg.positions import POSITIONS
from ml.eeg.recording import Recording

REACH_RADII = 1.0
REFERENCE_VARIANCE = 100.0  # Next to nothing is known of a reference off the scalp.


def nearest_average(recording: Recording) -> Derivation:
    """Exact where the signals link every electrode, and flat where one was not recorded.

    Bipolar chains and the two ears leave groups unlinked. They are joined as smoothly as possible, since centring
    each on zero would put a ghost of a focus on the other side of the head.
    """
    present = scalp_electrodes(recording)
    wanted = {name: against_average(name, present) if name in present else {} for name in ELECTRODES}
    return solve(recording, wanted, _covariance)


def _covariance(one: str, other: str) -> float:
    if one in POSITIONS and other in POSITIONS:
        return math.exp(-math.dist(POSITIONS[one], POSITIONS[other]) / REACH_RADII)
    return REFERENCE_VARIANCE * (one == other)
