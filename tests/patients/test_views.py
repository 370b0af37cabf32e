import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from clinic_app.accounts.trail.models import AuditEvent
from clinic_app.patients.models import Patient
from tests.patients.fhir_samples import bundle, condition, patient

LIST, IMPORT = reverse("patients:list"), reverse("patients:import")


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("", ["Ines <b>Abara</b>", "Søren O'Neill", "Zoë Quist"]),
        ("QUIST, zoe", ["Zoë Quist"]),
        ("w2", ["Ines <b>Abara</b>"]),
        ("1958-03", ["Zoë Quist"]),
        ("oneill", ["Søren O'Neill"]),
        ("soren o’neill", ["Søren O'Neill"]),
        ("14 Mar 1961", ["Søren O'Neill"]),
        ("neill, 14/3/1961", ["Søren O'Neill"]),
        ("03-14-1961", ["Søren O'Neill"]),
        ("neill March 14, 1961", ["Søren O'Neill"]),
        ("1961/03/14", ["Søren O'Neill"]),
        ("31/02/1961", []),
        ("%", []),
        ("Quist\0", ["Zoë Quist"]),
    ],
)
def test_search_finds_by_name_id_or_birth_date_and_is_audited(client, clinician, imported, words, expected):
    ines = patient("W200", "Ines <b>Abara</b>", birthDate="1971")
    soren = patient("X300", "Søren O'Neill", birthDate="1961-03-14")
    imported(bundle(patient(name="Zoë Quist"), condition(), ines, soren))
    client.force_login(clinician)
    response = client.post(LIST, {"words": words})
    shown = list(response.context["page"])
    assert [each.name for each in shown] == expected
    assert "<b>" not in response.text
    assert AuditEvent.objects.first().patient_ids == sorted(each.pk for each in shown)


def test_an_upload_becomes_a_job_with_a_receipt(client, coordinator, work):
    client.force_login(coordinator)
    response = client.post(IMPORT, {"files": [SimpleUploadedFile("a.json", bundle(patient(), condition()).encode())]})
    work()
    assert "facts stored" in client.get(response.url).text
    assert "Gout" in client.get(LIST).text
    assert "New patients: 1. Facts stored: 1." in client.get(IMPORT).text


def test_a_clinician_cannot_import(client, clinician, work):
    client.force_login(clinician)
    response = client.post(IMPORT, {"files": [SimpleUploadedFile("a.json", bundle(patient()).encode())]})
    work()
    assert (response.status_code, Patient.objects.count()) == (403, 0)
