"""Counts and logs each request by its route's name, since a path or query could hold what a user typed."""

import logging
import time
from collections.abc import Awaitable, Callable
from http import HTTPMethod

from asgiref.sync import markcoroutinefunction
from django.conf import settings
from django.http import HttpRequest, HttpResponseBase

from clinic_app.server import logs
from clinic_app.server.metrics import REQUEST_SECONDS, REQUESTS

logger = logging.getLogger(__name__)


class ObserveRequests:
    async_capable, sync_capable = True, False

    def __init__(self, get_response: Callable[[HttpRequest], Awaitable[HttpResponseBase]]) -> None:
        self._get_response = get_response
        markcoroutinefunction(self)

    async def __call__(self, request: HttpRequest) -> HttpResponseBase:
        began = time.perf_counter()
        with logs.new_request() as request_id:
            response = await self._get_response(request)
            _record(request, response.status_code, time.perf_counter() - began)
        response["X-Request-ID"] = request_id
        return response


def _record(request: HttpRequest, status: int, seconds: float) -> None:
    route = _route_of(request)
    method = request.method if request.method in HTTPMethod.__members__ else "other"
    REQUESTS.labels(route, method, status).inc()
    REQUEST_SECONDS.labels(route).observe(seconds)
    is_routine = route == "static" or request.path in settings.PROBE_PATHS
    with logs.about(
        route=route, method=method, status=status, ms=round(seconds * 1000), client=request.META.get("REMOTE_ADDR", "")
    ):
        logger.log(logging.DEBUG if is_routine else logging.INFO, "Request answered")


def _route_of(request: HttpRequest) -> str:
    if request.resolver_match:
        return request.resolver_match.view_name
    return "static" if request.path.startswith(settings.STATIC_URL) else "unmatched"
