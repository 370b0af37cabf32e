"""What the server runs: pages and the API over HTTP, and the editor over a WebSocket."""

from channels.routing import ProtocolTypeRouter, URLRouter
from channels.sessions import CookieMiddleware
from django.core.asgi import get_asgi_application
from django.urls import re_path

from clinic_app.backends import full_disk
from clinic_app.server import front_door

django_application = get_asgi_application()

# These import models, which need Django set up first.
from clinic_app.accounts.sockets import GuardedSocket  # noqa: E402
from clinic_app.reports.routing import socket_routes  # noqa: E402
from clinic_app.server import request_limits  # noqa: E402

refuse_the_rest = re_path("", GuardedSocket.as_asgi())
pages = request_limits.within_limits(django_application)
sockets = CookieMiddleware(URLRouter([*socket_routes, refuse_the_rest]))
protocols = {"http": front_door.for_pages(pages), "websocket": front_door.for_sockets(sockets)}
application = full_disk.explained(ProtocolTypeRouter(protocols))
