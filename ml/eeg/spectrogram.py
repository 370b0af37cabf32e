"""A whole recording's power by time and frequency, as a small grey PNG.

Time runs across, gaps included. Each panel is 48 rows, from 24 Hz at its top to 0.5 Hz at its foot. There are two
panels, left then right, where both sides were recorded, and otherwise one. Grey 0 is "nothing recorded"; from 1 to
255 it is the logarithm of power, stretched over the recording's own range.
"""

import base64
from io import BytesIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image

MAX_COLUMNS, MIN_SECONDS_A_COLUMN = 600, 2
ROWS = 48
RANGE_PERCENTILES = (3, 99.7)


class Spectrogram:
    def __init__(self, seconds: float, panels: int) -> None:
        columns = int(np.clip(seconds // MIN_SECONDS_A_COLUMN, 1, MAX_COLUMNS))
        self.seconds_a_column = seconds / columns
        self.sums, self.counts = np.zeros((columns, panels, ROWS)), np.zeros(columns)

    def add(self, start_seconds: float, power: NDArray) -> None:
        """`power` is [panels, seconds, frequencies], a quarter of a hertz apart."""
        columns = ((start_seconds + 1 + np.arange(power.shape[1])) / self.seconds_a_column).astype(int)
        np.add.at(self.sums, columns, power[..., 2 * ROWS : 0 : -2].swapaxes(0, 1))
        np.add.at(self.counts, columns, 1)

    def png(self) -> str:
        """In base64."""
        recorded = self.counts > 0
        levels = np.log(self.sums[recorded].reshape(recorded.sum(), -1) / self.counts[recorded, None] + 1e-6)
        greys = np.zeros((len(recorded), levels.shape[1]), np.uint8)
        greys[recorded] = np.interp(levels, np.percentile(levels, RANGE_PERCENTILES), (1, 255))
        Image.fromarray(greys.T).save(packed := BytesIO(), "PNG")
        return base64.b64encode(packed.getvalue()).decode()
