"""Whatever is typed, sent or uploaded gets an answer, never a fault."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from clinic_app.jobs.models import Job
from tests.patients.fhir_samples import bundle, condition, observation, patient

HUGE = "9" * 30
ODD_WORDS = ["\0", HUGE, "-1", "%_\\'", "²", "x" * 5000]


@pytest.fixture
def client(client, administrator):
    client.force_login(administrator)
    return client


def test_odd_words_in_any_field(client, imported):
    imported(bundle(patient()))
    fields = ["page", "page_size", "kind", "words", "username", "password", "name", "role", "origin", "files", "next"]
    lists = ["/patients/", "/jobs/", "/audit/", "/users/", "/api/patients/", "/api/patients/1/facts/", "/api/audit/"]
    forms = ["/patients/import/", "/account/", "/api/patients/search/", "/api/patients/import/", "/sign-in/"]
    for word in ODD_WORDS:
        for url in lists + forms:
            assert client.get(url, dict.fromkeys(fields, word)).status_code < 500
            assert client.post(url, dict.fromkeys(fields, word)).status_code < 500


def test_ids_that_name_nothing(client):
    for url in ["/patients/{}/", "/jobs/{}/", "/api/jobs/{}/", "/api/patients/{}/", "/api/patients/{}/facts/"]:
        assert {client.get(url.format(each)).status_code for each in (HUGE, "0", "%00", "²")} == {404}


@pytest.mark.parametrize(
    "body", ["[]", "null", "{", '{"words": {}}', '{"words": "\\ud800"}', b"\xff", "[" * 100_000], ids=range(7)
)
def test_json_of_the_wrong_shape(client, body):
    assert client.post("/api/patients/search/", body, content_type="application/json").status_code == 400


@pytest.mark.parametrize(
    "name", ["é" * 200 + ".json", " .txt", "a\0b.txt", "...", "a.zip", "a.gz", "a.tar", "%s{}.txt"], ids=range(8)
)
@pytest.mark.parametrize("content", [b"", b"Walks daily."])
def test_odd_files_end_in_a_receipt_or_a_reason(client, work, name, content):
    upload = SimpleUploadedFile("placeholder", content)
    upload.name = name
    page = client.post("/patients/import/", {"files": upload}).url
    work()
    assert "unexpected" not in Job.objects.get(kind="records").error
    assert client.get(page).status_code == client.get("/patients/").status_code == 200


def test_extreme_values_can_be_shown(client, imported):
    values = [
        observation(f"o{n}", effectiveDateTime=day, valueQuantity={"value": value})
        for n, (day, value) in enumerate([("0002", -1e308), ("2020", 0), ("9998-12-31", 1e308)])
    ]
    unbounded = observation("r", code={"text": "Range"}, valueRange={"low": {"unit": "g"}})
    job = imported(bundle(patient(name="N\0ra Quist", birthDate="0002"), condition("G\0ut"), unbounded, *values))
    assert job.counts["new patients"] == 1
    for url in ["/patients/", "/patients/1/", "/api/patients/1/", "/api/patients/1/facts/"]:
        assert client.get(url).status_code == 200
