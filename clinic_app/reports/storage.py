"""A study's original files on disk."""

import asyncio
import hashlib
import os
import shutil
import uuid
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings

from clinic_app.jobs.models import uploads_folder
from clinic_app.reports.models import StudyFile
from clinic_app.sources import Source

BLOCK_BYTES = 2**20


def keep_original(source: Source) -> StudyFile:
    """Puts the file under its checksum, unless it is there already. The row is the caller's to save."""
    path = source.path
    with path.open("rb") as original:
        sha256 = hashlib.file_digest(original, "sha256").hexdigest()
    file = StudyFile(sha256=sha256, name=str(source.name), size_bytes=path.stat().st_size)
    if not file.path.exists():
        with _whole(file.path) as partial:
            # An upload's copy is ours, and about to be deleted. A file of the user's could still be changed.
            is_ours = path.is_relative_to(uploads_folder()) or path.is_relative_to(settings.SCRATCH_DIR)
            (os.link if is_ours and _on_one_disk(path, partial.parent) else shutil.copyfile)(path, partial)
    return file


async def original_blocks(file: StudyFile) -> AsyncIterator[bytes]:
    """Under ASGI, Django's FileResponse would read a day's EEG into memory."""
    with file.path.open("rb") as original:
        while block := await asyncio.to_thread(original.read, BLOCK_BYTES):
            yield block


@contextmanager
def _whole(path: Path) -> Iterator[Path]:
    """A file that appears at `path` complete and on the disk, or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{uuid.uuid4().hex}.partial")
    try:
        yield partial
        with partial.open("rb") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _on_one_disk(one: Path, other: Path) -> bool:
    return one.stat().st_dev == other.stat().st_dev
