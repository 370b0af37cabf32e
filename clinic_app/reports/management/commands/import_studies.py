from pathlib import Path
from typing import Any

from clinic_app.jobs.commands import ImportCommand
from clinic_app.jobs.models import Job
from clinic_app.reports import actions


class Command(ImportCommand):
    help = "Put films and EEGs on the worklist, and analyse them. A CSV manifest among them says whose they are."

    def submit(self, *, paths: list[Path], **options: Any) -> Job:
        return actions.import_studies(paths=paths, by=self.operator, enqueue=False)
