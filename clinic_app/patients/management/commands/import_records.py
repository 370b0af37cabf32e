import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from clinic_app.jobs.commands import ImportCommand
from clinic_app.jobs.models import Job
from clinic_app.patients import actions, tasks  # noqa: F401 - With its job's handler, no other app's is loaded.
from clinic_app.patients.formats.sheets.guessing import proposal
from clinic_app.patients.formats.sheets.mapping import SheetMapping
from clinic_app.patients.forms import COMPLETE_HELP
from clinic_app.patients.previews import samples_awaiting


class Command(ImportCommand):
    help = "Import patient records: FHIR R4, OMOP, Synthea or MIMIC-IV tables, your own CSV or Excel sheets, and notes."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--origin", default="", help="the sending system's name, to keep its ids apart")
        parser.add_argument("--complete", action="store_true", help=f"the tables hold whole records. {COMPLETE_HELP}")
        parser.add_argument("--columns", type=Path, metavar="FILE", help="what your own tables' columns hold, as JSON")

    def submit(self, *, paths: list[Path], **options: Any) -> Job:
        for header, mapping in _mappings_in(options["columns"]) if options["columns"] else ():
            actions.map_columns(header=header, mapping=mapping, by=self.operator)
        origin, complete = options["origin"], options["complete"]
        return actions.import_records(by=self.operator, paths=paths, origin=origin, complete=complete, enqueue=False)

    def explain_wait(self, job: Job) -> str:
        samples = samples_awaiting(job)
        self.stdout.write(json.dumps([proposal(sample) for sample in samples], indent=2, ensure_ascii=False))
        return (
            f"Nothing was imported, as nobody has said what the columns of {', '.join(s.name for s in samples)} hold. "
            "A proposal is on standard output: save it, correct it, and run this again with --columns FILE."
        )


def _mappings_in(path: Path) -> list[tuple[list[str], SheetMapping]]:
    try:
        given = json.loads(path.read_bytes())
        return [(list(map(str, each["header"])), SheetMapping.from_json(each["mapping"])) for each in given]
    except (OSError, json.JSONDecodeError, UnicodeError, KeyError, TypeError) as error:
        raise CommandError(f"{path} is not a JSON list of headers with their mappings ({error}).") from error
