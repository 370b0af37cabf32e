"""Deletes the files that a killed process, a backup or a failure of the store kept from being deleted."""

import shutil
import time
from contextlib import suppress
from pathlib import PurePosixPath

from django.conf import settings

from clinic_app.jobs import staging
from clinic_app.jobs.models import Job, Upload
from clinic_app.storage import disk, store
from clinic_app.storage.folder import FolderStore

QUIET_SECONDS = 6 * 60 * 60  # Until then, a file may be one that is still being written, or about to get its row.


def clear() -> None:
    _clear_uploads()
    _clear_scratch_folders()
    _clear_partial_files()


def _clear_uploads() -> None:
    written_at: dict[str, float] = {}
    for stored in store().walk(staging.FOLDER):
        name = PurePosixPath(stored.name).parts[1]
        written_at[name] = max(stored.modified, written_at.get(name, 0))
    # Uploads come first, since a job may take one over between the two queries.
    owned = set(Upload.objects.values_list("folder_name", flat=True)) | staging.folders_of_open_jobs()
    for name in written_at.keys() - owned:
        if _is_quiet(written_at[name]) or Job.objects.filter(arguments__upload=name).finished().exists():
            staging.remove(name)


def _clear_scratch_folders() -> None:
    """A job may have ended on another machine."""
    ids = [folder.name.removeprefix("job-") for folder in settings.SCRATCH_DIR.glob("job-[0-9]*")]
    for job in Job.objects.filter(pk__in=ids).finished().only("pk"):
        shutil.rmtree(job.scratch_folder, ignore_errors=True)


def _clear_partial_files() -> None:
    found = list(settings.SCRATCH_DIR.glob("*.upload*"))  # Django's, of a request that was arriving.
    if isinstance(folder := store(), FolderStore):
        found += folder.root.glob(f"studies/*/*{disk.PARTIAL}")
    for path in found:
        with suppress(FileNotFoundError):
            if _is_quiet(path.stat().st_ctime):  # A new link has the date of its older original.
                path.unlink()


def _is_quiet(written_at: float) -> bool:
    return time.time() - written_at > QUIET_SECONDS
