from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from clinic_app.jobs.commands import JobCommand
from clinic_app.jobs.models import Job
from clinic_app.patients import actions, tasks  # noqa: F401 - With its job's handler, no other app's is loaded.


class Command(JobCommand):
    help = "Take back an import of records."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("job", type=int, help="the import's job number, which its receipt gives")

    def submit(self, **options: Any) -> Job:
        if not (job := Job.objects.filter(pk=options["job"], kind=actions.IMPORT_JOB).first()):
            raise CommandError(f"Job {options['job']} is not an import of records.")
        return actions.undo_import(job=job, by=self.operator, enqueue=False)
