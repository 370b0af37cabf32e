"""Your own password, authenticator and API tokens."""

from base64 import b64encode
from textwrap import wrap

from allauth.mfa.totp.internal.auth import clear_totp_secret, get_totp_secret
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from clinic_app.accounts import actions, totp
from clinic_app.accounts.access import SignedInRequest, requires
from clinic_app.accounts.forms import FirstCodeForm, NewPasswordForm, TokenForm
from clinic_app.accounts.roles import Ability
from ml.errors import BadInput


@requires(Ability.SIGN_IN, recent_sign_in=True)
def account(request: SignedInRequest) -> HttpResponse:
    """Posting to it makes a token."""
    form = TokenForm(request.POST or None)
    try:
        if form.is_valid():
            token = actions.issue_token(**form.cleaned_data, by=request.user)
            return show_once(request, "Your API token", [token], back=request.path)
    except BadInput as refusal:
        form.add_error(None, str(refusal))
    context = {"form": form, "codes_left": totp.recovery_codes_left(request.user)}
    return render(request, "accounts/account.html", context)


@requires(Ability.SIGN_IN)
@require_POST
def revoke_token(request: SignedInRequest, pk: int) -> HttpResponse:
    actions.revoke_token(token=get_object_or_404(request.user.api_tokens, pk=pk), by=request.user)
    messages.success(request, "The token is revoked.")
    return redirect("accounts:account")


@requires(Ability.SIGN_IN)
@sensitive_post_parameters()
def password(request: SignedInRequest) -> HttpResponse:
    if not request.user.has_usable_password():
        return redirect("accounts:account")
    form, is_first = NewPasswordForm(request.user, request.POST or None), request.user.must_change_password
    if form.is_valid():
        actions.change_password(password=form.cleaned_data["new_password"], staying=request.sign_in, by=request.user)
        update_session_auth_hash(request, request.user)
        messages.success(request, "Your password is changed.")
        return redirect("home" if is_first else "accounts:account")
    return render(request, "accounts/password.html", {"form": form})


@requires(Ability.SIGN_IN, recent_sign_in=True)
@sensitive_post_parameters()
def set_up_totp(request: SignedInRequest) -> HttpResponse:
    """It also moves to a new phone: the old one works until the new one has shown a code."""
    secret = get_totp_secret(regenerate=request.method != "POST")  # A passer-by may have copied an earlier one.
    back = reverse("home" if request.sign_in.unfinished_step else "accounts:account")
    form = FirstCodeForm(secret, request.POST or None)
    if form.is_valid():
        code = form.cleaned_data["code"]
        codes = totp.turn_on(secret=secret, first_code=code, staying=request.sign_in, by=request.user)
        clear_totp_secret(request)
        return _show_recovery_codes(request, codes, back=back)
    picture = b64encode(totp.picture_of(secret, user=request.user).encode()).decode()
    return render(request, "accounts/totp.html", {"form": form, "picture": picture, "key": " ".join(wrap(secret, 4))})


@requires(Ability.SIGN_IN, recent_sign_in=True)
@require_POST
def turn_off_totp(request: SignedInRequest) -> HttpResponse:
    if request.user.needs_totp:
        messages.error(request, "This clinic requires an authenticator. You can move it to another phone.")
    else:
        actions.reset_totp(user=request.user, by=request.user)
        messages.success(request, "You will no longer be asked for a code.")
    return redirect("accounts:account")


@requires(Ability.SIGN_IN, recent_sign_in=True)
@require_POST
def renew_recovery_codes(request: SignedInRequest) -> HttpResponse:
    if not request.user.has_totp:
        return redirect("accounts:totp")
    return _show_recovery_codes(request, totp.renew_recovery_codes(by=request.user), back=reverse("accounts:account"))


def show_once(request: HttpRequest, title: str, secrets: list[str], *, back: str, advice: str = "") -> HttpResponse:
    return render(request, "accounts/secret.html", {"title": title, "secrets": secrets, "advice": advice, "back": back})


def _show_recovery_codes(request: HttpRequest, codes: list[str], *, back: str) -> HttpResponse:
    advice = "Each signs you in once if you lose your phone. Keep them away from it, and from your password."
    return show_once(request, "Your recovery codes", [" ".join(wrap(c, 5)) for c in codes], back=back, advice=advice)
