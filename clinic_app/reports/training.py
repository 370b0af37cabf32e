"""`manage.py train edit`: the X-ray model from Open-i's reports, and the EEG model from our starter sentences."""

from collections.abc import Sequence
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import orjson
from tqdm import tqdm

from ml.clara.composing import compose, random_anchors
from ml.clara.examples import Study
from ml.clara.reports import PastReport
from ml.clara.training import train_edit_model
from ml.eeg.analysis import analyse_recording
from ml.eeg.simulation import simulate_recording
from ml.errors import BadInput
from ml.studies import Modality
from ml.xray.analysis import analyse_films
from ml.xray.reading import read_film

XRAY_EPOCHS, XRAY_COMPOSED = 16, 200
EEG_EPOCHS, EEG_RECORDINGS, EEG_COMPOSED, EEG_HELD_OUT = 5, 120, 900, 40


def train(data: Path, output: Path) -> None:
    training, validation = (open_i_studies(data / "xray" / "open-i", split) for split in ("train", "validation"))
    train_xray(training, validation, output)
    train_eeg(output)


def train_xray(training: Sequence[Study], validation: Sequence[Study], output: Path) -> None:
    random = Random(0)
    # These teach the network the starter sentences, which are all that a new clinic has.
    composed = [
        Study(compose(Modality.XRAY, random_anchors(Modality.XRAY, random), random)) for _ in range(XRAY_COMPOSED)
    ]
    train_edit_model(Modality.XRAY, [*training, *composed], validation, epochs=XRAY_EPOCHS).save(output)


def train_eeg(output: Path) -> None:
    random = Random(0)
    recordings = []
    with TemporaryDirectory() as folder:
        for seed in tqdm(range(EEG_RECORDINGS), "Simulated EEGs"):
            anchors = random_anchors(Modality.EEG, random)
            simulate_recording(path := Path(folder, "recording.edf"), seed=seed, findings=anchors)
            recordings.append((anchors, analyse_recording(path).embedding))
    studies = [
        Study(compose(Modality.EEG, anchors, random), embedding)
        for anchors, embedding in random.choices(recordings, k=EEG_HELD_OUT + EEG_COMPOSED)
    ]
    train_edit_model(Modality.EEG, studies[EEG_HELD_OUT:], studies[:EEG_HELD_OUT], epochs=EEG_EPOCHS).save(output)


def open_i_studies(folder: Path, split: str) -> list[Study]:
    """A report with no frontal film has no embedding."""
    rows: list[dict[str, Any]] = [orjson.loads(line) for line in (folder / "reports.jsonl").read_bytes().splitlines()]
    rows = [row for row in rows if row["split"] == split and (row["findings"] or row["impression"])]
    if not rows:
        raise BadInput(f"reports.jsonl has no report whose split is {split}; training needs some.")
    films = {row["id"]: folder / row["images"][0] for row in rows if row["images"] and "frontal" in row["images"][0]}
    analyses = analyse_films(map(read_film, tqdm(films.values(), f"Films, {split}")))
    embeddings = {key: analysis.embedding for key, analysis in zip(films, analyses, strict=True)}
    return [
        Study(
            PastReport(row["id"], row["findings"], row["impression"], tuple(row["anchors"])),
            embeddings.get(row["id"], ()),
        )
        for row in rows
    ]
