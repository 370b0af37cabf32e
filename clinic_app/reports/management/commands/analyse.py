import json
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand
from tqdm import tqdm

from ml.errors import BadInput
from ml.studies import Analysis, Modality
from ml.study_files import modality_of

FILES_AT_ONCE = 16


class Command(BaseCommand):
    help = "Print the anchors of each X-ray or EEG file, as JSON Lines in the order given."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("files", nargs="+", metavar="FILE", help="DICOM, PNG, JPEG, EDF or BDF")

    def handle(self, *, files: list[str], **options: Any) -> None:
        with tqdm(total=len(files), unit="file", disable=None) as progress:
            for first in range(0, len(files), FILES_AT_ONCE):
                names = files[first : first + FILES_AT_ONCE]
                for name, outcome in zip(names, _outcomes([Path(name) for name in names]), strict=True):
                    self.stdout.write(json.dumps({"file": name} | _fields(outcome)))
                self.stdout.flush()
                progress.update(len(names))


def _outcomes(paths: Sequence[Path]) -> list[Analysis | BadInput]:
    from ml.xray.analysis import analyse_films
    from ml.xray.reading import read_film

    outcomes: dict[int, Analysis | BadInput] = {}
    films = {}
    for number, path in enumerate(paths):
        try:
            if modality_of(path) is Modality.XRAY:
                films[number] = read_film(path)
            else:
                from ml.eeg.analysis import analyse_recording

                outcomes[number] = analyse_recording(path)
        except BadInput as error:
            outcomes[number] = error
    outcomes.update(zip(films, analyse_films(films.values()), strict=True))
    return [outcomes[number] for number in range(len(paths))]


def _fields(outcome: Analysis | BadInput) -> dict[str, Any]:
    if isinstance(outcome, BadInput):
        return {"error": str(outcome)}
    return {
        "modality": outcome.modality,
        "anchors": {name: score and round(score, 5) for name, score in outcome.anchors.items()},
        "suggested": outcome.suggested,
        "measurements": outcome.measurements,
        "remark": outcome.remark,
    }
