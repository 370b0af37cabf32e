"""Where files wait for their job, which may run on any machine.

Files are stored under numbers, so no name that a client gives reaches the disk. The names are listed beside them, and
not in the job's row, because they often name patients and must go when the files do.
"""

import logging
import shutil
import time
import uuid
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from pathlib import Path, PurePosixPath
from typing import Any

import orjson
from django.core.files import File

from clinic_app import storage
from clinic_app.backends import locks
from clinic_app.files.sources import Source, files_in, is_clutter
from clinic_app.jobs.models import ENDED, Job, Upload
from clinic_app.storage import disk
from clinic_app.storage.folder import FolderStore

FOLDER = "uploads"
LISTING = "files.json"
WRITES_AT_ONCE = 32  # A disk commits many small files in about the time of one.
LOCK = "staged files"

logger = logging.getLogger(__name__)


def new_folder(files: Sequence[tuple[str, int]]) -> PurePosixPath:
    """`files` are names and sizes. Returns its place in the store."""
    folder = PurePosixPath(FOLDER, uuid.uuid4().hex)
    storage.store().write(f"{folder}/{LISTING}", orjson.dumps(files))
    return folder


def stage(files: Sequence[File], paths: Iterable[Path]) -> dict[str, Any]:
    """The arguments by which a job finds its files. `paths` are copied only if another machine may take it over."""
    store, paths = storage.store(), [path.resolve() for path in paths]
    copied = [source for path in paths for source in files_in(path)] if storage.is_shared() else []
    listed = [(Path(file.name or "file").name, file.size) for file in files]
    listed += [(str(source.name), source.path.stat().st_size) for source in copied]
    inputs = {"upload": None, "paths": [] if storage.is_shared() else list(map(str, paths))}
    if not listed:
        return inputs
    folder = new_folder(listed)

    def put(numbered: tuple[int, File | Source]) -> None:
        name, file = f"{folder}/{numbered[0]}", numbered[1]
        store.keep(name, file.path) if isinstance(file, Source) else store.save(name, file)

    try:
        _side_by_side(put, enumerate([*files, *copied]))
    except BaseException:
        remove(folder.name)
        raise
    return inputs | {"upload": folder.name}


def add_chunk(upload: Upload, offset: int, chunk: bytes) -> None:
    """The sender is about to be told that it need not send this again. Adding it twice does no harm."""
    if isinstance(store := storage.store(), FolderStore):
        folder = store.local_file(str(upload.folder))
        _side_by_side(disk.flush, [*write_chunk(folder, upload.sizes, offset, chunk), folder])
    else:  # An object cannot be added to, so the job joins the chunks.
        store.write(f"{upload.folder}/chunks/{offset}", chunk)


def write_chunk(folder: Path, sizes: Sequence[int], offset: int, chunk: bytes) -> list[Path]:
    """`offset` counts through the files laid end to end. Returns those that were written to."""
    start, rest, written = 0, memoryview(chunk), []
    for number, size in enumerate(sizes):
        if part := rest[: max(0, start + size - offset)]:
            written.append(folder / str(number))
            with written[-1].open("r+b" if offset > start else "wb") as file:
                file.seek(offset - start)
                file.write(part)
            offset, rest = offset + len(part), rest[len(part) :]
        start += size
    return written


def sources_of(job: Job) -> list[Source]:
    """The files that were staged for it, on this machine until its scratch folder is removed."""
    if not (name := job.arguments.get("upload")):
        return []
    store, prefix = storage.store(), f"{FOLDER}/{name}"
    listed = orjson.loads(store.read(f"{prefix}/{LISTING}"))
    sizes = [size for _, size in listed]
    if chunks := [stored.name for stored in store.walk(f"{prefix}/chunks")]:
        # Not written over, since a killed attempt's files may be linked to stored originals.
        shutil.rmtree(folder := job.scratch_folder / prefix, ignore_errors=True)
        disk.make_folder(folder)
        for offset in sorted(int(PurePosixPath(chunk).name) for chunk in chunks):
            write_chunk(folder, sizes, offset, store.read(f"{prefix}/chunks/{offset}"))
    else:
        folder = store.local_folder(prefix, job.scratch_folder)
    for number in (number for number, size in enumerate(sizes) if not size):
        (folder / str(number)).touch()
    sources = [Source(PurePosixPath(name), folder / str(number)) for number, (name, _) in enumerate(listed)]
    # A name's first part is what the user chose, so it is wanted even if it is hidden.
    return [source for source in sources if not is_clutter(PurePosixPath(*source.name.parts[1:]))]


def holds(path: Path) -> bool:
    return isinstance(store := storage.store(), FolderStore) and path.is_relative_to(store.local_file(FOLDER))


def folders_of_open_jobs() -> set[str]:
    open_jobs = Job.objects.exclude(state__in=ENDED)
    return {name for arguments in open_jobs.values_list("arguments", flat=True) if (name := arguments.get("upload"))}


def remove(name: str | None) -> None:
    """Call it once no committed row needs the folder. If it has to stay for now, `leftovers` deletes it later."""
    if name and not _is_kept():
        try:
            storage.store().delete_folder(f"{FOLDER}/{name}")
        except OSError:
            logger.exception("An upload's files could not be deleted yet")


def kept() -> AbstractContextManager[None]:
    """Meanwhile, the files of every job that is open at any moment stay in the store. For a backup."""
    return locks.held(LOCK)


def _is_kept() -> bool:
    for _ in range(5):  # Whoever else asks this holds the lock too, for an instant.
        with locks.held_if_free(LOCK) as is_free:
            if is_free:
                return False
        time.sleep(0.02)
    return True


def _side_by_side(write: Callable[[Any], None], items: Iterable[Any]) -> None:
    with ThreadPoolExecutor(WRITES_AT_ONCE) as threads:
        list(threads.map(write, items))
