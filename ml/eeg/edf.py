"""Reads EDF, EDF+ and BDF a few records at a time, so that a day's recording costs no more than a minute's."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache, partial
from itertools import accumulate, islice, pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ml.eeg.recording import MAX_ANNOTATION_CHARACTERS, Annotation, Recording, Signal, Stretch, check_limits
from ml.errors import BadInput
from ml.study_files import BDF_SIGNATURE, Header, patient_header

MAX_RECORDS = 5_000_000
MAX_RECORD_BYTES = 2**29
MAX_GAPS = 100_000
BYTES_AT_ONCE = 2**25
SIGNAL_FIELD_WIDTHS = (16, 80, 8, 8, 8, 8, 8, 80, 8)
# The Greek and micro signs in UTF-8, Latin-1 and Shift JIS.
MICRO = (b"u", b"\xb5", b"\xc2\xb5", b"\xce\xbc", b"\x83\xca", b"micro")
MICROVOLTS_IN = {b"nv": 1e-3, b"mv": 1e3, b"v": 1e6} | {prefix + b"v": 1.0 for prefix in MICRO}
MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
ONSET = rb"([+-]\d{1,9}(?:\.\d*)?)"
ANNOTATION_LIST = re.compile(ONSET + rb"(?:\x15(\d{1,9}(?:\.\d*)?))?\x14([^\x00]*)")
ANNOTATION_TEXT = re.compile(rb"[^\s\x14][^\x14]*")
TIMEKEEPING = re.compile(ONSET + rb"\x14\x14")
DAMAGED = "The recording's header is damaged or cut short; export it again as EDF."


def read_edf(path: Path) -> Recording:
    """The header, annotations and layout, but no samples. Raises `BadInput` if there is no usable signal."""
    status = path.stat()
    try:
        return _read(path, status.st_size, status.st_mtime_ns)
    except BadInput:
        raise
    except (ValueError, OverflowError) as error:
        raise BadInput(DAMAGED) from error


@lru_cache(maxsize=32)
def _read(path: Path, size: int, _modified: int) -> Recording:
    with path.open("rb") as file:
        main = file.read(256)
        count = int(_number(main[252:256]))
        check_limits(signals=count)
        table = file.read(256 * count)
    starts = accumulate((width * count for width in SIGNAL_FIELD_WIDTHS), initial=0)
    columns = [
        [table[start + width * row :][:width] for row in range(count)]
        for start, width in zip(starts, SIGNAL_FIELD_WIDTHS, strict=False)
    ]
    record_seconds, sample_bytes = _number(main[244:252]), 3 if main.startswith(BDF_SIGNATURE) else 2
    signals, note_bytes, record_bytes = _signals(columns, record_seconds, sample_bytes)

    if record_bytes > MAX_RECORD_BYTES or any(span.stop - span.start > BYTES_AT_ONCE for span in note_bytes):
        raise BadInput("The recording's records are too long to read; export it with records of a few seconds.")

    header_bytes = 256 * (count + 1)
    stated, present = int(_number(main[236:244])), (size - header_bytes) // record_bytes
    if present < 1:
        raise BadInput("The recording is cut short before its first samples; export it again.")
    remark = ""
    if stated not in (present, -1):
        remark = (
            f"The header promises {stated * record_seconds:g} s but the file holds {present * record_seconds:g} s; "
            "every whole record is kept."
        )
    if present > MAX_RECORDS:
        raise BadInput(f"The recording has more than {MAX_RECORDS:,} records; export it in parts.")

    notes = [partial(_column, path, header_bytes, (present, record_bytes), span) for span in note_bytes]
    timed = (record for part in (notes[0]() if notes else ()) for record in part)
    onsets = _record_onsets(timed if main[192:197].endswith(b"+D") else islice(timed, 1))
    stretches = _stretches(onsets, present, record_seconds)
    recording = Recording(
        path=path,
        header=_header(main),
        signals=signals,
        annotations=_annotations((part for parts in notes for part in parts()), onsets[0]),
        stretches=stretches,
        remark=remark,
        record_seconds=record_seconds,
        record_bytes=record_bytes,
        header_bytes=header_bytes,
        sample_bytes=sample_bytes,
    )
    check_limits(seconds=recording.seconds)
    return recording


def _signals(
    columns: list[list[bytes]], record_seconds: float, sample_bytes: int
) -> tuple[tuple[Signal, ...], list[slice], int]:
    """The signals, the bytes of a record that hold annotations, and the record's length."""
    signals, note_bytes, end = [], [], 0
    for label, _sensor, unit, *limits, _filters, length in zip(*columns, strict=True):
        samples = int(_number(length))
        if samples < 0:
            raise BadInput(DAMAGED)
        span = slice(end, end := end + samples * sample_bytes)
        if _text(label).lower() in ("edf annotations", "bdf annotations"):
            note_bytes.append(span)
        elif samples:
            check_limits(rate_hz=record_seconds and samples / record_seconds)
            low, high, digital_low, digital_high = map(_number, limits)
            microvolts = MICROVOLTS_IN.get(unit.strip(b"\0 ").lower())
            calibrated, gain, offset = False, 1.0, 0.0
            if low != high and digital_low != digital_high:
                calibrated, scale = microvolts is not None, microvolts or 1
                gain = (high - low) / (digital_high - digital_low) * scale
                offset = low * scale - digital_low * gain
            signals.append(Signal(_text(label), samples / record_seconds, calibrated, gain, offset, span))
    if not signals:
        raise BadInput("The file holds annotations but no signals; add the recording that they belong to.")
    return tuple(signals), note_bytes, end


