"""How much a request may carry. Django stores a whole body before any view sees it, so this is decided first."""

import asyncio
from collections.abc import Callable
from typing import Any

import orjson
from django.conf import settings
from django.urls import reverse

from clinic_app.backends import outages
from clinic_app.jobs.uploads import MAX_CHUNK_BYTES
from clinic_app.server.front_door import Application, refuse

MAX_HEAD_BYTES = 64 * 2**10
MAX_ADDRESS_BYTES = 8 * 2**10


def within_limits(application: Application) -> Application:
    async def door(scope: Any, receive: Callable, send: Callable) -> None:
        if refusal := await _refusal(scope, application):
            status, why = refusal
            await refuse(send, status, b"application/json", orjson.dumps({"detail": why}))
        else:
            await application(scope, receive, send)

    return door


async def _refusal(scope: Any, application: Application) -> tuple[int, str] | None:
    headers = dict(scope["headers"])
    if len(scope["path"]) + len(scope["query_string"]) > MAX_ADDRESS_BYTES:
        return 414, f"An address may have {MAX_ADDRESS_BYTES:,} characters at most."
    if b"transfer-encoding" in headers:
        return 411, "Send the request with a Content-Length."
    if (size := int(headers.get(b"content-length", 0))) <= settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
        return None
    uploads = reverse("api:upload-list")
    if headers.get(b"content-type", b"").lower().startswith(b"multipart/"):
        allowed = settings.MAX_REQUEST_BYTES
    else:
        allowed = MAX_CHUNK_BYTES if scope["path"].startswith(uploads) else settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    if size > allowed:
        return 413, f"This request may carry {allowed / 2**20:,g} MiB at most; send it in parts."
    if size <= MAX_CHUNK_BYTES or (status := await _status_of_get(uploads, scope, application)) == 200:
        return None
    if status == outages.STATUS:
        return status, outages.MESSAGE
    return 401, "Sign in, or send a valid token, before sending files."


async def _status_of_get(path: str, scope: Any, application: Application) -> int:
    """With the request's own credentials, and none of its body, so that a stranger cannot fill the disk."""
    incoming, outgoing = asyncio.Queue[dict](), asyncio.Queue[dict]()
    incoming.put_nowait({"type": "http.request"})
    headers = [header for header in scope["headers"] if not header[0].startswith(b"content-")]
    asked = {"method": "GET", "path": path, "raw_path": path.encode(), "query_string": b"", "headers": headers}
    await application(scope | asked, incoming.get, outgoing.put)
    return outgoing.get_nowait().get("status", 0)
