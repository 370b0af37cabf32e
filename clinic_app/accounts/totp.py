"""Codes from an authenticator app, and the recovery codes that stand in for them."""

from base64 import urlsafe_b64encode

from allauth.mfa import app_settings as mfa_settings
from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.mfa.models import Authenticator
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP
from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.crypto import salted_hmac

from clinic_app.accounts import audit, lockout
from clinic_app.accounts.models import SignIn, User


class EncryptedSecrets(DefaultMFAAdapter):
    """A copy of the database makes no codes without the secret key."""

    def encrypt(self, text: str) -> str:
        return self._cipher().encrypt(text.encode()).decode()

    def decrypt(self, encrypted_text: str) -> str:
        try:
            return self._cipher().decrypt(encrypted_text).decode()
        except InvalidToken as error:
            why = "This clinic's secret key has changed. Ask an administrator to reset your authenticator."
            raise ValidationError(why) from error

    def _cipher(self) -> Fernet:
        return Fernet(urlsafe_b64encode(salted_hmac("second factors", "", algorithm="sha256").digest()))


def picture_of(secret: str, *, user: User) -> str:
    """The QR code that an app scans, as SVG."""
    adapter = EncryptedSecrets()
    return adapter.build_totp_svg(adapter.build_totp_url(user, secret))


@transaction.atomic
def turn_on(*, secret: str, first_code: str, staying: SignIn, by: User) -> list[str]:
    """Returns the recovery codes. Other browsers are signed out, since they never showed a code from this app."""
    by.sign_ins.exclude(pk=staying.pk).delete()
    by.authenticator_set.all().delete()
    _spend(TOTP.activate(by, secret).instance, first_code)
    audit.record(audit.Action.CREATED, f"authenticator of {by.username}", by=by)
    return RecoveryCodes.activate(by).get_unused_codes()


@transaction.atomic
def renew_recovery_codes(*, by: User) -> list[str]:
    by.authenticator_set.filter(type=Authenticator.Type.RECOVERY_CODES).delete()
    audit.record(audit.Action.CHANGED, f"recovery codes of {by.username}", by=by)
    return RecoveryCodes.activate(by).get_unused_codes()


def recovery_codes_left(user: User) -> int:
    codes = user.authenticator_set.filter(type=Authenticator.Type.RECOVERY_CODES).first()
    return mfa_settings.RECOVERY_CODE_COUNT - codes.data["used_mask"].bit_count() if codes else 0


def check_code(user: User, code: str) -> str:
    """Returns which kind of code it was, or raises `ValidationError`."""
    is_recovery = len(code) == settings.MFA_RECOVERY_CODE_DIGITS
    wanted = Authenticator.Type.RECOVERY_CODES if is_recovery else Authenticator.Type.TOTP

    def is_right() -> bool:
        if not (authenticator := user.authenticator_set.filter(type=wanted).first()):
            return False
        if code in authenticator.data.get("spent", []) or not authenticator.wrap().validate_code(code):
            return False
        if not is_recovery:
            _spend(authenticator, code)
        return True

    kind = "recovery code" if is_recovery else "code"
    lockout.guess(user.username, at=kind, is_right=is_right, if_wrong="That code is wrong, or has been used already.")
    return kind


def _spend(authenticator: Authenticator, code: str) -> None:
    """allauth remembers a used code in one process only, and a clinic may run several."""
    valid_at_once = 2 * settings.MFA_TOTP_TOLERANCE + 1
    spent = [*authenticator.data.get("spent", []), code][-valid_at_once:]
    Authenticator.objects.filter(pk=authenticator.pk).update(data=authenticator.data | {"spent": spent})
