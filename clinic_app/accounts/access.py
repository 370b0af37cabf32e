"""Pages are closed unless their view says who may open them."""

from collections.abc import Callable
from http import HTTPStatus
from typing import Any, TypeVar

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.cache import add_never_cache_headers
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRefresh
from django_htmx.middleware import HtmxDetails
from rest_framework.permissions import SAFE_METHODS

from clinic_app.accounts import audit, sign_ins
from clinic_app.accounts.models import Credential, SignIn, User
from clinic_app.accounts.roles import Ability
from clinic_app.accounts.trail.visits import path_of

View = TypeVar("View", bound=Callable[..., Any])
OPEN_DURING_SET_UP = ("accounts:sign-out", "accounts:confirm", "accounts:welcome-back")


class SignedInRequest(HttpRequest):
    """What a view behind `requires` is given."""

    user: User
    sign_in: SignIn
    htmx: HtmxDetails


def requires(ability: Ability, *, recent_sign_in: bool = False) -> Callable[[View], View]:
    """With `recent_sign_in`, a form is taken only from someone who has lately proved who they are."""

    def mark(view: View) -> View:
        vars(view).update(ability=ability, needs_recent_sign_in=recent_sign_in)
        return view

    return mark


def public(view: View) -> View:
    vars(view)["is_public"] = True
    return view


def sign_in_of(request: HttpRequest) -> SignIn | None:
    return getattr(request, "sign_in", None)


def allows(user: User, ability: Ability | None, *, at: str) -> bool:
    """The one decision behind pages, the API and sockets. A refusal goes into the audit trail."""
    if not user.can(ability):
        audit.record(audit.Action.DENIED, at, by=user)
    return user.can(ability)


def is_recent(credential: Credential, *, of: User, at: str) -> bool:
    if not (seconds := credential.recent_seconds):
        audit.record(audit.Action.DENIED, f"{at} without a recent sign-in", by=of)
    return bool(seconds)


class DenyByDefault(MiddlewareMixin):
    def process_request(self, request: HttpRequest) -> None:
        sign_in = vars(request)["sign_in"] = sign_ins.current(request)
        # A browser says this only of a page that a person asked for. The rest is reported by session.js.
        if sign_in and request.headers.get("Sec-Fetch-User") == "?1":
            sign_ins.note_activity(sign_in)

    def process_view(self, request: HttpRequest, view: Callable, args: Any, kwargs: Any) -> HttpResponse | None:
        ability, is_fragment = getattr(view, "ability", None), getattr(request, "htmx", False)
        is_api = ability is None and hasattr(view, "cls")  # `HasAbility` guards it, since it also knows tokens.
        if is_api or getattr(view, "is_public", False):
            return None
        if not (sign_in := sign_in_of(request)):
            return _start_again() if is_fragment else redirect_to_login(request.get_full_path())
        if not allows(sign_in.user, ability, at=path_of(request)):
            raise PermissionDenied
        assert request.resolver_match
        if (step := sign_in.unfinished_step) and request.resolver_match.view_name not in (step, *OPEN_DURING_SET_UP):
            return _start_again() if is_fragment else redirect(step)
        needs_recent = vars(view)["needs_recent_sign_in"] and request.method not in SAFE_METHODS
        if needs_recent and not is_recent(sign_in, of=sign_in.user, at=path_of(request)):
            return HttpResponse(status=HTTPStatus.PRECONDITION_REQUIRED) if is_fragment else _confirm_first(request)
        return None

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        add_never_cache_headers(response)  # Patient data must not stay on a shared workstation's disk.
        return response


def _start_again() -> HttpResponse:
    """A fragment has no room for the sign-in page, so the whole page goes there."""
    response = HttpResponseClientRefresh()
    response.status_code = HTTPStatus.UNAUTHORIZED
    return response


def _confirm_first(request: HttpRequest) -> HttpResponse:
    """session.js asks before it sends such a form, so this is for a page whose script did not."""
    messages.warning(request, "Nothing was changed or signed. Confirm that it is you, then do it again.")
    return redirect_to_login(request.headers.get("Referer", "/"), "accounts:confirm")
