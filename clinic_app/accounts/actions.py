"""Changes to users and to their API tokens."""

import secrets
from datetime import timedelta

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone
from django.utils.crypto import get_random_string

from clinic_app.accounts import audit, lockout
from clinic_app.accounts.audit import Action
from clinic_app.accounts.models import ApiToken, SignIn, User
from clinic_app.accounts.roles import Role
from clinic_app.backends import locks
from ml.errors import BadInput

UNMISTAKABLE_CHARACTERS = "abcdefghjkmnpqrstuvwxyz23456789"
MAX_TOKENS = 20
USUAL_TOKEN_DAYS, MAX_TOKEN_DAYS = 90, 365


def add_user(*, username: str, role: str, by: User, **details: str) -> str:
    """Returns the generated password, or "" for someone who signs in at the identity provider."""
    user = User(username=username, role=role, provider_issuer=settings.OIDC_ISSUER, **details)
    user.set_unusable_password()
    password = "" if user.uses_provider else _give_new_password(user)
    with transaction.atomic():
        _save(user)
        audit.record(Action.CREATED, ", ".join(filter(None, [f"user {username}", role, *details.values()])), by=by)
    return password


@transaction.atomic
def edit_user(*, user: User, by: User, **details: str) -> None:
    """`details` are any of `name`, `role`, `provider_email` and `provider_subject`."""
    if details.get("role", Role.ADMINISTRATOR) != Role.ADMINISTRATOR:
        _keep_an_administrator(besides=user)
    user.refresh_from_db(from_queryset=User.objects.select_for_update(no_key=True))
    changes = {field: (getattr(user, field), new) for field, new in details.items() if new != getattr(user, field)}
    if "provider_email" in changes and "provider_subject" not in changes and user.provider_subject:
        changes["provider_subject"] = (user.provider_subject, "")  # Or the old address's owner would still get in.
    if "provider_subject" in changes:
        if user.provider_subject:
            _shut_out(user)
        user.provider_issuer = settings.OIDC_ISSUER
    for field, (_, new) in changes.items():
        setattr(user, field, new)
    _save(user)
    for field, (old, new) in changes.items():
        audit.record(Action.CHANGED, f"user {user.username}, {field} from “{old}” to “{new}”", by=by)


@transaction.atomic
def disable(*, user: User, by: User) -> None:
    """Sessions and tokens are deleted, so that enabling the account does not bring them back."""
    if user == by:
        raise BadInput("You cannot disable your own account; ask another administrator.")
    _keep_an_administrator(besides=user)
    _set_active(user, False, by=by)
    _shut_out(user)


@transaction.atomic
def enable(*, user: User, by: User) -> None:
    _set_active(user, True, by=by)


def reset_password(*, user: User, by: User) -> str:
    password = _give_new_password(user)  # Hashed before the database is locked.
    with transaction.atomic():
        user.save(update_fields=["password", "must_change_password"])
        _shut_out(user)
        lockout.forgive(user)
        audit.record(Action.CHANGED, f"password of {user.username}", by=by)
    return password


@transaction.atomic
def remove_password(*, user: User, by: User) -> None:
    if user == by or not user.uses_provider:
        raise BadInput("Only another user who can sign in at the identity provider can do without a password.")
    user.set_unusable_password()
    user.must_change_password = False
    user.save(update_fields=["password", "must_change_password"])
    user.sign_ins.all().delete()
    audit.record(Action.DELETED, f"password of {user.username}", by=by)


def change_password(*, password: str, staying: SignIn, by: User) -> None:
    by.set_password(password)
    by.must_change_password = False
    with transaction.atomic():
        by.save(update_fields=["password", "must_change_password"])
        by.sign_ins.exclude(pk=staying.pk).delete()
        audit.record(Action.CHANGED, f"password of {by.username}", by=by)


@transaction.atomic
def reset_totp(*, user: User, by: User) -> None:
    user.authenticator_set.all().delete()
    if user != by:
        user.sign_ins.all().delete()
    audit.record(Action.DELETED, f"authenticator of {user.username}", by=by)


@transaction.atomic
def unlock(*, user: User, by: User) -> None:
    lockout.forgive(user)
    audit.record(Action.CHANGED, f"user {user.username}, unlocked", by=by)


@transaction.atomic
def end_sessions(*, user: User, by: User) -> None:
    user.sign_ins.all().delete()
    audit.record(Action.DELETED, f"sessions of {user.username}", by=by)


@transaction.atomic
def revoke_tokens(*, user: User, by: User) -> None:
    user.api_tokens.all().delete()
    audit.record(Action.DELETED, f"API tokens of {user.username}", by=by)


@transaction.atomic
def issue_token(*, by: User, name: str = "Script", days: int = USUAL_TOKEN_DAYS) -> str:
    if by.api_tokens.count() >= MAX_TOKENS:
        raise BadInput(f"You have {MAX_TOKENS} tokens, which is the most; revoke one first.")
    secret = f"cohortscribe_{secrets.token_urlsafe(32)}"  # A scanner for leaked secrets can look for the prefix.
    expires_at = timezone.now() + timedelta(days=days)
    token = by.api_tokens.create(name=name, digest=ApiToken.digest_of(secret), expires_at=expires_at)
    audit.record(Action.CREATED, f"{token}, for {days} days", by=by)
    return secret


@transaction.atomic
def revoke_token(*, token: ApiToken, by: User) -> None:
    audit.record(Action.DELETED, str(token), by=by)
    token.delete()


def _give_new_password(user: User) -> str:
    password = "-".join(get_random_string(5, UNMISTAKABLE_CHARACTERS) for _ in range(3))
    user.set_password(password)
    user.must_change_password = not settings.IS_DEMO
    return password


def _save(user: User) -> None:
    try:
        user.full_clean(exclude=["password"])
    except ValidationError as error:
        raise BadInput(" ".join(error.messages)) from error
    user.save()


def _set_active(user: User, active: bool, *, by: User) -> None:
    user.is_active = active
    user.save(update_fields=["is_active"])
    audit.record(Action.CHANGED, f"user {user.username}, {'enabled' if active else 'disabled'}", by=by)


def _shut_out(user: User) -> None:
    user.sign_ins.all().delete()
    user.api_tokens.all().delete()


def _keep_an_administrator(*, besides: User) -> None:
    """The lock is so that two administrators cannot remove each other at the same moment."""
    locks.until_commit("administrators")
    if list(User.objects.filter(role=Role.ADMINISTRATOR, is_active=True)) == [besides]:
        raise BadInput(f"{besides} is the last administrator; make someone else one first.")
