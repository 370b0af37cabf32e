"""An administrator's pages for managing users."""

from collections.abc import Callable

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from clinic_app.accounts import actions, lockout
from clinic_app.accounts.access import SignedInRequest, requires
from clinic_app.accounts.forms import UserForm
from clinic_app.accounts.models import SignIn, User
from clinic_app.accounts.roles import Ability
from clinic_app.accounts.views.account import show_once
from ml.errors import BadInput

View = Callable[..., HttpResponse]


@requires(Ability.ADMINISTER, recent_sign_in=True)
def user_list(request: SignedInRequest) -> HttpResponse:
    """Posting to it adds a user."""
    form = UserForm(request.POST or None)
    try:
        if form.is_valid():
            password = actions.add_user(**form.cleaned_data, by=request.user)
            added = User.objects.get(username=form.cleaned_data["username"])
            return _show_password(request, added, password, back=request.path) if password else redirect(added)
    except BadInput as refusal:
        form.add_error(None, str(refusal))
    people = User.objects.people().prefetch_related("authenticator_set").order_by("-is_active", "username")
    context = {"form": form, "people": people, "locked": lockout.locked_among(people)}
    return render(request, "accounts/users.html", context)


@requires(Ability.ADMINISTER, recent_sign_in=True)
def user_page(request: SignedInRequest, pk: int) -> HttpResponse:
    person = _person(pk)
    form = UserForm(request.POST or None, user=person)
    try:
        if form.is_valid():
            actions.edit_user(user=_person(pk), **form.cleaned_data, by=request.user)
            messages.success(request, "Saved.")
            return redirect(person if _person(request.user.pk).can(Ability.ADMINISTER) else "home")
    except BadInput as refusal:
        form.add_error(None, str(refusal))
    context = {
        "form": form,
        "person": person,
        "is_locked": lockout.is_locked(person.username),
        "sessions": SignIn.objects.lasting().filter(user=person).count(),
    }
    return render(request, "accounts/user.html", context)


@requires(Ability.ADMINISTER, recent_sign_in=True)
@require_POST
def reset_password(request: SignedInRequest, pk: int) -> HttpResponse:
    person = _person(pk)
    password = actions.reset_password(user=person, by=request.user)
    return _show_password(request, person, password, back=person.get_absolute_url())


def _button(action: Callable[..., None], done: str, *, grants_access: bool) -> View:
    """Taking access away must be quick, so only what grants it needs a recent sign-in."""

    @requires(Ability.ADMINISTER, recent_sign_in=grants_access)
    @require_POST
    def view(request: SignedInRequest, pk: int) -> HttpResponse:
        person = _person(pk)
        try:
            action(user=person, by=request.user)
            messages.success(request, done)
        except BadInput as refusal:
            messages.error(request, str(refusal))
        return redirect(person)

    return view


enable = _button(actions.enable, "The account is enabled.", grants_access=True)
unlock = _button(actions.unlock, "The account is unlocked.", grants_access=True)
reset_totp = _button(actions.reset_totp, "The authenticator and recovery codes are removed.", grants_access=True)
disable = _button(
    actions.disable, "The account is disabled, and its sessions and tokens are gone.", grants_access=False
)
remove_password = _button(actions.remove_password, "Only the identity provider signs them in now.", grants_access=False)
end_sessions = _button(actions.end_sessions, "They are signed out everywhere.", grants_access=False)
revoke_tokens = _button(actions.revoke_tokens, "Their API tokens are revoked.", grants_access=False)


def _person(pk: int) -> User:
    return get_object_or_404(User.objects.people(), pk=pk)


def _show_password(request: SignedInRequest, person: User, password: str, *, back: str) -> HttpResponse:
    advice = "They choose their own when they sign in with it." * person.must_change_password
    return show_once(request, f"Password for {person.username}", [password], back=back, advice=advice)
