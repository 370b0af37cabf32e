from pathlib import Path

import numpy as np
import pytest

from ml.datasets import unpacked_eegs
from ml.eeg.evaluation import WAKE, Excerpt, detect_sleep, dreams, spindle_figures
from ml.eeg.sleep import State


def test_two_detections_of_one_spindle_earn_one_match():
    excerpt = Excerpt(Path(), np.array([]), np.array([[10, 12], [20, 21]]))
    found = np.array([[9.5, 10.5], [11, 12.5], [30, 31]])
    assert spindle_figures([excerpt], [found]) == pytest.approx((1 / 3, 1 / 2, 2 / 5))


@pytest.mark.slow
def test_real_sleep_and_its_spindles_are_found(public_data):
    with unpacked_eegs(public_data, "dreams") as folder:
        excerpt = dreams(public_data, folder)[1]
        states, spindles = detect_sleep(excerpt)
    assert np.mean((states == State.AWAKE) == (excerpt.stages == WAKE)) > 0.9
    assert spindle_figures([excerpt], [spindles])[2] > 0.6
