"""Fit a modality's anchor classifier to labels read from reports."""

from collections.abc import Callable, Iterable
from pathlib import Path

from clinic_app.reports.training.reported import Reported, has_public_layout, in_folder
from ml.clara.training.labels import labels_of
from ml.site_anchors import train_anchors
from ml.studies import LabelledStudy, Modality


def from_folder(modality: Modality, data: Path, output: Path, rebuild: Callable[[Path, Path], object]) -> str | None:
    """The public data sets `rebuild` the whole encoder."""
    if has_public_layout(data):
        rebuild(data, output)
        return None
    with in_folder(data) as reported:
        return from_reports(modality, reported, output)


def from_reports(modality: Modality, reported: Iterable[Reported], output: Path) -> str:
    studies = [
        LabelledStudy(one.path, labels.stated, one.patient, labels.doubted)
        for one in reported
        if one.modality == modality and one.path
        for labels in [labels_of(modality, one.report)]
    ]
    return train_anchors(modality, studies, output)
