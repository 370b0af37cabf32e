"""This machine's copies of what it can fetch or make again. Past a set size, those longest unused are deleted."""

import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings

from clinic_app.storage import disk
from ml.errors import BadInput

# A finished copy is given this date. Any later write changes it, so damage shows without reading the file.
SEALED_AT = 1_000_000_000
SECONDS_TO_OPEN = 60  # A path that was handed out stays good for at least this long.
SLACK = 0.05  # The share of the limit that a process adds between looks at the whole cache.

_bytes_until_trim = 0.0


@contextmanager
def entry(name: str) -> Iterator[Path]:
    """Where the copy is. If nothing is there, the caller may put a whole file there, while others wait for it."""
    path = _folder() / name
    if _is_sealed(path):
        _seal(path)
        yield path
        return
    with _locked(path.parent, fcntl.LOCK_EX):
        if not _is_sealed(path):
            path.unlink(missing_ok=True)
        yield path
        if path.exists():
            disk.flush(path)
            _seal(path)
            _count(path.stat().st_size)


@contextmanager
def held() -> Iterator[None]:
    """No copy is deleted meanwhile, by any process: for work that goes back to its files."""
    with _locked(_folder(), fcntl.LOCK_SH):
        yield
    _count(0)


def limit_bytes() -> float:
    with suppress(ValueError):
        if (gibibytes := float(settings.CACHE_GIB)) > 0:
            return gibibytes * 2**30
    raise BadInput("COHORTSCRIBE_CACHE_GIB must be a number above 0, such as 10.")


def _count(added_bytes: int) -> None:
    global _bytes_until_trim
    _bytes_until_trim -= added_bytes
    if _bytes_until_trim <= 0:
        with suppress(BlockingIOError), _locked(_folder(), fcntl.LOCK_EX | fcntl.LOCK_NB):
            _trim()
            _bytes_until_trim = SLACK * _room()


def _room() -> float:
    """On a small disk the limit must not be allowed to crowd out the database."""
    return min(limit_bytes(), shutil.disk_usage(_folder()).total / 4)


def _trim() -> None:
    copies = []
    for folder, _, names in os.walk(_folder()):
        for path in (Path(folder, name) for name in names):
            with suppress(FileNotFoundError):  # One that was being written has its own name by now.
                status = path.stat()
                copies.append((max(status.st_atime, status.st_mtime), status.st_size, path))
    excess = sum(size for _, size, _ in copies) - (1 - SLACK) * _room()
    for used_at, size, path in sorted(copies):
        if excess <= 0 or used_at > time.time() - SECONDS_TO_OPEN:
            return
        path.unlink(missing_ok=True)
        excess -= size


def _seal(path: Path) -> None:
    with suppress(FileNotFoundError):
        os.utime(path, (time.time(), SEALED_AT))


def _is_sealed(path: Path) -> bool:
    try:
        return path.stat().st_mtime == SEALED_AT
    except FileNotFoundError:
        return False


@contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    disk.make_folder(folder)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)


def _folder() -> Path:
    return settings.DATA_DIR / "cache"
