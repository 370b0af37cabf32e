"""Addenda, retractions and critical results."""

from datetime import timedelta

import pytest
from django.db import IntegrityError, transaction
from django.utils import timezone

from clinic_app.reports import actions
from clinic_app.reports.models import Addendum, CriticalResult, Study
from clinic_app.reports.suggestions import suggesting
from ml.errors import BadInput

EFFUSION, FISSURE = "There is a moderate left pleural effusion.", "The azygos fissure is incidentally demonstrated."
TELLING = {"told": "Dr Imani, ward 4", "means": "telephone"}


def quotes(patient):
    return set(patient.facts.current().values_list("quote", flat=True))


def sources(study):
    typed = {"section": "findings", "findings": "The azygos fissure is incident", "impression": "", "anchors": []}
    return {each.source for each in suggesting.alternatives_once(study, typed, "someone")}


@pytest.fixture
def signed(film, write):
    write(film, f"{EFFUSION} {FISSURE}", impression="See the findings.", sign=True)
    return film


def test_an_addendum_swaps_withdrawn_facts_for_its_own_and_leaves_the_report_as_signed(signed, clinician, work):
    work()
    assert EFFUSION in quotes(signed.patient)
    actions.add_addendum(study=signed, text="It is pleural thickening.", withdrawn=[EFFUSION], by=clinician)
    work()
    assert quotes(signed.patient) == {FISSURE, "See the findings.", "It is pleural thickening."}
    study = Study.objects.get()
    assert (study.report.findings, study.report.precedent.findings) == (f"{EFFUSION} {FISSURE}", FISSURE)


def test_a_retraction_empties_the_record_and_the_index_and_returns_the_files(signed, clinician, client, work):
    work()
    assert "colleague" in sources(signed)
    again = actions.retract(study=signed, reason="This is another patient's pneumonia.", by=clinician)
    work()
    assert (quotes(signed.patient), "colleague" in sources(again)) == (set(), False)
    assert [(study.status, study.files.count()) for study in Study.objects.all()] == [("retracted", 0), ("waiting", 1)]
    client.force_login(clinician)
    assert f"<del>{EFFUSION}</del>" in client.get(signed.get_absolute_url()).text
    with pytest.raises(BadInput, match="retracted"):
        actions.add_addendum(study=signed, text="Too late.", by=clinician)


def test_a_report_signed_for_the_wrong_patient_is_retracted_and_its_study_moved(signed, new_film, clinician):
    again = actions.retract(study=signed, reason="Wrong patient.", by=clinician)
    actions.assign_patient(study=again, patient=(right := new_film(PatientID="MRN-2").patient), by=clinician)
    assert (again.patient, again.report.findings) == (right, "")


@pytest.mark.parametrize(
    ("correction", "why"),
    [({"text": " "}, "Say what"), ({"text": "It is [size]."}, "blank"), ({"text": "No.", "withdrawn": ["?"]}, "quote")],
)
def test_a_faulty_addendum_is_refused(signed, clinician, correction, why):
    with pytest.raises(BadInput, match=why):
        actions.add_addendum(study=signed, **correction, by=clinician)
    assert not Addendum.objects.exists()


def test_a_draft_takes_no_addendum(film, write, clinician):
    write(film)
    with pytest.raises(BadInput, match="Only a signed report"):
        actions.add_addendum(study=film, text="Early.", by=clinician)


def test_the_database_keeps_an_addendum_and_who_was_told_as_they_were(signed, clinician):
    actions.add_addendum(study=signed, text="There is free air.", by=clinician)
    actions.record_telling(result=CriticalResult.objects.get(), **TELLING, told_at=timezone.now(), by=clinician)
    for rows, field in ((Addendum.objects.all(), "text"), (CriticalResult.objects.all(), "told")):
        with pytest.raises(IntegrityError, match="is_frozen"), transaction.atomic():
            rows.update(**{field: "Altered."})
        with pytest.raises(IntegrityError, match="is_kept"), transaction.atomic():
            rows.delete()


def test_an_addendums_own_sentence_is_struck_out_once_withdrawn(signed, clinician, client):
    actions.add_addendum(study=signed, text="It is small.\r\nIt is old.", by=clinician)
    actions.add_addendum(study=signed, text="No, it is new.", withdrawn=["It is old."], by=clinician)
    client.force_login(clinician)
    assert "It is small.\n<del>It is old.</del>" in client.get(signed.get_absolute_url()).text


