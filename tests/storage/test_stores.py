import errno
import os

import pytest
from django.core.exceptions import SuspiciousOperation
from django.core.files.base import ContentFile

from clinic_app.storage import start, store
from ml.errors import BadInput


def test_a_write_replaces_what_had_its_name_and_is_seen_from_another_machine(on, tmp_path):
    store().write("a/b/one", b"first")
    store().write("a/b/one", b"second")
    (tmp_path / "big").write_bytes(big := os.urandom(9 * 2**20))  # S3 takes it in parts.
    store().keep("a/two", tmp_path / "big")
    store().write("ab/three", b"")
    scratch = on("worker") / "scratch"
    assert {(stored.name, stored.size) for stored in store().walk("a")} == {("a/b/one", 6), ("a/two", len(big))}
    assert store().local_file("a/two").read_bytes() == big
    assert (store().local_folder("a/b", scratch) / "one").read_bytes() == b"second"
    store().delete_folder("a")
    assert [stored.name for stored in store().walk("")] == ["ab/three"]


def test_a_missing_file_is_missing_in_the_same_way_everywhere(on):
    assert not store().exists("a/none") and not store().local_file("a/none").exists()
    with pytest.raises(FileNotFoundError):
        store().read("a/none")
    store().delete("a/none")


def test_a_write_that_fails_half_way_leaves_the_earlier_file(on):
    class Failing(ContentFile):
        def read(self, size=-1):
            if self.tell():
                raise OSError(errno.EIO, "The sender's disk failed")
            return self.file.read(1)

    store().write("a/one", b"whole")
    with pytest.raises(OSError):
        store().save("a/one", Failing(b"other"))
    assert [store().read(stored.name) for stored in store().walk("a")] == [b"whole"]


def test_no_stored_file_has_an_address_or_lies_outside_the_store(on):
    store().write("a/one", b"x")
    with pytest.raises(NotImplementedError):
        store().url("a/one")
    with pytest.raises(SuspiciousOperation):
        store().write("../outside", b"x")


def test_a_new_shared_folder_is_its_owners_alone(settings, data_dir, tmp_path):
    settings.STORAGE = str(tmp_path / "new" / "share")
    start.prepare()
    assert (tmp_path / "new" / "share").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"STORAGE": "relative/folder"}, "full path"),
        ({"STORAGE": "gs://bucket"}, "full path, or s3://"),
        ({"CACHE_GIB": "lots"}, "number above 0"),
        ({"STORAGE": "s3://"}, "names no bucket"),
        ({"STORAGE": "s3://never-made"}, "NoSuchBucket"),
        ({"STORAGE": "s3://bucket", "S3_ENDPOINT": "127.0.0.1"}, "must begin with"),
        ({"STORAGE": "s3://bucket", "S3_SECRET_KEY": ""}, "needs AWS_ACCESS_KEY_ID"),
    ],
)
def test_bad_settings_are_refused_at_the_start(settings, s3_settings, data_dir, changes, message):
    for name, value in changes.items():
        setattr(settings, name, value)
    with pytest.raises(BadInput, match=message):
        start.prepare()


def test_a_bucket_that_does_not_answer_is_named(settings, s3_settings, data_dir, silent_address, monkeypatch):
    monkeypatch.setattr("clinic_app.storage.bucket.CLIENT.retries", {"total_max_attempts": 1})
    settings.STORAGE, settings.S3_ENDPOINT = "s3://bucket/clinic", silent_address
    with pytest.raises(BadInput, match="s3://bucket/clinic: S3 could not be reached"):
        start.prepare()


def test_a_silent_bucket_is_a_503(api, clinician, settings, s3_settings, silent_address, monkeypatch):
    monkeypatch.setattr("clinic_app.storage.bucket.CLIENT.retries", {"total_max_attempts": 1})
    settings.STORAGE, settings.S3_ENDPOINT = "s3://bucket/clinic", silent_address
    (script := api(clinician)).raise_request_exception = False
    answer = script.post("/api/uploads/", {"files": [{"name": "a.png", "size": 1}]}, format="json")
    assert (answer.status_code, answer["Retry-After"], "file store" in answer.json()["detail"]) == (503, "10", True)


def test_a_clinic_cannot_walk_away_from_its_studies(settings, data_dir, tmp_path):
    store().write("studies/ab/ab12", b"film")
    start.prepare()
    settings.STORAGE = str(tmp_path / "share")
    with pytest.raises(BadInput, match="holds studies"):
        start.prepare()
