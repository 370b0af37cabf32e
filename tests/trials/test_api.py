from clinic_app.accounts.trail.models import AuditEvent
from clinic_app.trials.models import Trial


def test_a_trial_is_created_edited_and_deleted(rest):
    given = {"identifier": "SITE-2", "title": "Gout study", "eligibility": "Gout"}
    created = rest.post("/api/trials/", given, format="json")
    assert (created.status_code, created.data["screening"]) == (201, None)
    url = f"/api/trials/{created.data['id']}/"
    assert rest.post("/api/trials/", given, format="json").status_code == 400

    edited = rest.patch(url, {"eligibility": "Tophi"}, format="json").data
    assert (edited["title"], edited["version"]["number"]) == ("Gout study", 2)
    assert [version["eligibility"] for version in rest.get(url + "versions/").data] == ["Tophi", "Gout"]

    assert rest.delete(url).status_code == 204
    assert not Trial.objects.exists()


def test_the_list_gives_counts_and_freshness(rest, trial, add_trial):
    add_trial("OTHER", title="Gout study")
    (listed,) = rest.get("/api/trials/", {"q": "sugar"}).data["results"]
    assert (listed["screening"]["eligible"], listed["freshness"]["state"]) == (1, "current")


def test_matches_wait_for_the_first_screening(rest, add_trial):
    assert rest.get(f"/api/trials/{add_trial().pk}/matches/").status_code == 409


def test_matches_are_ranked_paged_and_line_up_with_the_criteria(rest, trial, cast):
    criteria = rest.get(f"/api/trials/{trial.pk}/criteria/").data
    page = rest.get(f"/api/trials/{trial.pk}/matches/", {"page_size": 3, "page": 2}).data
    (last,) = page["results"]
    assert (page["count"], last["rank"], last["patient"], last["tier"]) == (4, 4, cast["ineligible"].pk, "ineligible")
    standings = {criterion["text"]: last["standings"][criterion["index"]] for criterion in criteria}
    assert standings["HbA1c above 7.5%"] == "fails"


def test_matches_are_filtered_and_say_when_they_are_out_of_date(rest, trial, record):
    record("Nora New")
    page = rest.get(f"/api/trials/{trial.pk}/matches/", {"tier": "ineligible"}).data
    assert [match["name"] for match in page["results"]] == ["Ines Low"]
    assert page["freshness"] == {"state": "screening", "changed": ["records"], "error": ""}
    assert rest.get(f"/api/trials/{trial.pk}/matches/", {"tier": "best"}).status_code == 400


def test_evidence_gives_the_value_and_says_if_the_record_has_moved_on(rest, trial, record):
    patient = record("Elke High", hba1c=6.4)
    cell = rest.get(f"/api/trials/{trial.pk}/evidence/{patient.pk}/1/").json()
    assert (cell["standing"], cell["listed"], cell["differs_from_list"]) == ("fails", "passes", True)
    (cited,) = cell["evidence"]
    assert (cited["value"], cited["unit"], cited["record"]) == (6.4, "%", "Observation/1")


def test_there_is_no_evidence_past_the_last_criterion(rest, trial, cast):
    assert rest.get(f"/api/trials/{trial.pk}/evidence/{cast['eligible'].pk}/4/").status_code == 404


def test_why_not_is_answered_for_the_dead_too(rest, trial, cast):
    review = rest.get(f"/api/trials/{trial.pk}/patients/{cast['dead'].pk}/").json()
    assert (review["dead"], review["match"]) == (True, None)
    assert [cell["standing"] for cell in review["cells"][:2]] == ["passes", "passes"]


def test_attention_by_visit_comes_from_the_worker(rest, trial, cast, work):
    url = f"/api/trials/{trial.pk}/patients/{cast['eligible'].pk}/attention/"
    assert rest.get(url).status_code == 202
    work()
    strongest = max(rest.get(url).data, key=lambda visit: visit["weights"][1])
    assert "A1c" in strongest["text"]
    cell = rest.get(f"/api/trials/{trial.pk}/evidence/{cast['eligible'].pk}/1/").data
    assert cell["attended"][0]["text"].startswith("Hemoglobin A1c")


def test_matches_are_sorted_and_filtered_by_a_criterion(trial, ids, listed):
    def names(**query):
        return [name.split()[0] for name, _ in listed(trial, **query)]

    assert names(sort="name") == ["Elke", "Ines", "Pia", "Una"]
    assert names(sort="-name") == ["Una", "Pia", "Ines", "Elke"]
    assert names(sort="standing", criterion=ids["I2"]) == ["Ines", "Pia", "Elke", "Una"]
    assert names(standing="passes", criterion=ids["I2"]) == ["Elke", "Una"]
    assert names(list="call") == ["Elke", "Pia"]


def test_each_read_is_audited_with_the_patients_returned(rest, trial, cast, coordinator):
    patient = cast["eligible"].pk
    assert rest.get(f"/api/trials/for-patient/{patient}/").data[0]["identifier"] == "SITE-1"
    rest.get(f"/api/trials/{trial.pk}/matches/", {"patient": patient})
    rest.get(f"/api/trials/{trial.pk}/evidence/{patient}/0/")
    assert [event.patient_ids for event in AuditEvent.objects.filter(by=coordinator, action="read")] == [[patient]] * 3
