"""The base of commands that work on a clinic's data."""

from functools import cached_property
from typing import Any

from django.core.management import BaseCommand, CommandError, call_command

from clinic_app.accounts.models import User
from ml.errors import BadInput


class ClinicCommand(BaseCommand):
    """Brings the database up to date first, and acts in the operator's name."""

    requires_system_checks = []

    @cached_property
    def operator(self) -> User:
        return User.objects.operator()

    def execute(self, *args: Any, **options: Any) -> str | None:
        call_command("migrate", verbosity=0)
        try:
            return super().execute(*args, **options)
        except BadInput as error:
            raise CommandError(error) from error
