from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from clinic_app.accounts.trail.models import AuditEvent
from clinic_app.jobs import actions, kinds, queue, running
from clinic_app.jobs.kinds import Outcome, Receipt
from clinic_app.jobs.models import Job, State
from clinic_app.server.logs import DiscreetFormatter
from clinic_app.storage import store
from ml.errors import BadInput


def list_files(run):
    with run.sources() as sources:
        return Receipt({"files": len(sources)}, [Outcome(str(source.name), source.text()) for source in sources])


def stumble(run):
    error = {"input": BadInput, "code": KeyError}[run.job.arguments["on"]]
    raise error(run.job.title)


@pytest.fixture(autouse=True)
def handlers(monkeypatch):
    monkeypatch.setitem(kinds.HANDLERS, "list", list_files)
    monkeypatch.setitem(kinds.HANDLERS, "stumble", stumble)
    queue.run_job_task.cache_clear()


def finished(job):
    running.run(job.pk)
    job.refresh_from_db()
    return job


def test_a_job_gets_every_uploaded_file_and_leaves_none_behind(coordinator):
    files = [SimpleUploadedFile("note.txt", b"first"), SimpleUploadedFile("note.txt", b"second")]
    job = finished(actions.submit("list", title="List", by=coordinator, files=files))
    assert [(o["name"], o["text"]) for o in job.receipt["outcomes"]] == [("note.txt", "first"), ("note.txt", "second")]
    assert job.state == State.DONE
    assert not any(store().walk("uploads"))


def test_a_job_delivered_twice_runs_once(coordinator):
    assert finished(finished(actions.submit("list", title="List", by=coordinator))).attempts == 1


def test_bad_input_fails_the_job_with_its_own_words(coordinator):
    job = finished(actions.submit("stumble", title="Not FHIR.", by=coordinator, arguments={"on": "input"}))
    assert (job.state, job.error) == (State.FAILED, "Not FHIR.")


def test_a_fault_puts_no_patient_data_in_the_job_or_the_log(coordinator, caplog):
    caplog.handler.setFormatter(DiscreetFormatter())
    job = finished(actions.submit("stumble", title="Maria Vance", by=coordinator, arguments={"on": "code"}))
    assert job.state == State.FAILED
    assert "KeyError" in job.error
    assert "KeyError" in caplog.text
    assert "Vance" not in job.error + caplog.text


@pytest.mark.parametrize(
    ("attempts", "silent_seconds", "state", "queued"),
    [(1, 0, State.RUNNING, False), (1, 60, State.QUEUED, True), (actions.MAX_ATTEMPTS, 60, State.FAILED, False)],
)
def test_a_dead_workers_job_is_queued_again_but_not_for_ever(coordinator, attempts, silent_seconds, state, queued):
    job = actions.submit("list", title="List", by=coordinator)
    heartbeat_at = timezone.now() - timedelta(seconds=silent_seconds)
    Job.objects.update(state=State.RUNNING, attempts=attempts, heartbeat_at=heartbeat_at)
    actions.revive_abandoned()
    job.refresh_from_db()
    assert job.state == state
    assert [list(task.args) for task in queue.run_job_task().huey.pending()] == [[job.pk]] * queued


def test_only_its_owner_and_administrators_see_a_job(client, api, coordinator, clinician, administrator):
    job = actions.submit("list", title="List", by=coordinator)
    for user, status in [(coordinator, 200), (administrator, 200), (clinician, 404)]:
        client.force_login(user)
        assert client.get(job.get_absolute_url()).status_code == status
        assert api(user).get(f"/api/jobs/{job.pk}/").status_code == status


def test_what_a_killed_worker_unpacked_goes_when_the_job_ends(coordinator):
    job = actions.submit("list", title="List", by=coordinator)
    (job.scratch_folder / "first attempt").mkdir(parents=True)
    assert not finished(job).scratch_folder.exists()


def test_a_second_run_cannot_turn_success_into_failure(coordinator):
    job = finished(actions.submit("list", title="List", by=coordinator))
    running.fail(job, "Its files are gone.")
    assert finished(job).state == State.DONE


def test_an_error_may_name_a_patients_file_so_reading_it_is_audited(client, api, coordinator):
    job = finished(actions.submit("stumble", title="Import", by=coordinator, arguments={"on": "input"}))
    assert "error" not in api(coordinator).get("/api/jobs/").json()["results"][0]
    assert api(coordinator).get(f"/api/jobs/{job.pk}/").json()["error"] == job.error
    client.force_login(coordinator)
    client.get(job.get_absolute_url())
    assert AuditEvent.objects.filter(what=f"receipt of job {job.pk}").count() == 2
