"""Each thing that one machine writes and another reads, in a shared folder and in a bucket."""

import shutil
from pathlib import Path

import pytest
from asgiref.sync import async_to_sync
from django.core.files.uploadedfile import SimpleUploadedFile, TemporaryUploadedFile
from django.core.management import call_command

from clinic_app.jobs import actions, kinds, leftovers, running, staging, uploads
from clinic_app.jobs.models import Job
from clinic_app.reports import actions as reports
from clinic_app.reports.intake import encoding
from clinic_app.reports.models import StudyFile
from clinic_app.storage import site_models, start, store
from ml.errors import BadInput
from tests.reports.made_up_studies import write_film

FILES = {"disc/a": b"first view", "disc/empty": b"", "disc/b": b"second view"}


@pytest.fixture(autouse=True)
def _quick_jobs(monkeypatch):
    def read(run):
        with run.sources() as sources:
            return kinds.Receipt({}, [kinds.Outcome(str(one.name), one.path.read_text()) for one in sources])

    monkeypatch.setitem(kinds.HANDLERS, "read", read)
    monkeypatch.setattr(encoding, "encode", lambda study_ids, decoded: None)


def submit(by, **inputs):
    return actions.submit("read", title="Read", by=by, enqueue=False, **inputs)


def read_by(job):
    running.run(job.pk)
    job.refresh_from_db()
    return {outcome["name"]: outcome["text"].encode() for outcome in job.receipt["outcomes"]}


def test_chunks_sent_to_different_servers_reach_a_worker_whole_and_are_then_deleted(on, clinician):
    upload, stream = uploads.begin([(n, len(c)) for n, c in FILES.items()], by=clinician), b"".join(FILES.values())
    on("killed before it could count its chunk")
    staging.add_chunk(upload, 0, b"x" * 20)
    for offset in range(0, len(stream), 2):
        on(f"server-{offset % 4}")
        uploads.append(upload, offset=offset, chunk=stream[offset : offset + 2])
    job, worker = submit(clinician, files=upload), on("worker")
    assert read_by(job) == FILES
    assert not [*store().walk("uploads"), *worker.glob("scratch/*")]


def test_a_plain_upload_reaches_a_worker_elsewhere(on, clinician):
    with TemporaryUploadedFile("large", "", 5, None) as large:
        large.write(b"large")
        large.seek(0)
        job = submit(clinician, files=[SimpleUploadedFile("small", b"small"), large])
    on("worker")
    assert read_by(job) == {"small": b"small", "large": b"large"}


def test_a_killed_commands_job_is_finished_where_its_paths_do_not_exist(on, clinician, tmp_path):
    (tmp_path / "export" / "ward").mkdir(parents=True)
    (tmp_path / "export" / "ward" / "a").write_text("note")
    job = submit(clinician, paths=[tmp_path / "export"])
    shutil.rmtree(tmp_path / "export")
    on("worker")
    assert read_by(job) == {"ward/a": b"note"}
    with pytest.raises(BadInput, match="no file or folder"):
        submit(clinician, paths=[tmp_path / "export"])


def test_a_film_taken_in_by_one_machine_is_viewed_and_downloaded_from_another(on, client, clinician, tmp_path):
    content = write_film(tmp_path / "film.dcm").read_bytes()
    job = reports.import_studies(files=[SimpleUploadedFile("film.dcm", content)], by=clinician, enqueue=False)
    worker = on("worker")
    running.run(job.pk)
    shutil.rmtree(worker)
    on("another server")
    file = StudyFile.objects.get()
    address = f"/studies/{file.study_id}/files/{file.pk}/"

    async def joined(reply):
        return b"".join([block async for block in reply])

    assert client.get(address).status_code == 302
    client.force_login(clinician)
    assert client.get(f"{address}pixels/").status_code == 200
    assert async_to_sync(joined)(client.get(address)) == content


def test_on_one_machine_an_uploaded_film_is_linked_and_never_copied(clinician, tmp_path):
    content = write_film(tmp_path / "film.dcm").read_bytes()
    upload = uploads.begin([("film.dcm", len(content))], by=clinician)
    uploads.append(upload, offset=0, chunk=content)
    inode = store().local_file(f"{upload.folder}/0").stat().st_ino
    running.run(reports.import_studies(files=upload, by=clinician, enqueue=False).pk)
    assert StudyFile.objects.get().path.stat().st_ino == inode


def test_every_machine_starts_with_the_sites_latest_models_and_vocabulary(on, tmp_path):
    def train(content):
        (models := on("trainer") / "models").mkdir(exist_ok=True)
        with site_models.published():
            (models / "xray.safetensors").write_bytes(content)

    def started():
        folder = on("worker")
        start.prepare()
        return folder / "models" / "xray.safetensors"

    header = "concept_id,concept_name,domain_id,vocabulary_id,concept_class_id,standard_concept,concept_code"
    (tmp_path / "CONCEPT.csv").write_text(f"{header},invalid_reason\n1,Gout,Condition,SNOMED,Disorder,S,90560007,\n")
    call_command("load_vocabulary", tmp_path / "CONCEPT.csv")
    train(b"first")
    assert started().read_bytes() == b"first"
    assert len({Path(tmp_path, name, "vocabulary.sqlite3").read_bytes() for name in ("server", "worker")}) == 1
    assert started().stat().st_mtime_ns == started().stat().st_mtime_ns
    (tmp_path / "worker" / "fetched-models.json").write_text("{damaged")
    train(b"retrained")
    started().write_bytes(b"damaged")
    assert started().read_bytes() == b"retrained"
    store().delete("models/xray.safetensors")
    assert not started().exists()


def test_leftovers_are_cleared_but_never_what_is_needed_or_may_be_on_its_way(on, clinician, monkeypatch):
    def stored():
        return {Path(each.name).parts[1] for each in store().walk("uploads")}

    unfinished = uploads.begin([("a", 1)], by=clinician).folder_name
    waiting, ended = (submit(clinician, files=[SimpleUploadedFile("a", b"a")]) for _ in range(2))
    Job.objects.filter(pk=waiting.pk).update(state="waiting")
    with staging.kept():
        running.run(ended.pk)
    ended.scratch_folder.mkdir(exist_ok=True)
    rowless, needed = staging.new_folder([("a", 1)]).name, {unfinished, waiting.arguments["upload"]}
    assert ended.arguments["upload"] in stored()
    leftovers.clear()
    assert stored() == needed | {rowless} and not ended.scratch_folder.exists()
    monkeypatch.setattr(leftovers, "QUIET_SECONDS", -5)
    leftovers.clear()
    assert stored() == needed
