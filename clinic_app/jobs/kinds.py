"""What an app's `tasks.py` uses to define background work."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from clinic_app.jobs import staging
from clinic_app.jobs.models import Job
from clinic_app.sources import Skipped, Source, unpacked

SECONDS_BETWEEN_PROGRESS_WRITES = 0.25


@dataclass(frozen=True)
class Outcome:
    """What became of one file or item."""

    name: str
    text: str
    url: str = ""
    is_problem: bool = False


@dataclass(frozen=True)
class Receipt:
    """What a finished job tells its user. `url` is where to go next."""

    counts: Mapping[str, int] = field(default_factory=dict)
    outcomes: Sequence[Outcome] = ()
    url: str = ""
    url_label: str = "Open"
    undo_url: str = ""


class NeedsAnswers(Exception):
    """Sets the job aside, with nothing stored, until `actions.resume` starts it again. `questions` is JSON."""

    def __init__(self, receipt: Receipt, questions: object) -> None:
        self.receipt, self.questions = receipt, questions


class Run:
    """One attempt at a job."""

    def __init__(self, job: Job, watcher: Callable[[float, str], None] | None = None) -> None:
        self.job, self._watcher, self._written_at = job, watcher, 0.0

    def sources(self, on_damage: Callable[[Skipped], None] | None = None) -> AbstractContextManager[list[Source]]:
        """The files that came with the job, with archives opened. Without `on_damage`, a bad archive fails the job."""
        uploaded = staging.sources_in(self.job.upload_folder) if self.job.upload_folder else []
        paths = map(Path, self.job.arguments.get("paths", []))
        self.job.scratch_folder.mkdir(parents=True, exist_ok=True)
        return unpacked([*uploaded, *paths], self.job.scratch_folder, on_damage)

    def report(self, progress: float, step: str = "") -> None:
        """Say how far along the job is, from 0 to 1. Cheap enough to call for every item."""
        if time.monotonic() - self._written_at < SECONDS_BETWEEN_PROGRESS_WRITES:
            return
        self._written_at = time.monotonic()
        Job.objects.filter(pk=self.job.pk).update(progress=progress, step=step)
        if self._watcher:
            self._watcher(progress, step)


Handler = Callable[[Run], Receipt]
HANDLERS: dict[str, Handler] = {}
CHORES: list[Callable[[], None]] = []


def job_kind(name: str) -> Callable[[Handler], Handler]:
    """A handler must be safe to run twice: a job whose worker died is started again."""

    def register(handler: Handler) -> Handler:
        HANDLERS[name] = handler
        return handler

    return register


def chore(check: Callable[[], None]) -> Callable[[], None]:
    """A quick check that the worker makes every second or so, such as whether there is new work to submit."""
    CHORES.append(check)
    return check
