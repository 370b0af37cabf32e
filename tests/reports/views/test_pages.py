import pytest

from clinic_app.accounts.models import User
from clinic_app.accounts.trail.models import AuditEvent
from clinic_app.reports.models import Study
from clinic_app.reports.views import listing
from clinic_app.reports.worklist import studies_of


@pytest.fixture(autouse=True)
def signed_in(client, clinician):
    client.force_login(clinician)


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
        "status=unidentified": [],
        "status=nonsense&modality=eeg&page=x": [eeg],
    }
    assert {query: list(client.get(f"/studies/?{query}").context["page"]) for query in expected} == expected


def test_the_worklist_takes_no_more_queries_for_more_studies(client, new_film, write, django_assert_max_num_queries):
    write(new_film())
    with django_assert_max_num_queries(21) as for_one:
        client.get("/studies/")
    most = len(for_one)
    for _ in range(7):
        write(new_film())
    with django_assert_max_num_queries(most):
        client.get("/studies/")


def test_signing_leads_to_the_next_study_of_the_chosen_kind_that_no_colleague_has(client, film, eeg, new_film, write):
    taken, free = new_film(), new_film()
    write(taken, by=User.objects.create(username="noor", role="clinician"))
    seen = {"revision": write(film).revision, "edition": film.edition}
    assert client.post(f"/studies/{film.pk}/sign/?modality=xray", seen).url == f"/studies/{free.pk}/?modality=xray"
    page = client.get(film.get_absolute_url()).text
    assert "Signed by <strong>Clem Okafor" in page
    assert 'id="editor"' not in page
    assert ">Patients</a>" in page


def test_the_chosen_kind_outlasts_assigning_a_patient_and_an_addendum(client, film, write):
    write(film, sign=True)
    back = f"/studies/{film.pk}/?modality=xray"
    assert client.post(f"/studies/{film.pk}/assign/?modality=xray", {"patient": film.patient_id}).url == back
    assert client.post(f"/studies/{film.pk}/addendum/?modality=xray", {"text": "Also a clip."})["HX-Redirect"] == back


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
    study = new_film(PatientName="<blink>Quill^Maren", StudyDescription="<blink>Chest")
    for sign in (False, True):
        write(study, "</script><blink>Clear.", sign=sign)
        page = client.get(study.get_absolute_url()).text
        assert "<blink>" not in page
        assert "&lt;blink&gt;Chest" in page


def test_every_read_is_audited_under_its_patient(client, film):
    pages = [f"/studies/{film.pk}/{part}" for part in ("", "analysis/", "assign/", "review/")]
    routes = [
        f"/api/studies/{film.pk}/{part}" for part in ("", "checks/", "templates/", f"files/{film.files.get().pk}/")
    ]
    for url in [*pages, *routes, "/studies/", "/api/studies/"]:
        since = AuditEvent.objects.filter(pk__gt=AuditEvent.objects.first().pk)
        assert client.get(url).status_code == 200
        action = "exported" if "/files/" in url else "read"
        assert list(since.values_list("action", "patient_ids")) == [(action, [film.patient_id])], url


def test_the_worklist_finds_a_study_by_patient_or_accession_whatever_its_status(client, film, new_film, write):
    write(other := new_film(PatientID="MRN-2", PatientName="Osei^Kwame", AccessionNumber="A77"), sign=True)
    for words, expected in {"quill": [film], "a77": [other], "nobody": []}.items():
        assert list(client.post("/studies/", {"words": words}).context["page"]) == expected


def test_a_search_says_when_more_studies_match_than_it_shows(client, new_film, monkeypatch):
    monkeypatch.setattr(listing, "ROWS_PER_PAGE", 1)
    new_film()
    assert "More studies match" not in client.post("/studies/", {"words": "quill"}).text
    latest = new_film()
    for words in ("quill", latest.files.get().name[-3:].upper()):
        page = client.post("/studies/", {"words": words})
        assert (list(page.context["page"]), "More studies match" in page.text) == ([latest], True)


def test_many_signed_studies_are_counted_in_full_only_on_their_own_tab(client, new_film, write, monkeypatch):
    def counts(query=""):
        return {tab: count for tab, _, count in client.get(f"/studies/?{query}").context["tabs"] if count}

    monkeypatch.setattr(listing, "MOST_SIGNED_COUNTED", 1)
    new_film()
    write(new_film(), sign=True)
    assert counts() == {"unsigned": 1, "waiting": 1, "signed": 1}
    write(new_film(), sign=True)
    write(new_film(), sign=True)
    assert (counts()["signed"], counts("status=signed")["signed"], counts("modality=eeg")) == ("1+", 3, {})


def test_the_worklist_shows_what_the_analysis_proposed(client, film, eeg):
    page = client.get("/studies/").text
    assert ("Generalized Slowing" in page, "Not assessed" in page, "Not analysed" in page) == (True, True, False)


@pytest.mark.parametrize(("kind", "label"), [("film", "Comparison"), ("eeg", "Clinical correlation")])
def test_each_modality_has_its_own_sections(client, request, kind, label):
    page = client.get(request.getfixturevalue(kind).get_absolute_url()).text
    assert [each for each in ("Comparison", "Clinical correlation") if f">{each}</label>" in page] == [label]


def test_priors_follow_the_patient_when_a_study_is_moved(client, film, new_film):
    earlier = new_film(StudyDate="20250110")
    theirs = new_film(StudyDate="20250110", PatientID="MRN-2", PatientName="Osei^Kwame")
    assert client.get(film.get_absolute_url()).context["priors"] == [earlier]
    assert client.post(f"/studies/{film.pk}/assign/", {"patient": theirs.patient_id}, follow=True).context[
        "priors"
    ] == [theirs]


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
