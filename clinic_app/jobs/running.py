"""Runs one job, and keeps its row true whatever happens.

A worker holds the job's lock while it runs, so one that is merely slow or suspended is never taken for dead. Should it
lose the lock all the same, as when the network drops, its attempt's number no longer matches the row, and it stops.
"""

import logging
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import asdict
from datetime import timedelta
from functools import partial

from django.db import InterfaceError, OperationalError, connection, transaction
from django.db.models import F
from django.utils import timezone

from clinic_app.backends import full_disk, locks, outages
from clinic_app.jobs import staging
from clinic_app.jobs.kinds import NeedsAnswers, Run, Superseded, Watcher, handler_of
from clinic_app.jobs.models import Job, State
from clinic_app.server import logs
from ml.errors import BadInput

HEARTBEAT_SECONDS = 3
ROOM_TO_START_BYTES = 2**25
LONGEST_POSTPONEMENT = timedelta(minutes=10)
NO_ROOM = f"{full_disk.SHORT_MESSAGE} Nothing is lost: this job will go on by itself once there is room."
OUT_OF_REACH = "The database or the file store did not answer. This job will be tried again."

logger = logging.getLogger(__name__)


def lock_of(job_id: int) -> AbstractContextManager[bool]:
    return locks.held_if_free(f"job {job_id}")


def run(job_id: int, watcher: Watcher | None = None, *, can_wait: bool = False) -> None:
    """Does nothing if another worker has the job. With `can_wait`, trouble that will pass only postpones it."""
    with lock_of(job_id) as is_ours:
        if not is_ours or not (job := _claim(job_id)):
            return
        with logs.about(job=job.pk, kind=job.kind), _heartbeat(attempt := Run(job, watcher)):
            logger.info("Job started")
            try:
                _try(attempt, can_wait)
            except Superseded:
                logger.warning("Job was taken over by another worker")
                return
            logger.info("Job ended: %s", job.state)
        if job.is_finished:
            _remove_files(job)


def run_in_worker(job_id: int) -> None:
    """The queue may hold several messages for one job, and a spare one must not cut a postponement short."""
    try:
        if not Job.objects.postponed().filter(pk=job_id).exists():
            run(job_id, can_wait=True)
    finally:
        connection.close()


def fail(job: Job, why: str) -> bool:
    """For a job that nobody is running. Does nothing, and returns `False`, if it has moved on since it was read."""
    as_read = Job.objects.filter(pk=job.pk, state=job.state, attempts=job.attempts).exclude(state=State.DONE)
    if has_failed := bool(as_read.update(**_failure(why))):
        transaction.on_commit(partial(_remove_files, job))
    return has_failed


def will_pass(error: BaseException) -> bool:
    """Whether the same work could succeed later. A handler that catches faults must let these through."""
    return outages.is_cause_of(error) or full_disk.is_cause_of(error)


@transaction.atomic
def _claim(job_id: int) -> Job | None:
    queued = Job.objects.filter(pk=job_id, state=State.QUEUED)
    claimed = queued.update(state=State.RUNNING, heartbeat_at=timezone.now(), attempts=F("attempts") + 1, error="")
    return Job.objects.select_related("by").get(pk=job_id) if claimed else None


def _try(attempt: Run, can_wait: bool) -> None:
    job = attempt.job
    try:
        if full_disk.free_bytes() < ROOM_TO_START_BYTES:  # What is left is better spent on saving reports.
            raise full_disk.DiskFull
        if receipt := handler_of(job.kind)(attempt):
            attempt.finish(receipt, may_repeat=True)
        return
    except NeedsAnswers as need:
        asking = asdict(need.receipt) | {"questions": need.questions}
        outcome = {"state": State.WAITING, "step": "", "progress": 0, "receipt": asking, "attempts": job.attempts - 1}
    except KeyboardInterrupt:
        fail(job, "It was interrupted.")
        raise
    except Exception as error:
        outcome = _outcome_of(error, job, can_wait)
    _persist(partial(_settle, attempt, outcome), can_wait)


def _outcome_of(error: Exception, job: Job, can_wait: bool) -> dict[str, object]:
    if full_disk.is_cause_of(error):
        logger.error(full_disk.SHORT_MESSAGE)
        if not can_wait:
            return _failure(full_disk.FOR_COMMANDS)
        is_checked_first = isinstance(error, full_disk.DiskFull)
        return _postponement(job, NO_ROOM, backs_off=not is_checked_first) | {"attempts": job.attempts - 1}
    if isinstance(error, BadInput):
        return _failure(str(error))
    logger.exception("Job %s failed", job.pk)
    if can_wait and will_pass(error):
        # No job starts while the database is down, so one that it keeps failing is likely to be at fault itself.
        uncounted = {"attempts": job.attempts - 1} if outages.is_store_down(error) else {}
        return _postponement(job, OUT_OF_REACH, backs_off=True) | uncounted
    return _failure(f"An unexpected fault ({type(error).__name__}) stopped it. The server's log has the details.")


def _failure(why: str) -> dict[str, object]:
    return {"state": State.FAILED, "error": why, "receipt": {}, "step": "", "finished_at": timezone.now()}


def _postponement(job: Job, why: str, *, backs_off: bool) -> dict[str, object]:
    """`actions.revive_abandoned` counts from the heartbeat. A job too big for the disk must not keep filling it."""
    pause = min(timezone.now() - job.created_at, LONGEST_POSTPONEMENT) if backs_off else timedelta()
    return {"state": State.QUEUED, "error": why, "step": "", "progress": 0, "heartbeat_at": timezone.now() + pause}


def _settle(attempt: Run, outcome: dict[str, object]) -> None:
    """A fault may have struck after the handler finished the job, or have undone that."""
    attempt.row().update(**outcome)
    attempt.job.refresh_from_db(fields=["state"])


def _persist(write: Callable[[], None], can_wait: bool) -> None:
    """Left as running, the job would be counted as having killed its worker."""
    while True:
        try:
            return write()
        except (OperationalError, InterfaceError):
            if not can_wait:
                raise
            connection.close()
            time.sleep(HEARTBEAT_SECONDS)


def _remove_files(job: Job) -> None:
    staging.remove(job.arguments.get("upload"))
    shutil.rmtree(job.scratch_folder, ignore_errors=True)


@contextmanager
def _heartbeat(attempt: Run) -> Iterator[None]:
    finished = threading.Event()

    def beat() -> None:
        while not finished.wait(HEARTBEAT_SECONDS):
            with suppress(OperationalError, InterfaceError):  # The next beat will do.
                attempt.row().update(heartbeat_at=timezone.now())
            connection.close()

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
