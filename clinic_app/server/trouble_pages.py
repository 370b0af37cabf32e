"""Says that the disk is full (507) or a service is out of reach (503), where Django would give a bare 500."""

import sys
from collections.abc import Callable
from typing import Any

from django.core.signals import got_request_exception
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.cache import add_never_cache_headers

from clinic_app.backends import full_disk, outages

TROUBLE = "cohortscribe.trouble"


@receiver(got_request_exception)
def _note_cause(request: HttpRequest | None = None, **_: Any) -> None:
    """`process_exception` would miss what other middleware raises."""
    for trouble in (full_disk, outages):
        if request and trouble.is_cause_of(sys.exception()):
            request.META.setdefault(TROUBLE, (trouble.STATUS, trouble.MESSAGE))


class ExplainTrouble:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        if TROUBLE in request.META:
            return _explanation(request, *request.META[TROUBLE])
        # Django calls a session that it could not save a bad request.
        if response.status_code == 400 and full_disk.free_bytes() < full_disk.NEXT_TO_NOTHING_BYTES:
            return _explanation(request, full_disk.STATUS, full_disk.MESSAGE)
        return response


def _explanation(request: HttpRequest, status: int, message: str) -> HttpResponse:
    response: HttpResponse
    if request.path.startswith("/api/"):
        response = JsonResponse({"detail": message}, status=status)
    else:
        response = HttpResponse(render_to_string(f"{status}.html"), status=status)
    if status == outages.STATUS:
        response["Retry-After"] = outages.RETRY_SECONDS
    add_never_cache_headers(response)
    return response
