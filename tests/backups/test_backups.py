import errno
import hashlib
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from datetime import date
from itertools import count
from pathlib import PurePosixPath

import pytest
from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.db import IntegrityError, transaction
from django.utils import timezone

from clinic_app.accounts import audit
from clinic_app.accounts.models import User
from clinic_app.accounts.trail.models import AuditEvent
from clinic_app.accounts.trail.verification import verify
from clinic_app.backends import locks
from clinic_app.backups import making, restoring, snapshots
from clinic_app.demo import patients
from clinic_app.files.sources import Source
from clinic_app.jobs import actions, kinds, running, staging, uploads
from clinic_app.jobs.models import Job
from clinic_app.reports.models import Report, Study, StudyFile
from clinic_app.reports.originals import keep_original
from clinic_app.storage import store
from clinic_app.storage.folder import FolderStore
from clinic_app.trials.actions import add_trial
from clinic_app.trials.models import Candidates, Screening
from ml.deepenroll.trial import Trial as Protocol

NOT_RESTORED = ("sessions.Session", "accounts.SignIn", "jobs.Upload")
numbers = count()


def add_study():
    (path := settings.SCRATCH_DIR / f"film-{next(numbers)}").write_bytes(os.urandom(3000))
    file = keep_original(Source(PurePosixPath("film.dcm"), path))
    with transaction.atomic():
        file.study = Study.objects.create(modality="xray", stated_identity={"name": "Zoë \\u0000 🙂"})
        file.save()
        Report.objects.create(study=file.study, impression="Mass.", findings="Größe\t4 cm.\n\\N")
        audit.record(audit.Action.IMPORTED, str(file), by=User.objects.operator())
    return file


def add_job():
    upload = uploads.begin([("a.txt", 3), ("b.txt", 3)], by=(by := User.objects.operator()))
    uploads.append(upload, offset=0, chunk=b"onet")
    uploads.append(upload, offset=4, chunk=b"wo")
    return actions.submit("idle", title="Idle", by=by, files=upload, enqueue=False)


def add_screening(by):
    trial, every_byte = add_trial(protocol=Protocol("SITE-1", "Gout", "Inclusion: Gout"), by=by), bytes(range(256))
    inputs = {"version_number": 1, "records_version": 1, "as_of": date(2026, 6, 1), "finished_at": timezone.now()}
    screening = Screening.objects.create(trial=trial, arrivals=every_byte, **inputs)
    Candidates.objects.create(screening=screening, block=0, packed=every_byte)


def read_by(job):
    return [source.path.read_bytes() for source in staging.sources_of(job)]


def filled(clinic):
    with clinic.entered():
        by = User.objects.operator()
        patients.fill(by=by, today=date(2026, 6, 1), count=2)
        Report.objects.filter(study=add_study().study).update(signed_at=timezone.now(), signed_by=by)
        add_study(), add_job(), add_screening(by), SessionStore().create()
        actions.submit("idle", title="Idle", by=by, files=[SimpleUploadedFile("c.txt", b"three")], enqueue=False)
        Job.objects.create(kind="idle", by=by).delete()
        store().write("models/xray.safetensors", b"weights")
        store().write("vocabulary.sqlite3", b"terms")
    return clinic


@pytest.fixture(autouse=True)
def _idle_jobs(monkeypatch):
    monkeypatch.setitem(kinds.HANDLERS, "idle", lambda run: kinds.Receipt())


@pytest.fixture
def clinic(new_clinic):
    with (clinic := new_clinic()).entered():
        add_study()
    return clinic


@pytest.fixture
def backup(clinic, tmp_path):
    return clinic.back_up(tmp_path / "backups")


def original_in(folder):
    return next(folder.glob("**/studies/*/*"))


def rewrite(backup, change):
    manifest = json.loads((backup / "manifest.json").read_text())
    change(manifest)
    (backup / "manifest.json").write_text(json.dumps(manifest))


