"""A study's original files, which are stored under their checksums and never change."""

import asyncio
import hashlib
from collections.abc import AsyncIterator

from django.conf import settings

from clinic_app.files.sources import Source
from clinic_app.jobs import staging
from clinic_app.reports.models import StudyFile
from clinic_app.storage import disk, store


def keep_original(source: Source) -> StudyFile:
    """Stores the file, unless it is there already. The row is the caller's to save."""
    path = source.path
    with path.open("rb") as original:
        sha256 = hashlib.file_digest(original, "sha256").hexdigest()
    file = StudyFile(sha256=sha256, name=str(source.name), size_bytes=path.stat().st_size)
    if not store().exists(file.stored_name):
        # An upload's copy is ours, and about to be deleted. A file of the user's could still be changed.
        is_ours = staging.holds(path) or path.is_relative_to(settings.SCRATCH_DIR)
        store().keep(file.stored_name, path, may_link=is_ours)
    return file


def forget_original(file: StudyFile) -> None:
    """For one that turned out to need no row."""
    store().delete(file.stored_name)


async def original_blocks(file: StudyFile) -> AsyncIterator[bytes]:
    """Under ASGI, Django's FileResponse would read a day's EEG into memory."""
    with (await asyncio.to_thread(lambda: file.path)).open("rb") as original:
        while block := await asyncio.to_thread(original.read, disk.BLOCK_BYTES):
            yield block
