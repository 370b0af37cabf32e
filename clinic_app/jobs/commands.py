"""The base of commands that run a job."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError
from tqdm import tqdm

from clinic_app.accounts.commands import ClinicCommand
from clinic_app.jobs import running
from clinic_app.jobs.models import Job, State


class JobCommand(ClinicCommand):
    """Runs the job that `submit` makes, here and with a progress bar, so that no server is needed."""

    def submit(self, *args: Any, **options: Any) -> Job:
        """Call the app's action, with `enqueue=False`."""
        raise NotImplementedError

    def explain_wait(self, job: Job) -> str:
        """What to run instead, for a kind of job that can ask questions."""
        raise NotImplementedError

    def handle(self, **options: Any) -> None:
        job = self.submit(**options)
        with tqdm(total=1, desc=job.title, bar_format="{l_bar}{bar}| {elapsed}{postfix}", disable=None) as bar:

            def show(progress: float, step: str) -> None:
                bar.n = progress
                bar.set_postfix_str(step)

            running.run(job.pk, show)
            job.refresh_from_db()
            show(job.progress, "")
        if job.state == State.WAITING:
            refusal = self.explain_wait(job)
            running.fail(job, "It needed answers that the command was not given.")
            raise CommandError(refusal)
        if job.state != State.DONE:
            raise CommandError(job.error)
        for outcome in job.receipt["outcomes"]:
            if outcome["is_problem"]:
                self.stdout.write(f"{outcome['name']}: {outcome['text']}")
        for label, count in job.receipt["counts"].items():
            self.stdout.write(f"{count:>9,}  {label}")
        self.stderr.write(f"This was job {job.pk}.", style_func=str)


class ImportCommand(JobCommand):
    """`submit` is given `paths`."""

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="files, folders or archives")
