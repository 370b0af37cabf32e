import zlib
from datetime import timedelta
from itertools import pairwise

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from clinic_app.jobs import kinds, staging, uploads
from clinic_app.jobs.models import Job, Upload
from clinic_app.storage import store

FILES = {"disc/A/IM1": b"first view", "disc/empty": b"", "disc/B/IM1": b"second view", "disc/Größe.csv": b"1;2"}
STREAM = b"".join(FILES.values())


def begin(client, files=FILES, **more):
    listed = [{"name": name, "size": len(content)} for name, content in files.items()]
    return client.post("/api/uploads/", {"files": listed, **more}, format="json")


def send(client, upload, offset, chunk):
    options = {"content_type": "application/octet-stream", "headers": {"Upload-Offset": str(offset)}}
    return client.patch(f"/api/uploads/{upload}/", chunk, **options)


def finished(client, files=FILES):
    upload = begin(client, files).json()["id"]
    assert send(client, upload, 0, b"".join(files.values())).status_code == 200
    return upload


def contents(job):
    with kinds.Run(job).sources() as sources:
        return {str(source.name): source.path.read_bytes() for source in sources}


@pytest.fixture
def mine(api, administrator):
    return api(administrator)


@given(st.lists(st.binary(min_size=1, max_size=9), min_size=1, max_size=5), st.data())
def test_files_come_out_whole_wherever_the_chunks_are_cut_or_repeated(tmp_path_factory, files, data):
    folder, stream = tmp_path_factory.mktemp("chunks"), b"".join(files)
    cuts = sorted({0, len(stream), *data.draw(st.lists(st.integers(0, len(stream))))})
    for start, end in pairwise(cuts):
        for _ in range(data.draw(st.integers(1, 2))):
            staging.write_chunk(folder, [len(file) for file in files], start, stream[start:end])
    assert [(folder / str(number)).read_bytes() for number in range(len(files))] == files


@pytest.mark.parametrize("route", ["patients/import", "trials/import", "studies", "archive"])
def test_every_importing_route_takes_a_finished_upload_with_its_folders(mine, route):
    reply = mine.post(f"/api/{route}/", {"upload": finished(mine), "modality": "xray"})
    assert reply.status_code == 202
    assert contents(Job.objects.get()) == FILES
    assert not Upload.objects.exists()


@pytest.mark.parametrize("page", ["/patients/import/", "/trials/import/", "/studies/upload/", "/studies/archive/"])
def test_every_upload_page_takes_a_finished_upload(client, mine, administrator, page):
    client.force_login(administrator)
    reply = client.post(page, {"upload": finished(mine), "modality": "xray"})
    assert reply.url == Job.objects.get().get_absolute_url()
    assert contents(Job.objects.get()) == FILES


def test_a_chunk_sent_twice_or_too_early_stores_nothing_and_says_where_to_go_on(mine):
    upload = begin(mine).json()["id"]
    send(mine, upload, 0, STREAM[:7])
    for offset in (0, 9):
        refused = send(mine, upload, offset, b"wrong")
        assert (refused.status_code, refused.json()["received"]) == (409, 7)
    assert send(mine, upload, 7, STREAM[7:]).json()["crc32"] == zlib.crc32(STREAM)
    mine.post("/api/studies/", {"upload": upload})
    assert contents(Job.objects.get()) == FILES


def test_the_same_files_are_resumed_only_when_asked_and_only_by_their_sender(api, mine, clinician):
    upload = begin(mine).json()["id"]
    send(mine, upload, 0, STREAM[:7])
    resumed = begin(mine, resume=True).json()
    assert (resumed["id"], resumed["received"], resumed["crc32"]) == (upload, 7, zlib.crc32(STREAM[:7]))
    others = [begin(api(clinician), resume=True), begin(mine, {"other": STREAM}, resume=True), begin(mine)]
    assert [other.json()["received"] for other in others] == [0, 0, 0]


