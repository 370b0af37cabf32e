import asyncio
import threading
from contextlib import asynccontextmanager

import pytest
from asgiref.sync import async_to_sync, sync_to_async
from channels.testing import WebsocketCommunicator
from django.conf import settings
from django.contrib.sessions.models import Session
from django.utils import timezone

from clinic_app.accounts.models import User
from clinic_app.accounts.sockets import CLOSE_DENIED, CLOSE_MALFORMED
from clinic_app.accounts.trail.models import AuditEvent
from clinic_app.asgi import application
from clinic_app.reports.suggestions import suggesting
from ml.studies import Modality

pytestmark = pytest.mark.django_db(transaction=True)
PATIENCE_SECONDS = 120


def socket_to(study_id, client, origin="http://testserver"):
    cookie = client.cookies.get(settings.SESSION_COOKIE_NAME)
    headers = {"host": "testserver", "origin": origin, "cookie": cookie.OutputString([]) if cookie else ""}
    encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
    return WebsocketCommunicator(application, f"/studies/{study_id}/suggestions/", encoded)


@pytest.fixture
def editing(client, clinician, film):
    """`async with editing() as socket` is the clinician's open socket, ready to suggest."""
    client.force_login(clinician)

    @asynccontextmanager
    async def open_socket():
        socket = socket_to(film.pk, client)
        assert (await socket.connect(PATIENCE_SECONDS))[0]
        assert await socket.receive_json_from(PATIENCE_SECONDS) == {"study": film.pk, "status": "ready"}
        yield socket
        await socket.disconnect()

    yield open_socket
    suggesting.add_signed(Modality.XRAY)  # Waits for the socket's own call, which uses this test's folder.


async def answers_until(socket, is_last):
    answers = [await socket.receive_json_from(PATIENCE_SECONDS)]
    while not is_last(answers[-1]):
        answers.append(await socket.receive_json_from(PATIENCE_SECONDS))
    return answers


def is_admitted(study_id, client, **options):
    async def attempt():
        socket = socket_to(study_id, client, **options)
        connected, _ = await socket.connect(PATIENCE_SECONDS)
        await socket.disconnect()
        return connected

    return async_to_sync(attempt)()


def test_only_a_clinician_on_our_page_opens_the_socket_of_a_real_study(
    client, film, clinician, coordinator, administrator
):
    assert not is_admitted(film.pk, client)
    for outsider in (coordinator, administrator):
        client.force_login(outsider)
        assert not is_admitted(film.pk, client)
        assert AuditEvent.objects.filter(by=outsider, action="denied").exists()
    client.force_login(clinician)
    assert not is_admitted(film.pk, client, origin="http://elsewhere.invalid")
    assert not is_admitted(film.pk + 1, client)


@pytest.mark.parametrize("event", ["signs out", "is disabled", "changes role", "changes password", "expires"])
def test_the_stream_is_cut_when_the_user_loses_access(editing, client, film, event):
    lose_access = {
        "signs out": client.logout,
        "is disabled": lambda: User.objects.update(is_active=False),
        "changes role": lambda: User.objects.update(role="coordinator"),
        "changes password": lambda: User.objects.update(password="other"),
        "expires": lambda: Session.objects.update(expire_date=timezone.now()),
    }[event]

    async def type_on():
        async with editing() as socket:
            await socket.send_json_to({"id": 0, "ask": "impression"})  # After this the check is the quick one.
            assert "findings first" in (await socket.receive_json_from(PATIENCE_SECONDS))["error"]
            await sync_to_async(lose_access)()
            await socket.send_json_to({"id": 1, "findings": "The he"})
            return await socket.receive_output(PATIENCE_SECONDS)

    assert async_to_sync(type_on)() == {"type": "websocket.close", "code": CLOSE_DENIED}
    assert AuditEvent.objects.filter(what=f"suggestions of {film}", patient_ids=[film.patient_id]).exists()


def test_a_malformed_key_press_closes_the_socket(editing):
    async def send():
        async with editing() as socket:
            await socket.send_json_to({"id": 1, "section": "history"})
            return await socket.receive_output(PATIENCE_SECONDS)

    assert async_to_sync(send)()["code"] == CLOSE_MALFORMED


def test_a_key_press_is_answered_while_the_index_is_busy_and_again_when_it_is_free(editing, new_film, write):
    write(new_film(), "The azygos fissure is incidentally demonstrated.", sign=True)
    free = threading.Event()

    async def type_on():
        async with editing() as socket:
            suggesting.searcher._caller.submit(free.wait, PATIENCE_SECONDS)
            await socket.send_json_to({"id": 1, "findings": "The azygos fis"})
            at_once = await socket.receive_json_from(PATIENCE_SECONDS)
            free.set()
            return at_once, await answers_until(socket, lambda answer: answer["source"] == "own")

    at_once, (*_, later) = async_to_sync(type_on)()
    assert (at_once["id"], at_once["source"], later["id"]) == (1, "edited", 1)
    assert later["suggestion"].startswith("sure is incidentally")


def test_a_pause_brings_the_alternatives_and_an_ask_brings_a_draft(editing):
    async def type_on():
        async with editing() as socket:
            await socket.send_json_to({"id": 1, "findings": "The "})
            *_, paused = await answers_until(socket, lambda answer: len(answer["alternatives"]) == 3)
            await socket.send_json_to({"id": 2, "ask": "report", "anchors": ["Pneumothorax"]})
            return paused, (await answers_until(socket, lambda answer: answer["id"] == 2))[-1]["draft"]

    paused, draft = async_to_sync(type_on)()
    assert paused["alternatives"][0] == {"text": paused["suggestion"], "source": paused["source"]}
    assert all("[left | right] pneumothorax" in text for text in draft.values())


def test_only_the_latest_text_is_answered(editing):
    free = threading.Event()

    async def type_quickly():
        async with editing() as socket:
            suggesting.model_thread.submit(free.wait, PATIENCE_SECONDS)
            for number, typed in enumerate(["T", "Th", "The", "The h", "The he"]):
                await socket.send_json_to({"id": number, "findings": typed})
            await socket.send_json_to({"id": 5, "findings": "The hea\nNo effusion.", "caret": 7})
            while not socket.input_queue.empty():
                await asyncio.sleep(0.01)
            free.set()
            return await answers_until(socket, lambda answer: answer["id"] == 5)

    answers = async_to_sync(type_quickly)()
    assert min(answer["id"] for answer in answers) >= 4
    assert answers[-1]["suggestion"].startswith("rt")


def test_a_draft_too_long_to_complete_gets_no_suggestion_and_keeps_its_socket(editing):
    async def type_on():
        async with editing() as socket:
            await socket.send_json_to({"id": 1, "findings": "a " * 10_000, "impression": "b " * 10_000})
            return await socket.receive_json_from(PATIENCE_SECONDS)

    assert async_to_sync(type_on)()["suggestion"] == ""
