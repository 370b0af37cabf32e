"""A clinic of two servers and two workers, each with a data folder of its own."""

import json
import os
import re
import secrets
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psycopg
import redis
import requests
from websockets.sync.client import connect

from tests.services import servers

MANAGE = [sys.executable, str(Path(__file__).parents[2] / "manage.py")]
PATIENCE_SECONDS = 120
FILL = """
import json
from django.test import Client
from clinic_app.accounts.models import User
from clinic_app.reports.models import Report, Study
for _ in range(3):
    Report.objects.create(study=Study.objects.create(modality="xray", analysis_error="It has no film."))
cookies = {}
for role in ("coordinator", "clinician", "administrator"):
    (client := Client()).force_login(User.objects.create(username=role, role=role))
    cookies[role] = client.cookies["clinic_session"].value
print(json.dumps(cookies))
"""


def eventually(check):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := check()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.2)
    return result


@dataclass(frozen=True)
class Visitor:
    """Someone who signed in once, and is sent to this server."""

    address: str
    cookie: str

    def api(self, method, path, **options):
        token = secrets.token_hex(16)
        headers = {"Cookie": f"clinic_session={self.cookie}; csrftoken={token}", "X-CSRFToken": token}
        with requests.Session() as session:
            session.trust_env = False
            url = f"http://{self.address}/api/{path}"
            response = session.request(method, url, headers=headers, timeout=PATIENCE_SECONDS, **options)
        assert response.ok, response.text
        return response.json()

    def editor(self, study):
        url, cookie = f"ws://{self.address}/studies/{study}/suggestions/", {"Cookie": f"clinic_session={self.cookie}"}
        return connect(url, origin=f"http://{self.address}", additional_headers=cookie, proxy=None, open_timeout=60)


class Cluster:
    def __init__(self, folder, stack):
        self._folder, self._stack = folder, stack
        services, self.postgresql, self.redis = stack.enter_context(servers.started())
        (folder / "storage").mkdir()
        shared = {"COHORTSCRIBE_STORAGE": str(folder / "storage"), "COHORTSCRIBE_SECRET_KEY": secrets.token_hex(32)}
        self._environment = os.environ | shared | services.new_clinic()
        # All four meet an empty database at once.
        self.workers = {name: self._start(name, "worker") for name in ("east", "west")}
        serving = [self._start(name, "serve", "--no-worker", "--port", "0") for name in ("north", "south")]
        self._addresses = [_address_of(server) for server in serving]
        self._cookies = json.loads(self._start("setup", "shell", "--no-imports", "--command", FILL).stdout.read())

    def visitors(self, role):
        return [Visitor(address, self._cookies[role]) for address in self._addresses]

    def database(self, **options):
        return psycopg.connect(self._environment["DATABASE_URL"], **options)

    def has_listeners(self):
        with redis.Redis.from_url(self._environment["REDIS_URL"]) as client:
            return bool(client.pubsub_channels("*sentences"))

    def _start(self, name, *command):
        own = {
            "COHORTSCRIBE_DATA": str(self._folder / name),
            "DATABASE_URL": f"{self._environment['DATABASE_URL']}?application_name={name}",
        }
        options = {"stdout": subprocess.PIPE, "text": True, "start_new_session": True}
        process = self._stack.enter_context(
            subprocess.Popen([*MANAGE, *command], env=self._environment | own, **options)
        )
        self._stack.callback(process.kill)
        return process


@contextmanager
def running_in(folder):
    with ExitStack() as stack:
        yield Cluster(folder, stack)


def _address_of(server):
    found = next(filter(None, (re.search(r"http://([\d.:]+)", line) for line in server.stdout)), None)
    assert found, "The server did not start."
    return found[1]
