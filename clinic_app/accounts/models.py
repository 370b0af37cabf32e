import hashlib
from datetime import datetime, timedelta

from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.hashers import make_password
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.db import models
from django.db.models.functions import Lower
from django.urls import reverse
from django.utils import timezone

from clinic_app.accounts.roles import ABILITIES, Ability, Role

OPERATOR_USERNAME = "(system)"  # No person can take it: usernames have no brackets.


class UserManager(BaseUserManager["User"]):
    def people(self) -> models.QuerySet["User"]:
        return self.exclude(username=OPERATOR_USERNAME)

    def create_superuser(self, username: str, password: str | None) -> "User":
        """Django's `createsuperuser` makes an administrator."""
        from clinic_app.accounts import audit  # It imports this module.

        user = self.create(username=username, password=make_password(password), role=Role.ADMINISTRATOR)
        audit.record(audit.Action.CREATED, f"user {username}, {user.role}", by=self.operator())
        return user

    def operator(self) -> "User":
        """Who acts when a command or the worker does. It cannot sign in."""
        defaults = {"name": "System", "role": Role.ADMINISTRATOR, "is_active": False}
        return self.get_or_create(username=OPERATOR_USERNAME, defaults=defaults)[0]


class User(AbstractBaseUser):
    username = models.CharField(max_length=150, unique=True, validators=[UnicodeUsernameValidator()])
    name = models.CharField("full name", max_length=150, blank=True)
    role = models.CharField(max_length=20, choices=Role)
    is_active = models.BooleanField(default=True)
    must_change_password = models.BooleanField(default=False)
    provider_email = models.EmailField(
        "email at the identity provider", blank=True, help_text="Their first sign-in must show it as verified."
    )
    provider_subject = models.CharField(
        "subject at the identity provider",
        max_length=255,
        blank=True,
        help_text="The “sub” claim. Their first sign-in fills it in, and from then on only it counts.",
    )
    provider_issuer = models.CharField(max_length=255, blank=True, help_text="A subject means nothing at another.")

    USERNAME_FIELD = "username"
    objects = UserManager()
    authenticator_set: models.Manager  # allauth's, which has no types.

    class Meta:
        ordering = ["username"]
        constraints = [
            models.CheckConstraint(condition=models.Q(role__in=Role.values), name="user_has_a_role"),
            models.UniqueConstraint(
                Lower("provider_email"),
                condition=~models.Q(provider_email=""),
                name="one_user_for_an_email",
                violation_error_message="Another user has this email at the identity provider.",
            ),
            models.UniqueConstraint(
                fields=["provider_issuer", "provider_subject"],
                condition=~models.Q(provider_subject=""),
                name="one_user_for_a_subject",
                violation_error_message="Another user has this subject at the identity provider.",
            ),
        ]

    def __str__(self) -> str:
        return self.name or self.username

    def get_absolute_url(self) -> str:
        return reverse("accounts:user", args=[self.pk])

    @property
    def abilities(self) -> frozenset[Ability]:
        return ABILITIES[self.role]

    def can(self, ability: Ability | None) -> bool:
        return ability in self.abilities

    @property
    def has_totp(self) -> bool:
        return bool(self.authenticator_set.all())

    @property
    def needs_totp(self) -> bool:
        """For someone with no password here, second factors are the identity provider's business."""
        return settings.REQUIRE_TOTP and self.has_usable_password()

    @property
    def uses_provider(self) -> bool:
        return bool(settings.OIDC_ISSUER and (self.provider_email or self.provider_subject))


class Credential(models.Model):
    """What a request comes with. `confirmed_at` is when its holder last proved who they are."""

    confirmed_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True

    @property
    def recent_seconds(self) -> float:
        """For how much longer it may sign reports and grant access."""
        return _seconds_until(self.confirmed_at + settings.RECENT_LIMIT) if self.confirmed_at else 0


class SignInQuerySet(models.QuerySet["SignIn"]):
    def lasting(self) -> "SignInQuerySet":
        started_after, active_after = SignIn.cut_offs()
        return self.filter(started_at__gt=started_after, active_at__gt=active_after)


class SignIn(Credential):
    """One browser's session. Deleting the row ends it.

    These times are not in the session's own data, which each request writes back whole over the others'.
    """

    user = models.ForeignKey(User, models.CASCADE, related_name="sign_ins")
    started_at = models.DateTimeField(default=timezone.now)
    active_at = models.DateTimeField(default=timezone.now)

    objects = SignInQuerySet.as_manager()

    def __str__(self) -> str:
        return f"sign-in {self.pk}"

    @staticmethod
    def cut_offs() -> tuple[datetime, datetime]:
        """One that still lasts started after the first, and was active after the second."""
        now = timezone.now()
        return now - timedelta(seconds=settings.SESSION_COOKIE_AGE), now - settings.IDLE_LIMIT

    @property
    def seconds_left(self) -> float:
        started_after, active_after = self.cut_offs()
        return max(0, min(self.started_at - started_after, self.active_at - active_after).total_seconds())

    @property
    def unfinished_step(self) -> str | None:
        """The route of what its user must do before anything else opens."""
        if self.user.must_change_password:
            return "accounts:password"
        return "accounts:totp" if self.user.needs_totp and not self.user.has_totp else None


class ApiToken(Credential):
    """Only a digest is kept, so a copy of the database gives nobody access."""

    user = models.ForeignKey(User, models.CASCADE, related_name="api_tokens")
    name = models.CharField(max_length=60)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField()
    last_used_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"API token {self.pk}"

    @staticmethod
    def digest_of(token: str) -> str:
        return hashlib.sha256(token.encode()).hexdigest()

    @property
    def has_expired(self) -> bool:
        return self.expires_at <= timezone.now()


def _seconds_until(moment: datetime) -> float:
    return max(0, (moment - timezone.now()).total_seconds())
