"""Pages are closed unless their view says who may open them."""

from collections.abc import Callable
from typing import Any, TypeVar

from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.utils.cache import add_never_cache_headers
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRefresh
from django_htmx.middleware import HtmxDetails

from clinic_app.accounts import audit
from clinic_app.accounts.models import User
from clinic_app.accounts.roles import Ability

View = TypeVar("View", bound=Callable[..., Any])


class SignedInRequest(HttpRequest):
    """What a view behind `requires` is given."""

    user: User
    htmx: HtmxDetails


def requires(ability: Ability) -> Callable[[View], View]:
    def mark(view: View) -> View:
        vars(view)["ability"] = ability
        return view

    return mark


def public(view: View) -> View:
    vars(view)["is_public"] = True
    return view


def allows(user: User, ability: Ability | None, *, at: str) -> bool:
    """The one decision behind pages, the API and sockets. A refusal goes into the audit trail."""
    if not user.can(ability):
        audit.record(audit.Action.DENIED, at, by=user)
    return user.can(ability)


class DenyByDefault(MiddlewareMixin):
    def process_view(self, request: HttpRequest, view: Callable, args: Any, kwargs: Any) -> HttpResponse | None:
        ability = getattr(view, "ability", None)
        is_api = ability is None and hasattr(view, "cls")  # `HasAbility` guards it, since it also knows tokens.
        if is_api or getattr(view, "is_public", False):
            return None
        if not isinstance(request.user, User):
            # A fragment has no room for the sign-in page, so the whole page goes there.
            is_fragment = getattr(request, "htmx", False)
            return HttpResponseClientRefresh() if is_fragment else redirect_to_login(request.get_full_path())
        if not allows(request.user, ability, at=request.path):
            raise PermissionDenied
        return None

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        add_never_cache_headers(response)  # Patient data must not stay on a shared workstation's disk.
        return response