def _column(path: Path, start: int, shape: tuple[int, int], span: slice) -> Iterator[NDArray[np.uint8]]:
    """The same bytes of every record. The file is mapped afresh for each part, or all of it would stay in memory."""
    step = max(1, BYTES_AT_ONCE // shape[1])
    for first in range(0, shape[0], step):
        yield np.array(np.memmap(path, np.uint8, "r", start, shape)[first : first + step, span])


def _record_onsets(notes: Iterable[NDArray[np.uint8]]) -> list[float]:
    onsets = [float(stamp[1]) if (stamp := TIMEKEEPING.match(record.tobytes())) else None for record in notes]
    if len(onsets) > 1 and None in onsets:
        raise BadInput("The recording has gaps but does not time each record; export it again.")
    return [onset or 0.0 for onset in onsets] or [0.0]


def _stretches(onsets: list[float], records: int, record_seconds: float) -> tuple[Stretch, ...]:
    slips, rounding = np.diff(onsets) - record_seconds, min(0.002, record_seconds / 2)
    if (slips < -rounding).any():
        raise BadInput("The recording's records overlap in time; export it again.")
    if len(gaps := np.flatnonzero(slips > rounding)) > MAX_GAPS:
        raise BadInput(f"The recording has more than {MAX_GAPS:,} gaps; export it in parts.")
    edges = [0, *(gaps + 1).tolist(), records]
    return tuple(Stretch(onsets[first] - onsets[0], range(first, last)) for first, last in pairwise(edges))


def _annotations(notes: Iterable[NDArray[np.uint8]], zero_seconds: float) -> tuple[Annotation, ...]:
    found: list[Annotation] = []
    # Some writers leave no terminator between a record's time and its first annotation.
    lists = (TIMEKEEPING.sub(b"\0", part.tobytes()) for part in notes)
    for match in (match for text in lists for match in ANNOTATION_LIST.finditer(text)):
        onset, duration = float(match[1]) - zero_seconds, float(match[2] or 0)
        for text in ANNOTATION_TEXT.finditer(match[3]):
            found.append(Annotation(onset, duration, _text(text[0])[:MAX_ANNOTATION_CHARACTERS]))
            check_limits(annotations=len(found))
    return tuple(sorted(found, key=lambda annotation: annotation.onset_seconds))


def _header(main: bytes) -> Header:
    patient, taken = _text(main[8:88]).split(), None
    recording = _text(main[88:168]).split()
    with suppress(ValueError):
        day, month, year, hour, minute, second = (int(main[at : at + 2]) for at in (168, 171, 174, 176, 179, 182))
        taken = datetime(year + (1900 if year >= 85 else 2000), month, day, hour, minute, second)
    if taken and recording[:1] == ["Startdate"] and len(recording) > 1:
        stated = _day(recording[1])
        taken = datetime.combine(stated, taken.time()) if stated else None
    # Plain EDF has free text here, which must not be mistaken for an identifier.
    if len(patient) < 4 or patient[1].upper() not in ("F", "M", "X"):
        return Header(taken=taken, description=" ".join(patient))
    code, sex, born, name = patient[:4]
    return patient_header(code=code, name=name, sex=sex, born=_day(born), taken=taken)


def _day(text: str) -> date | None:
    with suppress(ValueError):
        day, month, year = text.upper().split("-")
        if int(year) >= 1900:  # Day zero of some recorders' calendars is in 1899.
            return date(int(year), MONTHS.index(month) + 1, int(day))
    return None


def _text(field: bytes) -> str:
    return field.decode(errors="replace").replace("\0", " ").strip()


def _number(field: bytes) -> float:
    number = float(_text(field).replace(",", "."))
    if not abs(number) < 1e12:
        raise BadInput(DAMAGED)
    return number
