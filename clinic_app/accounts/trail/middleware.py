"""Records every refusal that its view did not, so that a new view cannot forget to."""

import re
from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import resolve_url
from django.urls import ResolverMatch

from clinic_app.accounts import audit
from clinic_app.accounts.models import User
from clinic_app.accounts.trail import visits

# What is hidden from an outsider answers 404, as does what is not there. Both are attempts worth knowing of.
REFUSALS = {401, 403, 404}
PATIENT_IN_PATH = re.compile(r"/(?:patients|charts|for-patient|review|evidence)/([0-9]{1,15})/")


class RecordRefusals:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        with visits.coming_from(request.META.get("REMOTE_ADDR", "")):
            visit = visits.current()
            visit.patient_ids = list(map(int, PATIENT_IN_PATH.findall(request.path)))
            response = self.get_response(request)
            route = request.resolver_match
            if route and _is_refusal(request, response, route) and not visit.is_refusal_recorded:
                user = request.user if isinstance(request.user, User) else None
                audit.record(audit.Action.DENIED, visits.path_of(request), by=user)
            return response


def _is_refusal(request: HttpRequest, response: HttpResponse, route: ResolverMatch) -> bool:
    if response.status_code in REFUSALS:
        return True
    to_sign_in = response.get("Location", "").startswith(f"{resolve_url(settings.LOGIN_URL)}?")
    is_door = route.view_name == "home" or getattr(route.func, "is_public", False)
    return to_sign_in and not is_door and not request.user.is_authenticated
