from typing import Any

from django.core.management.commands import migrate

from clinic_app import locks


class Command(migrate.Command):
    """Servers, workers and commands all migrate as they start, and may start together."""

    def handle(self, *args: Any, **options: Any) -> None:
        with locks.held("migrations"):
            super().handle(*args, **options)
