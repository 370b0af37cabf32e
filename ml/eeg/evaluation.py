"""Checks the EEG anchors against the public recordings."""

import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from edfio import Edf, EdfSignal
from numpy.typing import NDArray

from ml.auroc import auroc
from ml.datasets import unpacked_eegs
from ml.eeg import slowing
from ml.eeg.analysis import CANDIDATES_ONLY, analyse_recording
from ml.eeg.edf import read_edf
from ml.eeg.findings import ABNORMAL
from ml.eeg.measuring import INTERVAL_SECONDS, measure
from ml.eeg.simulation import simulate_recording
from ml.eeg.sleep import State, states_of
from ml.figures import Setup, Table
from ml.studies import Analysis

HEALTHY, ALZHEIMERS = "fsu-alzheimer/Healthy*closed.edf", "fsu-alzheimer/AD*closed.edf"
GROUPS = {
    "Healthy adults, eyes closed": "eegmat/*.edf",
    "Healthy elderly, eyes closed, 8 s": HEALTHY,
    "Healthy elderly, eyes open, 8 s": "fsu-alzheimer/Healthy*open.edf",
    "Alzheimer's, eyes closed, 8 s": ALZHEIMERS,
    "Alzheimer's, eyes open, 8 s": "fsu-alzheimer/AD*open.edf",
    "A seizure, bipolar": "chbmit/*_Seizure.edf",
    "A seizure, eight channels": "michigan-seizure/*.edf",
    "Between seizures": "chbmit/*NonSeizure.edf",
    "Sleep, one channel": "dreams/*.edf",
}
EXCERPTS = {"1 to 4 (set the thresholds)": range(1, 5), "5 to 8 (held out)": range(5, 9)}
SIMULATIONS, FIRST_SEED = 20, 100
WAKE, STAGE_ONE, SECONDS_A_STAGE = 5, 3, 5


@dataclass(frozen=True, eq=False)
class Excerpt:
    """Half an hour of DREAMS. `stages` has one for each 30 s, and `spindles` is [marks, (start, end)]."""

    path: Path
    stages: NDArray
    spindles: NDArray


def anchors(setup: Setup) -> Iterator[Table]:
    with unpacked_eegs(setup.data, "eegmat", "fsu-alzheimer", "chbmit", "michigan-seizure", "dreams") as folder:
        excerpts = dreams(setup.data, folder)
        paths = {name: sorted(folder.glob(files))[: setup.limit] for name, files in GROUPS.items()}
        rows = [_anchors_row(name, [analyse_recording(path) for path in group]) for name, group in paths.items()]
        yield Table("EEG anchors", ["Recordings", "Number", "Any abnormal", "Proposed", "Candidates"], rows)
        yield _network_table(sorted(folder.glob(ALZHEIMERS))[: setup.limit], sorted(folder.glob(HEALTHY)))
        header = ["DREAMS excerpts", "Spindle precision", "Recall", "F1", "Sleep or wake right", "Drowsiness F1"]
        yield Table("Sleep", header, [[name, *_sleep_row([excerpts[n] for n in e])] for name, e in EXCERPTS.items()])
    yield _simulation_table(setup.limit or SIMULATIONS)


