"""The labelled films that training reads. Open-i's `test` split is never among them."""

import csv
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from ml.datasets import open_i_rows
from ml.errors import BadInput

NIH_ANCHORS = {
    "No Finding": ("No Finding",),
    "Atelectasis": ("Atelectasis",),
    "Cardiomegaly": ("Cardiomegaly",),
    "Consolidation": ("Consolidation", "Airspace Opacity"),
    "Edema": ("Edema",),
    "Effusion": ("Pleural Effusion",),
    "Infiltrate": ("Airspace Opacity",),
    "Infiltration": ("Airspace Opacity",),
    "Mass": ("Lung Lesion",),
    "Nodule": ("Lung Lesion",),
    "Pleural_Thickening": ("Pleural Other",),
    "Pneumonia": ("Pneumonia", "Airspace Opacity"),
    "Pneumothorax": ("Pneumothorax",),
}
VALIDATE_ONE_NIH_PATIENT_IN = 6


class Role(StrEnum):
    TRAIN = "train"
    VALIDATION = "validation"
    EXTRA = "extra"  # From another hospital: it shapes the features, but not the probabilities.


@dataclass(frozen=True)
class Example:
    """`codes` are MeSH headings and qualifiers, which serve as auxiliary labels."""

    path: Path
    role: Role
    anchors: frozenset[str]
    codes: frozenset[str] = frozenset()


def read_examples(folder: Path) -> list[Example]:
    """From `open-i/` and `nih/`, either of which will do alone."""
    open_i = _open_i(folder / "open-i") if (folder / "open-i").is_dir() else []
    nih = _nih(folder / "nih", alone=not open_i) if (folder / "nih").is_dir() else []
    if not {Role.TRAIN, Role.VALIDATION} <= {example.role for example in open_i + nih}:
        raise BadInput(f"Training needs train and validation films in {folder}/open-i or {folder}/nih.")
    return open_i + nih


def _open_i(folder: Path) -> list[Example]:
    return [
        Example(
            folder / image,
            Role(report["split"]),
            frozenset(report["anchors"]),
            frozenset(code for heading in report["mesh"] for code in heading.split("/")),
        )
        for report in open_i_rows(folder, Role.TRAIN, Role.VALIDATION)
        for image in report["images"]
        if "frontal" in image
    ]


def _nih(folder: Path, *, alone: bool) -> list[Example]:
    examples = []
    with (folder / "labels.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            own_role = Role.TRAIN if int(row["patient_id"]) % VALIDATE_ONE_NIH_PATIENT_IN else Role.VALIDATION
            labels = f"{row['labels_nlp']}|{row['labels_radiologist_box']}".split("|")
            anchors = frozenset(anchor for label in labels for anchor in NIH_ANCHORS.get(label, ()))
            examples.append(Example(folder / row["path"], own_role if alone else Role.EXTRA, anchors))
    return examples
