import pytest
from django.utils import timezone

from clinic_app.accounts import actions
from clinic_app.accounts.models import ApiToken
from ml.errors import BadInput


def test_tokens_are_named_show_their_last_use_and_are_revoked_one_by_one(clem, browser_of, script_with, trail):
    browser = browser_of(clem)
    [nightly] = browser.post("/account/", {"name": "Nightly", "days": 7}).context["secrets"]
    weekly = browser.post("/api/tokens/", {"name": "Weekly"}).json()["token"]
    listed = script_with(nightly).get("/api/tokens/").json()
    assert [(one["name"], bool(one["last_used_at"])) for one in listed] == [("Weekly", False), ("Nightly", True)]
    assert nightly not in browser.get("/account/").text + str(list(ApiToken.objects.values()))
    browser.post(f"/account/tokens/{listed[1]['id']}/revoke/")
    assert [script_with(token).get("/api/jobs/").status_code for token in (nightly, weekly)] == [401, 200]
    assert (len(trail("created")), len(trail("deleted"))) == (2, 1)


def test_an_expired_token_is_refused_and_audited(clem, script_with, trail):
    script = script_with(actions.issue_token(by=clem))
    ApiToken.objects.update(expires_at=timezone.now())
    assert script.get("/api/jobs/").status_code == 401
    assert [who for who, _ in trail("sign-in failed")] == ["clem"]


def test_a_token_opens_no_page_and_cannot_renew_itself(clem, script_with):
    script = script_with(actions.issue_token(by=clem))
    assert script.get("/jobs/").url.startswith("/sign-in/")
    assert script.post("/api/tokens/", {"name": "For ever"}).status_code == 403


def test_tokens_are_limited_in_life_and_number(clem, api):
    assert {api(clem).post("/api/tokens/", {"name": "Mine", "days": days}).status_code for days in (0, 366)} == {400}
    with pytest.raises(BadInput, match="revoke one first"):
        for _ in range(actions.MAX_TOKENS + 1):
            actions.issue_token(by=clem)
