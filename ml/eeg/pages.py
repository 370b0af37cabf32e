"""A page of trace for the viewer."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ml.eeg.montages import HEART, Montage, as_recorded, derive, montages_of
from ml.eeg.recording import Annotation, Recording
from ml.eeg.windows import Band, read_window
from ml.errors import BadInput

USUAL_BAND = Band(1, 70)
MAX_DISPLAY_RATE_HZ = 256.0
MAX_PAGE_SECONDS = 60


@dataclass(frozen=True, eq=False)
class Page:
    """`microvolts` is [channels, samples], positive as recorded, and NaN in a gap or past the end.

    A channel whose `calibrated` is false is in the file's own numbers. Annotations are timed from the
    start of the recording.
    """

    labels: tuple[str, ...]
    microvolts: NDArray[np.float32]
    rate_hz: float
    annotations: tuple[Annotation, ...]
    calibrated: tuple[bool, ...]
    montage: Montage


def read_page(
    recording: Recording,
    start_seconds: float = 0,
    seconds: float = 10,
    montage: str = Montage.BIPOLAR,
    band: Band = USUAL_BAND,
) -> Page:
    """Filtered to `band`, with any ECG last.

    If the file does not allow `montage`, the page is in the best one that it does allow, and says which.
    """
    if not 0 <= start_seconds < recording.seconds:
        raise BadInput(f"The recording lasts {recording.seconds:g} s; choose a time within it.")
    if not 0 < seconds <= MAX_PAGE_SECONDS:
        raise BadInput(f"A page holds up to {MAX_PAGE_SECONDS} s; choose a length within that.")
    if montage not in list(Montage):
        raise BadInput(f"Choose one of these montages: {', '.join(Montage)}.")
    allowed = montages_of(recording)
    shown = Montage(montage) if montage in allowed else allowed[0]

    parts = [derive(recording, shown)]
    calibrated = [signal.calibrated for signal in recording.signals]
    if shown is not Montage.AS_RECORDED:
        heart = [signal for signal in recording.signals if HEART.search(signal.label)]
        calibrated = [True] * len(parts[0].labels) + [signal.calibrated for signal in heart]
        parts += [as_recorded(heart)] if heart else []
    rate_hz = min(MAX_DISPLAY_RATE_HZ, max(signal.rate_hz for signal in parts[0].signals))
    windows = [read_window(recording, part, start_seconds, seconds, rate_hz, band) for part in parts]
    return Page(
        labels=tuple(label for part in parts for label in part.labels),
        microvolts=np.concatenate(windows),
        rate_hz=rate_hz,
        annotations=tuple(
            note
            for note in recording.annotations
            if start_seconds - note.duration_seconds <= note.onset_seconds < start_seconds + seconds
        ),
        calibrated=tuple(calibrated),
        montage=shown,
    )
