"""Stored values to grey levels: DICOM's modality transform, then its window or table, then polarity."""

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset

from ml.xray.film import Film

# Burnt-in labels and dead pixels would otherwise set the window.
AUTO_WINDOW_PERCENTILES = (0.1, 99.9)
AUTO_WINDOW_SAMPLES = 250_000


def dicom_film(stored: NDArray[np.integer], dataset: Dataset) -> Film:
    lowest = int(stored.min())
    values = _modality_transform(np.arange(lowest, int(stored.max()) + 1, dtype=float), dataset)
    curve = _own_curve(values, dataset)
    if curve is None:
        sample = _without_padding(_sample(stored), dataset)
        curve = _stretched(values, _modality_transform(sample.astype(float), dataset))
    # MONOCHROME1 and an INVERSE shape describe the same, single inversion.
    if dataset.PhotometricInterpretation == "MONOCHROME1" or dataset.get("PresentationLUTShape") == "INVERSE":
        curve = 1 - curve
    # Signed values wrap round twice, and so come out right.
    levels = np.subtract(stored, np.uint16(lowest % 2**16), dtype=np.uint16, casting="unsafe")
    return Film(levels, curve.astype(np.float32))


def auto_windowed(stored: NDArray[np.uint16]) -> Film:
    """For pictures deeper than 8 bits, which carry no window."""
    return Film(stored, _stretched(np.arange(int(stored.max()) + 1), _sample(stored)).astype(np.float32))


def numbers(dataset: Dataset, keyword: str) -> list[float]:
    """An element that may hold one number, several, or nothing usable."""
    try:
        return [float(value) for value in np.atleast_1d(dataset.get(keyword, []))]
    except (TypeError, ValueError):
        return []


def _modality_transform(stored: NDArray, dataset: Dataset) -> NDArray:
    if table := _first_table(dataset, "ModalityLUTSequence"):
        return _looked_up(stored, table, dataset)
    slope, intercept = numbers(dataset, "RescaleSlope") or [1], numbers(dataset, "RescaleIntercept") or [0]
    return stored * (slope[0] or 1) + intercept[0]


def _own_curve(values: NDArray, dataset: Dataset) -> NDArray | None:
    """Brightness from 0 to 1 by the file's first table or window, if it has one."""
    if table := _first_table(dataset, "VOILUTSequence"):
        shown = _looked_up(values, table, dataset)
        return _run_on(shown / max(2 ** table.LUTDescriptor[2] - 1, shown.max()))
    centres, widths = numbers(dataset, "WindowCenter"), numbers(dataset, "WindowWidth")
    if not centres or not widths or not widths[0] > 0:
        return None
    centre, width = centres[0], widths[0]
    match dataset.get("VOILUTFunction"):
        case "SIGMOID":
            return 0.5 + np.tanh(2 * (values - centre) / width) / 2
        case "LINEAR_EXACT":
            return (values - centre) / width + 0.5
        case _ if width <= 1:
            return (values > centre - 0.5).astype(float)
        case _:
            return (values - (centre - 0.5)) / (width - 1) + 0.5


def _run_on(curve: NDArray) -> NDArray:
    """A rising table's flat black and white ends, sloped on outwards so that their levels stay apart."""
    black, white = np.cumprod(curve <= 0).sum(), np.cumprod(curve[::-1] >= 1).sum()
    places = np.arange(len(curve))
    return curve + (places - places.clip(black - 1, len(curve) - white)) / max(1, len(curve) - white - black)


def _first_table(dataset: Dataset, keyword: str) -> Dataset | None:
    """Some machines write a table with nothing in it."""
    return next((table for table in dataset.get(keyword) or [] if table.get("LUTData")), None)


def _looked_up(values: NDArray, table: Dataset, dataset: Dataset) -> NDArray:
    entries, first, _bits = table.LUTDescriptor
    entries = entries % 2**16 or 2**16
    if dataset.get("PixelRepresentation") == 1 and first >= 2**15:
        first -= 2**16
    outputs = table.LUTData
    if isinstance(outputs, bytes):
        order = ">" if dataset.original_encoding[1] is False else "<"
        outputs = np.frombuffer(outputs, "u1" if len(outputs) < 2 * entries else f"{order}u2")
    return np.asarray(outputs, float)[np.clip(values - first, 0, len(outputs) - 1).astype(int)]


def _sample(stored: NDArray) -> NDArray:
    step = 1 + int((stored.size / AUTO_WINDOW_SAMPLES) ** 0.5)
    return stored[::step, ::step].ravel()


def _without_padding(sample: NDArray, dataset: Dataset) -> NDArray:
    limits = numbers(dataset, "PixelPaddingValue") + numbers(dataset, "PixelPaddingRangeLimit")
    exposed = sample[(sample < min(limits)) | (sample > max(limits))] if limits else sample
    return exposed if exposed.size else sample


def _stretched(values: NDArray, sample: NDArray) -> NDArray:
    low, high = np.percentile(sample, AUTO_WINDOW_PERCENTILES)
    return (values - low) / (high - low or 1)