def dreams(data: Path, folder: Path) -> dict[int, Excerpt]:
    """By number, each written as EDF beside its text. Spindles are the union of the experts' marks."""
    excerpts = {}
    with (data / "eeg" / "recordings.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["path"].startswith("dreams/")]
    for row in rows:
        text, rate_hz, seconds = folder / row["path"], float(row["rate_hz"]), int(float(row["seconds"]))
        samples = np.loadtxt(text, skiprows=1)[: int(rate_hz * seconds)]
        signal = EdfSignal(samples, rate_hz, label=row["note"].strip("[]"), physical_dimension="uV")
        Edf([signal]).write(path := text.with_suffix(".edf"))
        stages = np.loadtxt(text.with_name(f"Hypnogram_{text.name}"), skiprows=1)[: seconds // SECONDS_A_STAGE]
        commonest = [Counter(part).most_common(1)[0][0] for part in np.split(stages, seconds // INTERVAL_SECONDS)]
        marks = np.concatenate([np.loadtxt(p, skiprows=1) for p in text.parent.glob(f"Visual_*_{text.name}")])
        excerpts[int(text.stem[-1])] = Excerpt(path, np.array(commonest), _union(marks.cumsum(axis=1)))
    return excerpts


def detect_sleep(excerpt: Excerpt) -> tuple[NDArray, NDArray]:
    """Our state for each 30 s, and our spindles."""
    measured = measure(read_edf(excerpt.path))
    intervals = measured.intervals if measured else []
    spindles = [(s.start_seconds, s.start_seconds + s.seconds) for each in intervals for s in each.spindles]
    return states_of(intervals), np.reshape(spindles, (-1, 2))


def spindle_figures(excerpts: Sequence[Excerpt], detections: Sequence[NDArray]) -> tuple[float, float, float]:
    """Precision, recall and F1. A mark and a detection that overlap are paired, each at most once."""
    pairs = 0
    for excerpt, found in zip(excerpts, detections, strict=True):
        overlap = (found[:, :1] < excerpt.spindles[:, 1]) & (found[:, 1:] > excerpt.spindles[:, 0])
        pairs += len({row.argmax() for row in overlap if row.any()})
    claimed, marked = sum(map(len, detections)), sum(len(excerpt.spindles) for excerpt in excerpts)
    return pairs / max(1, claimed), pairs / marked, 2 * pairs / (claimed + marked)


def _anchors_row(name: str, analyses: Sequence[Analysis]) -> list[str | int]:
    def tally(found: Iterator[str]) -> str:
        return ", ".join(f"{anchor} {count}" for anchor, count in Counter(found).most_common())

    abnormal = sum(not set(ABNORMAL).isdisjoint(a.suggested + a.candidates) for a in analyses)
    proposed, candidates = (x for a in analyses for x in a.suggested), (x for a in analyses for x in a.candidates)
    return [name, len(analyses), abnormal, tally(proposed), tally(candidates)]


def _network_table(patients: list[Path], controls: list[Path]) -> Table:
    """Whether the network earns its place in the slowing score. A clip with no score ranks lowest."""
    ill = [True] * len(patients) + [False] * len(controls)
    clips = [measured.intervals for path in patients + controls if (measured := measure(read_edf(path)))]
    scores = {
        "Spectrum alone": [slowing.generalized(clip, with_network=False).logit for clip in clips],
        "Network alone": [clip[0].slowing_logit for clip in clips],
        "As shipped": [analyse_recording(path).anchors["Generalized Slowing"] or 0 for path in patients + controls],
    }
    rows: list[list[str | float]] = [[name, auroc(ill, values)] for name, values in scores.items()]
    return Table("Alzheimer's against controls, eyes closed", ["Slowing score", "AUROC"], rows)


def _simulation_table(count: int) -> Table:
    found = {}
    with TemporaryDirectory() as folder:
        for anchor in CANDIDATES_ONLY:
            paths = [Path(folder, f"{anchor} {number}") for number in range(count)]
            for seed, path in enumerate(paths, FIRST_SEED):
                # Vertex waves are looked for only in sleep, which has them.
                simulate_recording(path, seed=seed, findings=["Sleep" if anchor == "Vertex Waves" else anchor])
            found[anchor] = sum(anchor in analyse_recording(path).candidates for path in paths)
    return Table(
        "Simulated recordings", ["Candidate", "Recordings", "Found"], [[a, count, n] for a, n in found.items()]
    )


def _sleep_row(excerpts: Sequence[Excerpt]) -> list[float]:
    each, detections = zip(*map(detect_sleep, excerpts), strict=True)
    states, stages = np.concatenate(each), np.concatenate([excerpt.stages for excerpt in excerpts])
    drowsy, stage_one = states == State.DROWSY, stages == STAGE_ONE
    right = float(np.mean((states == State.AWAKE) == (stages == WAKE)))
    return [
        *spindle_figures(excerpts, detections),
        right,
        2 * (drowsy & stage_one).sum() / (drowsy.sum() + stage_one.sum()),
    ]


def _union(spans: NDArray) -> NDArray:
    merged: list[list[float]] = []
    for start, end in sorted(spans.tolist()):
        if merged and start <= merged[-1][1]:
            merged[-1][1] = max(end, merged[-1][1])
        else:
            merged.append([start, end])
    return np.array(merged)
