"""Against a real OpenID Connect provider, started here on loopback."""

import time
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
import requests
from django.core.checks import run_checks
from django.test import Client

from clinic_app.accounts import actions
from clinic_app.accounts.models import User
from tests.accounts.browsers import code_for, is_in
from tests.accounts.provider import running_provider

# The provider calls its OAuth library in ways that are deprecated.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")
VERIFIED = {"email": "Noor@hospital.example", "email_verified": True}


@pytest.fixture(scope="module")
def issuer():
    with running_provider() as address:
        yield address


@pytest.fixture(autouse=True)
def noor(issuer, settings, administrator):
    settings.OIDC_ISSUER, settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET = issuer, "clinic", "a secret"
    given = actions.add_user(
        username="noor", role="clinician", provider_email="noor@hospital.example", by=administrator
    )
    assert given == ""
    return User.objects.get(username="noor")


@pytest.fixture
def visit(issuer):
    """`visit(client, subject, claims)` goes to the provider, and gives the address that it then leads to."""

    def go(client, subject="s-1", claims=VERIFIED, *, form=None, **altered):
        requests.put(f"{issuer}/users/{subject}", json=claims).raise_for_status()
        address = urlsplit(client.get("/sign-in/provider/?next=/patients/", SERVER_NAME="localhost").url)
        asked = dict(parse_qsl(address.query))
        assert asked.items() >= {"prompt": "login", "max_age": "0", "code_challenge_method": "S256"}.items()
        there = address._replace(query=urlencode(asked | altered)).geturl()
        return requests.post(there, form or {"sub": subject}, allow_redirects=False).headers["Location"]

    return go


def come_back(client, address):
    return client.get(address, SERVER_NAME="localhost")


def test_a_verified_email_finds_its_account_once_and_then_only_the_subject_counts(client, visit, trail):
    assert come_back(client, visit(client, claims=VERIFIED | {"role": "administrator"})).url == "/patients/"
    assert (client.get("/studies/").status_code, client.get("/users/").status_code) == (200, 403)
    assert trail("signed in") == [("noor", "identity provider")]
    for subject, claims, gets_in in [("s-1", {"email": "renamed@hospital.example"}, True), ("s-2", VERIFIED, False)]:
        come_back(other := Client(), visit(other, subject, claims))
        assert is_in(other) == gets_in


@pytest.mark.parametrize(
    "claims",
    [
        {"email": "noor@hospital.example"},
        VERIFIED | {"email_verified": False},
        VERIFIED | {"email_verified": "false"},
        VERIFIED | {"email": "noor@hoſpital.example"},
        VERIFIED | {"email": ""},
        VERIFIED | {"email": "stranger@hospital.example", "preferred_username": "ada"},
    ],
)
def test_no_other_claim_makes_or_takes_over_an_account(client, visit, trail, claims):
    come_back(client, visit(client, claims=claims))
    assert not is_in(client)
    assert list(User.objects.values_list("provider_subject", flat=True)) == ["", ""]
    assert "your subject: s-1" in client.get("/sign-in/").text
    assert len(trail("sign-in failed")) == 1


def test_an_administrator_can_name_the_subject_but_it_holds_only_at_that_provider(client, visit, noor, administrator):
    actions.edit_user(user=noor, provider_subject="s-9", by=administrator)
    come_back(client, visit(client, "s-9", {}))
    assert is_in(client)
    User.objects.update(provider_issuer="https://former.invalid")
    come_back(other := Client(), visit(other, "s-9", {}))
    assert not is_in(other)


def test_correcting_the_email_shuts_out_whoever_had_the_wrong_one(client, visit, noor, administrator):
    come_back(client, visit(client))
    assert client.post("/api/tokens/", {"name": "Theirs"}).status_code == 201
    actions.edit_user(user=noor, provider_email="noor.b@hospital.example", by=administrator)
    assert not is_in(client) and not noor.api_tokens.exists()
    come_back(client, visit(client))
    assert not is_in(client)


def test_a_disabled_user_stays_out(client, visit, noor, administrator):
    come_back(client, visit(client))
    actions.disable(user=noor, by=administrator)
    come_back(client, visit(client))
    assert not is_in(client)


def test_an_answer_works_once_and_only_in_the_browser_that_asked(client, visit):
    answer = visit(client)
    come_back(other := Client(), answer)
    come_back(client, answer)
    assert (is_in(other), is_in(client)) == (False, True)
    client.post("/sign-out/")
    come_back(client, answer)
    assert not is_in(client)


@pytest.mark.parametrize("altered", [{"nonce": "another"}, {"form": {"action": "deny"}}])
def test_a_refusal_or_an_answer_to_another_question_lets_nobody_in(client, visit, altered):
    assert come_back(client, visit(client, **altered)).url == "/sign-in/"
    assert not is_in(client)


def test_a_session_that_the_provider_only_remembered_is_refused(client, visit):
    come_back(client, visit(client, claims=VERIFIED | {"auth_time": int(time.time()) - 3600}))
    assert "did not ask who you are" in client.get("/sign-in/").text


def test_an_authenticator_is_still_asked_for_but_not_required(client, visit, pair, settings):
    settings.REQUIRE_TOTP = True
    come_back(client, visit(client))
    assert is_in(client)
    key, _ = pair(client)
    other = Client()
    assert come_back(other, visit(other)).url == "/sign-in/code/"
    assert other.post("/sign-in/code/", {"code": code_for(key, periods_ahead=1)}).url == "/patients/"


def test_only_the_same_person_can_confirm_a_sign_in(client, visit, wait, settings, administrator):
    actions.add_user(username="sam", role="clinician", provider_subject="s-2", by=administrator)
    come_back(client, visit(client))
    settings.IDLE_LIMIT *= 2
    wait(settings.RECENT_LIMIT)
    for subject, status in [("s-2", 403), ("s-1", 201)]:
        come_back(client, visit(client, subject))
        assert client.post("/api/tokens/", {"name": "Mine"}).status_code == status


def test_a_provider_that_is_out_of_order_gives_a_message(client, settings, issuer):
    settings.OIDC_ISSUER = f"{issuer}/gone"
    assert "could not be reached" in client.get("/sign-in/provider/", follow=True).text


def test_without_a_provider_its_routes_are_not_there(client, settings):
    settings.OIDC_ISSUER = ""
    assert {client.get(f"/sign-in/provider/{rest}").status_code for rest in ("", "callback/")} == {404}


@pytest.mark.parametrize(("name", "value"), [("OIDC_ISSUER", "http://idp.invalid"), ("OIDC_CLIENT_SECRET", "")])
def test_unsafe_or_partial_settings_are_refused_by_name(settings, name, value):
    setattr(settings, name, value)
    assert [name in error.msg for error in run_checks() if error.id == "accounts.E001"] == [True]
