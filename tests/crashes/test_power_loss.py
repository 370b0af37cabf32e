"""A kill leaves the system's own buffers intact, and a power cut does not. So these watch what is flushed."""

import os
import stat

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from clinic_app.jobs import actions, uploads
from clinic_app.reports.models import StudyFile
from tests.reports.conftest import new_film, upload  # noqa: F401


@pytest.fixture
def unflushed(data_dir, monkeypatch):
    """`unflushed(folder)` lists the paths whose name or present bytes are not yet on the disk."""
    sizes, names, fsync = {}, set(), os.fsync

    def noting(descriptor):
        status = os.fstat(descriptor)
        sizes[status.st_ino] = status.st_size
        if stat.S_ISDIR(status.st_mode):
            names.update((status.st_ino, name) for name in os.listdir(descriptor))  # noqa: PTH208
        fsync(descriptor)

    def under(folder):
        paths = [data_dir / folder, *(data_dir / folder).rglob("*")]
        assert any(path.is_file() for path in paths)
        lost_names = [path for path in paths if (path.parent.stat().st_ino, path.name) not in names]
        return lost_names + [p for p in paths if p.is_file() and sizes.get(p.stat().st_ino) != p.stat().st_size]

    monkeypatch.setattr(os, "fsync", noting)
    return under


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL does unless it is told not to.")
def test_sqlite_flushes_every_commit(db):
    assert connection.cursor().execute("PRAGMA synchronous").fetchone()[0] >= 2


def test_files_are_on_the_disk_before_their_job_is_acknowledged(coordinator, unflushed):
    actions.submit("records", title="Import", by=coordinator, files=[SimpleUploadedFile("a.json", b"{}")])
    assert not unflushed("uploads")


def test_a_chunk_is_on_the_disk_before_it_is_acknowledged(coordinator, unflushed):
    begun = uploads.begin([("a", 3), ("b", 3)], by=coordinator)
    for offset in (0, 2, 4):
        uploads.append(begun, offset=offset, chunk=b"xy")
        assert not unflushed("uploads")


def test_an_original_is_on_the_disk_before_its_row_is_written(new_film, unflushed, monkeypatch):  # noqa: F811
    found, save = [], StudyFile.save
    monkeypatch.setattr(StudyFile, "save", lambda *given: (found.append(unflushed("studies")), save(*given)))
    new_film()
    assert found == [[]]
