"""Runs one job, and keeps its row true whatever happens."""

import errno
import logging
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from typing import Any

from django.db import OperationalError, connection
from django.db.models import F
from django.utils import timezone

from clinic_app.jobs.kinds import HANDLERS, NeedsAnswers, Run
from clinic_app.jobs.models import Job, State
from ml.errors import BadInput

HEARTBEAT_SECONDS = 5
logger = logging.getLogger(__name__)


def run(job_id: int, watcher: Callable[[float, str], None] | None = None) -> None:
    """Does nothing if another worker has claimed the job."""
    claimed = Job.objects.filter(pk=job_id, state=State.QUEUED).update(
        state=State.RUNNING, heartbeat_at=timezone.now(), attempts=F("attempts") + 1
    )
    if not claimed:
        return
    job = Job.objects.select_related("by").get(pk=job_id)
    try:
        with _heartbeat(job):
            receipt = HANDLERS[job.kind](Run(job, watcher))
    except NeedsAnswers as need:
        receipt_with_questions = asdict(need.receipt) | {"questions": need.questions}
        Job.objects.filter(pk=job.pk).update(state=State.WAITING, step="", progress=0, receipt=receipt_with_questions)
    except BadInput as error:
        fail(job, str(error))
    except KeyboardInterrupt:
        fail(job, "It was interrupted.")
        raise
    except Exception as error:
        logger.exception("Job %s failed", job.pk)
        disk_is_full = isinstance(error, OSError) and error.errno == errno.ENOSPC
        fault = f"An unexpected fault ({type(error).__name__}) stopped it. The server's log has the details."
        fail(job, "The server's disk is full." if disk_is_full else fault)
    else:
        _finish(job, state=State.DONE, progress=1, receipt=asdict(receipt), error="")


def run_in_worker(job_id: int) -> None:
    try:
        run(job_id)
    finally:
        connection.close()


def fail(job: Job, why: str) -> None:
    _finish(job, state=State.FAILED, error=why, receipt={})


def _finish(job: Job, **fields: Any) -> None:
    """A worker that was only asleep may have been taken for dead. Its rival's failure must not undo its success."""
    Job.objects.filter(pk=job.pk).exclude(state=State.DONE).update(step="", finished_at=timezone.now(), **fields)
    for folder in filter(None, (job.upload_folder, job.scratch_folder)):
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _heartbeat(job: Job) -> Iterator[None]:
    finished = threading.Event()

    def beat() -> None:
        while not finished.wait(HEARTBEAT_SECONDS):
            with suppress(OperationalError):  # The database was busy; the next beat will do.
                Job.objects.filter(pk=job.pk).update(heartbeat_at=timezone.now())
        connection.close()

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
