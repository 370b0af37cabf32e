"""What an encoder makes of a study, and the anchor words of each modality."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any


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
class Event:
    """A place on an EEG's trace. `anchor` is an anchor, "Posterior Rhythm", "High Voltage" or "Bad Channel"."""

    anchor: str
    start_seconds: float
    seconds: float
    channels: tuple[str, ...] = ()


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
    # Anchors to look for, from detectors checked only on simulation. They are never proposed or pre-selected.
    candidates: tuple[str, ...] = ()
    # Measurements that are words, such as {"focal_slowing_side": "left"}.
    words: Mapping[str, str] = field(default_factory=dict)
    events: tuple[Event, ...] = ()
    # The procedures that an EEG's annotations name: "photic stimulation", "hyperventilation".
    procedures: tuple[str, ...] = ()
    # Where a film spoke for each anchor: a square grid over the whole picture, row by row, from 0 to 100.
    heat: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    view: int = 0  # Which of the study's files was analysed.
    spectrogram: str = ""  # A PNG in base64; `ml.eeg.spectrogram` gives its layout.

    def unassessed(self, why: str) -> "Analysis":
        return replace(self, remark=f"{why} Nothing was assessed. {self.remark}".strip())

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"events": [vars(event) for event in self.events]}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Analysis":
        fields: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in stored.items()}
        fields["modality"] = Modality(stored["modality"])
        order = {anchor: place for place, anchor in enumerate(ANCHORS[fields["modality"]])}  # A database may sort keys.
        fields["anchors"] = dict(sorted(stored["anchors"].items(), key=lambda pair: order.get(pair[0], len(order))))
        fields["events"] = tuple(Event(**e | {"channels": tuple(e["channels"])}) for e in stored["events"])
        fields["heat"] = {anchor: tuple(grid) for anchor, grid in stored["heat"].items()}
        return cls(**fields)


@dataclass(frozen=True)
class LabelledStudy:
    """A file, and the anchors that its report states. One patient's studies are never split to validate."""

    path: Path
    anchors: frozenset[str]
    patient: str = ""
    doubted: frozenset[str] = frozenset()  # Hedged or unknown: the study is neither a case of these nor a control.
