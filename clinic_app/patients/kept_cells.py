"""A copy of everyone's facts in this machine's cache, so that a worker that restarts reads only what has changed.

Its name says which records it is of, and its label which code wrote it.
"""

import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import ZipFile

from django.conf import settings
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from clinic_app import __version__
from clinic_app.files.archives import DAMAGE
from clinic_app.patients.models import Revision
from clinic_app.storage import cache, disk

if TYPE_CHECKING:
    from ml.deepenroll.cells import Cells

FOLDER = "cohort"
FEWEST_FACTS = 100_000  # Fewer come from the database in half a second.
SECONDS_TO_WRITE = 60  # The cache backdates a finished copy, so only half of one has so new a date.


def kept() -> tuple["Cells", int]:
    """With the `records_version()` that they are no older than. Without a sound copy, none and 0."""
    from ml.deepenroll.cells import CELLS, Cells

    for name in (file.name for file in _files()):
        if version := _version_of(name):
            with suppress(OSError, KeyError, *DAMAGE), cache.entry(f"{FOLDER}/{name}") as path, path.open("rb") as file:
                if ZipFile(file).testzip() is None:  # numpy would believe a damaged header.
                    file.seek(0)
                    cells, label = Cells.read(file)
                    if label == _label() and cells.arrays.keys() == CELLS.keys():
                        return cells, version
    return Cells.empty(), 0


def keep(cells: "Cells", version: int) -> None:
    """In place of the last copy, once they are all read. A disk with no room for it only slows the next start."""
    newest = Revision.objects.filter(version__isnull=False).order_by("version").last()
    with suppress(OSError):
        for file in _files():
            file.unlink(missing_ok=True)
        if newest and len(cells) >= FEWEST_FACTS:
            with cache.entry(f"{FOLDER}/{_name(version, newest)}") as path, disk.whole(path) as partial:
                partial.touch(mode=0o600)
                with partial.open("wb") as written:
                    cells.write(written, _label())


def drop_if_outdated() -> None:
    """What an undone import brought, or a database that has been replaced held, must not stay on a worker's disk."""
    for file in _files():
        with suppress(FileNotFoundError):
            is_being_written = file.stat().st_mtime > time.time() - SECONDS_TO_WRITE
            if not (is_being_written or _version_of(file.name)):
                file.unlink()


def _files() -> list[Path]:
    return list(settings.DATA_DIR.glob(f"cache/{FOLDER}/*"))


def _name(version: int, newest: Revision) -> str:
    """Facts may be as new as `newest`. Its time tells it from one that took its number after a restore."""
    return f"{version}-{newest.version}-{newest.created_at.timestamp():.6f}.npz"


def _version_of(name: str) -> int:
    """0 unless the database still has every revision that the copy may hold facts from."""
    with suppress(ValueError):
        version, newest_version = map(int, name.split("-")[:2])
        newest = Revision.objects.filter(version=newest_version).first()
        undoings = Revision.objects.filter(version__gt=version, undoes__isnull=False)
        if newest and name == _name(version, newest) and not undoings.exists():
            return version
    return 0


def _label() -> list[str]:
    """A migration may rewrite facts without a revision."""
    applied = MigrationRecorder(connection).migration_qs.filter(app=Revision._meta.app_label)
    return [__version__, *applied.order_by("name").values_list("name", flat=True)]
