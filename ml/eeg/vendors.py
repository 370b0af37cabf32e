"""Opens the formats other than EDF and BDF, through MNE. Runs only in a confined process."""

import shutil
import struct
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path, PurePosixPath
from typing import Any
from zipfile import ZipFile

from ml.eeg import text_headers
from ml.eeg.companions import FORMATS, SUFFIXES, leading_suffix
from ml.eeg.recording import MAX_ANNOTATION_CHARACTERS, Annotation, check_limits
from ml.eeg.text_headers import Stated
from ml.errors import BadInput
from ml.study_files import BUNDLE_MARK, Header, first_bytes, is_bundle, patient_header, vendor_suffix

DAMAGED = "The recording is damaged, cut short or lacks one of its files; add them all together, or export it as EDF."
PAUSES = ("BAD boundary", "boundary", "New Segment/", "BAD_ACQ_SKIP", "Pause in the recording")
FIF_TAG = struct.Struct(">4i")  # Its kind, type and size, and where the next one is.


@dataclass(frozen=True)
class Opened:
    """`raw` is MNE's, with its samples still on disk."""

    raw: Any
    header: Header
    annotations: list[Annotation]
    remark: str


def opened(path: Path, scratch: Path) -> Opened:
    """A bundle or a self-contained file, laid out in `scratch`. A damaged one may raise anything, or never return."""
    raw, stated = _read(_laid_out(path, scratch))
    # An EEGLAB header can name any file on the machine as its samples. None has been read yet.
    if not raw.n_times or any(Path(name).parent.resolve() != scratch.resolve() for name in raw.filenames):
        raise BadInput(DAMAGED)
    rate_hz, notes = raw.info["sfreq"], len(raw.annotations) + len(stated.pauses)
    check_limits(signals=len(raw.ch_names), rate_hz=rate_hz, seconds=raw.n_times / rate_hz, annotations=notes)
    raw.get_data(start=raw.n_times - 1)
    return _described(raw, stated)


def _described(raw: Any, stated: Stated) -> Opened:
    notes = [
        Annotation(n["onset"] - raw.first_time, n["duration"], n["description"][:MAX_ANNOTATION_CHARACTERS])
        for n in raw.annotations
    ]
    notes += [Annotation(at, 0, PAUSES[-1]) for at in stated.pauses]
    remarks = []
    if pauses := sum(note.text in PAUSES and note.onset_seconds > 0 for note in notes):
        remarks.append(f"The recording was paused or cut at {pauses} annotated places; the time missing is not shown.")
    if stated.samples not in (None, raw.n_times):
        if stated.is_channel_by_channel:  # Every channel would then begin within another.
            raise BadInput(DAMAGED)
        remarks.append(f"The header promises {stated.samples} samples but the file holds {raw.n_times}; all are kept.")
    notes.sort(key=lambda note: note.onset_seconds)
    return Opened(raw, stated.header or _header_of(raw), notes, " ".join(remarks))


def _header_of(raw: Any) -> Header:
    subject, started = raw.info["subject_info"] or {}, raw.info["meas_date"]
    born = subject.get("birthday")
    return patient_header(
        code=subject.get("his_id", ""),
        name=" ".join(subject.get(part, "") for part in ("first_name", "middle_name", "last_name")),
        sex={1: "M", 2: "F"}.get(subject.get("sex", 0), ""),
        born=born and date(born.year, born.month, born.day),
        taken=started and started.replace(tzinfo=None, microsecond=0),
    )


def _laid_out(path: Path, folder: Path) -> dict[str, Path]:
    """The files by suffix, under one plain stem, since MNE finds them by name."""

    def place(suffix: str) -> Path:
        return folder / f"recording_raw{suffix.upper() if suffix in ('.21e', '.pnt', '.log') else suffix}"

    if not is_bundle(first_bytes(path)):
        suffix = vendor_suffix(first_bytes(path))
        return {suffix: Path(shutil.copyfile(path, place(suffix)))}
    with ZipFile(path) as packed:
        members = {PurePosixPath(m.filename).suffix.lower(): m for m in packed.infolist() if m.filename != BUNDLE_MARK}
        if not members.keys() <= SUFFIXES or sum(m.file_size for m in members.values()) > path.stat().st_size:
            raise BadInput(DAMAGED)
        for suffix, member in members.items():
            with packed.open(member) as content, place(suffix).open("wb") as copy:
                shutil.copyfileobj(content, copy, 2**20)
    return {suffix: place(suffix) for suffix in members}


def _read(files: Mapping[str, Path]) -> tuple[Any, Stated]:
    from mne import io

    lead = leading_suffix(files) or ""
    kind, header = FORMATS[lead], files[lead]
    samples = next((files[suffix] for suffix in kind.needs if suffix in files), header)
    if kind.needs and samples is header:
        raise BadInput(f"This {kind.name} header holds no samples; add it together with its {kind.needs[0]} file.")
    match lead:
        case ".vhdr":
            stated = text_headers.brainvision(header, markers := files.get(".vmrk"))
            names = {"data_fname": samples.name, "marker_fname": markers.name if markers else False}
            return io.read_raw_brainvision(header, overrides=names), stated
        case ".lay":
            stated = text_headers.persyst(header, samples)
            return io.read_raw_persyst(header), stated
        case ".head":
            text_headers.tidy(header)
            return io.read_raw_nicolet(samples, "eeg"), Stated()
        case ".eeg" if ".21e" not in files:  # MNE would guess the usual electrodes, and a site may wire others.
            raise BadInput("This Nihon Kohden recording does not name its electrodes; add it with its .21E file.")
        case ".eeg":
            return io.read_raw_nihon(header, encoding="latin-1"), Stated()
        case ".set":
            _check_not_hdf5(header)
            return io.read_raw_eeglab(header), Stated()
        case _:
            _check_fif_stands_alone(header)
            return io.read_raw_fif(header), Stated()


def _check_not_hdf5(path: Path) -> None:
    """Any array in an HDF5 file may be a link to another file on the machine."""
    from scipy.io.matlab import matfile_version

    if matfile_version(path)[0] != 1:
        raise BadInput("This EEGLAB file is in MATLAB's format 7.3; save it as version 7, or export it as EDF.")


def _check_fif_stands_alone(path: Path) -> None:
    """MNE would follow a chain of tags round a loop for ever, and open any file that is named as the next part."""
    from mne._fiff.open import fiff_open
    from mne.io.constants import FIFF

    with path.open("rb") as file:
        while len(tag := file.read(FIF_TAG.size)) == FIF_TAG.size and (fields := FIF_TAG.unpack(tag))[3] >= 0:
            if (following := fields[3] or file.tell() + fields[2]) < file.tell():
                raise BadInput(DAMAGED)
            file.seek(following)
    file, _, tags = fiff_open(path)
    file.close()
    if any(tag.kind in (FIFF.FIFF_REF_FILE_NAME, FIFF.FIFF_REF_FILE_NUM) for tag in tags):
        raise BadInput("This FIF file is one part of a split recording; save it whole, or export it as EDF.")
