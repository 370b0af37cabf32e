"""Checksums of files that are looked at often and change seldom."""

import hashlib
from functools import lru_cache
from pathlib import Path


def checksum_of(path: Path) -> str:
    """The file is read again only if it has been touched."""
    status = path.stat()
    return _checksum(path, status.st_ino, status.st_size, status.st_ctime_ns)


@lru_cache(maxsize=4096)
def _checksum(path: Path, *status: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
