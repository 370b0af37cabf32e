"""A recording on disk: its signals, annotations and gaps, and where its samples lie."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ml.errors import BadInput
from ml.study_files import Header

MAX_SIGNALS = 1024
MAX_RATE_HZ = 32_768
MAX_DAYS = 14
MAX_ANNOTATIONS = 100_000
MAX_ANNOTATION_CHARACTERS = 2000


@dataclass(frozen=True)
class Signal:
    """`gain` and `offset` give microvolts where `calibrated`, and otherwise the file's own numbers."""

    label: str
    rate_hz: float
    calibrated: bool
    gain: float
    offset: float
    bytes_in_record: slice


@dataclass(frozen=True)
class Annotation:
    onset_seconds: float
    duration_seconds: float
    text: str


@dataclass(frozen=True)
class Stretch:
    """Records that follow one another with no gap."""

    start_seconds: float
    records: range


@dataclass(frozen=True, eq=False)
class Recording:
    """Times count from the first sample, gaps included. `remark` tells of anything lost.

    A sample of 2 or 3 bytes is an integer, as in EDF and BDF, and one of 4 is a float.
    """

    path: Path
    header: Header
    signals: tuple[Signal, ...]
    annotations: tuple[Annotation, ...]
    stretches: tuple[Stretch, ...]
    remark: str
    record_seconds: float
    record_bytes: int
    header_bytes: int
    sample_bytes: int

    @property
    def seconds(self) -> float:
        return self.end_of(self.stretches[-1])

    @property
    def gaps(self) -> list[tuple[float, float]]:
        return [(self.end_of(before), after.start_seconds) for before, after in pairwise(self.stretches)]

    def end_of(self, stretch: Stretch) -> float:
        return stretch.start_seconds + len(stretch.records) * self.record_seconds

    def samples(self, signals: Sequence[Signal], records: range, part: slice = slice(None)) -> NDArray[np.float64]:
        """[signals, samples], scaled: `part` of what the given records hold of signals that share a rate."""
        start = self.header_bytes + records.start * self.record_bytes
        block = np.asarray(np.memmap(self.path, np.uint8, "r", start, (len(records), self.record_bytes)))
        return np.array([self._numbers(block[:, s.bytes_in_record])[part] * s.gain + s.offset for s in signals], float)

    def _numbers(self, raw: NDArray[np.uint8]) -> NDArray:
        if self.sample_bytes != 3:
            return raw.view("<i2" if self.sample_bytes == 2 else "<f4").ravel()
        low, middle, high = raw.reshape(-1, 3).T
        return high.view(np.int8).astype(np.int32) << 16 | middle.astype(np.int32) << 8 | low


def check_limits(*, signals: int = 1, rate_hz: float = 1, seconds: float = 0, annotations: int = 0) -> None:
    if not 0 < signals <= MAX_SIGNALS:
        raise BadInput(f"The header lists {signals} signals; export between 1 and {MAX_SIGNALS:,}.")
    if not 0 < rate_hz <= MAX_RATE_HZ:
        raise BadInput(f"The sampling rate is missing or above {MAX_RATE_HZ:,} Hz; export it again, lower.")
    if seconds > MAX_DAYS * 86_400:
        raise BadInput(f"The recording spans more than {MAX_DAYS} days; export it in parts.")
    if annotations > MAX_ANNOTATIONS:
        raise BadInput(f"The recording has more than {MAX_ANNOTATIONS:,} annotations; export it with fewer.")
