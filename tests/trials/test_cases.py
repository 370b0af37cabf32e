import json
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext

from clinic_app.accounts.trail.models import AuditEvent
from clinic_app.jobs.models import Job
from clinic_app.patients.models import Patient
from clinic_app.patients.undoing import undo
from clinic_app.trials.decisions import decided
from clinic_app.trials.models import Case, Entry, Override, Question, Screening
from ml.deepenroll.standings import Standing

ELSEWHERE = {"standing": "passes", "reason": "8.3% at another hospital"}


@pytest.fixture
def about(trial):
    return lambda patient: f"/api/trials/{trial.pk}/patients/{patient.pk}/"


def test_an_override_changes_tier_and_order_at_once_and_can_be_removed(rest, trial, cast, ids, about, listed):
    url = about(cast["ineligible"]) + f"overrides/{ids['I2']}/"
    assert rest.put(url, ELSEWHERE).data["evidence"][0].startswith("Hemoglobin A1c 6.1 %")
    assert ("Ines Low", "eligible") in listed(trial)[:2]
    assert (Screening.objects.get().eligible, Screening.objects.get().to_call) == (2, 3)
    assert AuditEvent.objects.filter(action="changed", patient_ids=[cast["ineligible"].pk]).exists()
    (decision,) = decided()
    assert (decision.patient_id, decision.overrides) == (cast["ineligible"].pk, {1: Standing.PASSES})

    rest.delete(url)
    assert listed(trial)[-1] == ("Ines Low", "ineligible")
    history = rest.get(about(cast["ineligible"])).data["case"]["history"]
    assert [entry["kind"] for entry in history] == ["withdrawal", "override"]


def test_an_override_needs_a_reason_a_firm_standing_and_the_evidence_that_was_seen(rest, cast, ids, about, record):
    url = about(cast["ineligible"]) + f"overrides/{ids['I2']}/"
    seen = rest.get(about(cast["ineligible"])).data["cells"][1]["fingerprint"]
    record("Ines Low", hba1c=5.0)
    for wrong in ({"reason": " "}, {"reason": "x" * 5000}, {"standing": "presumed_pass"}, {"seen": seen}):
        assert rest.put(url, ELSEWHERE | wrong).status_code == 400
    assert not Case.objects.exists()


def test_an_override_survives_imports_and_is_flagged_only_when_its_evidence_changes(
    rest, trial, cast, ids, about, record, work, listed
):
    url = about(cast["ineligible"]) + f"overrides/{ids['I2']}/"
    rest.put(url, ELSEWHERE)
    record("Ines Low", hba1c=6.1)
    record("Nora New")
    work()
    assert listed(trial, list="flagged") == []

    record("Ines Low", hba1c=5.2)
    assert "evidence has changed" in rest.get(about(cast["ineligible"])).data["cells"][1]["flag"]
    work()
    assert listed(trial, list="flagged") == [("Ines Low", "eligible")]
    assert next(decided()).overrides == {}
    rest.put(url, ELSEWHERE)
    assert listed(trial, list="flagged") == []


def test_an_override_follows_its_criterion_through_amendments(rest, trial, cast, ids, about, amend, listed):
    rest.put(about(cast["ineligible"]) + f"overrides/{ids['I2']}/", ELSEWHERE)
    amend(trial, "- Type 2", "- Age 18 or over\n- Type 2")
    assert ("Ines Low", "eligible") in listed(trial)
    assert listed(trial, list="flagged") == []
    amend(trial, "7.5%", "8.5%")
    assert listed(trial, list="flagged") == [("Ines Low", "eligible")]


def test_failing_something_asked_at_the_visit_rules_a_patient_out(rest, trial, cast, ids, about, listed):
    rest.put(about(cast["eligible"]) + f"overrides/{ids['V1']}/", {"standing": "fails", "reason": "Lacks capacity"})
    assert ("Elke High", "ineligible") in listed(trial)


