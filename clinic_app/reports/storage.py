"""A study's files on disk: the originals, and films decoded for the viewer."""

import asyncio
import os
import shutil
import struct
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from clinic_app.reports.models import StudyFile
from ml.xray.film import Film
from ml.xray.reading import read_film

BLOCK_BYTES = 2**20
# Columns, rows, whether the spacing is at the detector, then mm between rows and between columns (0 if unknown).
PIXELS_HEADER = struct.Struct("<3I2f")


def keep_original(file: StudyFile, source: Path) -> None:
    with source.open("rb") as original, _whole(file.path) as copy:
        shutil.copyfileobj(original, copy, BLOCK_BYTES)


def keep_pixels(file: StudyFile, film: Film) -> None:
    """A header, then 16-bit greys. Browsers decode a PNG to 8 bits, and gzip took 0.2 s to save a tenth of a film."""
    rows, columns = film.pixels.shape
    header = PIXELS_HEADER.pack(columns, rows, film.spacing_at_detector, *(film.spacing_mm or (0, 0)))
    with _whole(file.pixels_path) as copy:
        copy.write(header + film.pixels.astype("<u2").tobytes())


def pixels_of(file: StudyFile) -> bytes:
    if not file.pixels_path.exists():
        keep_pixels(file, read_film(file.path))
    return file.pixels_path.read_bytes()


async def original_blocks(file: StudyFile) -> AsyncIterator[bytes]:
    """Under ASGI, Django's FileResponse would read a day's EEG into memory."""
    with file.path.open("rb") as original:
        while block := await asyncio.to_thread(original.read, BLOCK_BYTES):
            yield block


@contextmanager
def _whole(path: Path) -> Iterator[IO[bytes]]:
    """A file that appears at `path` complete and on the disk, or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=path.parent, suffix=".partial", delete=False) as partial:
        try:
            yield partial
            partial.flush()
            os.fsync(partial.fileno())
            Path(partial.name).replace(path)
        finally:
            Path(partial.name).unlink(missing_ok=True)
