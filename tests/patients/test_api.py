from django.core.files.uploadedfile import SimpleUploadedFile

from clinic_app.accounts.trail.models import AuditEvent
from tests.patients.fhir_samples import bundle, condition, observation, patient

RECORD = bundle(patient(), condition(), observation(valueQuantity={"value": 9, "comparator": ">="}))


def test_records_go_in_and_come_out_and_each_read_is_audited(api, coordinator, work):
    client = api(coordinator)
    started = client.post("/api/patients/import/", {"files": [SimpleUploadedFile("a.json", RECORD.encode())]})
    work()
    assert client.get(started["Location"]).json()["receipt"]["counts"]["facts stored"] == 2

    earlier = AuditEvent.objects.first()
    [found] = client.post("/api/patients/search/", {"words": "quist"}).json()["results"]
    assert found["born"] == {"earliest": "1958-03-09", "latest": "1958-03-09"}
    assert client.get("/api/patients/").json()["results"] == [found]
    assert client.get(f"/api/patients/{found['id']}/").json() == found
    [fact] = client.get(f"/api/patients/{found['id']}/facts/?kind=measurement").json()["results"]
    assert (fact["name"], fact["codes"], fact["low"], fact["high"]) == ("Urate", [["loinc", "3084-1"]], 9, None)
    assert [event.patient_ids for event in AuditEvent.objects.filter(pk__gt=earlier.pk)] == [[found["id"]]] * 4


def test_retired_facts_are_left_out(api, clinician, imported):
    imported(bundle(patient(), condition("Gout")))
    imported(bundle(patient(), condition("Pseudogout")))
    [found] = api(clinician).get("/api/patients/").json()["results"]
    facts = api(clinician).get(f"/api/patients/{found['id']}/facts/").json()["results"]
    assert [fact["name"] for fact in facts] == ["Pseudogout"]


def test_a_clinician_cannot_import(api, clinician):
    upload = {"files": [SimpleUploadedFile("a.json", RECORD.encode())]}
    assert api(clinician).post("/api/patients/import/", upload).status_code == 403
