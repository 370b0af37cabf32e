import numpy as np
import pytest
from asgiref.sync import async_to_sync

from clinic_app.accounts.models import AuditEvent, User
from clinic_app.reports.analysis_panel import Score
from clinic_app.reports.models import Study
from clinic_app.reports.storage import PIXELS_HEADER
from clinic_app.reports.worklist import studies_of
from tests.reports.made_up_studies import COLUMNS, ROWS


@pytest.fixture(autouse=True)
def signed_in(client, clinician):
    client.force_login(clinician)


def file_url(study, part=""):
    return f"/studies/{study.pk}/files/{study.files.get().pk}/{part}"


def test_the_worklist_sorts_studies_by_status_and_modality(client, new_film, eeg, write):
    waiting, draft, signed = new_film(), new_film(), new_film()
    write(draft)
    write(signed, sign=True)
    expected = {
        "": [eeg, waiting, draft],
        "status=waiting": [eeg, waiting],
        "status=waiting&modality=xray": [waiting],
        "status=draft": [draft],
        "status=signed": [signed],
        "status=nonsense&modality=eeg&page=x": [eeg],
    }
    assert {query: list(client.get(f"/studies/?{query}").context["page"]) for query in expected} == expected


def test_the_worklist_takes_no_more_queries_for_more_studies(client, new_film, write, django_assert_max_num_queries):
    for _ in range(8):
        write(new_film())
    with django_assert_max_num_queries(8):
        client.get("/studies/")


def test_signing_leads_to_the_next_study_of_the_chosen_kind_that_no_colleague_has(client, film, eeg, new_film, write):
    taken, free = new_film(), new_film()
    write(taken, by=User.objects.create(username="noor", role="clinician"))
    seen = {"revision": write(film).revision, "edition": film.edition}
    assert client.post(f"/studies/{film.pk}/sign/?modality=xray", seen).url == f"/studies/{free.pk}/?modality=xray"
    page = client.get(film.get_absolute_url()).text
    assert "Signed by <strong>Clem Okafor" in page
    assert "<textarea" not in page


@pytest.mark.parametrize("seen", [{}, {"revision": 0, "edition": 1}])
def test_a_refused_signature_says_so_and_stays_on_the_study(client, film, write, seen):
    write(film)
    response = client.post(f"/studies/{film.pk}/sign/", seen, follow=True)
    assert "Not signed." in response.text
    assert response.context["study"].status == "draft"


def test_an_administrator_can_look_but_not_write(client, administrator, film):
    client.force_login(administrator)
    assert "<textarea" not in client.get(film.get_absolute_url()).text
    assert client.post(f"/studies/{film.pk}/sign/").status_code == 403


def test_text_from_a_header_or_a_report_stays_text(client, new_film, write):
    study = new_film(PatientName="<b>Quill^Maren", StudyDescription="<b>Chest")
    for sign in (False, True):
        write(study, "</script><b>Clear.", sign=sign)
        assert "<b>" not in client.get(study.get_absolute_url()).text


def test_the_viewer_gets_every_grey_and_the_spacing_even_after_its_copy_is_lost(client, new_film):
    study = new_film(ImagerPixelSpacing=[0.5, 0.25])
    study.files.get().pixels_path.unlink()
    body = client.get(file_url(study, "pixels/")).content
    assert PIXELS_HEADER.unpack_from(body) == (COLUMNS, ROWS, True, 0.5, 0.25)
    assert len(np.unique(np.frombuffer(body, "<u2", offset=PIXELS_HEADER.size))) == ROWS * COLUMNS


def test_a_page_of_trace_is_ten_seconds_and_blank_past_the_end(client, eeg):
    assert client.get(file_url(eeg, "recording/")).json()["seconds"] == 30
    page = client.get(file_url(eeg, "trace/"), {"start": 25, "montage": "bipolar"}).json()
    samples = page["microvolts"][0]
    assert (page["labels"][0], len(samples)) == ("Fp1-F7", 10 * page["rate_hz"])
    assert samples.count(None) == len(samples) / 2


