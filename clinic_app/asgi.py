"""What the server runs: pages and the API over HTTP, and the editor over a WebSocket."""

from collections.abc import Callable
from typing import Any

from channels.routing import ProtocolTypeRouter, URLRouter
from channels.sessions import CookieMiddleware
from django.conf import settings
from django.core.asgi import get_asgi_application
from django.urls import re_path

from clinic_app import front_door, full_disk

django_application = get_asgi_application()

# These import models, which need Django set up first.
from clinic_app.accounts.sockets import GuardedSocket  # noqa: E402
from clinic_app.reports.routing import socket_routes  # noqa: E402


async def http(scope: Any, receive: Callable, send: Callable) -> None:
    """Django stores a whole body before any view sees it, so its size is checked here."""
    headers = dict(scope["headers"])
    if b"transfer-encoding" in headers:
        status, why = 411, "Send the request with a Content-Length."
    elif int(headers.get(b"content-length", 0)) > settings.MAX_REQUEST_BYTES:
        status, why = 413, f"An upload may be {settings.MAX_REQUEST_BYTES // 2**30} GiB at most; send it in parts."
    else:
        await django_application(scope, receive, send)
        return
    await send({"type": "http.response.start", "status": status, "headers": [(b"content-type", b"text/plain")]})
    await send({"type": "http.response.body", "body": why.encode()})


refuse_the_rest = re_path("", GuardedSocket.as_asgi())
sockets = CookieMiddleware(URLRouter([*socket_routes, refuse_the_rest]))
protocols = {"http": front_door.for_pages(http), "websocket": front_door.for_sockets(sockets)}
application = full_disk.explained(ProtocolTypeRouter(protocols))
