"""What the viewers read in place of an original. Each copy is made on first use, and again if it is lost or damaged."""

import struct
from contextlib import suppress

from clinic_app.reports.models import StudyFile
from clinic_app.storage import cache, disk
from ml.eeg.reading import read_recording
from ml.eeg.recording import Recording
from ml.xray.reading import read_film

# Columns, rows, points in the curve, whether the spacing is at the detector; mm between rows and columns, or 0.
FILM_HEADER = struct.Struct("<4I2f")


def pixels_of(file: StudyFile) -> bytes:
    """A header, the curve as floats, then 16-bit levels. Browsers decode a PNG to 8 bits, and gzip saves little."""
    with cache.entry(_name(file, "greys")) as copy:
        if copy.exists():
            return copy.read_bytes()
        film = read_film(file.path)
        rows, columns = film.levels.shape
        header = FILM_HEADER.pack(columns, rows, len(film.curve), film.spacing_at_detector, *film.spacing_mm or (0, 0))
        pixels = header + film.curve.astype("<f4").tobytes() + film.levels.astype("<u2").tobytes()
        with suppress(OSError), disk.whole(copy) as partial:  # A full disk need not keep a film from being read.
            partial.write_bytes(pixels)
        return pixels


def recording_of(file: StudyFile) -> Recording:
    original = file.path
    with cache.entry(_name(file, "samples")) as copy:
        return read_recording(original, copy)


def _name(file: StudyFile, kind: str) -> str:
    return f"{kind}/{file.sha256[:2]}/{file.sha256}"