def alter_database(backup, script):
    """As if the clinic had been that way when it was backed up."""
    with closing(sqlite3.connect(backup / "clinic.sqlite3")) as database:
        database.executescript(script)
    content = (backup / "clinic.sqlite3").read_bytes()
    checksum = [len(content), hashlib.sha256(content).hexdigest()]
    rewrite(backup, lambda manifest: manifest["files"].update({"clinic.sqlite3": checksum}))


def assert_refused(target, backup, message):
    with pytest.raises(CommandError, match=message):
        target.run("restore", backup)
    with target.entered():
        assert not snapshots.clinic_exists() and not store().exists(restoring.MARKER)
    assert target.files() == {}


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (("data folder",), ("data folder",)),
        (("bucket",), ("shared folder",)),
        (("data folder",), ("bucket",)),
        (("data folder",), ("bucket", "postgresql")),
        (("bucket", "postgresql"), ("data folder",)),
    ],
    ids=str,
)
def test_a_restored_clinic_has_every_row_and_file(new_clinic, empty, tmp_path, source, target):
    restored, clinic = empty(*target), filled(new_clinic(*source))
    clinic.back_up(tmp_path / "backups")
    restored.run("restore", tmp_path / "backups")

    before, after = clinic.rows(), restored.rows()
    *earlier, restoring_event = after[AuditEvent._meta.label]
    assert (earlier[-1]["what"][:7], restoring_event["what"][:7]) == ("backup ", "restore")
    assert after | {AuditEvent._meta.label: earlier} == before | {label: [] for label in NOT_RESTORED}
    assert before["patients.Fact"] and before["trials.Candidates"] and before["sessions.Session"]
    assert restored.files() == clinic.files()
    assert (restored.folder / "secret-key").read_text() == (clinic.folder / "secret-key").read_text()
    with restored.entered():
        verify()
        assert [read_by(job) for job in Job.objects.order_by("pk")] == [[b"one", b"two"], [b"three"]]
        assert add_job().pk == 4  # The third was deleted, and its number is not given out again.
        with pytest.raises(IntegrityError):
            Report.objects.exclude(signed_at=None).update(findings="Changed.")


@pytest.mark.parametrize("engine", ["sqlite", "postgresql"])
def test_a_backup_made_during_writes_has_the_files_of_all_its_rows(new_clinic, empty, tmp_path, monkeypatch, engine):
    clinic, restored, done, rounds = (
        new_clinic("data folder", engine),
        empty(),
        threading.Event(),
        threading.Semaphore(0),
    )

    def keep_writing():
        with clinic.connected():
            job = add_job()
            while not done.is_set():
                add_study()
                job, ending = add_job(), job
                running.run(ending.pk)
                rounds.release()

    def let_two_rounds_pass():
        while rounds.acquire(blocking=False):
            pass
        assert rounds.acquire(timeout=60) and rounds.acquire(timeout=60)

    def take_amid_writes(path, take=snapshots.take):
        let_two_rounds_pass()
        take(path)
        let_two_rounds_pass()  # So the jobs that are open in the snapshot have ended.

    monkeypatch.setattr(snapshots, "take", take_amid_writes)
    with clinic.entered():
        by = User.objects.operator()
        (writer := threading.Thread(target=keep_writing)).start()
        try:
            backup = making.back_up(tmp_path / "backups", by=by)
        finally:
            done.set()
            writer.join()
    restored.run("restore", backup.folder)

    live, kept = clinic.rows(), restored.rows()
    for label in ("reports.Study", "reports.StudyFile", "reports.Report"):
        assert 2 <= len(kept[label]) == len(kept["reports.Study"]) < len(live[label])
        assert kept[label] == live[label][: len(kept[label])]
    with restored.entered():
        assert all(hashlib.sha256(f.path.read_bytes()).hexdigest() == f.sha256 for f in StudyFile.objects.all())
        assert {b"".join(read_by(job)) for job in Job.objects.unfinished()} == {b"onetwo"}
    assert len({name.split("/")[1] for name in clinic.files() if name.startswith("uploads/")}) < len(live["jobs.Job"])


