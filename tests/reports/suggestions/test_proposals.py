"""Templates, drafts and macros."""

from dataclasses import asdict

import pytest

from clinic_app.accounts.models import User
from clinic_app.reports.models import Report, Study
from clinic_app.reports.signing.checks import concerns
from clinic_app.reports.signing.reviews import critical_in
from clinic_app.reports.suggestions import proposals
from ml.studies import Analysis, Modality


def test_no_normal_template_draws_a_warning_or_names_a_stray_section(film, eeg, clinician):
    for study in (film, eeg):
        for template in proposals.templates(study, by=clinician):
            sections = template["sections"]
            assert sections.keys() <= study.report.texts.keys()
            assert {concern.kind for concern in concerns(Modality(study.modality), sections)} <= {"blank"}
            assert not critical_in(sections.values(), study.modality)


def test_a_template_takes_what_was_measured_or_annotated_and_leaves_blanks_for_the_rest(eeg, clinician):
    analysis = Analysis(Modality.EEG, {}, measurements={"posterior_rhythm_hz": 9.6}, procedures=("hyperventilation",))
    Study.objects.update(encoded=asdict(analysis))
    findings = proposals.templates(Study.objects.get(), by=clinician)[0]["sections"]["findings"]
    assert "9.5 Hz and about [voltage] microvolts" in findings
    assert findings.endswith("Hyperventilation was performed. Photic stimulation [was not | was] performed.")


def test_only_the_same_patients_earlier_films_are_offered_for_comparison(film, new_film, clinician):
    new_film(StudyDate="20270101")
    new_film(StudyDate="20240101", PatientID="MRN-2")
    assert proposals.templates(film, by=clinician)[0]["sections"]["comparison"] == "None available."
    new_film(StudyDate="20250110")
    assert proposals.templates(film, by=clinician)[0]["sections"]["comparison"] == "[X-ray of 10 Jan 2025 | None]."


def test_a_draft_states_its_anchors_keeps_what_was_typed_and_saves_nothing(api, clinician, film):
    client, url = api(clinician), f"/api/studies/{film.pk}/propose/"
    asked = {"ask": "report", "findings": "A pacemaker is present.", "anchors": ["Pneumothorax"]}
    sections = client.post(url, asked, format="json").data["sections"]
    assert sections["findings"].startswith("A pacemaker is present.")
    assert ("pneumothorax" in sections["impression"].lower(), sections["technique"]) == (True, "PA view of the chest.")
    asked = {"ask": "impression", "findings": "There is a small left pleural effusion."}
    assert "left pleural effusion" in client.post(url, asked).data["sections"]["impression"]
    assert Report.objects.get().revision == 0


def test_macros_are_their_owners_alone(api, client, clinician):
    colleague = User.objects.create(username="noor", role="clinician")
    client.force_login(clinician)
    for text in ("First.", "One.\r\nTwo."):
        client.post("/studies/macros/", {"name": "PICC", "text": text})
    [macro] = api(clinician).get("/api/macros/").data
    assert (macro["name"], macro["text"]) == ("picc", "One.\nTwo.")
    assert api(colleague).get("/api/macros/").data == []
    assert api(colleague).delete(f"/api/macros/{macro['id']}/").status_code == 404
    assert api(clinician).delete(f"/api/macros/{macro['id']}/").status_code == 204


def test_a_deleted_macro_is_left_in_the_form_to_be_saved_again(client, clinician):
    client.force_login(clinician)
    client.post("/studies/macros/", {"name": "line", "text": "A line ends in the cava."})
    assert "A line ends in the cava.</textarea>" in client.post("/studies/macros/", {"delete": "line"}).text
    assert not clinician.macros.exists()


@pytest.mark.parametrize("fault", [{"name": "two words"}, {"text": ""}, {"modality": "mri"}])
def test_a_malformed_macro_is_refused_by_field(api, clinician, fault):
    response = api(clinician).post("/api/macros/", {"name": "n", "text": "Normal."} | fault)
    assert (response.status_code, response.data.keys()) == (400, fault.keys())
