"""What an app's `tasks.py` uses to define background work."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.module_loading import autodiscover_modules

from clinic_app.files.sources import Skipped, Source, unpacked
from clinic_app.jobs import staging
from clinic_app.jobs.models import Job, State

SECONDS_BETWEEN_PROGRESS_WRITES = 0.25
RESUMED = "It was interrupted and started again, so what it had stored by then is counted as here already."

Watcher = Callable[[float, str], None]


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


class Superseded(BaseException):
    """The job is no longer this attempt's. It is no `Exception`, so that no handler catches it and carries on."""


class Run:
    """One attempt at a job."""

    def __init__(self, job: Job, watcher: Watcher | None = None) -> None:
        self.job, self._watcher, self._written_at = job, watcher, 0.0

    def sources(self, on_damage: Callable[[Skipped], None] | None = None) -> AbstractContextManager[list[Source]]:
        """The files that came with the job, with archives opened. Without `on_damage`, a bad archive fails the job."""
        paths = map(Path, self.job.arguments.get("paths", []))
        self.job.scratch_folder.mkdir(parents=True, exist_ok=True)
        return unpacked([*staging.sources_of(self.job), *paths], self.job.scratch_folder, on_damage)

    def report(self, progress: float, step: str = "") -> None:
        """Say how far along the job is, from 0 to 1. Cheap enough to call for every item."""
        if time.monotonic() - self._written_at < SECONDS_BETWEEN_PROGRESS_WRITES:
            return
        self._written_at = time.monotonic()
        self._write(progress=progress, step=step)
        if self._watcher:
            self._watcher(progress, step)

    def finish(self, receipt: Receipt, *, may_repeat: bool = False) -> None:
        """A handler calls this inside its last transaction if the work must happen exactly once.

        The job is then done if and only if that commits, and an attempt that was superseded commits nothing.
        """
        written = asdict(receipt)
        if may_repeat and self.job.attempts > 1 and receipt.counts:
            written["outcomes"] = [asdict(Outcome("This job", RESUMED)), *written["outcomes"]]
        self._write(state=State.DONE, progress=1, step="", receipt=written, finished_at=timezone.now())
        self.job.state = State.DONE

    def row(self) -> QuerySet[Job]:
        """The job's, for as long as this attempt is the one that counts."""
        return Job.objects.filter(pk=self.job.pk, state=State.RUNNING, attempts=self.job.attempts)

    def _write(self, **fields: object) -> None:
        if not self.row().update(**fields):
            raise Superseded


Handler = Callable[[Run], Receipt | None]
HANDLERS: dict[str, Handler] = {}
CHORES: list[Callable[[], None]] = []


def job_kind(name: str) -> Callable[[Handler], Handler]:
    """A job whose worker died is started again, so a handler is safe to run twice, or ends with `Run.finish`."""

    def register(handler: Handler) -> Handler:
        HANDLERS[name] = handler
        return handler

    return register


def chore(check: Callable[[], None]) -> Callable[[], None]:
    """A quick check that the worker makes every second or so, such as whether there is new work to submit."""
    CHORES.append(check)
    return check


def handler_of(kind: str) -> Handler:
    """A command that has imported its own app's tasks is spared the quarter of a second that all the others take."""
    if kind not in HANDLERS:
        _import_tasks()
    return HANDLERS[kind]


def chores() -> list[Callable[[], None]]:
    _import_tasks()
    return CHORES


@cache
def _import_tasks() -> None:
    """On first use, since most commands run no job."""
    autodiscover_modules("tasks")
