"""What kind of study a file holds, and what it says about the patient."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Any

from ml.errors import BadInput
from ml.records import MAX_IDENTIFIER_CHARACTERS, Sex
from ml.studies import Modality

BDF_SIGNATURE = b"\xffBIOSEMI"
EDF_SIGNATURES = (b"0       ", BDF_SIGNATURE)
NIHON_KOHDEN_SIGNATURES = (b"EEG-1", b"EEG-2", b"QI-403A", b"DAE-2100")
# How the leading file of each other EEG format starts, by its usual suffix.
VENDOR_SIGNATURES = {
    ".vhdr": (b"Brain Vision Data Exchange Header", b"BrainVision Data Exchange Header", b"Brain Vision V-Amp"),
    ".lay": (b"[FileInfo]",),
    ".head": (b"start_ts=",),
    ".set": (b"MATLAB ",),
    ".eeg": NIHON_KOHDEN_SIGNATURES,
    ".fif": (b"\0\0\0\x64\0\0\0\x1f",),
}
BUNDLE_MARK = "about-this-recording.txt"  # The first member of the ZIP that keeps a multi-file EEG together.
PICTURE_SIGNATURES = (b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff")
# Without its preamble, a DICOM file starts at its first tag, which is in group 2 or 8.
BARE_DICOM_SIGNATURES = (b"\x02\x00", b"\x08\x00", b"\x00\x08")
# The `equipment` of a plain film. Secondary captures and scanned films come as OT or SC; the picture then decides.
RADIOGRAPHY = ("", "CR", "DX", "DR", "RG", "OT", "SC")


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
    instance_uid: str = ""
    referrer: str = ""
    institution: str = ""

    def __post_init__(self) -> None:
        keys = (self.patient_id, self.issuer, self.name, self.study_uid, self.accession, self.instance_uid)
        if any(len(text) > MAX_IDENTIFIER_CHARACTERS or "\0" in text for text in keys):
            raise BadInput(f"A name or an id is garbled, or over {MAX_IDENTIFIER_CHARACTERS} characters; correct it.")

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"born": self.born and str(self.born), "taken": self.taken and str(self.taken)}

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "Header":
        read: dict[str, Any] = {
            "sex": Sex(fields["sex"]),
            "born": fields["born"] and date.fromisoformat(fields["born"]),
            "taken": fields["taken"] and datetime.fromisoformat(fields["taken"]),
        }
        return cls(**{**fields, **read})


def patient_header(*, code: str, name: str, sex: str, born: date | None, taken: datetime | None) -> Header:
    """An EEG's header, without what recorders write where nothing was typed."""
    words = [word for word in re.split(r"[\s_,]", name) if word not in ("X", "")]
    return Header(
        patient_id="" if code in ("X", "0", "-1") else code,
        name="" if words == ["No", "Name"] else " ".join(words),
        sex=sex_from(sex),
        born=born,
        taken=taken,
    )


def sex_from(letter: str) -> Sex:
    return {"F": Sex.FEMALE, "M": Sex.MALE}.get(letter.upper(), Sex.UNKNOWN)


def modality_of(path: Path) -> Modality:
    """Judged from the file's first bytes, never its name. Raises `BadInput` for any other kind of file."""
    start = first_bytes(path)
    if start[128:] == b"DICM" or start.startswith(PICTURE_SIGNATURES + BARE_DICOM_SIGNATURES):
        return Modality.XRAY
    if start.startswith(EDF_SIGNATURES) or is_bundle(start) or vendor_suffix(start):
        return Modality.EEG
    if not start:
        raise BadInput("The file is empty; export it again.")
    raise BadInput(
        "This is not a DICOM, PNG, JPEG or EEG file. Export the study as DICOM or EDF or, "
        "if this is one of an EEG's several files, add them all together."
    )


def vendor_suffix(start: bytes) -> str:
    text = start.removeprefix(b"\xef\xbb\xbf")
    return next((suffix for suffix, signatures in VENDOR_SIGNATURES.items() if text.startswith(signatures)), "")


def is_bundle(start: bytes) -> bool:
    return start.startswith(b"PK") and start[30:].startswith(BUNDLE_MARK.encode())


def is_picture(path: Path) -> bool:
    """Whether the file is a PNG or JPEG. A DICOM preamble may imitate either."""
    start = first_bytes(path)
    return start.startswith(PICTURE_SIGNATURES) and start[128:] != b"DICM"


def first_bytes(path: Path, count: int = 132) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(count)
    except OSError as error:
        raise BadInput(f"The file cannot be opened ({error.strerror}); check its path.") from error
