"""Reads a film of any format, in a confined process."""

import math
from pathlib import Path

import numpy as np
from PIL import Image

from ml.confinement import Reply, confined
from ml.errors import BadInput
from ml.studies import Modality
from ml.study_files import Header, is_picture, modality_of
from ml.xray.film import Film
from ml.xray.pictures import read_picture

MAX_FILE_BYTES = 512 * 2**20
MAX_SECONDS = 60
DAMAGED = "The image is damaged, cut short or compressed in a way that cannot be read; export it again, uncompressed."


def read_film(path: Path, *, shrunk: bool = False) -> Film:
    """A DICOM, PNG or JPEG file, ready to show. Raises `BadInput` if it is damaged, too large or not an image."""
    if modality_of(path) is not Modality.XRAY:
        raise BadInput("This is an EEG, not an X-ray; choose a DICOM, PNG or JPEG file.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise BadInput(f"The image file is over {MAX_FILE_BYTES // 2**20} MiB; export a single film.")
    fields, pixels = confined(_decoded, path, shrunk, seconds=MAX_SECONDS, otherwise=DAMAGED)
    levels = np.frombuffer(pixels, np.uint16, math.prod(fields["levels"])).reshape(fields["levels"])
    fields["levels"], fields["curve"] = levels, np.frombuffer(pixels[levels.nbytes :], np.float32)
    fields["header"] = Header.from_json(fields["header"])
    fields["spacing_mm"] = fields["spacing_mm"] and tuple(fields["spacing_mm"])
    return Film(**fields)


def _decoded(name: str, shrunk: bool) -> Reply:
    """The film's fields, then its levels and its curve."""
    Image.MAX_IMAGE_PIXELS = None  # `check_size` is stricter, and says what to do.
    if is_picture(path := Path(name)):
        film = read_picture(path)
    else:
        from ml.xray.dicom import read_dicom

        film = read_dicom(path)
    film = film.shrunk() if shrunk else film
    fields = vars(film) | {"levels": film.levels.shape, "curve": None, "header": film.header.to_json()}
    return fields, film.levels.tobytes() + film.curve.tobytes()
