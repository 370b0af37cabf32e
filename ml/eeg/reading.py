"""Any EEG file as a `Recording`.

EDF and BDF are read in place. Another format is copied once, a window at a time, into plain floats, so that
every recording pages by the same code and MNE is only ever loaded in a confined process.
"""

import json
from collections.abc import Callable
from dataclasses import astuple
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ml.confinement import Reply, confined
from ml.eeg import vendors
from ml.eeg.edf import read_edf
from ml.eeg.recording import Annotation, Recording, Signal, Stretch
from ml.errors import BadInput
from ml.studies import Modality
from ml.study_files import EDF_SIGNATURES, Header, first_bytes, modality_of

LEAST_SECONDS, SECONDS_PER_MIB = 120, 1
SAMPLES_AT_ONCE = 2**22
FLOAT_BYTES = 4
IN_VOLTS = ("eeg", "seeg", "ecog", "dbs", "ecg", "eog", "emg", "bio")


def read_recording(path: Path, copy: Path) -> Recording:
    """`copy` is where the working copy is kept, if the format needs one. Raises `BadInput` if it cannot be read."""
    if _is_edf(path):
        return read_edf(path)
    if not copy.exists():
        with TemporaryDirectory(dir=copy.parent) as scratch:
            _confined(_write_copy, path, scratch, partial := Path(scratch, "copy"))
            partial.replace(copy)
    return _read_copy(copy, copy.stat().st_mtime_ns)


def read_header(path: Path) -> tuple[Header, str]:
    """The header and the remark, with no working copy made."""
    if _is_edf(path):
        recording = read_edf(path)
        return recording.header, recording.remark
    with TemporaryDirectory() as scratch:
        header, remark = _confined(_header_of, path, scratch)
    return Header.from_json(header), remark


def _confined(read: Callable[..., Reply], path: Path, scratch: str, *others: Path) -> Any:
    """The scratch folder is ours, so that a reader which is killed leaves no copy of the recording behind."""
    seconds = LEAST_SECONDS + SECONDS_PER_MIB * path.stat().st_size / 2**20
    return confined(read, path, scratch, *others, seconds=seconds, otherwise=vendors.DAMAGED)[0]


def _is_edf(path: Path) -> bool:
    if modality_of(path) is not Modality.EEG:
        raise BadInput("This is an image, not an EEG; choose a recording.")
    return first_bytes(path).startswith(EDF_SIGNATURES)


def _header_of(path: str, scratch: str) -> Reply:
    source = vendors.opened(Path(path), Path(scratch))
    return (source.header.to_json(), source.remark), b""


def _write_copy(path: str, scratch: str, copy: str) -> Reply:
    """A line of JSON, then every signal's first sample, and so on."""
    source = vendors.opened(Path(path), Path(scratch))
    raw = source.raw
    calibrated = [kind in IN_VOLTS for kind in raw.get_channel_types()]
    outline = {
        "header": source.header.to_json(),
        "rate_hz": raw.info["sfreq"],
        "signals": list(zip(raw.ch_names, calibrated, strict=True)),
        "annotations": [astuple(note) for note in source.annotations],
        "remark": source.remark,
    }
    scale, step = np.where(calibrated, 1e6, 1), SAMPLES_AT_ONCE // len(calibrated)
    with Path(copy).open("wb") as file:
        file.write(json.dumps(outline).encode() + b"\n")
        for start in range(0, raw.n_times, step):
            window = raw.get_data(start=start, stop=start + step)
            file.write(np.nan_to_num((window.T * scale).astype("<f4"), posinf=0, neginf=0).tobytes())
    return None, b""


@lru_cache(maxsize=32)
def _read_copy(copy: Path, _modified: int) -> Recording:
    with copy.open("rb") as file:
        outline = json.loads(line := file.readline())
    rate_hz, record_bytes = outline["rate_hz"], FLOAT_BYTES * len(outline["signals"])
    return Recording(
        path=copy,
        header=Header.from_json(outline["header"]),
        signals=tuple(
            Signal(label, rate_hz, calibrated, 1, 0, slice(FLOAT_BYTES * place, FLOAT_BYTES * (place + 1)))
            for place, (label, calibrated) in enumerate(outline["signals"])
        ),
        annotations=tuple(Annotation(*note) for note in outline["annotations"]),
        stretches=(Stretch(0, range((copy.stat().st_size - len(line)) // record_bytes)),),
        remark=outline["remark"],
        record_seconds=1 / rate_hz,
        record_bytes=record_bytes,
        header_bytes=len(line),
        sample_bytes=FLOAT_BYTES,
    )
