"""What the viewers read in place of an original. Each copy is made on first use, and again if it goes missing."""

import struct
from pathlib import Path
from tempfile import TemporaryDirectory

from clinic_app.reports.models import StudyFile
from ml.eeg.reading import read_recording
from ml.eeg.recording import Recording
from ml.xray.reading import read_film

# Columns, rows, points in the curve, whether the spacing is at the detector; mm between rows and columns, or 0.
FILM_HEADER = struct.Struct("<4I2f")


def pixels_of(file: StudyFile) -> bytes:
    """A header, the curve as floats, then 16-bit levels. Browsers decode a PNG to 8 bits, and gzip saves little."""
    if not (copy := file.path.with_suffix(".greys")).exists():
        film = read_film(file.path)
        rows, columns = film.levels.shape
        header = FILM_HEADER.pack(columns, rows, len(film.curve), film.spacing_at_detector, *film.spacing_mm or (0, 0))
        with TemporaryDirectory(dir=copy.parent) as scratch:
            partial = Path(scratch, "copy")
            partial.write_bytes(header + film.curve.astype("<f4").tobytes() + film.levels.astype("<u2").tobytes())
            partial.replace(copy)
    return copy.read_bytes()


def recording_of(file: StudyFile) -> Recording:
    return read_recording(file.path, file.path.with_suffix(".samples"))
