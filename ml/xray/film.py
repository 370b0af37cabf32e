"""A decoded X-ray."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ml.errors import BadInput
from ml.study_files import Header

MAX_PIXELS = 64_000_000  # A 43 cm detector at 0.1 mm has 18 million.
SHRUNK_SIDE_PIXELS = 448  # Twice what the encoder reads, so that its own resizing still decides the picture.


@dataclass(frozen=True, eq=False)
class Film:
    """`levels` are the file's stored values less their minimum, [rows, columns], so no bit of them is lost.

    `curve` gives each level's brightness as a viewer should first show it, from 0 (black) to 1 (white). It runs on
    below 0 and above 1 where the file's window clips, so that a wider window brings those levels back.
    `spacing_mm` is the distance between rows, then columns; `None` where the file does not give it.
    `remark` tells the reader of anything left out of the picture.
    """

    levels: NDArray[np.uint16]
    curve: NDArray[np.float32]
    header: Header = field(default_factory=Header)
    spacing_mm: tuple[float, float] | None = None
    spacing_at_detector: bool = False
    coloured: bool = False
    remark: str = ""

    def image(self) -> Image.Image:
        return Image.fromarray(np.rint(255 * self.curve.clip(0, 1)).astype(np.uint8)[self.levels])

    def shrunk(self) -> "Film":
        """With blocks of pixels averaged before the curve, which then has few left to work on."""
        if (step := min(self.levels.shape) // SHRUNK_SIDE_PIXELS) < 2:
            return self
        rows, columns = (side // step for side in self.levels.shape)
        bands = self.levels[: rows * step].reshape(rows, step, -1).sum(axis=1, dtype=np.uint32)
        blocks = np.sum([bands[:, first : columns * step : step] for first in range(step)], axis=0, dtype=np.uint32)
        return replace(self, levels=((blocks + step**2 // 2) // step**2).astype(np.uint16), spacing_mm=None)


def check_size(rows: int, columns: int, frames: int = 1) -> None:
    if rows * columns * frames > MAX_PIXELS:
        raise BadInput(f"The image has more than {MAX_PIXELS // 10**6} million pixels; export one smaller picture.")
