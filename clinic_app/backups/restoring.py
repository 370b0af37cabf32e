"""Restores a backup into an empty clinic. The database comes last and in one step: until then there is no clinic."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings
from django.contrib.sessions.models import Session
from django.core.management import call_command

from clinic_app import data_folder
from clinic_app.accounts import audit
from clinic_app.accounts.models import SignIn, User
from clinic_app.accounts.trail import chain
from clinic_app.accounts.trail.verification import BrokenChain, verify
from clinic_app.backends import locks
from clinic_app.backups import manifest, snapshots
from clinic_app.backups.manifest import DATABASE, FILES, SECRET_KEY, Backup
from clinic_app.jobs.models import Upload
from clinic_app.storage import disk, is_in_data_folder, store
from clinic_app.storage.folder import FolderStore
from ml.errors import BadInput

# Says that all else in the store is from a restore of this backup, so that one that was killed can be run again.
MARKER = "restoring"
# What any command makes in a data folder, and a disk's own.
NO_DATA = {data_folder.SECRET_KEY_FILE, "scratch", "locks", "probes", "lost+found"}
# Whoever has signed out since must not be signed in again. The sender of an unfinished upload still has its files.
NOT_RESTORED = (Session, SignIn, Upload)
FOLDERS = ("studies", "uploads", "models")


def check(backup: Backup) -> None:
    """Reads every file. Raises `BadInput` at the first that is not as it was written."""
    for _ in manifest.for_each(backup.checked, list(backup.manifest.files), "Checking"):
        pass


def restore(backup: Backup, *, accepts_broken_trail: bool = False) -> None:
    secret_key = backup.checked(SECRET_KEY).read_text()
    if settings.SHARED_SECRET_KEY not in ("", secret_key):
        raise BadInput(
            "COHORTSCRIBE_SECRET_KEY is not the key that this backup's sign-in secrets need. Set it to the content "
            f"of {backup.folder / SECRET_KEY}."
        )
    with locks.held("restore"):
        _refuse_unless_empty(backup)
        with _migrated_copy(backup) as snapshot, _files_restored(backup), snapshots.installed(snapshot):
            trail_is_sound = _verify_trail(backup, accepts_broken_trail)
            for model in NOT_RESTORED:
                model._default_manager.all().delete()
            what = f"restore of the backup of {backup.manifest.made_at}{'' if trail_is_sound else ', trail broken'}"
            audit.record(audit.Action.IMPORTED, what, by=User.objects.operator())
            with disk.whole(settings.DATA_DIR / data_folder.SECRET_KEY_FILE) as partial:
                partial.touch(mode=0o600)
                partial.write_text(secret_key)
        with suppress(OSError):
            store().delete(MARKER)


def _refuse_unless_empty(backup: Backup) -> None:
    if snapshots.clinic_exists():
        raise BadInput(
            "There is a clinic here already, and restore overwrites nothing. Set COHORTSCRIBE_DATA to an empty folder "
            "and, for PostgreSQL, DATABASE_URL to a database with no tables."
        )
    is_second_try = store().exists(MARKER) and store().read(MARKER) == _identity(backup)
    if not is_second_try and any(name not in NO_DATA for name in _names_in_store()):
        variable = "COHORTSCRIBE_DATA" if is_in_data_folder() else "COHORTSCRIBE_STORAGE"
        raise BadInput(f"{store()} is not empty, and restore overwrites nothing. Set {variable} to an empty place.")
    if not is_in_data_folder() and {path.name for path in settings.DATA_DIR.iterdir()} - NO_DATA:
        raise BadInput(f"{settings.DATA_DIR} is not empty. Set COHORTSCRIBE_DATA to an empty folder.")


def _names_in_store() -> Iterator[str]:
    if isinstance(folder := store(), FolderStore):
        return (path.name for path in folder.root.glob("*"))
    return (stored.name.partition("/")[0] for stored in store().walk(""))


def _identity(backup: Backup) -> bytes:
    return backup.manifest.files[DATABASE].sha256.encode()


@contextmanager
def _migrated_copy(backup: Backup) -> Iterator[Path]:
    shutil.rmtree(folder := settings.SCRATCH_DIR / "restore", ignore_errors=True)
    disk.make_folder(folder)
    try:
        shutil.copyfile(backup.checked(DATABASE), snapshot := folder / DATABASE)
        with snapshots.opened(snapshot):
            if snapshots.is_ahead():
                raise manifest.newer()
            if snapshots.is_behind():
                call_command("migrate", verbosity=0)
        yield snapshot
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _files_restored(backup: Backup) -> Iterator[None]:
    """They are taken out again if the block fails."""
    names = backup.manifest.stored_names
    store().write(MARKER, _identity(backup))
    try:
        for _ in manifest.for_each(lambda name: store().keep(name, backup.checked(FILES + name)), names, "Restoring"):
            pass
        yield
    except BaseException:
        with suppress(OSError):  # The marker then stays.
            for folder in FOLDERS:
                store().delete_folder(folder)
            for name in [*(name for name in names if "/" not in name), MARKER]:
                store().delete(name)
        raise


def _verify_trail(backup: Backup, accepts_broken: bool) -> bool:
    try:
        verify(chain.Head.parse(backup.manifest.audit_head))
    except BrokenChain as error:
        if not accepts_broken:
            raise BadInput(f"{error} Nothing was restored. To go on regardless, add --accept-broken-trail.") from error
        return False
    return True
