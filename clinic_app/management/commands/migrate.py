from typing import Any

from django.core.management import CommandError
from django.core.management.commands import migrate
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder

from clinic_app.backends import locks

PARTIAL_OPTIONS = ("app_label", "fake", "fake_initial", "plan", "check_unapplied", "prune")


class Command(migrate.Command):
    """Servers, workers and commands all migrate as they start, and may start together."""

    def execute(self, *args: Any, **options: Any) -> str | None:
        if connection.vendor == "postgresql" and (why := connection.obstacle()):  # type: ignore[attr-defined]
            raise CommandError(f"Cannot use the database. {why}")
        return super().execute(*args, **options)

    def handle(self, *args: Any, **options: Any) -> None:
        with locks.held("migrations"):
            if (
                not any(options[name] for name in PARTIAL_OPTIONS)
                and not MigrationRecorder(connection).applied_migrations()
            ):
                _create_latest_tables()
            super().handle(*args, **options)


def _create_latest_tables() -> None:
    """A new database has no rows to carry through each step, and replaying them all would take two seconds."""
    executor = MigrationExecutor(connection)
    executor.recorder.ensure_schema()
    with connection.schema_editor() as editor:
        for model in executor.loader.project_state().apps.get_models():
            if model._meta.can_migrate(connection):
                editor.create_model(model)
        executor.migrate(executor.loader.graph.leaf_nodes(), fake=True)
