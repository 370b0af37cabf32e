"""A real server under a memory cap, with its rates lowered so that no test depends on the machine's speed."""

import json
import os
import re
import socket
import subprocess
import sys
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path
from types import SimpleNamespace

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

PROGRAM = """
import json, resource, django
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
from clinic_app import data_folder
data_folder.claim(data_folder.of_clinic(), by_command="serve")
django.setup()
from django.core.management import call_command
from django.test import Client
from clinic_app.rest import limits as api_limits
from clinic_app.accounts import actions, sockets
from clinic_app.accounts.models import User
from clinic_app.server import warm_up
from clinic_app.reports.models import Report, Study

api_limits.RequestRate.rate, sockets.MAX_MESSAGES, sockets.PER_SECONDS = "20/hour", 20, 3600
warm_up.in_background = lambda: None
call_command("migrate", verbosity=0)
users = [User.objects.create(username=role, role=role) for role in ("clinician", "administrator")]
Report.objects.create(study=Study.objects.create(modality="xray"))
(browser := Client()).force_login(users[0])
print(json.dumps([browser.cookies.output([], "", ";"), *(actions.issue_token(by=user) for user in users)]))
call_command("serve", port=0, no_worker=True)
"""
GIB = 2**30


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    own = {"COHORTSCRIBE_DATA": str(tmp_path_factory.mktemp("capped")), "OMP_NUM_THREADS": "1"}
    environment = os.environ | own | {"DJANGO_SETTINGS_MODULE": "clinic_app.settings"}
    options = {"cwd": Path(__file__).parents[2], "env": environment, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", PROGRAM], **options) as process:
        try:
            cookie, token, other_token = json.loads(process.stdout.readline())
            port = next(int(found[1]) for line in process.stdout if (found := re.search(r"127.0.0.1:(\d+)", line)))
            yield SimpleNamespace(port=port, cookie=cookie.strip(), token=token, other_token=other_token)
            assert process.poll() is None
        finally:
            process.terminate()


def answer(server, path, body=None, token=None, **headers):
    """A stated `Content_Length` is never sent, so the answer cannot have waited for it."""
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    headers = {"Authorization": f"Bearer {token or server.token}", "Content-Type": "application/json"} | headers
    with closing(HTTPConnection("127.0.0.1", server.port, timeout=120)) as connection:
        connection.request("GET" if len(headers) == 2 and body is None else "POST", path, body, headers)
        reply = connection.getresponse()
        return reply.status, json.load(reply).get("detail", "")


@pytest.mark.parametrize(
    ("path", "sent", "status", "words"),
    [
        ("/api/patients/search/", {"Content_Length": 3 * 2**20}, 413, "2.5 MiB"),
        ("/sign-in/", {"Content_Length": GIB, "Content_Type": "application/x-www-form-urlencoded"}, 413, "2.5 MiB"),
        ("/api/uploads/1/", {"Content_Length": GIB, "Content_Type": "application/octet-stream"}, 413, "32 MiB"),
        ("/api/studies/", {"Content_Length": 5 * GIB, "Content_Type": "multipart/form-data"}, 413, "4,096 MiB"),
        ("/sign-in/", {"Content_Length": GIB, "Content_Type": "multipart/form-data", "token": "x"}, 401, "Sign in"),
        ("/api/studies/", {"Transfer_Encoding": "chunked"}, 411, "Content-Length"),
        ("/api/patients/?" + "a" * 9000, {}, 414, "8,192"),
        ("/api/patients/search/", {"body": "[" * 300 + "]" * 300}, 400, "254 deep"),
        ("/api/patients/search/", {"body": "[" * 10**6}, 400, "JSON"),
        ("/api/patients/search/", {"body": '{"words": "\\u0000"}'}, 400, "NUL"),
        ("/api/macros/", {"body": "a=&" * 20_000, "Content_Type": "application/x-www-form-urlencoded"}, 400, "fields"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_request_past_a_limit_is_told_which(server, path, sent, status, words):
    given, detail = answer(server, path, **sent)
    assert (given, words in detail) == (status, True), detail


def test_someone_who_is_signed_in_may_send_a_large_file(server):
    body = b'--x\r\nContent-Disposition: form-data; name="files"; filename="a"\r\n\r\n%b\r\n--x--' % bytes(33 * 2**20)
    assert answer(server, "/api/studies/", body, Content_Type="multipart/form-data; boundary=x")[0] == 202


def test_headers_without_end_are_cut_off(server):
    with socket.create_connection(("127.0.0.1", server.port), 120) as connection, pytest.raises(ConnectionError):
        connection.sendall(b"GET / HTTP/1.1\r\nX: ")
        for _ in range(256):
            connection.sendall(b"a" * 2**20)


def test_one_users_flood_of_requests_holds_up_nobody_else(server):
    statuses = [answer(server, "/api/jobs/", token=server.other_token)[0] for _ in range(22)]
    assert statuses == [200] * 20 + [429] * 2
    assert answer(server, "/api/jobs/")[0] == 200


@pytest.mark.parametrize(
    ("messages", "code"),
    [
        ([json.dumps({"id": 1, "findings": "a" * 2**24})], 1009),
        ([json.dumps({"id": 1, "findings": "a" * 20_001})], 4400),
        (["[" * 100_000], 4400),
        ([json.dumps({"id": 1})] * 20, 4429),
    ],
    ids=["size", "text", "nesting", "rate"],
)
def test_a_socket_past_a_limit_is_closed(server, messages, code):
    host = f"127.0.0.1:{server.port}"
    options = {"origin": f"http://{host}", "additional_headers": {"Cookie": server.cookie}, "open_timeout": 120}
    with connect(f"ws://{host}/studies/1/suggestions/", proxy=None, **options) as editor:
        with suppress(ConnectionClosed):
            for message in messages:
                editor.send(message)
            while True:
                editor.recv(120)
        assert editor.close_code == code
