"""Area under the ROC curve."""

import numpy as np
from numpy.typing import ArrayLike

MIN_USEFUL = 0.70


def auroc(present: ArrayLike, scores: ArrayLike) -> float:
    """The chance that a case outscores a non-case, ties counting half. NaN without both kinds."""
    cases, values = np.asarray(present, bool), np.asarray(scores)
    if cases.all() or not cases.any():
        return float("nan")
    others = np.sort(values[~cases])
    beaten = np.searchsorted(others, values[cases], "left") + np.searchsorted(others, values[cases], "right")
    return float(beaten.mean() / 2 / len(others))


def is_clearly_useful(area: float, cases: int) -> bool:
    """It must clear the bar by a standard error, or luck would carry some anchor over it."""
    return area - (area * (1 - area) / cases) ** 0.5 >= MIN_USEFUL
