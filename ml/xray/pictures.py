"""Reads a PNG or JPEG."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from ml.xray.film import WHITE, Film, check_size

# Grey levels by which hue varies across the picture. A scan's even tint, or a coloured arrow, stays below it.
MAX_HUE_SPREAD = 12


def read_picture(path: Path) -> Film:
    with Image.open(path, formats=["PNG", "JPEG"]) as image:
        check_size(image.height, image.width)
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode == "L":
            return Film(_deepened(image))
        if image.mode.startswith("I"):
            from ml.xray.display import auto_windowed  # Spares plain pictures the time that pydicom takes to load.

            return Film(auto_windowed(np.asarray(image)))
        on_black = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
        pixels, coloured = from_colour(on_black.convert("RGB"))
        return Film(pixels, coloured=coloured)


def from_colour(image: Image.Image) -> tuple[NDArray[np.uint16], bool]:
    """Grey levels, and whether the picture had colour worth the name."""
    chroma = np.asarray(image.resize((64, 64)).convert("YCbCr"))[..., 1:]
    return _deepened(image.convert("L")), bool(chroma.std(axis=(0, 1)).max() > MAX_HUE_SPREAD)


def _deepened(grey: Image.Image) -> NDArray[np.uint16]:
    return np.asarray(grey, np.uint16) * np.uint16(WHITE // 255)
