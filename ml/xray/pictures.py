"""Reads a PNG or JPEG."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from ml.xray.film import Film, check_size

# Grey levels by which hue varies across the picture. A scan's even tint, or a coloured arrow, stays below it.
MAX_HUE_SPREAD = 12
EIGHT_BITS = np.linspace(0, 1, 256, dtype=np.float32)


def read_picture(path: Path) -> Film:
    with Image.open(path, formats=["PNG", "JPEG"]) as image:
        check_size(image.height, image.width)
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode == "L":
            return Film(np.asarray(image, np.uint16), EIGHT_BITS)
        if image.mode.startswith("I"):
            from ml.xray.display import auto_windowed  # Spares plain pictures the time that pydicom takes to load.

            return auto_windowed(np.asarray(image, np.uint16))
        on_black = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
        return from_colour(on_black.convert("RGB"))


def from_colour(image: Image.Image) -> Film:
    chroma = np.asarray(image.resize((64, 64)).convert("YCbCr"))[..., 1:]
    coloured = bool(chroma.std(axis=(0, 1)).max() > MAX_HUE_SPREAD)
    return Film(np.asarray(image.convert("L"), np.uint16), EIGHT_BITS, coloured=coloured)
