"""Getting in, staying in, proving it again, and leaving."""

import time
from http import HTTPStatus

from django.conf import settings
from django.contrib import messages
from django.core.exceptions import NON_FIELD_ERRORS
from django.forms import Form
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.middleware.csrf import get_token
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import trigger_client_event

from clinic_app.accounts import audit, lockout, sign_ins
from clinic_app.accounts.access import SignedInRequest, public, requires, sign_in_of
from clinic_app.accounts.forms import CodeForm, ConfirmationForm, SignInForm
from clinic_app.accounts.models import User
from clinic_app.accounts.roles import Ability
from ml.errors import BadInput

HALFWAY = "awaiting_code"
SECONDS_FOR_THE_CODE = 300


@public
@sensitive_post_parameters()
def sign_in(request: HttpRequest) -> HttpResponse:
    form = SignInForm(request.POST or None)
    if form.is_valid():
        return _after_first_factor(request, form.user, how="password", then=_destination(request))
    return _form_page(request, "accounts/sign_in.html", form)


@public
@sensitive_post_parameters()
def code(request: HttpRequest) -> HttpResponse:
    halfway = request.session.get(HALFWAY, {})
    user = User.objects.filter(pk=halfway.get("user"), is_active=True).first()
    if not user or time.time() > halfway["until"] or halfway["password"] != user.get_session_auth_hash():
        return redirect("accounts:sign-in")
    form = CodeForm(user, request.POST or None)
    if form.is_valid():
        del request.session[HALFWAY]
        sign_ins.begin(request, user=user, how=f"{halfway['how']} and {form.kind}")
        return redirect(halfway["then"])
    return _form_page(request, "accounts/code.html", form)


@public
@require_GET
def provider(request: HttpRequest) -> HttpResponse:
    """A link, since the content security policy lets no form lead to another host."""
    if not settings.OIDC_ISSUER:
        raise Http404
    from clinic_app.accounts import oidc  # Slow to load, and most clinics have no provider.

    try:
        return oidc.send_to_provider(request, then=_destination(request))
    except BadInput as refusal:
        return _refused_by_provider(request, refusal)


@public
@require_GET
def provider_callback(request: HttpRequest) -> HttpResponse:
    if not settings.OIDC_ISSUER:
        raise Http404
    from clinic_app.accounts import oidc

    try:
        user, then = oidc.receive(request)
    except BadInput as refusal:
        return _refused_by_provider(request, refusal)
    if not (present := sign_in_of(request)):
        return _after_first_factor(request, user, how="identity provider", then=then)
    if present.user != user:
        return _refused_by_provider(request, BadInput(f"{present.user} is signed in here, and must sign out first."))
    sign_ins.confirm(present, how="identity provider")
    return redirect(then)


@requires(Ability.SIGN_IN)
@sensitive_post_parameters()
def confirm(request: SignedInRequest) -> HttpResponse:
    """A dialog over the page that needs it, or a page of its own."""
    form = ConfirmationForm(request.user, request.POST or None)
    if form.is_valid():
        sign_ins.confirm(request.sign_in, how="password")
        done = trigger_client_event(HttpResponse(status=HTTPStatus.NO_CONTENT), "session:changed")
        return done if request.htmx else redirect(_destination(request))
    if request.htmx:
        return render(request, "accounts/confirmation.html", {"form": form, "provider": settings.OIDC_NAME})
    return _form_page(request, "accounts/confirm.html", form)


@requires(Ability.SIGN_IN)
def welcome_back(request: SignedInRequest) -> HttpResponse:
    """Where a window that was opened only for signing in ends."""
    if step := request.sign_in.unfinished_step:
        return redirect(step)
    return render(request, "accounts/welcome_back.html")


@public
def session(request: HttpRequest) -> HttpResponse:
    """How the sign-in stands. A post says that a person has just used the page."""
    if not (present := sign_in_of(request)):
        return JsonResponse({"user": None})
    if request.method == "POST":
        sign_ins.note_activity(present)
    times = {"secondsLeft": present.seconds_left, "recentSeconds": present.recent_seconds}
    return JsonResponse({"user": present.user_id, "csrfToken": get_token(request), **times})


@requires(Ability.SIGN_IN)
@require_POST
def sign_out(request: SignedInRequest) -> HttpResponse:
    sign_ins.end(request, user=request.user)
    return redirect("accounts:sign-in")


def _after_first_factor(request: HttpRequest, user: User, *, how: str, then: str) -> HttpResponse:
    if not user.has_totp:
        sign_ins.begin(request, user=user, how=how)
        return redirect(then)
    request.session.cycle_key()  # A cookie planted beforehand must not share in the step just taken.
    halfway = {"user": user.pk, "password": user.get_session_auth_hash(), "how": how, "then": then}
    request.session[HALFWAY] = halfway | {"until": time.time() + SECONDS_FOR_THE_CODE}
    return redirect("accounts:code")


def _refused_by_provider(request: HttpRequest, refusal: BadInput) -> HttpResponse:
    present = sign_in_of(request)
    audit.record(audit.Action.SIGN_IN_FAILED, f"identity provider: {refusal}", by=present.user if present else None)
    messages.error(request, str(refusal))
    return redirect("accounts:confirm" if present else "accounts:sign-in")


def _destination(request: HttpRequest) -> str:
    wanted = request.POST.get("next") or request.GET.get("next", "")
    is_ours = url_has_allowed_host_and_scheme(wanted, {request.get_host()}, require_https=request.is_secure())
    return wanted if is_ours and wanted.startswith(("/", "http")) and wanted.isprintable() else reverse("home")


def _form_page(request: HttpRequest, template: str, form: Form) -> HttpResponse:
    context = {"form": form, "next": _destination(request), "provider": settings.OIDC_ISSUER and settings.OIDC_NAME}
    is_locked = form.has_error(NON_FIELD_ERRORS, lockout.LOCKED)
    return render(request, template, context, status=HTTPStatus.TOO_MANY_REQUESTS if is_locked else HTTPStatus.OK)
