from typing import Any

from django.core.management.commands import flush
from django.db import connection, transaction


class Command(flush.Command):
    """The demo and the tests start afresh with this. SQLite empties a table row by row, which triggers would refuse."""

    @transaction.atomic
    def handle(self, **options: Any) -> None:
        with connection.cursor() as cursor:
            listing = "SELECT name, sql FROM sqlite_master WHERE type = 'trigger'"
            triggers = cursor.execute(listing).fetchall() if connection.vendor == "sqlite" else []
            for name, _ in triggers:
                cursor.execute(f"DROP TRIGGER {name}")
            super().handle(**options)
            for _, definition in triggers:
                cursor.execute(definition)
