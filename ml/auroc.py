"""Area under the ROC curve."""

import numpy as np
from numpy.typing import ArrayLike


def auroc(present: ArrayLike, scores: ArrayLike) -> float:
    """The chance that a case outscores a non-case, ties counting half. NaN without both kinds."""
    cases, values = np.asarray(present, bool), np.asarray(scores)
    if cases.all() or not cases.any():
        return float("nan")
    others = np.sort(values[~cases])
    beaten = np.searchsorted(others, values[cases], "left") + np.searchsorted(others, values[cases], "right")
    return float(beaten.mean() / 2 / len(others))
