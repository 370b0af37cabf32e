"""What is decided before Django sees a request: whether it arrived encrypted, and whether it is a probe."""

from collections.abc import Awaitable, Callable
from typing import Any

from django.conf import settings

from clinic_app.server import logs

Application = Callable[[Any, Callable, Callable], Awaitable[None]]
NOT_ENCRYPTED = (
    "This clinic answers only over HTTPS. If you did use HTTPS, an administrator should check that the proxy sends "
    "X-Forwarded-Proto, and that COHORTSCRIBE_PROXY holds its address."
)


async def refuse(send: Callable, status: int, content_type: bytes, body: bytes) -> None:
    """The connection is closed, since the request's body has not been read."""
    headers = [(b"content-type", content_type), (b"connection", b"close")]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


def for_pages(application: Application) -> Application:
    async def door(scope: Any, receive: Callable, send: Callable) -> None:
        headers = dict(scope["headers"])
        if scope["path"] in settings.PROBE_PATHS:
            # They are asked by IP address, and build nothing from the host's name.
            others = [header for header in scope["headers"] if header[0] != b"host"]
            scope = scope | {"headers": [*others, (b"host", settings.ALLOWED_HOSTS[0].encode())]}
        elif settings.IS_PUBLIC and scope["scheme"] != "https" and headers.get(b"x-forwarded-proto") != b"http":
            # Django would redirect to HTTPS, which behind a proxy that is not trusted goes round for ever.
            await refuse(send, 403, b"text/plain", NOT_ENCRYPTED.encode())
            return
        await application(scope, receive, send)

    return door


def for_sockets(application: Application) -> Application:
    async def door(scope: Any, receive: Callable, send: Callable) -> None:
        if settings.IS_PUBLIC and scope["scheme"] != "wss":
            await send({"type": "websocket.close"})
            return
        with logs.new_request():
            await application(scope, receive, send)

    return door
