from typing import Any

from allauth.mfa.totp.internal.auth import validate_totp_code
from django import forms
from django.conf import settings
from django.contrib.auth import password_validation
from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.forms import UsernameField

from clinic_app.accounts import lockout, totp
from clinic_app.accounts.actions import MAX_TOKEN_DAYS, USUAL_TOKEN_DAYS
from clinic_app.accounts.models import User
from clinic_app.accounts.roles import Role

PROVIDER_FIELDS = ["provider_email", "provider_subject"]
MAX_PASSWORD_CHARACTERS = 1000


def _password(label: str, autocomplete: str = "current-password", *, help_text: str = "", **attributes: Any) -> Any:
    widget = forms.PasswordInput({"autocomplete": autocomplete, **attributes})
    return forms.CharField(
        label=label, widget=widget, strip=False, max_length=MAX_PASSWORD_CHARACTERS, help_text=help_text
    )


class CodeField(forms.RegexField):
    widget = forms.TextInput({"autocomplete": "one-time-code", "inputmode": "numeric", "autofocus": True})

    def __init__(self, **options: Any) -> None:
        super().__init__(r"^[0-9]+$", max_length=20, error_messages={"invalid": "A code is all digits."}, **options)

    def to_python(self, value: Any) -> str:
        """Apps show a code in groups."""
        return "".join(str(value or "").replace("-", " ").split())


class SignInForm(forms.Form):
    username = UsernameField(max_length=150, widget=forms.TextInput({"autofocus": True}))
    password = _password("Password")
    user: User

    def clean(self) -> None:
        if not self.errors:
            wrong = "That username or password is wrong. Both mind their capitals."
            lockout.guess(self.cleaned_data["username"], at="password", is_right=self._is_right, if_wrong=wrong)

    def _is_right(self) -> bool:
        if user := ModelBackend().authenticate(None, **self.cleaned_data):
            self.user = user
        return user is not None


class OwnForm(forms.Form):
    """About a user who is known already."""

    def __init__(self, user: User, data: Any) -> None:
        super().__init__(data)
        self.user = user


class CodeForm(OwnForm):
    code = CodeField(help_text="From your authenticator app. If you have lost it, use a recovery code.")

    def clean(self) -> None:
        if not self.errors:
            self.kind = totp.check_code(self.user, self.cleaned_data["code"])


class ConfirmationForm(OwnForm):
    password = _password("Password", autofocus=True)

    def clean(self) -> None:
        if not self.errors:
            check_password(self.user, self.cleaned_data["password"])


class NewPasswordForm(OwnForm):
    old_password = _password("Present password", autofocus=True)
    new_password = _password("New password", "new-password", help_text="At least 12 characters, and not a common one.")
    repeated = _password("New password again", "new-password")

    def clean_new_password(self) -> str:
        password_validation.validate_password(password := self.cleaned_data["new_password"], self.user)
        if password == self.cleaned_data.get("old_password"):
            raise forms.ValidationError("Choose one that is not your present password.")
        return password

    def clean(self) -> None:
        if self.errors:
            return
        if self.cleaned_data["new_password"] != self.cleaned_data["repeated"]:
            raise forms.ValidationError({"repeated": "The two differ."})
        check_password(self.user, self.cleaned_data["old_password"])


class FirstCodeForm(forms.Form):
    code = CodeField(label="The code that the app shows")

    def __init__(self, secret: str, data: Any) -> None:
        super().__init__(data)
        self.secret = secret

    def clean_code(self) -> str:
        if not validate_totp_code(self.secret, code := self.cleaned_data["code"]):
            raise forms.ValidationError("That code is wrong. Check that your phone's clock is right, and try the next.")
        return code


class TokenForm(forms.Form):
    name = forms.CharField(label="What it is for", max_length=60, initial="Script")
    days = forms.IntegerField(label="Days it lasts", min_value=1, max_value=MAX_TOKEN_DAYS, initial=USUAL_TOKEN_DAYS)


class UserForm(forms.Form):
    def __init__(self, data: Any, *, user: User | None = None) -> None:
        """With a `user`, it edits them. A username never changes, since the audit trail names people by it."""
        names = [*([] if user else ["username"]), "name", "role", *(PROVIDER_FIELDS if settings.OIDC_ISSUER else [])]
        super().__init__(data, initial=forms.model_to_dict(user, names) if user else None)
        self.fields = forms.fields_for_model(User, names)
        self.fields["role"] = forms.ChoiceField(choices=[("", "Choose…"), *Role.choices])


def check_password(user: User, password: str) -> None:
    wrong = "That password is wrong."
    lockout.guess(user.username, at="password", is_right=lambda: user.check_password(password), if_wrong=wrong)
