"""`manage.py train edit`: the X-ray model from Open-i's reports, and the EEG model from our starter sentences."""

from collections.abc import Sequence
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import orjson
from tqdm import tqdm

from ml.clara.composing import compose, random_anchors
from ml.clara.examples import Study
from ml.clara.fitting import Round
from ml.clara.reports import PastReport
from ml.clara.training import train_edit_model
from ml.eeg.analysis import analyse_recording
from ml.eeg.simulation import simulate_recording
from ml.eeg.waveforms import EVENTS
from ml.errors import BadInput
from ml.studies import Modality
from ml.xray.analysis import analyse_films
from ml.xray.reading import read_film

XRAY_ROUNDS = (Round(10), Round(6, embedding_epochs=2, learning_rate=3e-3))
XRAY_COMPOSED = 200
EEG_ROUNDS = (Round(5, embedding_epochs=2),)
EEG_RECORDINGS, EEG_COMPOSED, EEG_HELD_OUT = 80, 640, 20


def train(data: Path, output: Path) -> None:
    training, validation = (with_embeddings(open_i_reports(data, split)) for split in ("train", "validation"))
    train_xray(training, validation, output)
    train_eeg(output)


def train_xray(training: Sequence[Study], validation: Sequence[Study], output: Path) -> None:
    random = Random(0)
    # These teach the network the starter sentences, which are all that a new clinic has.
    composed = [
        Study(compose(Modality.XRAY, random_anchors(Modality.XRAY, random), random)) for _ in range(XRAY_COMPOSED)
    ]
    train_edit_model(Modality.XRAY, [*training, *composed], validation, XRAY_ROUNDS).save(output)


def train_eeg(output: Path) -> None:
    random = Random(0)
    recordings = []
    with TemporaryDirectory() as folder:
        for seed in tqdm(range(EEG_RECORDINGS), "Simulated EEGs"):
            anchors = random_anchors(Modality.EEG, random)
            simulate_recording(path := Path(folder, "recording.edf"), seed=seed, findings=set(anchors) & set(EVENTS))
            recordings.append((anchors, analyse_recording(path).embedding))
    studies = [
        Study(compose(Modality.EEG, anchors, random), embedding)
        for anchors, embedding in random.choices(recordings, k=EEG_HELD_OUT + EEG_COMPOSED)
    ]
    train_edit_model(Modality.EEG, studies[EEG_HELD_OUT:], studies[:EEG_HELD_OUT], EEG_ROUNDS).save(output)


def open_i_reports(data: Path, split: str) -> list[tuple[PastReport, Path | None]]:
    """Each report of the split, and its frontal film if it has one."""
    folder = data / "xray" / "open-i"
    rows = map(orjson.loads, (folder / "reports.jsonl").read_bytes().splitlines())
    reports = [
        (
            PastReport(row["id"], row["findings"], row["impression"], tuple(row["anchors"])),
            next((folder / image for image in row["images"] if "frontal" in image), None),
        )
        for row in rows
        if row["split"] == split and (row["findings"] or row["impression"])
    ]
    if not reports:
        raise BadInput(f"reports.jsonl has no report whose split is {split}; add some.")
    return reports


def with_embeddings(reports: Sequence[tuple[PastReport, Path | None]]) -> list[Study]:
    films = tqdm([film for _, film in reports if film], "Films")
    analyses = iter(analyse_films(map(read_film, films)))
    return [Study(report, next(analyses).embedding if film else ()) for report, film in reports]
