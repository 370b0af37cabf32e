"""Going idle, and needing a recent sign-in."""

from datetime import timedelta

import pytest
from django.core.checks import run_checks
from django.utils import timezone

from clinic_app.accounts import actions
from clinic_app.accounts.models import ApiToken, SignIn
from clinic_app.reports import actions as reports
from clinic_app.reports.models import Report, Study
from tests.accounts.browsers import PASSWORD, is_in

TEN_MINUTES = timedelta(minutes=10)
SEEN = {"revision": 1, "edition": 1, "despite_warnings": True}


@pytest.fixture
def browser(clem, browser_of):
    return browser_of(clem)


@pytest.fixture
def study(clem):
    study = Study.objects.create(modality="xray")
    Report.objects.create(study=study)
    reports.save_draft(study=study, revision=0, findings="The lungs are clear.", impression="Normal.", by=clem)
    return study


@pytest.fixture
def stale(browser, wait):
    """At work for longer than a sign-in stays recent."""
    for _ in range(2):
        wait(TEN_MINUTES)
        browser.post("/session/")
    return browser


def is_signed():
    return bool(Report.objects.get().signed_at)


def test_polling_and_autosave_keep_nobody_signed_in_and_the_draft_stays(browser, study, wait, trail):
    def save(revision, text):
        draft = {"revision": revision, "findings": text}
        return browser.put(f"/api/studies/{study.pk}/draft/", draft, "application/json").status_code

    wait(TEN_MINUTES)
    polls = [browser.get("/jobs/", headers={"HX-Request": "true"}), browser.get("/jobs/"), browser.get("/session/")]
    assert {save(1, "Saved in time."), *(poll.status_code for poll in polls)} == {200}
    wait(TEN_MINUTES)
    assert save(2, "Too late.") == 401
    assert browser.get("/session/").json() == {"user": None}
    assert trail("signed out") == [("clem", "idle")]
    assert Report.objects.get().findings == "Saved in time."


@pytest.mark.parametrize(
    ("method", "address", "headers"), [("POST", "/session/", {}), ("GET", "/", {"Sec-Fetch-User": "?1"})]
)
def test_a_person_keeps_it_alive_but_cannot_bring_it_back(browser, wait, method, address, headers):
    for pause, lasts in [(TEN_MINUTES, True), (TEN_MINUTES, True), (2 * TEN_MINUTES, False)]:
        wait(pause)
        browser.generic(method, address, headers=headers)
        assert is_in(browser) == lasts


def test_however_busy_it_ends_after_twelve_hours(browser, trail):
    SignIn.objects.update(started_at=timezone.now() - timedelta(hours=12))
    assert not is_in(browser)
    assert trail("signed out") == [("clem", "time limit")]


def test_signing_out_ends_this_browser_only_and_its_cookie_for_good(browser, clem, browser_of, settings):
    other, cookie = browser_of(clem), browser.cookies[settings.SESSION_COOKIE_NAME].value
    browser.post("/sign-out/")
    browser.cookies[settings.SESSION_COOKIE_NAME] = cookie
    assert (is_in(browser), is_in(other), SignIn.objects.count()) == (False, True, 1)


def test_a_page_signs_only_after_the_password_and_leads_back_to_the_study(stale, study, trail):
    page = f"http://testserver{study.get_absolute_url()}"
    asking = stale.post(f"{page}sign/", SEEN, headers={"Referer": page}).url
    assert "password is wrong" in stale.post(asking, {"password": "a guess"}).text
    stale.post(f"{page}sign/", SEEN)
    assert not is_signed()
    assert stale.post(asking, {"password": PASSWORD}).url == page
    stale.post(f"{page}sign/", SEEN)
    assert is_signed()
    assert [what.partition(",")[0] for _, what in trail("signed in")] == ["password"]


def test_a_signature_keeps_the_name_it_was_made_with(browser, study, clem, administrator):
    reports.sign(study=study, **SEEN, by=clem)
    reports.add_addendum(study=study, text="And a rib fracture.", by=clem)
    actions.edit_user(user=clem, name="Someone Else", by=administrator)
    report = browser.get(f"/api/studies/{study.pk}/").json()["report"]
    assert (report["signed_by"], report["addenda"][0]["signed_by"]) == ("Clem Okafor", "Clem Okafor")


def test_a_fragment_is_told_to_ask(stale, study):
    assert stale.post(f"/studies/{study.pk}/addendum/", headers={"HX-Request": "true"}).status_code == 428


def test_a_token_signs_only_for_a_while_after_its_owners_password(clem, study, script_with, settings):
    script, other = (script_with(actions.issue_token(by=clem)) for _ in range(2))
    address = f"/api/studies/{study.pk}/"
    assert "/api/account/confirm/" in script.post(f"{address}sign/", SEEN).json()["detail"]
    assert script.post("/api/account/confirm/", {"password": PASSWORD}).json()["recent_seconds"] > 800
    assert [each.post(f"{address}sign/", SEEN).status_code for each in (other, script)] == [403, 200]
    ApiToken.objects.update(confirmed_at=timezone.now() - settings.RECENT_LIMIT)
    assert script.post(f"{address}addenda/", {"text": "And a rib fracture."}).status_code == 403


def test_a_session_needs_its_csrf_token_at_the_api(browser):
    browser.handler.enforce_csrf_checks = True
    assert browser.post("/api/tokens/", {"name": "Mine"}).status_code == 403
    headers = {"X-CSRFToken": browser.get("/session/").json()["csrfToken"]}
    assert browser.post("/api/tokens/", {"name": "Mine"}, headers=headers).status_code == 201


def test_an_idle_limit_of_nothing_is_refused(settings):
    settings.IDLE_LIMIT = timedelta(0)
    assert any("COHORTSCRIBE_IDLE_MINUTES between 2 and 720" in error.msg for error in run_checks())
