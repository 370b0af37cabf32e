"""Walks every route, stored file and socket message as each kind of user. access.toml says who may get through."""

import re
import tomllib
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import product
from pathlib import Path

import pytest
from asgiref.sync import async_to_sync, sync_to_async
from django.contrib.admindocs.views import extract_views_from_urlpatterns
from django.db import connection, transaction
from django.http import HttpResponse
from django.test import Client
from django.urls import path, resolve
from django.utils import timezone
from rest_framework.viewsets import ViewSet

from clinic_app import urls
from clinic_app.accounts.models import ApiToken, SignIn, User
from clinic_app.accounts.sockets import CLOSE_DENIED, CLOSE_MALFORMED
from clinic_app.accounts.trail.models import AuditEvent
from clinic_app.reports.routing import socket_routes
from clinic_app.reports.suggestions import suggesting
from clinic_app.storage import store
from ml.studies import Modality
from tests.accounts.browsers import PATIENCE_SECONDS, socket_of
from tests.furnished import ROLES, add_cast, add_studies, furnish

TABLE = tomllib.loads(Path(__file__).with_name("access.toml").read_text())
METHODS = {"GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"}
WRITE = re.compile(r'\s*(?:INSERT (?:OR \w+ )?INTO|UPDATE|DELETE FROM) "?(\w+)')
TRAIL = AuditEvent._meta.app_label


@dataclass(frozen=True)
class Route:
    methods: tuple
    address: str
    is_api: bool
    needs_recent: bool
    allowed: tuple


def read_route(line, kind, allowed):
    *methods, address = line.removesuffix(" !").split()
    return Route(tuple(methods), address, kind == "api", line.endswith("!"), tuple(allowed))


ROUTES = [
    read_route(line, kind, group["for"])
    for group in TABLE["routes"]
    for kind in ("pages", "api")
    for line in group.get(kind, [])
]


def view_at(address):
    return resolve(address.format_map(defaultdict(lambda: 1)).partition("?")[0])


def methods_of(view):
    """A page is one function for every method, so all of them are tried on it."""
    if not hasattr(view, "cls"):
        return None
    named = getattr(view, "actions", None) or [name for name in view.cls.http_method_names if hasattr(view.cls, name)]
    return {name.upper() for name in named} - {"HEAD", "OPTIONS"}


def test_every_url_and_api_method_is_in_the_table():
    listed = defaultdict(set)
    for route in ROUTES:
        found = view_at(route.address)
        assert route.is_api == hasattr(found.func, "cls"), route
        listed[found.view_name].update(route.methods)
    views = extract_views_from_urlpatterns(urls.urlpatterns)
    named = {":".join([*(namespaces or []), name]): view for view, _, namespaces, name in views}
    assert len(named) == len(views), "Give each route a name of its own."
    missing = [
        name for name, view in named.items() if name not in listed or methods_of(view) not in (None, listed[name])
    ]
    assert not missing, "Say in access.toml who these are for."


def test_every_socket_and_type_of_message_is_in_the_table():
    assert len(socket_routes) == len(TABLE["sockets"])
    for route, listed in zip(socket_routes, TABLE["sockets"], strict=True):
        socket = route.callback.consumer_class()
        assert route.resolve(listed["path"].format_map(defaultdict(lambda: 1))[1:])
        assert {socket.type_of(message) for message in listed["messages"].values()} == socket.message_types


@dataclass
class Answer:
    status: int
    location: str
    text: str
    written: set

    @property
    def is_refusal(self):
        return self.status in (401, 403, 404, 405) or self.location.startswith("/sign-in/?")


@dataclass
class Walk:
    """Each request is undone afterwards, so that all of them meet the same clinic."""

    ids: dict
    cookies: dict
    tokens: dict
    client: Client = field(default_factory=Client)
    seen: set = field(default_factory=set)

    def send(self, who, method, address, *, by_token=False, data=""):
        written = set()

        def note_writes(execute, sql, *arguments):
            written.update(WRITE.findall(sql)[:1])
            return execute(sql, *arguments)

        self.client.cookies.clear()
        self.client.cookies.load({} if by_token else self.cookies[who])
        headers = {"Authorization": f"Bearer {self.tokens[who]}"} if by_token else {}
        with transaction.atomic(), connection.execute_wrapper(note_writes):
            form = "application/x-www-form-urlencoded"
            response = self.client.generic(method, address.format_map(self.ids), data, form, headers=headers)
            text = body_of(response).decode("latin-1")
            transaction.set_rollback(True)
        self.seen.update((secret, who, f"{method} {address}") for secret in TABLE["secrets"] if secret in text)
        return Answer(response.status_code, response.get("Location", ""), text, written)

    def faults_at(self, route):
        # Someone whose role is refused shows all there is to see about the others in that role.
        refused = [who for who in self.cookies if who not in route.allowed and ROLES.get(who) in (None, *route.allowed)]
        tries = [(who, False) for who in (*refused, *route.allowed)]
        tries += [(who, True) for who in (*refused[1:][-1:], *route.allowed[:1]) if route.is_api]
        for method, (who, by_token) in product(route.methods, tries):
            answer = self.send(who, method, route.address, by_token=by_token)
            if fault := (fault_in_welcome if who in route.allowed else fault_in_refusal)(route, method, answer):
                yield f"{who}{' by token' * by_token} at {method} {route.address}: {fault}"
        # The other methods are tried by whoever gets furthest: their role opens the door, but the object is not theirs.
        listed = {method for other in ROUTES if other.address == route.address for method in other.methods}
        for who, method in product([who for who in refused if who in ROLES][:1] or refused[:1], METHODS - listed):
            if not (answer := self.send(who, method, route.address)).is_refusal:
                yield f"{who} at {method} {route.address}: let in with {answer.status}"


