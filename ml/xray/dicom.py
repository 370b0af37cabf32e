"""Reads a DICOM image. Runs only in a confined process."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydicom import Dataset, dcmread, uid
from pydicom.pixels import apply_color_lut, pixel_array
from pydicom.valuerep import DA, TM, PersonName

from ml.errors import BadInput
from ml.study_files import Header, sex_from
from ml.xray.display import dicom_film, numbers
from ml.xray.film import Film, check_size
from ml.xray.pictures import from_colour

# By (implicit VR, little endian), for files that do not name their own.
PLAIN_SYNTAXES: dict[tuple[bool | None, bool | None], uid.UID] = {
    (True, True): uid.ImplicitVRLittleEndian,
    (False, True): uid.ExplicitVRLittleEndian,
    (False, False): uid.ExplicitVRBigEndian,
}


def read_dicom(path: Path) -> Film:
    dataset = dcmread(path, force=True)
    if "DirectoryRecordSequence" in dataset:
        raise BadInput("A DICOMDIR only lists images; add the files in the folders beside it.")
    if not dataset.get("PixelData"):
        raise BadInput("This DICOM file holds no image, or is cut short; export the film itself.")
    if "TransferSyntaxUID" not in dataset.file_meta:
        dataset.file_meta.TransferSyntaxUID = PLAIN_SYNTAXES[dataset.original_encoding]
    check_size(dataset.Rows, dataset.Columns)
    if dataset.BitsStored > 16:
        raise BadInput(f"The image has {dataset.BitsStored} bits a pixel; export it with 16 or fewer.")

    stored = _first_frame(dataset, path)
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        stored = apply_color_lut(stored, dataset)[..., :3]
    if stored.ndim == 3:
        rgb = stored >> max(0, int(stored.max()).bit_length() - 8)
        film = from_colour(Image.fromarray(rgb.astype(np.uint8)))
    else:
        film = dicom_film(stored, dataset)

    spacing_mm, at_detector = _spacing(dataset)
    header, remark = _header(dataset), " ".join(_remarks(dataset))
    return replace(film, header=header, spacing_mm=spacing_mm, spacing_at_detector=at_detector, remark=remark)


def _remarks(dataset: Dataset) -> Iterator[str]:
    if (frames := int((numbers(dataset, "NumberOfFrames") or [1])[0])) > 1:
        yield f"Only the first of {frames} frames is shown."
    if dataset.get("PresentationIntentType") == "FOR PROCESSING":
        yield "This is raw detector output, not meant for reading; export the image for presentation."
    if [str(way)[:1] for way in dataset.get("PatientOrientation") or ()] == ["R", "F"]:
        yield "The file says that the patient's right is on the right of the picture; check the side marker."
    if any((group, 0x3000) in dataset for group in range(0x6000, 0x6020, 2)):
        yield "The file has a drawn overlay, which is not shown and may hold a side marker."


def _first_frame(dataset: Dataset, path: Path) -> NDArray:
    if dataset.file_meta.TransferSyntaxUID != uid.JPEGExtended12Bit or dataset.BitsAllocated == 8:
        return pixel_array(dataset, index=0)
    import gdcm  # pydicom refuses 12-bit JPEG, which older plate readers write.

    check_size(dataset.Rows, dataset.Columns, int(dataset.get("NumberOfFrames") or 1))
    reader = gdcm.ImageReader()
    reader.SetFileName(str(path))
    if not reader.Read():
        raise ValueError("GDCM cannot read the image")
    samples = reader.GetImage().GetBuffer().encode("utf-8", "surrogateescape")
    return np.frombuffer(samples, np.uint16).reshape(-1, dataset.Rows, dataset.Columns)[0]


def _spacing(dataset: Dataset) -> tuple[tuple[float, float] | None, bool]:
    """Pixel Spacing is in the patient's plane only where it was corrected from the detector's."""
    pairs = (numbers(dataset, keyword) for keyword in ("PixelSpacing", "ImagerPixelSpacing"))
    stated, detector = (pair if len(pair) == 2 and all(0 < mm < np.inf for mm in pair) else [] for pair in pairs)
    if not (spacing := stated or detector):
        return None, False
    corrected = stated and (dataset.get("PixelSpacingCalibrationType") or (detector and stated != detector))
    return (spacing[0], spacing[1]), dataset.get("Modality") not in ("CT", "MR") and not corrected


def _header(dataset: Dataset) -> Header:
    def text(*keywords: str) -> str:
        value = next(filter(None, map(dataset.get, keywords)), "")
        return " ".join(str(value).replace("\0", " ").split())

    day = _day(text("StudyDate", "AcquisitionDate", "ContentDate"))
    hour = time()
    with suppress(ValueError):
        hour = TM(text("StudyTime").replace(":", "")) or hour
    return Header(
        patient_id=text("PatientID"),
        issuer=text("IssuerOfPatientID"),
        name=_name(PersonName(text("PatientName"))),
        sex=sex_from(text("PatientSex")),
        born=_day(text("PatientBirthDate")),
        taken=datetime.combine(day, hour) if day else None,
        study_uid=text("StudyInstanceUID"),
        accession=text("AccessionNumber"),
        description=text("StudyDescription", "SeriesDescription"),
        view=text("ViewPosition").upper(),
        body_part=text("BodyPartExamined").upper(),
        equipment=text("Modality").upper(),
        instance_uid=text("SOPInstanceUID"),
        referrer=_name(PersonName(text("ReferringPhysicianName"))),
        institution=text("InstitutionName"),
    )


def _name(name: PersonName) -> str:
    """The first of the alphabetic, ideographic and phonetic forms that is filled in."""
    form = next((form for form in name.components if form.strip("^ ")), "")
    family, *others = form.split("^")
    return " ".join(filter(None, [*others[:2], family]))


def _day(text: str) -> date | None:
    with suppress(ValueError):
        if day := DA(text.replace("-", "").replace(".", "")):
            return date(day.year, day.month, day.day)
    return None
