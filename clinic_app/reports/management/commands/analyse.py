import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from tqdm import tqdm

from clinic_app.commands import PlainCommand
from ml.errors import BadInput
from ml.studies import Analysis
from ml.study_analysis import analyse_files

PRINTED = ("suggested", "candidates", "measurements", "words", "events", "remark")


class Command(PlainCommand):
    help = "Print the anchors of each X-ray or EEG file, as JSON Lines in the order given."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("files", nargs="+", metavar="FILE", help="DICOM, PNG, JPEG, EDF or another EEG format")

    def handle(self, *, files: list[str], **options: Any) -> None:
        outcomes = analyse_files([Path(name) for name in files])
        for name, outcome in zip(tqdm(files, unit="file", disable=None), outcomes, strict=True):
            self.stdout.write(json.dumps({"file": name} | _fields(outcome)))
            self.stdout.flush()


def _fields(outcome: Analysis | BadInput) -> dict[str, Any]:
    if isinstance(outcome, BadInput):
        return {"error": str(outcome)}
    anchors, fields = {name: score and round(score, 5) for name, score in outcome.anchors.items()}, outcome.to_json()
    return {"modality": outcome.modality, "anchors": anchors} | {name: fields[name] for name in PRINTED}