def body_of(response):
    async def gather():
        return b"".join([block async for block in response.streaming_content])

    return async_to_sync(gather)() if getattr(response, "is_async", False) else response.getvalue()


def fault_in_refusal(route, method, answer):
    changed = {table for table in answer.written if not table.startswith(TRAIL)}
    if not answer.is_refusal or answer.status == 405:
        return f"let in with {answer.status}"
    if changed:
        return f"refused, yet wrote to {changed}"
    is_audited = AuditEvent._meta.db_table in answer.written or route.address == "/"  # Everyone arrives there.
    return None if is_audited else "refused, but not in the audit trail"


def fault_in_welcome(route, method, answer):
    """A change is sent without its fields, so 400 also shows that the door opened."""
    needs_another_service = re.search("/ready/|/api/trials/registry/$", route.address) and answer.status in (400, 503)
    is_served = answer.status < 400 or (method != "GET" and answer.status in (400, 415)) or needs_another_service
    return None if is_served and not answer.is_refusal else f"turned away with {answer.status}"


@pytest.fixture
def walk(db, data_dir, work, tmp_path, monkeypatch, settings):
    settings.OIDC_ISSUER = "https://provider.invalid"
    monkeypatch.setattr("clinic_app.accounts.oidc.send_to_provider", lambda *_, **__: HttpResponse())
    cast = add_cast()
    ids, tokens = furnish(cast, work, tmp_path, monkeypatch)
    ApiToken.objects.update(confirmed_at=timezone.now(), last_used_at=timezone.now() + timedelta(days=1))
    return Walk(ids, {"nobody": {}} | {who: signed_in(user).cookies for who, user in cast.items()}, tokens)


def signed_in(user):
    client = Client()
    client.force_login(user)
    return client


@pytest.mark.slow
def test_each_route_and_file_opens_to_exactly_those_in_the_table(walk, subtests, settings):
    """One test, since furnishing the clinic takes longer than most of its parts."""
    settings.RECENT_LIMIT = settings.IDLE_LIMIT = timedelta(hours=1)

    with subtests.test("nobody takes another's upload into a job of their own"):
        for who, address in TAKERS:
            answer = walk.send(who, "POST", address, data=f"modality=xray&upload={walk.ids['upload']}")
            assert answer.status == 404, address
        assert walk.send("coordinator", "POST", TAKERS[0][1], data=f"upload={walk.ids['upload']}").status == 302

    with subtests.test("an address that one may open does not lead to a part of something else"):
        for who, method, address in MISMATCHES:
            answer = walk.send(who, method, address, data="standing=fails&reason=Because&do=restore")
            assert answer.status in (400, 404) and "HbA1c" not in answer.text, address

    with subtests.test("every kind of stored file is in the table, and none has an address of its own"):
        stored = [each.name for each in store().walk("")]
        assert {name.partition("/")[0] for name in stored} == TABLE["files"].keys()
        assert {address for some in TABLE["files"].values() for address in some} <= {one.address for one in ROUTES}
        on_disk = [str(file.relative_to(settings.DATA_DIR)) for file in settings.DATA_DIR.rglob("*") if file.is_file()]
        for name in {*stored, *on_disk}:
            for prefix in ("/", "/media/", "/static/"):
                assert walk.send("administrator", "GET", prefix + name).status == 404

    with subtests.test("signing and granting access need a recent sign-in"), transaction.atomic():
        for credentials in (SignIn, ApiToken):
            credentials.objects.update(confirmed_at=timezone.now() - timedelta(hours=2))
        for route in (route for route in ROUTES if route.needs_recent):
            for by_token in {False, route.is_api}:
                answer = walk.send(route.allowed[0], route.methods[-1], route.address, by_token=by_token)
                assert "recent sign-in" in answer.text if route.is_api else "/sign-in/confirm/" in answer.location
                assert not {table for table in answer.written if not table.startswith((TRAIL, "django_session"))}
        transaction.set_rollback(True)

    with subtests.test("what came with a role goes with it"), transaction.atomic():
        User.objects.filter(username="clinician").update(role="coordinator")
        assert "Xyris" not in walk.send("clinician", "GET", "/api/trials/questions/").text
        assert walk.send("clinician", "POST", "/trials/questions/{question}/").status == 404
        transaction.set_rollback(True)

    with subtests.test("routes"):
        assert not [fault for route in ROUTES for fault in walk.faults_at(route)]

    with subtests.test("no answer, not even a list, shows what is another's"):
        assert not [(secret, who, at) for secret, who, at in walk.seen if who not in TABLE["secrets"][secret]]
        assert {secret for secret, _, _ in walk.seen} == TABLE["secrets"].keys()


