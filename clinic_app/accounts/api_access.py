"""API routes are closed unless their view's `abilities` names the action.

The actions in a view's `needs_recent_sign_in` also need a session or token that was lately confirmed.
"""

from datetime import timedelta
from typing import Any, cast

from django.utils import timezone
from drf_spectacular.authentication import SessionScheme
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import SessionAuthentication, TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed, ParseError, PermissionDenied
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.response import Response

from clinic_app.accounts import audit
from clinic_app.accounts.access import allows, is_recent, sign_in_of
from clinic_app.accounts.models import ApiToken, SignIn, User
from clinic_app.accounts.trail.visits import path_of
from ml.errors import BadInput

LAST_USE_PRECISION = timedelta(minutes=1)  # Spares most requests a write.


def actor(request: Request) -> User:
    """The user behind a request that `HasAbility` let through."""
    return cast(User, request.user)


def credential_of(request: Request) -> SignIn | ApiToken:
    return cast(SignIn | ApiToken, request.auth)


class BearerToken(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, ApiToken]:
        found = ApiToken.objects.filter(digest=ApiToken.digest_of(key))
        token, now = found.select_related("user").first(), timezone.now()
        if token is None or token.has_expired or not token.user.is_active:
            audit.record(audit.Action.SIGN_IN_FAILED, str(token or "API token"), by=token.user if token else None)
            raise AuthenticationFailed("This token is unknown, expired or revoked; make one on your account page.")
        if token.last_used_at is None or now - token.last_used_at > LAST_USE_PRECISION:
            found.update(last_used_at=now)
        return token.user, token


class BearerTokenScheme(OpenApiAuthenticationExtension):
    target_class = BearerToken
    name = "token"
    priority = 1

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class BrowserSession(SessionAuthentication):
    def authenticate(self, request: Request) -> tuple[User, SignIn] | None:
        if not (sign_in := sign_in_of(request)):
            return None
        if sign_in.unfinished_step:
            raise AuthenticationFailed("Finish setting up your account in the browser first.")
        self.enforce_csrf(request)
        return sign_in.user, sign_in


class BrowserSessionScheme(SessionScheme):
    target_class = "clinic_app.accounts.api_access.BrowserSession"


class HasAbility(BasePermission):
    message = "Your role does not allow this."

    def has_permission(self, request: Request, view: Any) -> bool:
        user, action = request.user, getattr(view, "action", None)
        ability = getattr(view, "abilities", {}).get(action)
        if not (isinstance(user, User) and allows(user, ability, at=path_of(request))):
            return False
        needs_recent = action in getattr(view, "needs_recent_sign_in", ())
        if needs_recent and not is_recent(credential_of(request), of=user, at=path_of(request)):
            raise PermissionDenied("This needs a recent sign-in. Post your password to /api/account/confirm/ first.")
        return True


def explain_refusal(error: Exception, context: dict[str, Any]) -> Response | None:
    from rest_framework.views import exception_handler  # That module loads this one through the settings.

    return exception_handler(ParseError(str(error)) if isinstance(error, BadInput) else error, context)
