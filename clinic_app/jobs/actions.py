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

SILENCE_OF_A_DEAD_WORKER = timedelta(seconds=45)
LONGEST_WAIT = timedelta(days=7)
MAX_ATTEMPTS = 3

Files = Sequence[File] | Upload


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
    folder = staging.store_whole(files) if files and not isinstance(files, Upload) else None
    with transaction.atomic():
        folder = uploads.hand_over(files, by=by) if isinstance(files, Upload) else folder
        inputs = {"upload": folder and folder.name, "paths": [str(path.resolve()) for path in paths]}
        job = Job.objects.create(kind=kind, title=title[:200], by=by, arguments={**inputs, **(arguments or {})})
    if enqueue:
        transaction.on_commit(lambda: queue.enqueue(job.pk), robust=True)
    return job


def resume(job: Job) -> None:
    waiting = Job.objects.filter(pk=job.pk, state=State.WAITING)
    if waiting.update(state=State.QUEUED, receipt={}, attempts=0, heartbeat_at=timezone.now()):
        transaction.on_commit(lambda: queue.enqueue(job.pk), robust=True)


@transaction.atomic
def cancel(job: Job, *, by: User) -> None:
    if not Job.objects.filter(pk=job.pk, state=State.WAITING).exists():
        raise BadInput("Only a job that is waiting for answers can be cancelled.")
    running.fail(job, f"{by} cancelled it. Nothing was stored.")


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
    silent = Job.objects.unfinished().filter(heartbeat_at__lt=now - SILENCE_OF_A_DEAD_WORKER)
    for job in silent.order_by("id"):
        if job.attempts >= MAX_ATTEMPTS:
            running.fail(job, f"It stopped the worker {MAX_ATTEMPTS} times, perhaps for want of memory.")
        elif silent.filter(pk=job.pk).update(state=State.QUEUED, heartbeat_at=now):
            queue.enqueue(job.pk)
