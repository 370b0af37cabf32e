"""A copy of everyone's facts in this machine's cache, so that a worker that restarts reads only what has changed."""

from contextlib import suppress
from zipfile import BadZipFile

from clinic_app import __version__
from clinic_app.patients.models import Revision
from clinic_app.storage import cache, disk
from ml.deepenroll.cells import Cells

NAME = "cohort/cells.npz"
FEWEST_FACTS = 100_000  # Fewer come from the database in half a second.


def label_of(version: int) -> tuple[int, str]:
    """The revision's time tells this clinic's records from another's, or from those that a restore has replaced."""
    made = Revision.objects.filter(version=version).values_list("created_at", flat=True).first()
    return version, f"{__version__} {made}"


def kept() -> tuple[Cells, int]:
    """With the `records_version()` that they are no older than. Without a sound copy, none and 0."""
    with suppress(OSError, BadZipFile, EOFError, ValueError), cache.entry(NAME) as path, path.open("rb") as file:
        cells, (version, stamp) = Cells.read(file)
        if (version, stamp) == label_of(version):
            return cells, version
    return Cells.empty(), 0


def keep(cells: Cells, label: tuple[int, str]) -> None:
    """In place of the last copy. A disk with no room for it only makes the next start slower."""
    with suppress(OSError):
        with cache.entry(NAME) as path:
            path.unlink(missing_ok=True)
        if len(cells) >= FEWEST_FACTS:
            with cache.entry(NAME) as path, disk.whole(path) as partial, partial.open("wb") as file:
                cells.write(file, label)
