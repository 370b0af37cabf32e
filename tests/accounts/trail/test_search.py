from datetime import datetime, timedelta
from itertools import product
from random import Random

import pytest
from django.test import Client
from django.utils import timezone

from clinic_app.accounts import audit
from clinic_app.accounts.trail import chain, search
from clinic_app.accounts.trail.models import AuditEvent, Mention
from clinic_app.accounts.trail.verification import verify
from tests.trials.conftest import add_trial, record  # noqa: F401

DAY = datetime(2026, 5, 4).date()


def latest():
    return AuditEvent.objects.values_list("username", "action", "what", "patient_ids").first()


def test_a_search_finds_what_a_scan_would_page_by_page(api, administrator, coordinator, clinician):
    chance, edges = Random(1), [1, 11, Mention.BLOCK - 1, Mention.BLOCK, Mention.BLOCK + 1]
    for _ in range(80):
        patients = sorted({*chance.sample(edges, 2), *chance.sample(range(1, 70_000), chance.choice([0, 3, 150]))})
        user, at = chance.choice([coordinator, clinician, None]), timezone.make_aware(datetime(2026, 5, 3))
        fields = {"action": chance.choice(["read", "denied"]), "patient_ids": patients, "patient_count": len(patients)}
        audit._append(AuditEvent(by=user, at=at + timedelta(hours=12 * chance.randrange(7)), **fields))
    events = sorted(AuditEvent.objects.select_related("by"), key=lambda event: (event.at, event.pk), reverse=True)
    filters = [("", ""), ("cora", "denied"), (search.NOBODY, "")]
    for patient, (user, action) in product(["", *edges], filters):
        since = "" if action else DAY
        wanted = [
            event.pk
            for event in events
            if (not patient or patient in event.patient_ids)
            and user in ("", event.by.username if event.by else search.NOBODY)
            and action in ("", event.action)
            and (since or DAY.min) <= timezone.localdate(event.at) <= DAY
        ]
        found, url = [], f"/api/audit/?{patient=!s}&{user=!s}&{action=!s}&{since=!s}&until={DAY}&page_size=17"
        while url:
            answer = api(administrator).get(url).json()
            found, url = [*found, *(event["id"] for event in answer["results"])], answer["next"]
        assert found == wanted


def test_an_event_that_names_100_000_patients_takes_few_rows_and_is_listed_without_them(api, administrator):
    audit.record(audit.Action.IMPORTED, "records", by=administrator, patient_ids=range(1, 100_001))
    assert Mention.objects.count() == 4
    [listed] = api(administrator).get("/api/audit/?patient=77777").json()["results"]
    assert (listed["patient_count"], listed["patient_ids"]) == (100_000, [])
    assert len(api(administrator).get(f"/api/audit/{listed['id']}/").json()["patient_ids"]) == 100_000
    assert not api(administrator).get("/api/audit/?patient=100001").json()["results"]
    chain.extend()
    assert api(administrator).get("/api/audit/head/").json() == {"head": str(verify())}


@pytest.mark.parametrize(
    "query",
    [
        "patient=Quill",
        f"patient={2**70}",
        "user=zed",
        "since=0001-01-01",
        "since=2026-02-02&until=2026-01-01",
        "before=9",
    ],
)
def test_a_search_that_makes_no_sense_is_refused_and_not_widened(client, administrator, query):
    client.force_login(administrator)
    assert {client.get(f"{url}?{query}").status_code for url in ("/audit/", "/api/audit/")} == {400}


def test_a_patient_is_found_by_posted_name_and_then_known_only_by_id(client, administrator, record):  # noqa: F811
    patient = record("Elke High")
    client.force_login(administrator)
    found = client.post("/patients/audited/", {"words": "elke", "action": "imported"}).text
    assert f'href="/audit/?action=imported&amp;patient={patient.pk}">Elke High' in found
    page = client.get(f"/audit/?action=imported&patient={patient.pk}").text
    assert "records, revision" in page
    assert "Elke" not in page
    assert latest() == ("ada", "read", f"audit trail, patient {patient.pk}, action imported", [patient.pk])
    assert "Elke High" in client.get(f"/patients/audited/?patient={patient.pk}").text


