"""Where the 19 electrodes lie, and the words for those places."""

import numpy as np
from numpy.typing import NDArray

from ml.eeg.montages import ELECTRODES

# The scalp seen from above, nose at y = 1.
LEFT = {"Fp1": (-0.31, 0.95), "F7": (-0.81, 0.59), "T3": (-1, 0), "T5": (-0.81, -0.59), "O1": (-0.31, -0.95)}
LEFT |= {"F3": (-0.41, 0.52), "C3": (-0.5, 0), "P3": (-0.41, -0.52)}
RIGHT = {f"{name[:-1]}{int(name[-1]) + 1}": (-x, y) for name, (x, y) in LEFT.items()}
POSITIONS = LEFT | RIGHT | {"Fz": (0, 0.5), "Cz": (0, 0), "Pz": (0, -0.5)}
REGIONS = {"F": "frontal", "T": "temporal", "C": "central", "P": "parietal", "O": "occipital"}
ANTERIOR_TEMPORAL = ("F7", "F8")
BY_THE_EYES = [ELECTRODES.index("Fp1"), ELECTRODES.index("Fp2")]

_XY = np.array([POSITIONS[name] for name in ELECTRODES], float)
DISTANCES = np.linalg.norm(_XY[:, None] - _XY, axis=2)
SIDES = np.sign(_XY[:, 0])
MIRRORS = np.linalg.norm(_XY[:, None] - _XY * (-1, 1), axis=2).argmin(axis=1)


def neighbours(present: NDArray[np.bool_]) -> NDArray[np.intp]:
    """[19, 3]: each electrode's nearest three among those present."""
    return (DISTANCES + 10 * ~present + 100 * np.eye(len(ELECTRODES))).argsort(axis=1)[:, :3]


def place_of(electrode: str) -> dict[str, str]:
    """Its region and, off the midline, its side."""
    region = {"region": "temporal" if electrode in ANTERIOR_TEMPORAL else REGIONS[electrode[0]]}
    return region | ({} if electrode.endswith("z") else {"side": "left" if electrode in LEFT else "right"})
