"""A decoded X-ray."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ml.errors import BadInput
from ml.study_files import Header

MAX_PIXELS = 64_000_000  # A 43 cm detector at 0.1 mm has 18 million.
WHITE = 2**16 - 1


@dataclass(frozen=True, eq=False)
class Film:
    """`pixels` are grey levels from 0 to 65,535, [rows, columns], as a viewer should first show them.

    `spacing_mm` is the distance between rows, then columns; `None` where the file does not give it.
    `remark` tells the reader of anything left out of the picture.
    """

    pixels: NDArray[np.uint16]
    header: Header = field(default_factory=Header)
    spacing_mm: tuple[float, float] | None = None
    spacing_at_detector: bool = False
    coloured: bool = False
    remark: str = ""

    def image(self) -> Image.Image:
        return Image.fromarray((self.pixels >> 8).astype(np.uint8))


def check_size(rows: int, columns: int, frames: int = 1) -> None:
    if rows * columns * frames > MAX_PIXELS:
        raise BadInput(f"The image has more than {MAX_PIXELS // 10**6} million pixels; export one smaller picture.")
