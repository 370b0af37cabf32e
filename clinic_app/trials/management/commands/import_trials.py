from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from clinic_app.jobs.commands import ImportCommand
from clinic_app.jobs.models import Job
from clinic_app.trials import actions
from clinic_app.trials.management.teams import add_team_option, team_named


class Command(ImportCommand):
    help = (
        "Import trials from ClinicalTrials.gov JSON, XML or CSV, or criteria from .txt files. The worker screens them."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        add_team_option(parser)

    def submit(self, *, paths: list[Path], **options: Any) -> Job:
        return actions.import_trials(by=self.operator, paths=paths, team=team_named(options["team"]), enqueue=False)
