"""Times every route in the URL table. Import it once Django is set up.

tests/access.toml says how each is addressed and by whom, and requests.toml what is sent to it.
"""

import json
import os
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

from asgiref.sync import async_to_sync
from django.contrib import messages
from django.contrib.admindocs.views import extract_views_from_urlpatterns
from django.core.files.base import ContentFile
from django.db import connection, transaction
from django.http import HttpResponseBase
from django.test import Client
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart
from django.urls import resolve
from django.utils import timezone

from benchmarks.harness import Figure, Size, measured, percentile
from clinic_app import urls
from clinic_app.accounts.models import SignIn, User
from clinic_app.server import warm_up

HERE = Path(__file__).parent
ACCESS = tomllib.loads((HERE.parent / "tests" / "access.toml").read_text())
PLAN = tomllib.loads((HERE / "requests.toml").read_text())
RUNS, CHUNK_BYTES = 2, 2**20


@dataclass(frozen=True)
class Request:
    method: str
    address: str
    who: str
    fields: dict
    label: str = ""

    def __str__(self) -> str:
        return f"{self.method} {self.address}{self.label}"

    @property
    def feature(self) -> str:
        line = f"{self.method} {self.address.replace('/api/', '/', 1)}"
        return next(name for name, pattern in PLAN["features"].items() if re.search(pattern, line))

    @property
    def interface(self) -> str:
        return "API" if re.match("/api/.", self.address) else "page"


def every_request() -> list[Request]:
    """In the order of their features."""
    found = []
    for group in ACCESS["routes"]:
        who = next((name for name in group["for"] if name != "nobody"), "nobody")
        for *methods, address in (
            line.removesuffix(" !").split() for line in group.get("pages", []) + group.get("api", [])
        ):
            for method in methods:
                fields = PLAN["fields"].get(f"{method} {address}", PLAN["fields"].get(f"{method} {address[4:]}", {}))
                sender = "administrator" if f"{method} {address}" in PLAN["for_administrators"] else who
                found.append(Request(method, address, sender, fields))
    views = extract_views_from_urlpatterns(urls.urlpatterns)
    names = {":".join([*(namespaces or []), name]) for _, _, namespaces, name in views}
    reached = {resolve(one.address.format_map(defaultdict(lambda: 1)).partition("?")[0]).view_name for one in found}
    assert names <= reached, f"tests/access.toml lacks {names - reached}"
    for who, lines in PLAN["also"].items():
        for method, address, *form in map(str.split, lines):
            found.append(
                Request(method, address, who, dict(one.split("=") for one in form), "".join(f" {one}" for one in form))
            )
    features = list(PLAN["features"])
    timed = (one for one in found if str(one) not in PLAN["left_out"])
    return sorted(timed, key=lambda one: (features.index(one.feature), one.interface == "API"))


class Sweep:
    def __init__(self, ids: dict) -> None:
        self.ids, self.refusals, self._cookies = ids | {"now": timezone.now().isoformat()}, [], {"nobody": {}}
        self._client = Client(SERVER_NAME="localhost", raise_request_exception=False)

    def figures(self, size: Size, given: str) -> Iterator[Figure]:
        for who in ("coordinator", "clinician", "administrator"):
            (client := Client()).force_login(User.objects.get(username=who))
            self._cookies[who] = {name: morsel.value for name, morsel in client.cookies.items()}
        later = timezone.now() + timedelta(hours=1)
        SignIn.objects.update(confirmed_at=later, active_at=later)
        warm_up.load()  # As a server does before it is ready.
        for request in every_request():
            runs = 1 if request.feature.startswith("Passwords") else RUNS
            responses, costs = zip(*(measured(self._prepared(request)) for _ in range(runs)), strict=True)
            if why := "".join(_refusal(request, response) for response in responses):
                self.refusals.append(f"{request}: {why}")
            else:
                yield Figure(request.feature, request.interface, size, given, percentile(costs, 0), case=str(request))

    def _prepared(self, request: Request) -> partial[HttpResponseBase]:
        body, content_type = self._body(request)
        self._client.cookies.clear()
        self._client.cookies.load(self._cookies[request.who])
        headers = {"Upload-Offset": "0"}
        if request.who == "nobody":
            headers["Authorization"] = f"Bearer {os.environ['COHORTSCRIBE_METRICS_TOKEN']}"
        send = partial(self._client.generic, request.method, request.address.format_map(self.ids), body, content_type)
        connection.close()  # Under ASGI each request opens a connection of its own.
        # A registry search is undone too, or it would wait for its turn.
        return partial(
            _answer, partial(send, headers=headers), request.method != "GET" or "registry" in request.address
        )

    def _body(self, request: Request) -> tuple[str | bytes, str]:
        filled = re.sub(r"\{(\w+)\}", lambda name: str(self.ids[name[1]]), json.dumps(request.fields))
        if "files" in (fields := json.loads(filled)) and isinstance(fields["files"], str):
            file = ContentFile(os.urandom(CHUNK_BYTES), fields["files"])
            return encode_multipart(BOUNDARY, fields | {"files": file}), MULTIPART_CONTENT
        if "chunk" in fields:
            return os.urandom(CHUNK_BYTES), "application/octet-stream"
        if request.interface == "API":
            return filled if fields else "", "application/json"
        return urlencode(fields, doseq=True), "application/x-www-form-urlencoded"


def _answer(send: partial[HttpResponseBase], is_undone: bool) -> HttpResponseBase:
    with transaction.atomic() if is_undone else nullcontext():
        response = send()
        if getattr(response, "is_async", False):
            async_to_sync(_read)(response)
        else:
            response.getvalue()
        if is_undone:
            transaction.set_rollback(True)
    return response


async def _read(response: HttpResponseBase) -> None:
    async for _ in response.streaming_content:
        pass


def _refusal(request: Request, response: HttpResponseBase) -> str:
    """Why the request did not do its work, if it did not. A refusal would be timed as quick."""
    content = b"" if response.streaming else response.content
    if response.status_code >= 400 or response.get("Location", "").startswith(("/sign-in/?", "/sign-in/confirm/")):
        return f"{response.status_code} {content[:200] if request.interface == 'API' else ''}"
    added = getattr(messages.get_messages(response.wsgi_request), "_queued_messages", ())
    errors = [str(one) for one in added if one.level >= messages.ERROR]
    return "".join(errors) or ("The form is not valid." if re.search(b'errorlist|aria-invalid="true"', content) else "")
