"""From standings to a tier, and what a tier does to a score."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ml.deepenroll.standings import Standing, Tier

INELIGIBLE_BELOW = 0.05


def tiers_of(worst: NDArray[np.int8], ceilings: ArrayLike) -> NDArray[np.int8]:
    """From each patient's worst standing, leaving out the criteria to ask at the visit."""
    return np.minimum(worst - Standing.FAILS, ceilings).astype(np.int8)


def scores_of(chances: NDArray, tiers: NDArray[np.int8]) -> NDArray[np.float32]:
    """The ineligible come last, whatever else speaks for them."""
    floor, span = _band(tiers)
    return (floor + span * chances).astype(np.float32)


def rescored(scores: NDArray, old_tiers: NDArray[np.int8], new_tiers: NDArray[np.int8]) -> NDArray[np.float32]:
    """For patients whose tier a coordinator's override has changed."""
    floor, span = _band(old_tiers)
    return scores_of((scores - floor) / span, new_tiers)


def _band(tiers: NDArray[np.int8]) -> tuple[NDArray, NDArray]:
    is_out = tiers == Tier.INELIGIBLE
    return np.where(is_out, 0, INELIGIBLE_BELOW), np.where(is_out, INELIGIBLE_BELOW, 1 - INELIGIBLE_BELOW)
