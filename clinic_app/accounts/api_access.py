"""API routes are closed unless their view's `abilities` names the action."""

from typing import Any, cast

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed, ParseError
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.response import Response

from clinic_app.accounts.access import allows
from clinic_app.accounts.models import ApiToken, User
from ml.errors import BadInput


def actor(request: Request) -> User:
    """The user behind a request that `HasAbility` let through."""
    return cast(User, request.user)


class BearerToken(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, None]:
        user = User.objects.filter(api_token__digest=ApiToken.digest_of(key), is_active=True).first()
        if user is None:
            raise AuthenticationFailed("This token is unknown or revoked; make a new one on your account page.")
        return user, None


class BearerTokenScheme(OpenApiAuthenticationExtension):
    target_class = BearerToken
    name = "token"
    priority = 1

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class HasAbility(BasePermission):
    message = "Your role does not allow this."

    def has_permission(self, request: Request, view: Any) -> bool:
        ability = getattr(view, "abilities", {}).get(getattr(view, "action", None))
        return isinstance(request.user, User) and allows(request.user, ability, at=request.path)


def explain_refusal(error: Exception, context: dict[str, Any]) -> Response | None:
    from rest_framework.views import exception_handler  # That module loads this one through the settings.

    if isinstance(error, RecursionError) and context["request"].content_type.startswith("application/json"):
        error = ParseError("The JSON is nested too deep.")
    return exception_handler(ParseError(str(error)) if isinstance(error, BadInput) else error, context)
