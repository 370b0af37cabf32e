"""Opens the formats other than EDF and BDF, through MNE."""

import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from datetime import date
from io import StringIO
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZipFile

from ml.eeg.companions import FORMATS, SUFFIXES, leading_suffix
from ml.eeg.recording import check_limits
from ml.errors import BadInput
from ml.study_files import BUNDLE_MARK, Header, first_bytes, is_bundle, patient_header, vendor_suffix

DAMAGED = "The recording is damaged, cut short or lacks one of its files; add them all together, or export it as EDF."


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """MNE's `Raw` for a bundle or a self-contained file, with its samples still on disk."""
    with TemporaryDirectory() as scratch:
        try:
            files = _laid_out(path, folder := Path(scratch))
            with redirect_stdout(StringIO()):  # The Persyst reader prints a birth date that it cannot parse.
                raw = _read(files)
            # A header can name any file on the machine as its samples.
            if not raw.n_times or any(Path(name).parent.resolve() != folder.resolve() for name in raw.filenames):
                raise BadInput(DAMAGED)
            rate_hz, notes = raw.info["sfreq"], len(raw.annotations)
            check_limits(signals=len(raw.ch_names), rate_hz=rate_hz, seconds=raw.n_times / rate_hz, annotations=notes)
            raw.get_data(start=raw.n_times - 1, verbose="error")
        except BadInput:
            raise
        except Exception as error:  # The readers raise every kind, in words that may quote the patient's details.
            raise BadInput(DAMAGED) from error
        yield raw


def header_of(raw: Any) -> Header:
    subject, started = raw.info["subject_info"] or {}, raw.info["meas_date"]
    born: date | None = subject.get("birthday")
    if born and started and born.year > started.year:  # Persyst gives two digits of the year.
        born = date(born.year - 100, born.month, born.day)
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


def _read(files: Mapping[str, Path]) -> Any:
    from mne import io

    lead = leading_suffix(files) or ""
    kind = FORMATS[lead]
    samples = next((files[suffix] for suffix in kind.needs if suffix in files), files[lead])
    if kind.needs and samples is files[lead]:
        raise BadInput(f"This {kind.name} header holds no samples; add it together with its {kind.needs[0]} file.")
    match lead:
        case ".vhdr":
            names = {"data_fname": samples.name, "marker_fname": ".vmrk" in files and files[".vmrk"].name}
            return io.read_raw_brainvision(files[lead], overrides=names, verbose="error")
        case ".lay":
            layout = re.sub(r"(?im)^File=.*", f"File={samples.name}", files[lead].read_text("utf-8", "replace"))
            files[lead].write_text(layout, "utf-8")
            return io.read_raw_persyst(files[lead], verbose="error")
        case ".head":
            return io.read_raw_nicolet(samples, "eeg", verbose="error")
        case ".eeg" if ".21e" not in files:  # MNE would guess the usual electrodes, and a site may wire others.
            raise BadInput("This Nihon Kohden recording does not name its electrodes; add it with its .21E file.")
        case ".eeg":
            return io.read_raw_nihon(files[lead], encoding="latin-1", verbose="error")
        case ".set":
            return io.read_raw_eeglab(files[lead], verbose="error")
        case _:
            return io.read_raw_fif(files[lead], verbose="error")
