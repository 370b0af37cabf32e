"""Real servers set up for a hospital's network, one with a certificate and one behind a proxy. Both are on loopback."""

import json
import os
import re
import socket
import ssl
import subprocess
import sys
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

pytestmark = pytest.mark.slow
MANAGE = [sys.executable, str(Path(__file__).parents[2] / "manage.py")]
HOST, ORIGIN = "clinic.example", "https://clinic.example"
PROXY, NOT_THE_PROXY = "127.0.0.2", "127.0.0.1"
FORWARDED = {"X-Forwarded-Proto": "https", "X-Forwarded-For": "192.0.2.7"}
SET_UP = """
from django.core.management import call_command
from django.test import Client
from clinic_app.accounts.models import User
from clinic_app.reports.models import Study
call_command("migrate", verbosity=0)
user, client = User.objects.create(username="clem", role="clinician"), Client()
Study.objects.create(modality="xray")
client.force_login(user)
print(client.cookies.output(attrs=[], header="").strip())
"""


@dataclass
class Server:
    process: subprocess.Popen
    port: int
    log: Path
    cookie: str
    trusted: ssl.SSLContext | None

    def dial(self, source=PROXY):
        line = socket.create_connection(("127.0.0.1", self.port), timeout=120, source_address=(source, 0))
        return self.trusted.wrap_socket(line, server_hostname=HOST) if self.trusted else line

    def ask(self, path, method="GET", *, source=PROXY, headers=FORWARDED):
        with closing(HTTPConnection(HOST)) as connection:
            connection.sock = self.dial(source)
            connection.request(method, path, headers={"Cookie": self.cookie} | headers)
            response = connection.getresponse()
            response.text = response.read().decode()
            return response

    def opens_socket(self, origin, source=PROXY):
        line = socket.create_connection(("127.0.0.1", self.port), source_address=(source, 0))
        url = f"{'wss' if self.trusted else 'ws'}://{HOST}/studies/1/suggestions/"
        headers = {"Cookie": self.cookie} | FORWARDED
        try:
            with connect(url, sock=line, ssl=self.trusted, origin=origin, additional_headers=headers, open_timeout=120):
                return True
        except InvalidStatus:
            return False

    def logged(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    folder = tmp_path_factory.mktemp("public")
    clinic = os.environ | {"COHORTSCRIBE_DATA": str(folder / "clinic"), "COHORTSCRIBE_URL": "https://Clinic.example/"}
    cookie = subprocess.check_output([*MANAGE, "shell", "--no-imports", "-c", SET_UP], env=clinic, text=True).strip()

    @contextmanager
    def started(variables, *options, trusted=None):
        command, log = [*MANAGE, "serve", "--port", "0", *options], tmp_path_factory.mktemp("log") / "log"
        pipes = {"stdout": subprocess.PIPE, "text": True, "start_new_session": True}
        with log.open("w") as errors, subprocess.Popen(command, env=clinic | variables, stderr=errors, **pipes) as run:
            try:
                ports = (found[1] for line in run.stdout if (found := re.search(r"listening on .*:(\d+)", line)))
                port = next(ports, None)
                assert port, log.read_text()
                yield Server(run, int(port), log, cookie, trusted)
            finally:
                run.terminate()

    return started


@pytest.fixture(scope="module")
def with_tls(start, certificate):
    variables = dict(zip(("COHORTSCRIBE_TLS_CERTIFICATE", "COHORTSCRIBE_TLS_KEY"), certificate, strict=True))
    with start(variables, "--no-worker", trusted=ssl.create_default_context(cafile=certificate[0])) as server:
        yield server


@pytest.fixture(scope="module")
def behind_proxy(start):
    with start({"COHORTSCRIBE_PROXY": PROXY}, "--no-worker") as server:
        yield server


@pytest.fixture(params=["with_tls", "behind_proxy"])
def server(request):
    return request.getfixturevalue(request.param)


def test_a_page_keeps_the_browser_on_https_and_out_of_caches(server):
    page = server.ask("/patients/")
    assert page.status == 200
    assert "max-age=31536000" in page.headers["Strict-Transport-Security"]
    assert {"no-store", "private"} <= set(page.headers["Cache-Control"].split(", "))
    assert "unsafe" not in page.headers["Content-Security-Policy"]
    assert page.headers["Cross-Origin-Resource-Policy"] == "same-origin"
    assert (page.headers["X-Content-Type-Options"], page.headers["X-Frame-Options"]) == ("nosniff", "DENY")
    cookies = page.headers.get_all("Set-Cookie")
    assert cookies
    assert all("Secure" in cookie and "HttpOnly" in cookie for cookie in cookies)


def test_only_a_probe_is_answered_under_another_host_name(server):
    assert server.ask("/patients/", headers=FORWARDED | {"Host": "other.example"}).status == 400
    assert server.ask("/health/", source=NOT_THE_PROXY, headers={"Host": f"127.0.0.1:{server.port}"}).status == 200


def test_a_form_is_accepted_only_from_our_own_pages(server):
    token = "a" * 32
    headers = FORWARDED | {"Cookie": f"csrftoken={token}", "X-CSRFToken": token}
    assert server.ask("/sign-in/", "POST", headers=headers | {"Origin": ORIGIN}).status == 200
    assert server.ask("/sign-in/", "POST", headers=headers | {"Origin": "https://other.example"}).status == 403


def test_a_socket_opens_only_from_our_own_pages(server):
    assert server.opens_socket(ORIGIN)
    assert not any(map(server.opens_socket, ["https://other.example", f"http://{HOST}", None]))


def test_forwarded_headers_count_only_from_the_proxy(behind_proxy):
    refusal = behind_proxy.ask("/patients/", source=NOT_THE_PROXY)
    assert (refusal.status, "COHORTSCRIBE_PROXY" in refusal.text) == (403, True)
    assert not behind_proxy.opens_socket(ORIGIN, source=NOT_THE_PROXY)
    unencrypted = behind_proxy.ask("/patients/", headers={"X-Forwarded-Proto": "http"})
    assert (unencrypted.status, unencrypted.headers["Location"]) == (301, f"{ORIGIN}/patients/")


def test_the_log_has_each_request_by_id_without_its_query(with_tls, behind_proxy):
    for server, client in ((with_tls, PROXY), (behind_proxy, "192.0.2.7")):
        request_id = server.ask("/patients/?q=Okonkwo").headers["X-Request-ID"]
        [line] = [line for line in server.logged() if line.get("request_id") == request_id]
        assert (line["route"], line["status"], line["client"]) == ("patients:list", 200, client)
        assert "Okonkwo" not in server.log.read_text()


def test_sigterm_lets_a_request_finish_and_leaves_no_process(start):
    with start({"COHORTSCRIBE_PROXY": PROXY}) as server, server.dial() as line:
        head = f"GET /patients/ HTTP/1.1\r\nHost: {HOST}\r\nCookie: {server.cookie}\r\nX-Forwarded-Proto: https\r\n"
        line.sendall(f"{head}Content-Length: 1\r\nExpect: 100-continue\r\n\r\n".encode())
        assert b"100 Continue" in line.recv(1024)
        server.process.terminate()
        line.sendall(b"x")
        assert b"200 OK" in line.recv(1024)
        server.process.stdout.read()  # It ends only when every child has gone too.
        assert server.process.wait() == 0
        assert "The server has stopped" in [line["message"] for line in server.logged()]