def test_an_export_holds_the_search_and_is_recorded(client, administrator, monkeypatch):
    audit.record(audit.Action.DENIED, "=1+1", by=None, patient_ids=[3, 4])
    client.force_login(administrator)
    assert client.get("/audit/?action=denied&export=csv").text.endswith(",denied,'=1+1,2,3 4\r\n")
    assert latest()[:2] == ("ada", "exported")
    monkeypatch.setattr(search, "MOST_EXPORTED", 1)
    assert "fewer days" in client.get("/api/audit/export/").json()["detail"]


def test_an_outsiders_404_is_recorded_once_under_the_patient_they_sought(client, api, add_trial, coordinator):  # noqa: F811
    trial = add_trial()
    trial.team.clear()
    client.force_login(coordinator)
    for visitor, url in (
        (client, f"/trials/{trial.pk}/review/7/"),
        (api(coordinator), f"/api/trials/{trial.pk}/patients/7/"),
    ):
        assert visitor.get(url).status_code == 404
        event = AuditEvent.objects.get(action="denied", what=url)
        assert (event.by, event.patient_ids, event.address) == (coordinator, [7], "127.0.0.1")


def test_other_refusals_are_recorded_once_each_and_without_typed_words(client, coordinator):
    strict = Client(enforce_csrf_checks=True)
    strict.force_login(coordinator)
    for attempt, event in [
        (lambda: client.get("/patients/5/"), ("", "denied", "/patients/5/", [5])),
        (lambda: client.get("/patients/", headers={"HX-Request": "true"}), ("", "denied", "/patients/", [])),
        (lambda: client.get("/api/patients/"), ("", "denied", "/api/patients/", [])),
        (lambda: strict.get("/studies/"), ("cora", "denied", "/studies/", [])),
        (lambda: strict.post("/patients/"), ("cora", "denied", "/patients/", [])),
        (lambda: strict.get("/api/patients/Quill/"), ("cora", "denied", "/api/patients/…/", [])),
        (
            lambda: client.get("/api/jobs/", headers={"Authorization": "Bearer x"}),
            ("", "sign-in failed", "API token", []),
        ),
        (
            lambda: client.post("/sign-in/", {"username": "cora", "password": "x"}),
            ("cora", "sign-in failed", "wrong password", []),
        ),
        (
            lambda: client.post("/sign-in/", {"username": "hunter2", "password": "x"}),
            ("", "sign-in failed", "wrong password", []),
        ),
    ]:
        before = AuditEvent.objects.count()
        attempt()
        assert (latest(), AuditEvent.objects.count()) == (event, before + 1)


def test_the_front_door_and_addresses_that_do_not_exist_are_no_refusals(client, db):
    client.get("/"), client.get("/sign-in/"), client.get("/favicon.ico")
    assert not AuditEvent.objects.exists()


def test_a_stranger_cannot_fill_the_trail_or_drown_out_another(client, db, monkeypatch):
    monkeypatch.setattr(audit, "MOST_ANONYMOUS_A_MINUTE", 3)
    for address in ["192.0.2.1"] * 9 + ["192.0.2.2"]:
        client.get("/jobs/", REMOTE_ADDR=address)
    assert [event.what for event in AuditEvent.objects.reverse()] == [*["/jobs/"] * 3, audit.FLOOD, "/jobs/"]


def test_a_name_typed_for_an_id_is_not_kept_when_the_role_is_refused(coordinator, api):
    assert api(coordinator).get("/api/critical-findings/Nora/").status_code == 403
    assert not AuditEvent.objects.filter(what__contains="Nora").exists()
