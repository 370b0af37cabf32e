import pytest
from django.db.models import F
from django.test import Client
from rest_framework.test import APIClient

from clinic_app.accounts.models import SignIn
from clinic_app.accounts.trail.models import AuditEvent
from tests.accounts.browsers import PASSWORD, code_for


@pytest.fixture
def clem(clinician):
    """The clinician, with a password of their own."""
    clinician.set_password(PASSWORD)
    clinician.save()
    return clinician


@pytest.fixture
def browser_of():
    def signed_in(user):
        client = Client()
        client.force_login(user)
        return client

    return signed_in


@pytest.fixture
def script_with():
    return lambda token: APIClient(headers={"Authorization": f"Bearer {token}"})


@pytest.fixture
def pair():
    """`pair(client)` sets up an authenticator, and gives its key and the recovery codes."""

    def set_up(client):
        key = client.get("/account/authenticator/").context["key"]
        return key, client.post("/account/authenticator/", {"code": code_for(key)}).context["secrets"]

    return set_up


@pytest.fixture
def wait():
    """`wait(duration)` ages every sign-in."""
    times = ("started_at", "active_at", "confirmed_at")
    return lambda duration: SignIn.objects.update(**{name: F(name) - duration for name in times})


@pytest.fixture
def trail():
    """`trail("signed in")` is who did that and to what, oldest first."""
    return lambda action: [(e.username, e.what) for e in AuditEvent.objects.filter(action=action).order_by("pk")]
