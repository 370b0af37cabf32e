"""Taking in films, and analysing and paging EEGs, each beside a plain way of doing the same.

python -m benchmarks.studies [--films 1000] [--hours 24]

A thousand films need 7 GB of temporary space, and a day's EEG 0.7 GB. CPU time includes the decoding processes.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import django
import numpy as np

from ml.figures import Table

FILMS_IN_BASELINE = 100
PAGES = 40


def timed(work: Callable[[], object], each_of: int = 1) -> np.ndarray:
    """Wall-clock and CPU milliseconds."""

    def now() -> np.ndarray:
        return np.array([time.perf_counter(), time.process_time() + sum(os.times()[2:4])])

    start = now()
    work()
    return 1000 * (now() - start) / each_of


def write_films(folder: Path, count: int) -> list[Path]:
    """A 1,955 by 1,841 chest film, each time of another patient."""
    from pydicom import dcmread
    from pydicom.data import get_testdata_file
    from pydicom.uid import generate_uid

    film = dcmread(str(get_testdata_file("RG1_UNCR.dcm", download=False)))
    folder.mkdir(parents=True)
    for number in range(count):
        film.PatientID, film.PatientName, film.AccessionNumber = f"{folder.name}-{number}", f"Test^P{number}", ""
        film.StudyInstanceUID, film.SOPInstanceUID = generate_uid(), generate_uid()
        film.save_as(folder / f"{number}.dcm")
    os.sync()
    return sorted(folder.iterdir())


def plain_loop(paths: list[Path]) -> np.ndarray:
    import torch
    from PIL import Image
    from pydicom import dcmread
    from pydicom.pixels import apply_voi_lut
    from safetensors.torch import load_file
    from torchvision.models import densenet121

    from ml.runtime import pretrained_folder
    from ml.xray.network import PRETRAINED

    model = densenet121().eval()
    model.load_state_dict(load_file(pretrained_folder(PRETRAINED) / "model.safetensors"))

    @torch.inference_mode()
    def encode(some: list[Path]) -> None:
        for dataset in map(dcmread, some):
            square = Image.fromarray(apply_voi_lut(dataset.pixel_array, dataset).astype(np.float32)).resize((224, 224))
            model(torch.tensor(np.asarray(square) / 2**15).repeat(1, 3, 1, 1))

    encode(paths[:2])
    return timed(lambda: encode(paths), len(paths))


def films(count: int, folder: Path) -> list[list]:
    """The whole job, from files that an upload has left in the clinic's folder to analysed studies."""
    os.environ |= {"COHORTSCRIBE_DATA": str(folder / "clinic"), "DJANGO_SETTINGS_MODULE": "clinic_app.settings"}
    subprocess.run([sys.executable, "-m", "clinic_app", "migrate", "--verbosity", "0"], check=True)
    django.setup()
    from django.conf import settings

    from clinic_app.accounts.models import User
    from clinic_app.jobs import running
    from clinic_app.reports.actions import import_studies
    from clinic_app.reports.models import Study
    from ml.confinement import close_children

    def take_in(paths: list[Path]) -> None:
        running.run(import_studies(paths=[paths[0].parent], by=User.objects.operator(), enqueue=False).pk)
        close_children()  # A child's CPU time is counted when it ends.

    take_in(write_films(settings.SCRATCH_DIR / "first", 2))  # Loads the model, as the baseline's is loaded.
    paths = write_films(settings.SCRATCH_DIR / "upload", count)
    baseline = plain_loop(paths[:FILMS_IN_BASELINE])
    ours = timed(lambda: take_in(paths), count)
    assert Study.objects.filter(encoded__isnull=False, patient__isnull=False).count() == count + 2
    return [[f"A film, of {count:,}", *ours, "pydicom and DenseNet-121 in a loop", *(baseline / ours)]]


def eeg(path: Path, name: str, baseline: np.ndarray) -> tuple[list[list], float]:
    """Runs in a fresh process, whose peak memory in MB it also gives."""
    import orjson

    from ml.eeg.analysis import analyse_recording
    from ml.eeg.edf import read_edf
    from ml.eeg.network import trained_network
    from ml.eeg.pages import read_page

    def turn_pages() -> None:
        for start in np.random.default_rng(0).uniform(0, read_edf(path).seconds - 10, PAGES):
            orjson.dumps(read_page(read_edf(path), start).microvolts.round(2), option=orjson.OPT_SERIALIZE_NUMPY)

    trained_network()
    times = {"Open": timed(lambda: read_edf(path)), "A page of": timed(turn_pages, PAGES)}
    times["Analyse"] = timed(lambda: analyse_recording(path))
    rows = [[f"{what} {name}", *ms, "Reading and filtering all of it", *(baseline / ms)] for what, ms in times.items()]
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))
    return rows, int(peak.split()[1]) / 1024


def eegs(hours: int, folder: Path) -> list[list]:
    import edfio
    from scipy.signal import butter, sosfiltfilt

    from ml.eeg.edf import read_edf
    from ml.eeg.simulation import simulate_recording

    simulate_recording(short := folder / "short.edf", seed=0, findings=["Sleep", "Focal Slowing"], seconds=1800)
    content, header_bytes = short.read_bytes(), read_edf(short).header_bytes
    with (long := folder / "long.edf").open("wb") as file:
        file.write(content[:236] + b"%-8d" % (3600 * hours) + content[244:header_bytes])
        file.writelines([content[header_bytes:]] * (2 * hours))
    band = butter(4, (1, 70), "bandpass", fs=200, output="sos")
    half_hour = timed(lambda: [sosfiltfilt(band, signal.data) for signal in edfio.read_edf(short).signals])
    rows = []
    for path, name, halves in ((short, "a 30-minute EEG", 1), (long, f"a {hours}-hour EEG", 2 * hours)):
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            times, megabytes = fresh.submit(eeg, path, name, half_hour * halves).result()
        rows += times
        print(f"Peak memory for {name}: {megabytes:,.0f} MB")
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--films", type=int, default=1000, help="0 to skip")
    parser.add_argument("--hours", type=int, default=24, help="0 to skip")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        results = eegs(options.hours, Path(scratch)) if options.hours else []
        results += films(options.films, Path(scratch)) if options.films else []
    print(Table("Studies", ["Work", "ms", "CPU ms", "Baseline", "Times as fast", "By CPU time"], results))
