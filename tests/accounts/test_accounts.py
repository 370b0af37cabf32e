import pytest
from django.core.management import call_command
from rest_framework.test import APIClient

from clinic_app.accounts import actions
from clinic_app.accounts.models import User
from clinic_app.accounts.trail.models import AuditEvent
from ml.errors import BadInput


def sign_in(client, username, password):
    return client.post("/sign-in/", {"username": username, "password": password})


def status_with(token):
    return APIClient().get("/api/jobs/", headers={"Authorization": f"Bearer {token}"}).status_code


def test_an_administrator_adds_a_user_who_signs_in_with_the_password_shown(client, administrator):
    client.force_login(administrator)
    password = client.post("/users/", {"username": "noor", "role": "clinician"}).context["secret"]
    client.post("/sign-out/")
    sign_in(client, "noor", password)
    assert client.get("/").url == "/studies/"
    assert [event.action for event in AuditEvent.objects.reverse()] == ["created", "signed out", "signed in"]


def test_createsuperuser_makes_an_administrator(client, db, monkeypatch):
    monkeypatch.setenv("DJANGO_SUPERUSER_PASSWORD", "a long passphrase")
    call_command("createsuperuser", username="root", interactive=False, verbosity=0)
    sign_in(client, "root", "a long passphrase")
    assert client.get("/users/").status_code == 200


def test_a_username_cannot_be_taken_twice(administrator):
    with pytest.raises(BadInput, match="already exists"):
        actions.add_user(username=administrator.username, role="clinician", by=administrator)


def test_guessing_locks_the_account_until_its_password_is_reset(client, settings, clinician, administrator):
    password = actions.reset_password(user=clinician, by=administrator)
    for _ in range(settings.AXES_FAILURE_LIMIT):
        sign_in(client, clinician.username, "a guess")
    assert sign_in(client, clinician.username, password).status_code == 429
    assert sign_in(client, clinician.username, actions.reset_password(user=clinician, by=administrator)).url == "/"


def test_the_operator_cannot_sign_in(client, db):
    operator = User.objects.operator()
    password = actions.reset_password(user=operator, by=operator)
    assert sign_in(client, operator.username, password).context["form"].errors


def test_changing_a_password_needs_the_old_one(client, clinician, administrator):
    old, new = actions.reset_password(user=clinician, by=administrator), "a long new passphrase"
    client.force_login(clinician)
    for given, changed in [("wrong", False), (old, True)]:
        client.post("/account/", {"old_password": given, "new_password1": new, "new_password2": new})
        assert User.objects.get(pk=clinician.pk).check_password(new) == changed


def test_a_disabled_user_loses_their_session_and_token(client, clinician, administrator):
    client.force_login(clinician)
    token = client.post("/account/token/").context["secret"]
    assert status_with(token) == 200
    actions.set_active(user=clinician, active=False, by=administrator)
    assert status_with(token) == 401
    assert client.get("/jobs/").url.startswith("/sign-in/")


def test_a_replaced_or_revoked_token_stops_working(clinician):
    first, second = actions.issue_token(by=clinician), actions.issue_token(by=clinician)
    assert (status_with(first), status_with(second)) == (401, 200)
    actions.revoke_token(by=clinician)
    assert status_with(second) == 401


def test_administrators_cannot_disable_themselves(administrator):
    with pytest.raises(BadInput):
        actions.set_active(user=administrator, active=False, by=administrator)