def test_closed_statuses_leave_the_call_list_and_survive_imports(rest, trial, cast, about, record, work, listed):
    url = about(cast["eligible"]) + "outcome/"
    for status in ("contacted", "declined", "consented", "enrolled", "to_review", "screen_failure"):
        rest.post(url, {"status": status})
        is_listed = ("Elke High", "eligible") in listed(trial, list="call")
        assert is_listed == (status in ("contacted", "consented", "to_review"))
    record("Elke High", hba1c=8.8)
    work()
    assert listed(trial, list="call") == [("Pia Untested", "possible")]
    assert listed(trial, status="screen_failure") == [("Elke High", "eligible")]


def test_a_stale_page_cannot_undo_a_colleagues_status(rest, cast, about):
    url = about(cast["eligible"]) + "outcome/"
    rest.post(url, {"status": "declined"})
    assert rest.post(url, {"status": "to_review", "was": "to_review", "note": "Ring"}).status_code == 400
    case = rest.post(url, {"note": "Ring"}).data
    assert (case["status"], [entry["kind"] for entry in case["history"]]) == ("declined", ["note", "status"])


@pytest.mark.parametrize(
    ("change", "flag"), [({"hba1c": 6}, "stands against them on I2"), ({"dead": True}, "has died")]
)
def test_a_status_is_flagged_when_the_record_turns(rest, trial, cast, about, record, work, change, flag):
    rest.post(about(cast["eligible"]) + "outcome/", {"status": "consented"})
    record("Elke High", **change)
    work()
    (case,) = rest.get(f"/api/trials/{trial.pk}/log/", {"flagged": True}).data["results"]
    assert flag in case["flags"][0]
    assert rest.post(about(cast["eligible"]) + "outcome/", {"status": "consented"}).data["flags"] == []


def test_the_dead_cannot_be_marked_contacted(rest, cast, about):
    assert "has died" in rest.post(about(cast["dead"]) + "outcome/", {"status": "contacted"}).data["detail"]


def test_only_the_team_and_the_investigator_asked_see_a_question(
    rest, api, client, trial, cast, ids, about, clinician, outsider
):
    question = {"text": "Is <b>6.1</b> close enough?", "criterion": ids["I2"], "to": "clem"}
    asked = rest.post(about(cast["ineligible"]) + "questions/", question).data
    rest.post(about(cast["eligible"]) + "questions/", {"text": "Asked by telephone"})
    answer = f"/api/trials/questions/{asked['id']}/answer/"
    assert api(outsider).get("/api/trials/questions/").data["count"] == 0
    assert api(outsider).post(answer, {"answer": "Yes"}).status_code == 404

    client.force_login(clinician)
    page = client.get("/trials/questions/").text
    assert all(words in page for words in ("Is &lt;b&gt;6.1", "Hemoglobin A1c 6.1 %", "HbA1c above 7.5%"))
    assert "telephone" not in page
    assert "1 question from a coordinator" in client.get("/studies/").text
    assert api(clinician).post(answer, {"answer": "No."}).data["answered_by"] == "Clem Okafor"
    assert rest.post(answer, {"answer": "Yes"}).status_code == 400
    assert "from a coordinator" not in client.get("/studies/").text
    news = rest.get(f"/api/trials/{trial.pk}/").data["news"]
    assert (news["answered"], news["unanswered"]) == (1, 1)


def test_only_an_administrator_deletes_a_trial_that_has_a_log(rest, api, trial, cast, ids, about, administrator):
    rest.put(about(cast["ineligible"]) + f"overrides/{ids['I2']}/", ELSEWHERE)
    rest.post(about(cast["possible"]) + "questions/", {"text": "Fit?"})
    rest.post(about(cast["eligible"]) + "outcome/", {"status": "enrolled"})
    assert rest.delete(f"/api/trials/{trial.pk}/").status_code == 400
    assert api(administrator).delete(f"/api/trials/{trial.pk}/").status_code == 204
    assert not any(model.objects.exists() for model in (Case, Entry, Override, Question))


