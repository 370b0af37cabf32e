from typing import Any

from django.core.management import CommandError
from django.core.management.commands import migrate
from django.db import connection

from clinic_app.backends import locks


class Command(migrate.Command):
    """Servers, workers and commands all migrate as they start, and may start together."""

    def execute(self, *args: Any, **options: Any) -> str | None:
        if connection.vendor == "postgresql" and (why := connection.obstacle()):  # type: ignore[attr-defined]
            raise CommandError(f"Cannot use the database. {why}")
        return super().execute(*args, **options)

    def handle(self, *args: Any, **options: Any) -> None:
        with locks.held("migrations"):
            super().handle(*args, **options)