def test_only_its_owner_can_read_a_backup(backup):
    assert {path.stat().st_mode & 0o077 for path in [backup.parent, *backup.parent.rglob("*")]} == {0}


def test_the_next_backup_shares_sound_studies_with_the_last_but_never_with_the_clinic(clinic, backup, empty):
    second = clinic.back_up(backup.parent)
    assert original_in(second).samefile(original_in(backup))
    assert not original_in(second).samefile(original_in(clinic.folder))
    original_in(backup).write_bytes(bytes(3000))
    os.utime(original_in(backup), (0, (second / "manifest.json").stat().st_mtime + 1))
    clinic.back_up(backup.parent)
    shutil.rmtree(backup), shutil.rmtree(second)
    (restored := empty()).run("restore", backup.parent)
    assert restored.files() == clinic.files()


def test_a_backup_that_fills_its_disk_leaves_nothing_and_a_killed_ones_remains_go(clinic, tmp_path, monkeypatch):
    def no_room(self, name):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "backups" / ".2026-01-01T000000Z.partial" / "files").mkdir(parents=True)
    monkeypatch.setattr(FolderStore, "blocks", no_room)
    with pytest.raises(CommandError, match=r"No space left on device\. Nothing was backed up"):
        clinic.back_up(tmp_path / "backups")
    assert not any((tmp_path / "backups").iterdir())


@pytest.mark.parametrize("lose", [os.unlink, lambda path: os.truncate(path, 5)])
def test_a_study_that_the_clinic_has_lost_is_named_and_left_out_only_when_asked(clinic, empty, tmp_path, lose):
    lose(original_in(clinic.folder))
    with pytest.raises(CommandError, match="file 1 of study 1"):
        clinic.back_up(tmp_path / "backups")
    assert not any((tmp_path / "backups").iterdir())
    (restored := empty()).run("restore", clinic.back_up(tmp_path / "backups", "--skip-lost"))
    assert len(restored.rows()["reports.Study"]) == 1 and restored.files() == {}


def test_backup_refuses_a_missing_clinic_a_rival_and_a_place_inside_a_backup(clinic, empty, backup):
    with pytest.raises(CommandError, match="no clinic to back up"):
        empty().back_up(backup.parent)
    with pytest.raises(CommandError, match="itself a backup"):
        clinic.back_up(backup)
    with clinic.entered(), locks.held("backup"), pytest.raises(CommandError, match="Another backup"):
        clinic.back_up(backup.parent)


def test_restore_overwrites_nothing(clinic, backup, empty):
    before = clinic.rows(), clinic.files()
    with pytest.raises(CommandError, match="a clinic here already"):
        clinic.run("restore", backup)
    assert (clinic.rows(), clinic.files()) == before
    for place in ("data folder", "shared folder", "bucket"):
        with (target := empty(place)).entered():
            store().write("studies/other", b"other")
        with pytest.raises(CommandError, match="is not empty"):
            target.run("restore", backup)
        assert target.files() == {"studies/other": b"other"}


def link_out(backup):
    outside = original_in(backup).rename(backup.parent / "outside")
    next(backup.glob("files/studies/*")).joinpath(hashlib.sha256(outside.read_bytes()).hexdigest()).symlink_to(outside)


def listing(name):
    return lambda backup: rewrite(backup, lambda manifest: manifest["files"].update({name: [0, ""]}))


