from collections import Counter
from functools import cached_property
from typing import Any

from rest_framework import serializers

from clinic_app.accounts import lockout, totp
from clinic_app.accounts.actions import MAX_TOKEN_DAYS, USUAL_TOKEN_DAYS
from clinic_app.accounts.forms import MAX_PASSWORD_CHARACTERS, PROVIDER_FIELDS, CodeField, check_password
from clinic_app.accounts.models import ApiToken, SignIn, User


class TokenSerializer(serializers.ModelSerializer):
    class Meta:
        model = ApiToken
        fields = ["id", "name", "created_at", "expires_at", "last_used_at"]


class NewTokenSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=60)
    days = serializers.IntegerField(min_value=1, max_value=MAX_TOKEN_DAYS, default=USUAL_TOKEN_DAYS)


class IssuedTokenSerializer(TokenSerializer):
    token = serializers.SerializerMethodField(help_text="It is not shown again.")

    class Meta(TokenSerializer.Meta):
        fields = [*TokenSerializer.Meta.fields, "token"]

    def get_token(self, token: ApiToken) -> str:
        return self.context["secret"]


class UserEditSerializer(serializers.ModelSerializer):
    class Meta:
        model = User
        fields = ["name", "role", *PROVIDER_FIELDS]


class NewUserSerializer(UserEditSerializer):
    class Meta(UserEditSerializer.Meta):
        fields = ["username", *UserEditSerializer.Meta.fields]


class UserSerializer(NewUserSerializer):
    has_password = serializers.BooleanField(source="has_usable_password")
    has_totp = serializers.BooleanField()
    is_locked = serializers.SerializerMethodField()
    sessions = serializers.SerializerMethodField()
    api_tokens = TokenSerializer(many=True)

    class Meta(NewUserSerializer.Meta):
        fields = [
            *("id", *NewUserSerializer.Meta.fields, "is_active", "last_login"),
            *("has_password", "must_change_password", "has_totp", "is_locked", "sessions", "api_tokens"),
        ]

    def get_is_locked(self, user: User) -> bool:
        return user in self._locked

    def get_sessions(self, user: User) -> int:
        return self._sessions[user.pk]

    @cached_property
    def _locked(self) -> list[User]:
        """One serializer writes every user of a list."""
        return lockout.locked_among(User.objects.people())

    @cached_property
    def _sessions(self) -> Counter[int]:
        return Counter(SignIn.objects.lasting().values_list("user", flat=True))


class UserWithPasswordSerializer(UserSerializer):
    password = serializers.SerializerMethodField(help_text="Shown once. Empty for a user of the identity provider.")

    class Meta(UserSerializer.Meta):
        fields = [*UserSerializer.Meta.fields, "password"]

    def get_password(self, user: User) -> str:
        return self.context["secret"]


class ConfirmationSerializer(serializers.Serializer):
    password = serializers.CharField(max_length=MAX_PASSWORD_CHARACTERS, trim_whitespace=False, write_only=True)
    code = serializers.CharField(max_length=20, default="", write_only=True, help_text="If you have an authenticator.")
    recent_seconds = serializers.IntegerField(read_only=True, help_text="For how long the confirmation holds.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        """For a token this is the whole sign-in, so it takes both factors."""
        user = self.context["user"]
        if user.needs_totp and not user.has_totp:
            raise serializers.ValidationError("This clinic requires an authenticator; set one up in the browser first.")
        if user.has_totp and not attrs["code"]:
            raise serializers.ValidationError({"code": "Also send the code that your authenticator shows."})
        check_password(user, attrs["password"])
        if not user.has_totp:
            return {"how": "password"}
        return {"how": f"password and {totp.check_code(user, CodeField().clean(attrs['code']))}"}