TAKERS = [
    ("outsider", "/patients/import/"),
    ("outsider", "/trials/import/"),
    ("colleague", "/studies/upload/"),
    ("colleague", "/api/studies/"),
    ("administrator", "/studies/archive/"),
]
MISMATCHES = [
    ("outsider", "GET", "/trials/{own_trial}/criteria/{criterion}/"),
    ("outsider", "POST", "/trials/{own_trial}/criteria/{criterion}/correct/"),
    ("outsider", "POST", "/trials/{own_trial}/review/{patient}/overrides/{criterion}/"),
    ("outsider", "GET", "/trials/{own_trial}/comparisons/{comparison}/"),
    ("outsider", "GET", "/trials/{own_trial}/export/{export_job}/"),
    ("outsider", "GET", "/trials/for-patient/{patient}/?trial=SITE-1"),
    ("outsider", "GET", "/api/trials/{own_trial}/criteria/{criterion}/"),
    ("outsider", "DELETE", "/api/trials/{own_trial}/criteria/{criterion}/correction/"),
    ("outsider", "GET", "/api/trials/{own_trial}/comparisons/{comparison}/patients/"),
    ("outsider", "GET", "/api/trials/{own_trial}/matches/export/{export_job}/"),
    ("clinician", "GET", "/studies/{draft}/files/{recording}/"),
    ("clinician", "GET", "/studies/{eeg}/priors/{signed}/files/{prior_film}/pixels/"),
    ("clinician", "POST", "/studies/{draft}/told/{critical}/"),
]


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("listed", TABLE["sockets"], ids=lambda listed: listed["path"])
def test_each_socket_message_is_answered_only_for_those_in_the_table_while_they_last(data_dir, tmp_path, listed):
    cast = add_cast()
    address = listed["path"].format_map(add_studies(cast["clinician"], tmp_path))
    suggesting.add_signed(Modality.XRAY)  # Or a socket would, and SQLite in memory lets no second writer wait.

    async def converse(client, message):
        socket = socket_of(client, address)
        if not (await socket.connect(PATIENCE_SECONDS))[0]:
            return "refused"
        assert "status" in await socket.receive_json_from(PATIENCE_SECONDS)
        await socket.send_json_to({"id": 1, **message})
        first = await socket.receive_output(PATIENCE_SECONDS)
        if "text" in first:
            await sync_to_async(client.logout)()
            await socket.send_json_to({"id": 2, **message})
            while "text" in (last := await socket.receive_output(PATIENCE_SECONDS)):
                assert '"id":2' not in last["text"]
        await socket.disconnect()
        return ("answered", last["code"]) if "text" in first else first["code"]

    for message in listed["messages"].values():
        for who, user in {"nobody": None, **cast}.items():
            outcome = async_to_sync(converse)(signed_in(user) if user else Client(), message)
            assert outcome == (("answered", CLOSE_DENIED) if who in listed["for"] else "refused"), (who, message)
    assert async_to_sync(converse)(signed_in(cast["clinician"]), {"ask": "something new"}) == CLOSE_MALFORMED
    denied = AuditEvent.objects.filter(action="denied", what=address)
    assert {event.by for event in denied} == {None, *cast.values()}
    suggesting.add_signed(Modality.XRAY)  # Waits for the sockets' own calls, which use this test's folder.


class Forgotten(ViewSet):
    def list(self, request):
        return HttpResponse("patient data")


urlpatterns = [
    path("forgotten/", lambda request: HttpResponse("patient data")),
    path("api/forgotten/", Forgotten.as_view({"get": "list"})),
    *urls.urlpatterns,
]


@pytest.mark.parametrize("route", ["/forgotten/", "/api/forgotten/"])
def test_a_route_that_names_no_ability_is_closed_even_to_administrators(administrator, settings, route):
    settings.ROOT_URLCONF = __name__
    assert signed_in(administrator).get(route).status_code == 403


def test_pages_are_not_cached_or_framed(coordinator):
    headers = signed_in(coordinator).get("/jobs/").headers
    assert "no-store" in headers["Cache-Control"]
    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