SPOILED = {
    "a changed study": (lambda backup: original_in(backup).write_bytes(bytes(3000)), "not as it was written"),
    "a missing study": (lambda backup: original_in(backup).unlink(), "is missing"),
    "a cut database": (lambda backup: os.truncate(backup / "clinic.sqlite3", 4096), "not as it was written"),
    "a cut manifest": (lambda backup: os.truncate(backup / "manifest.json", 50), "cannot be read"),
    "no manifest": (lambda backup: (backup / "manifest.json").unlink(), "no backup at"),
    "no database": (lambda backup: rewrite(backup, lambda m: m["files"].pop("clinic.sqlite3")), "lacks"),
    "a later format": (lambda backup: rewrite(backup, lambda m: m.update(format=2, files=None)), "newer release"),
    "a link": (link_out, "not a plain file"),
    "a path that climbs": (listing("files/models/../../outside.safetensors"), "should not list"),
    "an absolute path": (listing("/outside"), "should not list"),
    "an index": (listing("files/index/xray/_MAIN_1.toc"), "should not list"),
}


def test_a_spoiled_backup_is_refused_by_a_check_and_restores_nothing(backup, empty, tmp_path):
    target = empty()
    assert "Nothing is wrong" in target.run("restore", backup, "--check")
    for name, (spoil, message) in SPOILED.items():
        spoil(copy := shutil.copytree(backup, tmp_path / name / "copy"))
        with pytest.raises(CommandError, match=message):
            target.run("restore", copy, "--check")
        assert_refused(target, copy, message)
    target.run("restore", backup)


def test_a_database_of_a_newer_release_is_refused(backup, empty):
    alter_database(backup, "INSERT INTO django_migrations VALUES (NULL, 'jobs', '9999_later', '2030-01-01')")
    assert_refused(empty(), backup, "newer release")


def test_a_database_of_an_older_release_is_migrated(backup, empty):
    alter_database(backup, "DROP TABLE django_session; DELETE FROM django_migrations WHERE app = 'sessions'")
    (restored := empty()).run("restore", backup)
    assert restored.rows()["sessions.Session"] == []


@pytest.mark.parametrize("engine", ["sqlite", "postgresql"])
def test_a_trail_that_was_tampered_with_is_restored_only_when_asked_and_says_so(backup, empty, engine):
    target, table = empty("data folder", engine), AuditEvent._meta.db_table
    with closing(sqlite3.connect(backup / "clinic.sqlite3")) as database:
        triggers = database.execute("SELECT name FROM sqlite_master WHERE type = 'trigger' AND tbl_name = ?", [table])
        drops = "".join(f"DROP TRIGGER {name};" for (name,) in triggers)
    alter_database(backup, f"{drops} UPDATE {table} SET what = 'nothing' WHERE id = 1")
    assert_refused(target, backup, "--accept-broken-trail")
    target.run("restore", backup, "--accept-broken-trail")
    assert target.rows()[AuditEvent._meta.label][-1]["what"].endswith("trail broken")


def test_a_secret_key_that_is_not_the_backups_is_refused(backup, empty, settings):
    settings.SHARED_SECRET_KEY = "another"
    assert_refused(empty(), backup, "COHORTSCRIBE_SECRET_KEY")


KILLED_RESTORE = """
import os, signal
from clinic_app.backups import restoring
restoring.verify = lambda head: os.kill(os.getpid(), signal.SIGKILL)
restoring.restore(restoring.manifest.read(restoring.Path(os.environ["BACKUP"])))
"""


def test_a_restore_that_was_killed_leaves_no_clinic_and_can_be_run_again(clinic, backup, empty):
    def manage(*arguments):
        environment = os.environ | {"COHORTSCRIBE_DATA": str(target.folder), "BACKUP": str(backup)}
        return subprocess.run([sys.executable, "-m", "clinic_app", *arguments], env=environment).returncode

    target = empty()
    assert manage("shell", "--no-imports", "--command", KILLED_RESTORE) == -signal.SIGKILL
    assert target.files() and not (target.folder / "clinic.sqlite3").exists()
    assert manage("restore", backup) == 0
    assert target.files() == clinic.files()