def test_not_even_an_administrator_can_touch_another_persons_upload(api, client, mine, clinician, administrator):
    upload = finished(api(clinician))
    client.force_login(administrator)
    replies = [
        mine.get(f"/api/uploads/{upload}/"),
        send(mine, upload, len(STREAM), b"x"),
        mine.delete(f"/api/uploads/{upload}/"),
        mine.post("/api/studies/", {"upload": upload}),
        client.post("/studies/upload/", {"upload": upload}),
    ]
    assert {reply.status_code for reply in replies} == {404}
    assert mine.get("/api/uploads/").json() == []
    assert api(clinician).post("/api/studies/", {"upload": upload}).status_code == 202


def test_an_upload_is_imported_only_when_whole_and_only_once(mine):
    upload = begin(mine).json()["id"]
    assert "unfinished" in mine.post("/api/studies/", {"upload": upload}).json()["files"][0]
    send(mine, upload, 0, STREAM)
    assert mine.post("/api/studies/", {"upload": upload, "files": SimpleUploadedFile("a", b"a")}).status_code == 400
    assert [mine.post("/api/studies/", {"upload": upload}).status_code for _ in range(2)] == [202, 400]
    assert mine.post("/api/studies/", {}).json() == {"files": ["Choose at least one file."]}


def test_names_reach_neither_the_disks_folders_nor_the_database(mine):
    upload = finished(mine, {"/Vance\\Maria.txt": b"note", "ward/.DS_Store": b"x", "ward/.bin/old.txt": b"x"})
    assert "Vance" not in str(list(Upload.objects.values())) + str(list(store().walk("uploads")))
    mine.post("/api/studies/", {"upload": upload})
    assert "Vance" not in str(list(Job.objects.values()))
    assert contents(Job.objects.get()) == {"Vance/Maria.txt": b"note"}


@pytest.mark.parametrize("name", ["../outside", "/", "", "a\0b", "n" * 1001])
def test_a_name_that_is_no_path_is_refused(mine, name):
    assert begin(mine, {name: b"x"}).status_code == 400


def test_limits_are_refused_before_anything_is_stored(mine, monkeypatch):
    def refusal(*sizes, status=400):
        reply = mine.post("/api/uploads/", {"files": [{"name": "a", "size": size} for size in sizes]}, format="json")
        assert reply.status_code == status
        return reply.text

    mine.raise_request_exception = False
    assert "50 GiB at most" in refusal(uploads.MAX_BYTES, 1)
    assert "no more than 50000" in refusal(*[1] * (uploads.MAX_FILES + 1))
    with monkeypatch.context() as full:
        full.setattr(store(), "free_bytes", lambda: uploads.DISK_RESERVE_BYTES)
        assert "disk is full" in refusal(1, status=507)
    assert not any(store().walk("uploads"))
    for _ in range(uploads.MAX_UNFINISHED):
        begin(mine)
    assert "finish or discard one" in refusal(1)


def test_a_bad_chunk_changes_nothing(mine, monkeypatch):
    upload = begin(mine).json()["id"]
    assert "runs past" in send(mine, upload, 0, STREAM + b"!").text
    assert "Upload-Offset" in send(mine, upload, "-1", b"x").text
    assert "Upload-Offset" in mine.patch(f"/api/uploads/{upload}/", {}, format="json").text
    monkeypatch.setattr(uploads, "MAX_CHUNK_BYTES", 3)
    assert "at most" in send(mine, upload, 0, b"four").text
    assert Upload.objects.get().received == 0


def test_a_discarded_or_abandoned_upload_leaves_no_files(mine, work):
    discarded, abandoned, recent = (Upload.objects.get(pk=finished(mine)) for _ in range(3))
    assert mine.delete(f"/api/uploads/{discarded.pk}/").status_code == 204
    Upload.objects.filter(pk=abandoned.pk).update(touched_at=timezone.now() - timedelta(days=2, minutes=1))
    work()
    assert list(Upload.objects.all()) == [recent]
    assert [any(store().walk(str(upload.folder))) for upload in (discarded, abandoned, recent)] == [False, False, True]


def test_the_reference_pages_zero_is_no_upload(coordinator, api):
    sent = {"files": SimpleUploadedFile("T-1.txt", b"Inclusion criteria:\n- Gout"), "upload": 0}
    assert api(coordinator).post("/api/trials/import/", sent).status_code == 202
