"""Walks every route, so that a new one cannot be forgotten."""

import re

import pytest
from django.contrib.admindocs.views import extract_views_from_urlpatterns, simplify_regex
from django.http import HttpResponse
from django.urls import path
from rest_framework.viewsets import ViewSet

from clinic_app import urls
from clinic_app.accounts.trail.models import AuditEvent

EVERYONE = {"coordinator", "clinician", "administrator"}
# The longest prefix that fits a route says who may, at most, get past its door.
ALLOWED_AT_MOST = {
    "/": set(),
    "/account/": EVERYONE,
    "/sign-out/": EVERYONE,
    "/jobs/": EVERYONE,
    "/uploads/": EVERYONE,
    "/schema/": EVERYONE,
    "/users/": {"administrator"},
    "/audit/": {"administrator"},
    "/patients/": EVERYONE,
    "/charts/": EVERYONE,
    "/patients/import/": {"coordinator", "administrator"},
    "/record-imports/": {"coordinator", "administrator"},
    "/sheet-layouts/": {"coordinator", "administrator"},
    "/trials/": {"coordinator", "administrator"},
    "/trials/questions/": EVERYONE,
    "/trials/teams/": {"administrator"},
    "/studies/": {"clinician", "administrator"},
    "/critical-": {"clinician", "administrator"},
    "/studies/macros/": {"clinician"},
    "/studies/critical-findings/": {"administrator"},
    "/macros/": {"clinician"},
    "/archive/": {"administrator"},
    "/studies/archive/": {"administrator"},
}
ROUTES = [
    re.sub(r"<[^>]+>", "1", simplify_regex(pattern))
    for _, pattern, _, name in extract_views_from_urlpatterns(urls.urlpatterns)
    if name != "sign-in"
]
METHODS = ("get", "post", "put", "patch", "delete")


def allowed_at(route):
    route = route.removeprefix("/api")
    return EVERYONE if route == "/" else ALLOWED_AT_MOST[max(filter(route.startswith, ALLOWED_AT_MOST), key=len)]


@pytest.mark.parametrize("route", ROUTES)
def test_nobody_gets_in_without_signing_in(client, db, route):
    for method in METHODS:
        response = getattr(client, method)(route)
        assert response.status_code == 401 or response.url.startswith("/sign-in/")


@pytest.mark.parametrize("route", ROUTES)
def test_other_roles_are_refused_and_the_refusal_is_audited(client, coordinator, clinician, administrator, route):
    assert allowed_at(route), "Say in ALLOWED_AT_MOST who this route is for."
    for user in (coordinator, clinician, administrator):
        if user.role not in allowed_at(route):
            client.force_login(user)
            assert {getattr(client, method)(route).status_code for method in METHODS} == {403}
            assert AuditEvent.objects.filter(by=user, action="denied", what=route).exists()


class Forgotten(ViewSet):
    def list(self, request):
        return HttpResponse("patient data")


urlpatterns = [
    path("forgotten/", lambda request: HttpResponse("patient data")),
    path("api/forgotten/", Forgotten.as_view({"get": "list"})),
    *urls.urlpatterns,
]


@pytest.mark.parametrize("route", ["/forgotten/", "/api/forgotten/"])
def test_a_route_that_names_no_ability_is_closed_even_to_administrators(client, administrator, settings, route):
    settings.ROOT_URLCONF = __name__
    client.force_login(administrator)
    assert client.get(route).status_code == 403


def test_pages_are_not_cached_or_framed(client, coordinator):
    client.force_login(coordinator)
    headers = client.get("/jobs/").headers
    assert "no-store" in headers["Cache-Control"]
    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
