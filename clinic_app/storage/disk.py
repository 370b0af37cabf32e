"""Writes to a disk that neither a kill nor a power cut can leave half done."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

BLOCK_BYTES = 2**20
PARTIAL = ".partial"


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """Gives a path to write. The file appears at `path` complete and on the disk, or not at all."""
    make_folder(path.parent)
    partial = path.with_name(f"{uuid.uuid4().hex}{PARTIAL}")
    try:
        yield partial
        flush(partial)
        partial.replace(path)
        flush(path.parent)
    finally:
        partial.unlink(missing_ok=True)


def make_folder(folder: Path) -> None:
    """With any parents that it lacks, each for its owner's eyes only."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        flush(folder.parent)


def flush(path: Path) -> None:
    """A file's content, or a folder's list of names."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def link_or_copy(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:  # They are on two disks, or on a share that has no links.
        shutil.copyfile(source, target)
