from pathlib import Path
from typing import Any

from clinic_app.jobs.commands import ImportCommand
from clinic_app.jobs.models import Job
from clinic_app.trials import actions


class Command(ImportCommand):
    help = "Import trials from ClinicalTrials.gov JSON or XML, or criteria from .txt files. The worker screens them."

    def submit(self, *, paths: list[Path], **options: Any) -> Job:
        return actions.import_trials(by=self.operator, paths=paths, enqueue=False)
