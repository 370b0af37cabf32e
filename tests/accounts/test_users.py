"""Each thing that an administrator does, by page and by API."""

import pytest
from django.test import Client

from clinic_app.accounts import actions
from clinic_app.accounts.models import User
from ml.errors import BadInput
from tests.accounts.browsers import is_in, sign_in


@pytest.fixture(params=["", "/api"], ids=["page", "api"])
def do(request, administrator, browser_of):
    browser = browser_of(administrator)

    def send(user=None, measure="", **fields):
        address = f"{request.param}/users/" + "".join(f"{part}/" for part in (user and user.pk, measure) if part)
        if request.param and user and not measure:
            return browser.patch(address, fields, "application/json")
        return browser.post(address, fields, follow=True)

    return send


def password_in(response):
    return response.context["secrets"][0] if response.context else response.json()["password"]


def test_a_new_user_signs_in_with_the_password_shown(do, client, trail):
    assert sign_in(client, "noor", password_in(do(username="noor", role="clinician"))).url == "/"
    assert trail("created") == [("ada", "user noor, clinician")]
    assert "already exists" in do(username="noor", role="coordinator").text


def test_a_new_role_holds_at_once_for_sessions_and_tokens(do, clem, browser_of, script_with, trail):
    clients = browser_of(clem), script_with(actions.issue_token(by=clem))
    do(clem, name="Clem Eze", role="coordinator")
    for client in clients:
        assert [client.get(f"/api/{what}/").status_code for what in ("studies", "trials")] == [403, 200]
    assert [what for _, what in trail("changed")] == [
        "user clem, name from “Clem Okafor” to “Clem Eze”",
        "user clem, role from “clinician” to “coordinator”",
    ]


def test_the_last_administrator_stays_one(do, administrator, clem):
    operator = User.objects.operator()
    assert "last administrator" in do(administrator, role="clinician").text
    assert "your own account" in do(administrator, "disable").text
    with pytest.raises(BadInput, match="last administrator"):
        actions.disable(user=administrator, by=operator)
    do(clem, role="administrator")
    do(administrator, role="clinician")
    assert list(User.objects.people().filter(role="administrator")) == [clem]


@pytest.mark.parametrize(
    ("measures", "left"),
    [
        (["disable"], set()),
        (["disable", "enable"], {"password"}),
        (["reset-password"], set()),
        (["end-sessions"], {"password", "token"}),
        (["revoke-tokens"], {"password", "session"}),
        (["remove-password"], {"token"}),
    ],
)
def test_each_measure_takes_away_what_it_says(do, clem, browser_of, script_with, trail, settings, measures, left):
    settings.OIDC_ISSUER = "https://provider.invalid"
    User.objects.filter(pk=clem.pk).update(provider_subject="s-1")
    browser, script = browser_of(clem), script_with(actions.issue_token(by=clem))
    for measure in measures:
        assert do(clem, measure).status_code == 200
    works = {
        "session": is_in(browser),
        "token": script.get("/api/jobs/").status_code == 200,
        "password": sign_in(Client()).status_code == 302,
    }
    assert {way for way, does in works.items() if does} == left
    assert [who for who, _ in trail("changed") + trail("deleted")] == ["ada"] * len(measures)


def test_a_password_is_not_removed_from_someone_with_no_other_way_in(do, clem):
    assert "identity provider can do without" in do(clem, "remove-password").text


def test_a_locked_account_is_shown_and_unlocked(do, client, clem, administrator, browser_of, settings):
    for _ in range(settings.AXES_FAILURE_LIMIT):
        sign_in(client, password="a guess")
    assert browser_of(administrator).get("/users/").context["locked"] == [clem]
    do(clem, "unlock")
    assert sign_in(client).url == "/"


def test_resetting_an_authenticator_ends_the_sessions_of_whoever_has_the_phone(do, client, clem, browser_of, pair):
    pair(browser := browser_of(clem))
    do(clem, "reset-totp")
    assert not is_in(browser)
    assert sign_in(client).url == "/"


def test_two_users_cannot_share_an_identity(do, settings):
    settings.OIDC_ISSUER = "https://provider.invalid"
    do(username="one", role="clinician", provider_email="noor@hospital.example", provider_subject="s-1")
    assert "has this email" in do(username="two", role="clinician", provider_email="NOOR@hospital.example").text
    assert "has this subject" in do(username="two", role="clinician", provider_subject="s-1").text


def test_the_operator_cannot_be_managed(do):
    assert do(User.objects.operator(), "enable").status_code == 404
