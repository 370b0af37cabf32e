import hashlib

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.hashers import make_password
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.db import models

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

    USERNAME_FIELD = "username"
    objects = UserManager()

    class Meta:
        ordering = ["username"]
        constraints = [models.CheckConstraint(condition=models.Q(role__in=Role.values), name="user_has_a_role")]

    def __str__(self) -> str:
        return self.name or self.username

    @property
    def abilities(self) -> frozenset[Ability]:
        return ABILITIES[self.role]

    def can(self, ability: Ability | None) -> bool:
        return ability in self.abilities


class ApiToken(models.Model):
    """Only a digest is kept, so a copy of the database gives nobody access."""

    user = models.OneToOneField(User, models.CASCADE, related_name="api_token")
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"API token of {self.user}"

    @staticmethod
    def digest_of(token: str) -> str:
        return hashlib.sha256(token.encode()).hexdigest()
