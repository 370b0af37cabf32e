from argparse import ArgumentParser
from importlib import import_module
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from clinic_app.commands import PlainCommand
from ml.figures import Setup

EVALUATIONS = {"matching": "clinic_app.trials.evaluation", "completion": "clinic_app.reports.evaluation"}


class Command(PlainCommand):
    help = "Measure the models on labelled data, and print the tables that the docs hold."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("job", choices=EVALUATIONS)
        parser.add_argument("--data", type=Path, required=True, help="the data sets, laid out as in docs/models.md")
        parser.add_argument("--split", choices=["train", "validation", "test"], help="default: as in the docs")
        parser.add_argument("--only", nargs="+", metavar="PART", help="default: every part")
        parser.add_argument("--limit", type=int, help="at most this many items in each part")

    def handle(self, *, job: str, only: list[str] | None, **options: Any) -> None:
        parts = import_module(EVALUATIONS[job]).PARTS
        if unknown := set(only or ()) - parts.keys():
            raise CommandError(f"There is no part {', '.join(sorted(unknown))}; choose from {', '.join(parts)}.")
        setup = Setup(options["data"], options["split"], options["limit"])
        try:
            for name in only or parts:
                for table in parts[name](setup):
                    self.stdout.write(f"{table}\n\n")
                    self.stdout.flush()
        except FileNotFoundError as error:
            raise CommandError(f"Evaluation needs {error.filename or error}; see docs/models.md.") from error
