"""What an encoder makes of a study, and the anchor words of each modality."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum


class Modality(StrEnum):
    XRAY = "xray"
    EEG = "eeg"


ANCHORS: Mapping[Modality, tuple[str, ...]] = {
    Modality.XRAY: (
        "No Finding",
        "Enlarged Cardiomediastinum",
        "Cardiomegaly",
        "Lung Lesion",
        "Airspace Opacity",
        "Edema",
        "Consolidation",
        "Pneumonia",
        "Atelectasis",
        "Pneumothorax",
        "Pleural Effusion",
        "Pleural Other",
        "Fracture",
    ),
    Modality.EEG: (
        "Normality",
        "Sleep",
        "Generalized Slowing",
        "Focal Slowing",
        "Epileptiform Discharges",
        "Drowsiness",
        "Spindles",
        "Vertex Waves",
        "Seizure",
    ),
}


@dataclass(frozen=True)
class Analysis:
    """`anchors` has every anchor of the modality, with `None` for one that was not assessed.

    `embedding` is empty where the encoder does not apply, and `remark` then says why.
    """

    modality: Modality
    anchors: Mapping[str, float | None]
    suggested: tuple[str, ...] = ()
    embedding: tuple[float, ...] = ()
    measurements: Mapping[str, float] = field(default_factory=dict)
    remark: str = ""
