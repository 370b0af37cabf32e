"""What becomes of a job whose worker dies, sleeps, is replaced or runs out of disk."""

import errno
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import OperationalError, connection
from django.utils import timezone

from clinic_app.accounts.trail.models import AuditEvent
from clinic_app.jobs import actions, kinds, queue, running, staging
from clinic_app.jobs.kinds import Receipt
from clinic_app.jobs.models import Job, State
from clinic_app.patients import importing
from clinic_app.patients.actions import import_records, undo_import
from clinic_app.patients.models import Patient
from tests.patients import fhir_samples as fhir


class Killed(BaseException):
    """Like SIGKILL, it gives `running` no say."""


@pytest.fixture
def queued(monkeypatch):
    monkeypatch.setattr(queue, "enqueue", (ids := []).append)
    return ids


@pytest.fixture
def submit(coordinator, monkeypatch, queued):
    def with_handler(handler):
        monkeypatch.setitem(kinds.HANDLERS, "test", handler)
        return actions.submit("test", title="Test", by=coordinator, files=[SimpleUploadedFile("a.txt", b"a")])

    return with_handler


def revive_after_silence():
    Job.objects.update(heartbeat_at=timezone.now() - timedelta(minutes=1))
    actions.revive_abandoned()


def ran(job):
    running.run(job.pk, can_wait=True)
    job.refresh_from_db()
    return job


def raising(*errors):
    left = list(errors)

    def handler(run):
        if left:
            raise left.pop(0)
        return Receipt({"files": len(staging.sources_of(run.job))})

    return handler


def test_a_job_that_was_committed_but_never_queued_is_queued(submit, queued):
    job = submit(raising())
    revive_after_silence()
    assert queued == [job.pk]


def test_a_silent_worker_that_is_alive_keeps_its_job(submit, queued):
    def asleep(run):
        revive_after_silence()
        running.run(run.job.pk)
        return Receipt()

    job = ran(submit(asleep))
    assert (job.state, job.attempts, queued) == (State.DONE, 1, [])


@pytest.mark.parametrize("then", [lambda run: run.report(0.5), lambda run: Receipt(), raising(KeyError())])
def test_a_worker_that_was_replaced_leaves_the_row_and_the_files_to_its_successor(submit, then):
    def replaced(run):
        Job.objects.update(attempts=2)
        return then(run)

    job = ran(submit(replaced))
    assert (job.state, job.progress, job.error) == (State.RUNNING, 0, "")
    assert staging.sources_of(job)[0].path.read_bytes() == b"a"


@pytest.fixture
def records(coordinator, queued):
    return import_records(by=coordinator, files=[SimpleUploadedFile("a.json", fhir.bundle(fhir.patient()).encode())])


def test_an_import_whose_worker_was_replaced_publishes_nothing(records, monkeypatch):
    finish = importing._Import.finish

    def finish_late(*arguments, **options):
        Job.objects.update(attempts=2)
        return finish(*arguments, **options)

    monkeypatch.setattr(importing._Import, "finish", finish_late)
    assert ran(records).state == State.RUNNING
    assert not Patient.objects.exists()
    assert not AuditEvent.objects.filter(action="imported").exists()


def test_an_import_or_its_undoing_that_is_killed_once_published_is_done_with_its_receipt(records, monkeypatch):
    def die_if_published(*arguments):
        if not Job.objects.unfinished().exists():
            raise Killed

    monkeypatch.setattr("clinic_app.patients.revisions._discard_unpublished", die_if_published)
    with pytest.raises(Killed):
        ran(records)
    assert ran(records).receipt["counts"]["new patients"] == 1
    with pytest.raises(Killed):
        ran(undoing := undo_import(job=records, by=records.by))
    assert ran(undoing).receipt["counts"] == {"patients removed": 1}


def test_a_resumed_job_says_so(submit):
    with pytest.raises(Killed):
        ran(job := submit(raising(Killed())))
    revive_after_silence()
    assert ran(job).receipt["outcomes"][0]["text"] == kinds.RESUMED


@pytest.mark.parametrize(("number", "why"), [(errno.ENOSPC, running.NO_ROOM), (errno.EIO, running.OUT_OF_REACH)])
def test_a_full_disk_or_a_silent_store_postpones_a_job_however_often_and_keeps_its_files(submit, number, why):
    job = submit(raising(*[OSError(number, "")] * (actions.MAX_ATTEMPTS + 1)))
    for _ in range(actions.MAX_ATTEMPTS + 1):
        assert (ran(job).state, job.error) == (State.QUEUED, why)
        revive_after_silence()
    assert (ran(job).state, job.error, job.receipt["counts"]) == (State.DONE, "", {"files": 1})


def test_no_job_starts_on_the_last_of_the_disk_and_one_that_waits_can_be_cancelled(submit, monkeypatch, api):
    monkeypatch.setattr(running, "ROOM_TO_START_BYTES", 2**62)
    job = submit(lambda run: pytest.fail("It started."))
    assert api(job.by).post(f"/api/jobs/{job.pk}/cancel/").status_code == 400
    assert ran(job).error == running.NO_ROOM
    assert api(job.by).post(f"/api/jobs/{job.pk}/cancel/").status_code == 204
    assert ran(job).state == State.FAILED


def test_a_database_that_keeps_failing_a_job_is_tried_again_but_not_for_ever(submit):
    job = submit(raising(*[OperationalError()] * 99))
    for _ in range(actions.MAX_ATTEMPTS):
        assert (ran(job).state, job.error) == (State.QUEUED, running.OUT_OF_REACH)
        revive_after_silence()
    assert ran(job).state == State.FAILED


def test_a_spare_message_does_not_cut_a_postponement_short(submit, monkeypatch):
    monkeypatch.setattr(connection, "close", lambda: None)  # It holds this test's transaction.
    job = submit(raising(OperationalError()))
    Job.objects.update(created_at=timezone.now() - timedelta(minutes=5))
    for _ in range(3):
        running.run_in_worker(job.pk)
    assert Job.objects.values_list("state", "attempts").get() == (State.QUEUED, 1)
    revive_after_silence()
    running.run_in_worker(job.pk)
    assert Job.objects.get().state == State.DONE
