import logging
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.core.files import File
from django.db import transaction
from django.utils import timezone

from clinic_app.accounts import audit
from clinic_app.accounts.models import User
from clinic_app.jobs import queue, running, staging, uploads
from clinic_app.jobs.models import Job, State, Upload
from ml.errors import BadInput

SILENCE_OF_A_DEAD_WORKER = timedelta(seconds=10)
SILENCE_OF_A_LOST_MESSAGE = timedelta(seconds=30)
LONGEST_WAIT = timedelta(days=7)
MAX_ATTEMPTS = 5

Files = Sequence[File] | Upload
logger = logging.getLogger(__name__)


def submit(
    kind: str,
    *,
    title: str,
    by: User,
    files: Files = (),
    paths: Iterable[Path] = (),
    arguments: Mapping[str, Any] | None = None,
    enqueue: bool = True,
) -> Job:
    """Queue a job on uploaded `files`, or on `paths` of this machine. A caller that runs it itself does not enqueue."""
    inputs = {} if isinstance(files, Upload) else staging.stage(files, paths)
    with transaction.atomic():
        if isinstance(files, Upload):
            inputs = {"upload": uploads.hand_over(files, by=by).name}
        job = Job.objects.create(kind=kind, title=title[:200], by=by, arguments={**inputs, **(arguments or {})})
        if inputs["upload"] or inputs["paths"]:
            audit.record(audit.Action.CREATED, f"job {job.pk} ({kind}), with its files", by=by)
    logger.info("Job %s queued", job.pk)
    if enqueue:
        transaction.on_commit(lambda: queue.enqueue(job.pk), robust=True)
    return job


def resume(job: Job) -> None:
    waiting = Job.objects.filter(pk=job.pk, state=State.WAITING)
    if waiting.update(state=State.QUEUED, receipt={}, heartbeat_at=timezone.now()):
        transaction.on_commit(lambda: queue.enqueue(job.pk), robust=True)


@transaction.atomic
def cancel(job: Job, *, by: User) -> None:
    job.refresh_from_db(fields=["state", "attempts", "error"])
    is_postponed = job.state == State.QUEUED and bool(job.error)
    why = f"{by} cancelled it." if is_postponed else f"{by} cancelled it. Nothing was stored."
    if not (is_postponed or job.state == State.WAITING) or not running.fail(job, why):
        raise BadInput("Only a job that is waiting for answers, or that has been put off, can be cancelled.")
    audit.record(audit.Action.DELETED, f"files of job {job.pk}", by=by)


def receipt_rows(job: Job, *, by: User) -> list[tuple[str | int, ...]]:
    """The receipt as a table, to download."""
    audit.record(audit.Action.EXPORTED, f"receipt of job {job.pk}", by=by)
    outcomes = job.receipt.get("outcomes", [])
    return [
        ("Item", "Outcome", "To check"),
        *([(job.title, job.error, "yes")] if job.error else []),
        *((label.capitalize(), count, "") for label, count in job.receipt.get("counts", {}).items()),
        *((outcome["name"], outcome["text"], "yes" * outcome["is_problem"]) for outcome in outcomes),
    ]


def audit_reading(job: Job, *, by: User) -> None:
    """Receipts and errors name files, and files are often named after patients."""
    if job.error or job.receipt.get("outcomes"):
        audit.record(audit.Action.READ, f"receipt of job {job.pk}", by=by)


def revive_abandoned() -> None:
    """Queue again what a dead worker or a lost message left behind, unless it keeps killing its worker."""
    now = timezone.now()
    for job in Job.objects.filter(state=State.WAITING, heartbeat_at__lt=now - LONGEST_WAIT):
        running.fail(job, f"Nobody answered within {LONGEST_WAIT.days} days, so its files were deleted.")
    for job in Job.objects.filter(state=State.RUNNING, heartbeat_at__lt=now - SILENCE_OF_A_DEAD_WORKER).reverse():
        with running.lock_of(job.pk) as has_no_worker:
            why_not = f"It stopped the worker {MAX_ATTEMPTS} times, perhaps for want of memory."
            is_queued = has_no_worker and _take_back(job, why_not)
        if is_queued:
            queue.enqueue(job.pk)
    for job in Job.objects.filter(state=State.QUEUED, heartbeat_at__lt=now - SILENCE_OF_A_LOST_MESSAGE).reverse():
        if job.error and job.created_at < now - LONGEST_WAIT:
            running.fail(job, f"It could not be run for {LONGEST_WAIT.days} days, so its files were deleted.")
        elif _take_back(job, f"The database failed it {MAX_ATTEMPTS} times. Send it again."):
            queue.enqueue(job.pk)


def _take_back(job: Job, why_not: str) -> bool:
    if job.attempts >= MAX_ATTEMPTS:
        running.fail(job, why_not)
        return False
    as_read = Job.objects.filter(pk=job.pk, state=job.state, heartbeat_at=job.heartbeat_at)
    return bool(as_read.update(state=State.QUEUED, heartbeat_at=timezone.now()))
