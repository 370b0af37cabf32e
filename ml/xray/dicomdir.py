"""A DICOMDIR: the index of a disc's images."""

import warnings
from pathlib import Path, PurePath

from ml.errors import BadInput
from ml.study_files import first_bytes

DIRECTORY_CLASS = b"1.2.840.10008.1.3.10"
MAX_BYTES = 64 * 2**20
DAMAGED = "This DICOMDIR is damaged or too large; the images beside it are read without it."


def listed_in(name: PurePath, path: Path) -> list[PurePath] | None:
    """The files that it lists, in upper case and with its folder before them. `None` if it is not a DICOMDIR."""
    if DIRECTORY_CLASS not in first_bytes(path, 256)[128:]:
        return None
    if path.stat().st_size > MAX_BYTES:
        raise BadInput(DAMAGED)
    from pydicom import dcmread

    try:
        with warnings.catch_warnings(action="ignore"):  # They quote header values.
            files = [record.get("ReferencedFileID") for record in dcmread(path).DirectoryRecordSequence]
    except Exception as error:
        raise BadInput(DAMAGED) from error
    paths = (name.parent.joinpath(*([parts] if isinstance(parts, str) else parts)) for parts in files if parts)
    return [PurePath(str(listed).upper()) for listed in paths]
