"""What every socket inherits, shown on one that only echoes."""

from datetime import timedelta

import pytest
from asgiref.sync import async_to_sync, sync_to_async
from channels.sessions import CookieMiddleware
from django.db import connection
from django.test.utils import CaptureQueriesContext

from clinic_app.accounts import actions, sockets
from clinic_app.accounts.roles import Ability
from tests.accounts.browsers import PATIENCE_SECONDS, socket_of

pytestmark = pytest.mark.django_db(transaction=True)


class Echo(sockets.GuardedSocket):
    ability, message_types = Ability.WRITE_REPORTS, frozenset({"echo"})

    async def admit(self):
        return True

    def type_of(self, message):
        return "echo"

    async def receive_json(self, content):
        await self.send_json(content)


def echo_of(client, **headers):
    return socket_of(client, "/echo/", to=CookieMiddleware(Echo.as_asgi()), **headers)


@async_to_sync
async def is_admitted(socket):
    connected, _ = await socket.connect(PATIENCE_SECONDS)
    await socket.disconnect()
    return connected


@pytest.mark.parametrize(
    ("declared", "host", "origin", "admitted"),
    [
        ([], "localhost:8000", "http://localhost:8000", True),
        ([], "localhost:8000", "http://localhost:8001", False),
        ([], "localhost:8000", "null", False),
        ([], "localhost:8000", "", False),
        (["https://clinic.example"], "app-1:8000", "https://clinic.example", True),
        (["https://clinic.example"], "clinic.example", "http://clinic.example", False),
        (["https://clinic.example"], "clinic.example", "https://wiki.clinic.example", False),
        (["https://clinic.example"], "other.example", "https://other.example", False),
    ],
)
def test_only_our_own_page_opens_it_also_behind_a_proxy(
    clem, browser_of, settings, trail, declared, host, origin, admitted
):
    settings.PUBLIC_ORIGINS, settings.IS_PUBLIC = declared, bool(declared)
    assert is_admitted(echo_of(browser_of(clem), host=host, origin=origin)) == admitted
    assert trail("denied") == [("clem", "/echo/")] * (not admitted)


def test_it_stays_closed_until_the_account_is_set_up(clem, browser_of, settings):
    settings.REQUIRE_TOTP = True
    assert not is_admitted(echo_of(browser_of(clem)))


@pytest.mark.parametrize("is_silent", [True, False], ids=["silent", "typing"])
@pytest.mark.parametrize("event", ["signs out", "idles", "is disabled", "loses the role", "is signed out", "is reset"])
def test_it_is_cut_when_its_user(clem, administrator, browser_of, wait, monkeypatch, event, is_silent):
    monkeypatch.setattr(sockets, "WATCH_SECONDS", 0.01 if is_silent else 1000)
    browser, about = browser_of(clem), {"user": clem, "by": administrator}
    happen = {
        "signs out": lambda: browser.post("/sign-out/"),
        "idles": lambda: wait(timedelta(minutes=16)),
        "is disabled": lambda: actions.disable(**about),
        "loses the role": lambda: actions.edit_user(**about, role="coordinator"),
        "is signed out": lambda: actions.end_sessions(**about),
        "is reset": lambda: actions.reset_password(**about),
    }[event]

    async def converse():
        socket = echo_of(browser)
        await socket.connect(PATIENCE_SECONDS)
        await socket.send_json_to({"key": "a"})
        assert await socket.receive_json_from(PATIENCE_SECONDS) == {"key": "a"}
        await sync_to_async(happen)()
        if not is_silent:
            await socket.send_json_to({"key": "b"})
        return await socket.receive_output(PATIENCE_SECONDS)

    assert async_to_sync(converse)() == {"type": "websocket.close", "code": sockets.CLOSE_DENIED}


def test_a_key_costs_one_query_and_no_write(clem, browser_of, monkeypatch):
    monkeypatch.setattr(sockets, "WATCH_SECONDS", 1000)
    browser, counted = browser_of(clem), CaptureQueriesContext(connection)

    async def type_on():
        socket = echo_of(browser)
        await socket.connect(PATIENCE_SECONDS)
        for number in range(11):
            await socket.send_json_to({})
            await socket.receive_json_from(PATIENCE_SECONDS)
            if number == 0:
                await sync_to_async(counted.__enter__)()
        await sync_to_async(counted.__exit__)(None, None, None)
        await socket.disconnect()

    async_to_sync(type_on)()
    assert [query["sql"].split()[0] for query in counted] == ["SELECT"] * 10
