from pathlib import Path

from clinic_app.reports.training import anchors, reported
from ml.studies import Modality
from ml.xray import training


def train(data: Path, output: Path) -> str | None:
    return anchors.from_folder(Modality.XRAY, data, output, training.train)


def train_on_site(output: Path) -> str:
    return anchors.from_reports(Modality.XRAY, reported.at_this_clinic(Modality.XRAY), output)
