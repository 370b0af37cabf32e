"""CPU time to analyse films and EEGs, each beside a plain way of doing the same.

python -m benchmarks.studies
"""

import resource
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import edfio
import numpy as np
import torch
from PIL import Image
from pydicom import dcmread
from pydicom.data import get_testdata_file
from pydicom.pixels import apply_voi_lut
from scipy.signal import butter, sosfiltfilt

from ml.eeg.analysis import analyse_recording
from ml.eeg.pages import read_page
from ml.eeg.simulation import simulate_recording
from ml.xray.analysis import analyse_films
from ml.xray.network import pretrained_layers
from ml.xray.reading import FilmReader

FILMS = 40


def cpu_seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """Counts child processes that have ended, such as the film decoder."""

    def so_far() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start = so_far()
    for _ in range(repeats):
        work()
    return (so_far() - start) / repeats


def films() -> None:
    path, layers = Path(str(get_testdata_file("RG1_UNCR.dcm", download=False))), pretrained_layers()

    def ours(count: int) -> None:
        reader = FilmReader()
        analyse_films(reader.read(path) for _ in range(count))
        reader.close()

    @torch.inference_mode()
    def plain() -> None:
        dataset = dcmread(path)
        square = Image.fromarray(apply_voi_lut(dataset.pixel_array, dataset).astype(np.float32)).resize((224, 224))
        layers(torch.tensor(np.asarray(square) / 2**15).expand(1, 3, -1, -1))

    ours(1)
    plain()
    each, baseline = cpu_seconds(lambda: ours(FILMS)) / FILMS, cpu_seconds(plain, FILMS)
    report("A 1,955 by 1,841 DICOM, read and analysed", each, "pydicom and DenseNet-121 in a loop", baseline)


def eeg(minutes: int, folder: Path) -> None:
    path = folder / f"{minutes}.edf"
    simulate_recording(path, seed=0, seconds=60 * minutes)

    def plain() -> None:
        band = butter(4, (1, 70), "bandpass", fs=200, output="sos")
        for signal in edfio.read_edf(path).signals:
            sosfiltfilt(band, signal.data)

    analyse_recording(path)
    whole, name = cpu_seconds(plain), "reading and filtering the file"
    report(f"A page of a {minutes}-minute EEG", cpu_seconds(lambda: read_page(path, 30 * minutes), 20), name, whole)
    report(f"A {minutes}-minute EEG, analysed", cpu_seconds(lambda: analyse_recording(path)), name, whole)


def report(what: str, seconds: float, baseline_name: str, baseline: float) -> None:
    print(f"{what}: {1000 * seconds:.0f} ms, {seconds / baseline:.2f} of the time of {baseline_name}")


if __name__ == "__main__":
    torch.set_num_threads(1)
    films()
    with TemporaryDirectory() as scratch:
        for length in (2, 30):
            eeg(length, Path(scratch))
