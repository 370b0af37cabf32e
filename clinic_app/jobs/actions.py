import shutil
import uuid
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.core.files import File
from django.core.files.storage import FileSystemStorage
from django.db import transaction
from django.utils import timezone

from clinic_app.accounts import audit
from clinic_app.accounts.models import User
from clinic_app.jobs import queue, running
from clinic_app.jobs.models import Job, State, uploads_folder

SILENCE_OF_A_DEAD_WORKER = timedelta(seconds=45)
MAX_ATTEMPTS = 3
MAX_NAME_BYTES = 200


def submit(
    kind: str,
    *,
    title: str,
    by: User,
    files: Sequence[File] = (),
    paths: Iterable[Path] = (),
    arguments: Mapping[str, Any] | None = None,
    enqueue: bool = True,
) -> Job:
    """Queue a job on uploaded `files`, or on `paths` of this machine. A caller that runs it itself does not enqueue."""
    inputs = {"upload": _store(files) if files else None, "paths": [str(path.resolve()) for path in paths]}
    job = Job.objects.create(kind=kind, title=title[:200], by=by, arguments={**inputs, **(arguments or {})})
    if enqueue:
        transaction.on_commit(lambda: queue.enqueue(job.pk), robust=True)
    return job


def audit_reading(job: Job, *, by: User) -> None:
    """Receipts and errors name files, and files are often named after patients."""
    if job.error or job.receipt.get("outcomes"):
        audit.record(audit.Action.READ, f"receipt of job {job.pk}", by=by)


def revive_abandoned() -> None:
    """Queue again what a dead worker or a lost message left behind, unless it keeps killing its worker."""
    now = timezone.now()
    silent = Job.objects.unfinished().filter(heartbeat_at__lt=now - SILENCE_OF_A_DEAD_WORKER)
    for job in silent.order_by("id"):
        if job.attempts >= MAX_ATTEMPTS:
            running.fail(job, f"It stopped the worker {MAX_ATTEMPTS} times, perhaps for want of memory.")
        elif silent.filter(pk=job.pk).update(state=State.QUEUED, heartbeat_at=now):
            queue.enqueue(job.pk)


def _store(files: Sequence[File]) -> str:
    """Each file gets a folder of its own, since a folder upload repeats names."""
    name = uuid.uuid4().hex
    storage = FileSystemStorage(uploads_folder() / name)
    try:
        for number, file in enumerate(files):
            tail = Path(file.name or "file").name.encode()[-MAX_NAME_BYTES:].decode(errors="ignore")
            storage.save(f"{number:05}/{tail}", file)
    except OSError:
        shutil.rmtree(storage.location, ignore_errors=True)
        raise
    return name
