from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from clinic_app.jobs.commands import ImportCommand
from clinic_app.jobs.models import Job
from clinic_app.reports import actions
from clinic_app.reports.models import MODALITIES


class Command(ImportCommand):
    help = "Import past reports (JSON Lines, CSV, text files, Open-i XML) for completion to learn from."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--modality", required=True, choices=MODALITIES, help="of reports whose file does not say")

    def submit(self, *, paths: list[Path], **options: Any) -> Job:
        return actions.import_reports(paths=paths, modality=options["modality"], by=self.operator, enqueue=False)
