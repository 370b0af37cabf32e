"""Signing in at an OpenID Connect provider. It says who someone is; an administrator says what they may do.

allauth speaks the protocol. Its own accounts, sign-up and matching by email are never reached.
"""

import secrets
import time
from typing import Any

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialApp, SocialLogin
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.conf import settings
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from requests import RequestException

from clinic_app.accounts import audit
from clinic_app.accounts.models import User
from ml.errors import BadInput

PROVIDER_ID = "clinic"
FRESH_SECONDS = 300  # From the provider's prompt to our callback, with room for clocks that differ.
UNREACHABLE = "The identity provider could not be reached, or its answer could not be used. Try again."


class Protocol(OpenIDConnectOAuth2Adapter):
    def get_provider(self) -> "Provider":
        app = SocialApp(
            provider=Provider.id,
            provider_id=PROVIDER_ID,
            client_id=settings.OIDC_CLIENT_ID,
            secret=settings.OIDC_CLIENT_SECRET,
            settings={"server_url": settings.OIDC_ISSUER, "oauth_pkce_enabled": True},
        )
        return Provider(self.request, app)

    def get_callback_url(self, request: HttpRequest, app: SocialApp) -> str:
        return request.build_absolute_uri(reverse("accounts:provider-callback"))


class Provider(OpenIDConnectProvider):
    oauth2_adapter_class = Protocol


class Answered(HttpResponse):
    """Carries the provider's answer out of allauth's view."""

    login: SocialLogin


class Outcomes(DefaultSocialAccountAdapter):
    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        answered = Answered()
        answered.login = sociallogin
        raise ImmediateHttpResponse(answered)

    def on_authentication_error(self, request: HttpRequest, *arguments: Any, **details: Any) -> None:
        raise BadInput("The identity provider did not sign you in. Try again.")


def send_to_provider(request: HttpRequest, *, then: str) -> HttpResponse:
    """The provider must always ask: its own session would let the next person at a workstation straight back in."""
    nonce = secrets.token_urlsafe()
    asked = {"nonce": nonce, "prompt": "login", "max_age": "0"}
    try:
        return Protocol(request, PROVIDER_ID).get_provider().redirect(request, "login", then, nonce, auth_params=asked)
    except (RequestException, KeyError) as error:
        raise BadInput(UNREACHABLE) from error


def receive(request: HttpRequest) -> tuple[User, str]:
    """Who the provider vouches for, and where they were going. Raises `BadInput` if they may not come in."""
    try:
        login = OAuth2CallbackView.adapter_view(Protocol(request, PROVIDER_ID))(request).login
    except (RequestException, KeyError) as error:
        raise BadInput(UNREACHABLE) from error
    token, profile = login.account.extra_data.get("id_token", {}), login.account.extra_data["userinfo"]
    is_ours = token.get("nonce") == login.state["data"] and token.get("iss", "").rstrip("/") == settings.OIDC_ISSUER
    if not is_ours or token.get("sub") != profile["sub"]:
        raise BadInput("The identity provider's answer was not meant for this sign-in. Try again.")
    if not isinstance(asked_at := token.get("auth_time"), int | float) or time.time() - asked_at > FRESH_SECONDS:
        raise BadInput("The identity provider did not ask who you are just now. It must honour max_age.")
    return _user_with(token if "email_verified" in token else profile), login.state["next"]


@transaction.atomic
def _user_with(claims: dict[str, Any]) -> User:
    people, subject, email = User.objects.people().select_for_update(no_key=True), claims["sub"], claims.get("email")
    user = people.filter(provider_issuer=settings.OIDC_ISSUER, provider_subject=subject).first()
    # Some letters outside ASCII become ASCII ones when case is ignored, and would pass for another's address.
    if user is None and claims.get("email_verified") is True and isinstance(email, str) and email and email.isascii():
        user = people.filter(provider_email__iexact=email, provider_subject="", is_active=True).first()
        if user:
            user.provider_issuer, user.provider_subject = settings.OIDC_ISSUER, subject
            user.save(update_fields=["provider_issuer", "provider_subject"])
            audit.record(audit.Action.CHANGED, f"user {user.username}, linked to subject {subject}", by=user)
    if user is None or not user.is_active:
        raise BadInput(f"No active account here is yours. Give an administrator your subject: {subject}")
    return user
