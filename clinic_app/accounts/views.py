from django.contrib import messages
from django.contrib.auth import logout, update_session_auth_hash
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm
from django.contrib.auth.views import LoginView
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from clinic_app.accounts import actions, audit
from clinic_app.accounts.access import SignedInRequest, requires
from clinic_app.accounts.forms import NewUserForm
from clinic_app.accounts.models import User
from clinic_app.accounts.roles import Ability
from ml.errors import BadInput


class SignIn(LoginView):
    template_name = "accounts/sign_in.html"

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        audit.record(audit.Action.SIGNED_IN, "", by=form.get_user())
        return super().form_valid(form)


@requires(Ability.SIGN_IN)
@require_POST
def sign_out(request: SignedInRequest) -> HttpResponse:
    audit.record(audit.Action.SIGNED_OUT, "", by=request.user)
    logout(request)
    return redirect("accounts:sign-in")


@requires(Ability.SIGN_IN)
def account(request: SignedInRequest) -> HttpResponse:
    form = PasswordChangeForm(request.user, request.POST or None)
    form.fields["old_password"].widget.attrs.pop("autofocus")
    if form.is_valid():
        actions.change_password(password=form.cleaned_data["new_password1"], by=request.user)
        update_session_auth_hash(request, request.user)
        messages.success(request, "Your password is changed.")
        return redirect("accounts:account")
    return render(request, "accounts/account.html", {"form": form})


@requires(Ability.SIGN_IN)
@require_POST
def token(request: SignedInRequest) -> HttpResponse:
    if "revoke" in request.POST:
        actions.revoke_token(by=request.user)
        return redirect("accounts:account")
    return _show_once(request, "Your API token", actions.issue_token(by=request.user), back="accounts:account")


@requires(Ability.ADMINISTER)
def users(request: SignedInRequest) -> HttpResponse:
    form = NewUserForm(request.POST or None)
    if form.is_valid():
        password = actions.add_user(**form.cleaned_data, by=request.user)
        return _show_once(request, f"Password for {form.cleaned_data['username']}", password, back="accounts:users")
    return render(request, "accounts/users.html", {"form": form, "people": User.objects.people()})


@requires(Ability.ADMINISTER)
@require_POST
def reset_password(request: SignedInRequest, pk: int) -> HttpResponse:
    user = get_object_or_404(User.objects.people(), pk=pk)
    password = actions.reset_password(user=user, by=request.user)
    return _show_once(request, f"Password for {user.username}", password, back="accounts:users")


@requires(Ability.ADMINISTER)
@require_POST
def set_active(request: SignedInRequest, pk: int) -> HttpResponse:
    user = get_object_or_404(User.objects.people(), pk=pk)
    try:
        actions.set_active(user=user, active="enable" in request.POST, by=request.user)
    except BadInput as error:
        messages.error(request, str(error))
    return redirect("accounts:users")


def _show_once(request: SignedInRequest, title: str, secret: str, *, back: str) -> HttpResponse:
    return render(request, "accounts/secret.html", {"title": title, "secret": secret, "back": back})
