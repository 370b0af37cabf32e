import pytest

from tests.reports.made_up_studies import write_film

DRAFT = {"findings": "The lungs are clear.\n", "impression": "No acute disease.", "anchors": ["left"], "revision": 0}


def test_a_script_goes_from_upload_to_a_signed_report(api, clinician, work, tmp_path):
    client = api(clinician)
    with write_film(tmp_path / "film.dcm").open("rb") as file:
        job = client.post("/api/studies/", {"files": [file]}).headers["Location"]
    work()
    assert client.get(job).data["receipt"]["counts"]["new studies"] == 1
    [listed] = client.get("/api/studies/?status=waiting").data["results"]
    url = f"/api/studies/{listed['id']}/"

    assert client.put(url + "draft/", DRAFT, format="json").data["revision"] == 1
    assert client.post(url + "sign/", {"revision": 1, "edition": client.get(url).data["edition"]}).status_code == 200

    study = client.get(url).data
    assert (study["status"], study["report"]["signed_by"]) == ("signed", "Clem Okafor")
    assert study["report"]["findings"] == DRAFT["findings"]
    assert study["analysis"]["anchors"]["Fracture"] is None


def test_a_script_is_told_of_warnings_and_can_overrule_them(api, clinician, film, write):
    write(film, "Left effusion.", impression="Right effusion.")
    client, url, seen = api(clinician), f"/api/studies/{film.pk}/", {"revision": 1, "edition": film.edition}
    refusal = client.post(url + "sign/", seen)
    assert (refusal.status_code, refusal.data["concerns"]) == (400, client.get(url + "checks/").data["concerns"])
    assert [place["text"] for place in refusal.data["concerns"][0]["places"]] == ["Left effusion.", "Right effusion."]
    assert client.post(url + "sign/", seen | {"despite_warnings": True}).status_code == 200


def test_a_section_that_is_left_out_stays_and_another_modalitys_is_refused(api, clinician, film):
    client, url = api(clinician), f"/api/studies/{film.pk}/draft/"
    client.put(url, {"history": "Cough.", "revision": 0}, format="json")
    assert client.put(url, DRAFT | {"revision": 1}, format="json").data["history"] == "Cough."
    assert "no correlation" in client.put(url, {"correlation": "None.", "revision": 2}, format="json").data["detail"]


def test_a_stale_draft_is_answered_with_how_the_report_stands(api, clinician, film, write):
    write(film, "A colleague's wording.")
    response = api(clinician).put(f"/api/studies/{film.pk}/draft/", DRAFT, format="json")
    assert (response.status_code, response.data["report"]["findings"]) == (409, "A colleague's wording.")


@pytest.mark.parametrize(
    "fault", [{"findings": "a" * 20_001}, {"findings": None}, {"anchors": "left"}, {"anchors": ["a"] * 21}]
)
def test_a_malformed_draft_is_refused_by_field(api, clinician, film, fault):
    response = api(clinician).put(f"/api/studies/{film.pk}/draft/", DRAFT | fault, format="json")
    assert (response.status_code, response.data.keys()) == (400, fault.keys())


def test_an_administrator_cannot_draft_sign_or_get_suggestions(api, administrator, film):
    client, url = api(administrator), f"/api/studies/{film.pk}/"
    answers = [client.put(url + "draft/"), client.post(url + "sign/"), client.post(url + "suggest/")]
    assert {answer.status_code for answer in answers} == {403}


def test_anchors_are_found_by_synonym(api, clinician, film):
    [choice, *_] = api(clinician).post(f"/api/studies/{film.pk}/anchors/", {"typed": "enlarged hea"}).data
    assert choice == {"anchor": "Cardiomegaly", "synonym": "enlarged heart"}


def test_an_assigned_study_is_listed_under_its_patient(api, clinician, film, new_film):
    client, anonymous = api(clinician), new_film(PatientID="")
    assert client.get("/api/studies/", {"patient": film.patient_id}).data["count"] == 1
    client.post(f"/api/studies/{anonymous.pk}/assign/", {"patient": film.patient_id})
    assert client.get("/api/studies/", {"patient": film.patient_id}).data["count"] == 2


def test_numbers_too_large_for_the_database_are_refused(api, clinician, film):
    client, huge = api(clinician), "9" * 5000
    assert client.get("/api/studies/", {"patient": huge[:30]}).status_code == 400
    assert client.get(f"/api/studies/{huge}/").status_code == 404
    assert client.get(f"/api/studies/{film.pk}/files/{huge}/").status_code == 404


def test_a_choice_that_is_not_valid_unicode_is_refused(api, clinician, film):
    url, body = f"/api/studies/{film.pk}/suggest/", r'{"section": "\ud800"}'
    assert api(clinician).post(url, body, content_type="application/json").status_code == 400


def test_the_list_counts_the_signed_of_a_modality_in_a_few_queries(
    api, clinician, new_film, write, django_assert_max_num_queries
):
    for signed in (True, False, True, True):
        write(new_film(), sign=signed)
    rest = api(clinician)
    with django_assert_max_num_queries(16) as for_one:
        assert rest.get("/api/studies/?status=signed&page_size=1").data["count"] == 3
    with django_assert_max_num_queries(len(for_one)):
        assert [study["status"] for study in rest.get("/api/studies/?status=signed").data["results"]] == ["signed"] * 3
    assert rest.get("/api/studies/?status=signed&modality=eeg").data["count"] == 0
