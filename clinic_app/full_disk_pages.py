"""Answers 507, with the reason, where a full disk would have given a bare 500."""

import sys
from collections.abc import Callable
from typing import Any

from django.core.signals import got_request_exception
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.cache import add_never_cache_headers

from clinic_app import full_disk

CAUSE = "cohortscribe.disk_is_full"


@receiver(got_request_exception)
def _note_cause(request: HttpRequest | None = None, **_: Any) -> None:
    """`process_exception` would miss what other middleware raises."""
    if request and full_disk.is_cause_of(sys.exception()):
        request.META[CAUSE] = True


class ExplainFullDisk:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        # Django calls a session that it could not save a bad request.
        is_unsaved = response.status_code == 400 and full_disk.free_bytes() < full_disk.NEXT_TO_NOTHING_BYTES
        if not (CAUSE in request.META or is_unsaved):
            return response
        if request.path.startswith("/api/"):
            response = JsonResponse({"detail": full_disk.MESSAGE}, status=full_disk.STATUS)
        else:
            response = HttpResponse(render_to_string("507.html"), status=full_disk.STATUS)
        add_never_cache_headers(response)
        return response
