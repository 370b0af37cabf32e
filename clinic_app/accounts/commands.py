"""The base of commands that work on a clinic's data."""

from functools import cached_property
from typing import Any

from django.core.management import call_command

from clinic_app.accounts.models import User
from clinic_app.commands import PlainCommand


class ClinicCommand(PlainCommand):
    """Brings the database up to date first, and acts in the operator's name."""

    @cached_property
    def operator(self) -> User:
        return User.objects.operator()

    def execute(self, *args: Any, **options: Any) -> str | None:
        call_command("migrate", verbosity=0)
        return super().execute(*args, **options)