def test_a_script_corrects_and_then_retracts(api, clinician, signed):
    client, url = api(clinician), f"/api/studies/{signed.pk}/"
    assert client.post(url + "addenda/", {"text": "None.", "withdrawn": [EFFUSION]}, format="json").status_code == 201
    study = client.post(url + "retract/", {"reason": "Wrong film."}).data
    assert (study["status"], [each["is_retraction"] for each in study["report"]["addenda"]]) == (
        "retracted",
        [False, True],
    )
    assert client.get(url + "next/").data["study"]["id"] == study["successor"]


def test_a_critical_finding_is_outstanding_until_someone_says_who_was_told(api, clinician, film, write):
    write(film, "Large right pneumothorax.", impression="Pneumothorax.", sign=True)
    client = api(clinician)
    [result] = client.get("/api/critical-results/").data["results"]
    assert client.get("/api/studies/?status=critical").data["count"] == 1
    url, now = f"/api/critical-results/{result['id']}/told/", timezone.now()
    assert "future" in client.post(url, TELLING | {"told_at": now + timedelta(hours=1)}).data["detail"]
    told = client.post(url, TELLING | {"told_at": now}).data
    assert (told["told"], told["recorded_by"], told["is_late"]) == ("Dr Imani, ward 4", "Clem Okafor", False)
    assert client.get("/api/studies/?status=critical").data["count"] == 0
    assert client.post(url, TELLING | {"told_at": now}).status_code == 400


def test_who_was_told_can_be_recorded_while_signing(client, clinician, film, write):
    client.force_login(clinician)
    seen = {"revision": write(film, "Pneumothorax.", impression="Pneumothorax.").revision, "edition": film.edition}
    assert "Critical finding: Pneumothorax" in client.get(f"/studies/{film.pk}/review/").text
    assert "Not signed. When" in client.post(f"/studies/{film.pk}/sign/", seen | TELLING, follow=True).text
    client.post(f"/studies/{film.pk}/sign/", seen | TELLING | {"told_at": "2026-03-02T10:00"})
    assert CriticalResult.objects.get().told == TELLING["told"]


def test_an_addendum_can_be_critical(signed, clinician):
    actions.add_addendum(study=signed, text="On review there is free air.", by=clinician)
    assert CriticalResult.objects.outstanding().get().finding == "Pneumoperitoneum"


def test_a_critical_finding_is_raised_again_when_it_is_corrected_but_not_when_it_is_repeated(film, write, clinician):
    write(film, "Left pneumothorax.", impression="As above.", sign=True)
    actions.add_addendum(study=film, text="The pneumothorax measures 2 cm.", by=clinician)
    actions.add_addendum(study=film, text="Right pneumothorax.", withdrawn=["Left pneumothorax."], by=clinician)
    assert [each.sentence for each in CriticalResult.objects.all()] == ["Left pneumothorax.", "Right pneumothorax."]


def test_a_critical_finding_stands_while_any_sentence_states_it(clinician, film, write):
    write(film, "Left pneumothorax.", impression="Right pneumothorax.", sign=True)
    actions.add_addendum(study=film, text="It is on the left.", withdrawn=["Right pneumothorax."], by=clinician)
    actions.add_addendum(study=film, text="It was a skin fold.", withdrawn=["Left pneumothorax."], by=clinician)
    assert [each.sentence for each in CriticalResult.objects.all()] == ["Right pneumothorax.", "Left pneumothorax."]


def test_the_site_sets_its_own_list(api, administrator, clinician, film, write):
    url, entries = "/api/critical-findings/xray/", [{"name": "Button battery", "minutes": 10}]
    assert api(clinician).put(url, {"entries": entries}, format="json").status_code == 403
    assert api(administrator).put(url, {"entries": [{"name": "*", "minutes": 1}]}, format="json").status_code == 400
    api(administrator).put(url, {"entries": entries}, format="json")
    report = write(film, "A button battery. Pneumothorax.", impression="As above.", sign=True)
    result = CriticalResult.objects.get()
    assert (result.finding, (result.due_at - report.signed_at).seconds) == ("Button battery", 600)


def test_the_list_is_edited_on_its_page(client, api, administrator):
    client.force_login(administrator)
    rows = {"form-TOTAL_FORMS": 2, "form-INITIAL_FORMS": 1, "form-0-name": "Old", "form-0-DELETE": "on"}
    new = {"form-1-name": "Coma", "form-1-wordings": "alpha coma, , theta coma\r\nspindle coma", "form-1-minutes": 15}
    client.post("/studies/critical-findings/?modality=eeg", rows | new)
    entries = api(administrator).get("/api/critical-findings/eeg/").data["entries"]
    assert entries == [{"name": "Coma", "wordings": ["alpha coma", "theta coma", "spindle coma"], "minutes": 15}]
