"""What kind of study a file holds, and what it says about the patient."""

from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

from ml.errors import BadInput
from ml.records import Sex
from ml.studies import Modality

EDF_SIGNATURE = b"0       "
BDF_SIGNATURE = b"\xffBIOSEMI"
PICTURE_SIGNATURES = (b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff")
# Without its preamble, a DICOM file starts at its first tag, which is in group 2 or 8.
BARE_DICOM_SIGNATURES = (b"\x02\x00", b"\x08\x00", b"\x00\x08")


@dataclass(frozen=True)
class Header:
    """What the file itself states. Anything it leaves out is empty or `None`.

    `name` reads given name first, and `taken` is in the recording site's own time.
    """

    patient_id: str = ""
    issuer: str = ""
    name: str = ""
    sex: Sex = Sex.UNKNOWN
    born: date | None = None
    taken: datetime | None = None
    study_uid: str = ""
    accession: str = ""
    description: str = ""
    view: str = ""
    body_part: str = ""
    equipment: str = ""  # DICOM's Modality: CR, DX, CT and so on.


def sex_from(letter: str) -> Sex:
    return {"F": Sex.FEMALE, "M": Sex.MALE}.get(letter.upper(), Sex.UNKNOWN)


def modality_of(path: Path) -> Modality:
    """Judged from the file's first bytes, never its name. Raises `BadInput` for any other kind of file."""
    start = _first_bytes(path)
    if start[128:] == b"DICM" or start.startswith(PICTURE_SIGNATURES + BARE_DICOM_SIGNATURES):
        return Modality.XRAY
    if start.startswith((EDF_SIGNATURE, BDF_SIGNATURE)):
        return Modality.EEG
    if not start:
        raise BadInput("The file is empty; export it again.")
    raise BadInput("This is not a DICOM, PNG, JPEG, EDF or BDF file; export the study in one of those formats.")


def is_picture(path: Path) -> bool:
    """Whether the file is a PNG or JPEG. A DICOM preamble may imitate either."""
    start = _first_bytes(path)
    return start.startswith(PICTURE_SIGNATURES) and start[128:] != b"DICM"


def _first_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(132)
    except OSError as error:
        raise BadInput(f"The file cannot be opened ({error.strerror}); check its path.") from error
