from pathlib import Path

from clinic_app.reports.training import anchors, reported
from ml.eeg import training
from ml.studies import Modality


def train(data: Path, output: Path) -> str | None:
    return anchors.from_folder(Modality.EEG, data, output, training.train)


def train_on_site(output: Path) -> str:
    return anchors.from_reports(Modality.EEG, reported.at_this_clinic(Modality.EEG), output)
