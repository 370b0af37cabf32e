"""Backs up a clinic while it runs: the database at one moment, and then every file that its rows need."""

import hashlib
import os
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from django.conf import settings

from clinic_app.accounts import audit
from clinic_app.accounts.models import User
from clinic_app.accounts.trail import chain
from clinic_app.backends import locks
from clinic_app.backups import manifest, snapshots
from clinic_app.backups.manifest import DATABASE, FILES, MANIFEST, SECRET_KEY, Backup, Checksum, Manifest
from clinic_app.jobs import staging
from clinic_app.reports.models import StudyFile
from clinic_app.storage import disk, site_models, store
from ml.errors import BadInput

LOST_NAMED = 10


def back_up(folder: Path, *, skips_lost: bool = False, by: User) -> Backup:
    """Adds a backup to `folder`. It has its name only once it is whole and on the disk."""
    if (folder / MANIFEST).exists():
        raise BadInput(f"{folder} is itself a backup. Give the folder that holds it.")
    with locks.held_if_free("backup") as is_only_one:
        if not is_only_one:
            raise BadInput("Another backup of this clinic is being made. Wait for it to end.")
        disk.make_folder(folder := folder.resolve())
        for killed in folder.glob(f".{manifest.FOLDER_PATTERN}{disk.PARTIAL}"):
            shutil.rmtree(killed)
        while (finished := folder / datetime.now(UTC).strftime(manifest.FOLDER_NAME)).exists():
            time.sleep(0.1)
        writer = _Writer(folder / f".{finished.name}{disk.PARTIAL}", _earlier_in(folder))
        # Before the snapshot, so that no copy of the clinic is ever made unrecorded, and the copy tells of itself.
        audit.record(audit.Action.EXPORTED, f"backup {finished.name}", by=by)
        try:
            written = _fill(writer, skips_lost)
            writer.folder.rename(finished)
            disk.flush(folder)
        finally:
            shutil.rmtree(writer.folder, ignore_errors=True)
    return Backup(finished, written)


def _fill(writer: "_Writer", skips_lost: bool) -> Manifest:
    made_at = datetime.now(UTC).isoformat(timespec="seconds")
    disk.make_folder(writer.folder)
    with staging.kept():
        writer.add_database()
        with snapshots.opened(writer.folder / DATABASE):
            audit_head, uploads = str(chain.head()), staging.folders_of_open_jobs()
            originals = {file.stored_name: str(file) for file in StudyFile.objects.only("study", "sha256").iterator()}
        staged = {stored.name for name in uploads for stored in store().walk(f"{staging.FOLDER}/{name}")}
        writer.add_stored(staged | {f"{staging.FOLDER}/{name}/{staging.LISTING}" for name in uploads}, "Uploads")
    for name in uploads - staging.folders_of_open_jobs():  # Their jobs ended while we kept them.
        staging.remove(name)
    writer.add_stored(originals, "Studies")
    writer.add_stored([stored.name for stored in site_models.listed(store())], "Models")
    writer.files[SECRET_KEY] = writer.write(SECRET_KEY, [settings.SECRET_KEY.encode()])
    lost = [originals.get(name, name) for name in writer.lost]
    if lost and not skips_lost:
        raise BadInput(
            f"Nothing was backed up. Files that are damaged, or missing from {store()}: {len(lost):,}, such as "
            f"{', '.join(lost[:LOST_NAMED])}. Check COHORTSCRIBE_STORAGE. To back up all the rest, add --skip-lost."
        )
    written = Manifest(made_at, audit_head, writer.files, lost)
    writer.write(MANIFEST, [written.as_json()])
    for folder, _, _ in os.walk(writer.folder):
        disk.flush(Path(folder))
    return written


def _earlier_in(folder: Path) -> Backup | None:
    with suppress(BadInput):
        return manifest.read(folder)
    return None


@dataclass
class _Writer:
    folder: Path
    earlier: Backup | None
    files: dict[str, Checksum] = field(default_factory=dict)
    lost: list[str] = field(default_factory=list)

    def add_database(self) -> None:
        (path := self.folder / DATABASE).touch(mode=0o600)
        snapshots.take(path)
        with path.open("rb") as file:
            self.files[DATABASE] = Checksum(path.stat().st_size, hashlib.file_digest(file, "sha256").hexdigest())

    def add_stored(self, names: Iterable[str], step: str) -> None:
        for name, checksum in manifest.for_each(self._add, sorted(filter(manifest.STORED_NAME.fullmatch, names)), step):
            if checksum:
                self.files[FILES + name] = checksum
            else:
                self.lost.append(name)

    def write(self, name: str, blocks: Iterable[bytes]) -> Checksum:
        digest, path = hashlib.sha256(), self.folder / name
        path.touch(mode=0o600)
        with path.open("wb") as file:
            for block in blocks:
                digest.update(block)
                file.write(block)
        disk.flush(path)
        return Checksum(path.stat().st_size, digest.hexdigest())

    def _add(self, stored_name: str) -> Checksum | None:
        path, is_original = self.folder / FILES / stored_name, stored_name.startswith("studies/")
        disk.make_folder(path.parent)
        if is_original and (checksum := self._link(FILES + stored_name)):
            return checksum
        with suppress(FileNotFoundError):
            checksum = self.write(FILES + stored_name, store().blocks(stored_name))
            if not is_original or checksum.sha256 == path.name:
                return checksum
        path.unlink()
        return None

    def _link(self, name: str) -> Checksum | None:
        """An original never changes, so the last backup's copy will do, unless something has written to that since."""
        if not self.earlier or not (checksum := self.earlier.manifest.files.get(name)):
            return None
        with suppress(OSError):  # It has gone, or this disk has no links.
            copy, finished = (self.earlier.folder / name).lstat(), (self.earlier.folder / MANIFEST).stat()
            if copy.st_size == checksum.size and copy.st_mtime_ns <= finished.st_mtime_ns:
                (self.folder / name).hardlink_to(self.earlier.folder / name)
                return checksum
        return None
