"""Checks the EEG anchors against the public recordings.

python -m benchmarks.eeg_anchors DATA
"""

import csv
import sys
import tarfile
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from edfio import Edf, EdfSignal

from ml.auroc import auroc
from ml.eeg.analysis import analyse_recording
from ml.eeg.edf import read_recording
from ml.eeg.measuring import measure
from ml.studies import Analysis

GROUPS = {
    "Healthy adults": "eegmat/*.edf",
    "Healthy elderly, eyes closed": "fsu-alzheimer/Healthy*closed.edf",
    "Healthy elderly, eyes open": "fsu-alzheimer/Healthy*open.edf",
    "Alzheimer's, eyes closed": "fsu-alzheimer/AD*closed.edf",
    "Alzheimer's, eyes open": "fsu-alzheimer/AD*open.edf",
    "With a seizure": "chbmit/*_Seizure.edf",
    "With a seizure, eight channels": "michigan-seizure/*.edf",
    "Between seizures": "chbmit/*NonSeizure.edf",
    "Sleep": "dreams/*.edf",
}
SLOWING = "Generalized Slowing"


def unpack(data: Path, folder: Path) -> None:
    for name in ("eegmat", "fsu-alzheimer", "chbmit", "michigan-seizure", "dreams"):
        with tarfile.open(data / f"{name}.tar.xz") as packed:
            packed.extractall(folder, filter="data")
    with (data / "recordings.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            if row["path"].startswith("dreams/"):
                path, label, rate_hz = folder / row["path"], row["note"].strip("[]"), float(row["rate_hz"])
                samples = np.loadtxt(path, skiprows=1)[: int(rate_hz * float(row["seconds"]))]
                signal = EdfSignal(samples, rate_hz, label=label, physical_dimension="uV")
                Edf([signal]).write(path.with_suffix(".edf"))


def slowing(patients: list[Analysis], controls: list[Analysis]) -> None:
    scores = np.array([analysis.anchors[SLOWING] for analysis in patients + controls], float)
    ill, assessed = np.arange(len(scores)) < len(patients), ~np.isnan(scores)
    print(f"Slowing, eyes closed: AUROC {auroc(ill[assessed], scores[assessed]):.2f} among those assessed, ", end="")
    print(f"{auroc(ill, np.nan_to_num(scores)):.2f} with the rest ranked lowest")


def spindles(folder: Path, excerpts: range) -> None:
    """A detection is right if it overlaps a spindle that either expert marked."""
    right, found = [], []
    for number in excerpts:
        marks = np.concatenate([np.loadtxt(p, skiprows=1) for p in folder.glob(f"Visual_*_excerpt{number}.txt")])
        measured = measure(read_recording(folder / f"excerpt{number}.edf"), lambda epoch: np.zeros(1))
        ours = np.reshape(measured.spindles_seconds if measured else [], (-1, 2))
        overlap = (ours[:, :1] < marks.sum(axis=1)) & (ours[:, 1:] > marks[:, 0])
        right += overlap.any(axis=1).tolist()
        found += overlap.any(axis=0).tolist()
    print(f"Spindles in excerpts {list(excerpts)}: precision {np.mean(right):.2f}, recall {np.mean(found):.2f}")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        unpack(Path(sys.argv[1], "eeg"), root := Path(scratch))
        results = {name: [analyse_recording(path) for path in root.glob(files)] for name, files in GROUPS.items()}
        for name, analyses in results.items():
            judged = sum(analysis.anchors[SLOWING] is not None for analysis in analyses)
            suggested = Counter(anchor for analysis in analyses for anchor in analysis.suggested)
            print(f"{name}: {len(analyses)} recordings, slowing assessed in {judged}, suggested {dict(suggested)}")
        slowing(results["Alzheimer's, eyes closed"], results["Healthy elderly, eyes closed"])
        spindles(root / "dreams", range(1, 5))
        spindles(root / "dreams", range(5, 9))
