from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from io import StringIO

import pytest
from axes.models import AccessAttempt
from django.core.exceptions import ValidationError
from django.core.management import call_command
from django.db import connection
from django.db.models import F
from django.test import Client

from clinic_app.accounts import actions, audit, lockout
from clinic_app.accounts.models import User
from tests.accounts.browsers import PASSWORD, is_in, sign_in

NEW = "otter under the bridge"


def change(client, old, new=NEW, again=None):
    return client.post("/account/password/", {"old_password": old, "new_password": new, "repeated": again or new})


def test_a_generated_password_opens_nothing_until_it_is_changed(client, administrator):
    given = actions.add_user(username="noor", role="clinician", by=administrator)
    sign_in(client, "noor", given)
    assert {client.get(page).url for page in ("/", "/studies/", "/account/")} == {"/account/password/"}
    assert client.get("/api/studies/").status_code == 401
    assert "not your present" in change(client, given, given).text
    assert change(client, given).url == "/"
    assert is_in(client)


def test_the_demo_keeps_its_printed_passwords(client, administrator, settings):
    settings.IS_DEMO = True
    sign_in(client, "noor", actions.add_user(username="noor", role="clinician", by=administrator))
    assert is_in(client)


@pytest.mark.parametrize("given", [("a guess",), (PASSWORD, "short"), (PASSWORD, "password1234"), (PASSWORD, NEW, "x")])
def test_a_new_password_must_be_good_typed_twice_and_come_with_the_old_one(clem, browser_of, given):
    assert change(browser_of(clem), *given).context["form"].errors
    assert User.objects.get(pk=clem.pk).check_password(PASSWORD)


def test_changing_a_password_signs_out_the_other_browsers(clem, browser_of):
    here, there = browser_of(clem), browser_of(clem)
    change(here, PASSWORD)
    assert (is_in(here), is_in(there)) == (True, False)


@pytest.mark.parametrize("wanted", ["https://elsewhere.invalid/", "//elsewhere.invalid", "javascript:x", "x", "/\n"])
def test_signing_in_leads_only_to_this_site(client, clem, wanted):
    assert sign_in(client, next=wanted).url == "/"
    assert sign_in(client, next="/jobs/?page=2").url == "/jobs/?page=2"


def test_guessing_locks_the_account_for_a_while_and_is_audited(client, clem, settings, trail):
    statuses = [sign_in(client, password="a guess").status_code for _ in range(settings.AXES_FAILURE_LIMIT)]
    assert [*statuses, sign_in(client).status_code] == [200] * 7 + [429, 429]
    failures = ["wrong password"] * 8 + ["account locked", "password, while locked"]
    assert trail("sign-in failed") == [("clem", what) for what in failures]
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=16))
    assert sign_in(client).url == "/"


def test_a_command_unlocks_everyone_and_is_audited(client, clem, settings, trail, monkeypatch):
    monkeypatch.setattr("clinic_app.accounts.commands.call_command", lambda *arguments, **options: None)
    for _ in range(settings.AXES_FAILURE_LIMIT):
        sign_in(client, password="a guess")
    call_command("axes_reset", stdout=(printed := StringIO()))
    assert (printed.getvalue(), trail("changed")) == ("clem\n", [("(system)", "user clem, unlocked")])
    assert sign_in(client).url == "/"


def test_failing_in_a_users_name_cannot_fill_the_trail(client, clem, trail, monkeypatch):
    monkeypatch.setattr(audit, "MOST_ANONYMOUS_A_MINUTE", 2)
    for _ in range(5):
        sign_in(client, password="a guess")
    assert [what for _, what in trail("sign-in failed")] == ["wrong password", "wrong password", audit.FLOOD]


def test_signing_in_over_someone_else_signs_them_out(clem, coordinator, browser_of, trail):
    sign_in(shared := browser_of(coordinator))
    assert shared.get("/studies/").status_code == 200
    assert not coordinator.sign_ins.exists()
    assert [who for who, _ in trail("signed out")] == ["cora"]


def test_a_name_that_is_no_account_is_treated_alike_and_never_stored(client, clem, settings, trail):
    statuses = [sign_in(client, PASSWORD, "a guess").status_code for _ in range(settings.AXES_FAILURE_LIMIT)]
    assert statuses == [200] * 7 + [429]
    assert "heron" not in str([trail("sign-in failed"), list(AccessAttempt.objects.values())])


@pytest.mark.parametrize("route", ["/sign-in/confirm/", "/api/account/confirm/", "/account/password/"])
def test_guesses_from_inside_a_session_count_too(clem, browser_of, settings, route):
    inside = browser_of(clem)
    for _ in range(settings.AXES_FAILURE_LIMIT):
        inside.post(route, {"password": "a guess", "old_password": "a guess", "new_password": NEW, "repeated": NEW})
    assert sign_in(Client()).status_code == 429
    assert "is locked" in inside.post("/sign-in/confirm/", {"password": PASSWORD}).text


@pytest.mark.django_db(transaction=True)
def test_guesses_sent_at_once_get_no_more_tries(data_dir, settings):
    tried = []

    def guess(number):
        with pytest.raises(ValidationError):
            lockout.guess("clem", at="code", is_right=lambda: tried.append(number), if_wrong="No.")
        connection.close()

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(guess, range(12)))
    assert len(tried) == settings.AXES_FAILURE_LIMIT


def test_the_operator_cannot_sign_in(client, db, data_dir):
    operator = User.objects.operator()
    assert sign_in(client, operator.username, actions.reset_password(user=operator, by=operator)).context["form"].errors


def test_createsuperuser_makes_an_administrator(client, db, data_dir, monkeypatch):
    monkeypatch.setenv("DJANGO_SUPERUSER_PASSWORD", PASSWORD)
    call_command("createsuperuser", username="root", interactive=False, verbosity=0)
    sign_in(client, "root")
    assert client.get("/users/").status_code == 200
