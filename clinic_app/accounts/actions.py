import secrets

from axes.utils import reset as unlock
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.crypto import get_random_string

from clinic_app.accounts import audit
from clinic_app.accounts.audit import Action
from clinic_app.accounts.models import ApiToken, User
from ml.errors import BadInput

UNMISTAKABLE_CHARACTERS = "abcdefghjkmnpqrstuvwxyz23456789"


@transaction.atomic
def add_user(*, username: str, role: str, by: User, name: str = "") -> str:
    """Returns the new user's generated password."""
    user = User(username=username, name=name, role=role)
    password = _give_new_password(user)
    try:
        user.full_clean()
    except ValidationError as error:
        raise BadInput(" ".join(error.messages)) from error
    user.save()
    audit.record(Action.CREATED, f"user {username}, {role}", by=by)
    return password


@transaction.atomic
def reset_password(*, user: User, by: User) -> str:
    password = _give_new_password(user)
    user.save(update_fields=["password"])
    ApiToken.objects.filter(user=user).delete()
    unlock(username=user.username)
    audit.record(Action.CHANGED, f"password of {user.username}", by=by)
    return password


@transaction.atomic
def change_password(*, password: str, by: User) -> None:
    by.set_password(password)
    by.save(update_fields=["password"])
    audit.record(Action.CHANGED, f"password of {by.username}", by=by)


@transaction.atomic
def set_active(*, user: User, active: bool, by: User) -> None:
    if user == by:
        raise BadInput("You cannot disable your own account; ask another administrator.")
    user.is_active = active
    user.save(update_fields=["is_active"])
    audit.record(Action.CHANGED, f"user {user.username}, {'enabled' if active else 'disabled'}", by=by)


@transaction.atomic
def issue_token(*, by: User) -> str:
    """Returns a new API token, which ends the user's earlier one."""
    token = secrets.token_urlsafe(32)
    ApiToken.objects.filter(user=by).delete()
    ApiToken.objects.create(user=by, digest=ApiToken.digest_of(token))
    audit.record(Action.CREATED, "API token", by=by)
    return token


@transaction.atomic
def revoke_token(*, by: User) -> None:
    ApiToken.objects.filter(user=by).delete()
    audit.record(Action.DELETED, "API token", by=by)


def _give_new_password(user: User) -> str:
    password = "-".join(get_random_string(5, UNMISTAKABLE_CHARACTERS) for _ in range(3))
    user.set_password(password)
    return password