@pytest.mark.parametrize("part", ["trace/", "trace/?start=nan&montage=bipolar", "trace/?start=99&montage=x", "pixels/"])
def test_a_page_that_cannot_be_shown_says_why(client, eeg, part):
    response = client.get(file_url(eeg, part))
    assert (response.status_code, response.text[-1]) == (422, ".")


def test_the_original_downloads_unchanged_under_a_name_that_tells_nothing(client, film):
    async def read(response):
        return b"".join([block async for block in response])

    response, file = client.get(file_url(film)), film.files.get()
    assert async_to_sync(read)(response) == file.path.read_bytes()
    assert response["Content-Disposition"] == f'attachment; filename="study-{film.pk}-{file.pk}.dcm"'


def test_a_file_is_reached_only_through_its_own_study(client, film, new_film):
    assert client.get(f"/studies/{film.pk}/files/{new_film().files.get().pk}/pixels/").status_code == 404


def test_every_read_is_audited_under_its_patient(client, film, eeg):
    reads = {
        film: [f"/studies/{film.pk}/{part}" for part in ("", "analysis/", "assign/")]
        + ["/studies/?modality=xray", "/api/studies/?modality=xray", f"/api/studies/{film.pk}/"]
        + [file_url(film), "/api" + file_url(film), file_url(film, "pixels/")],
        eeg: [file_url(eeg, "recording/"), file_url(eeg, "trace/?start=0&montage=average")],
    }
    for study, urls in reads.items():
        for url in urls:
            AuditEvent.objects.all().delete()
            assert client.get(url).status_code == 200
            assert list(AuditEvent.objects.values_list("action", "patient_ids")) == [("read", [study.patient_id])], url


def test_eeg_scores_are_proposed_but_not_chosen_and_the_rest_is_not_assessed(client, eeg):
    page = client.get(eeg.get_absolute_url())
    assert [score.anchor for score in page.context["proposed"]] == ["Generalized Slowing"]
    assert page.context["report"]["anchors"] == []
    assert "Seizure" in page.text.partition("Not assessed:")[2].partition("</p>")[0]


@pytest.mark.parametrize(("value", "text"), [(0.004, "<1%"), (0.416, "42%"), (0.996, ">99%")])
def test_a_probability_is_never_rounded_to_certainty(value, text):
    assert Score("Edema", value, is_probability=True).text == text


def test_a_person_finds_the_patient_of_an_unidentified_study(client, film, new_film):
    anonymous = new_film(PatientID="")
    assert "Unidentified patient" in client.get(anonymous.get_absolute_url()).text
    assert "MRN-70412" in client.post("/studies/matching-patients/", {"words": "quill"}).text
    page = client.post(f"/studies/{anonymous.pk}/assign/", {"patient": film.patient_id}, follow=True)
    assert page.context["study"].patient == film.patient


def test_a_new_patient_cannot_be_registered_under_someone_elses_number(client, film, new_film):
    url = f"/studies/{new_film(PatientID='').pk}/assign/"
    kwame = {"name": "Kwame Osei", "born": "1980-05-06", "sex": "male"}
    assert "another birth date" in client.post(url, kwame | {"identifier": "MRN-70412"}).text
    assert Study.objects.last().patient is None
    client.post(url, kwame | {"identifier": "MRN-3"})
    assert Study.objects.last().patient.name == "Kwame Osei"


def test_a_patients_studies_are_listed_only_for_roles_that_read_studies(film, eeg, clinician, coordinator):
    assert studies_of(film.patient, by=clinician) == [film]
    assert studies_of(film.patient, by=coordinator) == []


def test_the_reading_page_quotes_the_patients_other_signed_reports_and_no_draft(client, film, new_film, eeg, write):
    write(prior := new_film())
    page = client.get(film.get_absolute_url())
    assert (page.context["others"], "No acute disease." in page.text) == ([prior], False)
    write(prior, sign=True)
    assert "No acute disease." in client.get(film.get_absolute_url()).text


def test_signing_in_again_after_a_lapsed_signature_returns_to_the_unsigned_study(client, film, write):
    write(film)
    page = client.get(f"/studies/{film.pk}/sign/?revision=1&edition=1", follow=True)
    assert "Not signed." in page.text
    assert page.context["study"].status == "draft"
