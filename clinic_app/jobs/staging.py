"""The folder in which uploaded files wait for their job.

Files are stored under numbers, so no name that a client gives reaches the disk. The names are listed beside them, and
not in the job's row, because they often name patients and must go when the files do.
"""

import os
import shutil
import uuid
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath

import orjson
from django.core.files import File
from django.core.files.storage import FileSystemStorage

from clinic_app.jobs.models import uploads_folder
from clinic_app.sources import Source, is_clutter

NAMES = "names.json"
FLUSHES_AT_ONCE = 32  # A disk commits many small files in about the time of one.


def new_folder(names: Sequence[str]) -> Path:
    folder = uploads_folder() / uuid.uuid4().hex
    folder.mkdir(parents=True)
    (folder / NAMES).write_bytes(orjson.dumps(names))
    return folder


def store_whole(files: Sequence[File]) -> Path:
    folder = new_folder([Path(file.name or "file").name for file in files])
    try:
        for number, file in enumerate(files):
            FileSystemStorage(folder).save(str(number), file)
    except OSError:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return folder


def write_chunk(folder: Path, sizes: Sequence[int], offset: int, chunk: bytes) -> None:
    """`offset` counts through the files laid end to end. Writing the same chunk again does no harm."""
    start, rest, written = 0, memoryview(chunk), []
    for number, size in enumerate(sizes):
        if part := rest[: max(0, start + size - offset)]:
            written.append(folder / str(number))
            with written[-1].open("r+b" if offset > start else "wb") as file:
                file.seek(offset - start)
                file.write(part)
            offset, rest = offset + len(part), rest[len(part) :]
        start += size
    # The sender is about to be told that it need not send this again.
    with ThreadPoolExecutor(FLUSHES_AT_ONCE) as threads:
        list(threads.map(_flush, written))


def sources_in(folder: Path) -> list[Source]:
    names = map(PurePosixPath, orjson.loads((folder / NAMES).read_bytes()))
    sources = [Source(name, folder / str(number)) for number, name in enumerate(names)]
    # A name's first part is what the user chose, so it is wanted even if it is hidden.
    return [source for source in sources if not is_clutter(PurePosixPath(*source.name.parts[1:]))]


def _flush(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())
