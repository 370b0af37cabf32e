"""Uploads that arrive in chunks, and can go on from wherever they stopped."""

import hashlib
import zlib
from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import timedelta
from pathlib import PurePosixPath

import orjson
from django.http import Http404
from django.utils import timezone

from clinic_app import storage
from clinic_app.accounts.models import User
from clinic_app.backends import locks
from clinic_app.backends.full_disk import DiskFull
from clinic_app.jobs import staging
from clinic_app.jobs.models import Upload
from ml.errors import BadInput

MAX_BYTES = 50 * 2**30
MAX_FILES = 50_000
MAX_NAME_CHARACTERS = 1000
MAX_CHUNK_BYTES = 32 * 2**20
MAX_UNFINISHED = 10
LONGEST_PAUSE = timedelta(days=2)
DISK_RESERVE_BYTES = 2**28  # A full disk would also stop reports from being saved.
NOT_READY = "That upload is unfinished, or is no longer here. If you have sent it already, it is on the Jobs page."


class WrongOffset(Exception):
    """A chunk does not begin where the upload has got to."""


def begin(files: Sequence[tuple[str, int]], *, resume: bool = False, by: User) -> Upload:
    """`files` are names and sizes. To `resume` is to be given an unfinished upload of the same, if there is one."""
    fingerprint = hashlib.sha256(orjson.dumps(files)).hexdigest()
    if resume and (earlier := Upload.objects.of(by).filter(fingerprint=fingerprint).last()):
        return earlier
    sizes = [size for _, size in files]
    if sum(sizes) > MAX_BYTES:
        raise BadInput(f"An upload may be {MAX_BYTES // 2**30} GiB at most; send it in parts.")
    if Upload.objects.of(by).count() >= MAX_UNFINISHED:
        raise BadInput(f"You have {MAX_UNFINISHED} unfinished uploads; finish or discard one first.")
    _check_room(sum(sizes))
    folder = staging.new_folder(files)
    return Upload.objects.create(by=by, folder_name=folder.name, fingerprint=fingerprint, sizes=sizes, size=sum(sizes))


def append(upload: Upload, *, offset: int, chunk: bytes) -> None:
    """Leaves `upload` up to date, even if it raises `WrongOffset`."""
    with _lock(upload):
        try:
            upload.refresh_from_db(fields=["received", "crc32"])
        except Upload.DoesNotExist as error:
            raise Http404 from error
        if offset != upload.received:
            raise WrongOffset
        if offset + len(chunk) > upload.size:
            raise BadInput(f"That chunk runs past the {upload.size:,} bytes that were declared.")
        _check_room(len(chunk))
        staging.add_chunk(upload, offset, chunk)
        upload.received, upload.crc32 = offset + len(chunk), zlib.crc32(chunk, upload.crc32)
        upload.save(update_fields=["received", "crc32", "touched_at"])


def hand_over(upload: Upload, *, by: User) -> PurePosixPath:
    """Ends a finished upload, and gives its folder to the caller. Only one caller can get it."""
    deleted, _ = Upload.objects.of(by).finished().filter(pk=upload.pk).delete()
    if not deleted:
        raise Http404(NOT_READY)
    return upload.folder


def discard(upload: Upload) -> None:
    with _lock(upload):
        deleted, _ = Upload.objects.filter(pk=upload.pk).delete()
    if deleted:  # Otherwise a job has just taken the folder.
        staging.remove(upload.folder_name)


def clear_abandoned() -> None:
    for upload in Upload.objects.filter(touched_at__lt=timezone.now() - LONGEST_PAUSE):
        discard(upload)


def _lock(upload: Upload) -> AbstractContextManager[None]:
    return locks.held_by_request(f"uploads of user {upload.by_id}")


def _check_room(wanted_bytes: int) -> None:
    if storage.store().free_bytes() < wanted_bytes + DISK_RESERVE_BYTES:
        raise DiskFull
