"""Every guess at a password or a code is made here, and they all count towards one lock on the account."""

from collections.abc import Callable, Iterable

from axes.handlers.proxy import AxesProxyHandler
from axes.models import AccessAttempt
from axes.utils import reset
from django.conf import settings
from django.core.exceptions import ValidationError
from django.http import HttpRequest
from django.utils.crypto import salted_hmac

from clinic_app.accounts import audit
from clinic_app.accounts.models import User
from clinic_app.backends import locks

LOCKED = "locked"


def guess(username: str, *, at: str, is_right: Callable[[], bool], if_wrong: str) -> None:
    """Raises `ValidationError` unless it is right. Unknown names lock too, so a lock tells nothing.

    Guesses at one account take turns: a thousand sent at once would otherwise all be tried before any was counted.
    """
    with locks.held_by_request(f"guesses at {_key(username)}"):
        if is_locked(username):
            _record(username, f"{at}, while locked")
        elif is_right():
            return
        else:
            AxesProxyHandler.user_login_failed(__name__, {"username": _key(username)}, HttpRequest())
            _record(username, f"wrong {at}")
            if not is_locked(username):
                raise ValidationError(if_wrong)
            _record(username, "account locked")
    minutes = settings.AXES_COOLOFF_TIME.total_seconds() / 60
    why = f"This account is locked after too many wrong tries. Wait {minutes:g} minutes, or ask an administrator."
    raise ValidationError(why, code=LOCKED)


def is_locked(username: str) -> bool:
    # Here and above, axes gets an empty request, since it would store what the real one posted.
    return AxesProxyHandler.is_locked(HttpRequest(), {"username": _key(username)})


def locked_among(people: Iterable[User]) -> list[User]:
    guessed_at = set(AccessAttempt.objects.values_list("username", flat=True))
    return [person for person in people if _key(person.username) in guessed_at and is_locked(person.username)]


def forgive(user: User) -> None:
    reset(username=_key(user.username))


def _key(username: str) -> str:
    """People type their password in the wrong box, so what they typed is not stored."""
    return salted_hmac(__name__, username).hexdigest()


def _record(username: str, what: str) -> None:
    audit.record(audit.Action.SIGN_IN_FAILED, what, by=User.objects.people().filter(username=username).first())
