"""The base of our commands."""

from typing import Any

from django.core.management import BaseCommand, CommandError

from ml.errors import BadInput


class PlainCommand(BaseCommand):
    """Skips the system checks, which would load every page, and reports bad input with no traceback."""

    requires_system_checks = []

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            return super().execute(*args, **options)
        except BadInput as error:
            raise CommandError(error) from error
