from io import StringIO

import pytest
from allauth.mfa.models import Authenticator
from django.core.cache import cache
from django.core.management import call_command
from django.test import Client

from clinic_app.accounts import actions
from tests.accounts.browsers import PASSWORD, code_for, is_in, sign_in


@pytest.fixture
def paired(clem, browser_of, pair):
    return pair(browser_of(clem))


def gets_in_with(code):
    client = Client()
    sign_in(client)
    client.post("/sign-in/code/", {"code": code})
    return is_in(client)


def test_a_password_alone_then_opens_nothing(client, paired, trail):
    assert sign_in(client, next="/patients/").url == "/sign-in/code/"
    assert not is_in(client) and client.get("/api/jobs/").status_code == 401
    code = code_for(paired[0], periods_ahead=1)
    assert client.post("/sign-in/code/", {"code": f"{code[:3]} {code[3:]}"}).url == "/patients/"
    assert trail("signed in") == [("clem", "password and code")]


def test_a_code_alone_opens_nothing(client, paired):
    assert client.post("/sign-in/code/", {"code": code_for(paired[0], periods_ahead=1)}).url == "/sign-in/"


def test_it_is_not_turned_on_without_a_right_code(clem, browser_of):
    browser = browser_of(clem)
    key = browser.get("/account/authenticator/").context["key"]
    assert "code is wrong" in browser.post("/account/authenticator/", {"code": code_for(key, periods_ahead=9)}).text
    assert not clem.has_totp


def test_a_code_works_once_even_on_another_server(paired):
    code = code_for(paired[0], periods_ahead=1)
    assert gets_in_with(code)
    cache.clear()
    assert not gets_in_with(code)


def test_each_recovery_code_works_once_until_they_are_replaced(paired, clem, browser_of):
    first, second, *_ = paired[1]
    assert [gets_in_with(first), gets_in_with(first)] == [True, False]
    browser = browser_of(clem)
    assert "9 left" in browser.get("/account/").text
    fresh = browser.post("/account/recovery-codes/").context["secrets"]
    assert [gets_in_with(second), gets_in_with(fresh[0])] == [False, True]


def test_giving_the_password_again_buys_no_more_guesses(paired, settings, trail):
    for _ in range(settings.AXES_FAILURE_LIMIT):
        assert not gets_in_with(code_for(paired[0], periods_ahead=9))
    assert not gets_in_with(code_for(paired[0], periods_ahead=1))
    assert ("clem", "account locked") in trail("sign-in failed")


def test_the_first_step_lapses_when_the_password_is_reset(client, paired, clem, administrator):
    sign_in(client)
    actions.reset_password(user=clem, by=administrator)
    assert client.post("/sign-in/code/", {"code": paired[1][0]}).url == "/sign-in/"


def test_the_database_alone_gives_no_codes(client, paired, settings):
    assert paired[0].replace(" ", "") not in str(list(Authenticator.objects.values()))
    settings.SECRET_KEY = "another machine's"
    sign_in(client)
    assert (
        "secret key has changed" in client.post("/sign-in/code/", {"code": code_for(paired[0], periods_ahead=1)}).text
    )


def test_when_it_is_required_nothing_opens_without_it_and_it_stays_on(client, clem, pair, settings):
    settings.REQUIRE_TOTP = True
    sign_in(client)
    assert client.get("/studies/").url == "/account/authenticator/"
    assert client.get("/api/studies/").status_code == 401
    pair(client)
    client.post("/account/authenticator/off/")
    assert is_in(client) and clem.has_totp


def test_otherwise_its_owner_can_turn_it_off(client, paired, clem, browser_of):
    browser_of(clem).post("/account/authenticator/off/")
    assert sign_in(client).url == "/"


def test_confirming_a_token_takes_the_code_too(paired, clem, script_with):
    script = script_with(actions.issue_token(by=clem))
    for code, status in [({}, 400), ({"code": "x"}, 400), ({"code": code_for(paired[0], periods_ahead=1)}, 200)]:
        assert script.post("/api/account/confirm/", {"password": PASSWORD, **code}).status_code == status


@pytest.mark.django_db(transaction=True)
def test_a_command_lets_back_in_someone_who_has_lost_everything(client, paired):
    call_command("reset_user", "clem", stdout=(printed := StringIO()))
    assert sign_in(client, password=printed.getvalue().strip()).url == "/"


def test_a_browser_that_gave_only_the_password_is_not_let_in_by_a_set_up_elsewhere(client, clem, pair, settings):
    settings.REQUIRE_TOTP = True
    sign_in(client), sign_in(elsewhere := Client())
    pair(elsewhere)
    assert (is_in(client), is_in(elsewhere)) == (False, True)


def test_a_key_that_was_shown_earlier_is_never_the_one_set_up(clem, browser_of, pair):
    glimpsed = (browser := browser_of(clem)).get("/account/authenticator/").context["key"]
    assert pair(browser)[0] != glimpsed


def test_an_older_token_is_no_way_round_a_required_authenticator(clem, script_with, settings):
    script = script_with(actions.issue_token(by=clem))
    settings.REQUIRE_TOTP = True
    assert "requires an authenticator" in script.post("/api/account/confirm/", {"password": PASSWORD}).text
    assert script.post("/api/tokens/", {"name": "Successor"}).status_code == 403
