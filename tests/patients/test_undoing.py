import pytest

from clinic_app.patients import actions
from clinic_app.patients.cohorts import changed_since, load_records, records_version
from clinic_app.patients.models import Fact, Patient
from tests.patients.fhir_samples import bundle, condition, observation, patient

FIRST = bundle(patient(), condition(), observation(valueInteger=70))
SECOND = bundle(patient(deceasedDateTime="2026-01-05"), patient("p2"), observation(valueInteger=95))


@pytest.fixture
def undo(api, coordinator, work):
    def post(job):
        response = api(coordinator).post(f"/api/record-imports/{job.pk}/undo/")
        work()
        return response

    return post


def test_undoing_brings_back_the_records_as_they_were_and_tells_screening(imported, undo):
    first, before = imported(FIRST), load_records()
    second = imported(SECOND)
    version, everyone = records_version(), set(Patient.objects.values_list("pk", flat=True))
    assert undo(second).status_code == 202
    assert (load_records(), changed_since(version)) == (before, everyone)
    undo(first)
    assert (Patient.objects.count(), Fact.objects.count()) == (0, 0)
    assert imported(FIRST).counts["facts stored"] == 2


def test_an_import_that_a_later_one_built_on_waits_for_that_one(imported, undo):
    first, second = imported(FIRST), imported(SECOND)
    assert f"job {second.pk}" in str(undo(first).data)
    undo(second)
    assert "already been undone" in str(undo(second).data)


def test_an_import_of_other_patients_is_no_obstacle(imported, undo):
    first = imported(FIRST)
    imported(bundle(patient("p2")))
    undo(first)
    assert [each.number for each in Patient.objects.all()] == ["p2"]


def test_a_patient_with_a_signed_report_outlasts_their_import(imported, undo, coordinator):
    job, kept = imported(FIRST), Patient.objects.get()
    actions.file_note(
        patient=kept, source="Report/1", text="Clear lungs.", written=job.created_at.date(), by=coordinator
    )
    undo(job)
    assert Patient.objects.visible_to(coordinator).get().identifiers.exists()
    assert {fact.source for fact in load_records()[1]} == {"Report/1"}


def test_another_coordinator_cannot_undo_it(imported, client, django_user_model):
    job = imported(FIRST)
    client.force_login(django_user_model.objects.create(username="otto", role="coordinator"))
    assert client.post(job.receipt["undo_url"]).status_code == 404
