"""The life of a browser's sign-in: begun, kept alive by a person, confirmed, and ended."""

from typing import Any

from django.contrib.auth import login, logout
from django.http import HttpRequest
from django.utils import timezone

from clinic_app.accounts import audit, lockout
from clinic_app.accounts.audit import Action
from clinic_app.accounts.models import ApiToken, SignIn, User

SESSION_KEY = "sign_in"


def begin(request: HttpRequest, *, user: User, how: str) -> None:
    """Only once every factor has been shown, or a known password would buy endless guesses at the code."""
    if isinstance(previous := request.user, User) and previous != user:
        end(request, user=previous, why="another sign-in in the same browser")
    SignIn.objects.exclude(pk__in=SignIn.objects.lasting()).delete()
    request.session.clear_expired()
    lockout.forgive(user)
    login(request, user)
    audit.record(Action.SIGNED_IN, how, by=user)


def end(request: HttpRequest, *, user: User, why: str = "") -> None:
    audit.record(Action.SIGNED_OUT, why, by=user)
    logout(request)


def current(request: HttpRequest) -> SignIn | None:
    """Signs out a session that has gone idle, or that an administrator has ended."""
    if not isinstance(user := request.user, User):
        return None
    sign_in = user.sign_ins.filter(pk=request.session.get(SESSION_KEY, 0)).first()
    if sign_in is None:
        logout(request)
    elif not sign_in.seconds_left:
        end(request, user=user, why="idle" if sign_in.active_at <= SignIn.cut_offs()[1] else "time limit")
        return None
    return sign_in


def note_activity(sign_in: SignIn) -> None:
    sign_in.active_at = timezone.now()
    SignIn.objects.filter(pk=sign_in.pk).update(active_at=sign_in.active_at)


def confirm(credential: SignIn | ApiToken, *, how: str) -> None:
    credential.confirmed_at = timezone.now()
    type(credential).objects.filter(pk=credential.pk).update(confirmed_at=credential.confirmed_at)
    lockout.forgive(credential.user)
    audit.record(Action.SIGNED_IN, f"{how}, to confirm {credential}", by=credential.user)


def attach_to_session(*, request: HttpRequest, user: User, **signal: Any) -> None:
    request.session[SESSION_KEY] = user.sign_ins.create(confirmed_at=timezone.now()).pk


def detach_from_session(*, request: HttpRequest, **signal: Any) -> None:
    SignIn.objects.filter(pk=request.session.get(SESSION_KEY, 0)).delete()
