from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from clinic_app.jobs.commands import ImportCommand
from clinic_app.jobs.models import Job
from clinic_app.patients import actions


class Command(ImportCommand):
    help = "Import patient records: FHIR R4 bundles or NDJSON, and plain-text notes."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--origin", default="", help="the sending system's name, to keep its ids apart from others'"
        )

    def submit(self, *, paths: list[Path], **options: Any) -> Job:
        return actions.import_records(by=self.operator, paths=paths, origin=options["origin"], enqueue=False)
