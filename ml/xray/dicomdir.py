"""A DICOMDIR: the index of a disc's images."""

from pathlib import Path, PurePath

from ml.confinement import Reply, confined
from ml.errors import BadInput
from ml.study_files import first_bytes

DIRECTORY_CLASS = b"1.2.840.10008.1.3.10"
MAX_BYTES = 64 * 2**20
MAX_SECONDS = 120
DAMAGED = "This DICOMDIR is damaged or too large; the images beside it are read without it."


def listed_in(name: PurePath, path: Path) -> list[PurePath] | None:
    """The files that it lists, in upper case and with its folder before them. `None` if it is not a DICOMDIR."""
    if DIRECTORY_CLASS not in first_bytes(path, 256)[128:]:
        return None
    if path.stat().st_size > MAX_BYTES:
        raise BadInput(DAMAGED)
    files, _ = confined(_referenced_files, path, seconds=MAX_SECONDS, otherwise=DAMAGED)
    return [PurePath(str(name.parent.joinpath(*parts)).upper()) for parts in files]


def _referenced_files(path: str) -> Reply:
    from pydicom import dcmread

    files = [record.get("ReferencedFileID") for record in dcmread(path).DirectoryRecordSequence]
    return [[parts] if isinstance(parts, str) else list(map(str, parts)) for parts in files if parts], b""
