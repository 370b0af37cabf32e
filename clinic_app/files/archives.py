"""The members of a ZIP, tar, gzip or xz file, as streams. No Django."""

import gzip
import lzma
import math
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast

from ml.errors import BadInput

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".gz", ".xz")
MAX_PATH_CHARACTERS = 1000
MAX_ZIP_DIRECTORY_BYTES = 64 * 2**20
MAX_TAR_HEADER_BYTES = 2**20
# zipfile inflates any other method without bounds, and a kilobyte of bzip2 can hold a gigabyte.
ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
# zipfile raises RuntimeError for "encrypted", and ValueError for a garbled name or offset.
DAMAGE = (EOFError, RuntimeError, ValueError, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, zlib.error)

Members = Iterator[tuple[str, IO[bytes] | None]]


def members_of(name: PurePosixPath, path: Path) -> Iterator[tuple[PurePosixPath, IO[bytes] | None]]:
    """Each with its name under the archive's. A folder, link or device has no stream. May raise any `DAMAGE`."""
    is_zip = name.suffix.lower() == ".zip"
    if not is_zip and not name.name.lower().endswith((".tar", ".tgz", ".tar.gz", ".tar.xz")):
        yield name.with_suffix(""), cast(IO[bytes], (gzip if name.suffix.lower() == ".gz" else lzma).open(path))
        return
    for member, stream in _zipped(path) if is_zip else _tarred(path):
        if len(member) > MAX_PATH_CHARACTERS:
            raise BadInput(f"A path in {name.name} has more than {MAX_PATH_CHARACTERS:,} characters; shorten it.")
        yield name / member.replace("\\", "/").replace("\0", " ").lstrip("/"), stream


def _zipped(path: Path) -> Members:
    with path.open("rb") as file, zipfile.ZipFile(rationed := _Rationed(file, MAX_ZIP_DIRECTORY_BYTES)) as zipped:
        rationed.allowed_bytes = math.inf
        for member in zipped.infolist():
            if member.compress_type not in ZIP_METHODS:
                raise zipfile.BadZipFile
            yield member.filename, None if member.filename.endswith("/") else zipped.open(member)


def _tarred(path: Path) -> Members:
    with path.open("rb") as file:
        opener: Any = {b"\x1f\x8b": gzip.open, b"\xfd7": lzma.open}.get(file.read(2), open)
    with (
        opener(path, "rb") as file,
        tarfile.TarFile(fileobj=(rationed := _Rationed(file, MAX_TAR_HEADER_BYTES))) as tarred,
    ):
        while member := tarred.next():
            rationed.allowed_bytes = math.inf
            yield member.name, None if member.issym() or member.islnk() else tarred.extractfile(member)
            rationed.allowed_bytes = MAX_TAR_HEADER_BYTES
            tarred.members, tarred.pax_headers = [], {}  # type: ignore[attr-defined]  # It would keep them all.


class _Rationed:
    """A file of which only so much may be read. The libraries hold an archive's headers whole, however long."""

    def __init__(self, file: IO[bytes], allowed_bytes: float) -> None:
        self._file, self.allowed_bytes = file, allowed_bytes

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)

    def read(self, size: int = -1) -> bytes:
        self.allowed_bytes -= max(size, 0)
        if self.allowed_bytes < 0:
            raise BadInput("An archive's list of files is too long to read; send them in parts.")
        return self._file.read(size)