def test_a_change_of_records_reassesses_only_its_own_patients_overrides_and_a_new_day_all(
    rest, cast, ids, about, record, work, trial, listed
):
    for tier in ("eligible", "ineligible"):
        rest.put(about(cast[tier]) + f"overrides/{ids['I2']}/", ELSEWHERE)
    record("Nora New")
    work()
    Override.objects.update(fingerprint="Of other evidence")
    Case.objects.update(updated_at=F("updated_at") - timedelta(hours=1))
    record("Ines Low", hba1c=5.2)
    work()
    assert list(dict(listed(trial, list="flagged"))) == ["Ines Low"]
    Screening.objects.update(as_of=Screening.objects.get().as_of - timedelta(days=1))
    record("Otto New")
    work()
    assert set(dict(listed(trial, list="flagged"))) == {"Ines Low", "Elke High"}


def test_an_override_that_kept_someone_off_the_list_is_flagged_when_its_criterion_goes(
    rest, pages, trial, cast, ids, about, amend, listed
):
    for tier in ("eligible", "ineligible"):
        rest.put(about(cast[tier]) + f"overrides/{ids['E1']}/", {"standing": "fails", "reason": "Stroke abroad"})
    amend(trial, "Stroke within the last 6 months", "Gout")
    assert listed(trial, list="flagged") == [("Elke High", "eligible")]
    review = f"/trials/{trial.pk}/review/{cast['eligible'].pk}/"
    assert "The trial no longer has “Stroke within" in pages.get(review).text
    pages.post(f"{review}overrides/{ids['E1']}/", {"remove": "1"})
    assert listed(trial, list="flagged") == []


def test_a_status_set_before_the_patient_was_screened_is_flagged_too(rest, trial, about, record, work):
    rest.post(about(record("Nora New", hba1c=8)) + "outcome/", {"status": "consented"})
    record("Nora New", dead=True)
    work()
    assert rest.get(f"/api/trials/{trial.pk}/log/").data["results"][0]["flags"] == ["The patient has died."]


def test_decisions_outlive_the_undoing_of_the_import_that_brought_their_patient(
    rest, trial, ids, about, coordinator, work, listed
):
    def imported():
        people = [{"resourceType": "Patient", "id": name, "name": [{"text": name}]} for name in ("Kept", "Gone")]
        diabetes = {"resourceType": "Condition", "code": {"text": "Type 2 diabetes"}}
        resources = people + [
            diabetes | {"id": p["id"], "subject": {"reference": f"Patient/{p['id']}"}} for p in people
        ]
        file = SimpleUploadedFile("new.ndjson", "\n".join(map(json.dumps, resources)).encode())
        job = rest.post("/api/patients/import/", {"files": [file]}, format="multipart").data
        work()
        return Job.objects.get(pk=job["id"])

    job, kept = imported(), Patient.objects.get(name="Kept")
    rest.put(about(kept) + f"overrides/{ids['I1']}/", {"standing": "passes", "reason": "Confirmed by the GP"})
    rest.post(about(kept) + "outcome/", {"status": "declined"})
    undo(job, by=coordinator)
    work()
    assert "Gone" not in dict(listed(trial))
    assert listed(trial, list="flagged", status="declined") == [("Kept", "possible")]

    imported()
    assert listed(trial, list="flagged") == []
    assert {"Gone", "Kept"} & {*dict(listed(trial, list="call"))} == {"Gone"}


def test_the_logs_page_takes_no_more_queries_for_more_patients(
    rest, trial, cast, ids, about, django_assert_num_queries
):
    def decide_about(patient):
        rest.put(f"{about(patient)}overrides/{ids['I2']}/", ELSEWHERE)
        rest.post(f"{about(patient)}questions/", {"text": "Is this recent enough?"})

    first, *others = Patient.objects.filter(dead=False)
    decide_about(first)
    with CaptureQueriesContext(connection) as for_one:
        rest.get(url := f"/api/trials/{trial.pk}/log/")
    count = len(for_one)
    for patient in others:
        decide_about(patient)
    with django_assert_num_queries(count):
        cases = rest.get(url).data["results"]
    assert [(len(c["overrides"]), len(c["questions"]), len(c["history"])) for c in cases] == [(1, 1, 2)] * len(cases)
    assert len(cases) == 1 + len(others) > 2
