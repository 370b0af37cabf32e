from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from clinic_app.jobs.commands import ImportCommand
from clinic_app.jobs.models import Job
from clinic_app.trials import actions


class Command(ImportCommand):
    help = (
        "Import trials from ClinicalTrials.gov JSON, XML or CSV, or criteria from .txt files. The worker screens them."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--team", action="append", metavar="USERNAME", help="a coordinator of the new trials (default: every one)"
        )

    def submit(self, *, paths: list[Path], **options: Any) -> Job:
        team = actions.possible_members()
        if usernames := options["team"]:
            team = team.filter(username__in=usernames)
            if unknown := set(usernames) - {member.username for member in team}:
                raise CommandError(f"There is no active coordinator named {', '.join(sorted(unknown))}.")
        return actions.import_trials(by=self.operator, paths=paths, team=team, enqueue=False)
